"""The native Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any, Never

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from gin_env.checks import brief, flag, one_of, whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.encodings import Encoding
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.rules import RulesLike
from gin_env.runtime.batch import Batch, Outcome
from gin_env.runtime.gymnasium_private import batch_space
from gin_env.runtime.options import METADATA, REWARD_SCALE, Options, ResetNeeded, table_row
from gin_env.runtime.seeds import implied_seed
from gin_env.runtime.table_env import TableEnv

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED


class GinRummyVectorEnv(OwnsArrays, VectorEnv[Any, Any, Any]):
    """`GinRummy-v0` at many tables: `gym.make_vec("gin_env:GinRummy-v0", num_envs)`.

    It takes the options of `GinRummyEnv`, and these.

    Args:
        num_envs: The number of tables.
        threads: How many share the work. It changes no result.
        autoreset_mode: An `AutoresetMode`, its value or its name. With `NEXT_STEP`, the step after an ending
            ignores its action and starts the next episode. `SAME_STEP` starts it at once, and reports the ending
            as `final_obs` and `final_info`. With `DISABLED`, reset the ended tables with `reset_mask`.
        max_episode_steps: Truncate an episode at this many of the learner's steps, as `TimeLimit` does.
        copy: As in `SyncVectorEnv`, False allows the arrays returned to be reused. Here they are new regardless.
        observation_mode: `"same"` or `"different"`, as in `SyncVectorEnv`. Both give the same space here.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    autoreset_mode = AutoresetMode.NEXT_STEP
    max_episode_steps: int | None = None
    copy = True
    observation_mode = "same"

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesLike = "five_deals",
        opponent: Any = "heuristic",
        threads: int = 1,
        *,
        observation: str | Encoding = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = False,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        copy: bool = True,
        observation_mode: str = "same",
        **unknown: Never,
    ) -> None:
        chosen = Options.among(locals())
        self.autoreset_mode = _as_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        if max_episode_steps not in (None, -1):  # To `gym.make`, -1 means no limit.
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1, 10**18)
        self.copy = flag("copy", copy)
        self.observation_mode = one_of("observation_mode", observation_mode, ("same", "different"))
        self._batch = Batch(num_envs, opponent, threads, chosen)
        self.num_envs, self.render_mode = int(num_envs), chosen.render_mode
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.single_observation_space = chosen.observation_space()
        self.single_action_space = spaces.Discrete(ACTIONS)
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
        batch, chosen = self._batch, np.ones(self.num_envs, np.bool_)
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_mask(options.pop("reset_mask"))
        start = implied_seed(self, seeded=True) if seed is None else seed
        if start is None:
            batch.seed_once(self.np_random_seed)
        batch.reset(start, [options], np.flatnonzero(chosen))
        super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
        observations, masks = batch.observe(batch.room.rows)
        if self.render_mode == "human":
            self.render()
        if batch.options.fixed_info:
            return observations, self._info(masks, Outcome.blank(self.num_envs), chosen)
        return observations, {"action_mask": masks, "_action_mask": chosen}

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
        batch, mode = self._batch, self.autoreset_mode
        if mode is _DISABLED and batch.done.any():
            raise ResetNeeded(f"table {batch.done.argmax()} has ended; call reset(options={{'reset_mask': ended}})")
        outcome, observations, masks = batch.step_and_observe(batch.check(actions))
        if self.max_episode_steps is None:
            truncated = np.zeros(self.num_envs, np.bool_)
        else:
            truncated = batch.so_far["steps"] >= self.max_episode_steps
            batch.done[truncated] = True
        everywhere = ~np.zeros(self.num_envs, np.bool_)  # Quicker than `np.ones`.
        if mode is _SAME_STEP and batch.done.any():
            info = self._restart_now(observations, masks, outcome)
            info = self._info(masks, Outcome.blank(self.num_envs), everywhere) | info
        else:
            info = self._info(masks, outcome, everywhere)
        if self.render_mode == "human":
            self.render()
        return observations, outcome.rewards, outcome.ended, truncated, info

    def _info(self, masks: Array, outcome: Outcome, told: Array) -> dict[str, Any]:
        """Gymnasium's batched info, in which `_key` marks the tables that have `key`."""
        options = self._batch.options
        info = {"action_mask": masks, "_action_mask": told.copy()} if options.mask_in_info else {}
        info["illegal_action"], info["_illegal_action"] = outcome.forfeited, told
        info["points"], info["_points"] = outcome.points, (told if options.fixed_info else outcome.ended).copy()
        return info

    def _restart_now(self, observations: Any, masks: Array, outcome: Outcome) -> dict[str, Any]:
        """Put the next episodes in place of those that are over, and return what `SAME_STEP` tells of those."""
        batch, over = self._batch, self._batch.done.copy()
        rows, final = np.flatnonzero(over), np.full(self.num_envs, None, object)
        last, final_info = table_row(observations, rows), self._info(masks * over[:, None], outcome, over.copy())
        for place, row in enumerate(rows.tolist()):
            final[row] = table_row(last, place)
        batch.restart(rows)
        fresh, masks[rows] = batch.observe(rows)
        if isinstance(fresh, dict):
            for key, part in fresh.items():
                observations[key][rows] = part
        else:
            observations[rows] = fresh
        return {"final_obs": final, "_final_obs": over, "final_info": final_info, "_final_info": over.copy()}

    def action_masks(self) -> Array:
        """The legal actions at each table, as bools."""
        return self._batch.masks.astype(np.bool_)

    def view(self, table: int = 0) -> View:
        """What the learner knows at a table."""
        return self._batch.view(table)

    def render(self) -> tuple[Any, ...]:
        """Each table, in the form that `render_mode` names."""
        return tuple(draw(self.view(table), self.render_mode) for table in range(self.num_envs))

    @property
    def envs(self) -> list[TableEnv]:
        """Each table as a single environment that cannot step by itself."""
        return [TableEnv(self._batch, row) for row in range(self.num_envs)]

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
        if "_batch" in vars(self):  # Gymnasium also closes an environment whose options were refused.
            self._batch.room.close()

    def __repr__(self) -> str:
        return f"<GinRummyVectorEnv {self.rules}, {self.num_envs} tables, {self.encoding.name}>"


def _as_mode(mode: object) -> AutoresetMode:
    if mode in (*AutoresetMode, *(each.value for each in AutoresetMode)):
        return AutoresetMode(mode)
    return _MODES[one_of("autoreset_mode", mode, _MODES)]
