"""A plain PyTorch loop on the vector environment: advantage actor-critic with masks."""

import sys

import gymnasium as gym
import torch
from torch import nn

import gin_env

TABLES, ROLLOUT, LAMBDA = 256, 8, 0.9


def main(steps: int = 2_000_000) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # With batches this small, threads mostly wait for each other.
    envs = gym.make_vec("gin_env:GinRummy-v0", TABLES, opponent="random", on_illegal="raise")
    network = nn.Sequential(nn.Linear(gin_env.encoding("planes").size, 128), nn.ReLU(), nn.Linear(128, 108 + 1))
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    observations, info = envs.reset(seed=0)
    ended, points = torch.zeros(TABLES, dtype=torch.bool), []

    updates = max(steps // (TABLES * ROLLOUT), 1)
    for update in range(1, updates + 1):
        rollout = []
        for _ in range(ROLLOUT):
            outputs, legal = network(torch.from_numpy(observations)), torch.from_numpy(info["action_mask"]).bool()
            policy = torch.distributions.Categorical(logits=outputs[:, :108].masked_fill(~legal, -1e9))
            actions = policy.sample()
            live = ~ended  # The step after an ending only deals again, so there is nothing to learn from it.
            observations, rewards, terminated, _, info = envs.step(actions.numpy())
            ended = torch.from_numpy(terminated)
            points += (info["points"][terminated] @ [1, -1]).tolist()
            rollout.append((policy, actions, outputs[:, 108], torch.from_numpy(rewards).float(), ended, live))

        loss, target = torch.zeros(()), network(torch.from_numpy(observations))[:, 108].detach()
        for policy, actions, values, reward, last, live in reversed(rollout):
            advantages = reward + target * ~last - values
            losses = advantages**2 / 2 - advantages.detach() * policy.log_prob(actions) - 0.01 * policy.entropy()
            loss += (losses * live).mean()
            target = (values + LAMBDA * advantages).detach()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

        if points and (update % 100 == 0 or update == updates):
            print(f"{update * TABLES * ROLLOUT:,} steps: {sum(points) / len(points):+.2f} points a deal")
            points.clear()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
