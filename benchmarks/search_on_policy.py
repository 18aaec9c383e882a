"""Try search on top of the policy: `pretrained` proposes its likeliest moves, and `search` plays them out."""

import numpy as np

import agents
from agents.search import Search
from gin_app.figures import evaluation_table
from gin_env import View
from gin_env.jit import Array


class Guided(Search):
    def __init__(self) -> None:
        super().__init__(rollouts=400)
        self.name, self.policy = "pretrained with search", agents.load("pretrained", "eaai")

    def candidates(self, view: View) -> tuple[Array, Array]:
        chances = agents.move_probabilities(self.policy, view)
        actions = np.argsort(-chances)[:3]
        actions = actions[chances[actions] > 0.05]
        return actions, np.log(chances.max() / chances[actions]) / 2


if __name__ == "__main__":
    print(evaluation_table(agents.evaluate(Guided(), "pretrained", "eaai", matches=1000, seed=7)))
