"""Seats for players that take the observations of many tables in one call."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gin_env.checks import brief
from gin_env.compiled.jit import Array
from gin_env.compiled.threads import in_slices
from gin_env.encodings import Encoding, visible_encoding
from gin_env.encodings.own import OwnEncoding
from gin_env.moves import as_actions
from gin_env.rules import Rules
from gin_env.seats.seat import NO_MOVE, Positions, Seat
from gin_env.seats.states import States

_ROWS_IN_CACHE = 128
"""Few enough that their observations stay in the processor's cache until a network has read them."""


def _checked_actions(answer: Any, positions: Positions) -> Array:
    try:
        return as_actions(answer, len(positions))
    except (TypeError, ValueError) as error:
        positions.faults = dict.fromkeys(range(len(positions)), error)
        return np.full(len(positions), NO_MOVE)


def needs_score_hidden(player: Any, encoding: Encoding) -> bool:
    """A player of lone deals clears the field `MATCH` itself, but a user's encoding may hold the score anywhere."""
    return isinstance(encoding, OwnEncoding) and not getattr(player, "sees_score", True)


class BatchSeat(Seat):
    """For a player with `observation` and `act_batch(observations, masks)`."""

    batched = True

    def __init__(self, player: Any) -> None:
        super().__init__(player)
        self.encoding = visible_encoding(player.observation)
        self.remembers = hasattr(player, "on_showdown")

    def start(self, rules: Rules) -> None:
        super().start(rules)
        self.encoding.check_rules(rules)

    def _shown(self, positions: Positions) -> tuple[Array, Array]:
        if needs_score_hidden(self.player, self.encoding):
            positions = positions.without_score()
        return positions.observations(self.encoding), positions.masks()

    def act(self, positions: Positions) -> Array:
        if len(positions) > _ROWS_IN_CACHE and getattr(self.player, "thread_safe", False):
            return self._act_in_parts(positions)
        return _checked_actions(self.player.act_batch(*self._shown(positions)), positions)

    def _act_in_parts(self, positions: Positions) -> Array:
        actions = np.empty(len(positions), np.int64)

        def choose(part: slice) -> None:
            first, last, _ = part.indices(len(positions))
            for start in range(first, last, _ROWS_IN_CACHE):
                some = slice(start, min(start + _ROWS_IN_CACHE, last))
                actions[some] = self.player.act_batch(*self._shown(positions.only(some)))

        in_slices(choose, len(positions), positions.threads)
        return actions

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.player, "probabilities_batch") or hasattr(self.player, "probabilities")

    def probabilities(self, positions: Positions) -> Array:
        if hasattr(self.player, "probabilities_batch"):
            return np.asarray(self.player.probabilities_batch(*self._shown(positions)))
        return np.array([self.player.probabilities(view) for view in positions.views()])

    def showdown(self, positions: Positions) -> None:
        if hasattr(self.player, "on_showdown"):
            for showdown in positions.showdowns():
                self.player.on_showdown(showdown)


class RecurrentSeat(BatchSeat):
    """For a batched player with `initial_state(n)`, whose `act_batch` also takes and returns a state."""

    def __init__(self, player: Any, size: int) -> None:
        super().__init__(player)
        self.remembers = True
        self.states = States(player.initial_state, size)

    def act(self, positions: Positions) -> Array:
        answer = self.player.act_batch(*self._shown(positions), self.states.get(positions.rows))
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise TypeError(f"with a state, act_batch returns (actions, state), not {brief(answer)}")
        actions, state = answer
        self.states.set(positions.rows, state)
        return _checked_actions(actions, positions)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.player, "probabilities_batch")  # `probabilities(view)` would lack the state.

    def probabilities(self, positions: Positions) -> Array:
        return np.asarray(self.player.probabilities_batch(*self._shown(positions), self.states.get(positions.rows)))

    def showdown(self, positions: Positions) -> None:
        if hasattr(self.player, "showdown_batch"):
            state = self.player.showdown_batch(positions.showdowns(), self.states.get(positions.rows))
            self.states.set(positions.rows, state)
        else:
            super().showdown(positions)

    def forget(self, row: int) -> None:
        self.states.forget(row)

    def state_dict(self) -> dict[str, Any]:
        return self.states.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.states.load_state_dict(state)
