import json

import pytest
from paths import FIXTURES
from PIL import Image
from table_support import played_record

from agents.players.pretrained import weights_for
from gin_app.cli import main
from gin_app.reports.review_text import review_text
from gin_env.records import RecordWriter, read_records

FEW = ("--matches", "2")


@pytest.fixture(autouse=True)
def games(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with RecordWriter("games.jsonl") as writer:
        for seed, rules in enumerate(("eaai", "oklahoma", "eaai")):
            writer.write(played_record(rules, seed, ("$x^$ \x1b[2J", "south")))


@pytest.fixture
def review(capsys):
    def run(*arguments):
        assert main(["review", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_a_file_as_json_and_as_text(review, capsys):
    figures = review("games.jsonl")
    assert (figures["matches"], figures["rules"]) == (3, ["eaai", "oklahoma"])
    south = figures["players"]["south"]
    worst = south["mistakes"][0]
    assert worst.keys() >= {"match", "deal", "move", "played", "best", "cost"}
    assert main(["review", "games.jsonl"]) == 0
    text = capsys.readouterr().out
    assert f"south: {south['points_lost_per_deal']:.1f} points lost a deal" in text
    assert f"{south['chance_lost_per_match']:.1%} winning chance lost a match" in text
    costs = f"{worst['cost']:.1f} points and {worst['match_cost']:.1%} winning chance"
    assert f"move {worst['move']}: {worst['played']} cost {costs}; better was {worst['best']}" in text
    assert "\x1b" not in text


def test_match_and_worst_are_obeyed(review):
    figures = review("games.jsonl", "--match", "2", "--worst", "1")
    assert (figures["matches"], figures["rules"]) == (1, ["oklahoma"])
    assert [[each["match"] for each in player["mistakes"]] for player in figures["players"].values()] == [[2], [2]]


def test_a_players_review_is_that_of_the_matches_it_records(review):
    flags = ("--against", "expert", "--rules", "classic", "--matches", "4")
    figures = review("simple", *flags, "--seed", "5", "--record", "kept")
    assert {(record.players, str(record.rules)) for record in read_records("kept")} == {
        (("simple", "expert"), "classic")
    }
    assert figures["matches"] == 4
    assert review("kept") == figures
    assert review("simple", *flags) != figures


def test_a_checkpoint_is_a_player_and_may_sample(review):
    path = str(weights_for("five_deals"))
    plain = review(path, *FEW)
    assert plain["players"].keys() == {path, "pretrained-v3"}
    assert review(path, *FEW, "--sample") != plain


@pytest.mark.parametrize("rules", ["classic", "eaai"])
def test_the_default_opponent_is_pretrained_v3(review, rules):
    assert review("simple", "--rules", rules, *FEW)["players"].keys() == {"simple", "pretrained-v3"}


@pytest.mark.slow
def test_points_lost_order_the_ladder(review):
    lost = [
        review(name, "--matches", matches, "--seed", "11")["players"][name]["points_lost_per_deal"]
        for name, matches in (("pretrained-v3", "20"), ("simple", "20"), ("random", "4"))
    ]
    assert lost == sorted(lost)


def test_a_stored_review_opens_and_todays_has_all_its_keys(review):
    stored = json.loads((FIXTURES / "review_v1.json").read_text(encoding="utf-8"))
    worst = stored["players"]["simple"]["mistakes"][0]
    assert f"{worst['played']} cost {worst['cost']:.1f} points; better was {worst['best']}" in review_text(stored)
    today = review("simple", "--against", "pretrained", "--rules", "eaai", *FEW)
    for name, player in stored["players"].items():
        assert today["players"][name].keys() >= player.keys()


@pytest.mark.slow
def test_pictures(review, tmp_path):
    review("games.jsonl", "--picture", "new/review.PNG")
    with Image.open("new/review.PNG") as picture:
        assert picture.format == "PNG"
        assert len(picture.getcolors(1 << 20)) > 100
    review("games.jsonl", "--picture", "review.svg", "--worst", "0")
    assert "No mistakes to show" in (tmp_path / "review.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(
            (f"games.jsonl {flag}", f"{flag.split()[0]} is for reviewing a player")
            for flag in (
                *("--against simple", "--rules eaai", "--matches 2", "--seed 0", "--record new.jsonl", "--sample"),
                *("--observation planes", "--activation relu", "--network a:B", "--move-seconds 1"),
                "--on-illegal forfeit",
            )
        ),
        *(
            (f"simple --against expert {flag}", f"({flag.split()[0]}) needs")
            for flag in ("--sample", "--network a:B", "--move-seconds 1", "--observation planes", "--activation relu")
        ),
        ("simple --match 1", "--match is for a record"),
        (
            "simple --rules eaai(gin_bonus=101) --record new.jsonl",
            "no move values for the rules eaai with gin_bonus=101",
        ),
        ("simple --matches 3", "must be even"),
        ("simple --record games.jsonl", "already exists"),
        ("games.jsonl --match 4", "there is no match 4"),
        ("games.jsonl --worst -1", "worst must be"),
        ("games.jsonl --picture games.jsonl", "ends in .png"),
        ("games.jsonl --picture old.png", "already exists"),
        ("missing.jsonl", "No such file"),
        ("exprt", "expert"),
        ("old.png", "old.png"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(arguments, cause, capsys, tmp_path):
    (tmp_path / "old.png").write_bytes(b"\x89PNG\r\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["review", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
