"""Sweep files and summaries. Nothing here trains."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from paths import REPO

import agents
from agents import cluster
from agents.sweep import Sweep
from agents.sweep.file import read_trials
from agents.sweep.seeds import across_seeds
from gin_app.cli import main
from gin_app.reports.sweep_table import sweep_csv, sweep_text
from gin_env import as_rules

SAMPLE = REPO / "tests/fixtures/sweep_v1"


@pytest.fixture(autouse=True)
def _in_an_empty_folder_with_no_cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "connected", lambda address: pytest.fail("Ray was started"))


def written(text, name="sweep.toml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_the_shipped_sweep_has_every_setting_with_every_seed():
    configs = [trial.config for trial in read_trials(REPO / "configs/sweep.toml")]
    assert len({(config.learning_rate, config.entropy, config.seed) for config in configs}) == len(configs) == 12
    assert {config.threads for config in configs} == {1}


def test_the_grid_and_variants_override_the_settings_which_override_the_base():
    written("steps = 100\nentropy = 0.5\nwidths = [9]\nthreads = 3", "configs/base.toml")
    lines = ['\ufeffBase = "base.toml"', "SEEDS = [7]", "[settings]", "Steps = 200", "clip = 0.3", "[grid]"]
    lines += ["clip = [0.1, 0.4]", "", "[[variants]]", "[[variants]]", 'policy = "mlp"', 'observation = "planes"']
    trials = read_trials(written("\r\n".join(lines), "configs/sweep.toml"))
    assert [(trial.name, trial.config.policy, trial.config.clip) for trial in trials] == [
        ("setting1-seed7", "cards", 0.1),
        ("setting2-seed7", "cards", 0.4),
        ("setting3-seed7", "mlp", 0.1),
        ("setting4-seed7", "mlp", 0.4),
    ]
    assert {(t.config.steps, t.config.entropy, t.config.widths, t.config.threads) for t in trials} == {
        (200, 0.5, (9,), 3)
    }


@pytest.mark.parametrize(("others", "named"), [("eaai", [None, {"gin_bonus": 25}]), ("classic", ["eaai", "classic"])])
def test_rules_that_differ_by_the_saved_players_are_named(others, named):
    for name, rules in (("a", "eaai"), ("b", others)):
        agents.save(agents.load("pretrained", rules), f"{name}.safetensors", rules=rules)
    variants = (
        '[[variants]]\nopponent = "a.safetensors"\n[[variants]]\nopponent = "b.safetensors"\nrules.gin_bonus = 25'
    )
    sweep = Sweep(written(variants))
    assert [each["changes"].get("rules") for each in sweep._summary(Path("out"), {})["settings"]] == named


@pytest.mark.parametrize(
    ("grid", "variant"),
    [('algorithm = ["ppo", "mmd"]', "kl = 1"), ('policy = ["mlp", "cards"]', "attention = true")],
)
def test_a_variants_setting_that_the_grid_leaves_without_effect_is_not_listed(grid, variant):
    idle, applying = read_trials(written(f"[grid]\n{grid}\n[[variants]]\n{variant}\nentropy = 0.04"))
    assert applying.changes.keys() - idle.changes.keys() == {variant.split()[0]}
    assert "entropy" in idle.changes


def test_a_rule_in_the_grid_changes_each_of_its_presets():
    trials = read_trials(written('[grid]\nrules.gin_bonus = [50]\nrules.preset = ["eaai", "classic"]'))
    assert [trial.config.rules for trial in trials] == [
        as_rules(f"{each}(gin_bonus=50)") for each in ("eaai", "classic")
    ]


def test_dotted_keys_in_a_grid_change_the_rules_beneath_them():
    lines = ["[settings]", 'rules = "eaai"', 'opponent = "heuristic"']
    lines += ["[grid]", "rules.gin_bonus = [10, 20]", '"opponent.expert" = [3]']
    trials = read_trials(written("\n".join([*lines, "[[variants]]", "rules = { undercut_bonus = 5 }"])))
    assert [trial.config.rules for trial in trials] == [
        as_rules(f"eaai(gin_bonus={bonus}, undercut_bonus=5)") for bonus in (10, 20)
    ]
    assert trials[0].config.opponent == {"heuristic": 1, "expert": 3}
    assert trials[0].changes["rules.gin_bonus"] == 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2\nnews = 1", "sweep format 2 needs a newer"),
        ("seed = 1", "did you mean 'seeds'"),
        ("steps = 5", "belongs under [settings]"),
        ("seeds = []", "seeds must be a list"),
        ("seeds = [1, 1]", "seeds must all differ"),
        ('seeds = ["a"]', "seed must be a whole number"),
        ("grid = 3", "grid must be a table"),
        ("[grid]\nentropy = 0.1", "entropy must be a list"),
        ("[grid]\nentropi = [0.1]", "did you mean 'entropy'"),
        ("[grid]\nentropy = [0.1, -1]", "entropy must be from 0"),
        ("seeds = [1]\n[settings]\nseed = 2", "seeds = [...]"),
        ("[grid]\nseed = [1]", "seeds = [...]"),
        ("[grid]\nclip = [0.1]\n[[variants]]\nclip = 0.2", "both in the grid and in a variant"),
        ("[grid]\nrules.Gin_Bonus = [1]\n[[variants]]\nrules.gin_bonus = 5", "both in the grid and in a variant"),
        ('[settings]\nopponent = "simple"\n[grid]\nopponent.Simple = [1]\nopponent.simple = [5]', "given twice"),
        ('[settings]\nrules.gin_bonus = 50\n[grid]\nrules = ["eaai"]', "rules.gin_bonus in [settings] would reach no"),
        ('[grid]\nrules.preset = ["eaai"]\n[[variants]]\nrules.gin_bonus = 5', "rules.gin_bonus in a variant would"),
        ('[settings]\nkl = 0.5\n[grid]\nalgorithm = ["ppo", "dqn"]', "kl in [settings] would reach no trial"),
        ('[settings]\nrules = {preset = "eaai", gin_bonus = 7}\n[grid]\nrules.preset = ["eaai"]', "rules.gin_bonus in"),
        ('[settings]\nrules.deals = 5\n[grid]\nrules = ["eaai", "five_deals"]', "rules.deals in [settings] would"),
        ("[grid]\nopponent.simple = [1, 3]", "so set opponent under [settings]"),
        ("[base]\nsteps = 5", "base must be the path"),
        ('base = "gone.toml"', "cannot read gone.toml"),
        ("[grid", "not valid TOML"),
        ('[settings]\nopponent = "runs/gone"', "no run folder or checkpoint at runs/gone"),
        ('[settings]\nwarm_start = "runs/gone"', "no run folder or checkpoint at runs/gone"),
        ('[settings]\nwarm_start = "sweep.toml"', "not a checkpoint"),
        (f"seeds = {list(range(999))}\n[grid]\nsteps = {list(range(1, 999))}", "at most 1,000 trials"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_sweep_is_refused_in_one_line_before_any_training(text, cause, capsys):
    assert main(["sweep", str(written(text)), "--out", "out"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--ray", "needs Ray; install it"),
        ("--no-ray --address auto", "cannot go with --no-ray"),
        ("--jobs 0", "jobs must be from 1"),
        ("--resume", "needs the earlier folder"),
    ],
)
def test_a_bad_flag_gets_one_line_and_leaves_no_folder(flags, cause, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "has_ray", lambda: False)
    assert main(["sweep", str(SAMPLE / "sweep.toml"), *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(Path().glob("runs/*"))


@pytest.fixture
def finished():
    """The stored sample, as a sweep whose runs are all done."""
    summary = json.loads((SAMPLE / "summary.json").read_text())
    shutil.copytree(SAMPLE, "out")
    for run in summary["settings"][0]["runs"]:
        written(json.dumps(run["evaluation"]), f"out/{run['run']}/evaluation.json")
    return summary


def test_resuming_the_stored_sample_trains_nothing_and_gives_its_summary(finished):
    (setting,) = Sweep(SAMPLE / "sweep.toml").run("out", resume=True)["settings"]
    assert setting.items() >= finished["settings"][0].items()
    one, other = (run["evaluation"]["points_per_deal"] for run in setting["runs"])
    margin = 12.706 * abs(one - other) / 2
    assert setting["mean_points_per_deal_ci"] == pytest.approx([-39.05 - margin, -39.05 + margin], abs=0.01)


def test_the_interval_across_seeds_is_students_and_stays_within_the_figures_range():
    assert across_seeds([1, 2, 3, 4, 5], "points_per_deal") == (3, pytest.approx([1.0368, 4.9632], abs=1e-4))
    assert across_seeds([0.1, 0.9], "win_rate") == (0.5, [0, 1])
    assert across_seeds([0.6], "win_rate") == (0.6, None)
    assert across_seeds([0, 0, 0], "win_rate") == (0, None)


def test_a_seed_added_to_a_released_sweep_takes_the_defaults_of_that_release(finished):
    sweep = Sweep(written((SAMPLE / "sweep.toml").read_text().replace("[0, 1]", "[0, 1, 2]")), "out")
    assert {(trial.config.observation, trial.config.optimizer) for trial in sweep.trials} == {("features-v1", "adam")}


def test_an_earlier_sweep_is_neither_overwritten_nor_mixed_with_another(finished):
    text = (SAMPLE / "sweep.toml").read_text()
    with pytest.raises(FileExistsError, match="--resume"):
        Sweep(written(text)).run("out")
    with pytest.raises(ValueError, match=r"has learning_rate = 0\.001, so it cannot resume with 0\.002"):
        Sweep(written(text.replace("1e-3", "2e-3"))).run("out", resume=True)
    with pytest.raises(ValueError, match="setting1-seed1', which this sweep file lacks"):
        Sweep(written(text.replace("[0, 1]", "[0]"))).run("out", resume=True)


def test_the_summary_as_tables(finished):
    finished = Sweep(SAMPLE / "sweep.toml").run("out", resume=True)
    finished["settings"][0]["changes"] |= {"opponent": "=evil", "widths": [8, 4]}
    last = " ".join(sweep_text(finished).splitlines()[-1].split())
    assert last == "mean of 2 seeds 0.0% -39.05 -130.60 to +52.49"
    first, second = csv.DictReader(sweep_csv(finished).decode().splitlines())
    assert (first["seed"], second["seed"], first["learning_rate"], first["opponent"]) == ("0", "1", "0.001", "'=evil")
    assert float(second["points_per_deal"]) == pytest.approx(-46.26, abs=0.01)
