"""Named fields, against plain Python working from the view."""

import math
import random

import gymnasium as gym
import numpy as np
import pytest
import slow_gin
from game_support import (
    DEFENDER,
    KNOCKER,
    deck_of,
    declined_by_opponent,
    dense_deck,
    house,
    own_known,
    plane,
    played,
    random_actions,
    some_views,
    story,
    unseen,
)
from pytest import approx
from slow_gin import CARDS, NUMBER

from gin_env import Deal, View, aec, encode, encoding
from gin_env.encodings import ENCODINGS
from gin_env.encodings.history import KINDS
from gin_env.game.view import kernel_input


@pytest.fixture(scope="module")
def views():
    return list(some_views(0, 20, every=11))


def fields(view, name):
    return encoding(name).split(encode(view, name))


def columns(view, name, field):
    return dict(zip(encoding(name).fields[field].columns, fields(view, name)[field].tolist(), strict=True))


def test_planes(views):
    for view in views:
        got, told = fields(view, "planes"), story(view)
        expected = {
            "hand": view.hand,
            "upcard": view.pile[-1:],
            "buried": view.pile[:-1],
            "own_known": own_known(told),
            "opponent_known": view.opponent_known,
            "opponent_declined": declined_by_opponent(told),
            "unseen": unseen(view),
        }
        for name, cards in expected.items():
            assert np.array_equal(got[name], plane(cards)), (name, view)
        loose = set(view.hand) - {CARDS[card] for card in np.flatnonzero(got["melded"])}
        assert loose in [cards for _, cards in slow_gin.best_arrangements(view.hand)]
        assert got["melded"].sum() + len(loose) == len(view.hand)
        assert got["deadwood"] == approx(min(slow_gin.deadwood(view.hand) / 100, 1))
        recency = np.zeros((2, 52))
        for own, verb, card, _ in told:
            if verb == "discard":
                recency *= 0.92
                recency[0 if own else 1, NUMBER[card]] = 1
        assert np.allclose([got["own_discards"], got["opponent_discards"]], recency)


def test_history(views):
    for view in views:
        got, told = fields(view, "history"), story(view)
        moves = [(1 if own else 2, KINDS.index(verb), NUMBER.get(card, -1) + 1) for own, verb, card, _ in told]
        assert list(zip(got["movers"], got["kinds"], got["cards"], strict=True)) == moves + [(0, 0, 0)] * (
            202 - len(told)
        )
        assert np.array_equal(got["hand"], plane(view.hand))
        assert got["turned"] == NUMBER.get(told[0][3] if told else view.upcard, -1) + 1


def test_history_shows_how_a_deal_ended():
    deal = played(Deal("five_deals", deck=deck_of(KNOCKER, DEFENDER, "Qh Kh")), "stock", "knock Kh")
    got = fields(deal.view(1), "history")
    assert ([KINDS[int(kind)] for kind in got["kinds"][:3]], got["cards"][:2].tolist()) == (
        ["stock", "knock", "none"],
        [0, 52],
    )


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_state_of_the_deal(views, name):
    for view in views[::3]:
        turns = sum(move.startswith("discard") for move in view.moves)
        assert columns(view, name, "deal") == approx(
            {phase: float(view.phase == phase) for phase in ("offer", "draw", "discard")}
            | {
                "to_move": float(view.to_move),
                "first": float(view.first),
                "stock": view.stock_size / 32,
                "last_turn": float(view.stock_size <= (3 if view.phase == "discard" else 4) or turns >= 98),
                "turn": min(turns / 40, 1),
                "knock_limit": view.knock_limit / 10,
                "doubled": view.multiplier - 1,
            }
        )


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("first", [True, False])
def test_the_state_of_the_match(name, first):
    def match(rules, *standing):
        return list(columns(View.from_moves(rules, KNOCKER, "Qh", first, [], *standing), name, "match").values())

    assert match("eaai") == match("five_deals") == [0] * 8
    assert match("eaai", (80, 30), (3, 1), 5) == approx([0.8, 0.3, 0.3, 0.1, 0.5, 0, 0, 0.5])
    assert match("five_deals", (15, 60), (1, 2), 3) == approx([0.1, 0.4, 0.1, 0.2, 0, 0, 0.6, -45 / 50 / math.sqrt(2)])


def test_the_privileged_part_has_the_opponents_hand_and_what_a_knock_would_pay():
    env, layout = aec.env("standard", privileged=True), encoding("privileged")
    env.reset(options={"deck": deck_of(KNOCKER, DEFENDER, "Qh"), "first": True})
    hidden = env.observe("player_0")["privileged"]
    assert np.array_equal(layout.get(hidden, "opponent_hand"), plane(DEFENDER.split()))
    assert layout.get(hidden, "summary", "opponent_deadwood") == approx(30 / 30)
    assert layout.get(hidden, "summary", "knock_pays") == approx(14 / 25)
    assert layout.get(env.observe("player_1")["privileged"], "summary", "opponent_can_knock") == 1


EXTREME = [
    house("oklahoma", target=1, gin_bonus=10_000, undercut_bonus=10_000, big_gin_bonus=10_000, game_bonus=10_000),
    house("five_deals", deals=10_000, gin_bonus=10_000, undercut_bonus=10_000, opening="stock"),
    house("standard", target=100_000, knock_limit=0, box_bonus=10_000),
    house("five_deals", deals=1),
]


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("rules", EXTREME)
def test_observations_stay_in_their_box(name, rules):
    options = {"observation": name, "episode": "match", "privileged": True, "mask_in_observation": True}
    envs = gym.make_vec("gin_env:GinRummy-v0", num_envs=32, rules=rules, opponent=["random", "simple"], **options)
    rng = np.random.default_rng(0)
    for seed, deck in enumerate(
        (None, CARDS, dense_deck(random.Random(0), 6), sorted(CARDS, key=slow_gin.value)[::-1])
    ):
        observations, _ = envs.reset(seed=seed, options={"deck": deck})
        for _ in range(20 if deck else 150):
            assert observations in envs.observation_space
            observations = envs.step(random_actions(observations["action_mask"], rng))[0]


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_longest_deal_stays_in_the_box(name):
    deal = played(Deal("standard", seed=0), "pass", "pass", "stock")
    space = encoding(name).space()
    while deal.result is None:
        deal.play("upcard" if "upcard" in deal.legal_moves() else deal.legal_moves()[0])
        assert encode(deal.view(0), name) in space and encode(deal.view(1), name) in space
    assert len(deal.moves) == 202


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_value_is_written_whatever_the_buffer_held(views, name):
    for view in views[::5]:
        out = np.full((1, encoding(name).size), np.nan, np.float32)
        encoding(name).write(*kernel_input(view), out)
        assert not np.isnan(out).any()


@pytest.mark.parametrize("name", ["features-v1", "features-v4", "features-v5"])
@pytest.mark.parametrize("size", [0, 1, 64, 131])
@pytest.mark.parametrize(("dtype", "order"), [(np.float32, "C"), (np.float32, "F"), (np.float64, "C")])
def test_a_batch_of_any_size_and_layout_has_each_tables_own_values(views, name, size, dtype, order):
    chosen = [view for view in views if kernel_input(view)[2] == 0][:40]
    tables = np.concatenate([kernel_input(view)[0] for view in chosen], dtype=kernel_input(views[0])[0].dtype)
    rows = np.random.default_rng(0).integers(len(chosen), size=size)
    out = np.full((size, encoding(name).size), np.nan, dtype, order)
    encoding(name).write(tables, rows, 0, out)
    assert np.array_equal(out, np.array([encode(view, name) for view in chosen])[rows])


def test_a_bare_name_means_version_1_and_released_sizes_are_fixed():
    layouts = [encoding(name) for name in ("planes", "history", "features")]
    assert {each.name: each.size for each in layouts} == {"planes-v1": 539, "history-v1": 677, "features-v1": 388}


def test_fields_are_read_by_name_from_one_observation_or_a_batch():
    layout, view = encoding("features"), Deal(seed=0).view(0)
    batch = np.stack([encode(view, "features")] * 3)
    assert layout.get(batch, "cards", "deadwood").shape == (3, 11)
    assert layout.get(batch[0], "deal", "draw") == 1
    with pytest.raises(ValueError, match="did you mean 'deadwood'"):
        layout.get(batch, "cards", "dedwood")
    with pytest.raises(ValueError, match="388 values"):
        layout.get(encode(view, "planes"), "cards")
