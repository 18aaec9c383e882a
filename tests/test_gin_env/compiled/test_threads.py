"""Threads and processes change no result."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from game_support import InPython, random_actions, same

import agents
from gin_env import Scripted
from gin_env.sb3 import GinVecEnv

OPTIONS = {"observation": "features", "privileged": True, "rules": "oklahoma"}


def rollout(envs):
    rng = np.random.default_rng(0)
    return [envs.step(random_actions(envs.action_masks(), rng))[:3] for _ in range(40)]


@pytest.mark.parametrize("threads", [2, 5])
def test_the_vector_environments_give_the_same_at_any_thread_count(threads):
    pool, runs = {"expert": 4, "random": 4, "simple": 4}, []
    for count in (1, threads):
        vector = gym.make_vec("gin_env:GinRummy-v0", 173, threads=count, opponent=pool, **OPTIONS)
        sb3 = GinVecEnv(173, seed=0, threads=count, opponent=[("simple", 20), (InPython(Scripted("simple")), 1)])
        runs.append([vector.reset(seed=0), rollout(vector), sb3.reset(), rollout(sb3)])
    assert same(*runs)


@pytest.mark.parametrize("threads", [2, 5])
def test_the_arena_gives_the_same_at_any_thread_count(threads):
    assert agents.evaluate("heuristic", "simple", "standard", 346, threads=threads) == agents.evaluate(
        "heuristic", "simple", "standard", 346
    )


FORK = """
import multiprocessing, gymnasium as gym

def play():
    return [envs.step(envs.action_masks().argmax(1))[0].tobytes() for _ in range(20)]

envs = gym.make_vec("gin_env:GinRummy-v0", 128, threads=2)
envs.reset(seed=0)
play()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(play).get(timeout=120) == play())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="fork is only safe on Linux")
def test_a_forked_child_goes_on_with_a_threaded_environment():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, check=False)
    assert done.stdout == "True\n", done.stderr
