"""DQN with masks. An illegal move has a hugely negative value, so Stable-Baselines3's own update never picks one.

    MaskedDQN(QPolicy, GinVecEnv(256, mask_in_observation=True), gamma=1)

The values are of the duelling kind: the critic's value of the position, less how far a move's logit falls short of
the best one. So any of our networks can learn them, the critic may see the hidden cards, and the network alone plays.
"""

import copy
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from agents.models.interface import ILLEGAL
from agents.training.algorithms.adapter import OneSeat
from agents.training.algorithms.base import MAX_SAVED_REPLAY_BYTES, SB3Algorithm, require_memory
from agents.training.policy import CardPolicy
from agents.training.sb3_private import DQNHooks
from gin_env.compiled.jit import Array

if TYPE_CHECKING:
    from agents.training.config import Config

_OUTCOMES = ("actions", "rewards", "dones")
_REWARD_PER_LOGIT = 0.05


class _Values(CardPolicy):
    def forward(self, obs: Any) -> Tensor:  # type: ignore[override]
        choices, values = self.checked_choices_and_values(obs, obs["action_mask"])
        shortfall = choices.log_probs - choices.log_probs.amax(1, keepdim=True)
        return choices._replace(log_probs=values + _REWARD_PER_LOGIT * shortfall).spread()


class QPolicy(DQNPolicy):
    """It takes `CardPolicy`'s keywords."""

    def __init__(self, observation_space: Any, action_space: Any, lr_schedule: Schedule, **settings: Any) -> None:
        if not (isinstance(observation_space, spaces.Dict) and "action_mask" in observation_space.spaces):
            raise ValueError("DQN keeps the masks with its observations, so pass mask_in_observation=True")
        self._settings = settings
        super().__init__(observation_space, action_space, lr_schedule, optimizer_kwargs={"eps": 1e-6, "fused": True})

    def make_q_net(self) -> Any:
        if hasattr(self, "q_net"):  # The target must not share a network that was given ready-made.
            return copy.deepcopy(self.q_net)
        return _Values(self.observation_space, self.action_space, lambda _: 0, **self._settings).to(self.device)


class MaskedDQN(DQNHooks):
    """It takes `DQN`'s arguments, and explores among the legal moves only."""

    def explore(self, observations: Any, at_random: bool) -> Array:
        return self._choose(obs_as_tensor(observations, self.device), 1 if at_random else self.exploration_rate)

    @torch.no_grad()
    def _choose(self, observations: Any, epsilon: float) -> Array:
        values = self.q_net(observations)
        wild = torch.rand_like(values[:, 0]) < epsilon
        actions = values.argmax(1)
        actions[wild] = (values[wild] > ILLEGAL * _REWARD_PER_LOGIT / 2).float().multinomial(1)[:, 0]
        return actions.cpu().numpy()

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> Any:
        observations, batched = self.policy.obs_to_tensor(observation)
        actions = self._choose(observations, 0 if deterministic else self.exploration_rate)
        return actions if batched else actions[0], state


class DQN(SB3Algorithm):
    """`algorithm = "dqn"`. After a rollout it renews its target network, and makes as many updates as PPO would."""

    def __init__(
        self,
        envs: Any,
        network: nn.Module,
        *,
        rollout: int = 8,
        batch: int = 256,
        epochs: int = 1,
        optimizer: str = "adam",
        learning_rate: float = 3e-3,
        gamma: float = 1.0,
        epsilon: float = 0.05,
        replay_size: int = 100_000,
        critic_widths: Sequence[int] = (96, 48),
        mixed_precision: bool = False,
    ) -> None:
        env = OneSeat(envs, self._shaping, with_masks=True)
        require_memory(2 * replay_size, env.observation_space)
        self._steps = envs.num_envs * rollout
        model = MaskedDQN(
            QPolicy,
            env,
            buffer_size=replay_size,
            learning_starts=0,
            batch_size=batch,
            gamma=gamma,
            train_freq=rollout,
            gradient_steps=max(epochs * self._steps // batch, 1),
            target_update_interval=self._steps,
            exploration_initial_eps=epsilon,
            exploration_final_eps=epsilon,
            replay_buffer_kwargs={"handle_timeout_termination": False},
            policy_kwargs={"network": network, "critic_widths": critic_widths},
            device=next(network.parameters()).device,
        )
        model.exploration_rate = epsilon
        super().__init__(network, model, model.q_net, optimizer, learning_rate, mixed_precision)

    @classmethod
    def check(cls, config: "Config") -> None:
        """DQN learns at one seat, with a critic, from at least a rollout."""
        if config.both_seats or config.policy == "mlp":
            raise ValueError('algorithm = "dqn" takes neither opponent = "self" (use self_play) nor policy = "mlp"')
        if config.replay_size and config.rollout and config.replay_size < config.tables * config.rollout:
            raise ValueError("replay_size must hold a rollout: tables times rollout")

    def learn(self, progress: float) -> dict[str, float]:
        """Play a rollout, and learn from the replay buffer."""
        # Stable-Baselines3 renews the target's weights, but of its other state only that of batch normalisation.
        self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())
        self.model.learn(1, self._callback, log_interval=None, reset_num_timesteps=False)
        return {"steps": self._steps, "value_loss": self.model.logger.name_to_value["train/loss"]}

    def state_dict(self) -> dict[str, Any]:
        """This includes the replay buffer if it fits. The target network is renewed before it is next used."""
        buffer = self.model.replay_buffer
        observations = {name: rows[: buffer.size()] for name, rows in buffer.observations.items()}
        if sum(rows.nbytes for rows in observations.values()) > MAX_SAVED_REPLAY_BYTES:
            return super().state_dict()
        replay = {name: getattr(buffer, name)[: buffer.size()] for name in _OUTCOMES}
        replay |= {"observations": observations, "pos": buffer.pos, "full": buffer.full}
        return super().state_dict() | {"replay": replay}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave."""
        super().load_state_dict(state)
        if "replay" in state:
            self._refill(state["replay"])
        else:
            warnings.warn("the checkpoint does not hold DQN's replay buffer, so it starts empty", stacklevel=2)

    def _refill(self, replay: dict[str, Any]) -> None:
        """The next observations are not saved, so they are rebuilt here.

        Each step's is the observation of the step after it. The newest step's is the environment's current one.
        """
        buffer = self.model.replay_buffer
        buffer.pos, buffer.full = replay["pos"], replay["full"]
        filled = slice(buffer.size())
        for name in _OUTCOMES:
            getattr(buffer, name)[filled] = replay[name][filled]
        for name, saved in replay["observations"].items():
            buffer.observations[name][filled] = saved[filled]
            buffer.next_observations[name][filled] = np.roll(saved[filled], -1, axis=0)
            buffer.next_observations[name][buffer.pos - 1] = self.model.env.observations[name]

    def forget_experience(self) -> None:
        """Empty the replay buffer."""
        self.model.replay_buffer.reset()
