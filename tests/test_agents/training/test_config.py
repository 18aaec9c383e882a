import json
import pickle
import random
from pathlib import Path

import pytest
from paths import FIXTURES, REPO

from agents.training import Config, load_config
from agents.training.config import KEYS
from agents.training.config_file import MAX_FILE_BYTES
from gin_env import Rules

CLEAN = 'opponent = "simple"\nsteps = 2_000\n\n[rules]\npreset = "eaai"\ngin_bonus = 20\n'


def loaded(tmp_path, data):
    path = tmp_path / "run.toml"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return load_config(path)


@pytest.mark.parametrize("path", [p for p in sorted(REPO.glob("configs/**/*.toml")) if p.stem != "sweep"], ids=str)
def test_every_shipped_config_survives_being_stored(path):
    config = load_config(path)
    assert Config.from_dict(json.loads(json.dumps(config.to_dict()))) == config


def test_the_default_run_is_the_five_deals_config():
    assert load_config(REPO / "configs/five_deals.toml") == Config()


def test_a_version_1_config_opens():
    config = load_config(FIXTURES / "config_v1.toml")
    assert config.rules == Rules.preset("standard").changed({"big_gin_bonus": None, "deals": 3, "game_bonus": 0})
    assert config.opponent == {"simple": 1, "heuristic(knock_at=5)": 3}
    assert (config.steps, config.observation, config.widths) == (2_000_000, "features-v1", (32, 16))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("steps", "\n\n  STEPS").replace("eaai", "EAAI").replace("gin_bonus", "Gin_Bonus"),
        CLEAN.replace("2_000", "2e3"),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, data):
    assert loaded(tmp_path, data) == loaded(tmp_path, CLEAN)
    assert loaded(tmp_path, CLEAN).rules.gin_bonus == 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "did you mean 'learning_rate'"),
        ('rules = "clasic"', "did you mean 'classic'"),
        ("rules = { gin_bonsu = 3 }", "did you mean 'gin_bonus'"),
        ("rules = { game_bonus = 3 }", "needs a target"),
        ("tables = 0", "tables must be from 1"),
        ("tables = 100_000_000", "tables must be from 1"),
        ("tables = 100_000\nrollout = 1000", "tables times rollout"),
        ('steps = "many"', "steps must be a whole number"),
        ("steps = 1\nSTEPS = 2", "given twice"),
        ("gamma = nan", "gamma must be from 0 to 1"),
        ("final_matches = 11", "must be even"),
        ("opponent = { simple = 0 }", "weight above 0"),
        ('observation = "planes"\nattention = true', 'attention has no effect with observation = "planes-v1"'),
        ("kl = 1", 'kl has no effect with algorithm = "ppo"'),
        ('algorithm = "dqn"\nentropy = 1', "entropy has no effect"),
        ('algorithm = "dqn"\nreplay_size = 100', "must hold a rollout"),
        ('algorithm = "dqn"\nopponent = "self"', "takes neither"),
        ('algorithm = "dqn"\noverlap = true', "overlap has no effect"),
        ("kl = 0.05", "kl has no effect"),
        ("steps = 1000\nminutes = 5", "steps has no effect with minutes = 5"),
        ('policy = "mlp"\nknock_exploration = 0.5', 'knock_exploration has no effect with policy = "mlp"'),
        ("entropy = 0\nknock_exploration = 1", "knock_exploration has no effect with entropy = 0"),
        ("league_size = 2", "league_size has no effect with self_play = 0"),
        ("tables = 4\nbatch = 100", "batch has no effect with tables = 4 and rollout = 16"),
        ("algorithm_options.momentum = 1", "algorithm_options.momentum has no effect"),
        ("algorithm_options.clip = 7", "clip must be from"),
        ("clip = 0.1\nalgorithm_options.clip = 0.3", "clip has no effect with algorithm_options"),
        ('algorithm = "nowhere:Class"', "cannot load the algorithm nowhere:Class"),
        ('algorithm = "pathlib:Path"', "has no method update"),
        ('rules = "seven_card"\nobservation = "features-v4"', "features-v4"),
        ("exploitability = true", "too large"),
        pytest.param("a" + ".a" * 12_000 + " = 1", "more than 8 dots", id="a long key"),
        pytest.param("[a" + ' . "b.c"' * 12_000 + "]", "more than 8 dots", id="a long quoted heading"),
        ('opponent = ["self", "simple"]', "no other opponent"),
        ('opponent = "self"\nself_play = 0.5', "self_play has no effect"),
        ("policy_options = { depth = 1 }", 'policy_options.depth has no effect with policy = "cards"'),
        ('policy = "nets:Net"\nwidths = [8]', "widths has no effect"),
        ('policy = "nets:Net"\npolicy_options = { at = 1979-05-27 }', "numbers, texts and lists"),
        ('policy = "my nets:Net"', "named as module:Class"),
        ('policy = "mlp"\nmixed_precision = true', "mixed_precision has no effect"),
        ("critic_widths = []", "1 to 8 layer sizes"),
        ('reward = "winning_chance"', 'needs episode = "match"'),
        ("format = 2", "newer gin-env"),
        ('format = "1"', "without quotes"),
        ("steps = ", "not valid TOML"),
        (b"rules = '\xe9'", "not UTF-8"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "larger than the limit", id="oversized"),
    ],
)
def test_a_bad_config_is_refused_in_one_line_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        loaded(tmp_path, text)
    assert "\n" not in str(refusal.value)


def test_fuzzed_configs_load_or_are_refused_clearly(tmp_path):
    rng = random.Random(0)
    values = ["1", "-1", "2", "1e400", "0.5", "true", '""', '"eaai"', "[]", "[1, 2]", "[[]]", "{}", "{ a = 1 }"]
    values += ["{ preset = 1 }", "1979-05-27", "9" * 30, '["simple"]', "{ deals = [] }", "[" * 2000]
    outcomes = set()
    for _ in range(800):
        text = "\n".join(f"{key} = {rng.choice(values)}" for key in rng.sample(KEYS, 2))
        if rng.random() < 0.3:
            place = rng.randrange(len(text))
            text = text[:place] + chr(rng.randrange(256)) + text[place + 1 :]
        try:
            config = loaded(tmp_path, text)
        except ValueError as error:
            assert "run.toml" in str(error)
            outcomes.add("refused")
        else:
            assert Config.from_dict(config.to_dict()) == config
            outcomes.add("loaded")
    assert outcomes == {"loaded", "refused"}


def test_a_pool_means_what_it_does_in_the_environments():
    assert Config.from_dict({"opponent": ["simple", "simple", "expert"]}).opponent == {"simple": 2, "expert": 1}
    assert Config.from_dict({"opponent": [["simple", 3], "expert"]}).opponent == {"simple": 3, "expert": 1}
    assert Config.from_dict({"opponent": {"random": 0, "expert": 1}}).judged_against == ("expert",)


@pytest.mark.parametrize(
    ("name", "spelt"),
    [
        ("simple", "Simple"),
        ("self", "SELF"),
        ("heuristic(knock_at=5)", "Heuristic(knock_at = 5)"),
        ("heuristic(knock_at=7, hold=0)", "heuristic(hold=0, knock_at=7.0)"),
        ("heuristic()", "heuristic"),
        ("runs/first", "./runs/first/"),
    ],
)
def test_a_new_weight_replaces_the_old_however_the_player_is_spelt(name, spelt):
    config = Config.from_dict({"opponent": {name: 1}}).changed({f"opponent.{spelt}": 3})
    assert config.opponent == {name: 3}


def test_a_new_weight_is_the_whole_weight_of_a_player_who_is_in_the_pool_twice():
    config = Config.from_dict({"opponent": ["simple", "Simple", "expert"]}).changed({"opponent.simple": 3})
    assert config.opponent == {"simple": 3, "Simple": 0, "expert": 1}


def test_a_path_never_means_a_built_in_player():
    config = Config(opponent=Path("./expert"), warm_start=Path("pretrained"), judges=[Path("runs/first")])
    assert (config.opponent, config.warm_start) == ({"./expert": 1}, "./pretrained")
    assert list(config.judges) == ["runs/first"]


def test_modules_that_differ_in_letter_case_are_different_opponents():
    config = Config.from_dict({"opponent": "bots:First"}).changed({"opponent.bots:first": 3})
    assert config.opponent == {"bots:First": 1, "bots:first": 3}


def test_the_later_of_steps_and_minutes_holds():
    timed = Config(steps=10).changed({"minutes": 5})
    assert (timed.steps, timed.minutes) == (None, 5)
    assert timed.changed({"steps": 20}) == Config(steps=20)


def test_each_algorithm_has_its_own_settings_and_defaults():
    ppo = Config(entropy=0.1, gamma=0.9)
    dqn = ppo.changed({"algorithm": "dqn"})
    assert dqn == Config(algorithm="dqn", gamma=0.9)
    assert (ppo.epsilon, dqn.entropy) == (None, None) and dqn.batch != ppo.batch
    assert "entropy" not in dqn.to_dict()
    assert Config(algorithm_options={"entropy": 0.1, "gamma": 0.9}) == ppo


def test_turning_off_what_could_not_be_on_is_no_fault():
    assert Config(algorithm="dqn", overlap=False, knock_exploration=0) == Config(algorithm="dqn")


def test_the_default_encoding_suits_the_size_of_the_game():
    assert Config().observation == "features-v4"
    assert Config().changed({"rules": "seven_card"}).observation == "features-v5"
    assert Config(rules="eaai(hand_size=6)").observation == Config(rules="tiny").observation == "features-v1"


def test_a_pickled_config_remembers_what_was_given():
    config = pickle.loads(pickle.dumps(Config(rules="eaai", clip=0.1)))
    assert config.changed({"algorithm": "dqn"}) == Config(rules="eaai", algorithm="dqn")


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ({"minutes": 2.0}, {"minutes": 2, "steps": None}),
        ({"policy": "mlp", "privileged": False}, {"knock_exploration": None}),
        ({"batch": 4096}, {"batch": 128}),
        ({}, {"optimizer": "adam", "league_every": 256, "entropy": 0.01}),
    ],
)
def test_a_config_that_a_release_stored_keeps_its_meaning(changes, settings):
    stored = json.loads((FIXTURES / "run_v1/config.json").read_text())["config"]
    assert vars(Config.from_dict(stored | changes)).items() >= settings.items()
