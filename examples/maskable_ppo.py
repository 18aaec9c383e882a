import sys

from sb3_contrib import MaskablePPO

from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

ppo: dict = {"n_steps": 32, "batch_size": 512, "n_epochs": 1, "gae_lambda": 0.8, "ent_coef": 0.02, "seed": 0}
model = MaskablePPO(CardPolicy, GinVecEnv(256, privileged=True), 3e-3, policy_kwargs={"knock_exploration": 1.5}, **ppo)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 700_000).save("maskable_ppo")
