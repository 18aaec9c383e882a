"""The players and advisers at one table. Each has a seat of its own, and one with memory is led through the match."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gin_app.web.errors import RequestError
from gin_app.web.positions import Position
from gin_app.web.roster import Roster
from gin_env import DealResult, Match, View, move_text, parse_move
from gin_env.compiled.jit import Array
from gin_env.moves import ACTIONS
from gin_env.seats import Positions, Seat, take_seat


class _Participant:
    """A seat that meets each of its turns and each showdown once, and in order, if it remembers them.

    So it can join a match late, as an adviser does, or an opponent after a restart: it is shown the earlier turns
    first, and its answers to those are not used.

    Attributes:
        place: How many deals, and how many moves of the next, it has been led through.
    """

    def __init__(self, label: str, seat: Seat, side: int, new_match: Callable[[], Match]) -> None:
        self.label = label
        self.seat = seat
        self.place = (0, 0)
        self._side = side
        self._match = new_match() if seat.remembers else None
        self._action: int | None = None

    def catch_up(self, deals: Sequence[DealResult], deal_index: int, moves: Sequence[str] = ()) -> None:
        """Go on to the position after the first `deal_index` of the `deals`, and then the `moves`."""
        match = self._match
        target = deal_index, len(moves)
        if match is None and self.place != target:
            self._arrive(target)
        while match is not None and self.place < target:
            deal, count = self.place
            if match.to_move == self._side:
                self.act(match.view(self._side))
            match.play(deals[deal].moves[count] if deal < deal_index else moves[count])
            if len(match.deals) > deal:
                self._arrive((deal + 1, 0))
                self.seat.showdown(Positions.of_showdown(match.showdown(self._side)))
            else:
                self._arrive((deal, count + 1))

    def _arrive(self, place: tuple[int, int]) -> None:
        self.place = place
        self._action = None

    def act(self, view: View) -> int:
        """Its action at the present place, for which it is asked only once."""
        if self._action is None:
            positions = Positions.of_view(view)
            action = self.seat.act(positions)[0]
            if positions.faults:
                raise positions.faults[0]
            self._action = int(action)
        return self._action


class Seats:
    """Each side has at most one player and one adviser at a time. `new_match` gives the match before its first move."""

    def __init__(self, roster: Roster, new_match: Callable[[], Match]) -> None:
        self._roster = roster
        self._new_match = new_match
        self._seated: dict[tuple[str, int], _Participant] = {}
        self._closed = False

    def move(self, label: str, position: Position) -> str:
        """A legal move, or a `RequestError` with the cause and the position."""
        with self._at("player", label, position) as player:
            return self._legal_move(player, position.view)

    def advice(self, label: str, position: Position) -> dict[str, Any]:
        """A player's `preferred` move, and its `probabilities` for the legal moves if it has any."""
        view = position.view
        with self._at("adviser", label, position) as adviser:
            with self._roster.calling(adviser.label, where(view)):
                weights = _probabilities(adviser.seat, view)
            if weights is None:
                return {"probabilities": None, "preferred": self._legal_move(adviser, view)}
            if fault := _fault_in(weights, view):
                raise RequestError(500, f"{self._roster.titles[adviser.label]} failed {where(view)}: {fault}")
        chances = {move: float(weights[parse_move(move)]) for move in view.legal_moves()}
        return {"probabilities": chances, "preferred": max(chances, key=chances.__getitem__)}

    def follow(self, match: Match) -> None:
        """Call after each move. When a deal has ended, the players hear of it; when the match has, they leave."""
        if match.moves and match.result is None:
            return
        for key, each in list(self._seated.items()):
            # One that fails here is made anew for its next turn, and that failure is shown.
            with (
                contextlib.suppress(RequestError),
                self._or_dismiss(key),
                self._roster.calling(each.label, "at a showdown"),
            ):
                each.catch_up(match.deals, len(match.deals))
        if match.result is not None:
            self._dismiss_all()

    def close(self) -> None:
        """Let every player go, and stop those that are programs."""
        self._closed = True
        self._dismiss_all()

    def _legal_move(self, participant: _Participant, view: View) -> str:
        with self._roster.calling(participant.label, where(view)):
            move = move_text(participant.act(view))
        if move not in view.legal_moves():
            title = self._roster.titles[participant.label]
            raise RequestError(500, f"{title} chose an illegal move {where(view)}: {move}")
        return move

    @contextlib.contextmanager
    def _at(self, role: str, label: str, position: Position) -> Iterator[_Participant]:
        """The player in this role, brought to the position. To go back, it has to start again."""
        label = self._roster.offered(label)
        key = role, position.seat
        with self._or_dismiss(key):
            participant = self._seated.get(key)
            if participant is None or participant.label != label or participant.place > position.place:
                self._dismiss(key)
                seat = take_seat(self._roster.player(label))
                participant = self._seated[key] = _Participant(label, seat, position.seat, self._new_match)
                seat.start(position.view.rules)
            deal, move = position.place
            with self._roster.calling(label, f"on its way to deal {deal + 1}, move {move + 1}"):
                participant.catch_up(position.deals, deal, position.moves)
            yield participant

    @contextlib.contextmanager
    def _or_dismiss(self, key: tuple[str, int]) -> Iterator[None]:
        """After a failure nothing that the player remembers can be trusted. Nor may it outstay a closed table."""
        failed = True
        try:
            yield
            failed = False
        finally:
            if failed or self._closed:
                self._dismiss(key)

    def _dismiss_all(self) -> None:
        for key in list(self._seated):
            self._dismiss(key)

    def _dismiss(self, key: tuple[str, int]) -> None:
        if participant := self._seated.pop(key, None):
            try:
                participant.seat.close()
            except Exception:
                logging.getLogger(__name__).exception("%s failed as it left the table", participant.label)


def where(view: View) -> str:
    return f"in deal {view.deal_index + 1}, move {len(view.moves) + 1}"


def _probabilities(seat: Seat, view: View) -> Array | None:
    if not seat.has_probabilities:
        return None
    return np.asarray(seat.probabilities(Positions.of_view(view))[0], np.float64)


def _fault_in(weights: Array, view: View) -> str | None:
    if weights.shape != (ACTIONS,):
        return f"its probabilities have the shape {weights.shape}, not ({ACTIONS},)"
    legal = weights[view.action_mask()]
    if not np.isfinite(legal).all():
        return "its probabilities are NaN or infinite"
    return None if legal.any() else "it favours no legal move"
