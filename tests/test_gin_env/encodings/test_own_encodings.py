"""Registered encodings, and the loop that they share with the built-in ones."""

import copy
import os
import pickle
import runpy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from paths import REPO

import gin_env
from gin_env import aec
from gin_env.encodings import (
    ENCODINGS,
    PRIVILEGED_V1,
    TO_MOVE,
    Field,
    kernel,
    own_encodings,
    register_encoding,
    write_plane,
)
from gin_env.engine.legality import write_masks
from gin_env.engine.state import new_tables, rules_of
from gin_env.records import to_arrays
from gin_env.rules import PRESETS
from gin_env.sb3 import GinVecEnv

ID = "gin_env:GinRummy-v0"
VIEW = gin_env.Deal(seed=0).view(0)


@pytest.fixture(autouse=True)
def only_built_in_encodings():
    before = dict(ENCODINGS)
    yield
    ENCODINGS.clear()
    ENCODINGS.update(before)


def hand_plane(view):
    return [name in view.hand for name in gin_env.cards.NAMES]


@kernel
def hand_kernel(board, me, out):
    write_plane(me.hand, out)


@kernel
def look_up(board, me, out, table):
    out[1] = table[board.stock_size]


def tables_with_either_seat_to_move():
    deals = [gin_env.Deal("eaai", seed=seed) for seed in range(12)]
    for moves, deal in enumerate(deals):
        for _ in range(moves):
            deal.play(gin_env.Scripted("expert").act(deal.view(deal.to_move)))
    tables = np.concatenate([deal._tables for deal in deals]).astype(deals[0]._tables.dtype)
    assert set(tables["board"]["to_move"]) == {0, 1}
    return tables


@pytest.mark.parametrize("function", [hand_plane, hand_kernel])
def test_a_registered_name_works_wherever_a_built_in_one_does(function):
    register_encoding("Hand-v1", [Field("hand", (52,))], function)

    def everywhere(name):
        class Batched:
            observation = name

            def act(self, view):
                raise AssertionError("a batched player is asked in batches")

            def act_batch(self, observations, masks):
                seen.append(observations[:, :52])
                return masks.argmax(1)

        seen, both = [], aec.env(observation=name)
        both.reset(seed=1)
        seen += [
            gin_env.encode(VIEW, name),
            both.last()[0]["observation"],
            gym.make(ID, observation=name).reset(seed=1)[0],
            gym.make_vec(ID, 70, observation=name, threads=2, opponent=Batched()).reset(seed=1)[0],
            GinVecEnv(3, seed=1, observation=name).reset(),
            to_arrays(REPO / "tests/fixtures/record_v1.jsonl", name).observations,
        ]
        return [each[..., :52].tolist() for each in seen]

    assert everywhere("hand") == everywhere("planes")


def test_to_move_shows_each_table_to_its_mover():
    register_encoding("slow", 52, hand_plane)
    register_encoding("fast", 52, hand_kernel)
    tables = tables_with_either_seat_to_move()
    rows = np.arange(len(tables))[::-1].copy()
    movers, every = tables["board"]["to_move"][rows], np.arange(len(rows))
    for each in (*ENCODINGS.values(), PRIVILEGED_V1):
        by_seat = np.stack([each.batch(tables, rows, seat) for seat in (0, 1)])
        assert np.array_equal(each.batch(tables, rows, TO_MOVE), by_seat[movers, every]), each.name
    masks = np.empty((3, len(rows), 108), np.int8)
    for seat in (0, 1, TO_MOVE):
        write_masks(tables, rows, seat, masks[seat])
    assert np.array_equal(masks[TO_MOVE], masks[movers, every])


def test_any_kind_of_array_can_be_written_to():
    tables, planes = tables_with_either_seat_to_move(), gin_env.encoding("planes")
    rows = np.arange(len(tables))
    for out in (np.empty((len(rows), planes.size)), np.empty((planes.size, len(rows)), np.float32).T):
        planes.write(tables, rows, 0, out)
        assert np.array_equal(out, planes.batch(tables, rows, 0))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_view_is_given_the_rules_of_its_table(preset):
    assert rules_of(new_tables(PRESETS[preset])) == PRESETS[preset]


def test_a_function_may_answer_by_field_and_a_kernel_may_take_data():
    fields = [Field("zero"), Field("stock", high=64)]
    register_encoding("slow", fields, lambda view: {"stock": 2 * view.stock_size, "zero": 0})
    register_encoding("fast", fields, look_up, data=2 * np.arange(33))
    assert gin_env.encode(VIEW, "slow").tolist() == gin_env.encode(VIEW, "fast").tolist() == [0, 62]


@pytest.mark.parametrize(
    ("declared", "given"), [((4, 13), (52,)), ((52,), (4, 13)), ((1, 4, 13), (4, 13)), ((2, 2, 13), (2, 26))]
)
def test_values_in_the_same_order_may_have_another_shape(declared, given):
    register_encoding("mine", [Field("hand", declared)], lambda view: {"hand": np.arange(52).reshape(given)})
    assert gin_env.encode(VIEW, "mine").tolist() == list(range(52))


def test_the_privileged_layout_is_found_like_any_other_but_never_observed():
    assert gin_env.encoding(" Privileged ") is gin_env.encoding(PRIVILEGED_V1) is PRIVILEGED_V1
    with pytest.raises(ValueError, match="unknown encoding"):
        gin_env.encode(VIEW, PRIVILEGED_V1)


@pytest.mark.parametrize(
    ("size", "function", "data", "message"),
    [
        (51, hand_plane, None, "mine must give 51 values, not 52"),
        (51, hand_kernel, None, "mine has 51 values.*too short"),
        (1, look_up, np.zeros(33), "mine has 1 values.*out of bounds"),
        (2, look_up, np.full(33, np.inf), "mine gave NaN or infinity in its field 'values'"),
        ([Field("hand", (4, 13))], lambda view: np.zeros((13, 4)), None, r"shape \(4, 13\), not \(13, 4\)"),
        ([Field("hand", (4, 13))], lambda view: {"hand": np.zeros((13, 4))}, None, r"\(4, 13\) for 'hand'"),
        (1, lambda view: np.nan, None, "mine gave NaN"),
        (1, lambda view: None, None, "mine must give numbers, not None"),
        (1, lambda view: {"other": 1}, None, r"has the fields \['values'\], but gave \['other'\]"),
        (1, kernel(lambda board, me, out: me.hand), None, "must return nothing"),
    ],
)
def test_wrong_values_are_refused(size, function, data, message):
    register_encoding("mine", size, function, data=data)
    with pytest.raises((ValueError, TypeError), match=message):
        gin_env.encode(VIEW, "mine")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(({"name": name, "replace": True}, "built-in") for name in ("planes", "Features-v4", "privileged-v1")),
        *(({"name": name}, "is taken") for name in ("first", "first-v1")),
        *(({"name": name}, "name is up to") for name in ("", "a:b", 3)),
        ({"fields": 0}, "size must be from 1"),
        ({"fields": ["hand"]}, "list of Field"),
        ({"fields": [Field("a"), Field("a")]}, "two fields"),
        ({"fields": [Field("A")]}, "lower case"),
        ({"fields": [Field("a", (0,))]}, "shape of 'a'"),
        ({"fields": [Field("a", low=2)]}, "bounds"),
        ({"fields": [Field("a", (2,), columns=("b",))]}, "1 columns"),
        ({"fields": [Field("a", (2,), high=np.array([1, 5]))]}, "each bound of the field 'a' is one number"),
        ({"function": "hand_plane"}, "needs a function"),
        ({"data": np.zeros(1)}, "only for a kernel"),
    ],
)
def test_a_bad_registration_changes_nothing(changes, message):
    first = register_encoding("first", 52, hand_plane)
    with pytest.raises((ValueError, TypeError), match=message):
        register_encoding(**{"name": "second", "fields": 52, "function": hand_plane} | changes)
    assert own_encodings() == [first]


def test_a_pickle_carries_the_encoding_and_notices_a_changed_one():
    mine = register_encoding("mine", 1, lambda view: view.stock_size)
    env = gym.make(ID, observation=mine)
    stored, first = pickle.dumps(env), env.reset(seed=0)[0]
    assert copy.deepcopy(env).unwrapped.encoding is mine
    del ENCODINGS["mine"]
    assert pickle.loads(stored).reset(seed=0)[0] == first
    register_encoding("mine", 52, hand_plane, replace=True)
    with pytest.raises(ValueError, match="mine had other fields"):
        pickle.loads(stored)


def test_a_name_finds_its_module_only_through_the_users_own_variable(tmp_path, monkeypatch):
    (tmp_path / "far_encodings.py").write_text(
        "import gin_env\ngin_env.encodings.register_encoding('far', 1, lambda view: 7)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("far", "far_encodings:far"):
        with pytest.raises(ValueError, match=r"unknown encoding.*register_encoding.*GIN_ENV_ENCODINGS"):
            gin_env.encoding(name)
    monkeypatch.setenv("GIN_ENV_ENCODINGS", "far_encodings")
    assert gin_env.encode(VIEW, "far") == 7
    monkeypatch.setenv("GIN_ENV_ENCODINGS", "far_encodings, no_such_module")
    with pytest.raises(ValueError, match="cannot import 'no_such_module'"):
        gin_env.encoding("other")


def test_the_examples_two_encodings_agree_and_reach_a_fresh_process():
    runpy.run_path(str(REPO / "examples/own_encoding.py"))
    tables = tables_with_either_seat_to_move()
    slow, fast = (each.batch(tables, np.arange(len(tables)), TO_MOVE) for each in own_encodings())
    assert np.array_equal(slow, fast)
    code = (
        "import gin_env, pickle, sys; pickle.load(sys.stdin.buffer); view = gin_env.Deal(seed=0).view(0);"
        "print(*(gin_env.encode(view, name).sum() for name in ('grids', 'fast-grids')))"
    )
    sent, variables = pickle.dumps(own_encodings()), os.environ | {"PYTHONPATH": str(REPO)}
    done = subprocess.run([sys.executable, "-c", code], input=sent, env=variables, capture_output=True)
    assert done.stdout.split() == [b"11.0", b"11.0"], done.stderr
