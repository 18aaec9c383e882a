"""Players that draw their moves, in games small enough for a view to come again."""

import json

import numpy as np
import pytest
import torch

import agents
import gin_env
from agents.models.card_net import CardNet
from agents.models.networks import as_network
from agents.players.learned import Learned
from agents.players.serving import Bot
from gin_env.cards import parse_deck
from gin_env.seats.registry import Loading, as_player
from gin_env.tables import Tables

TABLES = 2000


class Leaning:
    """A later action is likelier."""

    def act(self, view):
        return int(self.probabilities(view).argmax())

    def probabilities(self, view):
        weights = view.action_mask() * np.arange(1, 109)
        return weights / weights.sum()


class Counting:
    """Is certain of its moves, which depend on how many it has made in the match."""

    moves = 0

    def for_match(self):
        return Counting()

    def act(self, view):
        action = int(self.probabilities(view).argmax())
        self.moves += 1
        return action

    def probabilities(self, view):
        style = gin_env.Scripted("simple", knock_at=10 if self.moves > 10 else 0)
        return np.arange(108) == style.act(view)


def test_sampling_moves_a_players_memory_on():
    sampled = agents.evaluate(Counting(), "simple", matches=10, sample=True)
    assert sampled == agents.evaluate(Counting(), "simple", matches=10)


def network(seed):
    torch.manual_seed(0)
    return Learned(CardNet("features-v1"), "network", seed, sample=True)


PLAYERS = {
    "random": lambda seed: agents.load("random", seed=seed),
    "network": network,
    "own": lambda seed: as_player(Leaning(), Loading(seed=seed, sample=True)),
}


def first_moves(player, rules, threads=1):
    """The player's first view, which is the same at every table, and its move there."""
    rules = gin_env.as_rules(rules)
    tables = Tables(rules, TABLES, None, [(player, 1.0)], whole_match=False, threads=threads)
    tables.seed(tables.rows)
    tables.start(tables.rows, first=1, deck=parse_deck(gin_env.Deal(rules, seed=3).deck, rules.cards))
    view = tables.view(0, 1)
    tables.run(tables.rows)
    return view, np.array([gin_env.parse_move(tables.view(row, 0).moves[0]) for row in range(TABLES)])


@pytest.mark.parametrize("make", PLAYERS.values(), ids=PLAYERS)
def test_in_a_small_game_the_moves_in_one_view_follow_the_probabilities(make):
    view, moves = first_moves(make(0), "tiny")
    probabilities = agents.move_probabilities(make(0), view)
    assert probabilities.max() < 0.8
    assert np.bincount(moves, minlength=108) / TABLES == pytest.approx(probabilities, abs=0.04)


@pytest.mark.parametrize("make", PLAYERS.values(), ids=PLAYERS)
def test_the_seeds_fix_those_draws(make):
    moves = first_moves(make(0), "tiny")[1].tolist()
    assert moves == first_moves(make(0), "tiny", threads=2)[1].tolist()
    assert moves != first_moves(make(1), "tiny")[1].tolist()


@pytest.mark.parametrize("make", PLAYERS.values(), ids=PLAYERS)
@pytest.mark.parametrize("rules", ["eaai", "seven_card"])
def test_in_a_large_game_the_view_fixes_the_draw(make, rules):
    view, moves = first_moves(make(0), rules)
    assert set(moves.tolist()) == {make(0).act(view)}


@pytest.fixture(scope="module")
def blind():
    """A network that is shown nothing, and finds all moves equally likely."""
    even = torch.nn.Linear(1, 108).requires_grad_(False)
    even.bias.zero_()
    return as_network(even, gin_env.register_encoding("blank-v1", 1, lambda view: [0]), {})


def test_a_coarse_encoding_does_not_fix_a_served_networks_draws(blind):
    bot = Bot(lambda rules, seed: Learned(blind, "network", seed, sample=True))
    views = [gin_env.Deal(seed=seed).view(0).to_dict() for seed in range(300)]
    answers = [bot.answer(json.dumps({"type": "move", "table": 1, "view": view})) for view in views]
    assert np.mean(["upcard" in answer for answer in answers]) == pytest.approx(0.5, abs=0.1)


def test_a_sampling_subclass_that_chooses_for_itself_is_obeyed(blind):
    class Greedy(Learned):
        def act_batch(self, observations, masks):
            return 107 - masks[:, ::-1].argmax(1)

    for rules in ("five_deals", "tiny"):
        view, moves = first_moves(Greedy(blind, "network", sample=True), rules)
        assert set(moves.tolist()) == {np.flatnonzero(view.action_mask())[-1]}


def test_a_coarse_encoding_does_not_fix_a_networks_draws(blind):
    player = Learned(blind, "network", np.int64(3), sample=True)
    tables = Tables(gin_env.as_rules("five_deals"), TABLES, None, [(player, 1.0)], whole_match=False)
    tables.seed(tables.rows)
    tables.start(tables.rows, first=1)
    tables.run(tables.rows)
    took = [tables.view(row, 0).moves[0] == "upcard" for row in range(TABLES)]
    assert np.mean(took) == pytest.approx(0.5, abs=0.04)


class Alternating(torch.nn.Module):
    """It is all but certain of its first legal action in one move, and of its last in the next."""

    def initial_state(self, n):
        return torch.ones(n, 1)

    def forward(self, observations, state):
        return 50 * state * torch.arange(108), state[:, 0], -state


def test_a_sampling_network_keeps_its_memory_in_a_small_game():
    alternating = as_network(Alternating(), gin_env.encoding("planes"), {})
    likeliest, sampled = (
        agents.evaluate(Learned(alternating, "alternating", sample=sample), "simple", "tiny", 200)
        for sample in (False, True)
    )
    assert sampled == likeliest
