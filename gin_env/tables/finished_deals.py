"""The finished deals that an environment keeps, for its `deals` and its showdowns."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gin_env.compiled.jit import Array
from gin_env.engine.state import rules_of
from gin_env.engine.stored import store_tables
from gin_env.game.results import DealResult, read_deal
from gin_env.game.showdown import read_showdown


class FinishedDeals:
    """Each deal is kept as a copy of its table.

    Args:
        seats: How many seats at a table are the caller's.
        keeps_match: Keep all the deals of a lone table's match.
        keeps_showdowns: Keep each table's deals until they have been reported.
    """

    def __init__(self, seats: int, keeps_match: bool, keeps_showdowns: bool) -> None:
        self.keeps_match = keeps_match
        self._keeps_showdowns = keeps_showdowns
        self._seats = seats
        self._of_match: list[Array] = []
        self._unreported: dict[int, list[Array]] = {}

    def note(self, row: int, table: Array) -> None:
        if self.keeps_match:
            self._of_match.append(table)
        if self._keeps_showdowns:
            self._unreported.setdefault(row, []).append(table)

    def clear(self) -> None:
        self._of_match = []
        self._unreported = {}

    def drop_unreported(self, rows: Array) -> None:
        if self._unreported:
            for row in rows.tolist():
                self._unreported.pop(row, None)

    def of_match(self) -> tuple[DealResult, ...]:
        return tuple(map(read_deal, self._of_match))

    def take_showdowns(self, tables: Array) -> Array:
        """By table and by seat of the caller's: a tuple of the showdowns since this was last called."""
        showdowns = self.no_showdowns(len(tables))
        for row in [row for row in self._unreported if tables[row]["episode"]["steps"]]:
            deals = self._unreported.pop(row)
            for seat in range(self._seats):
                showdowns[row, seat] = tuple(read_showdown(rules_of(deal), deal, seat) for deal in deals)
        return showdowns

    def no_showdowns(self, size: int) -> Array:
        showdowns = np.empty((size, self._seats), object)
        showdowns.fill(())
        return showdowns

    def state_dict(self) -> dict[str, Any]:
        return {
            "finished_deals": list(map(store_tables, self._of_match)),
            "unreported_deals": {str(row): list(map(store_tables, deals)) for row, deals in self._unreported.items()},
        }

    def load_state_dict(self, state: Mapping[str, Any], load: Callable[[Any], Array]) -> None:
        """`load` makes a table from its stored fields."""
        self._of_match = list(map(load, state["finished_deals"]))
        self._unreported = {int(row): list(map(load, deals)) for row, deals in state["unreported_deals"].items()}
