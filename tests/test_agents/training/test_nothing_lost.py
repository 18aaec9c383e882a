"""Damaged folders, moved opponents, slow players and networks that blow up."""

import contextlib
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch
from resume_support import contents, same_state, stopped
from training_support import STAGE, no_pictures, tiny, tiny_file  # noqa: F401

from agents.models.checkpoints import BEST, LAST, read_checkpoint, save_checkpoint
from agents.models.networks import CardNet
from agents.training import Interrupted, folder, train
from agents.training.algorithms.ppo import PPO
from gin_app.cli import main
from gin_env import Scripted, stopping

pytestmark = pytest.mark.slow

DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-40]),
    "other JSON": lambda file: file.write_text("[]"),
    "no win rate": lambda file: file.write_text('{"opponent": "simple", "win_rate": null, "points_per_deal": 0}'),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    home = tmp_path_factory.mktemp("originals")
    stopped(tiny(), home / "halfway", 2)
    train(tiny(), home / "finished", quiet=True)
    return home


def resume(*flags, out="run"):
    return main(["train", "--resume", "--out", str(out), *flags])


def network_file(path, seed):
    torch.manual_seed(seed)
    save_checkpoint(Path(path), CardNet("features", (8,)), {})


@pytest.mark.parametrize("damage", ["missing", "empty", "cut short", "other JSON"])
@pytest.mark.parametrize("also_lost", [None, "metrics.csv", BEST])
def test_without_a_good_last_checkpoint_nothing_is_overwritten(originals, capsys, damage, also_lost):
    run = shutil.copytree(originals / "halfway", Path("run"))
    shutil.copy(originals / "finished" / LAST, run / BEST)  # Later than the first checkpoint, whichever was best.
    DAMAGE[damage](run / LAST)
    if also_lost:
        (run / also_lost).unlink()
    before = contents(run)
    assert resume() == 2
    assert f"{run / LAST} is" in (message := capsys.readouterr().err)
    assert "put that file back" in message
    assert contents(run) == before


def test_the_advice_for_a_lost_last_checkpoint_works(originals, capsys):
    (shutil.copytree(originals / "halfway", Path("run")) / LAST).unlink()
    assert resume() == 2
    assert f"--warm-start {Path.cwd()}/run" in capsys.readouterr().err
    assert main(["train", "--config", tiny_file(Path(), steps=1), "--warm-start", "run"]) == 0


@pytest.mark.parametrize(
    ("state", "name", "damage"),
    [
        ("halfway", BEST, "missing"),
        ("halfway", BEST, "cut short"),
        ("halfway", "config.json", "empty"),
        ("halfway", "config.json", "missing"),
        ("finished", BEST, "empty"),
        ("finished", "config.json", "empty"),
        ("finished", "metrics.csv", "missing"),
        ("finished", "metrics.csv", "cut short"),
        ("finished", "evaluation.json", "empty"),
        ("finished", "evaluation.json", "no win rate"),
        ("finished", "evaluation.json", "other JSON"),
    ],
)
def test_what_the_last_checkpoint_can_replace_is_rebuilt_and_named(originals, capsys, state, name, damage):
    run = shutil.copytree(originals / state, Path("run"))
    DAMAGE[damage](run / name)
    damaged = contents(run).get(Path(name))
    assert resume() == 0
    assert f"gin-rummy: {Path.cwd()}/{run / name} " in capsys.readouterr().err
    assert same_state(run, originals / "finished")
    assert folder.read_config(run) == tiny()
    assert folder.read_metrics(run)["steps"] == [STAGE, 2 * STAGE, 3 * STAGE]
    assert folder.read_evaluation(run)["matches"] == 4
    assert 0 <= read_checkpoint(run / BEST).about["selection_win_rate"] <= 1
    if name != "config.json":
        assert contents(run).get(Path(f"{name}.old")) == damaged


def test_a_run_with_a_damaged_evaluation_counts_as_unfinished(originals):
    run = shutil.copytree(originals / "finished", Path("runs/one"))
    (run / "evaluation.json").write_text("")
    assert folder.latest_unfinished() == run


def test_files_that_a_killed_run_was_writing_are_cleared(originals):
    run = shutil.copytree(originals / "halfway", Path("run"))
    for name in (f".{LAST}.0a1b2c3d.partial", "notes.partial"):
        (run / name).write_text("half")
    assert resume() == 0
    assert [file.name for file in run.rglob("*.partial")] == ["notes.partial"]


@pytest.fixture(scope="module")
def rivalry(tmp_path_factory):
    with contextlib.chdir(home := tmp_path_factory.mktemp("rivalry")):
        network_file("rival.safetensors", 1)
        config = tiny(opponent="rival.safetensors", warm_start="rival.safetensors", steps=2 * STAGE)
        train(config, "unbroken", quiet=True)
        stopped(config, "run")
    return home


@pytest.fixture
def against_a_file(rivalry, tmp_path):
    """A run that has stopped, against `rival.safetensors` and from it; and the same run unbroken."""
    shutil.copytree(rivalry, tmp_path, dirs_exist_ok=True)
    return tmp_path / "run", tmp_path / "unbroken"


def test_a_run_resumes_from_another_folder_and_from_before_its_first_checkpoint(against_a_file, monkeypatch):
    run, unbroken = against_a_file
    for name in (LAST, BEST, "metrics.csv"):
        (run / name).unlink()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert resume(out=run) == 0
    assert same_state(run, unbroken)
    assert folder.read_evaluation(run)["opponent"] == "rival.safetensors"


def test_a_changed_opponent_is_reported_and_the_first_one_is_played(against_a_file, capsys):
    network_file("rival.safetensors", 2)
    assert resume() == 0
    assert f"rival.safetensors has changed since {Path.cwd()}/run began" in capsys.readouterr().err
    assert same_state(*against_a_file)


def test_without_its_copy_a_run_takes_the_same_weights_from_anywhere_and_no_others(against_a_file, capsys):
    shutil.rmtree("run/inputs")
    Path("rival.safetensors").rename("moved.safetensors")
    assert resume() == 2
    network_file("rival.safetensors", 2)
    assert resume() == 2
    network_file("other.safetensors", 2)
    assert resume("--opponent", "other.safetensors") == 2
    gone, changed, other = capsys.readouterr().err.splitlines()
    assert ("is gone" in gone, "has changed" in changed, "cannot resume with" in other) == (True, True, True)
    assert resume("--opponent", "moved.safetensors") == 0
    assert same_state(*against_a_file)


def as_first_release(run, **settings):
    stored = json.loads((run / "config.json").read_text())
    stored.pop("weights", None)
    stored["config"] |= settings
    (run / "config.json").write_text(json.dumps(stored))


def test_a_first_release_run_can_be_pointed_at_an_opponent_that_moved(against_a_file, capsys):
    as_first_release(Path("run"))
    Path("rival.safetensors").rename("moved.safetensors")
    assert resume("--opponent", "moved.safetensors") == 0
    assert "too old to tell" in capsys.readouterr().err
    assert same_state(*against_a_file)


class Slow:
    """After some moves it sends a signal, and from then on each move would outlast the test."""

    def __init__(self, number, quick_moves=0):
        self.number, self.quick_moves, self.signalled = number, quick_moves, False

    def act(self, view):
        self.quick_moves -= 1
        if self.quick_moves < 0 and not self.signalled:
            self.signalled = True
            os.kill(os.getpid(), self.number)
            time.sleep(30)
            pytest.fail("the run waited for a slow player")
        return Scripted.parse("simple").act(view)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_stops_a_slow_judge_and_the_checkpoint_is_judged_on_resuming(monkeypatch, number):
    monkeypatch.setattr(stopping, "PATIENCE", 0)
    config, rows = tiny(judges="slow", self_play=0.5), []
    with pytest.raises(Interrupted) as stop:
        train(config, "run", quiet=True, players={"slow": Slow(number)})
    assert (stop.value.signal, stop.value.steps) == (number, STAGE)
    assert read_checkpoint(Path("run", LAST)).about["steps"] == STAGE
    train(config, "run", True, True, players={"slow": Scripted.parse("simple")}, on_metrics=rows.append)
    train(config, "unbroken", quiet=True, players={"slow": Scripted.parse("simple")})
    assert [row["steps"] for row in rows] == [STAGE, 2 * STAGE, 3 * STAGE]
    assert same_state(Path("run"), Path("unbroken"))


def test_a_signal_stops_a_slow_opponent_and_the_finished_updates_are_saved(monkeypatch):
    class Dawdler(Slow):
        def act(self, view):
            if self.quick_moves == 0:
                os.kill(os.getpid(), self.number)
            self.quick_moves -= 1
            time.sleep(0.3 * (self.quick_moves < 0))
            return Scripted.parse("simple").act(view)

    monkeypatch.setattr(stopping, "PATIENCE", 0.2)
    slow = Dawdler(signal.SIGINT, 500)
    with pytest.raises(Interrupted) as stop:
        train(tiny(opponent="slow", steps=10**6, checkpoint_every=10**6), "run", quiet=True, players={"slow": slow})
    assert -4 < slow.quick_moves < 0
    assert read_checkpoint(Path("run", LAST)).about["steps"] == stop.value.steps > 0


@pytest.mark.parametrize("part", ["actor", "critic"])
def test_weights_that_become_nan_stop_the_run_and_are_never_saved(originals, monkeypatch, part):
    run = shutil.copytree(originals / "halfway", Path("run"))
    before, learn = contents(run), PPO.learn

    def blow_up(self, progress):
        metrics = learn(self, progress)
        weights = self.network.parameters() if part == "actor" else self.critic().values()
        next(iter(weights)).data.fill_(torch.nan)
        return metrics

    monkeypatch.setattr(PPO, "learn", blow_up)
    with pytest.raises(ValueError, match="became NaN or infinite by step 640, and were not saved"):
        train(tiny(), run, resume=True, quiet=True)
    assert [contents(run)[Path(name)] == before[Path(name)] for name in (BEST, LAST)] == [True, True]


class Breaking:
    """Its 25th batch of moves, which is in the middle of an update, ends in `mishap`."""

    observation = "planes"

    def __init__(self, mishap=lambda: None):
        self.mishap, self.calls = mishap, 0

    def act_batch(self, observations, masks):
        self.calls += 1
        if self.calls == 25:
            self.mishap()
        return masks.argmax(1)


@pytest.mark.parametrize(
    ("mishap", "raised"),
    [(lambda: signal.raise_signal(signal.SIGTERM), Interrupted), (lambda: 1 / 0, ZeroDivisionError)],
)
def test_a_run_that_ends_between_checkpoints_keeps_its_work_and_resumes_exactly(mishap, raised):
    config = tiny(opponent="mine", judges="random", steps=4 * STAGE, checkpoint_every=10**6)
    train(config, "unbroken", quiet=True, players={"mine": Breaking()})
    with pytest.raises(raised):
        train(config, "run", quiet=True, players={"mine": Breaking(mishap)})
    assert 0 < read_checkpoint(Path("run", LAST)).about["steps"] < 4 * STAGE
    train(config, "run", resume=True, quiet=True, players={"mine": Breaking()})
    assert same_state(Path("run"), Path("unbroken"))


def test_a_judge_or_a_callback_that_draws_random_numbers_changes_nothing(originals):
    train(tiny(), "run", quiet=True, on_metrics=lambda row: torch.rand(3))
    assert same_state(Path("run"), originals / "finished")


@pytest.mark.parametrize("name", ["metrics.csv", "curve.png", "tensorboard"])
def test_a_derived_file_that_cannot_be_written_does_not_end_the_run(originals, name):
    run = shutil.copytree(originals / "halfway", Path("run"))
    if name == "tensorboard":
        shutil.rmtree(run / name)
        (run / name).touch()
    else:
        (run / name).unlink()
        (run / name).mkdir()
    with pytest.warns(UserWarning, match=f"cannot write .*{name}.*No result is lost"):
        train(tiny(), run, resume=True, quiet=True)
    assert same_state(run, originals / "finished")


@pytest.mark.parametrize("allocate", [lambda: bytearray(1 << 60), lambda: torch.empty(1 << 58)])
def test_running_out_of_memory_gets_one_line_of_advice(monkeypatch, capsys, allocate):
    monkeypatch.setattr(PPO, "learn", lambda *_: allocate())
    assert main(["train", "--config", tiny_file(Path()), "--out", "run"]) == 2
    assert "lower tables, rollout, batch or replay_size" in capsys.readouterr().err.splitlines()[-1]


def test_a_buffer_larger_than_the_machine_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 4096)  # 16 MB in all.
    with pytest.raises(MemoryError, match=r"observations alone take 0\.3 GB"):
        train(tiny(algorithm="dqn", replay_size=64_000), "run")


def test_the_callback_gets_each_row_of_metrics_once_it_is_saved():
    rows, saved = [], []

    def on_metrics(row):
        rows.append(row)
        saved.append(len(Path("run/metrics.csv").read_text().splitlines()) - 1)

    train(tiny(), "run", quiet=True, on_metrics=on_metrics)
    assert rows == read_checkpoint(Path("run", LAST)).about["metrics"]
    assert saved == [1, 2, 3]


def test_a_player_object_that_the_config_does_not_name_is_refused():
    with pytest.raises(ValueError, match="players has 'mine'"):
        train(tiny(), "run", players={"mine": Scripted.parse("simple")})
