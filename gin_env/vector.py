"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.rules import Rules
from gin_env.runtime.batch import Batch
from gin_env.runtime.options import RENDER_MODES, Options


def _batch_space(space: Any, size: int) -> spaces.Space[Any]:
    """As Gymnasium's `batch_space`, but the bounds are one row seen many times, not four full copies."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _batch_space(part, size) for key, part in space.items()})
    batched = spaces.Box(space.low[None], space.high[None], dtype=space.dtype)
    batched._shape = (size, *space.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, bound, np.broadcast_to(getattr(batched, bound), batched._shape))
    return batched


class GinRummyVectorEnv(OwnsArrays, VectorEnv[Any, Any, Any]):
    """`GinRummy-v0` at many tables. The step after an ending ignores its action and starts the next episode."""

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str = "five_deals",
        opponent: Any = "heuristic",
        threads: int = 1,
        **options: Any,
    ) -> None:
        chosen = Options.of(rules, **options)
        self._batch = Batch(num_envs, opponent, threads, chosen)
        self.num_envs, self.render_mode = int(num_envs), chosen.render_mode
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.single_observation_space = chosen.observation_space()
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.observation_space = _batch_space(self.single_observation_space, self.num_envs)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, ACTIONS))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Table i plays as a single environment would with `seed` + i. The options apply to every table."""
        self._batch.reset(seed, [options])
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._present(*self._batch.observe(self._batch.room.rows))

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        outcome, observations, masks = self._batch.step_and_observe(self._batch.check(actions))
        observations, info = self._present(observations, masks)
        info["illegal_action"], info["_illegal_action"] = outcome.forfeited, np.ones(self.num_envs, np.bool_)
        info["points"], info["_points"] = outcome.points, outcome.ended.copy()
        return observations, outcome.rewards, outcome.ended, np.zeros(self.num_envs, np.bool_), info

    def _present(self, observations: Any, masks: Array) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return observations, {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}

    def action_masks(self) -> Array:
        """The legal actions at each table, as bools."""
        return self._batch.masks.astype(np.bool_)

    def view(self, table: int = 0) -> View:
        return self._batch.view(table)

    def render(self) -> tuple[Any, ...]:
        return tuple(draw(self.view(table), self.render_mode) for table in range(self.num_envs))

    def __repr__(self) -> str:
        return f"<GinRummyVectorEnv {self.rules}, {self.num_envs} tables, {self.encoding.name}>"
