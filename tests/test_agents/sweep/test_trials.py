"""Whole sweeps without Ray. tests/test_agents/test_ray.py has those on it."""

import csv
import json
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch
from paths import FIXTURES
from resume_support import Killed, contents, same_state
from scale_support import OWN_NETWORK, TINY, figures_of

from agents import cluster
from agents.models.checkpoints import BEST, LAST, read_checkpoint, save_checkpoint
from agents.models.networks import CardNet
from agents.sweep import Sweep
from agents.sweep.trials import MAX_TRIALS
from agents.sweep.workers import Ended, Workers, run_trials
from agents.training import folder, train
from gin_app.cli import main
from gin_env.encodings import ENCODINGS

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _without_ray(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "has_ray", lambda: False)
    monkeypatch.setattr("agents.training.metrics._as_picture", lambda rows, title: b"")


def kill(run):
    raise Killed


def rival(seed):
    torch.manual_seed(seed)
    save_checkpoint(Path("rival.safetensors"), CardNet("features", (8,)), {})


@pytest.fixture
def halfway():
    rival(1)
    Path("sweep.toml").write_text(f'{TINY}widths = [8]\nopponent = "rival.safetensors"')
    sweep = Sweep("sweep.toml")
    with pytest.raises(Killed):
        sweep.run("out", on_checkpoint=kill)
    return Path("out/setting1-seed0")


RESUME = ["sweep", "sweep.toml", "--out", "out", "--resume", "--jobs", "1"]


@pytest.mark.parametrize("fate", ["changed", "deleted"])
def test_a_sweep_resumes_against_the_weights_that_it_began_with(halfway, capsys, fate):
    train(folder.read_config(halfway), "alone", quiet=True)
    rival(2) if fate == "changed" else Path("rival.safetensors").unlink()
    assert main(RESUME) == 0
    assert ("rival.safetensors has changed" in capsys.readouterr().err) == (fate == "changed")
    assert same_state(halfway, Path("alone"))
    assert folder.read_evaluation(halfway)["opponent"] == "rival.safetensors"


def test_a_setting_that_failed_before_any_checkpoint_can_be_corrected():
    def run(*variants):
        Path("sweep.toml").write_text(TINY + "".join(f"\n[[variants]]\n{each}" for each in variants))
        return [each["runs"][0]["error"] for each in Sweep("sweep.toml").run("out", resume=True, jobs=1)["settings"]]

    done, failed = run("widths = [8]", 'opponent = "self"\nrollout = 2')
    assert done is None and "at least 3" in failed
    before = contents(Path("out/setting1-seed0"))
    assert run("widths = [8]", 'opponent = "self"\nrollout = 4') == [None, None]
    assert folder.read_config(Path("out/setting2-seed0")).rollout == 4
    assert contents(Path("out/setting1-seed0")) == before
    with pytest.raises(ValueError, match="has rollout = 4, so it cannot resume with 8"):
        run("widths = [8]", 'opponent = "self"\nrollout = 8')


def test_a_corrected_setting_reads_its_weights_again_and_can_be_stopped_between_seeds():
    rival(1)
    text = f'seeds = [0, 1]\n{TINY}warm_start = "rival.safetensors"\nwidths = '
    Path("sweep.toml").write_text(f"{text}[4]")
    assert main(RESUME) == 2
    save_checkpoint(Path("rival.safetensors"), CardNet("features", (6,)), {})
    Path("sweep.toml").write_text(f"{text}[6]")
    with pytest.raises(Killed):
        Sweep("sweep.toml", "out").run("out", resume=True, on_checkpoint=kill, jobs=1)
    assert main(RESUME) == 0


def test_a_trial_that_lost_its_last_checkpoint_is_left_as_it_is(halfway, capsys):
    (halfway / LAST).unlink()
    before = contents(halfway)
    assert main(RESUME) == 2
    assert f"{halfway / LAST} is missing" in capsys.readouterr().err
    assert contents(halfway) == before


def test_another_run_in_a_trials_folder_is_refused_and_left_as_it_is(halfway, capsys):
    folder.write_config(halfway, folder.read_config(halfway).changed({"entropy": 0.5}))
    before = contents(halfway)
    assert main(RESUME) == 2
    assert f"the run in {Path.cwd()}/{halfway} has entropy = 0.5" in capsys.readouterr().err
    assert contents(halfway) == before


def test_the_largest_sweep_can_be_resumed():
    Path("sweep.toml").write_text(f"seeds = {list(range(MAX_TRIALS))}\n{TINY}widths = [8]")
    with pytest.raises(Killed):
        Sweep("sweep.toml").run("out", on_checkpoint=kill, jobs=1)
    assert len(Sweep("sweep.toml", "out").trials) == MAX_TRIALS


def test_a_trials_damaged_files_are_rebuilt_and_named(halfway, capsys):
    for name in (BEST, f".{LAST}.1234.partial"):
        (halfway / name).write_text("half")
    assert main(RESUME) == 0
    (halfway / "evaluation.json").write_text("")
    assert main(RESUME) == 0
    said = capsys.readouterr().err
    assert [f"{halfway / name} is damaged" in said for name in (BEST, "evaluation.json")] == [True, True]
    assert folder.read_evaluation(halfway)["matches"] == 20
    assert not list(halfway.glob(".*.partial"))
    whole = contents(halfway)
    for name in ("config.json", "metrics.csv"):
        (halfway / name).unlink()
    assert main(RESUME) == 0
    assert contents(halfway) == whole


def test_a_first_release_sweep_trains_on_for_the_minutes_that_it_began_with(capsys):
    out = shutil.copytree(FIXTURES / "sweep_v1", Path("out"))
    plan = json.loads((out / "sweep.json").read_text())
    for config in plan["trials"].values():
        config["minutes"] = 1e-6
    (out / "sweep.json").write_text(json.dumps(plan))
    Path("timed.toml").write_text("minutes = 1e-6")
    Path("sweep.toml").write_text('base = "timed.toml"\n' + (out / "sweep.toml").read_text())
    assert (main(RESUME), main(RESUME)) == (0, 0)
    assert "began with minutes = 1e-06" in capsys.readouterr().err
    assert folder.read_config(out / "setting1-seed1").minutes == 1e-6


def test_a_setting_added_to_a_released_sweep_must_have_the_defaults_that_the_others_have():
    out = shutil.copytree(FIXTURES / "sweep_v1", Path("out"))
    longer = (out / "sweep.toml").read_text().replace("[1e-3]", "[1e-3, 2e-3]")
    Path("sweep.toml").write_text(longer)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"began with the defaults of version 0\.1\.0"):
            Sweep("sweep.toml", resumes=out)
        Sweep(out / "sweep.toml").run(out, resume=True, jobs=1)  # This writes the plan in today's form.
    earlier = (
        'observation = "features-v1"\noptimizer = "adam"\ngae_lambda = 0.85\nentropy = 0.01\nknock_exploration = 0'
    )
    Path("sweep.toml").write_text(longer.replace("[settings]", f"[settings]\n{earlier}"))
    first, _, added, _ = (trial.config.to_dict() for trial in Sweep("sweep.toml", resumes=out).trials)
    assert {key for key in first if first[key] != added[key]} == {"learning_rate"}


def test_a_sweep_stopped_by_a_full_disk_resumes_and_a_bad_trial_spoils_no_other(capsys):
    rival(1)
    Path("sweep.toml").write_text(
        f'{TINY}warm_start = "rival.safetensors"\nobservation = "features"\n[grid]\nwidths = [[8], [4]]'
    )
    sweep, good = Sweep("sweep.toml"), Path("out/setting1-seed0")

    def fill_up(run):
        raise OSError("No space left on device")

    with pytest.raises(OSError, match=r"^No space left on device$"):
        sweep.run("out", on_checkpoint=fill_up, jobs=1)
    assert read_checkpoint(good / LAST).about["steps"] == 512

    assert main(RESUME) == 2
    printed = capsys.readouterr()
    assert "512 steps" not in printed.err
    assert "1 of 2 trials failed; setting2-seed0: " in printed.err
    assert "has widths = (8,), but this run has widths = (4,)" in printed.err
    assert printed.out == Path("out/summary.txt").read_text()
    rows = list(csv.DictReader(Path("out/summary.csv").read_text().splitlines()))
    assert [bool(row["error"]) for row in rows] == [False, True]
    assert float(rows[0]["points_per_deal"]) == figures_of(good)["points_per_deal"]


def test_a_signal_prints_the_finished_trials_and_the_command_that_goes_on(monkeypatch, capsys):
    def stop_in_the_second(run):
        if run.name.endswith("seed1"):
            signal.raise_signal(signal.SIGTERM)

    Path("sweep.toml").write_text(f"seeds = [0, 1]\n{TINY}widths = [8]")
    with monkeypatch.context() as patch:
        patch.setattr("gin_app.many_runs._show_progress", stop_in_the_second)
        assert main(["sweep", "sweep.toml", "--out", "out", "--jobs", "1", "--json"]) == 143
    printed = capsys.readouterr()
    first, second = json.loads(printed.out)["settings"][0]["runs"]
    assert (first["evaluation"]["matches"], second["error"]) == (20, "it did not finish")
    (again,) = (line for line in printed.err.splitlines() if "--resume" in line)
    assert main(shlex.split(again)[1:]) == 0
    assert all(run["evaluation"] for run in json.loads(capsys.readouterr().out)["settings"][0]["runs"])
    assert "mean of 2 seeds" in Path("out/summary.txt").read_text()


def test_no_more_than_jobs_run_at_once_and_a_worker_that_always_dies_is_given_up():
    class Dying(Workers):
        def start(self, trial):
            running.append(trial)
            started.append((trial.name, len(running)))

        def wait(self):
            trial = running.pop(0)
            return [Ended(trial, "killed", died=True) if trial.config.seed == 1 else Ended(trial)]

        def close(self):
            assert not running

    running, started = [], []
    Path("sweep.toml").write_text("seeds = [0, 1, 2, 3]")
    assert run_trials(Sweep("sweep.toml").trials, Dying(None, None, None), 2) == {"setting1-seed1": "killed"}
    assert max(count for _, count in started) == 2
    assert len(started) == 4 + cluster.RETRIES


KILLED_ONCE = """
import os
class Frail(Net):
    def forward(self, observations):
        if os.path.exists("out/setting1-seed0/last.safetensors") and os.path.exists("doom") and os.getpid() != {}:
            os.rename("doom", "died")
            os.kill(os.getpid(), 9)
        return super().forward(observations)
"""


def test_processes_have_the_users_code_and_outlive_a_kill(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_net.py").write_text(OWN_NETWORK + KILLED_ONCE.format(os.getpid()))
    Path("doom").touch()
    own = 'policy = "my_net:Frail"\nobservation = "my-hand"'
    Path("sweep.toml").write_text(f"seeds = [0, 1]\n{TINY}{own}")
    try:
        sweep = Sweep("sweep.toml")
        summary = sweep.run("out", jobs=2)
        assert [run["error"] for run in summary["settings"][0]["runs"]] == [None, None]
        assert Path("died").exists()
        train(sweep.trials[0].config, "alone", quiet=True)
        assert same_state(Path("out/setting1-seed0"), Path("alone"))
        assert figures_of(Path("out/setting1-seed0")) == figures_of(Path("alone"))
    finally:
        sys.modules.pop("my_net", None)
        ENCODINGS.pop("my-hand", None)
