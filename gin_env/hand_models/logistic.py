"""A small learned model of the opponent's hand: the chance that it holds each unseen card.

It is a logistic regression on yes-or-no clues, with separate weights for each stage of the deal.
Chances are stored by the place of a card's bit.
"""

import numpy as np

from gin_env.cards import ACES, ALL_RANKS, HAND_SIZE, beside, bit, same_rank, top_value
from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct, trailing_zeros
from gin_env.engine.legality import unseen
from gin_env.engine.melds import completing, in_runs, in_sets
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.hand_models.logistic_weights import WEIGHTS
from gin_env.moves import STOCK

STAGES = 4
CLUES = 36
_ODDS = np.exp(np.array(WEIGHTS)).astype(np.float32)
_new_clues = stack_struct(struct(cards=("i8", CLUES)))
new_chances = stack_struct(struct(held=("f4", 64), in_stock=("f4", 64)))


@kernel
def stage(board: Struct) -> int:
    return min(board.turns // 6, STAGES - 1)


@kernel
def find_clues(board: Struct, me: Struct, clues: Array) -> None:
    """For each clue, the cards that it is true of."""
    other = 1 - me.index
    known, thrown = board.known[other], board.thrown[other]
    live, declined = unseen(board, me) | known, board.declined[other] & ~thrown
    latest = recent = 0
    for row in range(board.move_count - 1, -1, -1):
        if board.log[row, MOVER] == other and board.log[row, ACTION] < STOCK:
            recent |= bit(board.log[row, SHOWN])
            latest = latest or recent
            if count(recent) == 3:
                break
    for rank in range(13):
        clues[rank] = ACES << rank
    for place, cards in ((13, thrown), (16, declined), (19, known), (22, recent)):
        clues[place], clues[place + 1], clues[place + 2] = same_rank(cards), beside(cards, 1), beside(cards, 2)
    sets, runs = in_sets(live), in_runs(live)
    clues[25], clues[26], clues[27] = sets, runs, runs & runs >> 1 & runs << 1
    clues[28] = completing(known)
    # A pickup that only one kind of meld can explain gives its partners away.
    clues[29] = same_rank(known & sets & ~runs)
    clues[30], clues[31] = beside(known & runs & ~sets, 1), beside(known & runs & ~sets, 2)
    clues[32] = sets & same_rank(known)
    clues[33] = runs & beside(known & runs, 1)
    # Whoever throws a cheap card seldom keeps a dearer one loose.
    clues[34] = (ALL_RANKS >> top_value(latest) << top_value(latest)) * ACES if latest else 0
    clues[35] = (ALL_RANKS >> top_value(recent) << top_value(recent)) * ACES if recent else 0


@kernel
def estimate(board: Struct, me: Struct, learned: bool, chances: Struct) -> None:
    """Fill `chances`. Without `learned`, every unseen card is as likely as any other."""
    hidden, known, held = unseen(board, me), board.known[1 - me.index], chances.held
    for place in range(64):
        held[place] = hidden >> place & 1
    if learned:
        clues, odds = _new_clues().cards, _ODDS[stage(board)]
        find_clues(board, me, clues)
        for clue in range(CLUES):
            cards = clues[clue] & hidden
            while cards:
                held[trailing_zeros(cards)] *= odds[clue]
                cards &= cards - 1
    total = 0.0
    for place in range(64):
        held[place] /= 1 + held[place]
        total += held[place]
    scale = (HAND_SIZE - min(count(known), HAND_SIZE)) / max(total, 1e-6)
    for place in range(64):
        chance = min(held[place] * scale, 0.98)
        held[place], chances.in_stock[place] = chance + (known >> place & 1), (1 - chance) * (hidden >> place & 1)


@kernel
def chance_wanted(held: Array, card: int) -> float:
    """The chance that a card (a bit) melds in the opponent's hand, taking its cards as independent."""
    place, missed = trailing_zeros(card), 1.0
    for first, second in ((-2, -1), (-1, 1), (1, 2), (16, 32), (16, 48), (32, 48)):
        # The spare bits between the suits hold nothing, so a run cannot wrap.
        missed *= 1 - held[place + first & 63] * held[place + second & 63]
    return 1 - missed
