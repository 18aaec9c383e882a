"""Records from the environment, as arrays, and through `gin-rummy replay`."""

import re

import gymnasium as gym
import numpy as np
import pytest
from table_support import greedy, played_record

import agents
from gin_app.cli import main
from gin_env import move_text, parse_move
from gin_env.records import RecordEpisodes, RecordWriter, read_records, to_arrays


def recording(path, **options):
    return RecordEpisodes(gym.make("gin_env:GinRummy-v0", opponent="simple", **options), path)


def step(env):
    return env.step(parse_move(greedy(env.unwrapped.view())))


@pytest.mark.parametrize(
    ("episode", "observation", "rules"),
    [("deal", "planes", "five_deals"), ("match", "features", "oklahoma"), ("match", "history", "classic")],
)
def test_arrays_from_a_record_are_what_the_environment_showed(episode, observation, rules, tmp_path):
    path, seen, points = tmp_path / "games.jsonl", [], []
    with recording(path, episode=episode, observation=observation, rules=rules) as env:
        for seed in range(4):
            (obs, info), over = env.reset(seed=seed), False
            while not over:
                seen.append((obs, info["action_mask"], parse_move(greedy(env.unwrapped.view()))))
                obs, _, over, _, info = step(env)
            points.append(tuple(info["points"]))

    records = list(read_records(path))
    assert [record.result.totals for record in records] == points
    assert {record.players for record in records} == {("learner", "simple")}
    arrays = to_arrays(path, observation, player="learner")
    for made, shown in zip(arrays[:3], zip(*seen, strict=True), strict=True):
        assert np.array_equal(made, shown)
    assert arrays.observations.dtype == env.observation_space.dtype


def test_arrays_hold_both_seats_with_their_deals_and_returns():
    records = [played_record(seed=0), played_record(seed=1, first=1)]
    deals = [deal for record in records for deal in record.deals]
    arrays = to_arrays(records)
    assert arrays.masks[np.arange(len(arrays.actions)), arrays.actions].all()
    for number, deal in enumerate(deals):
        rows = arrays.deals == number
        assert tuple(map(move_text, arrays.actions[rows])) == deal.moves
        assert arrays.seats[rows][0] == deal.first
        assert set(arrays.returns[rows & (arrays.seats == 1)]) == {deal.points[1] - deal.points[0]}
    with pytest.raises(ValueError, match="no moves by 'nobody'"):
        to_arrays(records, player="nobody")


@pytest.mark.filterwarnings("ignore:.*mask")
@pytest.mark.parametrize("ending", ["reset", "close", "forfeit"])
def test_an_episode_cut_short_keeps_its_finished_deals(ending, tmp_path):
    with recording(tmp_path / "games.jsonl", episode="match") as env:
        env.reset(seed=0)
        env.reset(seed=1)
        while len(env.unwrapped.deals) < 2:
            step(env)
        deals = tuple(env.unwrapped.deals)
        if ending == "forfeit":
            assert env.step(parse_move("big gin"))[4]["illegal_action"]
        if ending != "close":
            env.reset()
    (record,) = read_records(tmp_path / "games.jsonl")
    assert (record.deals, record.result.finished) == (deals, False)
    assert (record.forfeit, record.result.winner) == ((0, 1) if ending == "forfeit" else (None, None))


@pytest.mark.filterwarnings("ignore:.*mask")
def test_every_forfeited_episode_is_saved(tmp_path, capsys):
    """With three cards, an opponent often ends the match before the learner has moved."""
    with recording(tmp_path / "games.jsonl", rules="tiny(deals=1)", episode="match") as env:
        for seed in range(40):
            env.reset(seed=seed)
            assert env.step(parse_move("big gin"))[4]["illegal_action"]
    records = list(read_records(tmp_path / "games.jsonl"))
    assert len(records) == 40
    assert {(len(record.deals), record.forfeit) for record in records} == {(0, 0), (1, None)}
    assert main(["replay", str(tmp_path / "games.jsonl")]) == 0
    assert "by forfeit" in capsys.readouterr().out


@pytest.mark.parametrize("episode", ["deal", "match"])
def test_every_episode_is_saved_on_either_side_of_an_autoreset(episode, tmp_path):
    inside = gym.wrappers.Autoreset(recording(tmp_path / "inside.jsonl", episode=episode))
    beneath = gym.wrappers.Autoreset(gym.make("gin_env:GinRummy-v0", opponent="simple", episode=episode))
    for env in (inside, RecordEpisodes(beneath, tmp_path / "outside.jsonl")):
        with env:
            env.reset(seed=0)
            for _ in range(4):
                while not step(env)[2]:
                    pass
                env.step(0)
    assert len(list(read_records(tmp_path / "outside.jsonl"))) == 4
    assert (tmp_path / "outside.jsonl").read_text() == (tmp_path / "inside.jsonl").read_text()


def test_a_step_after_a_truncation_is_refused_since_it_would_not_be_recorded(tmp_path):
    with recording(tmp_path / "games.jsonl", max_episode_steps=1) as env:
        for seed in range(2):
            env.reset(seed=seed)
            assert step(env)[2:4] == (False, True)
        with pytest.raises(gym.error.ResetNeeded, match="truncated"):
            step(env)


def test_an_unused_writer_leaves_the_file_that_took_its_name(tmp_path):
    """As when a notebook's cell deletes the file and runs again."""
    path = tmp_path / "games.jsonl"
    with RecordWriter(path):
        path.unlink()
        later = RecordWriter(path)
    with later:
        later.write(played_record("tiny", seed=0))
    assert len(list(read_records(path))) == 1


def test_an_unused_writer_removes_its_own_file_from_another_folder(tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    (other / "games.jsonl").write_text("precious")
    monkeypatch.chdir(tmp_path)
    with RecordWriter("games.jsonl"):
        monkeypatch.chdir(other)
    assert list(tmp_path.rglob("*.jsonl")) == [other / "games.jsonl"]


def test_the_wrapper_refuses_another_game(tmp_path):
    with pytest.raises(TypeError, match="single GinRummy-v0"):
        RecordEpisodes(gym.make("CartPole-v1"), tmp_path / "games.jsonl")


@pytest.fixture
def saved(tmp_path):
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for seed in range(3):
            writer.write(played_record(seed=seed))
    return writer.path


def replay(*arguments):
    return main(["replay", *map(str, arguments)])


def test_replay_verifies_and_counts(saved, capsys):
    assert replay(saved, "--check") == 0
    assert capsys.readouterr().out == "Verified 3 matches, 15 deals.\n"


def test_replay_shows_one_match_with_an_agents_objections(saved, capsys):
    assert replay(saved, "--match", 2, "--agent", "heuristic") == 0
    text, record = capsys.readouterr().out, played_record(seed=1)
    assert text.startswith("Match 2: north against south, five_deals\n")
    assert "Total: north {}, south {}".format(*record.result.totals) in text
    player = agents.load("heuristic", rules="five_deals", seed=0)
    choices = [(move_text(player.act(view)), move) for _, view, move in record.decisions()]
    objections = [choice for choice, move in choices if choice != move]
    assert objections and re.findall(r"heuristic prefers ((?:discard|knock) \w+|\w+)", text) == objections


def test_replay_names_the_damaged_line(saved, capsys):
    saved.write_bytes(saved.read_bytes()[:-200])
    assert replay(saved, "--check") == 2
    assert "games.jsonl, line 3: not valid JSON" in capsys.readouterr().err
