"""The arena's pairing and figures, and `gin-rummy evaluate`."""

import collections
import json
import math

import numpy as np
import pytest
from game_support import InPython, house
from pytest import approx

import agents
from agents.evaluation import arena
from agents.evaluation.intervals import student_t
from gin_app.cli import main
from gin_env import Match, Scripted, score_match

# The 97.5% quantile of Student's t, by degrees of freedom.
T = {1: 12.7062, 2: 4.3027, 4: 2.7764, 5: 2.5706, 10: 2.2281, 30: 2.0423, 100: 1.9840, 1000: 1.9623}


def recorded(player, opponent, rules, matches, **options):
    played = []
    return agents.evaluate(player, opponent, rules, matches, on_match=played.append, **options), played


def test_every_deck_is_played_from_both_seats_and_by_no_other_pair(monkeypatch):
    monkeypatch.setattr(arena, "BLOCK", 4)
    _, matches = recorded("heuristic", "simple", "five_deals", 20)
    for one, other in zip(matches[0::2], matches[1::2], strict=True):
        assert [(deal.deck, deal.first) for deal in one] == [(deal.deck, 1 - deal.first) for deal in other]
    assert len({deal.deck for match in matches for deal in match}) == 10 * 5


def test_a_player_against_its_twin_is_exactly_even():
    figures = agents.evaluate(Scripted("heuristic"), Scripted("heuristic"), "oklahoma", 100)
    assert (figures["win_rate"], figures["points_per_deal"], figures["won_by"]) == (0.5, 0, figures["lost_by"])


@pytest.mark.parametrize("rules", ["five_deals", "oklahoma", "classic"])
def test_the_arena_plays_as_a_match_played_by_hand(rules):
    players = Scripted("expert", 3), Scripted("simple", 4)
    for deals in recorded(*players, rules, 4)[1]:
        match = Match(rules, decks=[deal.deck for deal in deals], first=deals[0].first)
        while match.result is None:
            match.play(players[match.to_move].act(match.view(match.to_move)))
        assert match.deals == deals


@pytest.mark.parametrize(
    "rules",
    [house("five_deals", deals=1), house("standard"), house("five_deals", deals=150, box_bonus=10_000)],
    ids=str,
)
def test_the_figures_equal_a_direct_calculation_over_pairs(rules, monkeypatch):
    monkeypatch.setattr(arena, "BLOCK", 7)
    pairs = 31 if rules.deals == 150 else 101
    opponent = Scripted("simple", knock_at=2 if rules.deals != 150 else 10)
    figures, matches = recorded(Scripted("simple", 1, knock_at=7), opponent, rules, 2 * pairs)
    sheets = [score_match(rules, [deal.points for deal in deals]) for deals in matches]

    def by_pair(values):
        return np.array(values, float).reshape(-1, 2).sum(1)

    def interval(value, residuals, swing, low=-math.inf):
        squares = residuals.var() * pairs
        margin = T[pairs - 1] * math.sqrt(max(squares, 0.9 * squares + 3 * swing**2) / pairs / (pairs - 1))
        return approx([max(value - margin, low), value + margin], abs=margin / 1000)

    big_deal = 52 if rules.big_gin_bonus else 50
    wins = by_pair([{0: 1, None: 0.5, 1: 0}[sheet.winner] for sheet in sheets]) / 2
    scores = by_pair([sheet.totals[0] for sheet in sheets]) / 2
    net, deals = by_pair([sheet.points[0] - sheet.points[1] for sheet in sheets]), by_pair(list(map(len, matches)))
    rate = net.sum() / deals.sum()
    assert (figures["matches"], figures["deals"]) == (2 * pairs, deals.sum())
    assert (figures["win_rate"], figures["win_rate_ci"]) == (approx(wins.mean()), interval(wins.mean(), wins, 0.5, 0))
    assert figures["score_per_match"] == approx(scores.mean())
    assert figures["score_per_match_ci"] == interval(
        scores.mean(), scores, (big_deal + rules.game_bonus) / 2 + rules.box_bonus
    )
    assert figures["points_per_deal"] == approx(rate)
    assert figures["points_per_deal_ci"] == interval(rate, (net - rate * deals) / deals.mean(), big_deal / deals.mean())

    every = [deal for deals in matches for deal in deals]
    for key, counted in {"shares": None, "won_by": 0, "lost_by": 1}.items():
        counts = collections.Counter(
            d.outcome.removeprefix("big ") for d in every if counted is None or d.points[counted]
        )
        assert figures[key] == approx({outcome: counts[outcome] / len(every) for outcome in figures[key]})
    assert sum(figures["shares"].values()) == approx(1)


def test_the_t_quantile_matches_the_tables():
    assert {freedom: student_t(freedom + 1) for freedom in T} == approx(T, abs=1e-4)


def test_a_clean_sweep_or_a_single_pair_claims_no_certainty():
    assert agents.evaluate("simple", "random", matches=20)["win_rate_ci"] == approx([0.025**0.1, 1])
    assert agents.evaluate("random", "simple", matches=20)["win_rate_ci"] == approx([0, 1 - 0.025**0.1])
    assert agents.compare("simple", "random", matches=20)["win_rate_difference_ci"] == approx([2 * 0.025**0.1 - 1, 1])
    low, high = agents.evaluate("simple", "heuristic", matches=2)["points_per_deal_ci"]
    assert low < -100 and high > 100


def test_the_seed_alone_decides_the_figures(monkeypatch):
    def figures(seed, wrap=lambda player: player, **options):
        players = wrap(Scripted("heuristic")), wrap(Scripted("simple"))
        return {**agents.evaluate(*players, "eaai", 12, seed, **options), "player": "", "opponent": "", "seed": 0}

    expected, progress = figures(1), []
    assert expected == figures(1, InPython) == figures(1, on_match=len) != figures(2)
    monkeypatch.setattr(arena, "BLOCK", 4)
    assert figures(1, on_progress=progress.append) == expected and progress == [8, 4]


def test_heuristic_beats_simple():
    assert agents.evaluate("heuristic", "simple", "five_deals", 4000)["win_rate_ci"][0] > 0.5


def test_the_command_prints_one_json_object(capsys):
    assert main(["evaluate", "Heuristic", "simple", "--rules", "EAAI", "--matches", "40", "--seed", "5", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures == agents.evaluate("heuristic", "simple", "eaai", 40, 5)
    for name in ("win_rate", "points_per_deal"):
        assert figures[f"{name}_ci"][0] < figures[name] < figures[f"{name}_ci"][1]


def test_the_command_prints_a_table(capsys):
    assert main(["evaluate", "heuristic", "simple", "--matches", "40"]) == 0
    table, figures = capsys.readouterr().out, agents.evaluate("heuristic", "simple", matches=40)
    for text in (f"{figures['win_rate']:.1%}", f"{figures['points_per_deal']:+.2f}", "200 deals", "undercut", "wash"):
        assert text in table


def test_the_command_loads_a_users_own_player(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_gin_bot.py").write_text(
        "class Lazy:\n    def act(self, view):\n        return view.legal_moves()[0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["evaluate", "my_gin_bot:Lazy", "simple", "--matches", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["player"] == "Lazy"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("heuristc simple", "did you mean 'heuristic'"),
        ("simple runs/nowhere", "no run folder or checkpoint at runs/nowhere"),
        ("simple no_such_module:Bot", "cannot load the player no_such_module:Bot"),
        ("simple simple --rules eai", "did you mean 'eaai'"),
        ("simple simple --matches 7", "must be even"),
        ("simple simple --matches 0", "matches must be from 2"),
        ("simple simple --matches 1000000000000", "matches must be from 2 to 100,000,000"),
        ("simple simple --seed -1", "seed must be from 0"),
        ("simple simple --threads 0", "threads must be from 1"),
    ],
)
def test_the_command_refuses_bad_input_in_one_line(arguments, cause, capsys):
    assert main(["evaluate", *arguments.split()]) == 2
    out, error = capsys.readouterr()
    assert out == "" and cause in error and error.count("\n") == 1
