"""The random numbers of a player that draws its moves.

In the full-size game a view all but never comes again, so the seed and the view fix each draw. In a small game views
recur, and such draws would make the player a pure strategy. So under any other size each deal has draws of its own.
"""

from gin_env.cards import HAND_SIZE
from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.compiled.rng import mix, uniform
from gin_env.engine.hidden_cards import view_key
from gin_env.engine.play import episode_key
from gin_env.engine.state import is_full_size


@inlined
def seed_in_deal(table: Struct, seed: int) -> int:
    """What stands for a player's seed in this table's deal. The key -5 keeps it apart from the shuffles."""
    if is_full_size(table.board, HAND_SIZE):
        return seed
    return mix(mix(mix(episode_key(table), -5), table.board.deal_index), seed)


@kernel
def write_rolls(tables: Array, rows: Array, seat: int, seed: int, rolls: Array) -> None:
    for i in range(len(rows)):
        table = tables[rows[i]]
        rolls[i] = uniform(view_key(seed_in_deal(table, seed), table.board, table.seats[seat]))
