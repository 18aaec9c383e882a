import csv
import importlib.metadata
import json
import pickle
import re
import shutil

import pytest
import torch
from paths import FIXTURES
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_support import LEAGUE, STAGE, no_pictures, tiny, tiny_file  # noqa: F401

import agents
from agents.models.checkpoints import BEST, LAST, read_checkpoint
from agents.training import Config, folder, train
from gin_app.cli import main
from gin_env import Deal, View


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "first"
    return out, train(tiny(seed=3), out, quiet=True)


def test_a_run_folder_holds_settings_weights_metrics_curve_and_evaluation(finished):
    out, figures = finished
    stored = json.loads((out / "config.json").read_text())
    assert (stored["config"]["seed"], stored["versions"]["torch"]) == (3, importlib.metadata.version("torch"))
    rows = list(csv.DictReader((out / "metrics.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [STAGE, 2 * STAGE, 3 * STAGE]
    events = EventAccumulator(str(out / "tensorboard")).Reload().Scalars("win_rate")
    assert [event.value for event in events] == [float(row["win_rate"]) for row in rows]
    assert read_checkpoint(out / BEST).about["highest_win_rate"] == max(float(row["win_rate"]) for row in rows)
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "evaluation.json").read_text()) == figures


@pytest.mark.parametrize("stops", [False, True])
@pytest.mark.parametrize(
    ("rates", "kept"), [((0.67, 0.65, 0.66), 3), ((0.5, 0.7, 0.6), 2), ((0.7, 0.68, 0.66), 2), ((0.7, 0.6, 0.69), 3)]
)
def test_the_best_checkpoint_is_the_latest_that_is_not_clearly_worse(tmp_path, monkeypatch, rates, kept, stops):
    def judge(run, player):
        rate = rates[len(run.rows)]
        return {"win_rate": rate, "points_per_deal": 0, "win_rate_low": rate - 0.03, "win_rate_high": rate + 0.03}

    def stop(row):
        if row["steps"] == 2 * STAGE:
            raise ZeroDivisionError

    monkeypatch.setattr("agents.training.run._Run._play_judges", judge)
    if stops:
        with pytest.raises(ZeroDivisionError):
            train(tiny(), tmp_path, quiet=True, on_metrics=stop)
    train(tiny(), tmp_path, resume=True, quiet=True)
    assert read_checkpoint(tmp_path / BEST).about["steps"] == kept * STAGE


def test_the_final_evaluation_is_what_the_evaluate_command_prints(finished, capsys):
    out, figures = finished
    assert main(["evaluate", str(out), "heuristic", "--matches", "4", "--seed", str(figures["seed"]), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == figures


def test_one_seed_gives_one_result(finished, tmp_path):
    def same(seed):
        train(tiny(seed=seed), tmp_path / str(seed), quiet=True)
        ours, theirs = (read_checkpoint(run / LAST).tensors for run in (finished[0], tmp_path / str(seed)))
        return all(torch.equal(ours[name], theirs[name]) for name in ours)

    assert same(3)
    assert not same(4)


def test_a_run_never_overwrites_another(finished, tmp_path):
    out = finished[0]
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(FileExistsError, match="--resume"):
        train(tiny(), out)
    with pytest.raises(ValueError, match="has seed = 3"):
        train(tiny(), out, resume=True)
    assert train(tiny(seed=3), out, resume=True) == finished[1]
    assert before == {path: path.read_bytes() for path in before}
    with folder.claimed(tmp_path), pytest.raises(FileExistsError, match="another run"):
        train(tiny(), tmp_path)


def test_runs_without_out_get_folders_of_their_own(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert main(["train", "--config", tiny_file(tmp_path, steps=1), "--rules", "classic"]) == 0
    assert len(list(tmp_path.glob("runs/*/evaluation.json"))) == 2
    assert "against heuristic under classic" in capsys.readouterr().out


@pytest.mark.parametrize(
    "changes",
    [
        {"policy": "mlp", "observation": "planes", "self_play": 0.5},
        {"rules": "seven_card", "opponent": "self"},
        {"policy": "mlp", "observation": "history", "reward": "score"},
        {"privileged": False, "rules": "oklahoma", "opponent": ["random", "expert"], "reward": "win"},
        {"minutes": 0.0005},
        LEAGUE | {"observation": "features-v4", "mixed_precision": True},
    ],
    ids=str,
)
@pytest.mark.slow
def test_every_kind_of_run_gives_a_player(tmp_path, changes):
    figures = train(tiny(**changes), tmp_path, quiet=True)
    view = Deal(tiny(**changes).rules, seed=0).view(0)
    assert figures["matches"] == 4
    assert view.action_mask()[agents.load(tmp_path).act(view)]


def test_without_rules_a_run_takes_those_that_its_players_were_trained_for(tmp_path):
    for rules in ("eaai", "classic"):
        agents.save(agents.load("pretrained", rules), tmp_path / f"{rules}.safetensors", rules=rules)
    config = tiny(opponent=tmp_path / "eaai.safetensors", steps=1)
    assert train(config, tmp_path / "run", quiet=True)["rules"] == "eaai"
    assert train(config, tmp_path / "run", resume=True)["rules"] == "eaai"
    with pytest.raises(ValueError, match=r"trained for different rules.*--rules"):
        train(config.changed({"judges": tmp_path / "classic.safetensors"}), tmp_path / "other")


@pytest.mark.parametrize(
    ("rules", "played"),
    [
        ({"Gin_Bonus": 20}, "eaai with gin_bonus=20"),
        ({"preset": "classic", "gin_bonus": 20}, "classic with gin_bonus=20"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_a_table_of_rules_without_a_preset_changes_those_of_the_runs_players(tmp_path, rules, played):
    agents.save(agents.load("pretrained", "eaai"), tmp_path / "eaai.safetensors", rules="eaai")
    config = pickle.loads(pickle.dumps(tiny(opponent=tmp_path / "eaai.safetensors", steps=1, rules=rules)))
    assert train(config, tmp_path / "run", quiet=True)["rules"] == played
    assert train(config, tmp_path / "run", resume=True)["rules"] == played
    with pytest.raises(ValueError, match="cannot resume"):
        train(config.changed({"rules.gin_bonus": 21}), tmp_path / "run", resume=True)


def test_the_rules_that_an_earlier_release_stored_are_whole():
    assert folder.read_config(FIXTURES / "run_v1").fixes_rules


def test_a_checkpoint_can_be_the_opponent(finished, tmp_path):
    assert train(tiny(opponent=str(finished[0])), tmp_path, quiet=True)["opponent"] == str(finished[0])


@pytest.mark.parametrize(
    "growth",
    [
        {},
        {"observation": "features-v3", "attention": True},
        {"observation": "features-v4", "widths": [24], "critic_widths": [128, 64]},
    ],
)
def test_a_warm_start_begins_with_the_same_policy(finished, tmp_path, growth):
    train(tiny(warm_start=str(finished[0]), learning_rate=0, steps=1, **growth), tmp_path, quiet=True)
    deal = Deal(seed=1)
    deal.play("stock")
    before, after = (agents.load(run).probabilities(deal.view(0)) for run in (finished[0], tmp_path))
    assert after == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize("observation", ["features-v4", "planes"])
def test_matches_start_from_the_play_that_lone_deals_taught_whatever_the_score(tmp_path, observation):
    train(tiny(observation=observation, steps=8192), tmp_path / "deals", quiet=True)
    config = tiny(
        observation=observation, warm_start=str(tmp_path / "deals"), episode="match", learning_rate=0, steps=1
    )
    train(config, tmp_path / "matches", quiet=True)
    view = View.from_moves("five_deals", "As 3s 5s 7s 9s Js Ad 3d 5d Kd", "2h", True, scores=(5, 140), deal_index=4)
    before, after = (agents.load(tmp_path / run).probabilities(view) for run in ("deals", "matches"))
    assert after == pytest.approx(before, abs=1e-7)


@pytest.mark.parametrize("rollout", [1, 2])
def test_self_play_refuses_a_rollout_that_holds_no_reply(tmp_path, rollout):
    with pytest.raises(ValueError, match="needs a rollout of at least 3"):
        train(tiny(opponent="self", rollout=rollout, batch=16), tmp_path / "run", quiet=True)
    assert not list(tmp_path.glob("run/*"))


SHORT = {"steps": 1, "tables": 8, "rollout": 3, "selection_matches": 2, "final_matches": 2, "learning_rate": 0}


def test_attention_is_refused_where_the_warm_start_gives_an_encoding_without_it(tmp_path):
    train(Config(**SHORT, observation="planes"), tmp_path / "first", quiet=True)
    with pytest.raises(ValueError, match="attention has no effect on planes-v1"):
        train(Config(**SHORT, warm_start=str(tmp_path / "first"), attention=True), tmp_path / "second", quiet=True)


@pytest.mark.parametrize(
    ("first", "taken"),
    [
        ({"observation": "planes", "widths": (64, 8), "critic_widths": (128,)}, {"observation": "planes-v1"}),
        ({"policy": "mlp", "observation": "features-v1", "widths": (8,)}, {}),
        ({"observation": "features-v1", "widths": (8, 8)}, {"observation": "features-v4", "widths": (48, 24)}),
    ],
    ids=str,
)
def test_a_warm_start_gives_the_sizes_that_the_defaults_cannot_hold(tmp_path, first, taken):
    train(Config(**SHORT, **first), tmp_path / "first", quiet=True)
    config = Config(**SHORT, policy=first.get("policy", "cards"), warm_start=str(tmp_path / "first"))
    figures = train(config, tmp_path / "second", quiet=True)
    stored = folder.read_run(tmp_path / "second").config
    assert {key: getattr(stored, key) for key in first} == first | taken
    view = Deal(seed=1).view(0)
    before, after = (agents.load(tmp_path / run).probabilities(view) for run in ("first", "second"))
    assert after == pytest.approx(before, abs=1e-6)

    shutil.rmtree(tmp_path / "first")
    assert train(config, tmp_path / "second", resume=True) == figures


@pytest.mark.parametrize(
    ("settings", "goal"),
    [
        ({"warm_start": "pretrained"}, ("match", "winning_chance")),
        ({"warm_start": "pretrained-v2"}, ("match", "winning_chance")),
        ({"warm_start": "pretrained-v3", "opponent": "self"}, ("match", "winning_chance")),
        ({"warm_start": "pretrained-v3", "episode": "deal"}, ("deal", "points")),
        ({"warm_start": "pretrained-v3", "reward": "win"}, ("deal", "win")),
        ({"warm_start": "pretrained-v3", "rules": "eaai(target=501)"}, ("deal", "points")),
        ({"warm_start": "copied.safetensors"}, ("match", "winning_chance")),
        ({"warm_start": "saved.safetensors"}, ("match", "points")),
        ({"warm_start": "first"}, ("match", "score")),
        ({"warm_start": "first", "opponent": "self"}, ("deal", "points")),
    ],
    ids=str,
)
def test_a_warm_start_keeps_its_goal_unless_the_config_has_another(tmp_path, monkeypatch, settings, goal):
    monkeypatch.chdir(tmp_path)
    train(Config(**SHORT, episode="match", reward="score"), "first", quiet=True)
    agents.save(agents.load("first"), "saved.safetensors")
    shutil.copy(agents.load("pretrained-v3").weights, "copied.safetensors")
    config = Config(**SHORT, **settings)
    figures = train(config, "second", quiet=True)
    stored = folder.read_run(tmp_path / "second").config
    assert (stored.episode, stored.reward) == goal
    assert train(config, "second", resume=True) == figures


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"widths": [4]}, "has widths = (8,), but this run has widths = (4,)"),
        ({"widths": [8, 8]}, "has widths = (8,), but this run has widths = (8, 8)"),
        ({"critic_widths": [8, 8]}, "has critic_widths = (96, 48), but this run has critic_widths = (8, 8)"),
        ({"policy": "mlp"}, "has policy = 'cards', but this run has policy = 'mlp'"),
    ],
)
def test_a_warm_start_that_does_not_fit_names_the_setting_at_fault(finished, tmp_path, changes, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        train(tiny(warm_start=str(finished[0]), **changes), tmp_path / "run", quiet=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--opponent", "heuristc"], "did you mean 'heuristic'"),
        (["--rules", "eai"], "did you mean 'eaai'"),
        (["--seed", "-1"], "seed must be from 0"),
        (["--device", "abacus"], "cannot use the device 'abacus'"),
        (["--warm-start", "nowhere"], "no checkpoint at nowhere"),
        (["--warm-start", "pretrained"], "but this run has observation = 'features-v1' and widths = (8,)"),
        (["--warm-start", "pretrained/eai"], "did you mean 'eaai'"),
        (["--config", "missing.toml"], "cannot read missing.toml"),
        (["--resume"], "no unfinished run"),
    ],
)
def test_bad_arguments_get_one_line_and_leave_nothing(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "--config", tiny_file(tmp_path), *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.toml"]
