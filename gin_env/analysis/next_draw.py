"""What one more draw can do for each ten-card hand inside eleven cards.

Solving every (discard, draw, discard) would take thousands of calls. Instead the hand's few
arrangements are listed once; a draw that melds adds a meld to one of them, and any other draw can
only replace a loose card.
"""

from gin_env.cards import ACES, ALL_RANKS, HAND_SIZE, points, ranks, same_rank, top_value
from gin_env.compiled.jit import Array, Struct, count, kernel, leading_zeros, stack_struct, struct, trailing_zeros
from gin_env.compiled.simd import WIDTH, Lanes, least, load, store, where
from gin_env.engine.melds import completing

CANDIDATES = HAND_SIZE + 1
_NONE = 1000.0

OUTLOOK = struct(
    # By candidate (the eleven cards in order), for the hand left without it:
    deadwood=("f4", WIDTH),
    fewest=("f4", WIDTH),  # the fewest loose cards of any arrangement
    core_deadwood=("f4", WIDTH),  # the least deadwood of nine of its cards
    # By out (an unseen card that would meld), then by candidate: after that draw and the best discard.
    deadwood_after=("f4", (41, WIDTH)),
    fewest_after=("f4", (41, WIDTH)),
    loose=("i8", CANDIDATES),  # the loose cards of a least-deadwood arrangement
    outs="i8",
    # The other unseen cards: how many have each value or less, and their total.
    plain_count=("i8", 11),
    plain_points=("i8", 11),
)
new_outlook = stack_struct(OUTLOOK)

# Eleven cards have at most 149 arrangements (as one long run), and a card lies in at most 16 melds.
# An arrangement is the cards that it leaves loose, and the same as a set of lanes.
_new_lists = stack_struct(
    struct(values=("f4", WIDTH), best=("f4", WIDTH), cards=("i8", 192), lanes=("i8", 192), melds=("i8", 16))
)


@kernel
def candidate_index(hand: int, card: int) -> int:
    """The place in `hand` of a card given as a bit."""
    return count(hand & (card - 1))


@kernel
def lanes_of(hand: int, cards: int) -> int:
    """A bit for the place in `hand` of each of these cards."""
    lanes = 0
    while cards:
        lanes |= 1 << candidate_index(hand, cards & -cards)
        cards &= cards - 1
    return lanes


@kernel
def _melds_through(cards: int, card: int, melds: Array) -> int:
    """List the melds of `cards` that hold `card`. A run longer than five is two shorter ones."""
    found, starts, reach = 0, cards & cards >> 1, card | card >> 1
    for length in range(3, 6):
        starts, reach = starts & starts >> 1, reach | reach >> 1
        through = starts & reach
        while through:
            melds[found] = ((1 << length) - 1) << trailing_zeros(through)
            found += 1
            through &= through - 1
    rank = cards & same_rank(card)
    melds[found] = rank
    found += count(rank) >= 3
    others = rank ^ card if count(rank) == 4 else 0
    while others:
        melds[found] = rank ^ others & -others
        found += 1
        others &= others - 1
    return found


@kernel
def _list_arrangements(hand: int, lists: Struct) -> int:
    """List every choice of disjoint melds."""
    lists.cards[0], lists.lanes[0], found = hand, (1 << CANDIDATES) - 1, 1
    cards = hand & completing(hand)
    while cards:
        card = cards & -cards
        for place in range(_melds_through(cards, card, lists.melds)):
            meld = lists.melds[place]
            lanes = lanes_of(hand, meld)
            for earlier in range(found):
                lists.cards[found], lists.lanes[found] = lists.cards[earlier] ^ meld, lists.lanes[earlier] ^ lanes
                found += lists.cards[earlier] & meld == meld
        cards ^= card
    return found


@kernel
def _without_two(loose: int, values: Lanes) -> Lanes:
    """For each of these loose cards, the deadwood once it and the dearest other one are thrown."""
    dearest = loose & ACES << 63 - leading_zeros(ranks(loose) | 1)
    rest = loose ^ dearest & -dearest
    return points(rest) - least(values, top_value(rest))


@kernel
def _weigh_hand(hand: int, lists: Struct, arrangements: int, outlook: Struct) -> None:
    values = load(lists.values)
    best = fewest = core = where(0, 0, _NONE * 256)
    for place in range(arrangements):
        loose, lanes = lists.cards[place], lists.lanes[place]
        # The arrangement's place rides along in the low digits, to tell afterwards which one won.
        best = where(lanes, least(best, (points(loose) - values) * 256 + place), best)
        fewest = where(lanes, least(fewest, count(loose) - 1), fewest)
        core = where(lanes if count(loose) > 1 else 0, least(core, _without_two(loose, values)), core)
    store(lists.best, best)
    store(outlook.deadwood, _NONE)
    store(outlook.fewest, fewest)
    store(outlook.core_deadwood, core)
    for index in range(CANDIDATES):
        winner = int(lists.best[index])
        outlook.deadwood[index], outlook.loose[index] = winner >> 8, lists.cards[winner & 255] ^ hand & -hand
        hand &= hand - 1


@kernel
def look_ahead(hand: int, unseen: int, outlook: Struct) -> None:
    """Fill `outlook` for eleven cards."""
    lists, cards = _new_lists(), hand
    for index in range(WIDTH):
        lists.values[index] = top_value(cards & -cards)
        cards &= cards - 1
    arrangements, values = _list_arrangements(hand, lists), load(lists.values)
    _weigh_hand(hand, lists, arrangements, outlook)

    outs = outlook.outs = completing(hand) & unseen
    for out in range(count(outs)):
        card = outs & -outs
        outs ^= card
        deadwood = least(load(outlook.deadwood), load(outlook.core_deadwood) + top_value(card))
        fewest = load(outlook.fewest)
        for meld in range(_melds_through(hand | card, card, lists.melds)):
            partners = lists.melds[meld] ^ card
            partner_lanes = lanes_of(hand, partners)
            for place in range(arrangements):
                loose = lists.cards[place] ^ partners
                if not loose & partners and count(loose) > 1:
                    lanes = lists.lanes[place] ^ partner_lanes
                    deadwood = where(lanes, least(deadwood, _without_two(loose, values)), deadwood)
                    fewest = where(lanes, least(fewest, count(loose) - 2), fewest)
        store(outlook.deadwood_after[out], deadwood)
        store(outlook.fewest_after[out], fewest)

    plain = unseen & ~outlook.outs
    for value in range(11):
        cheap = plain & (ALL_RANKS if value == 10 else (1 << value) - 1) * ACES
        outlook.plain_count[value], outlook.plain_points[value] = count(cheap), points(cheap)


@kernel
def plain_draws_reaching(outlook: Struct, index: int, deadwood: int) -> int:
    """How many of the draws that do not meld leave at most this deadwood."""
    dearest = 10 if outlook.deadwood[index] <= deadwood else deadwood - int(outlook.core_deadwood[index])
    return outlook.plain_count[min(max(dearest, 0), 10)]


@kernel
def plain_draws_total(outlook: Struct, index: int) -> int:
    """The sum of the deadwood left by each draw that does not meld."""
    core, kept = int(outlook.core_deadwood[index]), int(outlook.deadwood[index])
    worth_keeping = min(max(kept - core, 0), 10)
    taken = outlook.plain_count[worth_keeping]
    return taken * core + outlook.plain_points[worth_keeping] + (outlook.plain_count[10] - taken) * kept
