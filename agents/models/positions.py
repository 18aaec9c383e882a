"""The fixed positions, from the middle of matches, in which networks are compared."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from gin_env.compiled.jit import Array
from gin_env.encodings import TO_MOVE, Encoding, visible_encoding
from gin_env.engine.state import ACTION, copy_tables, join_tables
from gin_env.game.showdown import Showdown, read_showdown
from gin_env.moves import KNOCK, STOCK
from gin_env.players import Scripted
from gin_env.rules import Rules
from gin_env.seats import Positions
from gin_env.tables.episodes import move_tables
from gin_env.tables.tables import CALLER, Tables

POSITIONS = 256
_ALL = slice(None)
_MOVES_A_MATCH = 240


def _start(table: Tables, seed: int) -> None:
    """Deal as `Match(rules, seed)` does. A `Match` itself would make every training run compile its kernels too."""
    table.seed(seed, episodes_played=-1)
    table.start(table.rows, first=0)


def _finished_deals(rules: Rules, seed: int) -> list[Array]:
    """The table at the end of each deal, in a match of `simple` against itself."""
    deals: list[Array] = []

    def note_deal(row: int, finished: Array) -> None:
        deals.append(finished)

    table = Tables(rules, 1, Scripted("simple"), [(Scripted("simple"), 1.0)], on_deal=note_deal)
    _start(table, seed)
    table.run(table.rows)
    return deals


def _moves_of_match(rules: Rules, seed: int) -> list[int]:
    boards = (finished[0]["board"] for finished in _finished_deals(rules, seed))
    return [action for board in boards for action in board["log"][: board["move_count"], ACTION].tolist()]


def _before_each_move(rules: Rules) -> Iterator[Array]:
    table = Tables(rules, 1, CALLER, CALLER)
    for seed in itertools.count():
        _start(table, seed)
        for action in _moves_of_match(rules, seed)[:_MOVES_A_MATCH]:
            table.run(table.rows)
            yield copy_tables(table.array)
            move_tables(table.array, table.rows, np.array([action]))


@functools.lru_cache(maxsize=8)
def _tables(rules: Rules) -> Array:
    # An odd stride meets both seats, before and after their draws.
    return join_tables(itertools.islice(_before_each_move(rules), 0, 3 * POSITIONS, 3))


@functools.lru_cache(maxsize=8)
def showdown(rules: Rules | None) -> Showdown:
    """The end of one deal, always the same one."""
    rules = rules or Rules()
    return read_showdown(rules, _finished_deals(rules, 0)[0], 0)


def positions(encoding: Encoding, rules: Rules | None, part: slice | Array = _ALL) -> tuple[Array, Array]:
    """Observations and masks, always the same ones. Any discard may be a knock, so that those outputs count too."""
    rules = rules or Rules()
    encoding.check_rules(rules)
    chosen = Positions(rules, _tables(rules), np.arange(POSITIONS)[part].copy(), TO_MOVE)
    masks = chosen.masks()
    masks[:, KNOCK:STOCK] |= masks[:, :KNOCK]
    return chosen.observations(encoding), masks


def current_encoding(encoding: Encoding, rules: Rules | None, owner: str) -> Encoding:
    """The encoding that is now registered under this one's name. It is refused if it gives other values."""
    now = visible_encoding(encoding.name)
    if now is not encoding and not np.array_equal(positions(now, rules)[0], positions(encoding, rules)[0]):
        raise ValueError(
            f"{owner} was made for an earlier encoding {encoding.name}, and the one that replaced it gives other "
            "values; register the earlier function again, and give the new one another name"
        )
    return now
