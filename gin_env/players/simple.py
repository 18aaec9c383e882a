"""`simple`: the behaviour of the EAAI-2021 competition's reference player."""

from gin_env.cards import NO_CARD, bit
from gin_env.compiled.jit import Struct, inlined, kernel
from gin_env.engine.legality import throwable
from gin_env.engine.melds import best_discards, completing
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.moves import DISCARD, KNOCK, STOCK
from gin_env.players.style import any_card, wants_knock


@kernel
def simple_takes(board: Struct, me: Struct) -> bool:
    return completing(me.hand) & bit(board.upcard) != 0


@inlined
def _repeats(board: Struct, me: Struct) -> int:
    """The discards that would repeat an unordered {drawn, discarded} pair of this deal."""
    taken, cards = board.just_taken, 0
    if taken == NO_CARD or not board.thrown[me.index] & bit(taken):
        return 0  # Only a card that has come back can be in an earlier pair.
    for row in range(board.move_count):
        if board.log[row, MOVER] == me.index and board.log[row, ACTION] < STOCK:
            pair = bit(me.draws[row - 1]) | bit(board.log[row, SHOWN])
            if pair & bit(taken):
                cards |= pair
    return cards


@kernel
def simple_throw(style: Struct, board: Struct, me: Struct) -> int:
    allowed = throwable(board, me)
    deadwood, cards = best_discards(me.hand, allowed & ~_repeats(board, me) or allowed)
    return (KNOCK if wants_knock(style, board, deadwood) else DISCARD) + any_card(style, board, me, cards)
