import csv
import itertools
import json
from pathlib import Path

import pytest
from paths import FIXTURES
from PIL import Image

from agents.training import Config
from agents.training.folder import write_config
from gin_app.cli import main
from gin_app.reports.learning_curves import draw_panels, mean_curve, panels_of
from gin_app.reports.run_groups import read_groups
from gin_app.reports.seed_table import FORMATS

STORED = json.loads((FIXTURES / "run_v1/config.json").read_text())


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_folder(name, seed, wins, curve=((100, 0.1), (200, 0.3)), **changes):
    """A run that ended with this win rate, or is unfinished if that is None."""
    run = Path(name)
    run.mkdir(parents=True)
    (run / "config.json").write_text(json.dumps(STORED | {"config": STORED["config"] | changes | {"seed": seed}}))
    (run / "metrics.csv").write_text("steps,win_rate\n" + "".join(f"{steps},{rate}\n" for steps, rate in curve))
    if wins is not None:
        (run / "evaluation.json").write_text(json.dumps({"opponent": "a", "win_rate": wins, "points_per_deal": seed}))
    return run


def table(form, *folders):
    return FORMATS[form][1](read_groups([Path(each) for each in folders])).decode()


def test_a_sweep_has_a_row_for_each_setting_with_the_interval_across_its_finished_seeds(capsys):
    for seed, wins in enumerate((0.5, 0.6, 0.7, None)):
        run_folder(f"sweep/setting1-seed{seed}", seed, wins, entropy=0.1)
    run_folder("sweep/setting2-seed0", 0, 0.25, entropy=0.2)
    Path("sweep/sweep.json").write_text("{}")
    assert main(["report", "sweep", "sweep/setting1-seed0", "--out", "out", "--format", "CSV"]) == 0
    first, second = csv.DictReader(capsys.readouterr().out.splitlines())
    assert (first["runs"], first["seeds"], first["steps"]) == ("sweep: entropy = 0.1", "3", "200")
    figures = [float(first[f"win_rate{end}"]) for end in ("", "_low", "_high")]
    assert figures == pytest.approx([0.6, 0.6 - 0.2484, 0.6 + 0.2484], abs=1e-4)
    assert (second["win_rate"], second["win_rate_low"]) == ("0.25", "")
    assert "3 of 4" in Path("out/table.txt").read_text()
    assert Image.open("out/curves.png").size == (704, 440)

    assert main(["report", "sweep", "--out", "out"]) == 2
    assert "already exists" in capsys.readouterr().err


def test_every_curve_of_a_large_sweep_is_told_apart_by_a_legend_that_covers_nothing():
    for number in range(42):
        others = dict.fromkeys(("learning_rate", "gamma", "gae_lambda", "clip"), (0.123456, 0.654321)[number % 2])
        curve = ((100, 0.1), (200 + number, number / 50))
        run_folder(f"_sweep/setting{number}-seed0", 0, 0.5, curve, entropy=number / 100, **others)
    Path("_sweep/sweep.json").write_text("{}")
    groups = read_groups([Path("_sweep")])
    figure = draw_panels(panels_of(groups, "win_rate"), "win_rate")
    figure.draw_without_rendering()
    labels = [text.get_text() for panel in figure.subfigs for text in panel.legends[0].get_texts()]
    assert len(groups[0].name) > 70
    assert [group.runs[0].settings["entropy"] for group in groups] == [number / 100 for number in range(42)]
    assert [label.replace("\n", " ") for label in labels] == [f"{group.name} (1 seed)" for group in groups]
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes}) == 1
    assert figure.axes[0].get_xlim()[1] > 241e-6
    for panel in figure.subfigs:
        axes, legend = panel.axes[0], panel.legends[0].get_window_extent()
        assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == len(axes.lines)
        assert 0 <= legend.y0 < legend.y1 < axes.bbox.y0 and legend.x1 <= figure.bbox.x1
        assert axes.bbox.height > 2 * figure.dpi


def test_only_other_seeds_of_the_same_settings_are_averaged():
    folders = [run_folder("runs/a-0", 0, 0.5), run_folder("runs/a-1", 1, 0.6, threads=2)]
    folders += [run_folder("runs/again", 1, 0.6), run_folder("runs/other", 2, 0.9, entropy=0.5)]
    groups = read_groups(folders)
    assert [(group.name, len(group.runs)) for group in groups] == [("a-*", 2), ("again", 1), ("other", 1)]


def test_an_abandoned_start_takes_no_seeds_from_the_experiment_that_finished():
    for seed, wins in enumerate((0.5, 0.6, 0.7)):
        run_folder(f"whole/seed{seed}", seed, wins)
    run_folder("abandoned/seed0", 0, 0.5)
    run_folder("abandoned/seed1", 1, None)
    groups = read_groups([Path("abandoned"), Path("whole")])
    assert [(group.name, len(group.runs)) for group in groups] == [("abandoned", 2), ("whole", 3)]
    run_folder("more/seed3", 3, 0.8)
    assert [len(group.runs) for group in read_groups([Path("abandoned"), Path("whole"), Path("more")])] == [2, 4]

    run_folder("whole/first-try", 0, None)
    groups = read_groups([Path("whole")])
    assert [[run.path.name for run in group.runs] for group in groups] == [["first-try"], ["seed0", "seed1", "seed2"]]


def with_fingerprints(run, weights):
    file = run / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"weights": weights}))


def test_runs_against_different_agents_at_one_path_are_not_averaged():
    for seed, fingerprint in enumerate("aab"):
        with_fingerprints(run_folder(f"runs/{seed}", seed, 0.5, opponent={"agent": 1}), {"agent": fingerprint})
    assert [len(group.runs) for group in read_groups([Path("runs")])] == [2, 1]


def test_what_a_resumed_sweep_may_change_does_not_split_its_seeds():
    for seed, (path, every) in enumerate([("agent", 100), ("moved", 100), ("moved", 200)]):
        changes = {"opponent": {path: 1}, "judges": [path], "warm_start": path, "checkpoint_every": every}
        write_config(run_folder(f"runs/{seed}", seed, 0.5), Config(seed=seed, **changes), {path: "a"})
    assert [len(group.runs) for group in read_groups([Path("runs")])] == [3]


def test_a_seed_that_was_added_to_an_earlier_releases_runs_joins_them():
    run_folder("runs/earlier", 0, 0.5)
    write_config(run_folder("runs/added", 1, 0.5), Config.from_dict(STORED["config"]).changed({"seed": 1}), {})
    assert [len(group.runs) for group in read_groups([Path("runs")])] == [2]


def test_a_run_on_an_encoding_that_is_not_registered_is_reported():
    run_folder("run", 0, 0.5, observation="mine-v1")
    assert "50.0%" in table("text", "run")


def sweep_folder(name, *settings):
    for number, changes in enumerate(settings, 1):
        for seed in (0, 1):
            run = run_folder(f"{name}/setting{number}-seed{seed}", seed, 0.5)
            config = Config(seed=seed, **changes).to_dict()
            (run / "config.json").write_text(json.dumps(STORED | {"config": config}))
    Path(name, "sweep.json").write_text("{}")


def names(*folders):
    return [group.name for group in read_groups([Path(each) for each in folders])]


def test_no_two_rows_have_the_same_name():
    sweep_folder("ppo/sweep", {})
    sweep_folder("mmd/sweep", {"algorithm": "mmd"})
    assert names("ppo/sweep", "mmd/sweep") == ["ppo/sweep", "mmd/sweep"]
    for seed, entropy in itertools.product((0, 1), (0.1, 0.2)):
        run_folder(f"flat/seed{seed}-{entropy}", seed, 0.5, entropy=entropy)
    assert names("flat") == ["seed*: entropy = 0.1", "seed*: entropy = 0.2"]
    for name, seed in (("a", 0), ("b", 1)):
        run_folder(f"runs/{name}", seed, 0.5)
    assert names("runs") == ["runs/*"]
    sweep_folder("twice", {}, {})
    assert names("twice") == ["twice", "twice (2)"]


def test_a_name_leaves_out_the_defaults_that_follow_from_the_algorithm():
    sweep_folder("sweep", {"entropy": 0.1}, {"warm_start": "start"}, {"algorithm": "dqn"})
    assert names("sweep") == [
        'sweep: warm_start = "", entropy = 0.1, algorithm = ppo',
        "sweep: warm_start = start, entropy = 0.04, algorithm = ppo",
        'sweep: warm_start = "", algorithm = dqn',
    ]


def test_a_sweep_beside_plain_runs_is_included():
    run_folder("runs/plain", 0, 0.5)
    sweep_folder("runs/sweep", {})
    Path("runs/last.safetensors").touch()  # A copy of some weights is no run.
    assert names("runs") == ["plain", "sweep"]


def test_rows_of_commas_from_a_spreadsheet_change_nothing():
    file = run_folder("run", 0, 0.5) / "metrics.csv"
    clean = table("csv", "run")
    file.write_text(file.read_text() + ",\n\n")
    assert table("csv", "run") == clean


def test_a_curve_is_the_mean_of_the_same_seeds_at_every_point():
    run_folder("runs/a", 0, None, ((100, 0.40), (300, 0.60), (400, 0.9)))
    run_folder("runs/b", 1, None, ((100, 0.42), (200, 0.52), (300, 0.62)))
    curve = mean_curve(read_groups([Path("runs")])[0].runs, "win_rate")
    assert curve.steps.tolist() == [100, 200, 300]
    assert curve.mean == pytest.approx([0.41, 0.51, 0.61])
    assert curve.band[1] - curve.mean == pytest.approx([0.12706] * 3, abs=1e-4)


def test_a_name_stays_text_in_every_format():
    name = r"=a_b&c%$\frac{$"
    run_folder(name, 0, 0.5)
    assert r"=a\_b\&c\%\$\textbackslash{}frac\{\$ & eaai" in table("latex", name)
    assert r"50.0\%" in table("latex", name)
    assert r"| =a\_b\&c%\$\\frac{\$ |" in table("markdown", name)
    assert f'"\'{name}"' in table("csv", name)
    assert main(["report", name]) == 0


def test_a_run_of_the_first_release_is_drawn(capsys):
    assert main(["report", str(FIXTURES / "run_v1"), "--metric", "Value_Loss", "--out", "out"]) == 0
    assert "0 of 1" in capsys.readouterr().out
    assert Path("out/curves.png").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gone", "no folder at gone"),
        ("empty", "not a run folder"),
        ("broken", "config.json is damaged"),
        ("cut", "metrics.csv is damaged: a row has too few"),
        ("lost", "config.json is damaged or missing"),
        ("run --metric win_rat", "did you mean 'win_rate'"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(line, cause, capsys):
    Path("empty").mkdir()
    run_folder("run", 0, 0.5)
    (run_folder("broken", 0, 0.5) / "config.json").write_text("{")
    (run_folder("cut", 0, 0.5) / "metrics.csv").write_text("steps,win_rate\n100,0.1\n2")
    run_folder("lost/whole", 0, 0.5)
    (run_folder("lost/one", 1, 0.5) / "config.json").rename("lost/one/last.safetensors")
    assert main(["report", *line.split()]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not Path("runs").exists()


@pytest.mark.parametrize("version", [{}, {"weights": {}}], ids=["without fingerprints", "with them"])
def test_runs_with_different_final_judges_are_not_averaged(version, monkeypatch):
    for key, value in version.items():
        monkeypatch.setitem(STORED, key, value)
    pools = ({"random": 1, "expert": 1}, {"expert": 1, "random": 1})
    folders = [run_folder(f"runs/{seed}", seed, 0.5, opponent=pool, judges=[]) for seed, pool in enumerate(pools)]
    groups = read_groups(folders)
    assert [[run.against for run in group.runs] for group in groups] == [["random"], ["expert"]]
    assert (groups[0].runs[0].experiment is not None) == bool(version)


def test_the_order_of_the_other_judges_does_not_split_a_group():
    pools = (["simple", "random", "expert"], ["simple", "expert", "random"])
    folders = [
        run_folder(f"runs/{seed}", seed, 0.5, opponent=dict.fromkeys(pool, 1), judges=[])
        for seed, pool in enumerate(pools)
    ]
    assert len(read_groups(folders)) == 1
