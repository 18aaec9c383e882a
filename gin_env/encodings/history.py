"""`history-v1`: the hand and every visible move of this deal, in order."""

from gin_env.cards import DECK_SIZE
from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.common import DEAL, MATCH, clear, mark, write_deal, write_match
from gin_env.encodings.layout import Field, starts
from gin_env.engine.state import ACTION, MAX_MOVES, MOVER, SHOWN
from gin_env.moves import KNOCK, STOCK

KINDS = ("none", "discard", "knock", "stock", "upcard", "pass", "big gin")
_DISCARD, _KNOCK, _STOCK = map(KINDS.index, ("discard", "knock", "stock"))
_OWN, _OPPONENT = 1, 2

# Moves are small whole numbers, ready for an embedding; 0 always means "nothing".
_FIELDS = (
    Field("hand", (DECK_SIZE,)),
    Field("turned", high=DECK_SIZE),  # the first upcard's number + 1
    Field("movers", (MAX_MOVES,), high=_OPPONENT),
    Field("kinds", (MAX_MOVES,), high=len(KINDS) - 1),
    Field("cards", (MAX_MOVES,), high=DECK_SIZE),  # the card's number + 1, where this seat saw it
    DEAL,
    MATCH,
)
_HAND, _TURNED, _MOVERS, _KINDS, _CARDS, _DEAL, _MATCH = starts(_FIELDS)


@kernel
def _write(board: Struct, me: Struct, out: Array) -> None:
    clear(out)
    mark(me.hand, out[_HAND:])
    out[_TURNED] = board.turned + 1
    for row in range(board.move_count):
        own, action = board.log[row, MOVER] == me.index, board.log[row, ACTION]
        out[_MOVERS + row] = _OWN if own else _OPPONENT
        out[_KINDS + row] = _STOCK + action - STOCK if action >= STOCK else _KNOCK if action >= KNOCK else _DISCARD
        out[_CARDS + row] = 1 + (me.draws[row] if own and action == STOCK else board.log[row, SHOWN])
    write_deal(board, me, out[_DEAL:])
    write_match(board, me, out[_MATCH:])


HISTORY_V1 = KernelEncoding("history-v1", _FIELDS, _write)
