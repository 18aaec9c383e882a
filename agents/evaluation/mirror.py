"""Playing each deck from both seats, with the two halves kept apart.

One side of a deck is the other side's hidden cards. So no call to a player holds both, and each half has its own
instance or process of a player where one can be made.
"""

import collections
import contextlib
from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np

from agents.evaluation.plan import Plan
from agents.players.loading import Contestant
from gin_env.compiled.jit import Array, struct
from gin_env.engine.scoring import most_points
from gin_env.engine.state import OUTCOMES
from gin_env.game.results import DealResult, read_deal
from gin_env.players import Player
from gin_env.players.program import Program
from gin_env.tables import Tables

NOBODY = -1
_RESULT = struct(
    totals=("i4", 2),
    scores=("i4", 2),
    deals="i4",
    outcomes=("i4", (2, len(OUTCOMES))),
    illegal_moves=("i4", 2),
    forfeiter="i4",
)
"""As much of a finished table as a tally reads. Copying all of it would slow the compiled players down."""


class Round(NamedTuple):
    """Matches that were played together and have finished, the two of a pair side by side."""

    pairs: range
    results: Array
    kept_deals: list[list[Array]]

    def deals(self, match: int) -> list[DealResult]:
        """The finished deals of one of these matches, if they were kept."""
        return [read_deal(table) for table in self.kept_deals[match]]

    def forfeiter(self, match: int) -> int | None:
        """The seat that forfeited one of these matches, if any."""
        seat = int(self.results["forfeiter"][match])
        return None if seat == NOBODY else seat


def play_pairs(
    player: Contestant, opponent: Contestant, plan: Plan, pairs: range, rounds: Iterable[range], keep_deals: bool
) -> Generator[Round, None, None]:
    """Play `pairs`, and give the results of each of `rounds`, which divide them up. Close it to end any programs."""
    with contextlib.ExitStack() as stack:
        halves = [
            stack.enter_context(contextlib.closing(_Half(player, opponent, plan, pairs, first, keep_deals)))
            for first in (0, 1)
        ]
        for some in rounds:
            rows = np.arange(some.start, some.stop) - pairs.start
            results = np.empty(2 * len(rows), _RESULT)
            for first, half in enumerate(halves):
                half.play(rows, results[first::2])
            deals = [half.deals.pop(row, []) for row in rows.tolist() for half in halves] if keep_deals else []
            yield Round(some, results, deals)


def _for_half(contestant: Contestant, first_match: int) -> Player:
    player = contestant.fresh()
    return player.numbered(first_match) if isinstance(player, Program) else player


class _Half:
    """One match of each pair: that in which the seat `first` moves first."""

    def __init__(
        self, player: Contestant, opponent: Contestant, plan: Plan, pairs: range, first: int, keep_deals: bool
    ) -> None:
        deals: dict[int, list[Array]] = collections.defaultdict(list)
        self.deals = deals
        self._most_points = most_points(plan.rules, False)
        first_match = 2 * pairs.start + first
        self._tables = tables = Tables(
            plan.rules,
            len(pairs),
            _for_half(player, first_match),
            [(_for_half(opponent, first_match), 1.0)],
            threads=plan.threads,
            on_illegal=plan.on_illegal,
            on_deal=(lambda row, table: deals[row].append(table)) if keep_deals else None,
        )
        tables.match_numbers = range(first_match + 1, 2 * pairs.stop + 1, 2)
        # Environments number their episodes upwards from 1, so no seed there ever deals these decks.
        tables.seed(plan.seed, -2 - (pairs.start + tables.rows))
        tables.start(tables.rows, first)

    def play(self, rows: Array, results: Array) -> None:
        """Play these tables, which are consecutive, to their end, and fill in their `results`."""
        self._tables.run(rows)
        part = slice(rows[0], rows[-1] + 1)
        finished = self._tables.array[part]
        results["totals"] = finished["totals"]
        results["scores"] = finished["board"]["scores"]
        results["deals"] = finished["board"]["deal_index"] + 1
        results["outcomes"] = finished["episode"]["outcomes"]
        results["illegal_moves"] = self._tables.illegal_moves[part]
        results["forfeiter"] = self._tables.forfeiters[part]

        # The unfinished deal is lost by the most points possible, so a forfeit never saves points in it.
        forfeited = np.flatnonzero(results["forfeiter"] != NOBODY)
        results["totals"][forfeited] = results["scores"][forfeited]
        results["scores"][forfeited, 1 - results["forfeiter"][forfeited]] += self._most_points

    def close(self) -> None:
        self._tables.close()
