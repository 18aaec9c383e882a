"""Tables as a Stable-Baselines3 environment that tells only what the trainer reads.

`GinVecEnv` keeps the whole contract: an info for every table at every step, and the last observation of every
episode. That bookkeeping costs more than playing does.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn

from gin_env.compiled.jit import Array
from gin_env.moves import ACTIONS
from gin_env.runtime.batch import Batch
from gin_env.runtime.options import Options


class LeanVecEnv(VecEnv):
    """A subclass writes `start` and `play`.

    Attributes:
        tables: The engine's tables.
        players: How many players may sit at them.
    """

    render_mode = None

    def __init__(self, size: int, options: Options, tables: Array, players: int) -> None:
        self.rules, self.tables, self.players = options.rules, tables, players
        super().__init__(size, options.observation_space(), spaces.Discrete(ACTIONS))
        self._next_seed: int | None = None
        self._returns = np.zeros(size)

    def start(self, seed: int | None) -> tuple[Any, Array]:
        """The first observations and masks."""
        raise NotImplementedError

    def play(self, actions: Array) -> tuple[Any, Array, Array, Array]:
        """The next observations and masks, the rewards, and which episodes have ended and started again."""
        raise NotImplementedError

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._next_seed = seed
        return [None if seed is None else seed + row for row in range(self.num_envs)]

    def reset(self) -> Any:
        (observations, self._masks), self._next_seed = self.start(self._next_seed), None
        self._returns[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, self._masks, rewards, ended = self.play(self._actions)
        self._returns += rewards
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row, reward in zip(np.flatnonzero(ended).tolist(), self._returns[ended].tolist(), strict=True):
            infos[row] = {"episode": {"r": reward, "l": 0}}
        self._returns[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self._masks

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """All the tables' answers as one, which spares the caller from stacking them row by row."""
        return [getattr(self, method_name)(*args, **kwargs)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the tables share their options")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""


class OneSeat(LeanVecEnv):
    """The learner against a pool of opponents."""

    def __init__(self, size: int, pool: Any, threads: int, options: Options) -> None:
        self.batch = Batch(size, pool, threads, options)
        super().__init__(size, options, self.batch.room.tables, len(self.batch.room.players))

    def start(self, seed: int | None) -> tuple[Any, Array]:
        self.batch.reset(seed, [None])
        return self._observe()

    def play(self, actions: Array) -> tuple[Any, Array, Array, Array]:
        outcome = self.batch.step(self.batch.check(actions))
        self.batch.restart(np.flatnonzero(outcome.ended))
        return *self._observe(), outcome.rewards, outcome.ended

    def close(self) -> None:
        self.batch.room.close()

    def _observe(self) -> tuple[Any, Array]:
        observations, masks = self.batch.observe(self.batch.room.rows)
        return observations, masks.view(np.bool_)
