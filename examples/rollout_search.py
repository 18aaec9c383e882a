"""Rollout search on top of a learned player: try its likeliest moves, and let it finish the deal for both seats.

So few rollouts add no measurable strength. They would lose much if they could overrule the policy with unlikely moves.

python examples/rollout_search.py [PLAYER] [MATCHES]
"""

import sys
from typing import Any

import numpy as np

import agents
import gin_env

LEAST_SHARE = 0.05  # Of the likeliest move's probability.


class RolloutSearch:
    def __init__(self, policy: Any, rules: str, worlds: int = 32, candidates: int = 3) -> None:
        if not (hasattr(policy, "act_batch") and hasattr(policy, "probabilities")):
            raise ValueError(
                "rollout search needs a batched player with probabilities, such as pretrained or a run folder"
            )
        self.policy = policy
        self.worlds = worlds
        self.candidates = candidates
        self.envs = gin_env.TwoSeatEnv(candidates * worlds, rules, observation=policy.observation, reward_scale=1)

    def act(self, view: gin_env.View) -> int:
        probabilities = self.policy.probabilities(view)
        likely = np.flatnonzero(probabilities >= LEAST_SHARE * probabilities.max())
        if len(likely) == 1:
            return int(likely[0])
        moves = np.resize(likely[np.argsort(-probabilities[likely])], self.candidates)  # If too few, they repeat.

        # Every move meets the same guesses at the hidden cards, so luck cancels in the comparison.
        size = self.envs.num_envs
        step = self.envs.reset(seed=0, views=[view] * size, worlds=np.tile(np.arange(self.worlds), self.candidates))
        seat = step.seat[0]
        actions = np.repeat(moves, self.worlds)
        points = np.zeros(size)
        playing = np.ones(size, bool)  # A finished table starts a new deal, which must not count.
        while playing.any():
            step = self.envs.step(actions)
            points += step.rewards[:, seat] * playing
            playing &= ~step.terminated
            actions = self.policy.act_batch(step.observation, step.action_mask)
        return int(moves[points.reshape(self.candidates, self.worlds).mean(axis=1).argmax()])


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "pretrained"
    matches = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    policy = agents.load(name, "five_deals")
    paired = agents.compare(RolloutSearch(policy, "five_deals"), policy, "heuristic", "five_deals", matches=matches)
    low, high = paired["points_difference_ci"]
    print(f"search gains {paired['points_difference']:.1f} points a deal ({low:.1f} to {high:.1f})")
