"""What one more draw can do for a hand, or for each ten-card hand inside eleven cards.

Solving every (discard, draw, discard) would take thousands of calls. Instead the hand's few
arrangements are listed once; a draw that melds adds a meld to one of them, and any other draw can
only replace a loose card.
"""

import numpy as np

from gin_env.analysis.arrangements import list_arrangements, list_near_melds, new_arrangements, new_near_melds
from gin_env.cards import ACES, HAND_SIZE, SUIT_BITS, TOP_VALUE, points, ranks, top_value, worth_at_most
from gin_env.compiled.jit import (
    Array,
    Struct,
    count,
    each_bit,
    each_place,
    inlined,
    kernel,
    leading_zeros,
    lowest_bit,
    stack_struct,
    struct,
    without_lowest,
)
from gin_env.compiled.simd import WIDTH, Lanes, floats, integers, load, load_at, store, where
from gin_env.engine.melds import completing

CANDIDATES = HAND_SIZE + 1
_NONE = 1000
_MOST_UNSEEN = 41

OUTLOOK = struct(
    # By candidate (the eleven cards in order), for the hand left without it:
    deadwood=("f4", WIDTH),
    fewest=("f4", WIDTH),  # the fewest loose cards of any arrangement
    core_deadwood=("f4", WIDTH),  # the least deadwood of nine of its cards
    # By out (an unseen card that would meld), then by candidate: after that draw and the best discard.
    deadwood_after=("f4", (_MOST_UNSEEN, WIDTH)),
    fewest_after=("f4", (_MOST_UNSEEN, WIDTH)),
    candidates=("i8", WIDTH),  # each as a bit, and 0 in the spare lanes
    loose=("i8", WIDTH),  # the loose cards of a least-deadwood arrangement
    outs="i8",
    plain_count=("i8", TOP_VALUE + 1),  # how many of the other unseen cards have each value or less
)
new_outlook = stack_struct(OUTLOOK)


@kernel
def candidate_index(hand: int, card: int) -> int:
    """The place in `hand` of a card given as a bit."""
    return count(hand & (card - 1))


@inlined
def list_candidates(hand: int, candidates: Array) -> None:
    """Fill a row of lanes with each of eleven cards as a bit, and then zeros."""
    store(candidates, 0)
    for index in range(CANDIDATES):
        candidates[index], hand = lowest_bit(hand), without_lowest(hand)


@inlined
def lanes_of(candidates: Lanes, cards: int) -> int:
    """A bit for each lane that holds one of these cards."""
    return candidates & cards != 0


@inlined
def value_at(place: int) -> int:
    """The value of the card whose bit has this place."""
    return min(place % SUIT_BITS + 1, TOP_VALUE)


@inlined
def _without_two(loose: int, values: Lanes) -> Lanes:
    """For each of these loose cards, the deadwood once it and the dearest other one are thrown."""
    top_rank = 63 - leading_zeros(ranks(loose) | 1)
    rest = loose ^ lowest_bit(loose & ACES << top_rank)
    return points(rest) - min(values, top_value(rest))


@inlined
def _lower(row: Array, lanes: int, values: Lanes) -> None:
    """Keep the lesser value in these lanes."""
    store(row, min(load(row), where(lanes, values, _NONE)))


@kernel
def look_ahead(hand: int, unseen: int, outlook: Struct) -> None:
    """Fill `outlook` for eleven cards."""
    list_candidates(hand, outlook.candidates)
    arrangements, melds = new_arrangements(), new_near_melds()
    arrangement_count, meld_count = list_arrangements(hand, arrangements), list_near_melds(hand, unseen, melds)
    candidates = load(outlook.candidates)
    values = floats(top_value(candidates))

    deadwood, fewest, core, best = floats(_NONE), floats(_NONE), floats(_NONE), integers(0)
    for place in range(arrangement_count):
        loose = arrangements.loose[place]
        lanes, left = lanes_of(candidates, loose), points(loose) - values
        better = lanes & (left < deadwood)
        deadwood, best = where(better, left, deadwood), where(better, loose, best)
        fewest = where(lanes, min(fewest, count(loose) - 1), fewest)
        core = where(lanes if count(loose) > 1 else 0, min(core, _without_two(loose, values)), core)
    store(outlook.deadwood, deadwood)
    store(outlook.fewest, fewest)
    store(outlook.core_deadwood, core)
    store(outlook.loose, best ^ candidates)

    outs = outlook.outs = completing(hand) & unseen
    for out, card in enumerate(each_bit(outs)):
        store(outlook.deadwood_after[out], min(deadwood, core + top_value(card)))
        store(outlook.fewest_after[out], fewest)
    for first in range(0, meld_count, WIDTH):
        partners = load_at(melds.partners, first)
        for place in range(arrangement_count):
            for meld in each_place(partners & ~arrangements.loose[place] == 0):
                loose = arrangements.loose[place] ^ melds.partners[np.uint64(first + meld)]
                lanes = lanes_of(candidates, loose if count(loose) > 1 else 0)
                out = candidate_index(outs, melds.outs[np.uint64(first + meld)])
                _lower(outlook.deadwood_after[out], lanes, _without_two(loose, values))
                _lower(outlook.fewest_after[out], lanes, floats(count(loose) - 2))

    for value in range(TOP_VALUE + 1):
        outlook.plain_count[value] = count(unseen & ~outs & worth_at_most(value))


@inlined
def _plain_draws(outlook: Struct, value: int) -> tuple[int, Lanes]:
    """How many of the draws that do not meld have this value, and the deadwood that one leaves."""
    draws = outlook.plain_count[value] - outlook.plain_count[value - 1]
    return draws, min(load(outlook.deadwood), load(outlook.core_deadwood) + value)


@inlined
def plain_draws_reaching(outlook: Struct, deadwood: int) -> Lanes:
    """By candidate, how many of the draws that do not meld leave at most this deadwood."""
    total = floats(0)
    for value in range(1, TOP_VALUE + 1):
        draws, left = _plain_draws(outlook, value)
        total = where(left <= deadwood, total + draws, total)
    return total


@inlined
def plain_draws_total(outlook: Struct) -> Lanes:
    """By candidate, the sum of the deadwood left by each draw that does not meld."""
    total = floats(0)
    for value in range(1, TOP_VALUE + 1):
        draws, left = _plain_draws(outlook, value)
        total += left * draws
    return total


@inlined
def _either(outs: Array, first: int, lanes: int) -> int:
    cards = 0
    for lane in each_place(lanes):
        cards |= outs[first + lane]
    return cards


@kernel
def helpful_outs(hand: int, cards: int, knock_limit: int) -> tuple[int, int, int]:
    """Of the `cards` that meld with a hand of ten: those that lower its deadwood, allow a knock, and give gin.

    The card that is drawn is kept, and the best of the others thrown.
    """
    arrangements, melds, outs = new_arrangements(), new_near_melds(), cards & completing(hand)
    arrangement_count, meld_count = list_arrangements(hand, arrangements), list_near_melds(hand, outs, melds)
    before = core = _NONE
    for place in range(arrangement_count):
        loose = arrangements.loose[place]
        before, core = min(before, points(loose)), min(core, points(loose) - top_value(loose) if loose else _NONE)
    improving, knocks, gins = outs & worth_at_most(before - core - 1), outs & worth_at_most(knock_limit - core), 0
    for first in range(0, meld_count, WIDTH):  # Here each lane is a meld.
        partners, left = load_at(melds.partners, first), integers(_NONE)
        for place in range(arrangement_count):
            rest = partners ^ arrangements.loose[place]
            left = where((rest & partners == 0) & (rest != 0), min(left, points(rest) - top_value(rest)), left)
        improving |= _either(melds.outs, first, left < before)
        knocks |= _either(melds.outs, first, left <= knock_limit)
        gins |= _either(melds.outs, first, left == 0)
    return improving, knocks, gins
