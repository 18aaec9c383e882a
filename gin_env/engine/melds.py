"""The meld solver: least deadwood, layoffs, and the arrangement that a knocker shows.

Once the sets are chosen, the best runs are simply all that the other cards make. So an arrangement
is named by the cards in its sets, and there is something to search only where a set crosses a run.
"""

from gin_env.cards import ACES, ALL_RANKS, DECK, beside, by_suit, points, ranks, same_rank, without_suit
from gin_env.compiled.jit import count, each_bit, inlined, kernel, lowest_bit, shared, trailing_zeros


@kernel
def in_runs(cards: int) -> int:
    starts = cards & cards >> 1 & cards >> 2
    return starts | starts << 1 | starts << 2


@kernel
def in_sets(cards: int) -> int:
    s, c, d, h = by_suit(cards)
    return cards & ((s & c & (d | h) | d & h & (s | c)) & ALL_RANKS) * ACES


@inlined
def paired_ranks(cards: int) -> int:
    """All four cards of each rank of which these hold at least two."""
    s, c, d, h = by_suit(cards)
    return (((s | c) & (d | h) | s & c | d & h) & ALL_RANKS) * ACES


@kernel
def completing(cards: int) -> int:
    """The cards, held or not, that make a meld with two others of these."""
    above, under = cards << 1, cards >> 1
    runs = above & cards << 2 | under & cards >> 2 | above & under
    return runs & DECK | paired_ranks(cards) & ~cards | in_sets(cards)


@inlined
def _choice_count(crossed: int) -> int:
    """Three of a rank are a set or not. Four may also be any three of them."""
    choices = 1
    while crossed:
        rank = crossed & same_rank(lowest_bit(crossed))
        choices *= 2 if count(rank) == 3 else 6
        crossed ^= rank
    return choices


@inlined
def _chosen_sets(crossed: int, choice: int) -> int:
    """Decode `choice`, which has one digit for each rank in `crossed`."""
    sets = 0
    while crossed:
        rank = crossed & same_rank(lowest_bit(crossed))
        crossed ^= rank
        if count(rank) == 3:
            digit, choice = choice & 1, choice >> 1
        else:
            digit, choice = choice % 6, choice // 6
        if digit == 1:
            sets |= rank
        elif digit > 1:
            sets |= without_suit(rank, digit - 2)
    return sets


@shared
def best_sets(hand: int, laid_runs: int, fourths: int) -> int:
    """The sets of a best arrangement, where cards may also extend `laid_runs`, and `fourths` cost nothing."""
    sets = in_sets(hand)
    crossed = sets & same_rank(sets & in_runs(hand | laid_runs))
    if not crossed:
        return sets
    best, least = 0, 1000
    for choice in range(_choice_count(crossed)):
        chosen = sets & ~crossed | _chosen_sets(crossed, choice)
        rest = hand & ~chosen
        cost = points(rest & ~in_runs(rest | laid_runs) & ~fourths)
        if cost < least:
            best, least = chosen, cost
    return best


@kernel
def loose_cards(hand: int) -> int:
    """The cards that a least-deadwood arrangement leaves out."""
    sets, runs = in_sets(hand), in_runs(hand)
    if not sets & runs:
        return hand & ~(sets | runs)
    rest = hand & ~best_sets(hand, 0, 0)
    return rest & ~in_runs(rest)


@kernel
def least_deadwood(hand: int) -> int:
    return points(loose_cards(hand))


@kernel
def defend(hand: int, laid_sets: int, laid_runs: int) -> tuple[int, int, int]:
    """The defender's best (sets, runs, layoffs) against a knocker's melds."""
    fourths = same_rank(laid_sets)
    sets = best_sets(hand, laid_runs, fourths)
    rest = hand & ~sets
    runs = in_runs(rest)
    return sets, runs, rest & ~runs & (in_runs(rest | laid_runs) | fourths)


@kernel
def extending(sets: int, runs: int) -> int:
    """The other cards that would directly extend one of these melds."""
    return (same_rank(sets) | beside(runs, 1)) & ~(sets | runs)


@kernel
def first_meld(sets: int, runs: int) -> int:
    """The meld that holds the lowest-numbered card."""
    lowest = lowest_bit(sets | runs)
    if lowest & sets:
        return sets & ACES << trailing_zeros(ranks(lowest))
    return runs & ~(runs + lowest)  # The carry runs exactly along the run.


@inlined
def _sorts_before(sets: int, runs: int, other_sets: int, other_runs: int) -> bool:
    """Compare two arrangements as sorted lists of sorted melds."""
    while (sets | runs) and (other_sets | other_runs):
        meld, other = first_meld(sets, runs), first_meld(other_sets, other_runs)
        if meld != other:
            card = lowest_bit(meld ^ other)
            # Whichever has this card is lower, unless the other has already ended.
            return other > card if meld & card else meld < card
        sets, runs, other_sets, other_runs = sets & ~meld, runs & ~meld, other_sets & ~meld, other_runs & ~meld
    return False


@kernel
def lay_down(hand: int, dead: int) -> tuple[int, int]:
    """The (sets, runs) that a knocker shows: least deadwood, then fewest extensions, then lowest.

    The `dead` cards, which are on the pile or not in the deck, do not count as extensions.
    """
    possible = in_sets(hand)
    crossed = possible & same_rank(possible & in_runs(hand))
    best, best_runs, least = 0, 0, 1 << 20
    for choice in range(_choice_count(crossed)):
        sets = possible & ~crossed | _chosen_sets(crossed, choice)
        runs = in_runs(hand & ~sets)
        cost = 64 * points(hand & ~(sets | runs)) + count(extending(sets, runs) & ~(hand | dead))
        if cost < least or (cost == least and _sorts_before(sets, runs, best, best_runs)):
            best, best_runs, least = sets, runs, cost
    return best, best_runs


@kernel
def best_discards(hand: int, allowed: int) -> tuple[int, int]:
    """The least deadwood that throwing one `allowed` card can leave, and every card that leaves it."""
    loose = loose_cards(hand)
    before = points(loose)
    least, best = 1000, 0
    # Throwing a card saves its value at most, and exactly that if it is loose. So go from the
    # dearest rank down, and solve again only for melded cards.
    for rank in range(12, -1, -1):
        bound = before - min(rank + 1, 10)
        if bound > least:
            break
        for card in each_bit(allowed & ACES << rank):
            left = bound if card & loose else least_deadwood(hand ^ card)
            if left < least:
                least, best = left, card
            elif left == least:
                best |= card
    return least, best
