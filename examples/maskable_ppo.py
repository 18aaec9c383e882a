import sys

from sb3_contrib import MaskablePPO

from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

env = GinVecEnv(256, privileged=True)  # The raw cards, against heuristic. Only the critic sees the hidden ones.
model = MaskablePPO(CardPolicy, env, learning_rate=3e-3, n_steps=32, batch_size=512, n_epochs=1, gae_lambda=0.8, seed=0)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 700_000).save("maskable_ppo")
