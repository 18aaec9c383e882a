"""Reshuffling the cards that a seat cannot see changes nothing that it is given."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from game_support import SCRIPTED, any_deck, played, random_rules, same, some_move, unseen

from gin_env import Deal, Scripted, aec, encode, parse_move
from gin_env.encodings import ENCODINGS
from gin_env.sb3 import GinVecEnv


def twins(seed, count):
    """A deal in mid-play, the same with the mover's unseen cards reshuffled, and the mover."""
    rng = random.Random(seed)
    while count:
        deal = Deal(random_rules(rng), deck=any_deck(rng))
        for _ in range(rng.randint(0, 40)):
            if deal.result is None:
                deal.play(some_move(deal.view(deal.to_move), rng))
        if deal.result is None:
            count -= 1
            hidden = unseen(deal.view(deal.to_move))
            swaps = dict(zip(hidden, rng.sample(hidden, len(hidden)), strict=True))
            twin = played(Deal(deal.rules, deck=[swaps.get(card, card) for card in deal.deck]), *deal.moves)
            assert twin.deck != deal.deck
            yield deal, twin, deal.to_move


class Replays:
    def __init__(self, moves):
        self.moves = moves

    def act(self, view):
        return self.moves[len(view.moves)]


def test_a_view_is_the_same_down_to_its_bytes():
    for deal, twin, seat in twins(0, 60):
        assert deal.view(seat) == twin.view(seat)
        assert pickle.dumps(deal.view(seat)) == pickle.dumps(twin.view(seat))
        assert deal.view(seat).sample_deal(1).deck == twin.view(seat).sample_deal(1).deck


@pytest.mark.parametrize("name", SCRIPTED)
def test_a_scripted_player_makes_the_same_move(name):
    # test_opponents.py shows that the environments' compiled opponents play as `act` does.
    player = Scripted(name, seed=5)
    for deal, twin, seat in twins(1, 60):
        assert player.act(deal.view(seat)) == player.act(twin.view(seat))


def shown_by(kind, deal, seat, **options):
    """Everything that an environment gives the seat on its way to this position."""
    start = {"deck": deal.deck, "first": seat == 0}
    actions, replay = [], Deal(deal.rules, deck=deal.deck)
    for move in deal.moves:
        actions += [parse_move(move)] * (replay.to_move == seat)
        replay.play(move)
    if kind == "aec":
        env, agent, shown = aec.env(deal.rules, **options), aec.AGENTS[seat], []
        env.reset(options={"deck": deal.deck, "first": True})
        for move in deal.moves:
            shown.append((env.observe(agent), env.infos[agent]))
            env.step(parse_move(move))
        return [*shown, env.last()]
    options |= {"rules": deal.rules, "opponent": Replays(deal.moves), "mask_in_observation": True}
    if kind == "single":
        env = gym.make("gin_env:GinRummy-v0", **options)
        return [env.reset(options=start), *map(env.step, actions), env.action_masks()]
    if kind == "vector":
        env = gym.make_vec("gin_env:GinRummy-v0", num_envs=1, **options)
        return [env.reset(options=start), *(env.step([action]) for action in actions), env.action_masks()]
    env = GinVecEnv(1, **options)
    env.set_options(start)
    return [env.reset(), *(env.step([action]) for action in actions), env.action_masks()]


@pytest.mark.parametrize("kind", ["single", "vector", "sb3", "aec"])
@pytest.mark.parametrize("name", ENCODINGS)
def test_observations_masks_and_infos_are_the_same(kind, name):
    for deal, twin, seat in twins(2, 10):
        assert same(shown_by(kind, deal, seat, observation=name), shown_by(kind, twin, seat, observation=name))


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_environment_shows_what_the_view_alone_encodes_to(name):
    env, player = (
        gym.make("gin_env:GinRummy-v0", rules="oklahoma", observation=name, episode="match"),
        Scripted("simple"),
    )
    observation, ended = env.reset(seed=0)[0], False
    while not ended:
        assert np.array_equal(observation, encode(env.view(), name))
        observation, _, ended, _, _ = env.step(player.act(env.view()))
    assert np.array_equal(observation, encode(env.view(), name))


def test_only_the_privileged_part_changes():
    for deal, twin, seat in twins(3, 5):
        one, other = (shown_by("single", each, seat, privileged=True)[-2][0] for each in (deal, twin))
        assert same(one["observation"], other["observation"]) and not same(one["privileged"], other["privileged"])


def test_no_player_can_ask_for_the_privileged_encoding():
    with pytest.raises(ValueError, match="unknown encoding"):
        encode(Deal().view(0), "privileged")
    with pytest.raises(ValueError, match="unknown encoding"):
        gym.make("gin_env:GinRummy-v0", observation="privileged-v1")
