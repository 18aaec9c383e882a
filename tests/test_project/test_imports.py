"""What importing costs. `make lint` checks the layers."""

import subprocess
import sys

import pytest

PLAY = """
import sys, gymnasium as gym, gin_env
env = gym.make("gin_env:GinRummy-v0")
env.reset(seed=0)
env.step(env.action_masks().argmax())
import gin_env.aec, gin_env.vector
print(sorted({"torch", "agents", "gin_app"} & set(sys.modules)))
import agents
agents.load("expert")
print(sorted({"torch", "gin_app"} & set(sys.modules)))
"""


def test_playing_loads_no_torch():
    done = subprocess.run([sys.executable, "-c", PLAY], capture_output=True, text=True, check=False)
    assert done.stdout == "[]\n[]\n", done.stderr


@pytest.mark.slow
def test_training_with_the_default_optimiser_does_not_load_torchs_compiler(tmp_path):
    program = f"""
import sys
from agents.training import Config, train
train(Config(steps=4, tables=2, rollout=2, batch=4, selection_matches=2, final_matches=2), {str(tmp_path)!r})
print("torch._dynamo" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False"]
