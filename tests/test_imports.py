"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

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


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (name.name.split(".")[0] for name in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.split(".")[0]


@pytest.mark.parametrize(("package", "above"), [("gin_env", {"agents", "gin_app"}), ("agents", {"gin_app"})])
def test_no_package_imports_one_above_it(package, above):
    files = list((ROOT / package).rglob("*.py"))
    assert files and [file.name for file in files if above & set(imported_packages(file))] == []
