"""Whole sweeps, with each trial's worker played in this process or in a plain one. No Ray is started."""

import contextlib
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from paths import FIXTURES, REPO
from resume_support import Killed, contents, same_state
from scale_support import OWN_NETWORK, TINY

from agents import cluster
from agents.models.checkpoints import BEST, LAST, save_checkpoint
from agents.models.networks import CardNet
from agents.sweep import trial as worker
from agents.sweep.run import Sweep
from agents.training import folder, train
from gin_app.cli import main

on_ray = pytest.importorskip("agents.sweep.on_ray", reason="Ray is not installed", exc_type=ImportError)


@pytest.fixture(autouse=True)
def _without_a_cluster(tmp_path, monkeypatch):
    def run_trials(trials, inputs, out, on_checkpoint):
        for trial in trials:

            def send(files, trial=trial):
                with contextlib.chdir(tmp_path):
                    worker.bring_home(out / trial.name, files, trial.config)
                    on_checkpoint(out / trial.name)

            worker.run_trial(trial.config, inputs, worker.read_folder(out / trial.name), tmp_path, send)
        return {}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "connected", lambda address: contextlib.nullcontext())
    monkeypatch.setattr(on_ray, "run_trials", run_trials)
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


RESUME = ["sweep", "sweep.toml", "--out", "out", "--resume"]


@pytest.mark.parametrize("fate", ["changed", "deleted"])
def test_a_sweep_resumes_against_the_weights_that_it_began_with(halfway, capsys, fate):
    train(folder.read_config(halfway), "alone", quiet=True)
    rival(2) if fate == "changed" else Path("rival.safetensors").unlink()
    assert main(RESUME) == 0
    assert ("rival.safetensors has changed" in capsys.readouterr().err) == (fate == "changed")
    assert same_state(halfway, Path("alone"))
    assert folder.read_evaluation(halfway)["opponent"] == "rival.safetensors"


def test_a_trial_that_lost_its_last_checkpoint_is_left_as_it_is(halfway, capsys):
    (halfway / LAST).unlink()
    before = contents(halfway)
    assert main(RESUME) == 2
    assert f"{halfway / LAST} is missing" in capsys.readouterr().err
    assert contents(halfway) == before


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


def test_a_trial_on_a_numbered_gpu_reserves_one_and_uses_the_one_it_gets(monkeypatch, tmp_path):
    Path("sweep.toml").write_text('[grid]\ndevice = ["cpu", "cuda", "cuda:1"]\n[settings]\noverlap = true')
    sweep, given = Sweep("sweep.toml"), []
    monkeypatch.setattr(on_ray.ray, "nodes", lambda: [{"Alive": True, "Resources": {"CPU": 8}}])
    monkeypatch.setattr(on_ray.ray, "cluster_resources", lambda: {"CPU": 8})
    with pytest.raises(ValueError, match="needs a GPU"):
        on_ray._resources(sweep.trials)
    monkeypatch.setattr(on_ray.ray, "cluster_resources", lambda: {"CPU": 8, "GPU": 2})
    with pytest.warns(UserWarning, match="Ray chooses each trial's GPU"):
        assert on_ray._resources(sweep.trials) == [{"CPU": 2, "GPU": gpus} for gpus in (0, 1, 1)]
    monkeypatch.setattr(worker, "train", lambda config, *_, **__: given.append(config.device))
    on_ray.run_trials(sweep.trials, sweep.inputs, Path("out"), lambda run: None)
    assert given == ["cpu", "cuda", "cuda"]
    assert folder.read_config(Path("out/setting3-seed0")).device == "cuda:1"


WORKER = """
import pickle, sys
from pathlib import Path
from agents.sweep.trial import run_trial, write_folder
config, inputs, earlier = pickle.load(sys.stdin.buffer)
run_trial(config, inputs, earlier, Path.cwd(), lambda files, out=Path("run").absolute(): write_folder(out, files))
"""


def test_an_own_network_and_its_encoding_travel_and_resume(tmp_path, monkeypatch, capsys):
    from gin_env.encodings import ENCODINGS

    def forget():
        sys.modules.pop("my_net", None)
        ENCODINGS.pop("my-hand", None)

    monkeypatch.syspath_prepend(tmp_path)
    Path("my_net.py").write_text(OWN_NETWORK)
    Path("sweep.toml").write_text(f'{TINY}policy = "my_net:Net"\nobservation = "my-hand"\nself_play = 0.5')
    try:
        sweep, run = Sweep("sweep.toml"), Path("out/setting1-seed0")
        with pytest.raises(Killed):
            sweep.run("out", on_checkpoint=kill)
        Path("afar").mkdir()
        parcel = pickle.dumps((sweep.trials[0].config, sweep.inputs, worker.read_folder(run)))
        environment = os.environ | {"PYTHONPATH": str(REPO)}
        subprocess.run([sys.executable, "-c", WORKER], input=parcel, cwd="afar", env=environment, check=True)

        forget()
        assert main(["train", "--resume", "--out", str(run)]) == 2
        assert "--network" in capsys.readouterr().err
        assert "my_net" not in sys.modules
        assert main(["train", "--resume", "--out", str(run), "--network", "my_net:Net"]) == 0
    finally:
        forget()
    assert same_state(run, Path("afar/run"))
    assert folder.read_evaluation(run)["points_per_deal"] == folder.read_evaluation(Path("afar/run"))["points_per_deal"]
