"""What outlives a request: saved matches, results, players with memory, and programs."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import httpx
import pytest
from paths import FIXTURES
from table_players import Diarist, Recurrent
from table_support import greedy, played_record, serving

from agents.review import review_match
from gin_app.cli import main
from gin_app.web import frames, reviews
from gin_app.web.best import BestScores
from gin_app.web.errors import RequestError
from gin_app.web.lobby import Lobby, dealer
from gin_app.web.record_files import RecordFile
from gin_app.web.results import Results
from gin_app.web.roster import Roster
from gin_app.web.spectating import Replay
from gin_env import Match, as_rules, deadwood
from gin_env.records import Record
from gin_env.records.format import to_line

DIARIST = "table_players:Diarist"
BOT = """
import json, os, pathlib, sys, time
pathlib.Path(sys.argv[1], f"{os.getpid()}.pid").touch()
for line in sys.stdin:
    if (message := json.loads(line))["type"] == "move":
        if (once := pathlib.Path(sys.argv[1], "crash")).exists():
            once.unlink()
            sys.exit("out of ideas")
        print(json.dumps({"move": message["legal"][0]}), flush=True)
time.sleep(float(sys.argv[2]))
"""


@pytest.fixture
def start(tmp_path):
    """A lobby as a new server has it."""
    Diarist.diaries.clear()

    def start(*players, **settings):
        return Lobby(Roster(players), BestScores(tmp_path / "best.json"), new_match=dealer(5), **settings)

    return start


def step(lobby, key):
    """One move by either side, or on from a result. Returns the state after it."""
    with lobby.use(key) as game:
        if game.state()["legal"]:
            game.move(game.step, greedy(game.position(game.step).view))
        else:
            game.advance(game.step)
        return game.state()


def play_out(lobby, key):
    while "sheet" not in step(lobby, key)["frame"]:
        pass
    with lobby.use(key) as game:
        return game.record()


def state_of(lobby, key):
    with lobby.use(key) as game:
        return game.state()


def turns_and_showdowns(record, seat):
    match, entries = record.new_match(), []
    for deal in record.deals:
        for move in deal.moves:
            entries += [match.view(seat)] * (match.to_move == seat)
            match.play(move)
        entries.append(deal.points[:: -1 if seat else 1])
    return entries


def test_a_match_restarted_at_every_step_is_the_same_match_and_counts_once(start):
    rules = "oklahoma(deals=2, game_bonus=0)"
    lobby = start()
    key = start().open_game(rules, "simple")
    while "sheet" not in (state := step(start(), key))["frame"]:
        assert state_of(start(), key) | {"new_best": False} == state | {"new_best": False}
    assert sum(state_of(start(), key)["results"].values()) == 1
    with start().use(key) as game:
        assert game.record() == play_out(lobby, lobby.open_game(rules, "simple"))


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_of_saved_match_opens(start, tmp_path, version):
    shutil.copytree(FIXTURES / f"table_v{version}", tmp_path / "best-saved")
    lobby = start()
    (listed,) = lobby.unfinished()
    state = state_of(lobby, listed["table"])
    assert (state["rules"]["name"], state["opponent"], state["step"]) == ("eaai with gin_bonus=20", "simple", 40)
    assert state["finished_deals"] >= 1 and state["results"] == {"won": 2, "lost": 1, "drawn": 0}
    assert (listed["deal"], listed["scores"]) == (state["frame"]["deal"], state["frame"]["scores"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"opponent": "table_players:Diarist"}, "was not named on the command line"),
        ({"opponent": "run:touch ran"}, "was not named on the command line"),
        ({"version": 3}, "has version 3"),
        ({"moves": ["pass"]}, "cannot play 'pass'"),
        ({"moves": [{}]}, "an action is a whole number"),
        ({"decks": ["As"]}, "deck"),
        ({"seed": None}, "is not a saved match"),
        ({"format": "other"}, "is not a saved match"),
    ],
    ids=str,
)
def test_a_saved_match_that_cannot_go_on_says_why_runs_nothing_and_is_left_alone(start, tmp_path, change, cause):
    key = start().open_game("five_deals", "simple")
    step(start(), key)
    path = tmp_path / f"best-saved/matches/{key}.json"
    path.write_text(text := json.dumps(json.loads(path.read_text()) | change))
    assert not any(listed["on_offer"] for listed in start().unfinished())
    with pytest.raises(RequestError, match=cause):
        state_of(start(), key)
    assert path.read_text() == text and Diarist.diaries == []


def test_no_saved_match_makes_room_for_another(start, tmp_path):
    lobby = start()
    key = lobby.open_game("classic", "simple")
    state = step(lobby, key)
    folder = tmp_path / "best-saved/matches"
    for number in range(150):
        shutil.copy(folder / f"{key}.json", folder / f"copy{number}.json")
    lobby.leave(key)
    lobby.leave(lobby.open_game("classic", "simple"))
    assert len(lobby.unfinished()) == len(list(folder.glob("*.json"))) == 151
    assert state_of(lobby, key) == state


def test_only_a_file_in_the_folder_of_matches_can_be_removed(start, tmp_path):
    lobby = start()
    lobby.best.submit("classic", 1)
    lobby.open_game("classic", "simple")
    lobby.remove("../../best")
    assert (tmp_path / "best.json").exists()


def test_a_server_never_overwrites_what_another_has_played_further(start):
    one, other = start(), start()
    key = one.open_game("five_deals", "simple")
    for _ in range(3):
        step(other, key)
    assert step(one, key)["step"] == state_of(start(), key)["step"] == 4


def test_a_match_that_cannot_be_saved_says_so_and_goes_on(start, tmp_path):
    (tmp_path / "best-saved").write_text("a file in the way")
    lobby = start()
    key = lobby.open_game("five_deals", "simple")
    assert "could not be saved" in step(lobby, key)["warning"]
    (tmp_path / "best-saved").unlink()
    step(lobby, key)
    assert state_of(lobby, key)["warning"] is None


def test_two_servers_share_the_results_and_a_damaged_file_is_left_alone(tmp_path):
    path = tmp_path / "results.json"
    one, other = Results(path), Results(path)
    one.add("simple", "won")
    other.add("simple", "lost")
    assert Results(path).against("simple") == {"won": 1, "lost": 1, "drawn": 0}
    path.write_text("{")
    with pytest.raises(ValueError, match="not a file of wins and losses"):
        Results(path).add("simple", "won")
    assert path.read_text() == "{"


def test_each_table_has_its_own_player_with_memory_even_after_a_restart(start):
    lobby = start(DIARIST)
    keys = [lobby.open_game("five_deals(deals=2)", DIARIST) for _ in range(2)]
    for key in keys * 6:
        step(lobby, key)
    records = play_out(lobby, keys[0]), play_out(start(DIARIST), keys[1])
    whole = [diary for diary in Diarist.diaries if diary[-1] == "end"]
    assert whole == [[*turns_and_showdowns(record, 1), "end"] for record in records]


def test_a_watched_player_with_memory_has_a_copy_in_each_seat(start):
    lobby = start(DIARIST)
    with lobby.use(lobby.open_watch("five_deals(deals=2)", DIARIST, DIARIST)) as watch:
        record = [watch.record(1, deal) for deal in (1, 2)][-1]
    assert Diarist.diaries == [[*turns_and_showdowns(record, seat), "end"] for seat in (0, 1)]


def test_an_adviser_with_memory_is_led_to_the_position_forwards_and_back(start):
    record = played_record()
    replay = Replay(start(DIARIST).roster, RecordFile.of_bytes("games", to_line(record).encode()))
    seen = turns_and_showdowns(record, 1)
    in_second_deal = seen.index(record.deals[0].points[::-1]) + 1
    for deal, move in ((1, 3), (2, 1), (2, 1), (1, 4)):
        replay.advice(1, deal, move, DIARIST)
    assert [diary for diary in Diarist.diaries if diary != ["end"]] == [[*seen[: in_second_deal + 1], "end"], seen[:2]]


def test_a_long_match_is_played_once_for_an_adviser_with_memory_and_reviewed_once(start, monkeypatch, tmp_path):
    record = played_record("five_deals(deals=25)")
    path, moves = tmp_path / "long.jsonl", sum(len(deal.moves) for deal in record.deals)
    path.write_text(to_line(record))
    play, played = Match.play, []
    monkeypatch.setattr(Match, "play", lambda match, move: played.append(move) or play(match, move))
    assert main(["replay", str(path), "--agent", DIARIST]) == 0
    assert moves < len(played) <= 3 * moves

    first = reviews.moves_from(record, 1)
    rest = reviews.moves_from(record, first["through"] + 1)
    whole = review_match(record)
    assert 1 < first["through"] < rest["through"] == 25
    assert first["moves"] + rest["moves"] == [pytest.approx(move._asdict(), abs=1e-3) for move in whole.moves]
    assert reviews.points_lost(record) == pytest.approx(whole.points_lost, abs=1e-2)


def test_a_record_may_grow_while_it_is_open(start, tmp_path):
    path, line = tmp_path / "games.jsonl", to_line(played_record())
    path.write_text(line)
    lobby = start(record=RecordFile.at(path))
    key = lobby.open_served()
    path.write_text(line * 2)
    with lobby.use(key) as replay:
        assert replay.deal(1, 1)["matches"] == 1
    with lobby.use(lobby.open_served()) as replay:
        assert replay.deal(2, 1)["matches"] == 2


def test_a_match_forfeited_in_its_first_deal_has_only_a_score_sheet(start):
    line = to_line(Record.of("eaai", ("a", "b"), [], forfeit=1))
    replay = Replay(start().roster, RecordFile.of_bytes("games", line.encode()))
    (frame,) = replay.deal(1, 1)["frames"]
    assert (frame["sheet"]["forfeit"], frame["sheet"]["winner"], replay.losses.rows(1)) == (1, 0, [[0, 0]])


@pytest.mark.parametrize("rules", ["seven_card", "tiny", "standard(hand_size=4, ranks=6, suits=3, wall=0, target=30)"])
def test_a_match_of_any_size_is_played_saved_and_replayed(start, rules):
    lobby = start()
    key = lobby.open_game(rules, "expert")
    state, size = step(lobby, key), as_rules(rules)
    assert state == state_of(start(), key) and state["rules"]["reviewed"] == (rules == "seven_card")
    shipped = ["pretrained-v3"] if rules == "seven_card" else []
    assert state["advisers"] == ["random", "simple", "heuristic", "expert", "search", *shipped]
    assert state["frame"]["wash_in"]["draws"] == state["frame"]["stock"] - size.wall
    assert state["frame"]["hands"][1]["hidden"] == size.hand_size
    record = play_out(lobby, key)
    with lobby.use(lobby.open_own_replay(key)) as replay:
        assert replay.deal(1, len(record.deals))["frames"][-1]["sheet"]["totals"] == record.result.totals
    with pytest.raises(ValueError, match="pretrained only knows the full-size game"):
        lobby.open_game(rules, "pretrained")


def test_a_recurrent_hint_player_steps_its_state_once_a_turn(start):
    Recurrent.counts.clear()
    lobby = start("table_players:Recurrent")
    key = lobby.open_game("five_deals", "simple")
    for _ in range(4):
        step(lobby, key)
    with lobby.use(key) as game:
        hints = [game.hint(game.step, "table_players:Recurrent") for _ in range(2)]
    assert Recurrent.counts == [0, 1, 2] and hints[0] == hints[1]


def running(folder):
    def is_alive(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    return sum(is_alive(int(path.stem)) for path in folder.glob("*.pid"))


def bot(folder, lingers=0):
    (folder / "bot.py").write_text(BOT)
    return "run:" + shlex.join([sys.executable, "-S", str(folder / "bot.py"), str(folder), str(lingers)])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.slow
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_program_that_would_linger_ends_with_the_server(tmp_path, ending):
    name = bot(tmp_path, lingers=60)
    # Under nohup, children inherit an ignored SIGHUP.
    code = "import signal as s; s.signal(s.SIGHUP, s.SIG_DFL); from gin_app.cli import main; main()"
    flags = ["--port", "0", "--no-open", "--scores", tmp_path / "best.json"]
    with subprocess.Popen(
        [sys.executable, "-c", code, "play", name, *flags], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=f"{address}api", trust_env=False, timeout=99) as client:
                table = client.post("/games", json={"rules": "classic", "opponent": name}).json()["table"]
                client.get(f"/tables/{table}/hint", params={"step": 0, "agent": name}).raise_for_status()
            assert running(tmp_path) == 1
        finally:
            server.send_signal(getattr(signal, ending))
    assert running(tmp_path) == 0


def test_a_program_plays_hints_recovers_and_is_never_left_running(start, tmp_path, caplog):
    name = bot(tmp_path)
    with serving(start(name)) as address, httpx.Client(base_url=f"{address}api", trust_env=False, timeout=99) as client:

        def sit():
            state = client.post("/games", json={"rules": "five_deals", "opponent": name}).json()
            table = f"/tables/{state['table']}"
            for _ in range(2):
                state = client.post(f"{table}/move", json={"step": state["step"], "move": state["legal"][0]}).json()
            return table

        unnamed = client.post("/games", json={"rules": "classic", "opponent": f"{name} more"})
        assert unnamed.json()["error"].startswith("unknown player") and running(tmp_path) == 0
        table = sit()
        (tmp_path / "crash").touch()
        error = client.post(f"{table}/advance", json={"step": 2}).json()["error"]
        assert "in deal 1, move 3" in error and running(tmp_path) == 0
        assert "out of ideas" in caplog.text and "out of ideas" not in error
        for number in (2, 3):
            state = client.post(f"{table}/advance", json={"step": number}).json()
        assert client.get(f"{table}/hint", params={"step": 4, "agent": name}).json()["preferred"] == state["legal"][0]
        assert running(tmp_path) == 2
        client.delete(table)
        assert running(tmp_path) == 0
        client.post(f"{sit()}/advance", json={"step": 2})
        assert running(tmp_path) == 1
    assert running(tmp_path) == 0


def test_every_layoff_is_drawn_on_a_meld_that_it_extends():
    laid_off = 0
    for seed in range(12):
        record = played_record("eaai", seed)
        for number, deal in enumerate(record.deals, 1):
            if deal.layoffs:
                melds = frames.result_frame(record, number)["result"]["hands"][deal.knocker]["extended"]
                added = [
                    card
                    for new, old in zip(melds, deal.melds[deal.knocker], strict=True)
                    for card in new
                    if card not in old
                ]
                assert sorted(added) == sorted(deal.layoffs) and all(deadwood(meld) == 0 for meld in melds)
                laid_off += len(added)
    assert laid_off > 20
