"""Lists that looking ahead begins with: a hand's arrangements, and the melds that it has begun."""

import numpy as np

from gin_env.cards import same_rank
from gin_env.compiled.jit import Array, Struct, count, each_bit, inlined, kernel, stack_struct, struct
from gin_env.compiled.simd import WIDTH, store_at
from gin_env.engine.melds import completing, paired_ranks

SHORTEST, LONGEST = 3, 5
"""The sizes of the melds that are listed. A longer run is two shorter ones."""

# Eleven cards have at most 149 arrangements (as one long run). The deck has 185 melds, and a card lies in at most 16.
new_arrangements = stack_struct(struct(loose=("i8", 160)))
new_near_melds = stack_struct(struct(partners=("i8", 192 + WIDTH), outs=("i8", 192 + WIDTH)))
_new_melds = stack_struct(struct(cards=("i8", 16)))


@inlined
def run_from(card: int, length: int) -> int:
    """The run that begins at a card, given as a bit."""
    return card * ((1 << length) - 1)


@inlined
def _melds_from(cards: int, card: int, melds: Array) -> int:
    """List the melds of `cards` that hold `card`, the lowest of them."""
    found = 0
    for length in range(SHORTEST, LONGEST + 1):
        melds[found] = run = run_from(card, length)
        found += cards & run == run
    rank = cards & same_rank(card)
    melds[found] = rank
    found += count(rank) >= SHORTEST
    for left_out in each_bit(rank ^ card if count(rank) > SHORTEST else 0):
        melds[found] = rank ^ left_out
        found += 1
    return found


@kernel
def list_arrangements(hand: int, arrangements: Struct) -> int:
    """List every choice of disjoint melds, by the cards that it leaves loose, and return their number."""
    melds, loose, found = _new_melds().cards, arrangements.loose, 1
    loose[0], cards = hand, hand & completing(hand)
    for card in each_bit(cards):
        for place in range(_melds_from(cards, card, melds)):
            meld = melds[place]
            for earlier in range(found):
                loose[np.uint64(found)] = loose[earlier] ^ meld
                found += loose[earlier] & meld == meld
        cards ^= card
    return found


@inlined
def run_starts(hand: int, unseen: int, length: int) -> tuple[int, int, int]:
    """The lowest cards of the runs of this length that miss no card, one unseen card, and two."""
    none, one, two = -1, 0, 0
    for step in range(length):
        held, missing = hand >> step, unseen >> step
        none, one, two = none & held, one & held | none & missing, two & held | one & missing
    return none, one, two


@kernel
def list_near_melds(hand: int, unseen: int, melds: Struct) -> int:
    """List the melds that miss one unseen card, and return their number.

    Each is its `partners` in the hand, and the card that it misses. A vector's worth that fit no hand follow them.
    """
    found = 0
    for length in range(SHORTEST, LONGEST + 1):
        for start in each_bit(run_starts(hand, unseen, length)[1]):
            run = run_from(start, length)
            melds.partners[found], melds.outs[found], found = run & hand, run & unseen, found + 1
    for out in each_bit(paired_ranks(hand) & unseen):
        rank = hand & same_rank(out)
        melds.partners[found], melds.outs[found], found = rank, out, found + 1
        for left_out in each_bit(rank if count(rank) == SHORTEST else 0):
            melds.partners[found], melds.outs[found], found = rank ^ left_out, out, found + 1
    store_at(melds.partners, found, -1)
    return found
