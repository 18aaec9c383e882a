"""The ways in which a hand could still become gin.

Every gin hand is two melds of three and one of four, or two of five. This lists the melds that the
hand has begun, and adds up the gin hands that they make, by the number of cards still missing.

The sums are in float32 and part of released encodings, so the order of their terms must not change.
"""

from gin_env.analysis.arrangements import run_from, run_starts
from gin_env.analysis.next_draw import lanes_of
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
from gin_env.compiled.simd import WIDTH, Lanes, doubles, floats, load, load_at, store, store_at, where

FARTHEST = 4
"""Gin hands that miss more cards than this, or more than two in one meld, are not counted."""
_GROUPS = 3  # Melds are grouped by the number of cards that they miss.

# `ways[k, candidate]`: the gin hands that are k cards away and do without the candidate, each weighted
# by the chance that those cards are in the stock. Beyond `nearest` + 1 they are not counted.
PATHS = struct(ways=("f4", (FARTHEST + 1, WIDTH)), nearest="i8")
new_paths = stack_struct(PATHS)

# A card lies in six melds of three and five of four, so eleven have begun at most 66 and, with two cards in each, 27.
_MOST_THREES, _MOST_FOURS = 66, 27
_MELD = struct(cards="i8", lanes="i8", chance="f8")  # `lanes` are the candidates that it uses
_GROUP = struct(found="i8", melds=(_MELD, _MOST_THREES + 1))
_new_groups = stack_struct(struct(missing=(_GROUP, _GROUPS + 1)))  # The last takes the melds that do not count.

# An ending is a three and a four that share no card: a gin hand but for its first three.
_MOST_ENDINGS = _MOST_THREES * _MOST_FOURS + 4 * WIDTH
_new_endings = stack_struct(
    struct(
        cards=("i8", _MOST_ENDINGS),
        rest=(struct(lanes="i8", three_chance="f8", four_chance="f8"), _MOST_ENDINGS),
        after=("i8", _MOST_THREES),  # by three: where the endings of later threes begin
    )
)
_new_cards = stack_struct(struct(chance=("f8", 64 + WIDTH), candidates=("i8", WIDTH)))
_NO_PLACE = 64  # What `trailing_zeros` gives for no card.


@inlined
def _add(groups: Struct, missing: int, meld: int, hand: int, cards: Struct) -> None:
    group, needed = groups.missing[missing], meld & ~hand
    added = group.melds[group.found]
    added.cards, added.lanes = meld, lanes_of(load(cards.candidates), meld)
    added.chance = cards.chance[trailing_zeros(needed)] * cards.chance[trailing_zeros(without_lowest(needed))]
    group.found += 1


@kernel
def _list_begun(groups: Struct, size: int, hand: int, unseen: int, cards: Struct) -> None:
    for missing in range(_GROUPS + 1):
        groups.missing[missing].found = 0
    none, one, two = run_starts(hand, unseen, size)
    for start in each_bit(none | one | two):
        run = run_from(start, size)
        _add(groups, count(run & unseen), run, hand, cards)
    for rank in each_place(ranks(hand) if size < 5 else 0):
        for suit in range(4 if size == 3 else 1):
            meld = without_suit(ACES << rank, suit) if size == 3 else ACES << rank
            dead = meld & ~(hand | unseen) != 0
            _add(groups, min(count(meld & unseen) + _GROUPS * dead, _GROUPS), meld, hand, cards)


@inlined
def _list_endings(threes: Struct, fours: Struct, endings: Struct) -> int:
    found = 0
    for i in range(threes.found):
        three = threes.melds[i]
        for j in range(fours.found):
            four, rest = fours.melds[j], endings.rest[found]
            endings.cards[found], rest.lanes = three.cards | four.cards, three.lanes | four.lanes
            rest.three_chance, rest.four_chance = three.chance, four.chance
            found += not three.cards & four.cards
        endings.after[i] = found
    for start in range(0, 4 * WIDTH, WIDTH):  # So that `_fitting` may read past the end.
        store_at(endings.cards, found + start, -1)
    return found


@inlined
def _fitting(cards: Array, first: int, used: int) -> int:
    """A bit for each of 64 sets of cards that has none of those `used`."""
    bits = 0
    for start in range(0, 4 * WIDTH, WIDTH):
        bits |= (load_at(cards, first + start) & used == 0) << start
    return bits


@inlined
def _add_endings(ways: Lanes, three: Struct, endings: Struct, start: int, stop: int) -> tuple[Lanes, bool]:
    """Add the gin hands that a three makes with these endings, and say whether there is one."""
    added, found, chance = ways, False, three.chance
    for first in range(start, stop, 4 * WIDTH):
        fitting = _fitting(endings.cards, first, three.cards)
        found |= fitting != 0
        for place in each_place(fitting):
            rest = endings.rest[first + place]
            added = where(rest.lanes, added, added + chance * rest.three_chance * rest.four_chance)
    return where(three.lanes, ways, added), found


@kernel
def _count_away(away: int, threes: Struct, fours: Struct, fives: Struct, out: Array) -> bool:
    """Add up the gin hands that miss exactly so many cards, and say whether there is one."""
    ways, found, endings = floats(0), False, _new_endings()
    for a in range(_GROUPS):
        for b in range(max(a, away - a - _GROUPS + 1), min(_GROUPS, away - a + 1) if threes.missing[a].found else 0):
            firsts, lasts = threes.missing[a], fours.missing[away - a - b]
            if lasts.found:
                stop = _list_endings(threes.missing[b], lasts, endings)
                for i in range(firsts.found):
                    ways, any_fit = _add_endings(ways, firsts.melds[i], endings, endings.after[i] * (a == b), stop)
                    found |= any_fit
    for a in range(max(away - _GROUPS + 1, 0), min(_GROUPS, away + 1)):
        firsts, lasts = fives.missing[a], fives.missing[away - a]
        for i in range(firsts.found):
            for j in range(lasts.found):  # Each pair of fives is met from both sides.
                first, last = firsts.melds[i], lasts.melds[j]
                fits = not first.cards & last.cards
                ways = where(first.lanes | last.lanes, ways, ways + first.chance / 2 * last.chance * fits)
                found |= fits
    store(out, ways)
    return found


@kernel
def count_paths(hand: int, unseen: int, in_stock: Array, paths: Struct) -> None:
    """Fill `paths` for eleven cards. `in_stock` gives each unseen card's chance, by the place of its bit."""
    cards, threes, fours, fives = _new_cards(), _new_groups(), _new_groups(), _new_groups()
    for start in range(0, _NO_PLACE, WIDTH):
        store_at(cards.chance, start, doubles(load_at(in_stock, start)))
    cards.chance[_NO_PLACE] = 1
    store(cards.candidates, 0)
    for index, card in enumerate(each_bit(hand)):
        cards.candidates[index] = card
    _list_begun(threes, 3, hand, unseen, cards)
    _list_begun(fours, 4, hand, unseen, cards)
    _list_begun(fives, 5, hand, unseen, cards)
    paths.nearest = FARTHEST + 1
    for away in range(FARTHEST + 1):
        if away > paths.nearest + 1:
            store(paths.ways[away], 0)
        elif _count_away(away, threes, fours, fives, paths.ways[away]):
            paths.nearest = min(paths.nearest, away)
