"""What an evaluation does besides counting: memory, separate halves, progress, interruptions, faults and flags."""

import functools
import importlib
import json
import os
import signal
import sys
import warnings
from pathlib import Path

import pytest
from game_support import InPython, Prefers, house
from memory_support import Diarist, Recurrent
from paths import FIXTURES

import agents
from agents.benchmark import scoring
from agents.evaluation import arena
from agents.evaluation.comparison import compare
from agents.tournament import Tournament
from agents.training import Config, train
from agents.training.best_response import exploit
from gin_app.cli import main
from gin_env import IllegalMove, Scripted, encoding, parse_move
from gin_env.records import read_records

RUN = FIXTURES / "run_v1"
SHORT = house("five_deals", deals=2)
COMMANDS = {"evaluate": [], "compare": [], "tournament": ["--no-ray"]}
PLAYERS = """
import os, signal
import numpy as np
made = []

class First:
    def __init__(self):
        made.append(self)
        self.firsts, self.moves = set(), 0

    def act(self, view):
        self.moves += 1
        if view.deal_index == 0:
            self.firsts.add(view.first)
        return view.legal_moves()[0]

class Loud(First):
    def __init__(self):
        super().__init__()
        print("loaded")

    def act(self, view):
        print("thinking")
        os.write(1, b"hard")
        return super().act(view)

class Stops(First):
    def act(self, view):
        if self.moves == 400:
            os.kill(os.getpid(), int(os.environ["STOP_WITH"]))
        return super().act(view)

class Faulty(First):
    def act(self, view):
        return np.zeros(1)[5] if view.deal_index == 1 and self is made[-1] else super().act(view)

class Unmade:
    def __init__(self):
        raise RuntimeError("no weights")

class Unsure(First):
    def probabilities(self, view):
        return view.action_mask() * np.where(np.arange(108) == 105, 3.0, 1.0)
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    """A user's module of players, in an empty working folder."""
    (tmp_path / "mine.py").write_text(PLAYERS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("mine")
    del sys.modules["mine"]


def numbers(figures):
    return {key: value for key, value in figures.items() if key not in ("player", "opponent")}


def test_each_match_has_a_player_of_its_own_that_hears_every_showdown():
    player, played = Diarist(), []
    figures = agents.evaluate(player, "heuristic", "eaai", 10, on_match=played.append)
    assert numbers(figures) == numbers(agents.evaluate("simple", "heuristic", "eaai", 10))
    heard = sorted([showdown.hands for showdown in diary.showdowns] for diary in player.diaries)
    assert heard == sorted([deal.hands for deal in deals] for deals in played)
    assert all(diary.ended for diary in player.diaries)


def test_each_match_has_a_row_of_state_of_its_own_in_a_tournament_too():
    player = Recurrent()
    results = Tournament([Diarist(), player, "heuristic"], SHORT, 12).play(ray=False)
    assert len(player.final_counts) == 24 and sum(player.final_counts) == player.rows
    assert numbers(results["pairings"][2]) == numbers(agents.evaluate(Prefers(), "heuristic", SHORT, 12))


def test_no_batch_holds_both_sides_of_a_deck():
    class Watcher:
        observation = "planes"

        def act_batch(self, observations, masks):
            batches.append({tuple(hand.nonzero()[0]) for hand in encoding("planes").get(observations, "hand")})
            return masks.argmax(1)

    batches, played = [], []
    agents.evaluate(Watcher(), "simple", house("five_deals", deals=1), 40, on_match=played.append)
    for (deal,) in played:
        cards = [parse_move(f"discard {card}") for card in deal.deck]
        hands = {tuple(sorted(cards[:10])), tuple(sorted(cards[10:20]))}
        assert max(len(hands & batch) for batch in batches) == 1


@pytest.mark.parametrize(
    ("play", "instances"),
    [
        (lambda: agents.evaluate("mine:First", "simple", SHORT, 12), 4),
        (lambda: compare("simple", "heuristic", "mine:First", SHORT, 12), 8),
        (lambda: Tournament(["simple", "mine:First", "heuristic"], SHORT, 12).play(ray=False), 8),
    ],
)
def test_a_named_class_is_made_afresh_for_each_half_of_each_block(play, instances, mine, monkeypatch):
    monkeypatch.setattr(arena, "BLOCK", 4)
    play()
    assert [len(each.firsts) for each in mine.made] == [1] * instances


def test_a_named_class_plays_one_half_alone_in_a_benchmark(mine, monkeypatch):
    monkeypatch.setattr(scoring, "MATCHES", 4)
    scoring.score_players("computer", ["mine:First"])
    assert [len(each.firsts) for each in mine.made] == [1, 1]


@pytest.mark.slow
def test_a_named_class_plays_one_half_alone_as_a_judge_or_as_the_target_of_a_best_response(mine):
    small = {"tables": 4, "rollout": 8, "batch": 32, "selection_matches": 2, "final_matches": 2}
    train(Config(steps=32, judges=["mine:First"], widths=[8], **small), "run", quiet=True)
    assert [len(each.firsts) for each in mine.made] == [1] * 4
    mine.made.clear()
    exploit("mine:First", "exploit", steps=32, matches=2, settings=small, quiet=True)
    _, *measured = mine.made  # The first is the opponent in training.
    assert [len(each.firsts) for each in measured] == [1] * 4


@pytest.mark.parametrize(
    ("player", "steps"),
    [
        ("search(rollouts=2)", [2] * 20),
        (InPython(Scripted("simple")), [2, 2, 4, 8, 16, 8]),
        (type("Slow", (Recurrent,), {"tables_at_once": 4})(), [2, 2, 4, 8, 8, 8, 8]),
        (Recurrent(), [40]),
    ],
)
def test_slow_kinds_of_player_report_a_few_matches_at_a_time(player, steps):
    progress = []
    agents.evaluate(player, "simple", house("five_deals", deals=1), 40, on_progress=progress.append)
    assert progress == steps


def test_a_text_player_starts_with_few_matches_however_many_calls_it_allows():
    player, progress = agents.TextPlayer(lambda prompt: "", retries=0, in_flight=64), []
    agents.evaluate(player, "simple", "tiny", 40, on_progress=progress.append, on_illegal="random")
    assert progress == [2, 2, 4, 8, 16, 8]


@pytest.mark.parametrize("stop_early", [False, True])
@pytest.mark.parametrize("pairs", [1, 32, 2000])
def test_a_comparison_keeps_in_step_when_only_one_player_asks_for_a_batch_size(pairs, stop_early):
    asking = type("Asking", (Scripted,), {"tables_at_once": pairs})("simple")
    result = agents.compare(asking, "simple", against="heuristic", matches=100, stop_early=stop_early)
    assert [each["win_rate"] for each in result["evaluations"]] == 2 * [
        agents.evaluate("simple", "heuristic", matches=100)["win_rate"]
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_command_prints_the_figures_so_far_and_keeps_the_record(stop, monkeypatch, capsys, request):
    monkeypatch.setenv("STOP_WITH", str(int(stop)))
    request.addfinalizer(functools.partial(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL)))
    assert main(["evaluate", "mine:Stops", "simple", "--record", "kept.jsonl", "--json"]) == 128 + stop
    figures = json.loads(capsys.readouterr().out)
    assert figures == agents.evaluate("mine:First", "simple", matches=figures["matches"]) | {
        "player": "Stops",
        "interrupted": True,
    }
    assert len(list(read_records("kept.jsonl"))) == figures["matches"]


@pytest.mark.parametrize("command", [*COMMANDS, "review"])
def test_every_command_says_that_it_was_interrupted(command, monkeypatch, capsys):
    monkeypatch.setenv("STOP_WITH", str(int(signal.SIGINT)))
    opponent = ["--against", "simple"] if command == "review" else ["simple", *COMMANDS[command]]
    assert main([command, "mine:Stops", *opponent]) == 130
    out = capsys.readouterr().out
    assert "the figures so far" in out and ("points lost" if command == "review" else "win rate") in out


def test_ctrl_c_while_a_match_is_being_recorded_leaves_figures_and_record_agreeing():
    def record(deals):
        played.append(deals)
        if len(played) == 131:
            os.kill(os.getpid(), signal.SIGINT)

    played, handler = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(agents.Interrupted) as caught:
        agents.evaluate("simple", "heuristic", SHORT, on_match=record)
    assert caught.value.figures["matches"] == len(played) == 132 and signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("command", COMMANDS)
def test_a_players_prints_stay_out_of_the_json(command, capfd):
    assert main([command, "mine:Loud", "simple", "--matches", "2", "--json", *COMMANDS[command]]) == 0
    out, error = capfd.readouterr()
    assert json.loads(out)["matches"] == 2 and "loaded" in error and "thinking\nhard" in error


def test_an_exception_names_the_player_its_file_and_line_and_the_position(tmp_path, capsys):
    def line_of(text):
        return f"({tmp_path / 'mine.py'}, line {PLAYERS[: PLAYERS.index(text)].count(chr(10)) + 1})"

    assert main(["evaluate", "simple", "mine:Faulty"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "the player Faulty raised IndexError" in line and f"{line_of('np.zeros(1)')} in match 2, deal 2, " in line
    assert main(["evaluate", "simple", "mine:Unmade"]) == 2
    assert f"mine:Unmade raised RuntimeError: no weights {line_of('raise Runtime')}" in capsys.readouterr().err
    with pytest.raises(IllegalMove, match=r"no legal move: cannot play 'pass'.*in match 1, deal 1, draw phase, hand"):
        agents.evaluate(type("Passer", (), {"act": lambda self, view: "pass"})(), "simple")


def test_any_player_with_probabilities_samples_them_whatever_the_order_of_play(mine, monkeypatch):
    played = []
    figures = agents.evaluate("mine:Unsure", "simple", SHORT, 60, on_match=played.append, sample=True)
    draws = [deals[0].moves[0] for deals in played[::2]] + [deals[1].moves[0] for deals in played[1::2]]
    assert 0.6 < draws.count("upcard") / len(draws) < 0.9
    monkeypatch.setattr(arena, "BLOCK", 7)
    assert figures == agents.evaluate(mine.Unsure(), "simple", SHORT, 60, sample=True)

    remembering = Diarist()
    monkeypatch.setattr(Diarist, "probabilities", mine.Unsure.probabilities, raising=False)
    assert numbers(figures) == numbers(agents.evaluate(remembering, "simple", SHORT, 60, sample=True))
    assert sum(len(diary.showdowns) for diary in remembering.diaries) == 120

    monkeypatch.setattr(mine.Unsure, "probabilities", lambda self, view: ~view.action_mask())
    with pytest.raises(ValueError, match="not all on illegal moves"):
        agents.evaluate("mine:Unsure", "simple", sample=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_changes_the_result_or_is_refused(command, capsys):
    def run(player, flags=""):
        status = main([command, player, "heuristic", "--matches", "6", "--json", *COMMANDS[command], *flags.split()])
        out, error = capsys.readouterr()
        return (
            {**json.loads(out), "seed": None, "rules": None}
            if status == 0 and "needs" not in error
            else f"{status} {error}"
        )

    plain = run("mine:Unsure")
    for flags in ("--rules five_deals(knock_limit=0)", "--matches 8", "--seed 1", "--sample"):
        assert isinstance(changed := run("mine:Unsure", flags), dict) and changed != plain
    assert run("mine:Unsure", "--threads 2") == plain
    for flags in ("--sample", "--network a:B", "--move-seconds 1", "--observation planes", "--activation relu"):
        said = run("mine:First", flags)
        assert said.startswith("2 gin-rummy: ") and f"({flags.split()[0]}) needs" in said
    assert "unknown on_illegal" in run("simple", "--on-illegal skip")
    assert "(--activation) needs" in run(str(RUN), "--activation relu --sample")
    assert "was made for the encoding" in run(str(RUN), "--observation history")
    assert "threads must be from 1" in run("simple", "--threads 0")


def test_a_path_is_a_player_everywhere_and_other_rules_get_a_warning():
    trained = agents.load(RUN).trained_rules
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figures = agents.evaluate(RUN, "simple", trained, 2)
        assert figures == agents.evaluate(str(RUN), "simple", trained, 2)
        assert figures == compare(RUN, RUN, "simple", trained, 2)["evaluations"][1]
        assert figures == Tournament([RUN, "simple"], trained, 2).play(ray=False)["pairings"][0]
    with pytest.warns(UserWarning, match=f"was trained for {trained}, but is playing oklahoma"):
        agents.evaluate("simple", RUN, "oklahoma", 2)


def test_without_rules_players_play_those_that_they_were_trained_for(capsys):
    for rules in ("eaai", "classic"):
        agents.save(agents.load("pretrained", rules), f"{rules}.safetensors", rules=rules)
    assert agents.evaluate("simple", "eaai.safetensors", matches=2)["rules"] == "eaai"
    assert compare("simple", "random", "eaai.safetensors", matches=2)["rules"] == "eaai"
    assert Tournament(["simple", "eaai.safetensors"], matches=2).play(ray=False)["rules"] == "eaai"
    assert main(["review", "eaai.safetensors", "--matches", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rules"] == ["eaai"]
    for command in COMMANDS:
        assert main([command, "eaai.safetensors", "classic.safetensors"]) == 2
        assert "choose with --rules" in capsys.readouterr().err


def test_two_players_with_one_name_are_reported_apart(mine, capsys):
    Path("other.py").write_text("from mine import Unsure\nclass First(Unsure): pass\n")
    importlib.invalidate_caches()
    assert main(["evaluate", "mine:First", "other:First", "--matches", "2", "--record", "both.jsonl"]) == 0
    assert {record.players for record in read_records("both.jsonl")} == {("mine:First", "other:First")}
    capsys.readouterr()
    assert main(["review", "mine:First", "--against", "other:First", "--matches", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["players"].keys() == {"mine:First", "other:First"}
    del sys.modules["other"]
    results = compare(mine.First(), mine.First(), mine.First(), SHORT, 2)
    assert [results[key] for key in ("a", "b", "against")] == ["First", "First #2", "First #3"]


def test_long_matches_are_recorded_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(arena, "_MOST_DEALS_KEPT", 200)
    played, rules = [], house("five_deals", deals=4)
    real = arena.play_pairs
    monkeypatch.setattr(arena, "play_pairs", lambda *given: (played.append(each) or each for each in real(*given)))
    figures = agents.evaluate("simple", "heuristic", rules, 120, record="long.jsonl")
    assert [len(each.results) for each in played] == [50, 50, 20]
    assert figures == agents.evaluate("simple", "heuristic", rules, 120)
    assert len(list(read_records("long.jsonl"))) == 120


def test_recording_a_player_against_itself_says_that_matches_repeat(capsys):
    assert main(["evaluate", "mine:First", "mine:First", "--matches", "4", "--record", "twice.jsonl"]) == 0
    assert "2 of the 4 recorded matches repeat" in capsys.readouterr().err


def test_long_matches_between_compiled_players_come_back_a_few_at_a_time(monkeypatch):
    rules, rounds = house("five_deals", deals=50), []
    whole = agents.evaluate("simple", "heuristic", rules, matches=120)
    monkeypatch.setattr(arena, "_MOST_DEALS_COMPILED", 3000)
    assert agents.evaluate("simple", "heuristic", rules, matches=120, on_progress=rounds.append) == whole
    assert rounds == [60, 60]


def test_a_name_that_no_record_can_hold_is_refused_before_any_move(tmp_path):
    class Verbose:
        name = "x" * 1001

        def act(self, view):
            pytest.fail("it should not have been asked")

    with pytest.raises(ValueError, match="1 to 1,000 characters"):
        agents.evaluate(Verbose(), "simple", matches=2, record=tmp_path / "record.jsonl")
