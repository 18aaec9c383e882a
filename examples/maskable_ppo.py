"""Stock MaskablePPO. Judge the result with `gin-rummy evaluate maskable_ppo.zip random`."""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO

env = gym.make("gin_env:GinRummy-v0", opponent="random")
model = MaskablePPO("MlpPolicy", env, seed=0, verbose=1)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 100_000).save("maskable_ppo")
