"""The exact best response to a fixed player, by a walk over the public history.

Going down, the walk carries the fixed player's `Reach`. Coming back, it has a value for each hand that the responder
could hold: the sum, over the player's states that share no card with that hand, of weight times net points. The
responder's own past tells it nothing beyond its hand and the public history, so one best move for each hand is exact.

Nodes are taken many at a time. Those of one batch came by the same kinds of moves, so they share a phase and a mover.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from agents.evaluation.exact.hands import BITS_PER_DRAW, AllHands, Reach, rows_at
from agents.evaluation.exact.knocks import charge_knocks, consider_knocks, mark_knockers
from agents.evaluation.exact.policy import Policy
from agents.evaluation.exact.size import check_solvable, information_states
from gin_env import stopping
from gin_env.cards import BITS
from gin_env.compiled.jit import Array
from gin_env.engine.play import begin
from gin_env.engine.state import OVER, THROW, new_tables, place_deck, take_tables
from gin_env.game.seen import mask_at
from gin_env.moves import DISCARD, STOCK, UPCARD
from gin_env.rules import Rules, RulesLike
from gin_env.seats.pools import rules_for
from gin_env.seats.registry import Loading, PlayerLike, as_player
from gin_env.tables.episodes import move_tables

_BITS = np.array(BITS)
_MOST_ROWS = 50_000
"""A batch with more is halved, which bounds the memory."""


def exact_exploitability(player: PlayerLike, rules: RulesLike | None = None) -> dict[str, Any]:
    """What the best possible opponent wins from a player, in points a deal, computed exactly.

    The deal is the first of a match. The player is taken as it plays: by its probabilities if it is `random` or was
    loaded with `sample=True`, and otherwise by the one move that it makes in each position.

    Args:
        player: A player without memory, or its name or path.
        rules: A small game, such as "tiny". By default, the rules that the player was trained for.

    Returns:
        `by_seat`, what a best response wins moving first and moving second; `exploitability`, their mean, which is 0
        at an equilibrium; and `information_states`, the size of the game.

    Raises:
        ValueError: The game is too large, or the player has memory.
    """
    player = as_player(player, Loading())
    rules = rules_for([player], rules)
    check_solvable(rules)
    policy = Policy(player, rules)
    by_seat = [_BestResponse(rules, policy, responder).value() for responder in (0, 1)]
    return {"exploitability": sum(by_seat) / 2, "by_seat": by_seat, "information_states": information_states(rules)}


def _after(nodes: Array, parents: Array, actions: Array | int) -> Array:
    """The nodes that these actions lead to."""
    children, rows = take_tables(nodes, parents), np.arange(len(parents))
    move_tables(children, rows, np.full(len(rows), actions, np.int64))
    return children


class _BestResponse:
    """Seat 0 moves first. `responder` is the seat of the best response, and the fixed player has the other."""

    def __init__(self, rules: Rules, policy: Policy, responder: int) -> None:
        self.rules, self.policy = rules, policy
        self.responder, self.player = responder, 1 - responder
        self.cards = np.array(rules.cards)

    def value(self) -> float:
        """The responder's expected net points."""
        rules, size = self.rules, self.rules.hand_size
        turned = rules.opening != "stock"
        roots = new_tables(rules, rules.deck_size if turned else 1)
        for index in range(len(roots)):  # Each card is the turned one in one of these decks.
            place_deck(roots[index : index + 1], np.roll(self.cards, index).tolist())
            begin(roots[index:], 0, False)
        dealt_from = rules.deck_size - turned
        deals = len(roots) * math.comb(dealt_from, size) * math.comb(dealt_from - size, size)
        hands = AllHands(roots, self.player)
        reach = Reach(hands.node, hands.hand, np.zeros_like(hands.hand), np.full(len(hands), 1 / deals))
        return float(self._values(roots, reach)[1].sum())

    def _values(self, nodes: Array, reach: Reach) -> tuple[AllHands, Array]:
        """The responder's hands at these nodes, and the value of each."""
        stopping.check()
        hands, starts = AllHands(nodes, self.responder), reach.starts(len(nodes))
        reached = np.flatnonzero(np.diff(starts))
        too_large = len(nodes) > 1 and len(reach) + len(hands) > _MOST_ROWS
        if too_large or len(reached) < len(nodes):
            values = np.zeros(len(hands))
            for part in filter(len, np.array_split(reached, 2 if too_large else 1)):
                index, rows = rows_at(starts, part)
                its_reach = dataclasses.replace(reach.take(rows), node=index)
                values[rows_at(hands.starts, part)[1]] = self._values(take_tables(nodes, part), its_reach)[1]
            return hands, values
        board = nodes[0]["board"]
        if board["to_move"] == self.responder:
            step = self._responder_throws if board["phase"] == THROW else self._responder_draws
        else:
            step = self._player_throws if board["phase"] == THROW else self._player_draws
        return hands, step(nodes, reach, hands)

    def _player_draws(self, nodes: Array, reach: Reach, hands: AllHands) -> Array:
        """The responder's hands are the same after each of these moves, and so are their rows."""
        probabilities, values = self.policy.probabilities(nodes, reach), np.zeros(len(hands))
        for action in np.flatnonzero(mask_at(nodes, self.player)).tolist():
            after = dataclasses.replace(reach, weight=reach.weight * probabilities[:, action])
            after = after.take(np.flatnonzero(after.weight))
            if action == UPCARD:
                after = dataclasses.replace(after, hand=after.hand | _BITS[nodes["board"]["upcard"]][after.node])
            elif action == STOCK:
                rows, cards = self._each_card(hands.uncertain[after.node] & ~after.hand)
                after = Reach(
                    node=after.node[rows],
                    hand=after.hand[rows] | _BITS[cards],
                    draws=after.draws[rows] << BITS_PER_DRAW | cards,
                    weight=after.weight[rows] / nodes[0]["board"]["stock_size"],
                )
            values += self._values(_after(nodes, np.arange(len(nodes)), action), after)[1]
        return values

    def _responder_draws(self, nodes: Array, reach: Reach, hands: AllHands) -> Array:
        """The upcard goes to the known cards, so only a draw from the stock changes the rows."""
        best = np.full(len(hands), -np.inf)
        for action in np.flatnonzero(mask_at(nodes, self.responder)).tolist():
            later, values = self._values(_after(nodes, np.arange(len(nodes)), action), reach)
            if action == STOCK:
                rows, cards = self._each_card(hands.uncertain[hands.node] & ~hands.hand)
                by_card = values[later.rows(hands.node[rows], hands.hand[rows] | _BITS[cards])]
                values = np.bincount(rows, by_card, len(hands)) / nodes[0]["board"]["stock_size"]
            best = np.maximum(best, values)
        return best

    def _player_throws(self, nodes: Array, reach: Reach, hands: AllHands) -> Array:
        is_last, values = self._is_last_turn(nodes), np.zeros(len(hands))
        if is_last:  # Every discard is a wash, so a player that cannot knock need not be asked.
            can_knock = np.empty(len(reach), np.bool_)
            mark_knockers(nodes, reach.node, reach.hand, can_knock)
            reach = reach.take(np.flatnonzero(can_knock))
        weights = self.policy.probabilities(nodes, reach)
        weights *= reach.weight[:, None]
        charge_knocks(nodes, reach.node, reach.hand, weights, hands.starts, hands.hand, values)
        if is_last:
            return values

        parents, cards, children = self._discards(nodes, hands)
        child, rows = rows_at(reach.starts(len(nodes)), parents)
        weight = weights[rows, DISCARD + cards[child]]
        kept = np.flatnonzero(weight)
        child, rows = child[kept], rows[kept]
        after = Reach(child, reach.hand[rows] ^ _BITS[cards][child], reach.draws[rows], weight[kept])
        moves_again = children[0]["board"]["turns"] + 1 < self.rules.max_turns
        if not (moves_again and self.policy.sees_draws):
            after = after.by_hand(children, self.player)
        later, later_values = self._values(children, after)
        return values + np.bincount(hands.rows(parents[later.node], later.hand), later_values, len(hands))

    def _responder_throws(self, nodes: Array, reach: Reach, hands: AllHands) -> Array:
        if self._is_last_turn(nodes):
            best = np.zeros(len(hands))
        else:
            parents, cards, children = self._discards(nodes, hands)
            child, rows = rows_at(reach.starts(len(nodes)), parents)
            kept = np.flatnonzero(reach.hand[rows] & _BITS[cards][child] == 0)
            later, values = self._values(children, dataclasses.replace(reach.take(rows[kept]), node=child[kept]))
            best = np.full(len(hands), -np.inf)
            np.maximum.at(best, hands.rows(parents[later.node], later.hand | _BITS[cards][later.node]), values)
        defenders = reach.by_hand(nodes, self.player)
        starts = defenders.starts(len(nodes))
        consider_knocks(nodes, hands.node, hands.hand, best, starts, defenders.hand, defenders.weight)
        return best

    def _each_card(self, sets: Array) -> tuple[Array, Array]:
        """Every card of each of these sets in turn: the set's index, and the card's number."""
        index, place = np.nonzero(sets[:, None] & _BITS[self.cards])
        return index, self.cards[place]

    def _discards(self, nodes: Array, hands: AllHands) -> tuple[Array, Array, Array]:
        """Every discard that the mover could be seen to make: the node's index, the card, and the node after it."""
        board, mover = nodes["board"], nodes[0]["board"]["to_move"]
        known = board["known"][:, mover]
        has_hidden_card = np.bitwise_count(known) <= self.rules.hand_size
        just_taken = np.where(board["just_taken"] < 0, 0, _BITS[board["just_taken"]])
        parents, cards = self._each_card(known & ~just_taken | np.where(has_hidden_card, hands.uncertain, 0))
        return parents, cards, _after(nodes, parents, DISCARD + cards)

    def _is_last_turn(self, nodes: Array) -> bool:
        """Whether a discard would end the deal. Which card it is makes no difference."""
        return bool(_after(nodes, np.zeros(1, np.int64), DISCARD)[0]["board"]["phase"] == OVER)
