"""Tables that a person only looks at: two agents playing, or a saved record."""

import abc
from typing import Any

from gin_app.web import frames
from gin_app.web.howto import describe
from gin_app.web.roster import Roster
from gin_env import Deal, Match, View, score_match
from gin_env.checks import whole_number
from gin_env.records import Record, read_record
from gin_env.records.narration import Event, play_event
from gin_env.records.reader import Source


class Show(abc.ABC):
    """Matches, deals and moves are counted from 1. The page keeps its own place."""

    def __init__(self, roster: Roster, matches: int) -> None:
        self._roster, self.matches = roster, matches

    @abc.abstractmethod
    def record(self, match: int, deal: int = 1) -> Record:
        """A match, known at least as far as `deal` if it lasts that long."""

    @abc.abstractmethod
    def _is_whole(self, record: Record) -> bool:
        """Whether no deal can follow the record's last."""

    def deal(self, match: int, number: int) -> dict[str, Any]:
        """A frame before each move of a deal, then its result, then the score sheet if it is the last."""
        record = self.record(match, number)
        whole_number("deal", number, 1, len(record.deals))
        last = number == len(record.deals) and self._is_whole(record)
        shown = [*_move_frames(record, number), frames.result_frame(record, number)]
        return {
            "players": record.players,
            "rules": describe(record.rules),
            "frames": [*shown, frames.sheet_frame(record)] if last else shown,
            "last": last,
        }

    def advice(self, match: int, number: int, move: int, agent: str) -> dict[str, Any]:
        """What `agent` makes of the position before a move, from the mover's view."""
        record = self.record(match, number)
        whole_number("deal", number, 1, len(record.deals))
        whole_number("move", move, 1, len(record.deals[number - 1].moves))
        return self._roster.advice(agent, _view_before(record, number, move))


class Replay(Show):
    """A verified record file, of which one match at a time is in memory."""

    def __init__(self, roster: Roster, source: Source, matches: int) -> None:
        super().__init__(roster, matches)
        self._source = source
        self._open: tuple[int, Record] | None = None

    def record(self, match: int, deal: int = 1) -> Record:
        whole_number("match", match, 1, self.matches)
        if self._open is None or self._open[0] != match:
            self._open = match, read_record(self._source, match)
        return self._open[1]

    def _is_whole(self, record: Record) -> bool:
        return True


class Watch(Show):
    """A match between two agents, each deal played when the page first asks for it."""

    def __init__(self, roster: Roster, match: Match, players: tuple[str, str]) -> None:
        super().__init__(roster, 1)
        self._match, self._players = match, players

    def record(self, match: int, deal: int = 1) -> Record:
        whole_number("match", match, 1, 1)
        whole_number("deal", deal, 1, len(self._match.deals) + 1)
        while len(self._match.deals) < deal and (seat := self._match.to_move) is not None:
            self._match.play(self._roster.move(self._players[seat], self._match.view(seat)))
        return Record.of(self._match.rules, self._players, self._match.deals)

    def _is_whole(self, record: Record) -> bool:
        return record.result.finished


# A deal is replayed by itself and given its place in the match afterwards, so that the last deal of a
# long match opens as fast as the first. In a lone deal the first mover is seat 0.


def _move_frames(record: Record, number: int) -> list[frames.Frame]:
    played = record.deals[number - 1]
    scores = score_match(record.rules, [done.points for done in record.deals[: number - 1]]).points
    deal = Deal(record.rules, deck=played.deck)
    shown, turn = [], list[Event]()
    for move in played.moves:
        bottom, top = deal.view(played.first), deal.view(1 - played.first)
        shown.append(
            frames.table_frame(bottom, turn)
            | {
                "deal": number,
                "scores": scores,
                "hands": [frames.own_hand(bottom), frames.own_hand(top)],
                "public_hands": [frames.opposite_hand(top), frames.opposite_hand(bottom)],
                "played": move,
            }
        )
        event = play_event(deal, move)
        turn = frames.latest_turn(turn, event._replace(seat=event.seat ^ played.first))
    return shown


def _view_before(record: Record, number: int, move: int) -> View:
    played = record.deals[number - 1]
    standing = score_match(record.rules, [done.points for done in record.deals[: number - 1]])
    deal = Deal(record.rules, deck=played.deck)
    dealt = deal.view(0), deal.view(1)
    for earlier in played.moves[: move - 1]:
        deal.play(earlier)
    mover = deal.to_move or 0
    own_first = -1 if mover ^ played.first else 1
    return View.from_moves(
        record.rules,
        hand=dealt[mover].hand,
        upcard=dealt[mover].upcard,
        first=mover == 0,
        moves=deal.view(mover).moves,
        scores=standing.points[::own_first],
        deals_won=standing.deals_won[::own_first],
        deal_index=number - 1,
    )
