"""What one more draw can do for each ten-card hand inside eleven cards.

Solving every (discard, draw, discard) would take thousands of calls. Instead the hand's few
arrangements are listed once; a draw that melds adds a meld to one of them, and any other draw can
only replace a loose card.
"""

from gin_env.cards import ACES, HAND_SIZE, LANE, points, same_rank, top_value
from gin_env.jit import Array, Record, count, kernel, stack_record, struct, trailing_zeros
from gin_env.melds import completing

CANDIDATES = HAND_SIZE + 1
_WIDTH = 16  # rows are padded to a vector register's width
_NONE = 127

OUTLOOK = struct(
    # By candidate (the eleven cards in order), for the hand left without it:
    deadwood=("i2", _WIDTH),
    loose=("i8", CANDIDATES),  # the loose cards of a least-deadwood arrangement
    fewest=("i2", _WIDTH),  # the fewest loose cards of any arrangement
    core_deadwood=("i2", _WIDTH),  # the least deadwood of nine of its cards
    core_fewest=("i2", _WIDTH),
    # By out (an unseen card that would meld), then by candidate: after that draw and the best discard.
    deadwood_after=("i2", (40, _WIDTH)),
    fewest_after=("i2", (40, _WIDTH)),
    outs="i8",
    # The other unseen cards: how many have each value or less, and their total.
    plain_count=("i8", 11),
    plain_points=("i8", 11),
)
new_outlook = stack_record(OUTLOOK)

# Eleven cards have at most 149 arrangements (as one long run), and a card lies in at most 16 melds.
_new_lists = stack_record(struct(arrangements=("i8", 192), melds=("i8", 16)))


@kernel
def candidate_index(hand: int, card: int) -> int:
    """The place in `hand` of a card given as a bit."""
    return count(hand & (card - 1))


@kernel
def _melds_through(cards: int, card: int, melds: Array) -> int:
    """List the melds of `cards` that hold `card`. A run longer than five is two shorter ones."""
    found, place = 0, trailing_zeros(card)
    for length in range(3, 6):
        before = found
        for start in range(max(place - length + 1, 0), place + 1):
            run = ((1 << length) - 1) << start
            if run & cards == run:
                melds[found] = run
                found += 1
        if found == before:
            break
    rank = cards & same_rank(card)
    if count(rank) >= 3:
        melds[found] = rank
        found += 1
    if count(rank) == 4:
        for suit in range(4):
            three = rank & ~(LANE << 16 * suit)
            if three & card:
                melds[found] = three
                found += 1
    return found


@kernel
def _list_arrangements(hand: int, lists: Record) -> int:
    """List what every choice of disjoint melds leaves loose."""
    lists.arrangements[0], found = hand, 1
    cards = hand & completing(hand)
    while cards:
        card = cards & -cards
        for meld in range(_melds_through(cards, card, lists.melds)):
            for earlier in range(found):
                if lists.arrangements[earlier] & lists.melds[meld] == lists.melds[meld]:
                    lists.arrangements[found] = lists.arrangements[earlier] ^ lists.melds[meld]
                    found += 1
        cards ^= card
    return found


@kernel
def _drop_two(hand: int, loose: int, deadwood: Array, fewest: Array) -> None:
    """Credit each loose card with what is left when it and the dearest other one are thrown."""
    left = count(loose) - 2
    if left < 0:
        return
    total, dearest = points(loose), top_value(loose)
    cards = loose
    while cards:
        card = cards & -cards
        cards ^= card
        index, value = candidate_index(hand, card), top_value(card)
        second = dearest if value < dearest else top_value(loose ^ card)
        deadwood[index] = min(deadwood[index], total - value - second)
        fewest[index] = min(fewest[index], left)


@kernel
def look_ahead(hand: int, unseen: int, outlook: Record) -> None:
    """Fill `outlook` for eleven cards."""
    lists = _new_lists()
    arrangements = _list_arrangements(hand, lists)
    for index in range(_WIDTH):
        outlook.deadwood[index] = outlook.fewest[index] = _NONE
        outlook.core_deadwood[index] = outlook.core_fewest[index] = _NONE
    for arrangement in range(arrangements):
        cards = loose = lists.arrangements[arrangement]
        total = points(loose)
        _drop_two(hand, loose, outlook.core_deadwood, outlook.core_fewest)
        while cards:
            card = cards & -cards
            cards ^= card
            index, left = candidate_index(hand, card), total - top_value(card)
            if left < outlook.deadwood[index]:
                outlook.deadwood[index], outlook.loose[index] = left, loose ^ card
            outlook.fewest[index] = min(outlook.fewest[index], count(loose) - 1)

    outs = outlook.outs = completing(hand) & unseen
    for out in range(count(outs)):
        card = outs & -outs
        outs ^= card
        deadwood, fewest, value = outlook.deadwood_after[out], outlook.fewest_after[out], top_value(card)
        for index in range(_WIDTH):
            deadwood[index] = min(outlook.deadwood[index], outlook.core_deadwood[index] + value)
            fewest[index] = outlook.fewest[index]
        for meld in range(_melds_through(hand | card, card, lists.melds)):
            partners = lists.melds[meld] ^ card
            for arrangement in range(arrangements):
                if lists.arrangements[arrangement] & partners == partners:
                    _drop_two(hand, lists.arrangements[arrangement] ^ partners, deadwood, fewest)

    plain = unseen & ~outlook.outs
    for value in range(11):
        cheap = plain & (LANE if value == 10 else (1 << value) - 1) * ACES
        outlook.plain_count[value], outlook.plain_points[value] = count(cheap), points(cheap)


@kernel
def plain_draws_reaching(outlook: Record, index: int, deadwood: int) -> int:
    """How many of the draws that do not meld leave at most this deadwood."""
    if outlook.deadwood[index] <= deadwood:
        return outlook.plain_count[10]
    return outlook.plain_count[min(max(deadwood - outlook.core_deadwood[index], 0), 10)]


@kernel
def plain_draws_total(outlook: Record, index: int) -> int:
    """The sum of the deadwood left by each draw that does not meld."""
    core, kept = outlook.core_deadwood[index], outlook.deadwood[index]
    worth_keeping = min(max(kept - core, 0), 10)
    taken = outlook.plain_count[worth_keeping]
    return taken * core + outlook.plain_points[worth_keeping] + (outlook.plain_count[10] - taken) * kept
