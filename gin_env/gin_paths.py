"""The ways in which a hand could still become gin.

Every gin hand is two melds of three and one of four, or two of five. This lists the melds that the
hand has begun, and adds up the gin hands that they make, by the number of cards still missing.
"""

from gin_env.cards import ACES, LANE
from gin_env.jit import Array, Record, count, kernel, stack_record, struct, trailing_zeros
from gin_env.outlook import CANDIDATES, candidate_index

FARTHEST = 5
"""Gin hands that miss more cards than this are not counted."""
_MISSING_PER_MELD = 2

# `ways[k, candidate]`: the gin hands that are k cards away and do without the candidate, each weighted
# by the chance that those cards are in the stock. Only `nearest` and `nearest` + 1 are complete.
PATHS = struct(ways=("f4", (FARTHEST + 1, CANDIDATES)), nearest="i8")
new_paths = stack_record(PATHS)

_MELDS = struct(cards=("i8", (3, 96)), chance=("f4", (3, 96)), found=("i8", 3))  # by cards missing
_new_melds = stack_record(_MELDS)


@kernel
def _add(melds: Record, meld: int, hand: int, in_stock: Array) -> None:
    wanted = meld & ~hand
    missing, chance = count(wanted), 1.0
    if missing > _MISSING_PER_MELD:
        return
    while wanted:
        chance *= in_stock[trailing_zeros(wanted)]
        wanted &= wanted - 1
    place = melds.found[missing]
    melds.cards[missing, place], melds.chance[missing, place] = meld, chance
    melds.found[missing] += 1


@kernel
def _list_begun(melds: Record, size: int, hand: int, unseen: int, in_stock: Array) -> None:
    melds.found[0] = melds.found[1] = melds.found[2] = 0
    starts = pool = hand | unseen
    for step in range(1, size):
        starts &= pool >> step
    while starts:
        _add(melds, ((1 << size) - 1) << trailing_zeros(starts), hand, in_stock)
        starts &= starts - 1
    for rank in range(13 if size < 5 else 0):
        four = ACES << rank
        if four & hand:
            for suit in range(4 if size == 3 else 1):
                meld = four & ~(LANE << 16 * suit) if size == 3 else four
                if meld & pool == meld:
                    _add(melds, meld, hand, in_stock)


@kernel
def _budget(paths: Record) -> int:
    return min(paths.nearest + 1, FARTHEST)


@kernel
def _finish(paths: Record, last: Record, hand: int, used: int, missing: int, chance: float) -> None:
    """Count the gin hands that one of the `last` melds makes with the cards `used`."""
    for more in range(_MISSING_PER_MELD + 1):
        if missing + more > _budget(paths):
            return
        for place in range(last.found[more]):
            if not last.cards[more, place] & used:
                paths.nearest = min(paths.nearest, missing + more)
                spare, weight = hand & ~(used | last.cards[more, place]), chance * last.chance[more, place]
                while spare:
                    paths.ways[missing + more, candidate_index(hand, spare & -spare)] += weight
                    spare &= spare - 1


@kernel
def count_paths(hand: int, unseen: int, in_stock: Array, paths: Record) -> None:
    """Fill `paths` for eleven cards. `in_stock` gives each unseen card's chance, by the place of its bit."""
    threes, fours, fives = _new_melds(), _new_melds(), _new_melds()
    _list_begun(threes, 3, hand, unseen, in_stock)
    _list_begun(fours, 4, hand, unseen, in_stock)
    _list_begun(fives, 5, hand, unseen, in_stock)
    paths.nearest = FARTHEST + 1
    for missing in range(FARTHEST + 1):
        for index in range(CANDIDATES):
            paths.ways[missing, index] = 0
    least = 0 if fours.found[0] else 1 if fours.found[1] else 2
    for a in range(_MISSING_PER_MELD + 1):
        for b in range(a, _MISSING_PER_MELD + 1):
            for i in range(threes.found[a] if a + b + least <= _budget(paths) else 0):
                for j in range(i + 1 if a == b else 0, threes.found[b]):
                    first, second = threes.cards[a, i], threes.cards[b, j]
                    if not first & second:
                        _finish(paths, fours, hand, first | second, a + b, threes.chance[a, i] * threes.chance[b, j])
        for i in range(fives.found[a]):  # Each pair of fives is met from both sides.
            _finish(paths, fives, hand, fives.cards[a, i], a, fives.chance[a, i] / 2)
