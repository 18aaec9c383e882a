"""Data sets for imitation, and the arrays that they are made of."""

import json
import os
import signal

import numpy as np
import pytest
from game_support import InPython, house, same
from paths import FIXTURES
from table_support import played_record

from gin_app.cli import main
from gin_env import Scripted, aec, encode, encoding, find_move, parse_move, stopping
from gin_env.records import Decisions, read_dataset, to_arrays, write_chat_dataset, write_dataset

FIXTURE = FIXTURES / "dataset_v1.npz"


@pytest.fixture
def made(tmp_path):
    def made(*players, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npz"
        write_dataset(path, *players, **options)
        return read_dataset(path)

    return made


@pytest.mark.parametrize("observation", ["planes", "history", "features-v4"])
def test_arrays_are_what_the_referee_shows_move_by_move(observation):
    record, rows = played_record("oklahoma", seed=3), []
    for seat, view, move in record.decisions():
        points = record.deals[view.deal_index].points
        net = points[seat] - points[1 - seat]
        rows.append((encode(view, observation), view.action_mask(), parse_move(move), seat, view.deal_index, net))
    assert same(to_arrays(record, observation), [np.array(column) for column in zip(*rows, strict=True)])


def test_the_rows_are_a_players_episodes_in_an_environment_from_the_same_seed(made):
    data, player = made("expert", decisions=700, rules="eaai", observation="features", seed=4), Scripted("expert")
    env = aec.env("eaai", episode="match", observation="features")
    env.reset(seed=4)
    for observation, mask, action, seat in zip(*data[:4], strict=True):
        if all(env.terminations.values()):
            env.reset()
        assert same(env.last()[0], {"observation": observation, "action_mask": mask})
        assert (env.agent_selection, player.act(env.view())) == (f"player_{seat}", action)
        env.step(action)
    assert len(data.actions) == 700 and [each.dtype for each in data] == [np.float32, bool, *[np.int64] * 4]


def test_no_deal_is_written_twice(made):
    data = made("simple", decisions=6000, rules=house("eaai", deals=1))
    starts = np.unique(data.deals, return_index=True)[1]
    hands = encoding("planes").get(data.observations[starts], "hand")
    assert len(np.unique(hands, axis=0)) == len(starts) == data.deals[-1] + 1 > 100


def test_an_opponents_moves_are_left_out(made):
    data = made("expert", "random", decisions=500)
    assert not data.seats.any() and data.returns.mean() > 10


def test_only_the_seed_changes_the_cards(made):
    data = made("simple", decisions=300)
    assert same(data, [column[:300] for column in made("simple", decisions=15_000, threads=2)])
    assert same(data, made(InPython(Scripted("simple")), decisions=300))
    assert not same(data, made("simple", decisions=300, seed=1))


def test_compression_changes_only_the_size(tmp_path):
    small, large = tmp_path / "small.npz", tmp_path / "large.npz"
    for path, flags in ((small, []), (large, ["--no-compress"])):
        assert main(["dataset", "simple", str(path), "--decisions", "200", *flags]) == 0
    assert same(read_dataset(small), read_dataset(large)) and large.stat().st_size > 5 * small.stat().st_size


def test_the_command_obeys_every_flag(made, tmp_path, capsys):
    path, flags = (
        tmp_path / "new/mine.npz",
        "--against random --decisions 50 --observation history --rules eaai --seed 2",
    )
    assert main(["dataset", "simple", str(path), *flags.split()]) == 0
    assert capsys.readouterr().out.startswith("wrote 50 decisions")
    options = {"decisions": 50, "observation": "history", "rules": "eaai", "seed": 2}
    assert same(read_dataset(path), made("simple", Scripted("random", 1), **options))
    with np.load(path) as file:
        heading = {name: file[name].tolist() for name in file if name not in Decisions._fields}
    assert heading == {
        **{"format": "gin-dataset", "version": 1, "rules": "eaai"},
        **{"observation": "history-v1", "seed": 2, "players": ["simple", "random"]},
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--decisions 0", "decisions must be from 1"),
        ("--decisions 1000000001", "to 1,000,000,000"),
        ("--observation privileged", "unknown encoding"),
        ("--threads 0", "threads must be from 1"),
        ("--seed -1", "seed must be from 0"),
        ("--sample", "sample"),
        ("--hide-rules", "--hide-rules is for --format chat"),
        ("--format chat --observation planes", "--observation is for --format arrays"),
        ("--rules tiny --observation features-v4", "only knows the full-size game"),
        ("--against nobody", "unknown player"),
    ],
)
def test_a_bad_flag_leaves_no_file(flags, cause, tmp_path, capsys):
    assert main(["dataset", "simple", str(tmp_path / "data.npz"), *flags.split()]) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_file_is_never_replaced(tmp_path):
    (tmp_path / "data.npz").write_text("precious")
    with pytest.raises(FileExistsError, match="already exists"):
        write_dataset(tmp_path / "data.npz", "simple")
    assert (tmp_path / "data.npz").read_text() == "precious"


def test_version_1_still_opens_and_is_what_its_settings_make(made):
    assert same(read_dataset(FIXTURE), made("heuristic", decisions=40))


def test_a_file_that_is_no_data_set_says_why(tmp_path):
    np.savez(tmp_path / "later.npz", format="gin-dataset", version=2)
    np.savez(tmp_path / "other.npz", x=1)
    (tmp_path / "cut.npz").write_bytes(FIXTURE.read_bytes()[:-50])
    for name, cause in [("later", "version 2; this gin-env reads"), ("other", "not a data set"), ("cut", "damaged")]:
        with pytest.raises(ValueError, match=cause):
            read_dataset(tmp_path / f"{name}.npz")


def test_any_wrong_byte_gives_the_same_rows_or_a_value_error(tmp_path):
    write_dataset(tmp_path / "good.npz", "simple", decisions=2, rules="tiny", compress=False, observation="features")
    good, rows = (tmp_path / "good.npz").read_bytes(), read_dataset(tmp_path / "good.npz")
    for place in {*range(0, len(good), 37), *range(len(good) - 200, len(good))}:
        (tmp_path / "bad.npz").write_bytes(good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :])
        try:
            assert same(read_dataset(tmp_path / "bad.npz"), rows)
        except ValueError as error:
            assert "bad.npz" in str(error)


def test_a_file_that_appears_meanwhile_is_kept_and_so_are_the_rows(tmp_path):
    path = tmp_path / "data.npz"
    with pytest.raises(FileExistsError, match=r"data-2\.npz"):
        write_dataset(path, "simple", decisions=50, on_progress=lambda rows: path.write_text("precious"))
    assert path.read_text() == "precious" and len(read_dataset(tmp_path / "data-2.npz").actions) == 50


class Failing:
    """Plays as `simple` does, until its patience runs out."""

    def __init__(self, patience, failure):
        self.patience, self.failure = patience, failure

    def act(self, view):
        self.patience -= 1
        if self.patience == 0:
            self.failure()
        return Scripted("simple").act(view)


@pytest.mark.parametrize(
    ("failure", "error"),
    [(lambda: 1 / 0, ZeroDivisionError), (lambda: os.kill(os.getpid(), signal.SIGTERM), KeyboardInterrupt)],
)
def test_the_rows_made_before_a_failure_are_a_whole_data_set(failure, error, made, tmp_path):
    (folder := tmp_path / "stopped").mkdir()
    for write, name in ((write_dataset, "data.npz"), (write_chat_dataset, "data.jsonl")):
        with pytest.raises(error):
            write(folder / name, Failing(100, failure), rules="tiny")
    data = read_dataset(folder / "data.npz")
    assert 40 < len(data.actions) == len((folder / "data.jsonl").read_text().splitlines()) < 200
    assert set(deals_in(data)) <= set(deals_in(made("simple", rules="tiny", decisions=400)))
    assert len(list(folder.iterdir())) == 2


def deals_in(data):
    columns = [column for name, column in data._asdict().items() if name != "deals"]
    return [b"".join(column[data.deals == deal].tobytes() for column in columns) for deal in np.unique(data.deals)]


def test_a_slow_players_moves_are_seldom_in_vain(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_dataset(tmp_path / "stopped.npz", Failing(1000, lambda: 1 / 0))
    assert len(read_dataset(tmp_path / "stopped.npz").actions) > 900
    write_dataset(tmp_path / "whole.npz", Failing(2500, lambda: 1 / 0), decisions=2200)


def test_a_stop_while_deals_are_being_written_keeps_all_that_were_played(tmp_path):
    player = Failing(10_000, None)

    def stop_in_a_wide_batch(rows):
        if player.patience < 9_500:
            os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path / "data.npz", player, rules="tiny", on_progress=stop_in_a_wide_batch)
    assert len(read_dataset(tmp_path / "data.npz").actions) == 10_000 - player.patience < 1500


def test_a_closed_pipe_waits_no_longer_than_its_patience(tmp_path, monkeypatch):
    monkeypatch.setattr(stopping, "PATIENCE", 0)
    parts = []

    def close_the_pipe(rows):
        parts.append(rows)
        if len(parts) == 10:
            stopping.request(signal.SIGPIPE)

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path / "data.npz", "simple", on_progress=close_the_pipe)
    assert len(parts) == 10 and len(read_dataset(tmp_path / "data.npz").actions) == sum(parts)


def test_a_failure_before_any_row_leaves_no_file(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_dataset(tmp_path / "data.npz", Failing(2, lambda: 1 / 0))
    assert not list(tmp_path.iterdir())


def test_a_long_match_comes_in_parts_that_fit_together(made):
    data = made("simple", rules="tiny(deals=150)", decisions=700)
    assert set(np.diff(data.deals)) == {0, 1} and data.deals[-1] > 150
    record = played_record("tiny(deals=150)", seed=1)
    net = [record.deals[view.deal_index].points for _, view, _ in record.decisions()]
    arrays = to_arrays(record)
    assert arrays.returns.tolist() == [p[seat] - p[1 - seat] for p, seat in zip(net, arrays.seats, strict=True)]


@pytest.mark.parametrize("flags", [[], ["--hide-rules"]])
def test_a_chat_data_set_has_the_prompts_and_moves_of_an_environment(flags, tmp_path):
    path = tmp_path / "moves.JSONL"
    assert main(["dataset", "expert", str(path), "--decisions", "40", "--rules", "seven_card", *flags]) == 0
    lines = path.read_text().splitlines()
    env = aec.env("seven_card", episode="match")
    env.reset(seed=0)
    for line in lines:
        user, assistant = json.loads(line)["messages"]
        assert user == {"role": "user", "content": env.view().describe(rules=not flags)}
        assert assistant["role"] == "assistant"
        move = find_move(assistant["content"], env.view())
        assert move == Scripted("expert").act(env.view())
        env.step(move)
    assert len(lines) == 40


@pytest.mark.parametrize("name", ["moves.json", "moves.jsonl.gz", "moves.CSV"])
def test_the_command_writes_no_arrays_under_another_formats_name(tmp_path, name, capsys):
    assert main(["dataset", "simple", str(tmp_path / name), "--decisions", "10"]) == 2
    assert "a .npz file of arrays or a .jsonl file" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
