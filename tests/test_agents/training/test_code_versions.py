"""A run records each version of the user's code that has trained it."""

import functools
import importlib
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest
from paths import FIXTURES
from resume_support import stopped
from training_support import TINY, no_pictures, tiny, tiny_file  # noqa: F401

from agents.sweep import Sweep
from agents.training import code_versions, train
from gin_app.reports.run_groups import read_groups
from gin_app.reports.sweep_table import sweep_text
from gin_env import register_encoding
from gin_env.encodings import ENCODINGS

MINE = "from agents.training.algorithms.ppo import PPO\n\nclass Mine(PPO):\n    rate = 1\n"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(MINE)
    yield Path("mine.py")
    sys.modules.pop("mine")


def test_resuming_with_edited_code_warns_and_marks_the_run(mine):
    config = tiny(algorithm="mine:Mine")
    out = stopped(config, Path("out"))
    assert [group.name for group in read_groups([out])] == ["out"]
    mine.write_text(MINE + "Mine.rate = 2")
    with pytest.warns(UserWarning, match=f"the module mine was edited after the training in {out.absolute()} began"):
        train(config, out, resume=True, quiet=True)
    assert [group.name for group in read_groups([out])] == ["out (edited code)"]


def test_an_opponent_in_the_working_folder_counts_however_deep_its_code_and_a_judge_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [place for place in sys.path if place not in ("", ".")])
    branches = "".join(f"    elif n == {number}: pass\n" for number in range(520))
    bot = "import gin_env\nBOT = gin_env.Scripted('simple')\n"
    Path("my_rival.py").write_text(f"{bot}def tree(n):\n    if n: pass\n{branches}")
    Path("my_judge.py").write_text(bot)
    stopped(tiny(opponent="my_rival:BOT", judges=["my_judge:BOT"]), Path("out"))
    assert code_versions.versions_in([Path("out")]).keys() == {"my_rival"}


def test_an_encoding_that_is_a_partial_counts_as_the_module_of_its_function(mine):
    mine.write_text("def seen(view, scale):\n    return [scale * len(view.hand)]\n")
    function = functools.partial(importlib.import_module("mine").seen, scale=0.1)
    with mock.patch.dict(ENCODINGS):
        register_encoding("scaled", 1, function)
        out = stopped(tiny(observation="scaled", policy="mlp"), Path("out"))
    assert code_versions.versions_in([out]).keys() == {"mine"}


@pytest.mark.slow
def test_a_sweep_whose_later_seed_ran_edited_code_says_so(mine):
    def sweep(seeds):
        base = tiny_file(Path(), algorithm="mine:Mine", steps=TINY["checkpoint_every"])
        Path("sweep.toml").write_text(f"base = {base!r}\nseeds = {seeds}")
        return Sweep("sweep.toml").run("out", resume=True, jobs=2)

    assert sweep([0, 1])["edited_modules"] == []
    mine.write_text(MINE + "Mine.rate = 2")
    with pytest.warns(UserWarning, match="the module mine was edited"):
        summary = sweep([0, 1, 2])
    assert summary["edited_modules"] == ["mine"]
    assert "since mine was edited" in sweep_text(summary)


def test_a_stored_record_opens_and_takes_another_version(tmp_path):
    shutil.copy(FIXTURES / "code_v1.json", tmp_path / code_versions.FILE)
    assert code_versions.edited_modules([tmp_path]) == []
    code_versions.note(tmp_path, {"mine": "another"})
    assert code_versions.edited_modules([tmp_path]) == ["mine"]


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / code_versions.FILE).write_text("{")
    with pytest.warns(UserWarning, match=r"code\.json is damaged"):
        assert code_versions.edited_modules([tmp_path]) == []
