"""The ways in which a hand could still become gin.

Every gin hand is two melds of three and one of four, or two of five. This lists the melds that the
hand has begun, and adds up the gin hands that they make, by the number of cards still missing.
"""

from gin_env.analysis.next_draw import candidate_index
from gin_env.cards import ACES, ALL_RANKS, ranks
from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct, trailing_zeros
from gin_env.compiled.simd import WIDTH, load, store, where

FARTHEST = 4
"""Gin hands that miss more cards than this, or more than two in one meld, are not counted."""

# `ways[k, candidate]`: the gin hands that are k cards away and do without the candidate, each weighted
# by the chance that those cards are in the stock. Only `nearest` and `nearest` + 1 are complete.
PATHS = struct(ways=("f4", (FARTHEST + 1, WIDTH)), nearest="i8")
new_paths = stack_struct(PATHS)

# Melds by the number of cards that they miss. `lanes` are the candidates that a meld uses.
_new_melds = stack_struct(struct(cards=("i8", (3, 96)), lanes=("i8", (3, 96)), chance=("f8", (3, 96)), found=("i8", 3)))
_new_cards = stack_struct(struct(lane=("i8", 64), chance=("f8", 64)))


@kernel
def _add(melds: Struct, meld: int, size: int, hand: int, cards: Struct) -> None:
    missing, lanes, chance, rest = count(meld & ~hand), 0, 1.0, meld
    for _ in range(size):
        lanes, chance = lanes | cards.lane[trailing_zeros(rest)], chance * cards.chance[trailing_zeros(rest)]
        rest &= rest - 1
    place = melds.found[missing]
    melds.cards[missing, place], melds.lanes[missing, place], melds.chance[missing, place] = meld, lanes, chance
    melds.found[missing] += 1


@kernel
def _list_begun(melds: Struct, size: int, hand: int, unseen: int, cards: Struct) -> None:
    melds.found[0] = melds.found[1] = melds.found[2] = 0
    starts, one, two, three = -1, 0, 0, 0  # Runs by their lowest card, and those missing at least so many.
    for step in range(size):
        starts &= (hand | unseen) >> step
        gap = unseen >> step
        one, two, three = one | gap, two | one & gap, three | two & gap
    starts &= ~three
    while starts:
        _add(melds, ((1 << size) - 1) << trailing_zeros(starts), size, hand, cards)
        starts &= starts - 1
    held = ranks(hand) if size < 5 else 0
    while held:
        four = ACES << trailing_zeros(held)
        held &= held - 1
        for suit in range(4 if size == 3 else 1):
            meld = four & ~(ALL_RANKS << 16 * suit) if size == 3 else four
            if meld & (hand | unseen) == meld and count(meld & unseen) < 3:
                _add(melds, meld, size, hand, cards)


@kernel
def _budget(paths: Struct) -> int:
    return min(paths.nearest + 1, FARTHEST)


@kernel
def _finish(paths: Struct, last: Struct, used: int, lanes: int, missing: int, chance: float) -> None:
    """Count the gin hands that one of the `last` melds makes with the cards `used`."""
    for more in range(3):
        if missing + more > _budget(paths):
            return
        ways, found = load(paths.ways[missing + more]), False
        for place in range(last.found[more]):
            fits = not last.cards[more, place] & used
            ways = ways + where(lanes | last.lanes[more, place], 0, chance * last.chance[more, place] * fits)
            found |= fits
        store(paths.ways[missing + more], ways)
        paths.nearest = min(paths.nearest, missing + more if found else FARTHEST + 1)


@kernel
def count_paths(hand: int, unseen: int, in_stock: Array, paths: Struct) -> None:
    """Fill `paths` for eleven cards. `in_stock` gives each unseen card's chance, by the place of its bit."""
    cards, threes, fours, fives = _new_cards(), _new_melds(), _new_melds(), _new_melds()
    for place in range(64):
        held = hand >> place & 1
        cards.lane[place], cards.chance[place] = held << candidate_index(hand, 1 << place), in_stock[place] + held
    _list_begun(threes, 3, hand, unseen, cards)
    _list_begun(fours, 4, hand, unseen, cards)
    _list_begun(fives, 5, hand, unseen, cards)
    paths.nearest = FARTHEST + 1
    for missing in range(FARTHEST + 1):
        store(paths.ways[missing], 0)
    least = 0 if fours.found[0] else 1 if fours.found[1] else 2
    for a, b in ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)):
        for i in range(threes.found[a] if a + b + least <= _budget(paths) else 0):
            for j in range(i + 1 if a == b else 0, threes.found[b]):
                if not threes.cards[a, i] & threes.cards[b, j]:
                    used, lanes = threes.cards[a, i] | threes.cards[b, j], threes.lanes[a, i] | threes.lanes[b, j]
                    _finish(paths, fours, used, lanes, a + b, threes.chance[a, i] * threes.chance[b, j])
    for a in range(3):
        for i in range(fives.found[a]):  # Each pair of fives is met from both sides.
            _finish(paths, fives, fives.cards[a, i], fives.lanes[a, i], a, fives.chance[a, i] / 2)
