"""Both seats learn: `TwoSeatEnv` as a Stable-Baselines3 environment, and the buffer that keeps the seats apart.

env = BothSeats(TwoSeatEnv(256))
MaskablePPO(CardPolicy, env, rollout_buffer_class=SeatBuffer, rollout_buffer_kwargs={"env": env})
"""

from typing import Any

import numpy as np
import torch

from agents.training.buffer import LeanBuffer
from agents.training.lean_env import LeanVecEnv
from gin_env.advantages import seat_advantages
from gin_env.compiled.jit import Array
from gin_env.two_seat import Step, TwoSeatEnv


class BothSeats(LeanVecEnv):
    """Each table shows whichever seat is to move. The reward is always seat 0's, and seat 1's is its opposite."""

    def __init__(self, game: TwoSeatEnv) -> None:
        if game.options.reward == "score":
            raise ValueError('both seats learn from one reward and its opposite, so reward cannot be "score"')
        super().__init__(game.num_envs, game.options, game.tables, players=2)
        self.game = game

    def start(self, seed: int | None) -> tuple[Any, Array]:
        return self._show(self.game.reset(seed))

    def play(self, actions: Array) -> tuple[Any, Array, Array, Array]:
        self.moved, step = self.to_move, self.game.step(actions)
        return *self._show(step), step.rewards[:, 0], step.terminated

    def _show(self, step: Step) -> tuple[Any, Array]:
        self.to_move: Array = step.seat
        seen = step.observation["observation"] if isinstance(step.observation, dict) else step.observation
        return self.game.options.bundle(seen, step.action_mask.view(np.int8), step.privileged), step.action_mask


class SeatBuffer(LeanBuffer):
    """Notes who made each move, and works out each seat's advantages from its own moves."""

    def __init__(self, *args: Any, env: BothSeats, **options: Any) -> None:
        self.env = env
        super().__init__(*args, **options)

    def reset(self) -> None:
        super().reset()
        self.seats: list[Array] = []

    def add(self, *args: Any, **options: Any) -> None:
        self.seats.append(self.env.moved)
        super().add(*args, **options)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: Array) -> None:
        self.advantages, self.returns = seat_advantages(
            self.seats,
            rewards=np.stack([self.rewards, -self.rewards], 2),
            terminated=np.vstack([self.episode_starts[1:], dones]),
            values=self.values,
            last_seat=self.env.to_move,
            last_value=last_values.cpu().numpy()[:, 0],
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
