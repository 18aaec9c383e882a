"""A small network that reads the opponent's hand from its play. recipes/fit_hand_model.py fits it.

Its first layers are sums of rows from tables: one sum for the whole deal, and one for each card, over the states
of the cards around it. The weights are part of `features-v4`, and never change.

Nor may the order of its sums, and no multiplication may be fused with an addition: `_to_chances` turns a change in a
logit's last digit into one of up to 3e-5 in a chance, which is more than the encoding allows.
"""

import functools
from pathlib import Path

import numpy as np

from gin_env.cards import DECK_SIZE, RANKS, SUIT_BITS
from gin_env.compiled.jit import (
    Array,
    Struct,
    aligned_zeros,
    count,
    each_place,
    inlined,
    kernel,
    stack_struct,
    struct,
)
from gin_env.compiled.simd import HALF, WIDTH, Lanes, floats, load, load_at, store, store_at, transposer
from gin_env.hand_models.network_inputs import FACTS, OFF_DECK, STATES, gather_evidence, new_evidence

CARD_ANSWERS = ("held", "held_loose", "wanted", "gives_gin")
"""The opponent holds the card; holds it unmelded; would have fewer loose cards with it; would have gin with it."""
HELD, HELD_LOOSE, WANTED, GIVES_GIN, IN_STOCK = range(len(CARD_ANSWERS) + 1)
DEADWOOD_STEPS = (2, 5, 10, 20, 35)
HAND_ANSWERS = (
    *(f"deadwood_to_{step}" for step in DEADWOOD_STEPS),
    *("one_from_gin", "two_melds", "knocks_at_once", "greedy"),
)
"""The last two are habits: knocking as soon as it may, and throwing whatever leaves the least deadwood."""

HIDDEN = 2 * WIDTH
SUIT_REACH, RANK_REACH = 3, 1
# In a layer's weights, the row after the inputs' is the bias.
WEIGHTS = struct(
    facts=("f4", (FACTS, HIDDEN)),
    cards=("f4", (13, STATES, HIDDEN)),
    deal_to_cards=("f4", (2, HIDDEN + 1, WIDTH)),
    ranks=("f4", (13, HIDDEN)),
    in_suit=("f4", (2 * SUIT_REACH + 1, STATES, HIDDEN)),
    in_any_suit=("f4", (2 * RANK_REACH + 1, STATES, HIDDEN)),
    card_layer=("f4", (HIDDEN + 1, WIDTH)),
    card_answers=("f4", (WIDTH + 1, WIDTH)),
    hand_layer=("f4", (2 * HIDDEN + 1, WIDTH)),
    hand_answers=("f4", (WIDTH + 1, WIDTH)),
)
WEIGHTS_FILE = Path(__file__).with_suffix(".npy")

_RANKS, _PLACES = len(RANKS), 4 * SUIT_BITS
CONTEXT = struct(ranks=("f4", (_RANKS, HIDDEN)), deal=("f4", 2 * HIDDEN), rows=("u2", SUIT_REACH + _PLACES))
"""The sums that do not depend on which cards are asked about, and the `_row` of each place."""
READING = struct(cards=("f4", (IN_STOCK + 1, 64)), hand=("f4", WIDTH))
"""Chances, with `cards` by the place of a card's bit."""
_NO_CHANCE = -30.0  # The least logit.
_TOGETHER = 4  # Cards whose sums are interleaved, so that no addition waits for the one before.
_EVEN_UNITS = 0x5555_5555
_new_sums = stack_struct(struct(each=("f4", (_TOGETHER, WIDTH))))
_new_units = stack_struct(struct(each=("u4", HIDDEN), found="i8"))
_new_layers = stack_struct(
    struct(
        first=("f4", (DECK_SIZE // _TOGETHER + 1, _TOGETHER, HIDDEN)),  # for the cards asked about, in order
        second=("f4", (_PLACES + WIDTH, WIDTH)),  # likewise
        second_by_unit=("f4", (WIDTH, WIDTH)),  # for `WIDTH` of those cards
        answers=("f4", (len(CARD_ANSWERS), _PLACES)),  # by kind, and then for those cards in order
    )
)
_to_units = transposer(WIDTH)


@functools.cache
def weights() -> Array:
    """An array of one `WEIGHTS`."""
    aligned = aligned_zeros(1, WEIGHTS)
    aligned[:] = np.load(WEIGHTS_FILE).astype(WEIGHTS)
    return aligned


@inlined
def _plus(low: Lanes, high: Lanes, table: Array, start: int) -> tuple[Lanes, Lanes]:
    """Add the row that begins at this element of a table."""
    return low + load_at(table, start), high + load_at(table, start + WIDTH)


@inlined
def _note_rows(states: Array, context: Struct) -> None:
    """Fill `context.rows`, which is padded at the start so that `_row` can look before the first card."""
    for place in range(SUIT_REACH):
        context.rows[place] = OFF_DECK * HIDDEN
    for place in range(_PLACES):
        context.rows[SUIT_REACH + place] = states[place] * HIDDEN


@inlined
def _row(context: Struct, place: int) -> int:
    """Where the row of a card's state begins in a table. The places beyond a suit's ends are all off the deck."""
    return context.rows[np.uint64(SUIT_REACH + place)]


@inlined
def _keep(low: Lanes, high: Lanes, row: Array) -> None:
    store(row, low)
    store_at(row, WIDTH, high)


@inlined
def _layer(inputs: Array, rows: Array) -> Lanes:
    """Two running sums, so that each addition need not wait for the last."""
    even, odd = load(rows[len(rows) - 1]), floats(0)
    for pair in range(len(rows) // 2):
        even += load(rows[2 * pair]) * inputs[2 * pair]
        odd += load(rows[2 * pair + 1]) * inputs[2 * pair + 1]
    return even + odd


@inlined
def _to_chances(logits: Lanes) -> Lanes:
    """The logistic function, with a power in place of `exp`: this vectorises, and rounds alike on every machine."""
    odds = 1 - min(max(logits, _NO_CHANCE), -_NO_CHANCE) * (1 / 1024)
    for _ in range(10):
        odds *= odds
    return 1 / (1 + odds)


@kernel
def read_context(weights: Struct, board: Struct, me: Struct, context: Struct) -> None:
    """Fill the first half of `context.deal`, and `context.ranks`: what the four cards of a rank have in common."""
    evidence = new_evidence()
    gather_evidence(board, me, evidence)
    _note_rows(evidence.states, context)
    low = high = floats(0)
    for fact in range(evidence.fact_count):
        low, high = _plus(low, high, weights.facts, evidence.facts[fact] * HIDDEN)
    for rank in range(_RANKS):
        for suit in range(4):
            low, high = _plus(low, high, weights.cards[rank], _row(context, SUIT_BITS * suit + rank))
    _keep(max(low, 0), max(high, 0), context.deal)
    common = _layer(context.deal, weights.deal_to_cards[0]), _layer(context.deal, weights.deal_to_cards[1])
    for rank in range(_RANKS):
        low, high = _plus(common[0], common[1], weights.ranks, rank * HIDDEN)
        for step in range(2 * RANK_REACH + 1):
            for suit in range(4):
                row = _row(context, SUIT_BITS * suit + rank + step - RANK_REACH)
                low, high = _plus(low, high, weights.in_any_suit[step], row)
        _keep(low, high, context.ranks[rank])


@inlined
def _first_layer(weights: Struct, context: Struct, cards: int, asked: int, layers: Struct) -> int:
    """Fill the second half of `context.deal` from these cards, and `layers.first` for those of them that are `asked`.

    The result has a bit for each unit that some card makes positive.
    """
    pool_low, pool_high, card = floats(0), floats(0), 0
    for place in each_place(cards):
        shared = context.ranks[place & SUIT_BITS - 1]
        low, high = load(shared), load_at(shared, WIDTH)
        for step in range(2 * SUIT_REACH + 1):
            low, high = _plus(low, high, weights.in_suit[step], _row(context, place + step - SUIT_REACH))
        low, high = max(low, 0), max(high, 0)
        store_at(layers.first, card * HIDDEN, low)
        store_at(layers.first, card * HIDDEN + WIDTH, high)
        pool_low, pool_high, card = pool_low + low, pool_high + high, card + (asked >> place & 1)
    for spare in range(2 * (_TOGETHER - 1)):
        store_at(layers.first, card * HIDDEN + spare * WIDTH, 0)
    _keep(pool_low * (1 / 32), pool_high * (1 / 32), context.deal[HIDDEN:])
    return (pool_low > 0) | (pool_high > 0) << WIDTH


@inlined
def _list_units(live: int, units: Struct) -> None:
    """Turn a set of units into a list. Scanning its bits in the innermost loop would slow the arithmetic there."""
    for index, unit in enumerate(each_place(live)):
        units.each[index] = unit
    units.found = count(live)


@inlined
def _add_units(rows: Array, units: Struct, inputs: Array, start: Lanes, sums: Array) -> None:
    """For each of a few cards, add up what these units give."""
    for card in range(_TOGETHER):
        store(sums[card], start)
    for index in range(units.found):
        unit = units.each[index]
        for card in range(_TOGETHER):
            store(sums[card], load(sums[card]) + load(rows[unit]) * inputs[card, unit])


@inlined
def _second_layer(rows: Array, live: int, cards: int, layers: Struct) -> None:
    """As `_layer`, for so many cards, a few at a time. Units that are not `live` would add nothing."""
    even, odd = _new_sums().each, _new_sums().each
    even_units, odd_units = _new_units(), _new_units()
    _list_units(live & _EVEN_UNITS, even_units)
    _list_units(live & ~_EVEN_UNITS, odd_units)
    for group in range((cards + _TOGETHER - 1) // _TOGETHER):
        _add_units(rows, even_units, layers.first[group], load(rows[HIDDEN]), even)
        _add_units(rows, odd_units, layers.first[group], floats(0), odd)
        for card in range(_TOGETHER):
            store(layers.second[group * _TOGETHER + card], max(load(even[card]) + load(odd[card]), 0))
    for spare in range(WIDTH - 1):
        store(layers.second[cards + spare], 0)


@inlined
def _answer_cards(rows: Array, cards: int, layers: Struct) -> None:
    """The last layer has only four outputs, so here the lanes are cards. Its sums are as `_layer`'s."""
    by_unit = layers.second_by_unit
    for first in range(0, cards, WIDTH):
        for half in range(0, WIDTH, HALF):
            _to_units(layers.second, (first + half) * WIDTH, by_unit, half, WIDTH)
        for kind in range(len(CARD_ANSWERS)):
            even, odd = floats(rows[WIDTH, kind]), floats(0)
            for unit in range(0, WIDTH, 2):
                even += load(by_unit[unit]) * rows[unit, kind]
                odd += load(by_unit[unit + 1]) * rows[unit + 1, kind]
            store_at(layers.answers[kind], first, even + odd)
        for kind in range(len(CARD_ANSWERS)):
            store_at(layers.answers[kind], first, _to_chances(load_at(layers.answers[kind], first)))


@inlined
def _spread_answers(answers: Array, asked: int, hidden: int, chances: Array) -> None:
    """From the order of the cards to their places."""
    for start in range(0, chances.size, WIDTH):
        store_at(chances, start, 0)
    card = np.uint64(0)
    for place in each_place(asked):
        for kind in range(len(CARD_ANSWERS)):
            chances[kind, place] = answers[kind, card]
        chances[IN_STOCK, place] = np.float32(1) - answers[HELD, card]
        card += np.uint64(1)
    for place in each_place(asked & ~hidden):
        chances[HELD, place] = chances[HELD_LOOSE, place] = chances[IN_STOCK, place] = 0


@kernel
def read_hand(weights: Struct, context: Struct, hidden: int, candidates: int, needed: int, reading: Struct) -> None:
    """Fill `reading` for the unseen cards and the candidates, where `needed`. Others get no chance.

    Only an unseen card counts as held.
    """
    layers, asked = _new_layers(), (hidden | candidates) & needed
    live = _first_layer(weights, context, hidden | candidates, asked, layers)
    store(reading.hand, max(_layer(context.deal, weights.hand_layer), 0))
    _second_layer(weights.card_layer, live, count(asked), layers)
    _answer_cards(weights.card_answers, count(asked), layers)
    _spread_answers(layers.answers, asked, hidden, reading.cards)
    store(reading.hand, _to_chances(_layer(reading.hand, weights.hand_answers)))
