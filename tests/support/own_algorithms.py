"""Algorithms as users write them."""

import random

import numpy as np
import torch

import gin_env
from agents.training.algorithms.ppo import PPO, Loss


class Reinforce:
    """It draws on all three global generators, and does not save its observations."""

    def __init__(self, envs, network, learning_rate=0.01, length=4):
        self.envs, self.network, self.length = envs, network, length
        self.optimizer = torch.optim.Adam(network.parameters(), learning_rate)
        self.updates = 0
        self.see(envs.reset())

    def see(self, result):
        if isinstance(self.envs, gin_env.TwoSeatEnv):
            self.observations, self.masks = result.observation, result.action_mask
        else:
            self.observations, self.masks = result[0], result[-1]["action_mask"].astype(bool)

    def update(self, progress):
        loss = 0
        for _ in range(self.length):
            logits = self.network(torch.from_numpy(self.observations))
            policy = torch.distributions.Categorical(logits=logits.masked_fill(~torch.from_numpy(self.masks), -1e9))
            actions = policy.sample()
            self.see(self.envs.step(actions.numpy()))
            loss = loss + policy.log_prob(actions).mean() * (random.random() - np.random.rand())
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.updates += 1
        rate = self.optimizer.param_groups[0]["lr"]
        return {"steps": self.length * self.envs.num_envs, "loss": loss, "updates": self.updates, "rate": rate}

    def state_dict(self):
        return {"optimizer": self.optimizer.state_dict(), "updates": self.updates}

    def load_state_dict(self, state):
        self.optimizer.load_state_dict(state["optimizer"])
        self.updates = state["updates"]


class Sampler(Reinforce):
    """It also draws on the environments' generators."""

    def update(self, progress):
        envs = self.envs
        drawn = envs.single_action_space.sample()
        if not isinstance(envs, gin_env.TwoSeatEnv):
            drawn += envs.action_space.sample().sum() + envs.np_random.integers(100)
        self.optimizer.param_groups[0]["lr"] = 1 / (100 + int(drawn))
        return super().update(progress)


class Faulty(Reinforce):
    """It goes wrong in its third update."""

    def __init__(self, envs, network, fault, **options):
        super().__init__(envs, network, **options)
        self.fault = fault

    def update(self, progress):
        metrics = super().update(progress)
        if self.updates < 3:
            return metrics
        if self.fault == "raises":
            raise KeyError("lost")
        changes = {"no progress": {"steps": 0}, "text": {"loss": "high"}, "our name": {"win_rate": 1}}
        changes["too few steps"] = {"steps": self.length}
        return {"loss": 1} if self.fault == "no steps" else metrics | changes.get(self.fault, {})

    def state_dict(self):
        unsaveable = self.fault == "state" and self.updates >= 3
        if self.fault == "many values" and self.updates >= 3:
            return super().state_dict() | {"notes": ["x" * 1000] * 100_000}
        return super().state_dict() | ({"parts": [0, self.optimizer]} if unsaveable else {})


class WithHead(PPO):
    """It adds a loss with weights of its own, and a reward for each move."""

    def __init__(self, envs, network, bonus=0.0, **options):
        super().__init__(envs, network, **options)
        self.bonus = bonus
        self.head = torch.nn.Linear(envs.encoding.size, 52)
        self.optimizer.add_param_group({"params": self.head.parameters()})

    def losses(self, batch):
        hand = gin_env.encoding("privileged").get(batch.privileged, "opponent_hand")
        return super().losses(batch) | {"hand_loss": Loss((self.head(batch.observations) - hand).square().mean())}

    def shape_rewards(self, observations, actions, rewards):
        return rewards + self.bonus

    def state_dict(self):
        return super().state_dict() | {"head": self.head.state_dict()}

    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.head.load_state_dict(state["head"])


class WithBareLoss(PPO):
    def losses(self, batch):
        return super().losses(batch) | {"mine": batch.values.mean()}


class WithUnsavedHead(WithHead):
    """It leaves its weights to the trainer."""

    state_dict, load_state_dict = PPO.state_dict, PPO.load_state_dict


class WithHeadInPolicy(WithHead):
    def __init__(self, envs, network, **options):
        super().__init__(envs, network, **options)
        self.policy.extra = self.head


class Scribbling(PPO):
    def shape_rewards(self, observations, actions, rewards):
        observations *= 2
        actions %= 52
        return rewards


class ShapedToNan(PPO):
    def shape_rewards(self, observations, actions, rewards):
        return rewards * float("nan")


class WithoutReturn(PPO):
    def shape_rewards(self, observations, actions, rewards):
        rewards += 1
