"""SB3's `make_vec_env` in subprocesses, with masked evaluation. An illegal move would raise."""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

OPTIONS = {"opponent": "random", "observation": "features", "on_illegal": "raise"}


def main(steps: int = 100_000) -> None:
    envs = make_vec_env("gin_env:GinRummy-v0", 2, seed=0, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv)
    judging = make_vec_env("gin_env:GinRummy-v0", 1, seed=100, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv)
    # SB3's plain EvalCallback passes no masks. `eval_freq` counts steps of both environments together as one.
    callback = MaskableEvalCallback(judging, n_eval_episodes=20, eval_freq=steps // 4, best_model_save_path=".")
    MaskablePPO("MlpPolicy", envs, n_steps=256, seed=0).learn(steps, callback)
    envs.close()
    judging.close()


if __name__ == "__main__":  # The subprocesses import this file.
    main(*map(int, sys.argv[1:]))
