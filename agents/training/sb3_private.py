"""Every private attribute and hook of Stable-Baselines3's models that training relies on, under a public name.

tests/test_agents/training/test_sb3_private.py fails if one of them changes.
"""

from typing import Any

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.type_aliases import Schedule

from gin_env.compiled.jit import Array


def apply_schedules(model: Any) -> float:
    """Set the optimiser's learning rate for this point of training, and return PPO's clip range there."""
    model._update_learning_rate(model.policy.optimizer)
    return float(model.clip_range(model._current_progress_remaining))


def leave_rates_alone(model: Any) -> None:
    """Keep a model from setting its optimiser's learning rate, which it makes the same for every group of weights."""
    model._update_learning_rate = lambda optimizers: None


class PolicyHooks(MaskableActorCriticPolicy):
    """A policy that makes its own networks."""

    def build(self, lr_schedule: Schedule) -> None:
        """Make the networks and `optimizer`."""
        raise NotImplementedError

    def own_arguments(self) -> dict[str, Any]:
        """The keywords with which `load` should make this policy again."""
        raise NotImplementedError

    def _build(self, lr_schedule: Schedule) -> None:
        self.build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return spaces | {"lr_schedule": self._dummy_schedule} | self.own_arguments()


class UnmonitoredPPO(MaskablePPO):
    """It does not search every table's info at every step for a `Monitor`'s episodes. The trainer counts its own."""

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Array | None = None) -> None:
        pass


class DQNHooks(DQN):
    """A DQN that explores in its own way."""

    def explore(self, observations: Any, at_random: bool) -> Array:
        """An action for each table; `at_random` before learning starts."""
        raise NotImplementedError

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Array, Array]:
        actions = self.explore(self._last_obs, self.num_timesteps < learning_starts)
        return actions, actions
