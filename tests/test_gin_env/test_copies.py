"""Copies and pickles go on as the original does, and nothing handed out is ever written to again."""

import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from game_support import InPython, any_deck, house, random_actions, same, some_move

from gin_env import Deal, Match, Scripted, aec
from gin_env.sb3 import GinVecEnv

ID = "gin_env:GinRummy-v0"
KINDS = ["single", "vector", "sb3", "aec"]
RICH = {"rules": house("oklahoma", target=40), "episode": "match", "privileged": True, "mask_in_observation": True}


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def finish(game):
    rng = random.Random(1)
    while game.result is None:
        game.play(some_move(game.view(game.to_move), rng))
    return game.result, getattr(game, "deals", None)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled, lambda game: game.copy()])
@pytest.mark.parametrize("kind", [Deal, Match])
def test_a_copied_game_goes_on_alone_and_alike(duplicate, kind):
    rng = random.Random(0)
    game = Deal("standard", seed=1) if kind is Deal else Match(seed=1, decks=[any_deck(rng) for _ in range(3)])
    for _ in range(9):
        game.play(some_move(game.view(game.to_move), rng))
    before, twin = game.view(0), duplicate(game)
    ending = finish(twin)
    assert game.view(0) == before == pickled(before)
    assert finish(game) == ending and duplicate(game).result == game.result


def started(kind, **options):
    if kind == "aec":
        env = aec.env(**options)
    else:
        options["opponent"] = ["random", "heuristic", InPython(Scripted("simple"))]
        makers = {"single": gym.make, "vector": lambda name, **more: gym.make_vec(name, 3, **more)}
        env = GinVecEnv(3, seed=0, **options) if kind == "sb3" else makers[kind](ID, **options)
    return env, env.reset(**({} if kind == "sb3" else {"seed": 0}))


def steps(kind, env, count):
    """What the environment hands out, on through the ends of episodes."""
    rng = np.random.default_rng(count)
    for _ in range(count):
        masks = env.action_masks()
        step = env.step(random_actions(masks, rng))
        if kind == "aec":
            step = (*env.last(), env.rewards, env.infos, env.observe("player_1"))
        if kind == "sb3":
            for info in step[3]:
                info.get("episode", {}).pop("t", None)
        yield step, masks
        if kind in ("single", "aec") and step[2]:
            yield env.reset()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
@pytest.mark.parametrize("options", [{}, RICH])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copied_environment_goes_on_alone_and_alike(duplicate, options, kind):
    env, _ = started(kind, **options)
    list(steps(kind, env, 25))
    twin = duplicate(env)
    assert same(list(steps(kind, twin, 150)), list(steps(kind, env, 150)))
    assert repr(twin) == repr(env) and str(options.get("rules", "five_deals")) in repr(env)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shallow_copy_of_an_environment_has_tables_of_its_own(kind):
    env = started(kind)[0].unwrapped
    twin = copy.copy(env)
    assert same(list(steps(kind, twin, 60)), list(steps(kind, env, 60)))


@pytest.mark.parametrize("kind", ["deal", *KINDS])
def test_a_pickles_shared_buffers_are_never_written_to(kind):
    buffers, original = [], Deal(seed=0) if kind == "deal" else started(kind)[0]
    data = pickle.dumps(original, 5, buffer_callback=buffers.append)
    shared = [bytearray(buffer.raw()) for buffer in buffers]
    twin = pickle.loads(data, buffers=shared)
    (twin.play if kind == "deal" else twin.step)([104] * 3 if kind in ("vector", "sb3") else 104)
    assert shared == [bytearray(buffer.raw()) for buffer in buffers] != []


def arrays_in(value):
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)
    elif isinstance(value, np.ndarray):
        yield value


@pytest.mark.parametrize("options", [{}, RICH])
@pytest.mark.parametrize("kind", KINDS)
def test_what_was_handed_out_is_never_written_to_again(kind, options):
    env, first = started(kind, **options)
    kept = [(first, copy.deepcopy(first))] + [(step, copy.deepcopy(step)) for step in steps(kind, env, 80)]
    assert all(same(step, as_it_was) for step, as_it_was in kept)


@pytest.mark.parametrize("options", [{}, RICH])
@pytest.mark.parametrize("kind", KINDS)
def test_writing_to_what_was_handed_out_changes_no_game(kind, options):
    (env, first), (twin, _) = (started(kind, on_illegal="raise", **options) for _ in range(2))
    for array in arrays_in(first):
        array[...] = 0
    for step, untouched in zip(steps(kind, env, 80), steps(kind, twin, 80), strict=True):
        assert same(step, untouched)
        for array in arrays_in(step):
            array[...] = 0
