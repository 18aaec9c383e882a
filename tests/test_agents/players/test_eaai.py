"""The adapter for EAAI-2021 bots, with a small Java bot that writes down what it is told."""

import shutil
import subprocess

import pytest
from paths import FIXTURES

import agents
from gin_env import Match
from gin_env.cards import parse_card
from gin_env.game.deadwood import best_layoffs
from gin_env.players.faults import BotError

pytest.importorskip("jpype", reason="the adapter needs JPype")
pytestmark = pytest.mark.skipif(shutil.which("javac") is None, reason="the test's bot needs a Java compiler")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java classes")
    subprocess.run(["javac", "-d", folder, *(FIXTURES / "eaai").glob("*.java")], check=True)
    return folder


def expected_calls(deals):
    """What the competition's referee would tell seat 0 in this match, worked out with every card in sight."""
    match = Match("eaai", decks=[deal.deck for deal in deals], first=deals[0].first)
    for deal in deals:
        yield "start", deal.first == 0, *sorted(deal.deck[10 * deal.first :][:10], key=parse_card)
        for move in deal.moves:
            own, view = match.to_move == 0, match.view(match.to_move)
            if own and "upcard" in view.legal_moves():
                yield "offer", view.upcard
            match.play(move)
            if move in ("stock", "upcard"):
                yield "draw", own, view.upcard if move == "upcard" else deal.deck[-view.stock_size] if own else "null"
            elif move != "pass":
                yield "discard", own, move[-2:]
                yield from [("melds?",)] * own
        if (knocker := deal.knocker) is not None:
            yield "melds", knocker == 0, *sum(deal.melds[knocker], ())
            yield from [("melds?",)] * knocker
            yield "melds", knocker == 1, *sum(deal.melds[1 - knocker], ())
            for card, meld in best_layoffs(deal.hands[1 - knocker], deal.melds[knocker]).layoffs * bool(deal.layoffs):
                yield "layoff", knocker == 1, card, *meld
        yield from (("hand", seat == 0, *deal.hands[seat]) for seat in (0, 1))
        yield "scores", *match.scores


def test_a_bot_hears_every_call_of_its_own_referee_in_order(classes):
    played = []
    figures = agents.evaluate(f"eaai:Witness@{classes}", "heuristic", "eaai", 12, on_match=played.append)
    heard = [log.read_text().lower().splitlines() for log in classes.glob("*.log")]
    calls = [[call for deals in played[first::2] for call in expected_calls(deals)] for first in (0, 1)]
    assert sorted(heard) == sorted([" ".join(map(str, call)).lower() for call in half] for half in calls)
    deals = [deal for deals in played for deal in deals]
    assert {deal.knocker for deal in deals} >= {0, 1} and any(deal.layoffs for deal in deals)
    assert figures["player"] == "Witness"


def test_a_java_exception_is_reported_with_its_line_and_the_position(classes, tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESS_FAILS", "1")
    copy = shutil.copytree(classes, tmp_path / "classes")
    with pytest.raises(BotError, match=r"in match 1, deal 1, discard phase.*lost count.*Witness\.java:\d+"):
        agents.evaluate(f"eaai:Witness@{copy}", "simple", "eaai", 2)


def test_a_wrong_folder_or_class_is_named(classes):
    with pytest.raises(FileNotFoundError, match=r"no folder of classes or jar file at .*nowhere"):
        agents.load("eaai:Witness@nowhere")
    with pytest.raises(BotError, match=r"cannot load the class a\.Witness"):
        agents.evaluate(f"eaai:a.Witness@{classes}", "simple", "eaai", 2)
