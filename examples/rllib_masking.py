"""RLlib's PPO with action masking. It needs the `rllib` extra. An illegal move would raise."""

import sys
from typing import Any

import gymnasium as gym
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.env_context import EnvContext
from torch import nn

import gin_env
from agents.cluster import connected

BATCH = 1000


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.body = nn.Sequential(nn.Linear(gin_env.encoding("planes").size, 128), nn.Tanh())
        self.actor = nn.Linear(128, 108)
        self.critic = nn.Linear(128, 1)

    def _forward(self, batch: dict[str, Any], **options: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        logits = self.actor(self.body(seen["observation"]))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self.critic(self.body(batch[Columns.OBS]["observation"])).squeeze(-1)


class OwnCards(gym.Wrapper):
    """Keeps the runners' seeds far apart. RLlib gives them consecutive ones, so they would share most decks."""

    def __init__(self, options: EnvContext) -> None:
        super().__init__(gym.make("gin_env:GinRummy-v0", **options))
        self.offset = options.worker_index << 32

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return super().reset(seed=None if seed is None else seed + self.offset, options=options)


def main(steps: int = 100_000) -> None:
    options = {"opponent": "random", "mask_in_observation": True, "on_illegal": "raise"}
    config = (
        PPOConfig()
        .environment("gin-rummy", env_config=options)
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .env_runners(num_env_runners=0)  # Raise this to sample in other processes.
        .training(train_batch_size_per_learner=BATCH, num_epochs=4, lr=3e-4)
    )
    with connected():  # Or ray.init(). This Ray stays on 127.0.0.1, and shuts down afterwards.
        tune.register_env("gin-rummy", OwnCards)
        algorithm = config.build_algo()
        for _ in range(max(steps // BATCH, 1)):
            sampled = algorithm.train()["env_runners"]
            print(
                f"{sampled['num_env_steps_sampled_lifetime']:,.0f} steps: return {sampled['episode_return_mean']:+.2f}"
            )
        algorithm.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
