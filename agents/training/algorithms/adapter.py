"""The environments that an algorithm is given, as the `VecEnv` that Stable-Baselines3 takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn

from gin_env.checks import brief
from gin_env.compiled.jit import Array
from gin_env.moves import ACTIONS

Shaping = Callable[[Any, Array, Array], Array]
"""From the observations, the actions taken and their rewards, to the rewards that are learned from."""
_RECENT_EPISODES = 4000


class Adapter(VecEnv):
    """A subclass writes `start` and `play`, which set `observations` and `masks`.

    Attributes:
        recent_returns: Of the last few thousand episodes, before any shaping.
    """

    render_mode = None
    observations: Any
    masks: Array

    def __init__(self, envs: Any, observation_space: spaces.Space[Any], shaping: Shaping | None) -> None:
        self.public, self.shaping = envs, shaping
        super().__init__(envs.num_envs, observation_space, envs.single_action_space)
        self._next_seed: int | None = None
        self._infos: list[dict[str, Any]] = []
        self.returns = np.zeros(self.num_envs)
        self.recent_returns = np.zeros(0)

    def start(self, seed: int | None) -> None:
        raise NotImplementedError

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """The rewards as paid and as shaped, and which episodes have ended and started again."""
        raise NotImplementedError

    def shaped(self, actions: Array, rewards: Array) -> Array:
        """The rewards to learn from, for these actions at the present observations."""
        if self.shaping is None:
            return rewards
        answer = self.shaping(seen_in(self.observations).copy(), actions.copy(), rewards.copy())
        if np.shape(answer) != rewards.shape:
            raise ValueError(f"shape_rewards must return one reward for each table, not {brief(answer)}")
        if not np.isfinite(np.asarray(answer, np.float32)).all():
            raise ValueError("shape_rewards returned a reward that is NaN or infinite")
        return answer

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._next_seed = seed
        return [None if seed is None else seed + row for row in range(self.num_envs)]

    def reset(self) -> Any:
        self.start(self._next_seed)
        self._next_seed = None
        self.returns[:] = 0
        return self.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        # The learner's mixed precision must not reach an opponent that plays in Torch.
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            paid, shaped, ended = self.play(self._actions)
        self.returns += paid
        self.recent_returns = np.append(self.recent_returns, self.returns[ended])[-_RECENT_EPISODES:]
        self.returns[ended] = 0
        return self.observations, np.asarray(shaped, np.float32), ended, self._empty_infos()

    def _empty_infos(self) -> list[dict[str, Any]]:
        """They are reused until a wrapper writes to one, as new ones at every step keep the garbage collector busy."""
        if not self._infos or any(self._infos):
            self._infos = [{} for _ in range(self.num_envs)]
        return list(self._infos)

    def action_masks(self) -> Array:
        return self.masks

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """All the tables' answers as one, which spares the caller from stacking them row by row."""
        return [getattr(self, method_name)(*args, **kwargs)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self if hasattr(self, attr_name) else self.public, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the tables share their options")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.public.close()


class OneSeat(Adapter):
    """The Gymnasium vector environment, with `autoreset_mode="same_step"`. `with_masks` adds them to observations."""

    def __init__(self, envs: Any, shaping: Shaping | None = None, with_masks: bool = False) -> None:
        space = envs.single_observation_space
        if with_masks:
            parts = space.spaces if isinstance(space, spaces.Dict) else {"observation": space}
            space = spaces.Dict({**parts, "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8)})
        self._with_masks = with_masks
        super().__init__(envs, space, shaping)

    def start(self, seed: int | None) -> None:
        self._show(*self.public.reset(seed=seed))

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        observations, rewards, terminated, truncated, info = self.public.step(actions)
        shaped = self.shaped(actions, rewards)
        self._show(observations, info)
        return rewards, shaped, terminated | truncated

    def _show(self, observations: Any, info: dict[str, Any]) -> None:
        if self._with_masks:
            parts = observations if isinstance(observations, dict) else {"observation": observations}
            observations = parts | {"action_mask": info["action_mask"]}
        self.observations, self.masks = observations, info["action_mask"].view(np.bool_)


def seen_in(observations: Any) -> Any:
    """What the seat itself sees, without the mask and the hidden cards."""
    return observations["observation"] if isinstance(observations, dict) else observations
