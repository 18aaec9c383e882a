"""Your own player in the arena. From this folder, `gin-rummy evaluate own_player:Greedy simple` plays it too."""

import sys

import agents
from gin_env import View, deadwood, parse_move


class Greedy:
    """Takes the upcard when that lowers its deadwood by five, throws what leaves the least, and knocks at once."""

    def act(self, view: View) -> int:
        moves = view.legal_moves()
        if view.phase != "discard":
            if "upcard" in moves and view.upcard is not None:
                after = min(left_without(card, (*view.hand, view.upcard)) for card in view.hand)
                if after <= deadwood(view.hand) - 5:
                    return parse_move("upcard")
            return parse_move("stock" if "stock" in moves else "pass")
        if "big gin" in moves:
            return parse_move("big gin")
        knocks = [move for move in moves if move.startswith("knock")]
        return parse_move(min(knocks or moves, key=lambda move: left_without(move.split()[1], view.hand)))


def left_without(card: str, hand: tuple[str, ...]) -> int:
    return deadwood([other for other in hand if other != card])


def main(matches: int = 200) -> None:
    for opponent in ("random", "simple"):
        figures = agents.evaluate(Greedy(), opponent, rules="eaai", matches=matches)
        low, high = figures["win_rate_ci"]
        print(f"against {opponent}: wins {figures['win_rate']:.0%} ({low:.0%} to {high:.0%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
