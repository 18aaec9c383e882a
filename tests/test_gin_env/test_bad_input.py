"""Cards as people write them, cards that make no sense, and sizes past the limits."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from slow_gin import CARDS

import agents
from gin_env import Deal, Match, View, deadwood, deadwood_after_layoffs, parse_move
from gin_env.cards import parse_cards


@pytest.mark.parametrize(
    "cards",
    [
        "As Th",
        "as 10H",
        "\ufeffAs,\r\n Th\r\n",
        "A♠ 10♥\ufe0f",
        ["As", " th "],
        (0, 48),
        np.array([0, 48]),
        iter(["As", 48]),
    ],
)
def test_cards_read_the_same_however_they_are_written(cards):
    assert parse_cards(cards) == [0, 48]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: deadwood("As 1s"), "unknown card '1s'"),
        (lambda: deadwood("AsKx"), "unknown card"),
        (lambda: deadwood([52]), "unknown card 52"),
        (lambda: deadwood([1.0]), "a card is a text"),
        (lambda: deadwood(None), "cards are a text"),
        (lambda: deadwood(b"As"), "cards are a text"),
        (lambda: deadwood("Th 2s 10h"), "repeated card Th"),
        (lambda: deadwood(CARDS[:12]), "at most 11 cards, not 12"),
        (lambda: deadwood_after_layoffs("As", ["2s 3s 5s"]), "is not a meld"),
        (lambda: deadwood_after_layoffs("As", ["Qs Ks Ac"]), "is not a meld"),
        (lambda: deadwood_after_layoffs("As", ["2s 2c 2d 3s 3c 3d"]), "is not a meld"),
        (lambda: deadwood_after_layoffs("As", ["As 2s 3s"]), "repeated card As"),
        (lambda: deadwood_after_layoffs("As", "2s 3s 4s"), "melds are a list"),
        (lambda: Deal(deck=CARDS[1:]), "52 cards, not 51; missing As"),
        (lambda: Deal(deck=""), "52 cards, not 0"),
        (lambda: Deal(deck=[*CARDS[1:], "Kh"]), "repeated card Kh"),
        (lambda: Deal(seed=1, deck=CARDS), "a seed or a deck, not both"),
        (lambda: Deal(seed="7"), "seed must be a whole number"),
        (lambda: Deal().view(2), "seat must be from 0 to 1"),
        (lambda: Deal().play(None), "an action is a whole number"),
        (lambda: Match(decks=" ".join(CARDS)), "a list of decks"),
        (lambda: Match(decks=[CARDS, CARDS[1:]]), "52 cards, not 51"),
        (lambda: Match(first=2), "first .* must be from 0 to 1"),
        (lambda: agents.load("exprt"), "did you mean 'expert'"),
        (lambda: agents.load("heuristic(knock=3)"), "did you mean 'knock_at'"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as caught:
        call()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gym.make_vec("gin_env:GinRummy-v0", 10**12), "tables must be from 1 to 262,144"),
        (lambda: gym.make_vec("gin_env:GinRummy-v0", 0), "tables must be from 1"),
        (lambda: gym.make_vec("gin_env:GinRummy-v0", 2, threads=10**6), "threads must be from 1 to 256"),
        (lambda: agents.evaluate("simple", "simple", matches=10**30), "matches must be from 2 to 100,000,000"),
        (lambda: Deal(seed=10**5000), "seed must be from 0"),
        (lambda: deadwood("As " * 10**6), "repeated card As"),
        (lambda: deadwood(itertools.cycle(CARDS)), "repeated card As"),
        (lambda: deadwood("x" * 10**6), "unknown card"),
        (lambda: deadwood([[{"a" * 50: ["b" * 50] * 9}] * 9]), "a card is a text"),
        (lambda: parse_move("discard " * 10**6), "unknown move"),
        (lambda: deadwood_after_layoffs("As", itertools.repeat("2s 3s 4s")), "repeated card 2s"),
        (lambda: View.from_moves("eaai", CARDS[:10], "Kh", True, itertools.repeat("pass")), "move 3"),
    ],
)
def test_input_past_a_limit_is_refused_before_any_work_and_not_echoed(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as caught:
        call()
    assert len(str(caught.value)) < 200
