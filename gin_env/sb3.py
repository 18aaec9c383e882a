"""The batched environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Wrapper, spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from gin_env.checks import seed_or_random
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.rules import Rules
from gin_env.runtime.batch import Batch, Outcome
from gin_env.runtime.options import Options


class GinVecEnv(OwnsArrays, VecEnv):
    """`GinRummy-v0` at many tables. A table starts its next episode in the step that ends the last."""

    def __init__(
        self,
        num_envs: int = 1,
        seed: int | None = None,
        rules: Rules | str = "five_deals",
        opponent: Any = "heuristic",
        threads: int = 1,
        **options: Any,
    ) -> None:
        chosen = Options.of(rules, **options)
        self.batch = Batch(num_envs, opponent, threads, chosen)
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.render_mode = chosen.render_mode
        super().__init__(int(num_envs), chosen.observation_space(), spaces.Discrete(ACTIONS))
        if seed is not None:
            self.seed(seed_or_random(seed))
        self._actions = np.zeros(num_envs, np.int64)
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._created = time.time()

    def reset(self) -> Any:
        self.batch.reset(self._seeds, self._options if any(self._options) else [None])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        observations, masks = self.batch.observe(self.batch.room.rows)
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = self.batch.check(actions)

    def step_wait(self) -> VecEnvStepReturn:
        outcome = self.batch.step(self._actions)
        self._returns += outcome.rewards
        self._lengths += 1
        ended = np.flatnonzero(outcome.ended)
        endings = self._endings(ended, outcome)
        self.batch.restart(ended)
        observations, masks = self.batch.observe(self.batch.room.rows)
        infos = [{"action_mask": mask, "illegal_action": False} for mask in masks]
        for row, ending in zip(ended.tolist(), endings, strict=True):
            infos[row] |= ending
        return observations, outcome.rewards.astype(np.float32), outcome.ended, infos

    def _endings(self, rows: Array, outcome: Outcome) -> list[dict[str, Any]]:
        """What SB3 expects to be told of a finished episode."""
        last, elapsed = self.batch.observe(rows)[0], round(time.time() - self._created, 6)
        if isinstance(last, dict):
            last = [dict(zip(last, parts, strict=True)) for parts in zip(*last.values(), strict=True)]
        columns = (self._returns, self._lengths, outcome.points, outcome.forfeited)
        endings = [
            {
                "terminal_observation": observation,
                "TimeLimit.truncated": False,
                "episode": {"r": reward, "l": length, "t": elapsed},
                "points": tuple(points),
                "illegal_action": forfeited,
            }
            for observation, reward, length, points, forfeited in zip(
                last, *(column[rows].tolist() for column in columns), strict=True
            )
        ]
        self._returns[rows], self._lengths[rows] = 0, 0
        return endings

    def action_masks(self) -> Array:
        """The legal actions at each table, as bools."""
        return self.batch.masks.astype(np.bool_)

    def view(self, table: int = 0) -> View:
        return self.batch.view(table)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[list(rows)]
        if method_name == "view":
            return [self.view(row) for row in rows]
        if method_name == "render":
            return [draw(self.view(row), self.render_mode) for row in rows]
        raise AttributeError(f"the tables have no method {method_name!r}; they have action_masks, view and render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the tables share their options, so make a new GinVecEnv")

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        # SB3 asks for Monitor to learn whether infos carry episode statistics, and they do.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return [draw(self.view(row), "rgb_array") for row in range(self.num_envs)]

    def close(self) -> None:
        """There is nothing to release."""

    def __repr__(self) -> str:
        return f"<GinVecEnv {self.rules}, {self.num_envs} tables, {self.encoding.name}>"
