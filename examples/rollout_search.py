"""Rollout search on top of any batched player: try each legal move, and let the player finish the deal for both seats.

python examples/rollout_search.py [PLAYER] [MATCHES]
"""

import sys
from typing import Any

import numpy as np

import agents
import gin_env


class RolloutSearch:
    def __init__(self, policy: Any, rules: str, worlds: int = 32, candidates: int = 3) -> None:
        if not hasattr(policy, "act_batch"):
            raise ValueError("rollout search needs a batched player, such as pretrained or a run folder")
        self.policy = policy
        self.worlds = worlds
        self.candidates = candidates
        self.envs = gin_env.TwoSeatEnv(candidates * worlds, rules, observation=policy.observation, reward_scale=1)

    def act(self, view: gin_env.View) -> int:
        # The policy's likeliest moves. With few legal moves, some of them repeat.
        legal = np.flatnonzero(view.action_mask())
        if len(legal) == 1:
            return int(legal[0])
        likeliest = legal[np.argsort(-self.policy.probabilities(view)[legal])]
        moves = np.resize(likeliest, self.candidates)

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
    searcher = RolloutSearch(agents.load(name, "five_deals"), "five_deals")
    print(agents.evaluate(searcher, "heuristic", "five_deals", matches=matches)["points_per_deal"], "points a deal")
