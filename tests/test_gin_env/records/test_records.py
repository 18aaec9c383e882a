"""The record format, its reader and its writer."""

import copy
import dataclasses
import gzip
import json
import multiprocessing
import os
import random

import pytest
from paths import FIXTURES
from table_support import played_record

from gin_env import PRESETS, Match, Rules
from gin_env.records import (
    MAX_LINE,
    Record,
    RecordError,
    RecordWriter,
    read_record,
    read_records,
    record_text,
    to_arrays,
)
from gin_env.records.format import MAX_NAME, to_line
from gin_env.records.narration import score_terms
from gin_env.rules import MAX_DEALS

FIXTURE = FIXTURES / "record_v1.jsonl"


@pytest.fixture(scope="module")
def record():
    return played_record(seed=1)


@pytest.fixture
def fields(record):
    return json.loads(to_line(record))


def test_version_1_still_opens():
    finished, unfinished = read_records(FIXTURE)
    assert (finished.rules, finished.players) == (PRESETS["five_deals"], ("north", "south"))
    assert finished.result.totals == (56, 75)
    assert (unfinished.rules, unfinished.result.finished) == (PRESETS["classic"], False)
    assert unfinished.deals[0].layoffs == ("7c",)


@pytest.mark.parametrize("rules", [*PRESETS, Rules(knock_limit=3, deals=2, big_gin_bonus=7)], ids=str)
def test_what_is_written_reads_back_the_same(rules, tmp_path):
    records = [played_record(rules, seed, ("Zoë", "\ud83d <b>\n"), first=seed) for seed in (0, 1)]
    with RecordWriter(tmp_path / "new/games.jsonl") as writer:
        for each in records:
            writer.write_match(rules, players=each.players, deals=each.deals)
    assert list(read_records(writer.path)) == records
    assert read_record(writer.path, 2) == records[1]
    with pytest.raises(ValueError, match=r"no match 3: .* holds 2"):
        read_record(writer.path, 3)


def test_the_writer_never_replaces_a_file(tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text("precious")
    with pytest.raises(FileExistsError, match="already exists"):
        RecordWriter(path)
    assert path.read_text() == "precious"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_closing_keeps_what_a_forked_process_wrote(record, tmp_path):
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        child = multiprocessing.get_context("fork").Process(target=writer.write, args=(record,))
        child.start()
        child.join()
    assert list(read_records(writer.path)) == [record]


def test_a_refused_match_leaves_no_file(record, tmp_path):
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        with pytest.raises(ValueError, match="at least one finished deal"):
            writer.write_match("five_deals", ("a", "b"), [])
        with pytest.raises(ValueError, match="two names"):
            writer.write_match("five_deals", "ab", record.deals)
        with pytest.raises(ValueError, match="more deals follow"):
            writer.write_match("five_deals", ("a", "b"), record.deals * 2)
    assert not writer.path.exists()


def with_first_deal(record, **changes):
    return dataclasses.replace(record, deals=(dataclasses.replace(record.deals[0], **changes), *record.deals[1:]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: Record.of(r.rules, r.players, r.deals[::2]), "deal 2: seat 1 moves first here, not seat 0"),
        (lambda r: Record.of("eaai", r.players, r.deals[:1]), "under eaai: deal 1: move 1: cannot play"),
        (lambda r: with_first_deal(r, moves=r.deals[0].moves[:-1]), "the moves stop before"),
        (lambda r: with_first_deal(r, moves=("stock", "fold")), "move 2: unknown move 'fold'"),
        (lambda r: with_first_deal(r, deck=r.deals[0].deck[1:]), "52 cards, not 51"),
        (lambda r: with_first_deal(r, points=(999, 0)), "but the engine gives"),
        (lambda r: dataclasses.replace(r, deals=r.deals[:2]), '"finished": True'),
        (lambda r: dataclasses.replace(r, deals=()), "number of deals"),
        (lambda r: dataclasses.replace(r, players=("", "b")), "a player's name"),
        (lambda r: r.deals, "write takes a Record"),
    ],
)
def test_the_writer_refuses_what_the_reader_would_and_goes_on(record, spoil, cause, tmp_path):
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        with pytest.raises((TypeError, ValueError), match=cause):
            writer.write(spoil(record))
        writer.write(record)
    assert writer.matches == 1 and list(read_records(writer.path)) == [record]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("cut", "cause"), [(101, "UTF-16 text that is cut short"), (100, "not valid JSON")])
def test_utf_16_cut_short_gives_the_matches_before_the_cut(record, mark, cut, cause):
    records = read_records((mark + to_line(record) * 2).encode("utf-16-le")[:-cut])
    assert next(records) == record
    with pytest.raises(RecordError, match=f"line 2: {cause}"):
        next(records)


def test_a_write_that_runs_out_of_room_leaves_the_earlier_matches_good(record, tmp_path):
    resource = pytest.importorskip("resource")
    path, limits = tmp_path / "games.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    with RecordWriter(path) as writer, pytest.raises(OSError, match=r"File too large: .*games\.jsonl"):
        writer.write(record)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
        try:
            writer.write(record)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(read_records(path)) == [record]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-8-sig") * 2,
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("\n \n" + text.replace("\n", " \n\n")).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("Th", "10H").replace("discard", "Discard").encode(),
        lambda text: text.replace(":25", ":25.0").encode(),
        lambda text: text.replace('"players"', '"note":"mine","players"').encode(),
    ],
    ids=["bom", "joined", "utf-16", "crlf", "cr", "blank", "no-newline", "typed", "floats", "extra-field"],
)
def test_a_file_as_people_save_it_reads_the_same(record, resave):
    assert set(read_records(resave(to_line(record) * 2))) == {record}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.update(version=2), "version 2 is unknown"),
        (lambda f: f.update(version="1"), '"version" must be a whole number'),
        (lambda f: f.pop("format"), "not a match record"),
        (lambda f: f.pop("deals"), '"deals" is missing'),
        (lambda f: f.update(deals=[]), "number of deals"),
        (lambda f: f.update(players=["a", 7]), "a player's name"),
        (lambda f: f["rules"].update(knock_limit=11), "knock_limit must be from 0 to 10"),
        (lambda f: f["rules"].update(deals=4), "deal 5: the match was already over"),
        (lambda f: f["deals"][1].update(deck="As As"), "deal 2: repeated card As"),
        (lambda f: f["deals"][1].update(first=0), "deal 2: seat 1 moves first"),
        (lambda f: f["deals"][2]["moves"].insert(0, "pass"), "deal 3: move 1: cannot play 'pass'"),
        (lambda f: f["deals"][0]["moves"].pop(), "deal 1: the moves stop before"),
        (lambda f: f["deals"][0]["moves"].append("stock"), r"deal 1: move \d+: the deal was already over"),
        (lambda f: f["deals"][3]["result"].update(points=[999, 0]), r'deal 4: .*"points": \[999, 0\]'),
        (lambda f: f["result"].update(totals=[1, 2]), r'"totals": \[1, 2\], but the engine gives'),
    ],
)
def test_damage_is_named_with_its_line(record, fields, damage, message):
    damage(fields)
    records = read_records(f"{to_line(record)}\n{json.dumps(fields)}\n".encode())
    assert next(records) == record
    with pytest.raises(RecordError, match=f"line 3: .*{message}") as caught:
        next(records)
    assert caught.value.line == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda line: line[:500].encode(), "line 1: not valid JSON"),
        (lambda line: json.dumps(json.loads(line), indent=2).encode(), "one whole match on each line"),
        (lambda line: line.replace("north", "Zoë").encode("cp1252"), "line 1: not UTF-8"),
        (lambda line: gzip.compress(line.encode()), "is compressed"),
        (lambda line: (FIXTURES / "run_v1/curve.png").read_bytes(), "is a PNG picture, not a match record"),
        (lambda line: (FIXTURES / "run_v1/best.safetensors").read_bytes(), "is a binary file, not a match record"),
        (lambda line: random.Random(0).randbytes(1000), "is a binary file"),
        (lambda line: b"\n\n", "holds no matches"),
        (lambda line: b"[" * 100_000, "nested too deeply"),
        (lambda line: b"x" * (MAX_LINE + 1), "line 1: longer than the limit"),
    ],
)
def test_a_file_that_is_no_record_says_why(record, spoil, message):
    with pytest.raises(RecordError, match=message):
        list(read_records(spoil(to_line(record))))


def places(value):
    """Every (container, key) inside a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_fuzzed_records_give_a_clear_error_or_a_true_record():
    rng = random.Random(4)
    original = played_record(Rules(deals=2, layoffs=True, opening="offered"), seed=2)
    line = to_line(original)
    junk = [
        None,
        True,
        -1,
        0,
        1,
        2,
        104,
        2**70,
        1.5,
        float("nan"),
        "",
        "As",
        "stock",
        "\0\n",
        [],
        [[]],
        {},
        {"a": 1},
    ]

    def fuzzed():
        if rng.random() < 0.4:
            data, at = bytearray(line.encode()), rng.randrange(len(line))
            data[at : at + rng.choice([0, 1, 1, 30, 5000])] = rng.randbytes(rng.randrange(3))
            return bytes(data)
        fields = json.loads(line)
        spots = list(places(fields))
        (container, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
        container[key] = copy.deepcopy(rng.choice([rng.choice(junk), other[other_key]]))
        if rng.random() < 0.2:
            del container[key]
        return json.dumps(fields).encode()

    accepted = 0
    for _ in range(600):
        data = fuzzed()
        try:
            (found,) = read_records(data)
        except RecordError as error:
            assert str(error).isprintable()
            continue
        accepted += 1
        assert [(deal.deck, deal.points) for deal in found.deals] == [(d.deck, d.points) for d in original.deals]
        assert list(read_records(to_line(found).encode())) == [found]
    assert 0 < accepted < 120


def test_the_sum_shown_gives_the_points_scored():
    outcomes = set()
    for seed in range(4):
        for deal in played_record("tiny(ranks=5, suits=2, knock_limit=10, spades_double=true, deals=30)", seed).deals:
            total = 0
            for sign, value, _, _ in score_terms(deal):
                total = {"": value, "+": total + value, "-": total - value, "x": total * value}[sign]
            assert total == max(deal.points)
            outcomes.add((deal.outcome, deal.multiplier))
    assert outcomes >= {(outcome, times) for outcome in ("knock", "gin", "undercut") for times in (1, 2)}


def test_names_cannot_steer_a_terminal(record):
    text = record_text(dataclasses.replace(record, players=("\x1b[2Jme", "two\nlines")))
    assert text.startswith(r"\x1b[2Jme against two\nlines, five_deals")
    assert "\x1b" not in text


def test_text_ends_with_every_bonus():
    record = played_record("classic", seed=1)
    result = record.result
    assert record_text(record).splitlines()[-4:-1] == [
        "Points: {} to {}".format(*result.points),
        "Game bonus: {} to {}".format(*result.game_bonus),
        "Box bonus, 25 a deal won: {} to {}".format(*result.box_bonus),
    ]
    assert record_text(Record.of("classic", ("a", "b"), record.deals[:1])).endswith("unfinished")


@pytest.mark.parametrize("kept", [0, 2])
def test_a_forfeited_match_keeps_its_finished_deals_and_names_the_winner(record, kept, tmp_path):
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        writer.write_match(record.rules, ("a", "b"), record.deals[:kept], forfeit=0)
        with pytest.raises(ValueError, match="a finished match cannot have been forfeited"):
            writer.write_match(record.rules, ("a", "b"), record.deals, forfeit=0)
    (read,) = read_records(tmp_path / "games.jsonl")
    assert (read.forfeit, read.deals, read.result.winner, read.result.finished) == (0, record.deals[:kept], 1, False)
    assert record_text(read).endswith("b wins by forfeit")
    assert len(list(read.decisions())) == sum(len(deal.moves) for deal in read.deals)


@pytest.mark.parametrize("rules", ["tiny", "seven_card", "eaai(hand_size=5, ranks=7, suits=2, wall=1, knock_limit=0)"])
def test_a_record_of_any_size_reads_back(rules):
    record = played_record(rules, seed=1)
    (read,) = read_records(to_line(record).encode())
    assert read == record and len(read.deals[0].deck) == read.rules.deck_size
    assert len(to_arrays(read).actions) == sum(len(deal.moves) for deal in read.deals)
    assert ("ran down to 1 card and" in record_text(read)) == (read.rules.wall == 1)
    with pytest.raises(RecordError, match="Kh is not in the" if read.rules.deck_size < 52 else "repeated card"):
        next(read_records(to_line(record).replace('"deck":"', '"deck":"Kh ').encode()))


def test_the_longest_match_fits_in_a_line():
    def length(deals):
        match = Match(Rules(deals=deals), seed=0)
        while match.result is None:
            legal = match.view(match.to_move).legal_moves()
            match.play("upcard" if "upcard" in legal else legal[0])
        assert all(len(deal.moves) == 2 * match.rules.max_turns for deal in match.deals)
        return len(to_line(Record.of(match.rules, ("\N{GRINNING FACE}" * MAX_NAME,) * 2, match.deals)))

    assert length(1) + (length(2) - length(1)) * MAX_DEALS < MAX_LINE
