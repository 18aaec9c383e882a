"""Your own encoding, as a wrapper. It is built from the seat's view, so it cannot leak a hidden card."""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO

CARDS = {rank + suit: (row, column) for row, suit in enumerate("scdh") for column, rank in enumerate("A23456789TJQK")}


class CardGrids(gym.ObservationWrapper[Any, Any, Any]):
    """Four grids of suit by rank: the hand, the upcard, the rest of the pile and the opponent's known cards."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 1, (4, 4, 13), np.float32)

    def observation(self, observation: Any) -> Any:
        view = self.env.get_wrapper_attr("view")()
        grids = np.zeros((4, 4, 13), np.float32)
        for grid, cards in zip(grids, (view.hand, view.pile[-1:], view.pile[:-1], view.opponent_known), strict=True):
            for card in cards:
                grid[CARDS[card]] = 1
        return grids


def main(steps: int = 100_000) -> None:
    env = CardGrids(gym.make("gin_env:GinRummy-v0", opponent="random", on_illegal="raise"))
    MaskablePPO("MlpPolicy", env, n_steps=512, seed=0, verbose=1).learn(steps)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
