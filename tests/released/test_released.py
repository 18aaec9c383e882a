"""Today's code against the stored answers of the first release, b26ef38. A failure here is a broken promise."""

import gzip
import importlib
import json
import pickle

import pytest
import released_behaviour as now

import agents

FOLDER = now.ROOT / "tests/fixtures/release_1"
THEN = json.loads((FOLDER / "answers.json").read_text())


def rounded(values):
    """The last bit of a float32 may differ between maths libraries."""
    return pytest.approx(values, abs=1e-4, rel=0)


@pytest.mark.parametrize("name", THEN["layouts"])
def test_an_encoding_keeps_its_fields(name):
    assert now.layout(name) == THEN["layouts"][name]


@pytest.mark.parametrize("name", THEN["encodings"])
def test_an_encoding_keeps_its_values(name):
    assert now.encoded(name) == rounded(THEN["encodings"][name])


def test_the_privileged_part_keeps_its_values():
    assert now.hidden_parts() == rounded(THEN["privileged"])


def test_a_seed_keeps_its_cards():
    assert now.decks() == THEN["decks"]


@pytest.mark.parametrize("preset", now.PRESETS)
@pytest.mark.parametrize("name", THEN["moves"])
def test_a_named_player_keeps_its_moves(name, preset):
    assert now.named_moves(name, preset) == THEN["moves"][name][preset]


def test_a_sampling_player_keeps_its_moves():
    assert now.sampled_moves() == THEN["sampled"]


def test_a_seeded_evaluation_keeps_its_figures():
    assert now.arena_figures() == THEN["arena"]


def test_a_checkpoint_keeps_its_moves():
    assert now.moves(agents.load(now.ROOT / "tests/fixtures/run_v1")) == THEN["checkpoint"]


def test_a_card_policy_zip_keeps_its_moves():
    assert now.zip_moves(FOLDER / "card_policy.zip") == THEN["zip"]


@pytest.mark.parametrize("name", THEN["pickles"])
def test_a_pickle_opens_and_goes_on_as_it_did(name):
    thing = pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))
    then = THEN["pickles"][name]
    assert now.go_on(thing) == (rounded(then) if isinstance(then[0], float) else then)


@pytest.mark.parametrize("path", THEN["names"])
def test_every_name_still_imports(path):
    if path.endswith("_ray"):
        pytest.importorskip("ray")
    module = importlib.import_module(path)
    assert [name for name in THEN["names"][path].split() if not hasattr(module, name)] == []
