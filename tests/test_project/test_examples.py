"""Each example, with few steps. tests/test_agents/test_ray.py runs the one for RLlib, on its cluster."""

import re
import runpy
import subprocess
import sys
import warnings

import pytest
from paths import REPO

import agents
from gin_env import IllegalActionWarning

pytestmark = pytest.mark.slow

EXAMPLES = REPO / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        with warnings.catch_warnings():
            warnings.simplefilter("error", IllegalActionWarning)
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def test_the_first_example_leaves_a_player(run):
    assert 0 <= float(run("maskable_ppo.py", 1)) <= 1
    assert agents.load("maskable_ppo.zip").observation == "features-v4"


def test_the_recurrent_example_ends_with_a_saved_player(run):
    assert re.fullmatch(r"1,024 steps: wins \d+\.\d% against heuristic\n", run("recurrent.py", 4))


def test_self_play_ends_with_a_saved_player(run):
    assert re.fullmatch(r"8,192 steps: wins \d+\.\d% against simple\n", run("self_play.py", 10))


def test_subprocess_envs_train_and_evaluate_with_no_illegal_move(tmp_path):
    line = [sys.executable, EXAMPLES / "subprocess_envs.py", "512"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=280, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Eval num_timesteps") == 2
    assert agents.load(tmp_path / "best_model.zip").observation == "features-v1"


def test_own_player_beats_random(run):
    printed = run("own_player.py", 10)
    assert "against random: wins 100%" in printed
    assert "against simple" in printed


def test_own_encoding_trains(run):
    assert re.search(r"total_timesteps +\| 512", run("own_encoding.py", 512))


def test_the_torch_loop_finishes_deals(run):
    assert re.fullmatch(r"20,480 steps: [+-]\d+\.\d\d points a deal\n", run("torch_loop.py", 20_480))


def test_rollout_search_plays_whole_matches(run):
    assert re.fullmatch(
        r"search gains -?[\d.]+ points a deal \(.+ to .+\)\n", run("rollout_search.py", "pretrained", 4)
    )


def test_the_docs_list_every_example():
    listed = set(re.findall(r"^\| `(\w+\.py)`", (REPO / "docs/examples.md").read_text(), re.MULTILINE))
    assert listed == {file.name for file in EXAMPLES.glob("*.py")}
