"""Search on top of the policy, against the policy alone.

The policy names the moves that it is unsure between, and `search`'s rollouts choose among them.
"""

import argparse

import numpy as np
from compare_runs import cell

import agents
from agents.search import Search
from gin_env import View
from gin_env.jit import Array

MOST_MOVES, LEAST_ODDS = 4, 0.05
POINTS_PER_LOG_ODDS = 2.0


class Guided(Search):
    def __init__(self, rules: str) -> None:
        super().__init__()
        self.name, self._policy = "guided search", agents.load("pretrained", rules)

    def candidates(self, view: View) -> tuple[Array, Array]:
        chances = agents.move_probabilities(self._policy, view)
        actions = np.argsort(-chances)[:MOST_MOVES]
        odds = chances[actions] / chances[actions[0]]
        return actions[odds >= LEAST_ODDS], -POINTS_PER_LOG_ODDS * np.log(odds[odds >= LEAST_ODDS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", default="eaai")
    parser.add_argument("--matches", type=int, default=1000)
    args = parser.parse_args()
    print("| Wins against `pretrained` | Points |\n|--:|--:|")
    print(f"| {cell(Guided(args.rules), 'pretrained', args.rules, args.matches)} |")


if __name__ == "__main__":
    main()
