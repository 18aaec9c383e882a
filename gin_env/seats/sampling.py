"""Any player with probabilities, made to draw its moves from them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from gin_env.checks import brief
from gin_env.compiled.jit import Array
from gin_env.encodings import own_encodings, visible_encoding
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.players import Player, player_name
from gin_env.players.draws import views_recur
from gin_env.rules import Rules
from gin_env.seats.adapter import MatchPlayer, take_seat
from gin_env.seats.seat import Positions, Seat


def sampling(player: Any, seed: int) -> Player:
    """A player that draws from this one's probabilities. One that draws already, or has none, stays as it is."""
    seat = take_seat(player)
    if seat.sample or seat.compiled or not seat.has_probabilities:
        return player
    return Sampling(player, seed)


def draws_recur(player: Any, rules: Rules) -> bool:
    """Whether this is a sampling network whose observations may come again, and its draws with them."""
    if not getattr(player, "draws_by_observation", False):
        return False
    return views_recur(rules) or visible_encoding(player.observation) in own_encodings()


def seat_under(rules: Rules, player: Any, size: int) -> Seat:
    """`take_seat`, but the seat draws for a player whose own draws would recur."""
    seat = take_seat(player, size)
    return _SamplingSeat(player, seat) if draws_recur(player, rules) else seat


class Sampling:
    """No draw depends on the order of play. `gin_env.players.draws` says what does fix one."""

    sample = True

    def __init__(self, player: Any, seed: int) -> None:
        self.player = player
        self.seed = seed
        self.name = player_name(player)

    @property
    def trained_rules(self) -> Rules | None:
        return getattr(self.player, "trained_rules", None)

    @property
    def follows_rules(self) -> bool:
        return getattr(self.player, "follows_rules", False)

    def new_seat(self, size: int) -> Seat:
        return _SamplingSeat(self, take_seat(self.player, size))

    def act(self, view: View) -> int:
        """The move in a lone position."""
        return alone(self, MatchPlayer.act, view)

    def probabilities(self, view: View) -> Array:
        """The player's probabilities in a lone position, without any that it gives to illegal moves."""
        return alone(self, MatchPlayer.probabilities, view)


def alone(player: Any, question: Any, view: View) -> Any:
    """Put one of `MatchPlayer`'s questions to a player, as the only position of a match."""
    seated = MatchPlayer(player)
    try:
        return question(seated, view)
    finally:
        seated.end_match()


class _SamplingSeat(Seat):
    has_probabilities = True

    def __init__(self, player: Any, inner: Seat) -> None:
        super().__init__(player)
        self._inner = inner
        self.batched = inner.batched
        self.remembers = inner.remembers
        self.remembers_in_objects = inner.remembers_in_objects
        self.tables_at_once = inner.tables_at_once

    def start(self, rules: Rules) -> None:
        self._inner.start(rules)

    def probabilities(self, positions: Positions) -> Array:
        masks = positions.masks()
        given = np.asarray(self._inner.probabilities(positions), np.float64)
        is_valid = given.shape == masks.shape and np.isfinite(given).all() and given.min() >= 0
        if not (is_valid and (given * masks).any(axis=1).all()):
            raise ValueError(f"probabilities are {ACTIONS} numbers from 0 up, not all on illegal moves: {brief(given)}")
        legal = given * masks
        return legal / legal.sum(axis=1, keepdims=True)

    def act(self, positions: Positions) -> Array:
        running = self.probabilities(positions).cumsum(axis=1)
        if self.remembers:
            self._inner.act(positions)  # Only acting moves its memory on.
        return (running > self._rolls(positions)[:, None] * running[:, -1:]).argmax(axis=1)

    def _rolls(self, positions: Positions) -> Array:
        if views_recur(positions.rules):
            return positions.rolls(self.player.seed)
        return np.array([self._roll(view) for view in positions.views()])  # Released results rest on these draws.

    def _roll(self, view: View) -> float:
        seen = json.dumps([int(self.player.seed), view.hand, view.turned, view.moves, view.scores, view.deal_index])
        return int.from_bytes(hashlib.blake2b(seen.encode(), digest_size=6).digest()) / 2**48

    def showdown(self, positions: Positions) -> None:
        self._inner.showdown(positions)

    def forget(self, row: int) -> None:
        self._inner.forget(row)

    def close(self) -> None:
        self._inner.close()

    def state_dict(self) -> dict[str, Any]:
        return self._inner.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._inner.load_state_dict(state)
