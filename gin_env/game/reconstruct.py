"""From a seat's history to the table that it sees, and from there to a deck that fits."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gin_env.cards import NAMES, NO_CARD, Cards, parse_card, parse_cards, parse_cards_of, to_numbers
from gin_env.checks import brief, flag, pair, whole_number
from gin_env.compiled.jit import Array
from gin_env.engine.play import begin
from gin_env.engine.state import MAX_DEALS_TO_TARGET, MAX_MOVES, OVER, new_tables, place_deck
from gin_env.game.follow import follow, read_move
from gin_env.game.results import MAX_POINTS
from gin_env.game.view_json import FORMAT, view_json, with_whole_numbers
from gin_env.moves import KNOCK, PASS, STOCK, UPCARD, IllegalMove
from gin_env.rules import MAX_DEALS, Rules, as_rules

_HISTORY = ("rules", "hand", "turned", "first", "moves", "scores", "deals_won", "deal_index")
"""The keys of a view's dict from which the others follow."""


def table_from_moves(
    rules: Rules,
    hand: Cards,
    upcard: str | int | None,
    first: bool,
    moves: Iterable[str | int],
    scores: Sequence[int],
    deals_won: Sequence[int],
    deal_index: int,
    over: bool = False,
) -> tuple[Array, int]:
    """A table at which this history has been played, and the seat whose history it is.

    With `over`, the deal has ended, if only by a forfeit, and the scores may have reached the target.
    """
    seat = 0 if flag("first", first) else 1
    tables = new_tables(rules)
    place_deck(tables, _opening_deck(rules, hand, upcard, seat))
    begin(tables, 0, False)
    set_standing(rules, tables, seat, scores, deals_won, deal_index, over)
    if isinstance(moves, str) or not isinstance(moves, Iterable):
        raise TypeError(f"moves must be a list such as ['stock 7c', 'discard Kd'], not {brief(moves)}")
    for number, move in enumerate(moves, 1):
        replay(tables, seat, move, number)
    if over:
        tables["board"]["phase"] = OVER
    return tables, seat


def replay(tables: Array, seat: int, move: str | int, number: int) -> None:
    try:
        follow(tables, seat, move)
    except ValueError as error:
        raise IllegalMove(f"move {number} ({brief(move)}) is impossible: {error}") from None
    except TypeError:
        raise TypeError(f"move {number} must be a text or an action, not {brief(move)}") from None


def table_from_dict(data: Mapping[str, Any]) -> tuple[Rules, Array, int]:
    """The rules, the table and the seat of a view's dict."""
    if not isinstance(data, Mapping):
        raise TypeError(f"a view is a dict, as from view.to_dict(), not {brief(data)}")
    data = with_whole_numbers(data)
    if data.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this version reads views of format {FORMAT}, not {brief(data['format'])}")
    if missing := [key for key in _HISTORY if key not in data]:
        raise ValueError(f"the view lacks {', '.join(missing)}")
    rules, hand, turned, first, moves, scores, deals_won, deal_index = (data[key] for key in _HISTORY)
    if not isinstance(moves, list | tuple) or len(moves) > MAX_MOVES:
        raise ValueError(f"a view's moves are a list of at most {MAX_MOVES} texts, not {brief(moves)}")
    rules, dealt = as_rules(rules), _cards_dealt(hand, turned, flag("first", first), moves)
    if len(dealt) != rules.hand_size:
        raise ValueError(f"the view's hand and moves do not fit together: they need a deal of {len(dealt)} cards")
    over = data.get("phase") == "over"
    tables, seat = table_from_moves(rules, dealt, turned, first, moves, scores, deals_won, deal_index, over)
    for key, value in json.loads(view_json(rules, tables, seat)).items():
        follows = key == "hand" or key not in _HISTORY
        if follows and data.get(key, value) != value and _respelled(key, data[key]) != value:
            raise ValueError(f"the view's {key} is {brief(data[key])}, but its moves lead to {brief(value)}")
    return rules, tables, seat


def _respelled(key: str, given: Any) -> Any:
    """Cards as `to_dict` writes them."""
    if key == "upcard" and given is not None:
        return NAMES[parse_card(given)]
    if key in ("hand", "opponent_known", "pile"):
        cards = parse_cards(given)
        return [NAMES[card] for card in (cards if key == "pile" else sorted(cards))]
    return given


def _cards_dealt(hand: Cards, turned: str | int | None, own_turn: bool, moves: Sequence[str | int]) -> list[int]:
    """A card was dealt if it is held or was thrown, and was not drawn before that."""
    upcard = NO_CARD if turned is None else parse_card(turned)
    drawn, dealt = set(), set()
    for action, named in map(read_move, moves):
        if own_turn and action in (STOCK, UPCARD):
            drawn.add(named if action == STOCK else upcard)
        if action < STOCK:
            upcard = action % KNOCK
            if own_turn and upcard not in drawn:
                dealt.add(upcard)
        own_turn ^= action < STOCK or action == PASS
    dealt |= set(parse_cards(hand)) - drawn
    return sorted(dealt)


def _opening_deck(rules: Rules, hand: Cards, upcard: str | int | None, seat: int) -> list[int]:
    """A deck with the known cards in place, and the rest anywhere."""
    own, size = parse_cards(hand), rules.hand_size
    if len(own) != size:
        raise ValueError(f"hand must be the {size} cards dealt, not {len(own)} cards")
    if (upcard is None) != (rules.opening == "stock"):
        needed = "must be None" if rules.opening == "stock" else "must be the first turned card"
        raise ValueError(f"with the {rules.opening!r} opening, upcard {needed}")
    known = parse_cards_of(own if upcard is None else [*own, upcard], rules.cards)
    rest = [card for card in rules.cards if card not in known]
    other, stock = rest[:size], known[size:] + rest[size:]
    return (own + other if seat == 0 else other + own) + stock


def set_standing(
    rules: Rules, tables: Array, seat: int, scores: Sequence[int], won: Sequence[int], deal_index: int, over: bool
) -> None:
    board = tables["board"]
    scores = pair("scores", scores, rules.target - 1 if rules.target and not over else MAX_POINTS * MAX_DEALS)
    board["deal_index"] = whole_number("deal_index", deal_index, 0, (rules.deals or MAX_DEALS_TO_TARGET) - 1)
    order = -1 if seat else 1
    board["scores"] = scores[::order]
    board["deals_won"] = pair("deals_won", won, rules.deals or MAX_DEALS)[::order]


def sample_deck(rules: Rules, tables: Array, seat: int, rng: random.Random) -> list[int]:
    """Follow the history, placing each card where it entered play; the unseen ones fill the gaps."""
    board, draws = tables[0]["board"], tables[0]["seats"][seat]["draws"].tolist()
    size = rules.hand_size
    own_start, other_start = (0, size) if board["first"] == seat else (size, 0)
    places = {
        seat: list(range(own_start, own_start + size)),
        1 - seat: list(range(other_start, other_start + size)),
    }
    deck, top = [NO_CARD] * rules.deck_size, 2 * size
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
    still_held = [card for card in to_numbers(tables[0]["seats"][seat]["hand"]) if card not in deck]
    for place, card in zip(places[seat], still_held, strict=True):
        deck[place] = card
    unseen = [card for card in rules.cards if card not in deck]
    rng.shuffle(unseen)
    return [unseen.pop() if card == NO_CARD else card for card in deck]
