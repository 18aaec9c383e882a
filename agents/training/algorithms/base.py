"""What the built-in algorithms share: a Stable-Baselines3 model around the trainer's network."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from torch import nn

from agents.models.checkpoints import MAX_BYTES
from agents.models.running import denormals_flushed
from agents.training.algorithms.adapter import Shaping
from agents.training.devices import has_bfloat16
from agents.training.sb3_private import leave_rates_alone
from agents.training.soap import Soap
from gin_env.compiled.jit import Array

if TYPE_CHECKING:
    from agents.training.config import Config

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "soap": Soap,
    "adam": functools.partial(torch.optim.Adam, eps=1e-6, fused=True),
}
MAX_SAVED_REPLAY_BYTES = MAX_BYTES * 3 // 4
"""A larger replay buffer is left out of checkpoints, and so is a larger rollout that `overlap` has played ahead."""


class SB3Algorithm:
    """A subclass makes its model, and writes `learn`.

    Attributes:
        network: The module that is trained.
        model: Stable-Baselines3's.
        policy: The network and its critic.
        optimizer: Give it any weights of your own with `add_param_group`, and checkpoints will keep them.
    """

    def __init__(
        self,
        network: nn.Module,
        model: Any,
        policy: nn.Module,
        optimizer: str,
        learning_rate: float,
        mixed_precision: bool,
    ) -> None:
        self.network, self.model, self.policy = network, model, policy
        self.optimizer = model.policy.optimizer = OPTIMIZERS[optimizer](policy.parameters(), learning_rate)
        self._learning_rate = learning_rate
        leave_rates_alone(model)
        self._mixed = mixed_precision and has_bfloat16(model.device)
        # A callback holds the last rollout in a reference cycle, so a new one for each update would pile them up.
        self._callback = ConvertCallback(None)
        model.set_logger(Logger(None, []))
        model.learn(0, self._callback)  # This resets the environments.

    @classmethod
    def idle_settings(cls, config: "Config") -> Iterator[tuple[str, ...]]:
        """Each of this algorithm's settings that has no effect in a config, followed by those that cause that."""
        if config.policy == "mlp":
            for name in ("critic_widths", "knock_exploration", "mixed_precision"):
                yield name, "policy"

    @classmethod
    def check(cls, config: "Config") -> None:
        """Refuse a config that this algorithm cannot train, before any work is done."""

    def learn(self, progress: float) -> dict[str, float]:
        """Play a rollout and learn from it. Return `steps` and the losses."""
        raise NotImplementedError

    def shape_rewards(self, observations: Array, actions: Array, rewards: Array) -> Array:
        """The rewards to learn from, given what the mover at each table saw, did and was paid. Override it."""
        return rewards

    @property
    def _shaping(self) -> Shaping | None:
        """`shape_rewards` if it is overridden. It is given copies, which cost time."""
        inherited = getattr(self.shape_rewards, "__func__", None) is SB3Algorithm.shape_rewards
        return None if inherited else self.shape_rewards

    def update(self, progress: float) -> dict[str, float]:
        """Collect and learn once, with learning rates that fall in a straight line to 0."""
        first, *added = self.optimizer.param_groups
        rate = first["lr"] = self._learning_rate * (1 - progress)
        for group in added:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * (1 - progress)
        with self._computing():
            losses = self.learn(progress)
        returns = self.model.env.recent_returns
        return {"episode_reward": returns.mean() if len(returns) else 0.0, "learning_rate": rate} | losses

    @contextlib.contextmanager
    def _computing(self) -> Iterator[None]:
        # Autocast's cache of converted weights would outlive the optimiser's steps.
        precision = torch.autocast(self.model.device.type, torch.bfloat16, self._mixed, cache_enabled=False)
        with precision, denormals_flushed():
            yield

    def critic(self) -> dict[str, nn.Parameter]:
        """The policy's weights that take no part in choosing moves."""
        acting = set(self.network.parameters())
        return {name: weights for name, weights in self.policy.named_parameters() if weights not in acting}

    def state_dict(self) -> dict[str, Any]:
        """The critic, the optimiser with any weights that were added to it, and the returns so far."""
        moments, env = self.optimizer.state_dict()["state"], self.model.env
        return {
            "critic": self.critic(),
            "added": self._added(),
            "optimizer": {name: moments[place] for place, name in self._names().items() if place in moments},
            "returns": {"returns": env.returns, "recent_returns": env.recent_returns},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave."""
        for name, weights in self.critic().items():
            weights.detach().copy_(state["critic"][name])
        for weights, saved in zip(self._added(), state.get("added", ()), strict=False):
            weights.detach().copy_(saved)
        stored = state["optimizer"]
        moments = {place: stored[name] for place, name in self._names().items() if name in stored}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        vars(self.model.env).update(state["returns"])

    def forget_experience(self) -> None:
        """Called after the last update, so that a finished run's checkpoint is small."""

    def _added(self) -> list[nn.Parameter]:
        """The weights that a subclass gave to the optimiser."""
        of_policy = set(self.policy.parameters())
        return [weights for weights in parameters_of(self.optimizer) if weights not in of_policy]

    def _names(self) -> dict[int, str]:
        """The optimiser numbers its weights, and a checkpoint names them."""
        names = {weights: name for name, weights in self.policy.named_parameters()}
        return {place: names.get(weights, str(place)) for place, weights in enumerate(parameters_of(self.optimizer))}


def parameters_of(optimizer: torch.optim.Optimizer) -> list[nn.Parameter]:
    return [weights for group in optimizer.param_groups for weights in group["params"]]


def require_memory(observations: int, space: spaces.Space[Any]) -> None:
    """Refuse a buffer that cannot fit. Linux would grant it, and kill the run as it filled."""
    needed = observations * spaces.flatdim(space) * np.dtype(np.float32).itemsize
    if hasattr(os, "sysconf") and needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise MemoryError(f"its observations alone take {needed / 2**30:.1f} GB")
