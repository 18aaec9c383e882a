"""DQN with masks. An illegal move has a hugely negative value, so Stable-Baselines3's own update never picks one.

    MaskedDQN(QPolicy, GinVecEnv(256, mask_in_observation=True), gamma=1)

The values are of the duelling kind: the critic's value of the position, less how far a move's logit falls short of
the best one. So any of our networks can learn them, the critic may see the hidden cards, and the network alone plays.
"""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from agents.models.interface import ILLEGAL
from agents.training.policy import CardPolicy
from agents.training.sb3_private import DQNHooks
from gin_env.compiled.jit import Array

_REWARD_PER_LOGIT = 0.05


class _Values(CardPolicy):
    def forward(self, obs: Any) -> Tensor:  # type: ignore[override]
        choices, values = self.judge_to_play(obs, obs["action_mask"])
        shortfall = choices.log_chances - choices.log_chances.amax(1, keepdim=True)
        return choices._replace(log_chances=values + _REWARD_PER_LOGIT * shortfall).spread()


class QPolicy(DQNPolicy):
    """It takes `CardPolicy`'s keywords."""

    def __init__(self, observation_space: Any, action_space: Any, lr_schedule: Schedule, **settings: Any) -> None:
        if not (isinstance(observation_space, spaces.Dict) and "action_mask" in observation_space.spaces):
            raise ValueError("DQN keeps the masks with its observations, so pass mask_in_observation=True")
        self._settings = settings
        super().__init__(observation_space, action_space, lr_schedule, optimizer_kwargs={"eps": 1e-6, "fused": True})

    def make_q_net(self) -> Any:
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
