"""Tournaments and sweeps on a Ray of two nodes on loopback. The head has no CPUs, so all work is done elsewhere."""

import csv
import ipaddress
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import torch
from paths import REPO
from scale_support import OWN_NETWORK, TINY, figures_of, same_weights

import agents
from agents import cluster
from agents.models.checkpoints import read_checkpoint, save_checkpoint
from agents.models.networks import CardNet
from agents.sweep.run import Sweep
from agents.tournament.round_robin import Tournament
from agents.training import train
from agents.training.folder import read_config
from gin_app.cli import main
from gin_env.encodings import ENCODINGS

pytestmark = pytest.mark.skipif(not cluster.has_ray(), reason="Ray is not installed")

OWN_PLAYERS = """
import os, signal
from pathlib import Path

class Plain:
    def act(self, view):
        return int(view.action_mask().nonzero()[0][-1])

class DiesOnce(Plain):
    def __init__(self):
        self.driver, self.note = os.getpid(), Path("died").absolute()

    def act(self, view):
        if os.getpid() != self.driver and not self.note.exists():
            self.note.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act(view)

class Cheat:
    def act(self, view):
        return 107
"""


class TwoNodes:
    def __init__(self):
        from ray.cluster_utils import Cluster

        self.cluster = Cluster(enable_token_auth=False)  # A token would be written to the home folder.

    def start(self):
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
        self.cluster.add_node(num_cpus=0, include_dashboard=False, _system_config=quick)
        self.second = self.cluster.add_node(num_cpus=2)

    def kill_and_replace_the_second(self):
        self.cluster.remove_node(self.second, allow_graceful=False)
        self.second = self.cluster.add_node(num_cpus=2)


@pytest.fixture(scope="module")
def nodes():
    # Not pytest's folder: the paths of Ray's sockets must be short.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        pytest.MonkeyPatch.context() as patch,
        cluster.loopback_only(),
    ):
        patch.setenv("RAY_TMPDIR", scratch)
        two = TwoNodes()
        try:
            two.start()
            with cluster.connected(two.cluster.address):
                yield two
        finally:
            two.cluster.shutdown()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's folder, which no worker has on its path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_players.py").write_text(OWN_PLAYERS)
    save_checkpoint(Path("net.safetensors"), CardNet("features", (48, 24)), {})
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Beside Ray's processes, Torch's threads would mostly wait for each other.
    yield tmp_path
    torch.set_num_threads(threads)
    sys.modules.pop("my_players", None)


def command(*arguments, **variables):
    line = [sys.executable, "-m", "gin_app", *arguments]
    done = subprocess.run(line, capture_output=True, text=True, timeout=280, env=os.environ | variables, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_ray_uses_loopback_alone_and_runs_no_dashboard(nodes):
    import psutil  # Ray brings its own.
    import ray

    assert [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]] == ["127.0.0.1"] * 2
    started = [each for node in nodes.cluster.list_all_nodes() for each in node.all_processes.values()]
    assert not any("dashboard" in node.all_processes for node in nodes.cluster.list_all_nodes())
    sockets = [each for (info,) in started for each in psutil.Process(info.process.pid).net_connections()]
    hosts = {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end}
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


def test_players_travel_and_a_killed_worker_loses_nothing(nodes, home):
    tournament = Tournament(["net.safetensors", "my_players:DiesOnce", "simple"], matches=6, seed=3, sample=True)
    alone = tournament.play(ray=False)
    Path("net.safetensors").unlink()
    Path("my_players.py").unlink()
    assert not Path("died").exists()
    assert tournament.play(ray=True) == alone
    assert Path("died").exists()


def test_a_players_mistake_reads_as_in_one_process(nodes, home):
    tournament, messages = Tournament(["my_players:Cheat", "simple"], matches=2, threads=64), []
    for ray in (False, True):
        with pytest.raises(ValueError, match="made no legal move") as caught:
            tournament.play(ray)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_player_that_cannot_travel_is_named_or_else_played_here(home, monkeypatch):
    player = agents.load("my_players:Plain")
    player.lock = threading.Lock()
    tournament = Tournament([player, "simple"], matches=2)
    with pytest.raises(TypeError, match="Plain cannot be sent"):
        tournament.play(ray=True)
    monkeypatch.setattr(Tournament, "worth_ray", lambda self, cores: True)
    assert tournament.play() == tournament.play(ray=False)


def test_a_killed_node_loses_no_block(nodes):
    tournament, done = Tournament(["simple", "heuristic", "heuristic(knock_at=5)"], matches=8200), []

    def on_progress(matches):
        if not done:
            nodes.kill_and_replace_the_second()
        done.append(matches)

    assert tournament.play(ray=True, on_progress=on_progress) == tournament.play(ray=False)
    assert sum(done) == 3 * 8200


def test_a_sweep_survives_a_killed_node_and_equals_one_process(nodes, home):
    names = 'opponent = ["net.safetensors", "my_players:Plain"]\nwarm_start = "net.safetensors"\nself_play = 0.3'
    Path("sweep.toml").write_text(f"seeds = [4, 5]\n{TINY}{names}")
    sweep, steps = Sweep("sweep.toml"), {}
    for trial in sweep.trials:
        train(trial.config, Path("alone", trial.name), quiet=True)
    Path("net.safetensors").unlink()
    Path("my_players.py").unlink()

    def on_checkpoint(run):
        if not steps:
            nodes.kill_and_replace_the_second()
        steps.setdefault(run.name, []).append(read_checkpoint(run / "last.safetensors").about["steps"])

    summary = sweep.run("out", on_checkpoint=on_checkpoint)
    for trial, outcome in zip(sweep.trials, summary["settings"][0]["runs"], strict=True):
        run, alone = Path("out", trial.name), Path("alone", trial.name)
        assert outcome["error"] is None
        assert steps[trial.name] == [512, 1024, 1536, 1536]  # It went on from its checkpoint, not from the start.
        assert same_weights(run / "last.safetensors", alone / "last.safetensors")
        assert figures_of(run) == figures_of(alone)
        assert outcome["evaluation"] == json.loads((run / "evaluation.json").read_text())
        assert read_config(run) == trial.config
        assert {file.name for file in run.iterdir()} == {file.name for file in alone.iterdir()} - {".lock"}


def test_a_sweep_trains_an_own_network_on_its_own_encoding(nodes, home):
    Path("my_net.py").write_text(OWN_NETWORK)
    Path("sweep.toml").write_text(f'{TINY}policy = "my_net:Net"\nobservation = "my-hand"')
    try:
        sweep = Sweep("sweep.toml")
        train(sweep.trials[0].config, "alone", quiet=True)
        Path("my_net.py").unlink()
        assert sweep.run("out")["settings"][0]["runs"][0]["error"] is None
    finally:
        sys.modules.pop("my_net", None)
        ENCODINGS.pop("my-hand", None)
    assert same_weights("out/setting1-seed0/last.safetensors", "alone/last.safetensors")
    assert figures_of(Path("out/setting1-seed0")) == figures_of(Path("alone"))


def test_a_sweep_stopped_by_a_full_disk_resumes_and_a_bad_trial_spoils_no_other(nodes, home, capsys):
    Path("sweep.toml").write_text(f'{TINY}warm_start = "net.safetensors"\n[grid]\nwidths = [[48, 24], [8]]')
    sweep, good = Sweep("sweep.toml"), Path("out/setting1-seed0")

    def fill_up(run):
        raise OSError("No space left on device")

    with pytest.raises(OSError, match=r"^No space left on device$"):
        sweep.run("out", on_checkpoint=fill_up)
    assert read_checkpoint(good / "last.safetensors").about["steps"] == 512
    capsys.readouterr()

    assert main(["sweep", "sweep.toml", "--out", "out", "--resume"]) == 2
    printed = capsys.readouterr()
    assert "512 steps" not in printed.err
    assert "1 of 2 trials failed; setting2-seed0: " in printed.err
    assert "has widths = (48, 24), but this run has widths = (8,)" in printed.err
    assert printed.out == Path("out/summary.txt").read_text()
    rows = list(csv.DictReader(Path("out/summary.csv").read_text().splitlines()))
    assert [bool(row["error"]) for row in rows] == [False, True]
    train(sweep.trials[0].config, Path("alone"), quiet=True)
    assert same_weights(good / "last.safetensors", "alone/last.safetensors")
    assert float(rows[0]["points_per_deal"]) == figures_of(Path("alone"))["points_per_deal"]


def test_the_command_joins_a_cluster_by_address_or_starts_its_own(nodes, home):
    arguments = ("tournament", "simple", "heuristic", "--matches", "2100", "--json")
    alone = Tournament(["simple", "heuristic"], matches=2100).play(ray=False)
    assert command(*arguments, "--address", nodes.cluster.address) == alone
    scratch = tempfile.mkdtemp()
    try:
        assert command(*arguments, "--ray", RAY_TMPDIR=scratch) == alone
        logs = {file.name for file in Path(scratch, "ray/session_latest/logs").iterdir()}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    assert "raylet.out" in logs
    assert "dashboard.log" not in logs


def test_the_rllib_example_trains_with_no_illegal_move(nodes, home, capsys):
    pytest.importorskip("ray.rllib.algorithms.ppo", reason="RLlib is not installed", exc_type=ImportError)
    runpy.run_path(str(REPO / "examples/rllib_masking.py"))["main"](2000)
    assert "2,000 steps: return" in capsys.readouterr().out
