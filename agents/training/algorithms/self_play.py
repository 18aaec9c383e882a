"""Both seats learn: `TwoSeatEnv` as a Stable-Baselines3 environment, and the buffer that keeps the seats apart.

env = BothSeats(TwoSeatEnv(256))
MaskablePPO(CardPolicy, env, rollout_buffer_class=SeatBuffer, rollout_buffer_kwargs={"env": env})
"""

from typing import Any

import numpy as np
import torch

from agents.training.algorithms.adapter import Adapter, Shaping, seen_in
from agents.training.algorithms.buffer import LeanBuffer
from gin_env.advantages import seat_advantages
from gin_env.compiled.jit import Array
from gin_env.two_seat import Step, TwoSeatEnv


class BothSeats(Adapter):
    """Each table shows whichever seat is to move. The reward is always seat 0's, and seat 1's is its opposite.

    Attributes:
        moved: Who made the last move.
        bonus: What shaping added to the reward of that seat alone.
        to_move: Who makes the next.
    """

    def __init__(self, game: TwoSeatEnv, shaping: Shaping | None = None) -> None:
        if game.options.reward == "score":
            raise ValueError('both seats learn from one reward and its opposite, so reward cannot be "score"')
        super().__init__(game, game.options.observation_space(), shaping)

    def start(self, seed: int | None) -> None:
        self._show(self.public.reset(seed))

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        self.moved = self.to_move
        step = self.public.step(actions)
        own = step.rewards[np.arange(self.num_envs), self.moved]
        self.bonus = self.shaped(actions, own) - own
        self._show(step)
        return step.rewards[:, 0], step.rewards[:, 0], step.terminated

    def _show(self, step: Step) -> None:
        self.to_move: Array = step.seat
        self.masks = step.action_mask
        self.observations = self.public.options.bundle(
            seen_in(step.observation), step.action_mask.view(np.int8), step.privileged
        )


class SeatBuffer(LeanBuffer):
    """Notes who made each move, and works out each seat's advantages from its own moves."""

    def __init__(self, *args: Any, env: BothSeats, **options: Any) -> None:
        self.env = env
        super().__init__(*args, **options)

    def reset(self) -> None:
        super().reset()
        self.seats = np.zeros((self.buffer_size, self.n_envs), np.int64)
        self.bonuses = np.zeros((self.buffer_size, self.n_envs, 2), np.float32)

    def add(self, *args: Any, **options: Any) -> None:
        self.seats[self.pos] = self.env.moved
        self.bonuses[self.pos, np.arange(self.n_envs), self.env.moved] = self.env.bonus
        super().add(*args, **options)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: Array) -> None:
        self.advantages, self.returns = seat_advantages(
            self.seats,
            rewards=np.stack([self.rewards, -self.rewards], 2) + self.bonuses,
            terminated=np.vstack([self.episode_starts[1:], dones]),
            values=self.values,
            last_seat=self.env.to_move,
            last_value=last_values.cpu().numpy()[:, 0],
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
