import csv
import errno
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from paths import FIXTURES, REPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_support import LEAGUE, STAGE, tiny, tiny_file

import agents
from agents.models.checkpoints import LAST, read_checkpoint
from agents.training import folder, train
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
    assert {name.split(".")[0] for name in ours} == {"actor", "critic", "optimiser", "league", "deal_counts"}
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


@pytest.mark.parametrize("write", range(10))
def test_a_run_that_dies_during_any_write_resumes_to_the_same_end(unbroken, tmp_path, monkeypatch, write):
    fail_at_write(monkeypatch, write, Killed())
    with pytest.raises(Killed):
        train(tiny(**LEAGUE), tmp_path, quiet=True)
    train(tiny(**LEAGUE), tmp_path, resume=True, quiet=True)
    assert_same_run(tmp_path, unbroken)


def test_an_overlapped_run_resumes_to_the_same_end(tmp_path):
    def stop(_):
        raise Killed

    config = tiny(overlap=True, **LEAGUE)
    train(config, tmp_path / "unbroken", quiet=True)
    with pytest.raises(Killed):
        train(config, tmp_path / "broken", quiet=True, on_checkpoint=stop)
    train(config, tmp_path / "broken", resume=True, quiet=True)
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


def started(tmp_path):
    """A real process that has written its first checkpoint."""
    out = tmp_path / "my run"
    command = [sys.executable, REPO / "train.py", "--config", tiny_file(tmp_path, **LEAGUE), "--out", out]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not (out / LAST).exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process, out


def test_kill_9_then_resume(unbroken, tmp_path):
    process, out = started(tmp_path)
    process.kill()
    process.communicate()
    assert not (out / "evaluation.json").exists()
    assert main(["train", "--resume", "--out", str(out)]) == 0
    assert_same_run(out, unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_a_command_that_resumes(tmp_path, number):
    process, out = started(tmp_path)
    process.send_signal(number)
    *_, saved, command = process.communicate()[1].splitlines()
    assert process.returncode == 128 + number
    assert f"Saved at step {read_checkpoint(out / LAST).about['steps']}" in saved
    assert main(shlex.split(command)[1:]) == 0
    assert len(metrics(out)) == 3


def test_a_full_disk_is_named_and_leaves_the_earlier_checkpoint_good(unbroken, tmp_path, monkeypatch):
    def fill_disk(_):
        fail_at_write(monkeypatch, 0, OSError(errno.ENOSPC, "No space left on device"))

    with pytest.raises(OSError, match=r"cannot write .*No space left on device; the earlier one is intact"):
        train(tiny(**LEAGUE), tmp_path, quiet=True, on_checkpoint=fill_disk)
    assert read_checkpoint(tmp_path / LAST).about["steps"] == STAGE
    assert not list(tmp_path.glob(".*.partial"))
    train(tiny(**LEAGUE), tmp_path, resume=True, quiet=True)
    assert_same_run(tmp_path, unbroken)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write to the folder"):
        train(tiny(), tmp_path / "file" / "run")


def test_a_run_folder_cannot_make_resume_import_code(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    (tmp_path / "run").mkdir()
    folder.write_config(tmp_path / "run", tiny(opponent="planted:Player"))
    assert main(["train", "--resume", "--out", "run"]) == 2
    assert "may not import code" in capsys.readouterr().err
    assert not (tmp_path / "imported").exists()


def test_a_version_1_run_folder_plays_and_resumes(tmp_path):
    out = shutil.copytree(FIXTURES / "run_v1", tmp_path / "run")
    earlier = metrics(out)
    assert agents.evaluate(agents.load(out), "random", matches=2)["matches"] == 2
    assert main(["train", "--resume", "--out", str(out)]) == 0
    assert metrics(out)[:1] == earlier
    assert len(metrics(out)) == 3
    assert json.loads((out / "evaluation.json").read_text())["format"] == 1
