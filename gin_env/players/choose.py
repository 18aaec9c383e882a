"""One entry to all the scripted players."""

from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.engine.legality import may_call
from gin_env.engine.state import THROW
from gin_env.moves import BIG_GIN, PASS, STOCK, UPCARD
from gin_env.players.expert import expert_takes, expert_throw
from gin_env.players.heuristic import heuristic_takes, heuristic_throw
from gin_env.players.random import random_move
from gin_env.players.simple import simple_takes, simple_throw
from gin_env.players.style import HEURISTIC, RANDOM, SIMPLE


@inlined
def _takes(kind: int, board: Struct, me: Struct) -> bool:
    if kind == SIMPLE:
        return simple_takes(board, me)
    return heuristic_takes(board, me) if kind == HEURISTIC else expert_takes(board, me)


@kernel
def choose(style: Struct, board: Struct, me: Struct) -> int:
    if style.kind == RANDOM:
        return random_move(style.seed, board, me)
    if board.phase != THROW:
        if may_call(board, me, UPCARD) and _takes(style.kind, board, me):
            return UPCARD
        return STOCK if may_call(board, me, STOCK) else PASS
    if may_call(board, me, BIG_GIN):
        return BIG_GIN
    if style.kind == SIMPLE:
        return simple_throw(style, board, me)
    return heuristic_throw(style, board, me) if style.kind == HEURISTIC else expert_throw(style, board, me)


@kernel
def choose_one(tables: Array, seat: int, styles: Array) -> int:
    return choose(styles[0], tables[0].board, tables[0].seats[seat])
