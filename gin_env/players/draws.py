"""The random numbers of a player that draws its moves.

With the full deck and a large hand, a view all but never comes again, so the seed and the view fix each draw. In a
small game views recur, and such draws would make the player a pure strategy. So there each deal has draws of its own.
"""

from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.compiled.rng import mix, uniform
from gin_env.engine.hidden_cards import view_key
from gin_env.engine.play import episode_key
from gin_env.engine.state import is_full_size
from gin_env.rules import Rules

_LARGE_HAND = 7


def views_recur(rules: Rules) -> bool:
    return not rules.is_full_size_down_to(_LARGE_HAND)


@inlined
def seed_in_deal(table: Struct, seed: int) -> int:
    """What stands for a player's seed in this table's deal. The key -5 keeps it apart from the shuffles."""
    if is_full_size(table.board, _LARGE_HAND):
        return seed
    return mix(mix(mix(episode_key(table), -5), table.board.deal_index), seed)


@kernel
def write_rolls(tables: Array, rows: Array, seat: int, seed: int, rolls: Array) -> None:
    for i in range(len(rows)):
        table = tables[rows[i]]
        rolls[i] = uniform(view_key(seed_in_deal(table, seed), table.board, table.seats[seat]))
