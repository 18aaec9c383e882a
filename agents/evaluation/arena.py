"""Matches between any two players, many tables at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from agents.evaluation.tally import Tally
from agents.players.loading import load
from gin_env.checks import MAX_SEED, whole_number
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import most_points
from gin_env.game.results import DealResult, read_deal
from gin_env.players import Player, player_name
from gin_env.players.pools import as_player
from gin_env.rules import Rules, as_rules
from gin_env.runtime.episodes import start_tables
from gin_env.runtime.table_group import TableGroup

FORMAT = 1
"""The version of the object that `evaluate` returns."""
MAX_MATCHES = 100_000_000
BLOCK = 1024
"""Pairs played together. It is fixed, so that a batched player sees the same batches however work is shared."""

Job = tuple[int, int, range]
"""Two players' places in a list, and a block of pairs of matches."""
OnMatch = Callable[[Sequence[DealResult]], None]


def check_matches(matches: int) -> int:
    if whole_number("matches", matches, 2, MAX_MATCHES) % 2:
        raise ValueError(f"matches must be even, as every deck is played from both seats; try {matches + 1}")
    return int(matches)


def blocks(matches: int) -> Iterator[range]:
    """The pairs of an evaluation, in the blocks that are played together."""
    pairs = check_matches(matches) // 2
    return (range(start, min(start + BLOCK, pairs)) for start in range(0, pairs, BLOCK))


def play_block(
    player: Player,
    opponent: Player,
    rules: Rules,
    seed: int,
    pairs: range,
    threads: int = 1,
    on_match: OnMatch | None = None,
) -> Tally:
    """Play each pair of matches: the same decks, with each player moving first once."""
    room = TableGroup(rules, 2 * len(pairs), player, [(opponent, 1.0)], whole_match=True, threads=threads)
    tables, rows = room.tables, room.rows
    # Environments number their episodes upwards from 1, so no seed there ever deals these decks.
    tables["seed"], tables["episode"]["number"] = seed, -2 - (pairs.start + rows // 2)
    tables["episode"]["keep_deals"] = on_match is not None
    for first in (0, 1):
        start_tables(tables, rows[first::2].copy(), room.roster, first, True)
    if on_match is None:
        room.run(rows)
        return Tally.of(tables)
    deals: list[list[Array]] = [[] for _ in rows]
    room.run(rows, lambda row, table: deals[row].append(table))
    for match in deals:
        on_match([read_deal(table) for table in match])
    return Tally.of(tables)


def report(tally: Tally, player: str, opponent: str, rules: Rules, seed: int) -> dict[str, Any]:
    heading = {"format": FORMAT, "player": player, "opponent": opponent, "rules": str(rules), "seed": seed}
    return heading | tally.figures(most_points(rules, False), most_points(rules, True))


def evaluate(
    player: Player | str,
    opponent: Player | str,
    rules: Rules | str = "five_deals",
    matches: int = 10_000,
    seed: int = 0,
    threads: int = 1,
    on_match: OnMatch | None = None,
    on_progress: Callable[[int], object] | None = None,
) -> dict[str, Any]:
    """`player`'s figures, as `gin-rummy evaluate --json` prints them. `matches` counts both seats.

    `on_match` is given each match's deals, with `player` in seat 0; `on_progress`, each number of matches done.
    """
    rules, seed, work = as_rules(rules), whole_number("seed", seed, 0, MAX_SEED), blocks(matches)
    first, second = (
        load(each, rules, seed=seat) if isinstance(each, str) else as_player(each)
        for seat, each in enumerate((player, opponent))
    )
    tally = Tally()
    for pairs in work:
        tally += play_block(first, second, rules, seed, pairs, threads, on_match)
        if on_progress is not None:
            on_progress(2 * len(pairs))
    return report(tally, player_name(first), player_name(second), rules, seed)
