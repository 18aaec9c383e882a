"""What importing costs. `make lint` checks the layers."""

import subprocess
import sys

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
