"""Work is written where its path led when it began."""

import os
from pathlib import Path

import pytest
from scale_support import TINY
from training_support import no_pictures, tiny  # noqa: F401

import agents
from agents.sweep import Sweep
from agents.training import train
from agents.training.best_response import exploit
from gin_app.cli import main
from gin_env import Scripted
from gin_env.records import read_dataset, read_records, write_dataset


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("ELSEWHERE", str(tmp_path / "elsewhere"))
    return tmp_path / "elsewhere"


def wander(*_):
    os.chdir(os.environ["ELSEWHERE"])


class Wanderer:
    def act(self, view):
        wander()
        return Scripted("simple").act(view)


def sweep():
    Path("sweep.toml").write_text(TINY)
    Sweep("sweep.toml").run("out", jobs=1, on_checkpoint=wander)


def attack():
    exploit(Wanderer(), "out", "tiny", steps=128, matches=2, settings={"tables": 16, "rollout": 8}, quiet=True)


@pytest.mark.parametrize(
    ("work", "last_file"),
    [
        (lambda: train(tiny(), "out", quiet=True, on_metrics=wander), "out/evaluation.json"),
        (sweep, "out/summary.json"),
        (attack, "out/result.json"),
        (lambda: write_dataset("out/moves.npz", Wanderer(), decisions=50), "out/moves.npz"),
        (
            lambda: main(["tournament", f"{__name__}:Wanderer", "simple", "--matches", "2", "--out", "out"]),
            "out/tournament.json",
        ),
    ],
    ids=["train", "sweep", "exploit", "dataset", "tournament"],
)
def test_a_change_of_working_folder_moves_nothing(work, last_file, elsewhere, tmp_path):
    work()
    assert Path.cwd() == elsewhere and not list(elsewhere.iterdir())
    assert (tmp_path / last_file).stat().st_size


def test_a_result_does_not_name_the_folders_above_the_working_one(elsewhere):
    assert train(tiny(), "runs/first", quiet=True)["player"] == "runs/first"


def test_a_tilde_means_the_home_folder(elsewhere, monkeypatch):
    monkeypatch.setenv("HOME", str(elsewhere))
    train(tiny(), "~/run", quiet=True)
    agents.evaluate("~/run", "simple", matches=2, record="~/games.jsonl")
    write_dataset("~/moves.npz", "simple", decisions=5)
    assert (len(list(read_records("~/games.jsonl"))), len(read_dataset("~/moves.npz").actions)) == (2, 5)
    assert {each.name for each in elsewhere.iterdir()} == {"run", "games.jsonl", "moves.npz"}
    assert not Path("~").exists()
