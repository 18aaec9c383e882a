"""The bot protocol from both sides, and the check of a bot."""

import contextlib
import copy
import gc
import io
import json
import random
import re
import shlex
import sys
import time

import gymnasium as gym
import pytest
from bot_support import EXAMPLE, bot, still_running
from game_support import Prefers, house, play_episode
from memory_support import Diarist
from paths import FIXTURES

import agents
from agents.players.serving import Bot
from agents.training.config import Config
from gin_app.cli import main
from gin_env import Deal, IllegalMove, Match, Scripted, View, move_text
from gin_env.players.faults import BotError
from gin_env.players.program import Program, read_answer
from gin_env.records import read_records
from gin_env.seats.registry import names_import, names_program

ONE_DEAL = house("five_deals", deals=1)
SESSION = (FIXTURES / "bot_session_v1.jsonl").read_text().splitlines()


def numbers(figures):
    return {key: value for key, value in figures.items() if key not in ("player", "opponent")}


def served(arguments, text, monkeypatch, capfd):
    """The exit status, the output and the errors of `gin-rummy bot`."""
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text))))
    return main(["bot", *arguments]), *capfd.readouterr()


@pytest.mark.slow
def test_our_own_bot_gives_exactly_the_figures_of_the_player_in_process():
    program = f"run:{shlex.quote(sys.executable)} -m gin_app bot simple"
    assert numbers(agents.evaluate("expert", program, "standard", 12)) == numbers(
        agents.evaluate("expert", "simple", "standard", 12)
    )


@pytest.mark.slow
def test_the_example_bot_beats_random_and_passes_the_check(capsys):
    assert agents.evaluate(EXAMPLE, "random", matches=20)["win_rate_ci"][0] > 0.5
    assert main(["bot", "--check", EXAMPLE]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 7


def test_each_half_has_a_process_that_hears_of_its_own_matches_alone(tmp_path):
    played, rules = [], house("five_deals", deals=2)
    figures = agents.evaluate("simple", bot(tmp_path), rules, 10, on_match=played.append)
    assert numbers(figures) == numbers(agents.evaluate("simple", Prefers(), rules, 10)) and not still_running(tmp_path)
    halves = {}
    for log in tmp_path.glob("*.log"):
        hello, *messages = map(json.loads, log.read_text().splitlines())
        seed = 3 if messages[0]["view"]["first"] else 1
        assert hello == {"type": "hello", "protocol": 1, "rules": rules.to_dict(), "seed": seed, "common_seed": 1}
        assert len({message["table"] for message in messages}) == sum(each["type"] == "end" for each in messages) == 5
        shown = {tuple(map(tuple, each["hands"][::-1])) for each in messages if each["type"] == "showdown"}
        halves[messages[0]["view"]["first"]] = shown
    assert halves == {bool(first): {deal.hands for deals in played[first::2] for deal in deals} for first in (0, 1)}


def test_no_two_processes_of_an_evaluation_get_the_same_seed(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.evaluation.arena.BLOCK", 2)
    agents.evaluate(bot(tmp_path), bot(tmp_path), house("five_deals", deals=1), 8)
    seeds = [json.loads(log.read_text().splitlines()[0])["seed"] for log in tmp_path.glob("*.log")]
    assert len(seeds) == len(set(seeds)) == 8


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("time.sleep(60)", "gave no answer in 0.5 seconds"),
        ("sys.exit(3)", "ended with status 3"),
        ("1 / 0", "ZeroDivisionError"),
        ("answer = 'thinking...'", "wrote 'thinking...', which is not an answer"),
        ('answer = \'{"move": "big gin"}\'', "chose the illegal move 'big gin'; legal moves: "),
        ('answer = \'{"move": "stock", "table": 9}\'', "answered for table 9"),
        ("answer = 'x' * 10**7", "a line of more than 65,536 bytes"),
    ],
)
def test_a_faulty_program_is_named_with_the_position_and_its_errors_and_ended(fault, cause, tmp_path, capsys):
    habit = (
        f"if moves == 2:\n    print('noise' * 10**5, '\\x1b[2Jmy last words', file=sys.stderr, flush=True)\n    {fault}"
    )
    limit = "0.5" if "sleep" in fault else "30"
    assert main(["evaluate", bot(tmp_path, habit), "simple", "--matches", "4", "--move-seconds", limit]) == 2
    out, error = capsys.readouterr()
    error = error.splitlines()[-1]
    assert out == "" and len(error) < 2500 and not still_running(tmp_path)
    for part in (cause, "my bot.py", "in match 1, deal 1, discard phase, hand ", "?[2Jmy last words"):
        assert part in error


@pytest.mark.parametrize("fault", ["answer = json.dumps({'move': 'big gin'})", "sys.exit(3)"])
def test_exactly_the_faulty_matches_are_forfeited(fault, tmp_path):
    name = bot(tmp_path, f"if answer and message['table'] % 5 == 0:\n    {fault}")
    figures = agents.evaluate(name, "simple", "tiny", 20, on_illegal="forfeit", record=tmp_path / "games.jsonl")
    assert figures["illegal_moves"] == [4, 0] and not still_running(tmp_path)
    assert sorted(record.forfeit == 0 for record in read_records(tmp_path / "games.jsonl")) == [False] * 16 + [True] * 4


def test_the_protocol_carries_a_game_of_any_size():
    server = Bot(lambda rules, seed: Diarist())
    for rules in ("tiny", "seven_card(deals=1)"):
        match = Match(rules, seed=0)
        while not match.deals:
            question = {
                "type": "move",
                "table": f"{rules} {match.to_move}",
                "view": match.view(match.to_move).to_dict(),
            }
            match.play(json.loads(server.answer(json.dumps(question)))["move"])
        showdown = {"type": "showdown", "table": f"{rules} 0"} | match.showdown(0).to_dict()
        assert server.answer(json.dumps(showdown)) is None


def test_a_working_programs_errors_are_shown_within_the_rate(tmp_path, capsys):
    ending = "print('\\n'.join(map(str, range(100_000))), file=sys.stderr)"
    with contextlib.closing(agents.load(bot(tmp_path, "print('\\x1b[2J', moves, file=sys.stderr)", ending))) as program:
        program.act(Deal(seed=0).view(0))
    lines = capsys.readouterr().err.splitlines()
    notes = [re.match(r"\[([\d,]+) of the bot's lines left out", line) for line in lines]
    left_out = sum(int(note[1].replace(",", "")) for note in notes if note)
    assert lines[:4] == ["?[2J 0", "?[2J 1", "?[2J 1", "0"]
    assert left_out > 98_000 and left_out + notes.count(None) == 100_003


@pytest.mark.parametrize(
    ("fault", "processes"),
    [("answer = json.dumps({'move': None})", 1), ("sys.exit(3)", 2), ("time.sleep(60)", 2), ("print('hm')", 2)],
)
def test_a_fault_at_one_table_spares_the_others_and_the_next_match(fault, processes, tmp_path):
    name = bot(tmp_path, f"if answer and message['table'] == 2:\n    {fault}")
    view = Deal(seed=0).view(0)
    with contextlib.closing(agents.load(name, move_seconds=0.5 if "sleep" in fault else 30)) as program:
        first, faulty, third = tables = [program.for_match() for _ in range(3)]
        for table in tables:
            table.expect(view)
        assert first.act(view) == 104
        with pytest.raises(BotError) as caught:
            faulty.act(view)
        assert isinstance(caught.value, IllegalMove) == (processes == 1)
        assert third.act(view) == program.act(view) == 104
    assert len(list(tmp_path.glob("*.pid"))) == processes and not still_running(tmp_path)


def test_what_a_program_started_ends_with_it_even_if_it_never_reads(tmp_path):
    script = f"sleep 60 & touch {shlex.quote(str(tmp_path))}/$!.pid; wait"
    with pytest.raises(BotError, match="gave no answer"):
        gym.make_vec("gin_env:GinRummy-v0", 600, opponent=Program(["sh", "-c", script], move_seconds=0.1)).reset(seed=0)
    deadline = time.monotonic() + 5
    while still_running(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not still_running(tmp_path)


def test_a_program_is_an_opponent_in_an_environment_that_can_be_copied_and_closed(tmp_path):
    env = gym.make("gin_env:GinRummy-v0", opponent=bot(tmp_path))
    expected = play_episode(gym.make("gin_env:GinRummy-v0", opponent=Prefers()), seed=1)[-1][1]
    assert play_episode(env, seed=1)[-1][1] == expected and len(still_running(tmp_path)) == 1
    other = copy.deepcopy(env)
    assert play_episode(other, seed=1)[-1][1] == expected and len(still_running(tmp_path)) == 2
    env.close()
    assert len(still_running(tmp_path)) == 1
    del other
    gc.collect()
    assert not still_running(tmp_path)


def test_a_command_never_meets_a_shell_and_counts_as_running_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f"{bot(tmp_path)} ; touch made $(touch made) > made"
    agents.evaluate(name, "simple", ONE_DEAL, 2)
    assert not (tmp_path / "made").exists()
    for each in (name, " RUN: sh x", "run:./bot", "eaai:a.Bot@classes"):
        assert names_import(each) and names_program(each) and Config().changed({"opponent": each}).imports


def test_a_class_in_a_module_named_run_still_loads(tmp_path, monkeypatch):
    (tmp_path / "run.py").write_text("class Bot:\n    def act(self, view):\n        return 104\n")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert type(agents.load("run:Bot")).__name__ == "Bot"
    finally:
        sys.modules.pop("run", None)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("run:", "needs a command"), ("run:no-such-bot x", "no such program"), ("run:sh 'x", "no closing quotation")],
)
def test_a_bad_command_is_refused_when_it_is_loaded(name, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        agents.load(name)


@pytest.mark.parametrize(
    ("habit", "ending", "cause"),
    [
        ("print('ready')", "", "FAILED  answers a move: it wrote 'ready'"),
        ('answer = answer or (moves and \'{"move": "stock"}\') or None', "", "unasked"),
        ("assert message['type'] in ('hello', 'move', 'showdown', 'end')", "", "AssertionError"),
        ("", "time.sleep(60)", "went on after the end of its input"),
    ],
)
def test_the_check_tells_an_author_what_is_wrong(habit, ending, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("gin_env.players.program.EXIT_SECONDS", 0.05)
    name, limit = bot(tmp_path, habit, ending), "1" if ending else "30"
    assert main(["bot", "--check", name, "--rules", "five_deals(deals=1)", "--move-seconds", limit]) == 2
    assert cause in capsys.readouterr().out and not still_running(tmp_path)


@pytest.mark.parametrize(
    "line", [b'{"move": "discard Th"}\r\n', b'\xef\xbb\xbf{"move":"DISCARD 10h","why":1}', b'{"table":3,"move":48}']
)
def test_an_answer_reads_however_it_is_spelled(line):
    assert move_text(read_answer(line, 3, ["discard Th"])) == "discard Th"


def test_a_damaged_answer_or_message_is_read_or_refused_in_one_short_line():
    rng, refused = random.Random(0), 0

    def damaged(text):
        place = rng.randrange(len(text))
        return text[:place] + rng.choice([*'"{}[],:0-9 x\\\0é', "null", "[" * 5000]) + text[place + rng.randint(0, 3) :]

    server = Bot(lambda rules, seed: Scripted("simple"))
    for _ in range(600):
        for read in (
            lambda: read_answer(damaged('{"move": "stock", "table": 3}').encode("latin-1"), 3, ["stock", "upcard"]),
            lambda: server.answer(damaged(rng.choice(SESSION))),
        ):
            try:
                answer = read()
            except (ValueError, TypeError) as error:
                refused += 1
                assert "\n" not in str(error) and len(str(error)) < 400
            else:
                assert answer in (104, None) or set(json.loads(answer)) == {"move"}
    assert 800 < refused < 1200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_answers_the_stored_session(encoding, monkeypatch, capfd):
    views = [View.from_dict(message["view"]) for message in map(json.loads, SESSION) if message["type"] == "move"]
    for flags, seed in (([], 1), (["--seed", "5"], 5)):
        status, out, _ = served(["random", *flags], "\r\n\r\n".join(SESSION).encode(encoding), monkeypatch, capfd)
        moves = [{"move": move_text(Scripted("random", seed).act(view))} for view in views]
        assert (status, list(map(json.loads, out.splitlines()))) == (0, moves)


def test_a_served_player_has_its_memory_and_may_print(tmp_path, monkeypatch, capfd):
    player = Diarist()
    Bot(lambda rules, seed: player).serve(io.StringIO("\n".join(SESSION)), io.StringIO())
    assert [(len(diary.showdowns), diary.ended) for diary in player.diaries] == [(1, True)]

    code = "import os\nprint('hi')\nclass Loud:\n  def act(self, view):\n    os.write(1, b'hm')\n    return 104\n"
    (tmp_path / "loud_bot.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    line = json.dumps({"type": "move", "view": Deal(seed=0).view(0).to_dict()}).encode()
    assert served(["loud_bot:Loud"], line, monkeypatch, capfd) == (0, '{"move": "stock"}\n', "hi\nhm")


def test_the_command_loads_its_player_for_the_referees_rules_unless_told_otherwise(monkeypatch, capfd):
    line = json.dumps({"type": "move", "view": Deal("eaai", seed=0).view(0).to_dict()}).encode()
    assert served(["pretrained", "--sample"], line, monkeypatch, capfd)[::2] == (0, "")
    status, out, error = served(["pretrained", "--rules", "classic"], line, monkeypatch, capfd)
    assert (status, out) == (2, "") and "the referee plays eaai, but --rules says classic" in error


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        (["simple"], b'\n{"type": "hello", "protocol": 2}', "line 2: this bot speaks version 1"),
        (["simple"], b"stock", 'line 1: a message is a JSON object with a "type"'),
        (["simple"], b'{"type": "move"}', "a view is a dict"),
        (["simple"], b" " * 70_000, "more than 65,536 characters"),
        (["simpel"], b"", "did you mean 'simple'"),
        (["simple", "--check"], b"", "--check is for a program"),
        (["simple", "--sample"], b"", "(--sample) needs"),
        (["simple", "--move-seconds", "1"], b"", "(--move-seconds) needs"),
        (["simple", "--network", "a:B"], b"", "(--network) needs"),
        (["simple", "--seed", "-1"], b"", "seed must be from 0"),
        ([EXAMPLE, "--check", "--sample"], b"", "(--sample) needs"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_command_refuses_bad_flags_and_messages(arguments, text, cause, monkeypatch, capfd):
    status, out, error = served(arguments, text, monkeypatch, capfd)
    assert (status, out) == (2, "") and cause in error
