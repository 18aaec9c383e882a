"""Tournaments and sweeps on a Ray of two nodes on loopback. The head has no CPUs, so all work is done elsewhere."""

import importlib
import ipaddress
import json
import os
import re
import runpy
import shutil
import signal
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
from agents.sweep import Sweep
from agents.tournament.round_robin import Tournament
from agents.training import Interrupted, train
from agents.training.folder import read_config
from gin_app.cli import main
from gin_env.encodings import ENCODINGS, encoding, register_encoding

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not cluster.has_ray(), reason="Ray is not installed")]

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

class Seeded(Plain):
    def __init__(self):
        self.seed = os.urandom(8).hex()

    def act(self, view):
        print(self.seed)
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


def test_each_half_has_an_instance_with_its_own_random_state(nodes, home, capsys):
    Tournament(["my_players:Seeded", "simple", "random"], "five_deals(deals=1)", matches=2).play(ray=True)
    assert len(set(re.findall("^[0-9a-f]{16}$", capsys.readouterr().err, re.MULTILINE))) == 4


def test_a_checkpoints_own_network_and_its_encoding_travel(nodes, home):
    Path("my_net.py").write_text(OWN_NETWORK)
    try:
        kind = importlib.import_module("my_net").Net
        agents.save(kind(encoding("my-hand")), "own.safetensors", observation="my-hand")
        Path("my_net.py").unlink()
        tournament = Tournament(["simple", "own.safetensors"], matches=6, network=kind)
        assert tournament.play(ray=True) == tournament.play(ray=False)
    finally:
        sys.modules.pop("my_net", None)
        ENCODINGS.pop("my-hand", None)


def test_an_encoding_whose_module_cannot_be_pickled_stops_no_player_from_being_packed(home):
    from agents.tournament.on_ray import _unpack, pack

    source = "import threading\nLOCK = threading.Lock()\ndef locked(view):\n    return [LOCK.locked()]"
    Path("my_lock.py").write_text(source)
    try:
        register_encoding("my-lock", 1, importlib.import_module("my_lock").locked)
        assert _unpack(pack(agents.load("simple"))).name == "simple"
    finally:
        sys.modules.pop("my_lock", None)
        ENCODINGS.pop("my-lock", None)


def test_a_later_tournament_has_the_encoding_that_replaced_an_earlier_one(nodes):
    class AsEncoded:
        observation = "my-order"

        def act_batch(self, observations, masks):
            return (observations * masks).argmax(1)

    results = []
    try:
        for order in (range(1, 109), range(108, 0, -1)):
            register_encoding("my-order", 108, lambda view, order=order: list(order), replace=True)
            tournament = Tournament([AsEncoded(), "random"], matches=6)
            results.append(tournament.play(ray=True))
            assert results[-1] == tournament.play(ray=False)
    finally:
        ENCODINGS.pop("my-order", None)
    assert results[0] != results[1]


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


def test_a_sweep_takes_the_users_files_along_survives_a_killed_node_and_equals_one_process(nodes, home):
    shutil.copy(REPO / "examples/stdio_bot.py", "bot.py")
    Path("my_net.py").write_text(OWN_NETWORK)
    settings = 'policy = "my_net:Net"\nobservation = "my-hand"\njudges = ["simple"]\n'
    settings += 'opponent = ["net.safetensors", "my_players:Plain", "run:python bot.py"]\n'
    Path("sweep.toml").write_text(f'{TINY}{settings}[[variants]]\n[[variants]]\nwarm_start = "net.safetensors"')
    run, alone, steps = Path("out/setting1-seed0"), Path("alone"), []

    def on_checkpoint(run):
        if not steps:
            nodes.kill_and_replace_the_second()
        steps.append(read_checkpoint(run / "last.safetensors").about["steps"])

    try:
        sweep = Sweep("sweep.toml")
        train(sweep.trials[0].config, alone, quiet=True)
        for name in ("net.safetensors", "my_players.py", "my_net.py"):
            Path(name).unlink()
        good, bad = (
            setting["runs"][0] for setting in sweep.run("out", on_checkpoint=on_checkpoint, jobs=1)["settings"]
        )
        assert read_config(run) == sweep.trials[0].config
    finally:
        sys.modules.pop("my_net", None)
        ENCODINGS.pop("my-hand", None)
    assert good["error"] is None
    assert "my_net:Net" in bad["error"]
    assert steps == [512, 1024, 1536, 1536]  # It went on from its checkpoint, not from the start.
    assert same_weights(run / "last.safetensors", alone / "last.safetensors")
    assert figures_of(run) == figures_of(alone)
    assert good["evaluation"] == json.loads((run / "evaluation.json").read_text())
    assert {file.name for file in run.iterdir()} == {file.name for file in alone.iterdir()} - {".lock"}


def test_a_signal_while_ray_waits_stops_a_sweep_with_its_summary(nodes, home):
    Path("sweep.toml").write_text(f"{TINY}widths = [8]\n[[variants]]\n[[variants]]\nminutes = 10")
    signalling = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM))

    def on_checkpoint(run):
        if run.name == "setting2-seed0" and signalling.ident is None:
            signalling.start()

    with pytest.raises(Interrupted) as caught:
        Sweep("sweep.toml").run("out", on_checkpoint=on_checkpoint, jobs=1)
    assert caught.value.signal == signal.SIGTERM
    assert caught.value.figures == json.loads(Path("out/summary.json").read_text())


@pytest.mark.parametrize(("device", "cause"), [("cuda", "this Ray has none"), ("cuda:1", "Ray chooses each trial's")])
def test_a_gpu_that_ray_cannot_give_is_refused(nodes, home, device, cause):
    Path("sweep.toml").write_text(f'[settings]\ndevice = "{device}"')
    with pytest.raises(ValueError, match=cause):
        Sweep("sweep.toml").run("out")


def test_a_command_takes_an_address_or_starts_its_own_ray(nodes, home, capsys):
    arguments = ("tournament", "simple", "heuristic", "--matches", "20", "--json")
    assert main([*arguments, "--address", nodes.cluster.address]) == 2
    assert "already connected" in capsys.readouterr().err
    scratch = tempfile.mkdtemp()
    try:
        figures = command(*arguments, "--ray", RAY_TMPDIR=scratch)
        logs = {file.name for file in Path(scratch, "ray/session_latest/logs").iterdir()}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    assert figures == Tournament(["simple", "heuristic"], matches=20).play(ray=False)
    assert "raylet.out" in logs
    assert "dashboard.log" not in logs


def test_the_rllib_example_trains_with_no_illegal_move(nodes, home, capsys):
    pytest.importorskip("ray.rllib.algorithms.ppo", reason="RLlib is not installed", exc_type=ImportError)
    runpy.run_path(str(REPO / "examples/rllib_masking.py"))["main"](2000)
    assert "2,000 steps: return" in capsys.readouterr().out


def test_the_rllib_example_gives_each_environment_of_each_runner_its_own_cards():
    contexts = pytest.importorskip("ray.rllib.env.env_context", reason="RLlib is not installed", exc_type=ImportError)
    own_cards = runpy.run_path(str(REPO / "examples/rllib_masking.py"))["OwnCards"]
    hands = set()
    for runner in (1, 2):
        env = own_cards(contexts.EnvContext({}, worker_index=runner))
        for place in range(4):
            env.reset(seed=runner + place)
            hands.add(env.unwrapped.view().hand)
    assert len(hands) == 8
