"""`GinRummy-v0`: one table, with the opponent inside the environment."""

from typing import Any, Unpack

import gymnasium as gym
import numpy as np

from gin_env.compiled.jit import Array
from gin_env.encodings import PRIVILEGED_V1
from gin_env.game.results import DealResult
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import ACTIONS, check_action
from gin_env.render.modes import draw
from gin_env.seats.pools import RulesOrPool
from gin_env.tables.env_tables import NOT_STARTED, EnvTables, ResetNeeded
from gin_env.tables.environment import Environment, against
from gin_env.tables.options import METADATA, EnvOptions
from gin_env.tables.seeds import implied_seed
from gin_env.tables.stepping import DEAL_ENDED, ENDED, FORFEITED, NEEDS_PYTHON

_NO_POINTS = np.zeros(2, np.int64)


class GinRummyEnv(Environment, gym.Env[Any, Any]):
    """Gin rummy at one table, against a fixed opponent or a pool: `gym.make("gin_env:GinRummy-v0")`.

    Args:
        rules: A preset's name, a text such as `"eaai(gin_bonus=20)"`, a dict of fields or a `Rules`. By default,
            those that the opponent was trained for, or else `five_deals`. From a list of rules, or of (rules, weight)
            pairs, each episode draws its own.
        opponent: A player or its name, or a pool: a list, (player, weight) pairs or a dict of weights. Each episode
            draws one opponent from a pool.
        **options: See `EnvOptions`.
    """

    metadata = METADATA
    _DERIVED = (*Environment._DERIVED, "_mask", "_batch", "_row", "_totals", "_raises", "_is_plain")

    def __init__(self, rules: RulesOrPool | None = None, opponent: Any = "heuristic", **options: Unpack[EnvOptions]):
        self._attach(against(opponent, rules, 1, options, alone=True))
        self.metadata = dict(self.metadata)  # Gymnasium 1.2's SyncVectorEnv writes its autoreset mode there.
        self.observation_space = self._tables.options.observation_space()
        self.action_space = self._tables.options.action_space()

    def _attach(self, tables: EnvTables) -> None:
        """Keep what every step needs at hand. Copying a row is quicker than making a batch of one."""
        super()._attach(tables)
        options = tables.options
        self._mask = tables.masks[0]
        self._batch = np.zeros((1, self.encoding.size), np.float32)
        self._row = self._batch[0]
        self._totals = tables.array["totals"][0]
        self._raises = options.on_illegal == "raise"
        self._is_plain = not (options.mask_in_observation or options.privileged or options.showdowns)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info.

        Args:
            seed: Fixes the decks, coins and opponents of this episode and all later ones. Without it they go on
                from the last seed, or come from `np_random` if that has been assigned.
            options: `deck`, the first deal's cards in order; and `first`, whether the learner moves first.
        """
        self._tables.reset_alone(implied_seed(self, self._tables.started) if seed is None else seed, options)
        if seed is not None:
            super().reset(seed=int(seed))
        return self._observe(), self._tables.options.first_info(self._mask.copy())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Make a move and let the opponent answer. Return observation, reward, terminated, truncated and info."""
        tables = self._tables
        if not tables.playing:
            raise ResetNeeded("the episode has ended; call reset()" if tables.started else NOT_STARTED)
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = check_action(action)
        if self._raises and not self._mask[action]:
            raise refusal(self.view(), action)
        status, reward, _ = tables.step_alone(action, 0)
        if status or not self._is_plain or self.render_mode == "human":
            return self._finish_step(status, reward)
        # Most steps end here, and a few more calls would cost them a tenth of their time.
        self.encoding.write(tables.array, ONLY_ROW, 0, self._batch)
        info = {
            "action_mask": self._mask.copy(),
            "illegal_action": False,
            "deal_ended": False,
            "points": _NO_POINTS.copy(),
        }
        return self._row.copy(), reward, False, False, info

    def _finish_step(self, status: int, reward: float) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        tables = self._tables
        if status == NEEDS_PYTHON:
            status, reward, _ = tables.resume_alone()
        ended, forfeited = bool(status & ENDED), bool(status & FORFEITED)
        tables.playing = not ended
        if forfeited:
            tables.warn_of_forfeit()
        # As in a batch, a forfeited lone deal has no points, even if the opponent had ended it.
        has_points = ended and not (forfeited and tables.options.episode == "deal")
        points = self._totals.astype(np.int64) if has_points else _NO_POINTS.copy()
        showdowns = tables.take_showdowns()[0, 0] if tables.options.showdowns else ()
        info = tables.options.info(self._mask.copy(), forfeited, bool(status & DEAL_ENDED), points, showdowns)
        return self._observe(), reward, ended, False, info

    def _observe(self) -> Any:
        tables = self._tables
        self.encoding.write(tables.array, ONLY_ROW, 0, self._batch)
        if self.render_mode == "human":
            self.render()
        if self._is_plain:
            return self._row.copy()
        hidden = PRIVILEGED_V1.batch(tables.array, ONLY_ROW, 0)[0] if tables.options.privileged else None
        return tables.options.bundle(self._row.copy(), self._mask, hidden)

    def _require_start(self) -> None:
        if not self._tables.started:
            raise ResetNeeded(NOT_STARTED)

    def action_masks(self) -> Array:
        """The legal actions, as 108 bools."""
        self._require_start()
        return self._mask.astype(np.bool_)

    def view(self) -> View:
        """What the learner knows."""
        self._require_start()
        return self._tables.view(0, 0)

    @property
    def deals(self) -> tuple[DealResult, ...]:
        """This episode's finished deals, with the learner in seat 0."""
        return self._tables.deals(0)

    @property
    def opponent_name(self) -> str:
        """Who has the other seat in this episode."""
        return self._tables.opponent(0).name

    def render(self) -> Any:
        """The table as the learner sees it, in the form that `render_mode` names."""
        return draw(self.view(), self.render_mode)

    def close(self) -> None:
        """End the opponents' programs, and let go of those with memory."""
        self._tables.close()

    def __repr__(self) -> str:
        position = f": {self.view()!r}" if self._tables.started else ""
        return f"<GinRummyEnv {self.options.rules_text} against {self.opponent_name}, {self.encoding.name}{position}>"

    __str__ = __repr__
