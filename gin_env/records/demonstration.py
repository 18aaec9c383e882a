"""What both kinds of data set share: playing the matches, and keeping the finished rows whatever stops the work."""

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO, TypeVar

from gin_env import outputs, stopping
from gin_env.checks import MAX_SEED, whole_number
from gin_env.compiled.jit import Array
from gin_env.files import fixed_path
from gin_env.records.replay import DealMoves, Moves, moves_in
from gin_env.rules import RulesLike, as_rules
from gin_env.seats.pools import rules_for
from gin_env.seats.registry import Loading, PlayerLike, as_player
from gin_env.tables.tables import Tables

MAX_DECISIONS = 1_000_000_000
_TABLES = 1024
_SLOW_TABLES = 24
"""The matches at once for a player that is asked about one position at a time, so that rows come early."""
_DEALS_HELD = 20_000
_DEALS_TO_A_TARGET = 20
"""A guess at the length of a match that has no fixed number of deals."""
_FAILURES = (Exception, KeyboardInterrupt, SystemExit)

Part = TypeVar("Part")


class Demonstration:
    """A player's first `decisions` moves, in matches that each have decks of their own.

    Match n has the decks of an environment's episode n from this seed, which an evaluation never deals.
    """

    def __init__(
        self,
        player: PlayerLike,
        opponent: PlayerLike | None,
        decisions: int,
        rules: RulesLike | None,
        seed: int,
        threads: int,
    ) -> None:
        self.decisions = whole_number("decisions", decisions, 1, MAX_DECISIONS)
        self.seed = whole_number("seed", seed, 0, MAX_SEED)
        loading = Loading(None if rules is None else as_rules(rules))
        players = [as_player(each, loading) for each in (player, opponent) if each is not None]
        self.rules = rules_for(players, rules)
        self.players = players[0], players[-1]
        self._seats = (0, 1) if opponent is None else (0,)
        self._threads = threads
        self._written = 0
        self._failure: BaseException | None = None

    def write(
        self,
        path: str | os.PathLike[str],
        make_part: Callable[[Moves], Part],
        write_parts: Callable[[BinaryIO, Iterator[Part]], None],
        on_progress: Callable[[int], object] | None,
    ) -> None:
        """Write a new file. If a player fails or a signal comes, finish it with the parts so far, and then raise."""

        def parts(source: Iterator[Moves]) -> Iterator[Part]:
            try:
                for moves in source:
                    yield make_part(moves)
                    self._written += len(moves.rows)
                    if on_progress is not None:
                        on_progress(len(moves.rows))
                    if self._failure is None:  # Otherwise these are the last deals, and all of them are wanted.
                        stopping.check_patiently()
            except _FAILURES as error:
                self._failure = self._failure or error
            if self._failure is not None and not self._written:
                raise self._failure

        with stopping.deferred():
            with outputs.creating(fixed_path(path)) as file, contextlib.closing(self._moves()) as source:
                write_parts(file, parts(source))
            if self._failure is not None:
                self._failure.add_note(f"The {self._written:,} decisions made before this are in {os.fspath(path)}.")
                raise self._failure

    def _moves(self) -> Generator[Moves, None, None]:
        deals_before = 0
        with contextlib.closing(self._matches()) as matches:
            for match in matches:
                for moves in moves_in(self.rules, match, self._seats, deals_before):
                    if len(rows := moves.rows[: self.decisions - self._written]):
                        yield moves._replace(rows=rows)
                    if self._written == self.decisions:
                        return
                deals_before += len(match)

    def _matches(self) -> Generator[list[DealMoves], None, None]:
        """Matches until a player fails or a signal comes, and then the finished deals of those under way."""
        finished: dict[int, list[DealMoves]] = {}

        def keep(row: int, table: Array) -> None:
            finished.setdefault(row, []).append(DealMoves.at(table))

        host, guest = self.players
        for first in itertools.count(0, _TABLES):
            tables = Tables(self.rules, _TABLES, host, [(guest, 1.0)], threads=self._threads, on_deal=keep)
            with contextlib.closing(tables):
                tables.match_numbers = range(first + 1, first + 1 + _TABLES)
                tables.seed(self.seed, first + tables.rows)
                tables.start(tables.rows)
                done = 0
                while done < _TABLES:
                    rows = tables.rows[done:][: self._next_round(tables, first + done)]
                    try:
                        stopping.check()
                        tables.run(rows)
                    except _FAILURES as error:
                        self._failure = error
                    yield from (finished.pop(row) for row in sorted(finished))
                    if self._failure is not None:
                        return
                    done += len(rows)

    def _next_round(self, tables: Tables, played: int) -> int:
        """How many matches to play at once. So that few are in vain, it starts at 1, and at most doubles the total."""
        rows_wanted = self.decisions - self._written
        needed = math.ceil(rows_wanted * played / max(self._written, 1))  # At the rows a match so far.
        widths = [played, needed, _DEALS_HELD // (self.rules.deals or _DEALS_TO_A_TARGET)]
        for seat in tables.seats.values():
            widths.append(seat.tables_at_once or (_TABLES if seat.compiled or seat.batched else _SLOW_TABLES))
        return max(min(widths), 1)
