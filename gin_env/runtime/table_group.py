"""Many tables and the players who sit at them: what the environments and the arena have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gin_env.checks import whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.compiled.threads import MAX_THREADS, in_slices
from gin_env.encodings import Encoding, visible_encoding
from gin_env.engine.legality import first_illegal, write_masks
from gin_env.engine.state import copy_tables, new_tables
from gin_env.game.view import View, refusal
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action, parse_move
from gin_env.players import Player, Scripted, player_name
from gin_env.players.style import OUTSIDE, STYLE
from gin_env.rules import Rules
from gin_env.runtime.episodes import LEARNER, move_tables, run_tables

MAX_TABLES = 262_144


class TableGroup(OwnsArrays):
    """Tables at which `host` has seat 0 and a player drawn from `pool` has seat 1.

    Without a host, seat 0 is the learner's, and the tables wait there.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        host: Player | None,
        pool: Sequence[tuple[Player, float]],
        whole_match: bool,
        threads: int = 1,
    ) -> None:
        self.rules, self.threads = rules, whole_number("threads", threads, 1, MAX_THREADS)
        self.tables = new_tables(rules, whole_number("the number of tables", size, 1, MAX_TABLES))
        self.tables["episode"]["whole_match"] = whole_match
        self.rows = np.arange(size)
        self.players = [host, *(player for player, _ in pool)]
        self.roster = np.zeros(len(self.players), STYLE)
        self._outside: dict[int, Encoding | None] = {}
        for place, player in enumerate(self.players):
            if isinstance(player, Scripted) and type(player).act is Scripted.act:
                self.roster[place] = player.style(rules)[0]
                continue
            self.roster["kind"][place] = OUTSIDE
            if player is not None:
                batched = hasattr(player, "act_batch") and hasattr(player, "observation")
                self._outside[place] = visible_encoding(player.observation) if batched else None  # type: ignore[attr-defined]
        self.roster["share"][1:] = [share for _, share in pool]

    def view(self, row: int, seat: int = LEARNER) -> View:
        return View(self.rules, self.tables[row : row + 1], seat)

    def run(self, rows: Array, on_deal: Callable[[int, Array], None] | None = None) -> None:
        """Play these tables until each is finished or waits for the learner.

        With `keep_deals` set on the tables, `on_deal(row, copy of the table)` sees every finished deal.
        """
        while len(rows):
            waiting = self._run_compiled(rows)
            again = np.zeros(len(rows), np.bool_)
            if on_deal is not None:
                held = self.tables["episode"]["held"]
                again = held[rows]
                for row in rows[again].tolist():
                    on_deal(row, copy_tables(self.tables[row : row + 1]))
                    held[row] = False
            for place in self._outside:
                theirs = waiting == place
                if theirs.any():
                    self._ask(place, rows[theirs])
                    again |= theirs
            rows = rows[again]

    def run_between(self, before: Callable[[slice], None], after: Callable[[slice], None]) -> None:
        """`run` every table, between two pieces of work on slices of them."""

        def all_three(part: slice) -> None:
            before(part)
            run_tables(self.tables, self.rows[part], self.roster, np.empty_like(self.rows[part]))
            after(part)

        if self._outside:
            in_slices(before, len(self.rows), self.threads)
            self.run(self.rows)
            in_slices(after, len(self.rows), self.threads)
        else:  # One trip to the threads does it all, while each slice's tables are in the cache.
            in_slices(all_three, len(self.rows), self.threads)

    def _run_compiled(self, rows: Array) -> Array:
        waiting = np.empty(len(rows), np.int64)
        in_slices(lambda p: run_tables(self.tables, rows[p], self.roster, waiting[p]), len(rows), self.threads)
        return waiting

    def _ask(self, place: int, rows: Array) -> None:
        """Have a Python player move once at each of these tables."""
        player: Any = self.players[place]
        seat, encoding = min(place, 1), self._outside[place]
        if encoding is None:
            moves = [player.act(self.view(row, seat)) for row in rows.tolist()]
        else:
            moves = player.act_batch(*self._show(encoding, rows, seat))
        try:
            actions = as_actions(moves if encoding else [parse_move(move) for move in moves], len(rows))
            wrong = first_illegal(self.tables, rows, seat, actions)
            if wrong >= 0:
                raise refusal(self.view(rows[wrong], seat), check_action(actions[wrong]))
        except (TypeError, ValueError) as error:
            raise IllegalMove(f"the player {player_name(player)} made no legal move: {error}") from None
        move_tables(self.tables, rows, actions)

    def _show(self, encoding: Encoding, rows: Array, seat: int) -> tuple[Array, Array]:
        observations = np.empty((len(rows), encoding.size), np.float32)
        masks = np.empty((len(rows), ACTIONS), np.int8)

        def write(part: slice) -> None:
            encoding.write(self.tables, rows[part], seat, observations[part])
            write_masks(self.tables, rows[part], seat, masks[part])

        in_slices(write, len(rows), self.threads)
        return observations, masks.view(np.bool_)
