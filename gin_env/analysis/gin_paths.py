"""The ways in which a hand could still become gin.

Every gin hand is two melds of three and one of four, or two of five. This lists the melds that the
hand has begun, and adds up the gin hands that they make, by the number of cards still missing.

That takes two steps. `find_paths` lists the gin hands, and so tells which unseen cards matter. `weigh_paths` then
gives each meld a weight for each candidate: 0 if it needs the candidate, and otherwise the chance that the cards which
it misses are in the stock. A gin hand's weight is the product of its melds'.
"""

import numpy as np

from gin_env.analysis.arrangements import LONGEST, SHORTEST, run_from, run_starts
from gin_env.cards import ACES, SUIT_BITS, ranks, same_rank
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
from gin_env.engine.melds import paired_ranks

FARTHEST = 4
"""Gin hands that miss more cards than this, or more than two in one meld, are not counted."""
_GROUPS = 3  # Melds are grouped by the number of cards that they miss.

# Eleven cards have begun at most 64 melds of one size, so an integer can hold a set of them, with a bit for each.
# (A card lies in three sets of three and at most three runs, and eleven cannot all have six to themselves.)
_MOST = 64
_NO_MELD = 64  # What `trailing_zeros` gives for an empty set.
_PLACES = 64
_MELDS = struct(
    weights=("f4", (_NO_MELD + 1, WIDTH)),
    cards=("i8", _MOST + WIDTH),
    missing=("i8", _MOST),  # the number of its cards that are unseen
    partners=("i8", _MOST),  # the set of the melds that share no card with it, and come after it by `missing`
    groups=("i8", _GROUPS),  # the set of the melds that miss so many cards
    within=("i8", _GROUPS + 1),  # and of those that miss at most so many; the last is empty
    used="i8",  # the set of the melds that are in some gin hand
    found="i8",
    padding=("i8", 7),  # to a whole number of cache lines
)
# The gin hands with one four and one first three, which between them miss some cards, and any of a set of last threes.
_FAMILY = struct(lasts="i8", four="u2", first="u2", missing="i4")
_MOST_FOURS = 27  # Each has two of the eleven cards, and a card lies in five.

PATHS = struct(
    # `ways[k, candidate]`: the gin hands that are k cards away and do without the candidate, each weighted
    # by the chance that those cards are in the stock. Beyond `nearest` + 1 they are not counted.
    ways=("f4", (FARTHEST + 1, WIDTH)),
    threes=_MELDS,
    fours=_MELDS,
    fives=_MELDS,
    nearest="i8",
    family_count="i8",
    families=(_FAMILY, _MOST_FOURS * _MOST),
)
new_paths = stack_struct(PATHS)
# By place: an unseen card's chance and 1 for a card in the hand; and the lane of a card in the hand, as a bit.
_new_cards = stack_struct(struct(chance=("f4", _PLACES), lane=("u2", _PLACES)))


@inlined
def _others_of_rank(cards: int) -> int:
    """Each card for which these hold another of the same rank."""
    return same_rank(cards) & ~cards | paired_ranks(cards)


@inlined
def list_begun(melds: Struct, size: int, hand: int, unseen: int) -> None:
    none, one, two = run_starts(hand, unseen, size)
    found = 0
    for start in each_bit(none | one | two):
        melds.cards[found] = run_from(start, size)
        found += 1
    if size == SHORTEST:
        # A set of three leaves out one card of its rank. Of the other three, one must be held and none gone.
        gone = ~(hand | unseen)
        for left_out in each_place(_others_of_rank(hand) & ~_others_of_rank(gone)):
            whole_rank = ACES << (left_out % SUIT_BITS)
            melds.cards[found] = whole_rank ^ (1 << left_out)
            found += 1
    elif size < LONGEST:
        for rank in each_place(ranks(paired_ranks(hand))):
            meld = melds.cards[np.uint64(found)] = ACES << rank
            found += meld & ~(hand | unseen) == 0
    store_at(melds.cards, found, -1)  # These fit nothing, and miss too many cards.
    melds.found, melds.used = found, 0


@inlined
def group_melds(melds: Struct, hand: int) -> None:
    none = one = two = 0
    for first in range(0, melds.found, WIDTH):
        missing = count(load_at(melds.cards, first) & ~hand)
        store_at(melds.missing, first, missing)
        none |= (missing == 0) << first
        one |= (missing == 1) << first
        two |= (missing == 2) << first
    melds.groups[0], melds.groups[1], melds.groups[2] = none, one, two
    melds.within[0], melds.within[1], melds.within[2], melds.within[3] = none, none | one, none | one | two, 0


@inlined
def within(melds: Struct, missing: int) -> int:
    """The set of the melds that miss at most so many cards, which may be any number."""
    return melds.within[min(max(missing, -1), _GROUPS - 1) & 3]


@inlined
def apart(melds: Struct, cards: int) -> int:
    """The set of the melds that have none of these cards."""
    found = 0
    for first in range(0, _MOST, WIDTH):  # A fixed bound, so that LLVM unrolls the loop.
        if first < melds.found:
            found |= (load_at(melds.cards, first) & cards == 0) << first
    return found


@inlined
def find_partners(threes: Struct, chosen: int) -> None:
    """Fill `partners` for a set of the threes. Of two that fit together, only one has the other as a partner."""
    for index in each_place(chosen):
        missing = np.uint64(threes.missing[index])
        later_in_group = threes.groups[missing] & (-2 << index)
        farther = ~threes.within[missing]
        threes.partners[index] = apart(threes, threes.cards[index]) & (later_in_group | farther)


@inlined
def _firsts(threes: Struct, spare: int) -> int:
    """The set of the threes that can be the nearer of two which together miss at most `spare` cards."""
    return within(threes, spare // 2)


@inlined
def _list_families(paths: Struct, four: int) -> None:
    """Add the families that have this meld of four and may be near enough, and bring `nearest` up to date."""
    threes, missing = paths.threes, paths.fours.missing[four]
    fitting = apart(threes, paths.fours.cards[four])
    found, nearest = paths.family_count, paths.nearest
    for first in each_place(_firsts(threes, min(nearest + 1, FARTHEST) - missing) & fitting):
        lasts, both_missing = threes.partners[first] & fitting, missing + threes.missing[first]
        family = paths.families[np.uint64(found)]
        family.lasts, family.four, family.first, family.missing = lasts, four, first, both_missing
        found += 1
        least = (lasts & threes.within[0] == 0) + (lasts & threes.within[1] == 0) + (lasts == 0) * (FARTHEST + 1)
        nearest = min(nearest, both_missing + least)
    paths.family_count, paths.nearest = found, nearest


@inlined
def _trim_families(paths: Struct) -> None:
    """Keep only the gin hands that are near enough, and note which melds they use."""
    threes, farthest = paths.threes, min(paths.nearest + 1, FARTHEST)
    kept = used_threes = used_fours = 0
    for index in range(paths.family_count):
        family, target = paths.families[index], paths.families[np.uint64(kept)]
        lasts = family.lasts & within(threes, farthest - family.missing)
        used_threes |= lasts | (lasts != 0) << family.first
        used_fours |= (lasts != 0) << family.four
        # Changing `family.lasts` and then copying the whole record would stall store-to-load forwarding.
        target.lasts = lasts
        target.four = family.four
        target.first = family.first
        target.missing = family.missing
        kept += lasts != 0
    paths.family_count, threes.used, paths.fours.used = kept, used_threes, used_fours


@inlined
def _pair_fives(paths: Struct, hand: int) -> None:
    fives = paths.fives
    group_melds(fives, hand)
    for first in range(fives.found):
        partners = fives.partners[first] = apart(fives, fives.cards[first]) & -2 << first
        for second in each_place(partners):
            paths.nearest = min(paths.nearest, fives.missing[first] + fives.missing[second])
            fives.used |= 1 << first | 1 << second


@inlined
def _cards_used(melds: Struct) -> int:
    cards = 0
    for index in each_place(melds.used):
        cards |= melds.cards[index]
    return cards


@kernel
def find_paths(hand: int, unseen: int, paths: Struct) -> int:
    """List the gin hands near eleven cards, and return the cards of those hands."""
    threes, fours, fives = paths.threes, paths.fours, paths.fives
    paths.nearest, paths.family_count = FARTHEST + 1, 0
    list_begun(threes, 3, hand, unseen)
    list_begun(fours, 4, hand, unseen)
    list_begun(fives, 5, hand, unseen)
    group_melds(threes, hand)
    group_melds(fours, hand)
    find_partners(threes, _firsts(threes, FARTHEST if fours.groups[0] else FARTHEST - 1))
    for group in range(_GROUPS):  # The nearest first, as they may make the farthest needless.
        for four in each_place(fours.groups[group]):
            _list_families(paths, four)
    if fives.found > 1:
        _pair_fives(paths, hand)
    _trim_families(paths)
    return _cards_used(threes) | _cards_used(fours) | _cards_used(fives)


@inlined
def _weigh(melds: Struct, size: int, cards: Struct) -> None:
    for index in each_place(melds.used):
        rest, chance, needed = melds.cards[index], np.float32(1), 0
        for _ in range(size):
            chance *= cards.chance[trailing_zeros(rest)]
            needed |= cards.lane[trailing_zeros(rest)]
            rest = without_lowest(rest)
        store(melds.weights[index], where(needed, 0, chance))
    store(melds.weights[_NO_MELD], 0)


@inlined
def total_weight(melds: Struct, chosen: int) -> Lanes:
    """The sum over a set of melds. Four at a time, so that the loop's end is well predicted."""
    total = floats(0)
    while True:
        for _ in range(4):
            total += load(melds.weights[trailing_zeros(chosen)])
            chosen = without_lowest(chosen)
        if not chosen:
            return total


@inlined
def add_ways(row: Array, weight: Lanes) -> None:
    store(row, load(row) + weight)


@inlined
def weigh_melds(hand: int, in_stock: Array, paths: Struct) -> None:
    """Give the melds that are `used` their weights, and clear `paths.ways`."""
    cards, threes, fours, fives = _new_cards(), paths.threes, paths.fours, paths.fives
    for start in range(0, _PLACES, WIDTH):
        store_at(cards.chance, start, load_at(in_stock, start))
    for place in range(_PLACES):
        cards.lane[place] = 0
    for index, place in enumerate(each_place(hand)):
        cards.chance[place], cards.lane[place] = 1, 1 << index
    _weigh(threes, 3, cards)
    _weigh(fours, 4, cards)
    _weigh(fives, 5, cards)
    for away in range(FARTHEST + 1):
        store(paths.ways[away], 0)


@kernel
def weigh_paths(hand: int, in_stock: Array, paths: Struct) -> None:
    """Fill `paths.ways`, after `find_paths`. `in_stock` gives each unseen card's chance, by the place of its bit."""
    threes, fours, fives = paths.threes, paths.fours, paths.fives
    weigh_melds(hand, in_stock, paths)
    farthest = min(paths.nearest + 1, FARTHEST)
    far = near = floats(0)  # The gin hands that are `farthest` away, and the only others: those one card nearer.
    for index in range(paths.family_count):
        family = paths.families[index]
        shared = load(fours.weights[family.four]) * load(threes.weights[family.first])
        nearer = family.lasts & within(threes, farthest - 1 - family.missing)
        far += shared * total_weight(threes, family.lasts ^ nearer)
        if nearer:
            near += shared * total_weight(threes, nearer)
    store(paths.ways[farthest], far)
    store(paths.ways[farthest - 1], near)
    for first in each_place(fives.used):
        for second in each_place(fives.partners[first]):
            away = fives.missing[first] + fives.missing[second]
            add_ways(paths.ways[away], load(fives.weights[first]) * load(fives.weights[second]))
    for away in range(paths.nearest + 2, FARTHEST + 1):
        store(paths.ways[away], 0)
