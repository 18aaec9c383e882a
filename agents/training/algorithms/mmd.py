"""Magnetic mirror descent, in its deep form: PPO's update, held near the last policy and pulled towards a magnet.

The magnet is the uniform policy, so its pull is the entropy bonus, which the trainer lowers as the run goes on. What
holds the update is the reverse KL divergence, from the new policy to the one that played the rollout.
"""

import collections
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import explained_variance

from agents.training.sb3_private import apply_schedules


class MMD(MaskablePPO):
    """It takes `MaskablePPO`'s arguments, and `kl_coef`, the weight of the divergence."""

    def __init__(self, *args: Any, kl_coef: float = 0.05, **options: Any) -> None:
        self.kl_coef = kl_coef
        super().__init__(*args, **options)

    def train(self) -> None:
        self.policy.set_training_mode(True)
        clip, buffer, logged = apply_schedules(self), self.rollout_buffer, collections.defaultdict(list)
        for batch in (each for _ in range(self.n_epochs) for each in buffer.get(self.batch_size)):
            values, log_chance, entropy = self.policy.evaluate_actions(
                batch.observations, batch.actions.long().flatten(), batch.action_masks
            )
            gains = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
            log_ratio = log_chance - batch.old_log_prob
            ratio = log_ratio.exp()
            losses = {
                "policy_gradient_loss": -torch.min(gains * ratio, gains * ratio.clamp(1 - clip, 1 + clip)).mean(),
                # Over the old policy's moves, this has the mean KL(new || old), and it is never negative.
                "approx_kl": (ratio * log_ratio - (ratio - 1)).mean(),
                "entropy_loss": -entropy.mean(),  # type: ignore[union-attr]
                "value_loss": (values.flatten() - batch.returns).square().mean(),
            }
            weights = (1, self.kl_coef, self.ent_coef, self.vf_coef)
            self.policy.optimizer.zero_grad()
            torch.stack([weight * loss for weight, loss in zip(weights, losses.values(), strict=True)]).sum().backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            for name, loss in losses.items():
                logged[name].append(loss.item())
        for name, each in logged.items():
            self.logger.record(f"train/{name}", np.mean(each))
        self.logger.record(
            "train/explained_variance", explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        )
