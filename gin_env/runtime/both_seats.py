"""A move at a table where both seats are agents."""

from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.engine.legality import is_legal
from gin_env.engine.state import OVER
from gin_env.runtime.episodes import collect, make_move
from gin_env.runtime.options import reward_for


@kernel
def seat_move(table: Struct, action: int, pay: Array) -> tuple[float, float]:
    """Play the mover's action, and give each seat's reward. An illegal one forfeits, and only its maker pays."""
    seat = table.board.to_move
    if not is_legal(table.board, table.seats[seat], action):
        table.finished = table.episode.forfeited = True
        table.board.phase = OVER
        forfeit = reward_for(table, seat, 0, 0, pay)
        return 0.0 if seat else forfeit, forfeit if seat else 0.0
    make_move(table, action)
    first, second = collect(table)
    return reward_for(table, 0, first, second, pay), reward_for(table, 1, second, first, pay)
