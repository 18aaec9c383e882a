"""Tables that a person only looks at: two agents playing, or a saved record."""

import abc
from typing import Any

from gin_app.web import frames, reviews
from gin_app.web.errors import RequestError
from gin_app.web.listing import Listing, outcome
from gin_app.web.positions import current_deal, current_position, recorded_position
from gin_app.web.record_files import RecordFile
from gin_app.web.roster import Roster
from gin_app.web.rule_texts import describe
from gin_app.web.seats import Seats
from gin_env import Match, Rules
from gin_env.checks import whole_number
from gin_env.records import Record, read_record


class SpectatorTable(abc.ABC):
    """Matches, deals and moves are counted from 1. The page keeps its own place."""

    _roster: Roster
    _seats: Seats | None = None

    @property
    def finished(self) -> bool:
        """Whether its match has been played out, so that the table may make room for another."""
        return False

    @abc.abstractmethod
    def record(self, match: int, deal: int = 1) -> Record:
        """A match, known at least as far as `deal` if it lasts that long."""

    @abc.abstractmethod
    def _is_whole(self, record: Record) -> bool:
        """Whether no deal can follow the record's last."""

    @abc.abstractmethod
    def _about(self) -> dict[str, Any]:
        """The number of `matches`, and the name of the `record` if there is one."""

    def _under(self, rules: Rules) -> dict[str, Any]:
        return {"rules": describe(rules), "advisers": self._roster.able_to_play(rules)}

    def deal(self, match: int, number: int) -> dict[str, Any]:
        """A frame before each move of a deal, then its result, then the score sheet if it is the last."""
        record = self.record(match, number)
        shown = []
        # A match that was forfeited in its first deal has only a score sheet.
        if record.deals:
            whole_number("deal", number, 1, len(record.deals))
            shown += frames.move_frames(record.rules, record.deals[: number - 1], record.deals[number - 1])
            shown.append(frames.result_frame(record, number))
        last = number >= len(record.deals) and self._is_whole(record)
        if last:
            shown.append(frames.sheet_frame(record))
        return {
            **self._about(),
            **self._under(record.rules),
            "players": record.players,
            "frames": shown,
            "deals": len(record.deals),
            "last": last,
        }

    def sheet(self, match: int, deals: int) -> dict[str, Any]:
        """The score sheet as it stood after so many deals."""
        record = self.record(match)
        if whole_number("deals", deals, 1, len(record.deals)) < len(record.deals):
            record = Record.of(record.rules, record.players, record.deals[:deals])
        return frames.score_sheet(record)

    def advice(self, match: int, number: int, move: int, agent: str) -> dict[str, Any]:
        """What `agent` makes of the position before a move, from the mover's view."""
        position = recorded_position(self.record(match, number), number, move)
        assert self._seats is not None
        return self._seats.advice(agent, position)

    def close(self) -> None:
        """Stop any program that plays or advises here."""
        if self._seats:
            self._seats.close()


class Replay(SpectatorTable):
    """A verified record file, of which one match at a time is in memory."""

    def __init__(self, roster: Roster, file: RecordFile) -> None:
        self._roster = roster
        self._file = file
        self._open: tuple[int, Record] | None = None
        self.outcomes = Listing(file, outcome)
        self.losses = Listing(file, reviews.points_lost)

    def record(self, match: int, deal: int = 1) -> Record:
        self._file.require_intact()
        whole_number("match", match, 1, self._file.matches)
        if self._open is None or self._open[0] != match:
            record = read_record(self._file.source, match)
            self.close()
            self._seats = Seats(self._roster, record.new_match)
            self._open = match, record
        return self._open[1]

    def _is_whole(self, record: Record) -> bool:
        return True

    def _about(self) -> dict[str, Any]:
        return {"matches": self._file.matches, "record": self._file.name}


class Watch(SpectatorTable):
    """A match between two agents, each deal played when the page first asks for it."""

    _seats: Seats

    def __init__(self, roster: Roster, match: Match, players: tuple[str, str]) -> None:
        self._roster = roster
        self._match = match
        self._players = players
        self._names = [roster.titles[player] for player in players]
        self._seats = Seats(roster, match.copy().copy)

    @property
    def finished(self) -> bool:
        return self._match.result is not None

    def record(self, match: int, deal: int = 1) -> Record:
        whole_number("match", match, 1, 1)
        whole_number("deal", deal, 1, len(self._match.deals) + 1)
        while len(self._match.deals) < deal and (seat := self._match.to_move) is not None:
            try:
                move = self._seats.move(self._players[seat], current_position(self._match))
            except RequestError as failure:
                raise RequestError(failure.status, str(failure), {"deal": self._unfinished()}) from None
            self._match.play(move)
            self._seats.follow(self._match)
        return Record.of(self._match.rules, self._names, self._match.deals)

    def _unfinished(self) -> dict[str, Any]:
        """The deal up to the position in which a player failed."""
        match = self._match
        return {
            **self._about(),
            **self._under(match.rules),
            "players": self._names,
            "frames": frames.move_frames(match.rules, match.deals, current_deal(match)),
            "deals": len(match.deals),
            "last": True,
        }

    def _is_whole(self, record: Record) -> bool:
        return record.result.finished

    def _about(self) -> dict[str, Any]:
        return {"matches": 1, "record": None}
