"""A small learned model of the opponent's hand: the chance that it holds each unseen card.

It is a logistic regression on yes-or-no clues, with separate weights for each stage of the deal.
Chances are stored by the place of a card's bit.
"""

import numpy as np

from gin_env.cards import ACES, ALL_RANKS, HAND_SIZE, SUIT_BITS, beside, bit, same_rank, top_value
from gin_env.compiled.jit import (
    Array,
    Struct,
    count,
    inlined,
    kernel,
    stack_struct,
    struct,
    struct_view,
    trailing_zeros,
)
from gin_env.compiled.simd import load_at, store_at, where
from gin_env.engine.legality import unseen
from gin_env.engine.melds import completing, in_runs, in_sets
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.hand_models.logistic_weights import WEIGHTS
from gin_env.moves import STOCK

STAGES = 4
_NEAR = struct(rank="i8", next="i8", gap="i8")  # The cards of the same rank as some, or 1 and 2 from them in a suit.
_CLUES = struct(
    rank=("i8", 13),
    **dict.fromkeys(("thrown", "declined", "known", "recent"), _NEAR),
    **dict.fromkeys(("in_live_set", "in_live_run", "inside_live_run", "melds_with_known"), "i8"),
    **dict.fromkeys(("in_sure_set", "next_in_sure_run", "gap_in_sure_run", "in_known_set", "in_known_run"), "i8"),
    **dict.fromkeys(("dearer_than_latest", "dearer_than_recent"), "i8"),
)
CLUES = _CLUES.itemsize // 8
_named_clues = struct_view(_CLUES)
_ODDS = np.exp(np.array(WEIGHTS)).astype(np.float32)
_new_clues = stack_struct(struct(cards=("i8", CLUES)))
new_chances = stack_struct(struct(held=("f4", 64), in_stock=("f4", 64)))


@kernel
def stage(board: Struct) -> int:
    return min(board.turns // 6, STAGES - 1)


@inlined
def _mark_near(near: Struct, cards: int) -> None:
    near.rank, near.next, near.gap = same_rank(cards), beside(cards, 1), beside(cards, 2)


@inlined
def _dearer(cards: int) -> int:
    return (ALL_RANKS >> top_value(cards) << top_value(cards)) * ACES if cards else 0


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
    clue, sets, runs = _named_clues(clues), in_sets(live), in_runs(live)
    for rank in range(13):
        clue.rank[rank] = ACES << rank
    _mark_near(clue.thrown, thrown)
    _mark_near(clue.declined, declined)
    _mark_near(clue.known, known)
    _mark_near(clue.recent, recent)
    clue.in_live_set, clue.in_live_run, clue.inside_live_run = sets, runs, runs & runs >> 1 & runs << 1
    clue.melds_with_known = completing(known)
    # A pickup that only one kind of meld can explain gives its partners away.
    clue.in_sure_set = same_rank(known & sets & ~runs)
    clue.next_in_sure_run, clue.gap_in_sure_run = beside(known & runs & ~sets, 1), beside(known & runs & ~sets, 2)
    clue.in_known_set, clue.in_known_run = sets & same_rank(known), runs & beside(known & runs, 1)
    # Whoever throws a cheap card seldom keeps a dearer one loose.
    clue.dearer_than_latest, clue.dearer_than_recent = _dearer(latest), _dearer(recent)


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
            for ace in range(0, 64, SUIT_BITS):
                before = load_at(held, ace)
                store_at(held, ace, where(clues[clue] >> ace, before * odds[clue], before))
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
