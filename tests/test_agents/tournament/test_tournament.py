import csv
import io
import itertools
import json
import math
import runpy
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
from paths import FIXTURES, REPO
from PIL import Image

import agents
from agents import cluster
from agents.tournament import pairing
from agents.tournament.ratings import rating_intervals, ratings
from agents.tournament.round_robin import Tournament, cross_table
from agents.tournament.users_code import needs_users_code
from gin_app.cli import main
from gin_app.commands.tournament import FILES
from gin_app.reports.cross_table import cross_table_csv, pairings_csv, tournament_text
from gin_app.reports.heat_map import draw_heat_map, heat_map_png
from gin_app.reports.tables import csv_bytes
from gin_env import Scripted, register_encoding
from gin_env.outputs import claimed

SAMPLE = FIXTURES / "tournament_v1.json"
QUICK = ["tournament", "simple", "heuristic", "--matches", "20"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


def expected(elo):
    return 1 / (1 + 10 ** ((elo - elo[:, None]) / 400))


def test_each_pairing_equals_evaluate_at_any_thread_count():
    names = ["simple", "random", "heuristic(knock_at=5)"]
    results = Tournament(names, "classic", 2050, seed=5, threads=2).play(ray=False)
    assert results["pairings"] == [
        agents.evaluate(*pair, "classic", 2050, seed=5) for pair in itertools.combinations(names, 2)
    ]
    assert [entry["player"] for entry in results["standings"]] == [names[2], "simple", "random"]


def test_the_other_side_of_a_pairing_is_what_evaluate_gives_with_the_seats_swapped():
    one, other = Scripted("simple"), Scripted("heuristic")
    cell = cross_table(Tournament([one, other], matches=100).play(ray=False))["heuristic", "simple"]
    swapped = agents.evaluate(other, one, matches=100)
    for key, value in cell.items():
        assert value == pytest.approx(swapped[key])


def test_ratings_recover_the_elo_that_made_the_win_rates():
    elo = np.array([250.0, -400, 0, 30, -90])
    assert ratings(expected(elo), np.zeros((5, 5)), 10**8, {})[0] == pytest.approx(elo, abs=0.01)


@pytest.mark.parametrize(("size", "matches"), [(2, 2), (3, 1000), (64, 100_000_000)])
def test_clean_sweeps_give_finite_ratings_in_order(size, matches):
    rated, margins = ratings(np.tri(size), np.zeros((size, size)), matches, {})
    assert np.isfinite([rated, margins]).all()
    assert (np.diff(rated) > 0).all()
    assert (margins > 0).sum() >= size - 1
    if size == 2:
        assert rated[1] == pytest.approx(400 * math.log10(2.5 / 0.5))


def test_a_rating_has_no_bound_on_the_side_of_a_clean_sweep():
    rates = np.array(
        [[0.5, 0.6, 1, 1, 1], [0.4, 0.5, 1, 1, 1], [0, 0, 0.5, 0.7, 1], [0, 0, 0.3, 0.5, 1], [0, 0, 0, 0, 0.5]]
    )
    found = rating_intervals(rates, *ratings(rates, np.full((5, 5), 0.05), 200, {}))
    open_ends = [[end is None for end in interval] for interval in found]
    assert open_ends == [[False, True], [False, True], [False, False], [False, False], [True, False]]


def test_rating_intervals_cover_the_truth_nineteen_times_in_twenty():
    elo, matches, chance, covered = np.array([-150.0, 0, 120, 300]), 1000, np.random.default_rng(0), []
    for _ in range(200):
        upper = np.triu(chance.binomial(matches, expected(elo)) / matches, 1)
        rates = upper + np.tril(1 - upper.T, -1)
        rated, margins = ratings(rates, 1.96 * np.sqrt(rates * (1 - rates) / matches), matches, {})
        covered.append((abs(rated - elo) <= margins)[[0, 2, 3]])
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.slow
def test_rating_intervals_cover_among_similar_players_who_share_their_decks():
    simulation = runpy.run_path(str(REPO / "scripts/interval_coverage.py"))
    players = ("expert", *(f"heuristic(knock_at={limit})" for limit in (7, 8, 9, 10)))
    shares = simulation["rating_coverage"](players, 800, 60, np.random.default_rng(0))
    assert min(map(float, shares.split("/"))) >= 92


def test_copies_of_an_opponent_add_no_certainty(monkeypatch):
    """They play the same decks alike, so they say no more than one of them does."""

    def margin(*opponents):
        best = Tournament(["expert", *opponents], matches=1000).play(ray=False)["standings"][0]
        return best["rating_ci"][1] - best["rating"]

    one = margin("simple")
    assert margin("simple", "simple", "simple") == pytest.approx(one, rel=0.1)
    monkeypatch.setattr(pairing, "GROUPS", 120)
    assert margin("simple") == pytest.approx(one, rel=0.15)


@pytest.mark.parametrize(("ending", "status"), [("raise ZeroDivisionError", 2), ("signal.raise_signal(15)", 143)])
def test_an_unfinished_tournament_prints_and_writes_its_finished_pairings(ending, status, monkeypatch, capsys):
    Path(f"ends_{status}.py").write_text(f"import signal\nclass Bot:\n    def act(self, view):\n        {ending}\n")
    monkeypatch.syspath_prepend(".")
    assert main([*QUICK[:3], f"ends_{status}:Bot", *QUICK[3:], "--out", "out", "--json"]) == status
    results = json.loads(capsys.readouterr().out)
    assert results["interrupted"] and results["pairings"] == [agents.evaluate("simple", "heuristic", matches=20)]
    assert json.loads(Path("out/tournament.json").read_text()) == results
    assert {file.name for file in Path("out").iterdir()} == {"tournament.json", "tournament.txt", "pairings.csv"}
    assert rows_of(Path("out/pairings.csv").read_bytes())[1][:3] == ["simple", "heuristic", "20"]


def test_a_folder_that_another_command_is_using_is_refused_before_any_match(capsys):
    with claimed(Path("out")):
        assert main([*QUICK, "--out", "out"]) == 2
    printed = capsys.readouterr()
    assert f"another run is using {Path.cwd()}/out;" in printed.err and not printed.out


def test_a_table_that_cannot_be_written_costs_no_other_file(monkeypatch, capsys):
    def replace(source, target, real=Path.replace):
        if target.name == "pairings.csv":
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert main([*QUICK, "--out", "out"]) == 0
    assert f"cannot write {Path.cwd()}/out/pairings.csv" in capsys.readouterr().err
    assert {file.name for file in Path("out").iterdir()} == set(FILES) - {"pairings.csv"}


def test_the_command_writes_every_form_and_overwrites_nothing(capsys):
    assert main([*QUICK, "--out", "deep/out", "--json"]) == 0
    results, out = json.loads(capsys.readouterr().out), Path("deep/out")
    written = {file.name: file.read_bytes() for file in out.iterdir()}
    assert set(written) == set(FILES)
    assert json.loads(written["tournament.json"]) == results
    assert written["tournament.txt"].decode() == tournament_text(results) + "\n"
    assert Image.open(out / "heat_map.png").format == "PNG"

    assert main([*QUICK, "--out", "deep/out", "--seed", "1"]) == 2
    assert "already holds" in capsys.readouterr().err
    assert {file.name: file.read_bytes() for file in out.iterdir()} == written
    assert [main(QUICK), main(QUICK)] == [0, 0]
    assert len(list(Path("runs").glob("tournament-*/tournament.json"))) == 2


def test_the_figures_are_printed_even_if_a_file_cannot_be_written(capsys):
    Path("out").mkdir()
    Path("out/tournament.json").symlink_to("missing/file")
    assert main([*QUICK, "--out", "out"]) == 2
    assert "Match win rate" in capsys.readouterr().out


def test_the_stored_sample_reads_as_tables():
    results = json.loads(SAMPLE.read_text())
    assert results.keys() == Tournament(["simple", "random"], matches=2).play().keys()
    header, first, *_, last = rows_of(cross_table_csv(results))
    assert header[4:] == ["expert", "heuristic", "simple", "random"]
    assert (first[0], first[4:], last[0], last[4]) == ("expert", ["", "0.688", "0.756", "1.0"], "random", "0.0")
    pairings = rows_of(pairings_csv(results))
    assert len(pairings) == 1 + 4 * 3
    assert ["simple", "expert", "2000", "0.244"] in [row[:4] for row in pairings]
    assert "75.6 [73.9, 77.3]" in tournament_text(results)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "007", "1e5", "TRUE", "mar-1"])
def test_a_name_stays_text_in_a_spreadsheet(name):
    assert rows_of(csv_bytes([[name, "expert", -1.5]])) == [["'" + name.replace("\t", "?"), "expert", "-1.5"]]


def test_odd_and_repeated_names_are_kept_apart_and_shown_as_text():
    class Odd(Scripted):
        name = '=$\\nope{$, "雀"\n\x1b[2J'

    results = Tournament([Odd("simple"), Odd("random"), "simple", "SIMPLE"], matches=2).play(ray=False)
    assert results["players"] == [Odd.name, f"{Odd.name} #2", "simple", "SIMPLE"]
    assert "\x1b" not in tournament_text(results)
    assert cross_table_csv(results).startswith(b"\xef\xbb\xbf")
    assert '\'=$\\nope{$, "雀"??[2J' in rows_of(cross_table_csv(results))[0]
    assert heat_map_png(results).startswith(b"\x89PNG")


def test_the_heat_map_tells_apart_long_names_that_differ_only_in_the_middle():
    players = [type("Long", (Scripted,), {"name": f"{'a' * 40}{seed}{'z' * 40}"})("simple") for seed in (1, 2)]
    axes = draw_heat_map(Tournament(players, matches=2).play(ray=False)).axes[0]
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        assert [label.get_text()[:4] for label in labels] == ["1. a", "2. a"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["simple"], "number of players must be from 2 to 64"),
        (["simple"] * 65, "number of players must be from 2 to 64"),
        (["simple", "exprt"], "did you mean 'expert'"),
        (["simple", "random", "--matches", "3"], "must be even"),
        (["simple", "random", "--threads", "0"], "threads must be from 1"),
        (["simple", "random", "--no-ray", "--address", "127.0.0.1:1"], "no use without Ray"),
        (["simple", "random", "--out", "taken"], "it is a file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(arguments, cause, capsys):
    Path("taken").touch()
    assert main(["tournament", "--out", "out", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_a_wrong_address_is_refused_before_ray_is_touched(monkeypatch):
    monkeypatch.setattr(cluster, "has_ray", lambda: True)
    monkeypatch.setattr(cluster, "loopback_only", None)
    for address in ("", "127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:10001"):
        with pytest.raises(ValueError, match="HOST:PORT"), cluster.connected(address):
            pass
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConnectionError, match="no Ray cluster answers"), cluster.connected(address):
            pass


@pytest.mark.slow
@pytest.mark.skipif(not cluster.has_ray(), reason="Ray is not installed")
def test_a_ray_task_brings_back_what_its_players_printed_up_to_a_limit(monkeypatch):
    from agents.tournament import on_ray

    Path("bot.py").write_text(
        "import json, sys\nprint('no weights', file=sys.stderr)\nfor each in map(json.loads, sys.stdin):\n"
        "    if 'legal' in each: print(json.dumps({'move': each['legal'][0]}), flush=True)\n"
    )
    players = [[on_ray.pack(agents.load(name))] * 2 for name in (f"run:{sys.executable} bot.py", "simple")]
    plan = Tournament(["simple", "random"], "five_deals(deals=1)", 2).plan
    assert on_ray.play_block(*players, plan, range(1))[1] == "no weights\n" * 2
    monkeypatch.setattr(on_ray, "MOST_PRINTED", 5)
    kept, notice = on_ray.play_block(*players, plan, range(1))[1].splitlines()
    assert kept == "no we" and "left out" in notice


def test_without_ray_it_plays_here_unless_ray_is_demanded(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "has_ray", lambda: False)
    monkeypatch.setattr(Tournament, "worth_ray", lambda self, cores: True)
    assert main([*QUICK, "--ray"]) == 2
    assert "needs Ray" in capsys.readouterr().err
    assert main(QUICK) == 0


def test_ray_is_chosen_only_where_no_code_of_the_users_is_needed(monkeypatch):
    class Searching:
        rollouts = 100

        def act(self, view):
            return int(view.action_mask().argmax())

    assert not needs_users_code(map(agents.load, ["simple", "guided", "pretrained-v3", f"run:{sys.executable}"]))
    assert needs_users_code([agents.TextPlayer(lambda prompt: "pass")])
    monkeypatch.setattr(Tournament, "worth_ray", lambda self, cores: True)
    monkeypatch.setattr(cluster, "connected", lambda address: pytest.fail("Ray was started"))
    tournament = Tournament([Searching(), "simple"], "five_deals(deals=1)", 20)
    assert tournament.play() == tournament.play(ray=False)
    assert len(list(tournament._jobs())) == 1  # Only our own searches are split more finely than in `evaluate`.
    register_encoding("mine", 1, lambda view: [0])
    assert needs_users_code([agents.load("simple")])


def test_ray_is_worth_starting_only_for_long_work_that_can_be_shared():
    class Slow:
        def act(self, view):
            raise AssertionError("deciding plays no match")

    assert not Tournament(["simple", "heuristic", "expert"]).worth_ray(8)
    assert Tournament(["simple", "expert"], matches=10_000_000).worth_ray(2)
    assert not Tournament(["simple", "expert"], matches=10_000_000).worth_ray(1)
    assert not Tournament(["simple", "expert"], matches=10_000_000, threads=2).worth_ray(2)
    assert Tournament([Slow(), Slow()], matches=4096).worth_ray(8)
    assert not Tournament([Slow(), Slow()], matches=2048).worth_ray(8)
