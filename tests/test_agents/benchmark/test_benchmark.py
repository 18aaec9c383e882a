"""The tracks' terms, and results on tracks whose budgets and matches are made small."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch
from paths import FIXTURES, REPO
from resume_support import Killed
from sb3_contrib import MaskablePPO

import agents
from agents.benchmark import TRACKS, Benchmark, score_players, scoring, tracks
from agents.models.checkpoints import BEST, LAST, save_checkpoint
from agents.models.networks import CardNet
from agents.sweep.seeds import across_seeds
from agents.training import Config, load_config, train
from gin_app.cli import main
from gin_app.reports.benchmark_table import benchmark_text
from gin_app.reports.run_groups import read_groups
from gin_env import encoding
from gin_env.sb3 import GinVecEnv

SMALL = "steps = 256\ntables = 16\nrollout = 8\nbatch = 64\nwidths = [8]\nselection_matches = 2\nfinal_matches = 2\n"


@pytest.fixture(autouse=True)
def _small_and_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scoring, "MATCHES", 20)
    monkeypatch.setattr("agents.training.metrics._as_picture", lambda rows, title: b"")


def written(text):
    Path("config.toml").write_text(text)
    return "config.toml"


def test_version_1_never_changes():
    assert [tuple(track) for track in TRACKS.values()] == [
        ("computer", "five_deals", "heuristic", 2_000_000, ("heuristic",), 4_001_000_000),
        ("seven", "seven_card", "self", 4_000_000, ("expert",), 4_002_000_000),
        ("eaai", "eaai", "self", 10_000_000, ("expert", "pretrained-v2"), 4_003_000_000),
        ("tiny", "tiny", "self", 1_000_000, (), 4_004_000_000),
    ]
    assert (tracks.VERSION, tracks.SEEDS, tracks.MATCHES) == (1, (1001, 1002, 1003, 1004, 1005), 10_000)


@pytest.mark.parametrize("track", TRACKS.values(), ids=TRACKS)
def test_what_a_config_leaves_out_is_the_tracks(track):
    Path("base.toml").write_text("seed = 3")
    configs = [trial.config for trial in Benchmark(track.name, written('base = "base.toml"')).trials]
    assert tuple(config.seed for config in configs) == tracks.SEEDS
    for config in configs:
        assert (str(config.rules), list(config.opponent)) == (track.rules, [track.trains_against])
        assert (config.steps, config.observation) == (track.steps, "planes-v1")


@pytest.mark.parametrize(
    ("track", "text", "cause"),
    [
        ("computer", 'rules = "eaai"', "is played under five_deals, not eaai"),
        ("eaai", "rules.gin_bonus = 20", "not eaai with gin_bonus=20"),
        ("computer", 'opponent = ["heuristic", "expert"]', "opponent = heuristic alone"),
        ("computer", "self_play = 0.5", "no snapshots"),
        ("seven", 'opponent = "expert"', "opponent = self alone"),
        ("seven", 'observation = "features"', "not features-v1"),
        ("computer", 'warm_start = "pretrained"', "warm_start cannot be set"),
        ("tiny", "steps = 1_000_001", "budget of 1,000,000 steps, not 1,000,001"),
        ("tiny", "minutes = 1", "minutes cannot be set"),
        ("tiny", "tables = 30_000\nrollout = 30", "updates of 900,000 steps pass"),
        ("tiny", "Seed = 4", "seed cannot be set"),
        ("tiny", 'policy = "own_nets:Recurrent"', "needs a network without memory"),
        ("tinny", "", "did you mean 'tiny'"),
    ],
)
def test_a_config_that_breaks_the_terms_gets_one_line_and_leaves_nothing(track, text, cause, capsys):
    assert main(["benchmark", track, "--config", written(text)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("computer", "give either --config"),
        ("computer simple --config a.toml", "give either --config"),
        ("computer simple --jobs 2", "--jobs is for training"),
        ("computer simple --no-ray", "--no-ray is for training"),
        ("computer --config a.toml --sample", "--sample is for players"),
        ("computer" + " simple" * 6, "1 to 5 players"),
        ("computer simple simpel", "did you mean 'simple'"),
        ("seven pretrained", "pretrained"),
    ],
)
def test_a_bad_command_gets_one_line(line, cause, capfd):
    assert main(["benchmark", *line.split()]) == 2
    (message,) = capfd.readouterr().err.splitlines()
    assert cause in message


@pytest.mark.slow
def test_five_seeds_resume_and_their_last_weights_score_the_same_as_outside_players(capfd):
    def kill_the_third(run):
        if run.name == "seed1003":
            raise Killed

    with pytest.raises(Killed):
        Benchmark("seven", written(SMALL)).run("out", on_checkpoint=kill_the_third, jobs=1)
    command = ["benchmark", "seven", "--config", "config.toml", "--out", "out", "--jobs", "1"]
    assert main(command) == 2
    assert main([*command, "--resume", "--set", "entropy=0.5"]) == 2
    assert main([*command, "--resume", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result == json.loads(Path("out/result.json").read_text())
    assert (result["track"], result["seeds"], result["steps"]) == ("seven", list(tracks.SEEDS), 256)
    assert (result["score"], result["score_ci"]) == across_seeds(result["scores"], "win_rate")
    outside = score_players("seven", [f"out/seed{seed}" for seed in tracks.SEEDS])
    assert outside["players"] == result["players"] == [f"out/seed{seed}/{LAST}" for seed in tracks.SEEDS]
    assert outside["scores"] == result["scores"]
    assert outside["breaches"] == result["breaches"] == []
    assert (outside["seeds"], outside["steps"]) == (result["seeds"], result["steps"])

    assert main(["report", "out", "--out", "report"]) == 0
    assert capfd.readouterr().out.splitlines()[1].split()[:6] == ["out", "seven_card", "expert", "last", "5", "256"]

    with pytest.raises(ValueError, match="out is a folder of runs; give each one's own folder, such as out/seed1001"):
        score_players("seven", ["out"])

    own_weights = Path("out/seed1003", LAST).read_bytes()
    shutil.copy(Path("out/seed1004", LAST), "out/seed1003")
    with pytest.raises(ValueError, match=r"1 of 5 seeds failed; seed1003: .* is of another run"):
        Benchmark("seven", "config.toml").run("out", resume=True)
    Path("out/seed1003", LAST).write_bytes(own_weights)

    Path("out/seed1002/score.json").unlink()
    benchmark = Benchmark("seven", "config.toml")
    benchmark.track = benchmark.track._replace(steps=200)  # As if an own algorithm had taken more than it should.
    with pytest.raises(ValueError, match=r"1 of 5 seeds failed; seed1002: .* 200 steps, and a run took 256"):
        benchmark.run("out", resume=True)


MINE = "from agents.training.algorithms.ppo import PPO\n\nclass Mine(PPO):\n    rate = 1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "breaches"),
    [
        ('"""A docstring."""  # Later.\n', []),
        ("Mine.rate = 2\n", ["the track trains every seed with the same code, but mine was edited"]),
    ],
    ids=["a comment", "code"],
)
@pytest.mark.filterwarnings("ignore:the module mine was edited")
def test_seeds_that_ran_different_code_are_not_comparable(edit, breaches, monkeypatch, request):
    def kill_before_the_last(run):
        if run.name == "seed1004" and (run / "evaluation.json").exists():
            raise Killed

    monkeypatch.syspath_prepend(Path.cwd())
    request.addfinalizer(lambda: sys.modules.pop("mine"))
    Path("mine.py").write_text(MINE)
    config = written(f'{SMALL}algorithm = "mine:Mine"')
    with pytest.raises(Killed):
        Benchmark("seven", config).run("out", on_checkpoint=kill_before_the_last, jobs=1)
    Path("mine.py").write_text(MINE + "Mine.rate = 4")  # It fails before it has saved anything, so it does not count.
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="1 of 5 seeds failed"):
        patch.setattr(sys.modules["mine"].Mine, "__init__", lambda self, *arguments, **options: 1 / 0)
        Benchmark("seven", config).run("out", resume=True, jobs=1)
    Path("mine.py").write_text(MINE + edit)
    assert Benchmark("seven", config).run("out", resume=True, jobs=1)["breaches"] == breaches
    assert [group.name for group in read_groups([Path("out")])] == ["out (not comparable)" if breaches else "out"]
    runs = sorted(Path("out").glob("seed*"))
    assert [group.name.endswith("(not comparable)") for group in read_groups(runs[:3])] == [True]
    for players in (runs, [shutil.copy(run / LAST, run.name) for run in runs]):
        assert [breach for breach in score_players("seven", players)["breaches"] if "code" in breach] == breaches

    Path("mine.py").write_text(MINE + "Mine.rate = 3")  # Nothing is left to train, so this changes nothing.
    assert Benchmark("seven", config).run("out", resume=True, jobs=1)["breaches"] == breaches


@pytest.mark.parametrize("code", [None, ["mine"], {"mine": 3}])
def test_a_damaged_record_of_code_is_named(code):
    about = {"config": Config().to_dict(), "steps": 1, "code": code}
    save_checkpoint(Path("net.safetensors"), CardNet("features", (8,)), about)
    with pytest.raises(ValueError, match=r"net\.safetensors is damaged"):
        score_players("computer", ["net.safetensors"])


def test_each_player_has_decks_of_its_own_and_eaai_also_shows_pretrained_v2(capfd):
    result = score_players("eaai", ["expert", "expert"])
    for opponent, mean in (("expert", result), ("pretrained-v2", result["also"]["pretrained-v2"])):
        figures = [agents.evaluate("expert", opponent, "eaai", 20, 4_003_000_000 + place) for place in (0, 1)]
        assert mean["scores"] == [each["win_rate"] for each in figures]
    assert main(["benchmark", "eaai", "pretrained"]) == 0
    printed = capfd.readouterr().out
    assert "wins against pretrained-v2" in printed
    assert "the track takes 5 seeds, not 1" in printed
    assert "not features-v4" in printed


@pytest.mark.parametrize(
    ("last", "sample", "cause"),
    [("4", False, None), ("4", True, "samples its moves"), ("0", False, "given twice"), ("copy", False, "given twice")],
)
def test_players_that_break_a_term_are_not_comparable(last, sample, cause):
    for seed in range(5):
        agents.save(torch.nn.Sequential(torch.nn.Linear(encoding("planes").size, 108)), str(seed), observation="planes")
    shutil.copy("0", "copy")
    breaches = score_players("computer", ["0", "1", "2", "3", last], sample=sample)["breaches"]
    assert [cause in breach for breach in breaches] == ([True] if cause else [])


@pytest.mark.parametrize(
    ("rules", "seeds", "cause"),
    [
        ("five_deals", (0, 1), None),
        ("five_deals", (0, 0), "given twice"),
        (["eaai", "classic"], (0, 1), "list of rules"),
    ],
)
def test_zips_are_told_apart_by_their_weights_and_may_not_have_drawn_their_rules(rules, seeds, cause):
    for place, seed in enumerate(seeds):
        MaskablePPO("MlpPolicy", GinVecEnv(2, rules=rules), seed=seed, n_steps=32 << place).save(f"{place}.zip")
    _, *breaches = score_players("computer", ["0.zip", "1.zip"])["breaches"]
    assert [cause in breach for breach in breaches] == ([True] if cause else [])


def test_an_object_may_not_stand_in_for_the_tracks_opponent():
    config = load_config(written(SMALL)).changed({"observation": "planes", "seed": 1001})
    train(config, "run", quiet=True, players={"heuristic": agents.load("expert")})
    _, breach = score_players("computer", ["run"])["breaches"]
    assert "not a player object of that name" in breach


@pytest.mark.parametrize(
    ("changes", "file", "cause"),
    [
        ({}, "", None),
        ({}, BEST, "not its best"),
        ({"opponent": "expert"}, "", "heuristic alone, not expert"),
        ({"rules": "eaai"}, "", "under five_deals, not eaai"),
        ({"steps": 512}, "", "a run took 512"),
        ({"seed": 7}, "", "seeds 1001 to 1005"),
        ({"warm_start": "first"}, "", "from nothing"),
        ({"seed": 1001, "entropy": 0.5}, "", "given twice"),
        ({"entropy": 0.5}, "", "these differ in entropy"),
        ({"threads": 2, "final_matches": 4}, "", None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*was trained")
def test_a_given_run_is_checked_against_every_term(changes, file, cause, monkeypatch):
    monkeypatch.setitem(TRACKS, "computer", TRACKS["computer"]._replace(steps=256))
    config = load_config(written(SMALL)).changed({"observation": "planes", "rules": "five_deals", "seed": 1001})
    train(config, "first", quiet=True)
    train(config.changed({"seed": 1002} | changes), "second", quiet=True)
    too_few, *others = score_players("computer", ["first", Path("second", file)])["breaches"]
    assert "takes 5 seeds" in too_few
    assert [cause in breach for breach in others] == ([True] if cause else [])


def test_a_signal_while_a_trained_seed_is_scored_prints_no_result(monkeypatch, capfd):
    def stopped(*arguments):
        return agents.evaluate(*arguments, on_progress=lambda _: signal.raise_signal(signal.SIGTERM))

    monkeypatch.setattr(scoring, "evaluate", stopped)
    assert main(["benchmark", "seven", "--config", written(SMALL), "--out", "out", "--jobs", "1", "--json"]) == 143
    printed = capfd.readouterr()
    assert not printed.out
    assert "--resume" in printed.err


def test_a_signal_keeps_the_scores_that_were_finished(monkeypatch, capfd):
    monkeypatch.setattr("gin_app.commands.benchmark._show_score", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(["benchmark", "computer", "expert", "simple", "--json"]) == 143
    result = json.loads(capfd.readouterr().out)
    assert (result["players"], result["interrupted"]) == (["expert"], True)
    assert "Interrupted" in benchmark_text(result)


@pytest.mark.parametrize("file", sorted(scoring.REFERENCES.glob("*.json")), ids=lambda file: file.stem)
def test_a_reference_has_five_seeds_and_a_config_that_keeps_the_terms(file):
    reference = json.loads(file.read_text())
    track = Benchmark(reference["track"], REPO / reference["config"]).track
    assert reference in scoring.references(track)
    assert len(reference["scores"]) == 5
    shown = f"{100 * reference['score']:.1f}" if track.opponents else f"{reference['score']:.3f}"
    row = f"| `{track.name}` | {reference['name']} | {reference['steps'] / 1e6:.2g} | {shown} ±"
    assert row in (REPO / "docs/baselines.md").read_text(encoding="utf-8")
    score, interval = across_seeds(reference["scores"], track.measure)
    assert [reference["score"], *reference["score_ci"]] == pytest.approx([score, *interval])


def test_a_version_1_folder_gives_its_result_without_training():
    shutil.copytree(FIXTURES / "benchmark_v1", "out")
    stored = json.loads(Path("out/result.json").read_text())
    result = Benchmark("computer", "out/config.toml").run("out", resume=True)
    assert result.pop("breaches") == []
    assert result | {"references": []} == stored | {"references": [], "score_ci": None}  # Its seeds all tie.
