"""Many tables and the players who sit at them: what the environments and the arena have in common."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gin_env.checks import whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.compiled.threads import MAX_THREADS, in_slices
from gin_env.encodings import Encoding
from gin_env.engine.legality import first_illegal, write_masks
from gin_env.engine.state import copy_tables, new_tables
from gin_env.game.showdown import Showdown, read_showdown
from gin_env.game.view import View, refusal
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action, parse_move
from gin_env.players import Player, Scripted
from gin_env.players.faults import blame, position
from gin_env.players.style import OUTSIDE, STYLE
from gin_env.rules import Rules
from gin_env.runtime.episodes import LEARNER, REMEMBERING, move_tables, run_tables
from gin_env.runtime.memory import Sitting, has_memory, warn_of_other_rules

MAX_TABLES = 262_144
_ROWS_IN_CACHE = 128
"""Few enough that their observations stay in the processor's cache until a network has read them."""


def is_compiled(player: object) -> bool:
    """Whether a player moves inside the kernels."""
    return isinstance(player, Scripted) and type(player).act is Scripted.act and not has_memory(player)


class TableGroup(OwnsArrays):
    """Tables at which `host` has seat 0 and a player drawn from `pool` has seat 1.

    Without a host, seat 0 is the learner's, and the tables wait there.
    """

    match_numbers: Sequence[int] | None = None
    """By table, the number that an error message gives its match."""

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
        self._seat_players()
        for place, player in enumerate(self.players):
            if player is None or place in self._sittings:
                self.roster["kind"][place] = REMEMBERING if has_memory(player) else OUTSIDE
            else:
                self.roster[place] = player.style(rules)[0]  # type: ignore[attr-defined]
            if host is None:  # The arena makes many groups, and warns once itself.
                warn_of_other_rules(player, rules)
        self.roster["share"][1:] = [share for _, share in pool]

    def _seat_players(self) -> None:
        self._sittings = {
            place: Sitting(player, len(self.rows))
            for place, player in enumerate(self.players)
            if player is not None and not is_compiled(player)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_sittings" not in state:  # Pickled by version 0.1.
            self._seat_players()

    def close(self) -> None:
        """Let the players with memory go, and end their programs."""
        with contextlib.ExitStack() as stack:
            for sitting in self._sittings.values():
                stack.callback(sitting.close)

    def view(self, row: int, seat: int = LEARNER) -> View:
        return View(self.rules, self.tables[row : row + 1], seat)

    def run(self, rows: Array, on_deal: Callable[[int, Array], None] | None = None) -> None:
        """Play these tables until each is finished or waits for the learner.

        With `keep_deals` set on the tables, `on_deal(row, copy of the table)` sees every finished deal.
        """
        held = self.tables["episode"]["held"]
        while len(rows):
            waiting = self._run_compiled(rows)
            again = held[rows]
            if again.any():
                self._release(rows[again], on_deal)
            for place in self._sittings:
                theirs = waiting == place
                if theirs.any():
                    self._ask(place, rows[theirs])
                    again |= theirs
            rows = rows[again]

    def _release(self, rows: Array, on_deal: Callable[[int, Array], None] | None) -> None:
        """Let held tables go on, once all have heard that an episode has begun there or that a deal has ended."""
        ended = self.tables["board"]["move_count"][rows] > 0
        if on_deal is not None:
            for row in rows[ended].tolist():
                on_deal(row, copy_tables(self.tables[row : row + 1]))
        for place, sitting in self._sittings.items():
            if sitting.remembers:
                self._remind(place, rows, ended)
        self.tables["episode"]["held"][rows] = False

    def _remind(self, place: int, rows: Array, ended: Array) -> None:
        sitting, seat = self._sittings[place], min(place, 1)

        def showdown_at(row: int) -> Showdown:
            return read_showdown(self.rules, self.tables[row : row + 1], seat)

        told = rows[ended & (self.tables["episode"]["players"][rows, seat] == place)]
        if len(told):
            for some in [told] if sitting.states is not None else told[:, None]:
                with self._blaming(place, some):
                    sitting.tell(some, showdown_at)
        for over in rows[~ended | self.tables["finished"][rows]][:, None]:
            with self._blaming(place, over):
                sitting.forget(int(over[0]))

    def run_between(self, before: Callable[[slice], None], after: Callable[[slice], None]) -> None:
        """`run` every table, between two pieces of work on slices of them."""

        def all_three(part: slice) -> None:
            before(part)
            run_tables(self.tables, self.rows[part], self.roster, np.empty_like(self.rows[part]))
            after(part)

        if self._sittings:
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
        sitting, seat, wrong = self._sittings[place], min(place, 1), 0
        if sitting.encoding is None:
            moves = self._ask_each(place, rows)
        else:
            with self._blaming(place, rows):
                moves = self._ask_batch(sitting, sitting.encoding, rows, seat)
        try:
            if sitting.encoding is None:
                for wrong, move in enumerate(moves):
                    moves[wrong] = parse_move(move)
            actions = as_actions(moves, len(rows))
            wrong = first_illegal(self.tables, rows, seat, actions)
            if wrong >= 0:
                raise refusal(self.view(rows[wrong], seat), check_action(actions[wrong]))
        except (TypeError, ValueError) as error:
            where = self._where(rows[wrong : wrong + 1], seat)
            raise IllegalMove(f"the player {sitting.name} made no legal move: {error} ({where})") from None
        move_tables(self.tables, rows, actions)

    def _ask_each(self, place: int, rows: Array) -> list[Any]:
        sitting, seat, moves, row = self._sittings[place], min(place, 1), [], 0
        try:
            if not sitting.remembers:
                for row in rows.tolist():
                    moves.append(sitting.player.act(self.view(row, seat)))
                return moves
            views = {row: self.view(row, seat) for row in rows.tolist()}
            for row, view in views.items():
                sitting.at(row).expect(view)
            for row, view in views.items():
                moves.append(sitting.at(row).act(view))
        except (Exception, SystemExit) as error:
            blame(error, sitting.name, self._where(np.array([row]), seat))
            raise
        return moves

    def _ask_batch(self, sitting: Sitting, encoding: Encoding, rows: Array, seat: int) -> Any:
        if sitting.remembers or not getattr(sitting.player, "thread_safe", False):
            return sitting.act_batch(rows, *self._show(encoding, rows, seat, self.threads))
        actions = np.empty(len(rows), np.int64)

        def choose(part: slice) -> None:
            for start in range(0, len(rows[part]), _ROWS_IN_CACHE):
                some = slice(start, start + _ROWS_IN_CACHE)
                actions[part][some] = sitting.player.act_batch(*self._show(encoding, rows[part][some], seat, 1))

        in_slices(choose, len(rows), self.threads)
        return actions

    def _show(self, encoding: Encoding, rows: Array, seat: int, threads: int) -> tuple[Array, Array]:
        observations = np.empty((len(rows), encoding.size), np.float32)
        masks = np.empty((len(rows), ACTIONS), np.int8)

        def write(part: slice) -> None:
            encoding.write(self.tables, rows[part], seat, observations[part])
            write_masks(self.tables, rows[part], seat, masks[part])

        in_slices(write, len(rows), threads)
        return observations, masks.view(np.bool_)

    @contextlib.contextmanager
    def _blaming(self, place: int, rows: Array) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            blame(error, self._sittings[place].name, self._where(rows, min(place, 1)))
            raise

    def _where(self, rows: Array, seat: int) -> str:
        row = int(rows[0])
        table = f"at table {row}" if self.match_numbers is None else f"in match {self.match_numbers[row]}"
        batch = f"in a batch of {len(rows)} positions, the first of them " if len(rows) > 1 else ""
        return f"{batch}{table}, {position(self.view(row, seat))}"
