"""From a seat's history to a view, and from a view to a whole deal.

Both find a deck that explains the history and then let the engine play it.
"""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from gin_env.cards import BITS, DECK_SIZE, HAND_SIZE, NAMES, NO_CARD, Cards, parse_card, parse_cards, to_numbers
from gin_env.checks import brief, flag, pair, seed_or_random, whole_number
from gin_env.compiled.jit import Array
from gin_env.engine.play import play_move
from gin_env.engine.state import MAX_DEALS_TO_TARGET, THROW
from gin_env.game.referee import Deal
from gin_env.game.results import MAX_POINTS
from gin_env.game.view import View, kernel_input
from gin_env.moves import BIG_GIN, KNOCK, STOCK, UPCARD, IllegalMove, move_words, parse_move
from gin_env.rules import MAX_DEALS, Rules, as_rules


def view_from_moves(
    rules: Rules | str,
    hand: Cards,
    upcard: str | int | None,
    first: bool,
    moves: Iterable[str | int],
    scores: Sequence[int],
    deals_won: Sequence[int],
    deal_index: int,
) -> View:
    rules, seat = as_rules(rules), 0 if flag("first", first) else 1
    deal = Deal(rules, deck=_opening_deck(rules, hand, upcard, seat))
    _set_standing(deal, seat, scores, deals_won, deal_index)
    if isinstance(moves, str) or not isinstance(moves, Iterable):
        raise TypeError(f"moves must be a list such as ['stock 7c', 'discard Kd'], not {brief(moves)}")
    for number, move in enumerate(moves, 1):
        try:
            _replay(deal, seat, move)
        except ValueError as error:
            raise IllegalMove(f"move {number} ({brief(move)}) is impossible: {error}") from None
        except TypeError:
            raise TypeError(f"move {number} must be a text or an action, not {brief(move)}") from None
    return deal.view(seat)


def _opening_deck(rules: Rules, hand: Cards, upcard: str | int | None, seat: int) -> list[int]:
    """A deck with the known cards in place, and the rest anywhere."""
    own = parse_cards(hand)
    if len(own) != HAND_SIZE:
        raise ValueError(f"hand must be the ten cards dealt, not {len(own)} cards")
    if (upcard is None) != (rules.opening == "stock"):
        needed = "must be None" if rules.opening == "stock" else "must be the first turned card"
        raise ValueError(f"with the {rules.opening!r} opening, upcard {needed}")
    known = own if upcard is None else parse_cards([*own, upcard])
    rest = [card for card in range(DECK_SIZE) if card not in known]
    other, stock = rest[:HAND_SIZE], known[HAND_SIZE:] + rest[HAND_SIZE:]
    return (own + other if seat == 0 else other + own) + stock


def _set_standing(deal: Deal, seat: int, scores: Sequence[int], won: Sequence[int], deal_index: int) -> None:
    rules, board = deal.rules, deal._tables["board"]
    scores = pair("scores", scores, rules.target - 1 if rules.target else MAX_POINTS * MAX_DEALS)
    board["deal_index"] = whole_number("deal_index", deal_index, 0, (rules.deals or MAX_DEALS_TO_TARGET) - 1)
    order = -1 if seat else 1
    board["scores"], board["deals_won"] = scores[::order], pair("deals_won", won, MAX_DEALS)[::order]


def _replay(deal: Deal, seat: int, move: str | int) -> None:
    """Play one move of the history, first putting a card that it reveals where it must have been."""
    if deal.to_move is None:
        raise ValueError("the deal is over")
    tables, own = deal._tables, deal.to_move == seat
    words = move_words(move) if isinstance(move, str) else []
    named = parse_card(words[1]) if len(words) == 2 and words[0] == "stock" else None
    action = parse_move(move) if named is None else STOCK
    if action == STOCK and "stock" in deal.legal_moves():
        if own == (named is None):
            raise ValueError("own stock draws name their card" if own else "the opponent's draw is hidden")
        if named is not None:
            _swap_hidden(tables, seat, named, _stock(tables)[0])
    if own or tables[0]["board"]["phase"] != THROW or STOCK <= action < BIG_GIN:
        _play_hiding_alternatives(deal, action, own)
        return
    if action == BIG_GIN:
        if deal.rules.big_gin_bonus is None:
            raise ValueError("these rules have no big gin")
    else:
        card = action % KNOCK
        if card == tables[0]["board"]["just_taken"]:
            raise ValueError(f"{NAMES[card]} was just taken from the pile")
        if not tables[0]["seats"][1 - seat]["hand"] & BITS[card]:
            hidden = _hidden_hand(tables, seat)
            if not hidden:
                raise ValueError(f"the opponent's whole hand is known, and {NAMES[card]} is not in it")
            _swap_hidden(tables, seat, card, hidden[0])
    if set(_hidden_hand(tables, seat)) <= ({card} if action != BIG_GIN else set()):
        deal.play(action)
    else:  # A knock with hidden cards has to be taken on trust: the stand-ins for them need not meld.
        play_move(tables, action)


def _play_hiding_alternatives(deal: Deal, action: int, own: bool) -> None:
    """Play, without letting a refusal list the stand-ins for the opponent's cards."""
    if not own and deal.view(0).phase == "discard":
        raise ValueError("the opponent has drawn, and must discard or knock")
    deal.play(action)


def _stock(tables: Array) -> list[int]:
    return tables[0]["deck"][DECK_SIZE - int(tables[0]["board"]["stock_size"]) :].tolist()


def _hidden_hand(tables: Array, seat: int) -> list[int]:
    return to_numbers(tables[0]["seats"][1 - seat]["hand"] & ~tables[0]["board"]["known"][1 - seat])


def _swap_hidden(tables: Array, seat: int, card: int, other: int) -> None:
    """Exchange two cards that `seat` cannot see."""
    hidden = _hidden_hand(tables, seat)
    if card not in hidden + _stock(tables):
        raise ValueError(f"{NAMES[card]} is already known to be elsewhere")
    deck = tables[0]["deck"]
    places = np.flatnonzero((deck == card) | (deck == other))
    deck[places] = deck[places[::-1]]
    if (card in hidden) != (other in hidden):
        tables["seats"]["hand"][0, 1 - seat] ^= BITS[card] | BITS[other]


def sample_deal(view: View, seed: int | None) -> Deal:
    if view.phase == "over":
        raise ValueError("the deal is over, so there is nothing left to sample")
    deal = Deal(view.rules, deck=_sample_deck(view, random.Random(seed_or_random(seed))))
    _set_standing(deal, 0 if view.first else 1, view.scores, view.deals_won, view.deal_index)
    for move in view.moves:
        deal.play("stock" if move.startswith("stock") else move)
    return deal


def _sample_deck(view: View, rng: random.Random) -> list[int]:
    """Follow the history, placing each card where it entered play; the unseen ones fill the gaps."""
    tables, _, seat = kernel_input(view)
    board, draws = tables[0]["board"], tables[0]["seats"][seat]["draws"].tolist()
    own_start, other_start = (0, HAND_SIZE) if view.first else (HAND_SIZE, 0)
    places = {
        seat: list(range(own_start, own_start + HAND_SIZE)),
        1 - seat: list(range(other_start, other_start + HAND_SIZE)),
    }
    deck, top = [NO_CARD] * DECK_SIZE, 2 * HAND_SIZE
    if board["turned"] != NO_CARD:
        deck[top], top = int(board["turned"]), top + 1
    for row, (mover, action, shown) in enumerate(board["log"][: board["move_count"]].tolist()):
        if action == STOCK:
            if mover == seat:
                deck[top] = draws[row]
            else:
                places[mover].append(top)
            top += 1
        elif action != UPCARD and shown != NO_CARD and shown not in deck:
            deck[places[mover].pop(rng.randrange(len(places[mover])))] = shown
    for place, card in zip(places[seat], [c for c in parse_cards(view.hand) if c not in deck], strict=True):
        deck[place] = card
    unseen = [card for card in range(DECK_SIZE) if card not in deck]
    rng.shuffle(unseen)
    return [unseen.pop() if card == NO_CARD else card for card in deck]
