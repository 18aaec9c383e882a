"""`features-v5`: version 4 and the rules, for hands of seven to ten cards.

With ten cards, every other field is as in version 4.
"""

from gin_env.analysis.gin_paths import new_paths
from gin_env.analysis.short_paths import LEAST_HAND, weigh_short_paths
from gin_env.cards import DECK, HAND_SIZE
from gin_env.compiled.jit import Array, Struct, count, each_place, inlined, kernel
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.common import clear
from gin_env.encodings.features_v1 import candidates
from gin_env.encodings.features_v4 import (
    FEATURES_V4,
    copy_of_context,
    note_context,
    note_ten_cards,
    note_ways,
    notes_in,
    write_from_notes,
)
from gin_env.encodings.layout import Encoding, named, slots, starts
from gin_env.engine.legality import unseen
from gin_env.engine.state import FREE, FROM_STOCK, UNSET
from gin_env.hand_models.network import HELD, HELD_LOOSE, IN_STOCK, read_hand, weights

RULES = named(
    "rules",
    (
        *("under_ten_cards", "under_nine_cards", "under_eight_cards", "free_opening", "stock_opening", "layoffs"),
        *("gin_bonus", "undercut_bonus", "big_gin_bonus", "upcard_limit", "spades_double"),
        *("fixed_deals", "deals", "target", "game_bonus", "box_bonus", "shutout_doubles"),
    ),
)
*_SHARED, _CARD_ROWS = FEATURES_V4.fields.values()
_FIELDS = (*_SHARED, RULES, _CARD_ROWS)
_RULES, _CARDS = starts(_FIELDS)[-2:]
_WIDTH = len(_CARD_ROWS.columns)
_rule_slots = slots(RULES.columns)


def gin_bonuses_in(encoding: Encoding) -> tuple[int, int]:
    """Where an observation shows the bonuses for gin and for big gin. Without the rules, any one place is both."""
    if encoding.fields.get(RULES.name) != RULES:
        return 0, 0
    start = encoding.slices[RULES.name].start
    return start + RULES.columns.index("gin_bonus"), start + RULES.columns.index("big_gin_bonus")


@inlined
def _squashed(number: int, usual: int) -> float:
    """0 for none, a half for the usual number, and under 1 for any."""
    return max(number, 0) / (max(number, 0) + usual)


@inlined
def _write_rules(rules: Struct, out: Array) -> None:
    shown = _rule_slots(out)
    shown.under_ten_cards = rules.hand_size < 10
    shown.under_nine_cards = rules.hand_size < 9
    shown.under_eight_cards = rules.hand_size < 8
    shown.free_opening = rules.opening == FREE
    shown.stock_opening = rules.opening == FROM_STOCK
    shown.layoffs = rules.layoffs
    shown.gin_bonus = _squashed(rules.gin_bonus, 25)
    shown.undercut_bonus = _squashed(rules.undercut_bonus, 25)
    shown.big_gin_bonus = _squashed(rules.big_gin_bonus, 25)
    shown.upcard_limit = rules.knock_limit == UNSET
    shown.spades_double = rules.spades_double

    shown.fixed_deals = rules.target == UNSET
    shown.deals = _squashed(rules.deals, 5)
    shown.target = _squashed(rules.target, 100)
    shown.game_bonus = _squashed(rules.game_bonus, 100)
    shown.box_bonus = _squashed(rules.box_bonus, 25)
    shown.shutout_doubles = rules.shutout_doubles


@inlined
def _note_fewer_cards(board: Struct, me: Struct, out: Array, models: Array) -> None:
    """The model was fitted to hands of ten, so its chances that a card is held shrink with the hand."""
    context, notes, paths = copy_of_context(out), notes_in(out), new_paths()
    hand, hidden, size = candidates(board, me)[0], unseen(board, me), board.rules.hand_size
    read_hand(models[0], context, hidden, hand, DECK, notes.reading)
    chances = notes.reading.cards
    for place in each_place(hidden):
        chances[HELD, place] *= size / HAND_SIZE
        chances[HELD_LOOSE, place] *= size / HAND_SIZE
        chances[IN_STOCK, place] = 1 - chances[HELD, place]
    weigh_short_paths(hand, size, hidden, chances[IN_STOCK], paths)
    note_ways(paths, notes)


@kernel
def _note_cards(board: Struct, me: Struct, out: Array, models: Array) -> None:
    if board.rules.hand_size == HAND_SIZE:
        note_ten_cards(board, me, out, models)
    else:
        _note_fewer_cards(board, me, out, models)


@kernel
def _write(board: Struct, me: Struct, out: Array, models: Array) -> None:
    cards = out[_CARDS:]
    write_from_notes(board, me, out, cards)
    clear(cards[count(candidates(board, me)[0]) * _WIDTH :])
    _write_rules(board.rules, out[_RULES:])


FEATURES_V5 = KernelEncoding(
    "features-v5", _FIELDS, note_context, _note_cards, _write, data=weights(), least_hand=LEAST_HAND
)
