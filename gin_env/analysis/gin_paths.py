"""The ways in which a hand could still become gin.

Every gin hand is two melds of three and one of four, or two of five. This lists the melds that the
hand has begun, and adds up the gin hands that they make, by the number of cards still missing.

The sums are in float32 and part of released encodings, so the order of their terms must not change.
"""

from gin_env.analysis.arrangements import LONGEST, SHORTEST, run_from, run_starts
from gin_env.analysis.next_draw import list_candidates
from gin_env.cards import ACES, ranks, without_suit
from gin_env.compiled.jit import (
    Array,
    Struct,
    count,
    each_bit,
    each_place,
    inlined,
    kernel,
    stack_struct,
    struct,
    trailing_zeros,
    without_lowest,
)
from gin_env.compiled.simd import WIDTH, Lanes, floats, load, load_at, store, store_at, where

FARTHEST = 4
"""Gin hands that miss more cards than this, or more than two in one meld, are not counted."""
_GROUPS = 3  # Melds are grouped by the number of cards that they miss.

# `ways[k, candidate]`: the gin hands that are k cards away and do without the candidate, each weighted
# by the chance that those cards are in the stock. Beyond `nearest` + 1 they are not counted.
PATHS = struct(ways=("f4", (FARTHEST + 1, WIDTH)), nearest="i8")
new_paths = stack_struct(PATHS)

# Eleven cards have begun at most 64 melds of one size, so an integer can hold a set of them, with a bit for each.
# (A card lies in three sets of three and at most three runs, and eleven cannot all have six to themselves.)
_MOST = 64
_NO_PLACE = 64  # What `trailing_zeros` gives for an empty set.
_new_melds = stack_struct(
    struct(
        cards=("i8", _MOST + WIDTH),
        spared=("i8", _NO_PLACE + 1),  # the lanes of the candidates that a meld does without
        chance=("f8", _NO_PLACE + 1),  # that the cards which it misses are in the stock
        fours=("i8", _MOST),  # of a three: the set of the fours that share no card with it
        missing=("i8", _GROUPS),  # the set of the melds that miss so many cards
        found="i8",
    )
)
_new_cards = stack_struct(struct(chance=("f8", _NO_PLACE + 1), candidates=("i8", WIDTH)))


@kernel
def _list_begun(melds: Struct, size: int, hand: int, unseen: int, cards: Struct) -> None:
    none, one, two = run_starts(hand, unseen, size)
    found = 0
    for start in each_bit(none | one | two):
        melds.cards[found], found = run_from(start, size), found + 1
    for rank in each_place(ranks(hand) if size < LONGEST else 0):
        for suit in range(4 if size == SHORTEST else 1):
            meld = melds.cards[found] = without_suit(ACES << rank, suit) if size == SHORTEST else ACES << rank
            found += (meld & ~(hand | unseen) == 0) & (count(meld & unseen) < _GROUPS)
    store_at(melds.cards, found, -1)  # These fit nothing, and miss too many cards.
    melds.spared[_NO_PLACE] = melds.chance[_NO_PLACE] = 0
    melds.found, candidates = found, load(cards.candidates)
    for index in range(found):
        needed = melds.cards[index] & unseen
        melds.chance[index] = (
            cards.chance[trailing_zeros(needed)] * cards.chance[trailing_zeros(without_lowest(needed))]
        )
        melds.spared[index] = candidates & melds.cards[index] == 0
    none = one = two = 0
    for first in range(0, found, WIDTH):
        missing = count(load_at(melds.cards, first) & ~hand)
        none, one, two = none | (missing == 0) << first, one | (missing == 1) << first, two | (missing == 2) << first
    melds.missing[0], melds.missing[1], melds.missing[2] = none, one, two


@inlined
def _apart(melds: Struct, cards: int) -> int:
    """The set of the melds that have none of these cards."""
    apart = 0
    for first in range(0, melds.found, WIDTH):
        apart |= (load_at(melds.cards, first) & cards == 0) << first
    return apart


@inlined
def _partners(threes: Struct, cards: int, fours: int) -> int:
    """The set of the threes that have none of these cards, and that fit one of these fours."""
    partners = 0
    for first in range(0, threes.found, WIDTH):
        partners |= ((load_at(threes.cards, first) & cards == 0) & (load_at(threes.fours, first) & fours != 0)) << first
    return partners


@inlined
def _add_hands(ways: Lanes, threes: Struct, firsts: int, seconds: int, fours: Struct, lasts: int) -> tuple[Lanes, int]:
    """Add the gin hands that have one meld from each of these three sets. The second result is 0 if there are none."""
    found = 0
    for i in each_place(firsts):
        seconds &= ~(1 << i)  # Where the two sets are the same, each pair counts once.
        fitting, added = threes.fours[i] & lasts, ways
        partners = _partners(threes, threes.cards[i], fitting) & seconds
        for j in each_place(partners):
            chance, spared, rest = threes.chance[i] * threes.chance[j], threes.spared[j], fitting & threes.fours[j]
            while rest:
                for _ in range(2):  # Most pairs fit one four or two, so this way the loop's end is well predicted.
                    k, rest = trailing_zeros(rest), without_lowest(rest)
                    added = where(spared & fours.spared[k], added + chance * fours.chance[k], added)
        ways, found = where(threes.spared[i], added, ways), found | partners
    return ways, found


@inlined
def _count_away(away: int, threes: Struct, fours: Struct, fives: Struct, out: Array) -> bool:
    """Add up the gin hands that miss exactly so many cards, and say whether there is one."""
    ways, found = floats(0), 0
    for a in range(_GROUPS):
        for b in range(max(a, away - a - _GROUPS + 1), min(_GROUPS, away - a + 1)):
            lasts = fours.missing[away - a - b]
            ways, more = _add_hands(ways, threes, threes.missing[a] if lasts else 0, threes.missing[b], fours, lasts)
            found |= more
    for a in range(max(away - _GROUPS + 1, 0), min(_GROUPS, away + 1) if fives.found > 1 else 0):
        for i in each_place(fives.missing[a]):
            for j in each_place(_apart(fives, fives.cards[i]) & fives.missing[away - a]):
                chance = fives.chance[i] / 2 * fives.chance[j]  # Each pair of fives is met from both sides.
                ways, found = where(fives.spared[i] & fives.spared[j], ways + chance, ways), 1
    store(out, ways)
    return found != 0


@kernel
def count_paths(hand: int, unseen: int, in_stock: Array, paths: Struct) -> None:
    """Fill `paths` for eleven cards. `in_stock` gives each unseen card's chance, by the place of its bit."""
    cards, threes, fours, fives = _new_cards(), _new_melds(), _new_melds(), _new_melds()
    for start in range(0, _NO_PLACE, WIDTH):
        store_at(cards.chance, start, load_at(in_stock, start))
    cards.chance[_NO_PLACE] = 1
    list_candidates(hand, cards.candidates)
    _list_begun(threes, 3, hand, unseen, cards)
    _list_begun(fours, 4, hand, unseen, cards)
    _list_begun(fives, 5, hand, unseen, cards)
    store_at(threes.fours, min(threes.found, _MOST - WIDTH), 0)
    for index in range(threes.found):
        threes.fours[index] = _apart(fours, threes.cards[index])
    paths.nearest = FARTHEST + 1
    for away in range(FARTHEST + 1):
        if away > paths.nearest + 1:
            store(paths.ways[away], 0)
        elif _count_away(away, threes, fours, fives, paths.ways[away]):
            paths.nearest = min(paths.nearest, away)
