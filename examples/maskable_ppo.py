# Learn from the raw cards. Judge the result with `gin-rummy evaluate maskable_ppo.zip heuristic`.
import sys

from sb3_contrib import MaskablePPO

from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

model = MaskablePPO(CardPolicy, GinVecEnv(256), learning_rate=3e-3, n_steps=32, batch_size=512, n_epochs=1, seed=0)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 800_000).save("maskable_ppo")
