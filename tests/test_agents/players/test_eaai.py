"""The adapter for EAAI-2021 bots, with a small Java bot that writes down what it is told."""

import contextlib
import shutil
import subprocess
import zipfile

import pytest
from paths import FIXTURES

import agents
from agents.players.eaai_name import read_name
from gin_env import IllegalMove, Match, MatchPlayer, Scripted
from gin_env.cards import parse_card
from gin_env.game.deadwood import best_layoffs
from gin_env.players.faults import BotError
from gin_env.vector import GinRummyVectorEnv

pytest.importorskip("jpype", reason="the adapter needs JPype")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(shutil.which("javac") is None, reason="the test's bot needs a Java compiler"),
]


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


def test_matches_that_are_played_at_once_share_no_static_field(classes, tmp_path):
    def play(bot):
        with contextlib.closing(GinRummyVectorEnv(3, rules="eaai", opponent=f"eaai:{bot}@{tmp_path}")) as envs:
            _, info = envs.reset(seed=0)
            ended = 0
            while ended < 9:
                _, _, terminated, _, info = envs.step(info["action_mask"].argmax(1))
                ended += terminated.sum()

    for file in classes.glob("*.class"):
        shutil.copy(file, tmp_path)
    play("Witness")
    assert len(list(tmp_path.glob("*.log"))) == 3  # One for each copy of the class, which later matches use again.
    with pytest.raises(BotError):
        play("Witness(share_statics=true)")


def test_a_java_exception_is_reported_with_its_line_and_the_position(classes, monkeypatch):
    monkeypatch.setenv("WITNESS_FAILS", "1")
    with pytest.raises(BotError, match=r"lost count.*Witness\.java:\d+.*in match 1, deal 1, discard phase"):
        agents.evaluate(f"eaai:Witness@{classes}", "simple", "eaai", 2)


def test_one_instance_with_arguments_from_a_jar_plays_on_after_an_illegal_move(classes, tmp_path):
    (tmp_path / "lib").mkdir()
    with zipfile.ZipFile(tmp_path / "lib/cards.jar", "w") as jar:
        jar.write(classes / "Card.class", "Card.class")
    shutil.copy(classes / "Witness.class", tmp_path)
    name = f'eaai:Witness(1, 2, TRUE, "a@b", keep_instance=true)@{tmp_path}:{tmp_path}/lib/*'
    illegal, deals = 0, 0
    with contextlib.closing(agents.load(name)) as program:
        for seed in (0, 1):
            match, seated = Match("eaai(deals=1)", seed), MatchPlayer(program)
            while match.result is None:
                view = match.view(match.to_move)
                try:
                    match.play((Scripted("simple") if match.to_move else seated).act(view))
                except IllegalMove:
                    illegal += 1
                    match.play(view.legal_moves()[0])
            seated.on_showdown(match.showdown(0))
            seated.end_match()
            deals += 1
    (log,) = (file.read_text().splitlines() for file in tmp_path.glob("*.log"))
    starts = [line for line in log if line.startswith("start")]
    assert [line for line in log if line.startswith("made")] == ["made 1 2.0 true a@b"]
    assert illegal == 1 and len(starts) == deals + 1 and set(starts[0].split()) == set(starts[1].split())


def test_what_cannot_be_loaded_or_played_is_refused_before_any_match(classes):
    with pytest.raises(BotError, match=r"^cannot load the class a\.Witness"):
        agents.load(f"eaai:a.Witness@{classes}")
    with pytest.raises(BotError, match=r"^Witness has no public constructor of 1 argument, only: .*\(int, double"):
        agents.load(f"eaai:Witness(1)@{classes}")
    for rules, cause in [("seven_card", "only knows the full-size game"), ("oklahoma", "knocks at 10")]:
        with pytest.raises(ValueError, match=cause):
            agents.load(f"eaai:Witness@{classes}", rules)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("eaai:Bot@nowhere", r"no folder of classes or jar file at .*nowhere"),
        ("eaai:Bot@nowhere/*", r"no jar file in .*nowhere"),
        *((f"eaai:Bot({text})@.", "cannot read the arguments") for text in ("fast", "[1]", "x=1", "1)(2", "open('f')")),
    ],
)
def test_a_bad_name_says_what_is_wrong(name, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        read_name(name)
