"""The native Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from gin_env.checks import brief, flag, one_of, whole_number
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.seats.pools import RulesOrPool
from gin_env.tables.env_tables import Outcome, ResetNeeded, Standings
from gin_env.tables.environment import Environment, against
from gin_env.tables.gymnasium_private import batch_space
from gin_env.tables.options import METADATA, EnvOptions, by_table
from gin_env.tables.seeds import implied_seed
from gin_env.tables.table_env import TableEnv

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED


class GinRummyVectorEnv(Environment, VectorEnv[Any, Any, Any]):
    """`GinRummy-v0` at many tables: `gym.make_vec("gin_env:GinRummy-v0", num_envs)`.

    Args:
        num_envs: The number of tables.
        rules: As for `GinRummyEnv`.
        opponent: As for `GinRummyEnv`.
        threads: How many share the work. It changes no result.
        autoreset_mode: An `AutoresetMode`, its value or its name. With `NEXT_STEP`, the step after an ending
            ignores its action and starts the next episode. `SAME_STEP` starts it at once, and reports the ending
            as `final_obs` and `final_info`. With `DISABLED`, reset the ended tables with `reset_mask`.
        max_episode_steps: Truncate an episode at this many of the learner's steps, as `TimeLimit` does.
        copy: As in `SyncVectorEnv`, False allows the arrays returned to be reused. Here they are new regardless.
        observation_mode: `"same"` or `"different"`, as in `SyncVectorEnv`. Both give the same space here.
        **options: See `EnvOptions`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    autoreset_mode = AutoresetMode.NEXT_STEP
    max_episode_steps: int | None = None
    copy = True
    observation_mode = "same"

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesOrPool | None = None,
        opponent: Any = "heuristic",
        threads: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        copy: bool = True,
        observation_mode: str = "same",
        **options: Unpack[EnvOptions],
    ) -> None:
        self.autoreset_mode = _as_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        if max_episode_steps not in (None, -1):  # To `gym.make`, -1 means no limit.
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1, 10**18)
        self.copy = flag("copy", copy)
        self.observation_mode = one_of("observation_mode", observation_mode, ("same", "different"))
        self._attach(against(opponent, rules, num_envs, options, threads))
        self.num_envs = len(self._tables)
        self.single_observation_space = self._tables.options.observation_space()
        self.single_action_space = self._tables.options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, ACTIONS))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, and return every table's observation and the info.

        Args:
            seed: Table i plays as a single environment would with `seed` + i. A list has one for each table.
            options: `deck` and `first`, for every table that is reset; and `reset_mask`, a bool for each table,
                to reset only some.
        """
        chosen = np.ones(self.num_envs, np.bool_)
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_mask(options.pop("reset_mask"))
        start = implied_seed(self, seeded=True) if seed is None else seed
        if start is None:
            self._tables.seeds.seed_once(self.np_random_seed)
        self._tables.reset(start, [options], np.flatnonzero(chosen))
        super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
        return self._as_after_reset(chosen)

    def _as_after_reset(self, told: Array) -> tuple[Any, dict[str, Any]]:
        seen = self._tables.observe()
        if self.render_mode == "human":
            self.render()
        return self._tables.bundled(seen), self._info(seen.masks, self._tables.no_outcome(), told)

    def _checked_mask(self, mask: Any) -> Array:
        chosen = np.array(mask)
        if chosen.dtype != np.bool_:
            raise TypeError(f"reset_mask must be an array of bools, not {brief(mask)}")
        if chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must have the shape ({self.num_envs},), not {chosen.shape}")
        if not chosen.any():
            raise ValueError("reset_mask must choose at least one table")
        return chosen

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Make a move at each table. Return observations, rewards, terminations, truncations and the info."""
        tables = self._tables
        if self.autoreset_mode is _DISABLED and tables.done.any():
            raise ResetNeeded(f"table {tables.done.argmax()} has ended; call reset(options={{'reset_mask': ended}})")
        outcome, seen = tables.step_and_observe(tables.check(actions))
        observations = tables.bundled(seen)
        truncated = np.zeros(self.num_envs, np.bool_)
        if self.max_episode_steps is not None:
            truncated = tables.array["episode"]["steps"] >= self.max_episode_steps
            tables.done[truncated] = True
        if self.autoreset_mode is _SAME_STEP and tables.done.any():
            info = self._restart_now(observations, seen.masks, outcome)
        else:
            everywhere = ~np.zeros(self.num_envs, np.bool_)  # Quicker than `np.ones`.
            info = self._info(seen.masks, outcome, everywhere)
        if self.render_mode == "human":
            self.render()
        return observations, outcome.rewards[:, 0], outcome.ended, truncated, info

    def _info(self, masks: Array, outcome: Outcome, told: Array) -> dict[str, Any]:
        """Gymnasium's batched info, in which `_key` marks the tables that have `key`."""
        showdowns = None if outcome.showdowns is None else outcome.showdowns[:, 0]
        info = self._tables.options.info(masks, outcome.forfeited, outcome.deal_ended, outcome.points, showdowns)
        return info | {f"_{key}": told.copy() for key in info}

    def _restart_now(self, observations: Any, masks: Array, outcome: Outcome) -> dict[str, Any]:
        """Put the next episodes in place of those that are over, and return the info that `SAME_STEP` gives."""
        tables = self._tables
        over = tables.done.copy()
        rows = np.flatnonzero(over)
        endings, going_on = tables.split(outcome, rows)
        final_masks = np.zeros(masks.shape, masks.dtype)
        final_masks[rows] = masks[rows]
        final_info = self._info(final_masks, endings, over)
        final_observations = np.empty(self.num_envs, object)
        final_observations[rows] = np.fromiter(by_table(observations, rows), object)

        tables.restart(rows)
        seen = tables.observe(rows)
        masks[rows] = seen.masks
        fresh = tables.bundled(seen)
        if isinstance(fresh, dict):
            for key, part in fresh.items():
                observations[key][rows] = part
        else:
            observations[rows] = fresh
        info = self._info(masks, going_on, np.ones(self.num_envs, np.bool_))
        info["final_obs"], info["_final_obs"] = final_observations, over
        info["final_info"], info["_final_info"] = final_info, over.copy()
        return info

    @property
    def steps_taken(self) -> int:
        """The steps at all the tables since this object was made or copied."""
        return self._tables.steps_taken

    def standings(self) -> Standings:
        """How the match stands at each table, with the learner in seat 0."""
        return self._tables.standings()

    def state_dict(self) -> dict[str, Any]:
        """The games in progress, as arrays and plain values, for `load_state_dict`.

        It includes the state of a recurrent opponent. One that keeps its memory in objects of its own, as a program or
        a player with `for_match` does, is left out and will start afresh. A pickle of the environment keeps such a
        player's memory, but not a program's.
        Generators that were assigned to `np_random` are left out too, and loading leaves them as they are.
        """
        return self._tables.state_dict(objects=False)

    def load_state_dict(self, state: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Go on from the `state_dict` of an environment that was made alike. Return the observations and the info."""
        self._tables.require_alike(state)
        self._tables.load_state_dict(state)
        return self._as_after_reset(np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> Array:
        """The legal actions at each table, as bools."""
        return self._tables.action_masks()

    def view(self, table: int = 0) -> View:
        """What the learner knows at a table."""
        return self._tables.callers_view(table)

    def render(self) -> tuple[Any, ...]:
        """Each table, in the form that `render_mode` names."""
        return tuple(draw(self.view(table), self.render_mode) for table in range(self.num_envs))

    @property
    def envs(self) -> list[TableEnv]:
        """Each table as a single environment that cannot step by itself."""
        return [TableEnv(self._tables, row) for row in range(self.num_envs)]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each table's attribute of this name, called with the arguments if it is a method."""
        found = (getattr(table, name) for table in self.envs)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call` without arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `np_random`, or an attribute of your own: to one value, or from a list with one for each table."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} values, one for each table, not {len(values)}")
        for table, value in zip(self.envs, values, strict=True):
            setattr(table, name, value)

    def close_extras(self, **kwargs: Any) -> None:
        """End the opponents' programs, and let go of those with memory."""
        if "_tables" in vars(self):  # Gymnasium also closes an environment whose options were refused.
            self._tables.close()

    def __repr__(self) -> str:
        return f"<GinRummyVectorEnv {self.options.rules_text}, {self.num_envs} tables, {self.encoding.name}>"


def _as_mode(mode: object) -> AutoresetMode:
    if mode in (*AutoresetMode, *(each.value for each in AutoresetMode)):
        return AutoresetMode(mode)
    return _MODES[one_of("autoreset_mode", mode, _MODES)]
