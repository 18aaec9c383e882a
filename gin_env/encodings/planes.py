"""`planes-v1`: 52-card planes, then a few numbers."""

from gin_env.cards import DECK_SIZE, NO_CARD, bit, points
from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.common import DEAL, MATCH, clear, mark, write_deal, write_match, write_plane
from gin_env.encodings.layout import Field, starts
from gin_env.engine.legality import unseen
from gin_env.engine.melds import loose_cards
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.moves import STOCK

_PLANES = (
    *("hand", "melded", "upcard", "buried", "own_discards", "opponent_discards"),
    *("own_known", "opponent_known", "opponent_declined", "unseen"),
)
_FIELDS = (*(Field(name, (DECK_SIZE,)) for name in _PLANES), Field("deadwood"), DEAL, MATCH)
(
    _HAND,
    _MELDED,
    _UPCARD,
    _BURIED,
    _OWN_DISCARDS,
    _OTHER_DISCARDS,
    _OWN_KNOWN,
    _OTHER_KNOWN,
    _DECLINED,
    _UNSEEN,
    _DEADWOOD,
    _DEAL,
    _MATCH,
) = starts(_FIELDS)
_RECENCY = 0.92
"""A discard's mark is 1 when it is the latest, and shrinks by this factor with each later one."""


@kernel
def _write(board: Struct, me: Struct, out: Array) -> None:
    other, loose = 1 - me.index, loose_cards(me.hand)
    upcard = 0 if board.upcard == NO_CARD else bit(board.upcard)
    clear(out[_MELDED:_UNSEEN])
    write_plane(me.hand, out[_HAND:])
    mark(me.hand ^ loose, out[_MELDED:])
    mark(upcard, out[_UPCARD:])
    write_plane(board.pile ^ upcard, out[_BURIED:])
    mark(board.known[me.index], out[_OWN_KNOWN:])
    mark(board.known[other], out[_OTHER_KNOWN:])
    mark(board.declined[other], out[_DECLINED:])
    write_plane(unseen(board, me), out[_UNSEEN:])
    recency = 1.0
    for row in range(board.move_count - 1, -1, -1):
        if board.log[row, ACTION] < STOCK:
            place = (_OTHER_DISCARDS if board.log[row, MOVER] == other else _OWN_DISCARDS) + board.log[row, SHOWN]
            out[place] = max(out[place], recency)
            recency *= _RECENCY
    out[_DEADWOOD] = min(points(loose) * 0.01, 1.0)
    write_deal(board, me, out[_DEAL:])
    write_match(board, me, out[_MATCH:])


PLANES_V1 = KernelEncoding("planes-v1", _FIELDS, _write)
