"""Today's code against the answers of the releases b26ef38, 31a0755 and 0.2.0. A failure is a broken promise."""

import gzip
import json
import pickle
from collections import ChainMap

import pytest
import released_behaviour as now

import agents
from agents.review import Summary

FOLDERS = {name: now.ROOT / "tests/fixtures" / name for name in ("release_1", "release_2", "release_3")}
ANSWERS = {name: json.loads((folder / "answers.json").read_text()) for name, folder in FOLDERS.items()}
THEN = ANSWERS["release_1"]
LAYOUTS, VALUES, MOVES = (
    ChainMap(*(answers.get(part, {}) for answers in ANSWERS.values())) for part in ("layouts", "encodings", "moves")
)
"""Each as it was in the release that first had it."""
PICKLES = [(release, name) for release, answers in ANSWERS.items() for name in answers["pickles"]]


def rounded(values):
    """The last bit of a float32 may differ between maths libraries."""
    return pytest.approx(values, abs=1e-4, rel=0)


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_encoding_keeps_its_fields(name):
    assert now.layout(name) == LAYOUTS[name]


@pytest.mark.parametrize("name", VALUES)
def test_an_encoding_keeps_its_values(name):
    assert now.encoded(name) == rounded(VALUES[name])


def test_the_privileged_part_keeps_its_values():
    assert now.hidden_parts() == rounded(THEN["privileged"])


def test_a_seed_keeps_its_cards():
    assert now.decks() == THEN["decks"]


@pytest.mark.parametrize("preset", now.PRESETS)
@pytest.mark.parametrize("name", MOVES)
def test_a_named_player_keeps_its_moves(name, preset):
    assert now.named_moves(name, preset) == MOVES[name][preset]


def test_a_sampling_player_keeps_its_moves():
    assert now.sampled_moves() == ANSWERS["release_2"]["sampled_checkpoint"]


def test_a_seeded_evaluation_keeps_its_figures():
    assert now.arena_figures() == THEN["arena"]


def test_a_checkpoint_keeps_its_moves():
    assert now.moves(agents.load(now.ROOT / "tests/fixtures/run_v1")) == THEN["checkpoint"]


@pytest.mark.parametrize("release", FOLDERS)
def test_a_card_policy_zip_keeps_its_moves(release):
    assert now.zip_moves(FOLDERS[release] / "card_policy.zip") == ANSWERS[release]["zip"]


def opened(release, name):
    return pickle.loads(gzip.decompress((FOLDERS[release] / f"{name}.pickle.gz").read_bytes()))


def as_it_did(release, name):
    if name == "pretrained":  # It samples, and a draw hangs on how its encoding rounds.
        return now.go_on(agents.load("pretrained", seed=2, sample=True))
    then = ANSWERS[release]["pickles"][name]
    return rounded(then) if isinstance(then[0], float) else then


@pytest.mark.filterwarnings("ignore:.* was trained for")
@pytest.mark.parametrize(("release", "name"), PICKLES)
def test_a_pickle_opens_and_goes_on_as_it_did(release, name):
    thing = opened(release, name)
    again = pickle.loads(pickle.dumps(thing))
    assert now.go_on(thing) == as_it_did(release, name)
    assert now.go_on(again) == as_it_did(release, name)


def test_a_pickled_player_from_a_stock_zip_keeps_its_moves():
    player, moves = opened("release_1", "stock_player_and_its_moves")
    assert now.moves(player, every=5) == moves


def test_a_step_and_a_review_that_were_pickled_with_fewer_fields_open():
    step, review = opened("release_2", "step_and_review")
    assert (step.observation.shape, step.deal_ended) == ((2, 539), None)
    assert len(review.moves) == sum(len(deal.moves) for deal in review.record.deals)
    assert review.costliest(0)[0].cost == max(move.cost for move in review.moves if move.seat == 0)
    summary = Summary()
    summary.add(review)
    assert [player["chance_lost_per_match"] for player in summary.figures()["players"].values()] == [None, None]


def test_a_pickled_summary_keeps_its_figures_and_takes_more_matches():
    summary, then = opened("release_2", "summary_and_its_figures")
    figures = summary.figures()
    assert (figures["rules"], figures["mistake_thresholds"]) == (then["rules"], then["mistake_thresholds"])
    for key in ("points_lost_per_deal", "by_kind_and_stage", "habits", "mistake_count"):
        assert figures["players"]["north"][key] == then["players"]["north"][key]

    _, review = opened("release_2", "step_and_review")
    summary.add(review)
    figures = pickle.loads(pickle.dumps(summary)).figures()
    assert (figures["matches"], figures["players"]["north"]["chance_lost_per_match"]) == (2, None)
