"""The browser table's server, over real HTTP."""

import json
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from paths import FIXTURES
from table_support import greedy, played_record, serving, stacked

import agents
from gin_app.web import server
from gin_app.web.best import BestScores
from gin_app.web.errors import RequestError
from gin_app.web.game import Game
from gin_app.web.guard import is_own_host
from gin_app.web.lobby import MAX_UPLOAD, Lobby
from gin_app.web.positions import recorded_position
from gin_app.web.record_files import RecordFile
from gin_app.web.roster import Roster
from gin_app.web.spectating import Replay, Watch
from gin_app.web.tables import IDLE_SECONDS, Tables
from gin_env import PRESETS, Match, Rules, move_text
from gin_env.game.how_to_play import how_to_play
from gin_env.records import read_record
from gin_env.records.format import to_line
from gin_env.rules import FULL_SIZE_PRESETS

SEED = 5


class Cheat:
    def act(self, view):
        return 107


CHEAT = Cheat()


def broken():
    raise RuntimeError("no weights")


@pytest.fixture(scope="module")
def lobby(tmp_path_factory):
    best = BestScores(tmp_path_factory.mktemp("scores") / "best.json")
    return Lobby(Roster(["test_web:CHEAT", "test_web:broken"]), best, new_match=lambda rules: Match(rules, seed=SEED))


@pytest.fixture(scope="module")
def client(lobby):
    with (
        serving(lobby) as address,
        httpx.Client(base_url=f"{address}api", trust_env=False, timeout=200) as client,
    ):
        yield client


def sit(client, rules="five_deals", opponent="heuristic"):
    return client.post("/games", json={"rules": rules, "opponent": opponent}).raise_for_status().json()


def send(client, state, move=None):
    verb = "move" if move else "advance"
    return client.post(f"/tables/{state['table']}/{verb}", json={"step": state["step"], "move": move})


def cards_in(response):
    return set(re.findall(r'[" ]([A2-9TJQK][scdh])(?=[" ])', response.text))


def finish(game, match):
    while "sheet" not in (state := game.state())["frame"]:
        if state["legal"]:
            game.move(state["step"], greedy(match.view(0)))
        else:
            game.advance(state["step"])
    return state


@pytest.mark.parametrize("rules", ["five_deals(deals=2)", "oklahoma(target=60)"])
def test_the_page_is_sent_exactly_the_cards_that_the_person_can_see(client, rules):
    state, match = sit(client, rules), Match(rules, seed=SEED)
    computer = agents.load("heuristic", rules=rules, seed=0)
    table = f"/tables/{state['table']}"
    assert client.get(f"{table}/record").status_code == 409
    while match.result is None:
        view, finished = match.view(0), len(match.deals)
        assert cards_in(client.get(table)) == {*view.hand, *view.pile, *view.opponent_known}
        assert state["legal"] == view.legal_moves()
        if view.to_move:
            hint = client.get(f"{table}/hint", params={"step": state["step"], "agent": "random"})
            assert list(hint.json()["probabilities"]) == view.legal_moves()
        move = greedy(view) if view.to_move else None
        state = send(client, state, move).json()
        match.play(move or computer.act(match.view(1)))
        if len(match.deals) > finished:
            assert state["frame"]["result"]["points"] == list(match.deals[-1].points)
            assert read_record(client.get(f"{table}/record").content, 1).deals == tuple(match.deals)
            assert send(client, state, "stock").status_code == 422
            state = send(client, state).json()
    assert state["frame"]["sheet"]["totals"] == list(match.result.totals)
    assert state["best"] == match.result.totals[0]


def test_the_replay_of_a_persons_match_gains_each_deal_that_they_finish(client):
    state, replay = sit(client, "five_deals(deals=2)"), None
    while not state["finished"]:
        state = send(client, state, state["legal"][0] if state["legal"] else None).json()
        if state["finished_deals"]:
            replay = replay or client.post(f"/tables/{state['table']}/replay").json()["table"]
            record = read_record(client.get(f"/tables/{replay}/record", params={"match": 1}).content, 1)
            assert len(record.deals) == state["finished_deals"]
    assert record.result.finished


def test_a_match_in_play_cannot_be_opened_as_a_replay(client):
    answer = client.get(f"/tables/{sit(client)['table']}/deal", params={"match": 1, "deal": 1})
    assert (answer.status_code, cards_in(answer)) == (400, set())


def test_a_request_sent_many_times_plays_once_and_at_its_own_table_only(client):
    state, neighbour = sit(client), sit(client)
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda _: send(client, state, "stock").status_code, range(4)))
    assert statuses == [200, 409, 409, 409]
    assert client.get(f"/tables/{state['table']}").json()["frame"]["stock"] == 30
    assert client.get(f"/tables/{neighbour['table']}").json() == neighbour


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b'{"step": 0, "move": "pass"}', 422, "cannot play 'pass' in the draw phase"),
        (b'{"step": 0, "move": "discard Zz"}', 422, "unknown card"),
        (b'{"step": 0, "move": ["stock"]}', 400, '"move" must be a text'),
        (b'{"step": false, "move": "stock"}', 400, '"step" must be a whole number'),
        (b'{"move": "stock"}', 400, 'no "step"'),
        (b"[]", 400, "must be a JSON object"),
        (b"\xff{", 400, "not valid JSON"),
        (b"[" * 4000, 400, "not valid JSON"),
        (b" " * 5000, 413, "limit of 4,096 bytes"),
        ([b" " * 3000] * 2, 413, "limit of 4,096 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_message_and_the_match_goes_on(client, body, status, message):
    state = sit(client)
    answer = client.post(f"/tables/{state['table']}/move", content=body)
    assert answer.status_code == status and message in answer.json()["error"]
    assert client.get(f"/tables/{state['table']}").json() == state
    assert send(client, state, "stock").status_code == 200


def test_nobody_moves_out_of_turn(client):
    state = sit(client)
    assert send(client, state).json() == {"error": "it is your turn"}
    state = send(client, state, "stock").json()
    state = send(client, state, state["legal"][0]).json()
    assert send(client, state, "stock").json() == {"error": "it is the computer's turn"}


def test_a_player_that_misbehaves_is_reported_and_the_table_stays(client, caplog):
    state = send(client, sit(client, opponent="test_web:CHEAT"), "stock").json()
    state = send(client, state, state["legal"][0]).json()
    hidden = "The cause may name its cards, so only the terminal has it."
    assert send(client, state).json() == {"error": f"test_web:CHEAT failed in deal 1, move 3. {hidden}"}
    assert "test_web:CHEAT chose an illegal move in deal 1, move 3: big gin" in caplog.text
    assert client.get(f"/tables/{state['table']}").json() == state


def test_a_player_that_fails_to_load_is_reported(client):
    answer = client.post("/games", json={"rules": "classic", "opponent": "test_web:broken"})
    assert answer.json() == {"error": "cannot load test_web:broken: RuntimeError: no weights"}


@pytest.mark.parametrize("name", ["test_web:Cheat", "runs/latest", "..", ""])
def test_a_page_can_name_only_the_players_on_offer(client, name):
    answers = [
        client.post("/games", json={"rules": "classic", "opponent": name}),
        client.post("/watches", json={"rules": "classic", "bottom": "simple", "top": name}),
        client.get(f"/tables/{sit(client)['table']}/hint", params={"step": 0, "agent": name}),
    ]
    assert all(answer.json()["error"].startswith("unknown player") for answer in answers)


def test_run_folders_are_offered_by_name_without_their_paths():
    roster = Roster(["runs/a/best", "runs/b/best/", "runs/simple", "simple"])
    assert roster.labels == [*agents.PLAYER_NAMES, "best", "best (2)", "simple (2)"]
    assert [Path(title).parts for title in roster.titles.values()][-3:] == [
        ("a", "best"),
        ("b", "best"),
        ("runs", "simple"),
    ]


@pytest.mark.parametrize(
    ("names", "titles"),
    [
        (["run:/usr/bin/python3.12 -u 'my bots/bot.py' --deep", "run:./engine --book a.bin"], ["bot.py", "engine"]),
        (["run:python -m bots.careful", "eaai:Mine@classes"], ["bots.careful", "Mine"]),
        (["run:python x/bot.py 1", "run:python x/bot.py 2"], ["bot.py 1", "bot.py 2"]),
        (["run:python a/bot.py", "run:python b/bot.py", "run:bin/expert"], ["a/bot.py", "b/bot.py", "bin/expert"]),
    ],
)
def test_a_program_is_called_by_its_file(names, titles):
    assert list(Roster(names).titles.values())[-len(names) :] == titles


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "cards.example"},
        {"Host": "127.0.0.1.cards.example"},
        {"Origin": "http://cards.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(client, headers):
    answer = client.post("/games", json={"rules": "classic", "opponent": "simple"}, headers=headers)
    assert answer.status_code == 403 and "refused" in answer.json()["error"]


def test_which_hosts_are_the_servers_own():
    assert all(is_own_host(host, "127.0.0.1") for host in ("LocalHost:9", "127.0.0.1", "[::1]:8710"))
    assert not any(is_own_host(host, "127.0.0.1") for host in ("", "192.0.2.1", "me@localhost", "[localhost]"))
    assert is_own_host("192.0.2.1:8710", "0.0.0.0") and not is_own_host("cards.example", "0.0.0.0")


def test_a_closed_table_says_so(client):
    opened = client.post("/watches", json={"rules": "classic", "bottom": "simple", "top": "simple"})
    table = f"/tables/{opened.json()['table']}"
    client.delete(table).raise_for_status()
    assert client.get(table).status_code == 404 and "no longer open" in client.get(table).json()["error"]


def test_a_full_house_frees_only_finished_or_idle_tables(lobby):
    now, matches = [0], [Match(seed=seed) for seed in range(4)]
    games = [Game(match, "simple", lobby.roster, lobby.best) for match in matches]
    tables = Tables(limit=2, clock=lambda: now[0])
    kept, _ = tables.open(games[0]), tables.open(games[1])
    with pytest.raises(RequestError, match="all 2 tables are in use"):
        tables.open(games[2])
    finish(games[1], matches[1])
    idle = tables.open(games[2])
    now[0] = IDLE_SECONDS
    with tables.use(kept) as game:
        assert game is games[0]
    tables.open(games[3])
    with pytest.raises(RequestError, match="no longer open"), tables.use(idle):
        pass


def test_a_watched_match_that_has_been_played_out_makes_room(lobby):
    watch, tables = Watch(lobby.roster, Match("five_deals(deals=1)", seed=0), ("simple", "simple")), Tables(limit=1)
    game = Game(Match(), "simple", lobby.roster, lobby.best)
    tables.open(watch)
    with pytest.raises(RequestError, match="in use"):
        tables.open(game)
    watch.record(1)
    assert tables.get(tables.open(game)) is game


def test_a_match_without_move_values_does_not_stop_the_list_of_points_lost():
    lines = "".join(to_line(played_record(rules, 0)).strip() + "\n" for rules in ("tiny", "five_deals"))
    losses = Replay(Roster(), RecordFile.of_bytes("games", lines.encode())).losses
    assert losses.rows(1)[0] is None
    assert min(losses.rows(2)[0]) > 0


def test_a_watched_match_is_the_one_that_the_agents_play(client):
    fields = {"rules": "classic", "bottom": "simple", "top": "heuristic"}
    table = f"/tables/{client.post('/watches', json=fields).json()['table']}"
    match = Match("classic", seed=SEED)
    players = [agents.load(name, rules="classic", seed=0) for name in ("simple", "heuristic")]
    while match.result is None:
        match.play(players[match.to_move].act(match.view(match.to_move)))
    for number, deal in enumerate(match.deals, 1):
        shown = client.get(f"{table}/deal", params={"match": 1, "deal": number}).json()
        assert tuple(frame["played"] for frame in shown["frames"] if "played" in frame) == deal.moves
        assert shown["last"] == (number == len(match.deals))
    assert shown["frames"][-1]["sheet"]["totals"] == list(match.result.totals)
    assert read_record(client.get(f"{table}/record", params={"match": 1}).content, 1).result == match.result


def test_a_replay_shows_and_advises_on_the_positions_of_the_real_match():
    record = played_record("oklahoma", seed=2, first=1)
    replay = Replay(Roster(), RecordFile.of_bytes("games", to_line(record).encode()))
    decisions = record.decisions()
    for number, deal in enumerate(record.deals, 1):
        for move, frame in enumerate(replay.deal(1, number)["frames"][: len(deal.moves)], 1):
            seat, view, played = next(decisions)
            hand = frame["hands"][seat]
            assert (frame["to_move"], frame["played"], frame["scores"][seat]) == (
                seat,
                played,
                view.scores[0],
            )
            assert {*hand["loose"]}.union(*hand["melds"]) == set(view.hand)
            position = recorded_position(record, number, move)
            assert (position.view, position.seat, position.place) == (view, seat, (number - 1, move - 1))


def test_an_upload_is_verified_and_limited(client):
    record = played_record(players=("os:system", "\ud83d"))
    line = to_line(record).encode()
    opened = client.post("/replays", content=line * 2).json()
    table = f"/tables/{opened['table']}"
    assert client.get(f"{table}/deal", params={"match": 1, "deal": 1}).json()["matches"] == 2
    assert client.get(f"{table}/deal", params={"match": 2, "deal": 5}).json()["players"] == list(record.players)
    assert "deal must be from 1 to 5" in client.get(f"{table}/deal", params={"match": 2, "deal": 6}).text
    advice = client.get(f"{table}/advice", params={"match": 1, "deal": 1, "move": 1, "agent": "heuristic"})
    _, view, _ = next(record.decisions())
    assert advice.json()["preferred"] == move_text(agents.load("heuristic", rules=record.rules).act(view))
    assert "line 2: not valid JSON" in client.post("/replays", content=line + line[:99]).json()["error"]
    assert client.post("/replays", content=b" " * (MAX_UPLOAD + 1)).status_code == 413


def test_best_is_kept_per_preset_across_servers_and_restarts(tmp_path):
    path = Path(shutil.copy(FIXTURES / "best_v1.json", tmp_path))
    one, other = BestScores(path), BestScores(path)
    one.submit("five_deals", 10)
    one.submit("eaai", 0)
    other.submit("classic", 400)
    assert [BestScores(path).get(preset) for preset in FULL_SIZE_PRESETS] == [87, 400, None, None, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not a best-score file"),
        (json.dumps({"format": "gin-best", "version": 2, "best": {}}), "version 2"),
    ],
)
def test_an_unreadable_best_file_is_named_and_left_alone(tmp_path, text, message):
    best = BestScores(tmp_path / "best.json")
    (tmp_path / "best.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        best.submit("classic", 1)
    assert (tmp_path / "best.json").read_text() == text


def test_a_best_score_that_cannot_be_saved_does_not_stop_the_match(lobby, tmp_path):
    best, match = BestScores(tmp_path / "folder/best.json"), Match(seed=1)
    (tmp_path / "folder").write_text("a file in the way")
    state = finish(Game(match, "simple", lobby.roster, best), match)
    assert state["best"] == match.result.totals[0] and "could not be saved" in state["warning"]


def test_a_score_below_the_best_of_another_server_is_no_new_best(lobby, tmp_path):
    def is_new_best(best):
        match = Match(seed=1)
        return finish(Game(match, "simple", lobby.roster, best), match)["new_best"]

    assert is_new_best(BestScores(tmp_path / "alone.json"))
    best = BestScores(tmp_path / "shared.json")
    BestScores(tmp_path / "shared.json").submit("five_deals", 500)
    assert not is_new_best(best)


def test_how_to_play_follows_the_rules_in_force(client):
    assert sit(client, "oklahoma")["rules"]["help"] == [list(topic) for topic in how_to_play(PRESETS["oklahoma"])]


def test_the_gin_button_plays_whichever_gin_pays_more(lobby):
    deck = stacked("7h 8h 9h Tc Td Ts As 2s 3s 4s", "2c 4c 6c 8c Qc 2d 4d 6d 8d Qd", "Kh 5s")
    for bonus, kind in ((31, "big"), (10, "knock")):
        game = Game(Match(Rules(big_gin_bonus=bonus), decks=[deck]), "simple", lobby.roster, lobby.best)
        game.move(0, "stock")
        assert game.state()["gin"].split()[0] == kind


def test_a_port_in_use_is_named():
    with (
        server.listen("127.0.0.1", 0) as taken,
        pytest.raises(OSError, match=r"port \d+ is in use; choose another"),
    ):
        server.listen("127.0.0.1", taken.getsockname()[1])


@pytest.mark.slow
@pytest.mark.parametrize("command", ["play", "replay"])
def test_the_command_serves_on_loopback_until_interrupted(command, tmp_path):
    fixture = FIXTURES / "record_v1.jsonl"
    arguments = ["simple", "--rules", "Classic"] if command == "play" else [fixture, "--browser", "--match", "2"]
    arguments += ["--port", "0", "--no-open", "--scores", tmp_path / "best.json"]
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    start = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); from gin_app.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", start, command, *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stdout if "http" in line)
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            page, options = (httpx.get(address + path, trust_env=False) for path in ("", "api/options"))
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert "Gin Rummy" in page.text and "default-src 'self'" in page.headers["content-security-policy"]
    if command == "play":
        assert (options.json()["rules"], options.json()["opponent"]) == ("classic", "simple")
    else:
        assert options.json()["record"] == {"name": "record_v1.jsonl", "match": 2}
