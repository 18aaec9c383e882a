import csv
import errno
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from unittest import mock

import pytest
import torch
from paths import FIXTURES, REPO
from resume_support import stopped
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_support import LEAGUE, STAGE, no_pictures, tiny, tiny_file  # noqa: F401

import agents
from agents.models.checkpoints import LAST, read_checkpoint
from agents.training import Config, folder, train
from agents.training.algorithms.ppo import PPO
from agents.training.learner import Learner
from gin_app.cli import main


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    train(tiny(**LEAGUE), out, quiet=True)
    return out


def metrics(run):
    rows = csv.DictReader((run / "metrics.csv").read_text().splitlines())
    return [{key: row[key] for key in row.keys() - {"seconds", "time", "steps_per_second"}} for row in rows]


def assert_same_run(run, other):
    ours, theirs = read_checkpoint(run / LAST).tensors, read_checkpoint(other / LAST).tensors
    assert {name.split(".")[0] for name in ours} >= {"actor", "critic", "state_dict", "league", "envs", "generators"}
    assert ours.keys() == theirs.keys()
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
    assert metrics(run) == metrics(other)
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("win_rate")
    assert [event.step for event in events] == [STAGE, 2 * STAGE, 3 * STAGE]


def fail_at_write(monkeypatch, number, error):
    """Every file is synced just before it takes its name."""
    calls = iter(range(1000))

    def sync(descriptor):
        if next(calls) == number:
            os.ftruncate(descriptor, 10)
            raise error

    monkeypatch.setattr(os, "fsync", sync)


@pytest.mark.parametrize("write", range(7))
@pytest.mark.slow
def test_a_run_that_dies_during_any_write_resumes_to_the_same_end(unbroken, tmp_path, monkeypatch, write):
    fail_at_write(monkeypatch, write, Killed())
    with pytest.raises(Killed):
        train(tiny(**LEAGUE), tmp_path, quiet=True)
    train(tiny(**LEAGUE), tmp_path, resume=True, quiet=True)
    assert_same_run(tmp_path, unbroken)


@pytest.mark.slow
def test_kill_9_then_resume(unbroken, tmp_path):
    out = tmp_path / "run"
    command = [sys.executable, REPO / "train.py", "--config", tiny_file(tmp_path, **LEAGUE), "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (out / LAST).exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        process.kill()
    assert not (out / "evaluation.json").exists()
    assert main(["train", "--resume", "--out", str(out)]) == 0
    assert_same_run(out, unbroken)


def test_a_signal_saves_and_prints_a_command_that_resumes(unbroken, tmp_path, monkeypatch, capsys):
    out, learn = tmp_path / "my run", PPO.learn

    def signalled(self, progress):
        signal.raise_signal(signal.SIGTERM)
        return learn(self, progress)

    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(PPO, "learn", signalled)
        main(["train", "--config", tiny_file(tmp_path, **LEAGUE), "--out", str(out)])
    assert stop.value.code == 128 + signal.SIGTERM
    *_, saved, command = capsys.readouterr().err.splitlines()
    assert "Saved at step 128" in saved
    assert main(shlex.split(command)[1:]) == 0
    assert_same_run(out, unbroken)


def test_the_curve_in_tensorboard_is_whole_after_the_clock_is_set_back(unbroken, tmp_path):
    with pytest.raises(Killed):
        train(tiny(**LEAGUE), tmp_path, quiet=True, on_checkpoint=mock.Mock(side_effect=Killed))
    (events,) = (tmp_path / "tensorboard").iterdir()
    events.rename(events.with_name(events.name.replace("tfevents.", "tfevents.9")))
    train(tiny(**LEAGUE), tmp_path, resume=True, quiet=True)
    assert_same_run(tmp_path, unbroken)


def test_a_full_disk_is_named_and_leaves_the_earlier_checkpoint_good(unbroken, tmp_path, monkeypatch):
    full = mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    message = r"cannot write .*No space left on device; the earlier one is intact"
    with monkeypatch.context() as patch, pytest.raises(OSError, match=message):
        train(tiny(**LEAGUE), tmp_path, quiet=True, on_checkpoint=lambda _: patch.setattr(os, "fsync", full))
    assert read_checkpoint(tmp_path / LAST).about["steps"] == STAGE
    assert not list(tmp_path.glob(".*.partial"))
    train(tiny(**LEAGUE), tmp_path, resume=True, quiet=True)
    assert_same_run(tmp_path, unbroken)


def test_a_folder_in_which_no_run_began_does_not_resume_as_the_default_run(tmp_path, capsys):
    assert main(["train", "--resume", "--out", str(tmp_path)]) == 2
    assert "there is no run to resume" in capsys.readouterr().err


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write to the folder"):
        train(tiny(), tmp_path / "file" / "run")


@pytest.mark.parametrize("key", ["opponent", "policy", "algorithm"])
def test_a_run_folder_cannot_make_resume_import_code(tmp_path, monkeypatch, capsys, key):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    (tmp_path / "run").mkdir()
    folder.write_config(tmp_path / "run", Config.from_dict({key: "planted:Class"}))
    assert main(["train", "--resume", "--out", "run", "--threads", "2"]) == 2
    assert "may not import code" in capsys.readouterr().err
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(("name", "rows"), [("run_v1", 3), ("run_v1_mmd", 2), ("run_v1_dqn", 2)])
def test_a_released_run_folder_plays_and_resumes_with_its_optimiser(tmp_path, name, rows):
    out = shutil.copytree(FIXTURES / name, tmp_path / "run")
    (earlier,) = metrics(out)
    assert agents.evaluate(agents.load(out), "random", matches=2)["matches"] == 2
    assert main(["train", "--resume", "--out", str(out)]) == 0
    assert {key: float(metrics(out)[0][key]) for key in earlier} == pytest.approx(
        {key: float(value) for key, value in earlier.items()}, abs=1e-6
    )
    assert len(metrics(out)) == rows
    counts = [each for key, each in read_checkpoint(out / LAST).tensors.items() if key.endswith(".step")]
    assert counts and all(each == 4 * rows for each in counts)


def test_a_released_run_keeps_the_deals_that_its_winning_chances_rest_on():
    saved = read_checkpoint(FIXTURES / "run_v1" / LAST)
    counts = Learner(folder.read_config(FIXTURES / "run_v1"), saved=saved).envs.chances.state_dict()["counts"]
    middle = counts.shape[1] // 2
    assert counts.sum() == 2  # There were four, and they have faded once, as they did at a reset then.
    assert (2 * counts[:, middle - 150 : middle + 151] == saved.arrays["deal_counts"][1:]).all()


def test_a_run_folder_with_checkpoints_of_format_2_plays_and_resumes(tmp_path):
    out = shutil.copytree(FIXTURES / "run_v2", tmp_path / "run")
    (earlier,) = metrics(out)
    assert agents.evaluate(agents.load(out), "random", matches=2)["matches"] == 2
    assert main(["train", "--resume", "--out", str(out)]) == 0
    first, last = metrics(out)
    assert (first, last["steps"]) == (earlier, "512")


def test_a_released_run_resumes_with_its_own_config_though_the_defaults_have_changed(tmp_path):
    out = shutil.copytree(FIXTURES / "run_v1_mmd", tmp_path / "run")
    sizes = {"tables": 32, "rollout": 4, "batch": 64, "widths": [4], "critic_widths": [4]}
    lengths = {"steps": 512, "checkpoint_every": 256, "selection_matches": 4, "final_matches": 4}
    config = Config(algorithm="mmd", opponent="self", kl=0.1, **sizes, **lengths)
    with pytest.raises(ValueError, match="cannot resume"):
        train(config.changed({"kl": 0.2}), out, resume=True, quiet=True)
    train(config, out, resume=True, quiet=True)
    assert read_checkpoint(out / LAST).about["config"]["optimizer"] == "adam"


def test_the_opponents_may_not_change_their_order(tmp_path):
    config = tiny(opponent=["random", "expert"])
    out = stopped(config, tmp_path)
    with pytest.raises(ValueError, match=r"in the order \['random', 'expert'\], so it cannot resume"):
        train(config.changed({"opponent": ["expert", "random"]}), out, resume=True, quiet=True)
