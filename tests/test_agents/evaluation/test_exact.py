"""The exact best response."""

import functools
import random
import zlib

import numpy as np
import pytest
import slow_best_response
from game_support import InPython, Prefers

import agents
from agents.evaluation.exact import check_solvable, exact_exploitability
from agents.evaluation.exact.policy import BLIND_TO_DRAWS, Policy
from gin_env import IllegalMove, Scripted, as_rules, encode, encoding, parse_move

EIGHT_CARDS = "tiny(ranks=4, suits=2, wall=0, knock_limit=6, opening='stock', max_turns=3)"


@functools.cache
def whims(hand, moves, legal):
    """Arbitrary probabilities, which change with anything that the seat has seen, such as the order of its draws."""
    weights = {move: 1 + zlib.crc32(repr((hand, moves, move)).encode()) % 9 for move in legal}
    return {move: weight / sum(weights.values()) for move, weight in weights.items()}


class Whimsical:
    sample = True

    def act(self, view):
        raise AssertionError("only its probabilities count")

    def probabilities(self, view):
        chances = np.zeros(108)
        for move, chance in whims(view.hand, view.moves, tuple(sorted(view.legal_moves()))).items():
            chances[parse_move(move)] = chance
        return chances


def slowly(rules):
    def policy(hand, moves, legal):
        return whims(hand, moves, tuple(legal))

    return [slow_best_response.solve(as_rules(rules), policy, seat) for seat in (0, 1)]


@pytest.mark.slow
def test_it_equals_trying_every_deck():
    rules = "tiny(ranks=4, suits=2, wall=0, knock_limit=6, layoffs=True, max_turns=1)"
    figures, ((first, states), (second, more_states)) = exact_exploitability(Whimsical(), rules), slowly(rules)
    assert figures["by_seat"] == pytest.approx([first, second], abs=1e-9)
    assert figures["exploitability"] == pytest.approx((first + second) / 2, abs=1e-9)
    assert figures["information_states"] == states + more_states


def test_it_equals_openspiels_exploitability():
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.exploitability import exploitability

    from gin_env.openspiel import as_policy

    rules = "tiny(ranks=7, suits=1, wall=0, opening=stock, max_turns=1, knock_limit=8)"
    game = pyspiel.load_game("gin_env", {"rules": rules})
    ours = exact_exploitability(Whimsical(), rules)["exploitability"]
    assert ours > 1
    assert ours == pytest.approx(exploitability(game, as_policy(Whimsical(), game)), abs=1e-6)


# From `slowly(rules)`, which takes too long for a test: the values by seat, and the number of information states.
SOLVED = {
    "tiny(ranks=4, suits=2, wall=0, knock_limit=6, opening='stock', max_turns=3)": [5.9870328466, 3.9351326486, 24416],
    "oklahoma(hand_size=3, ranks=2, suits=4, wall=0, big_gin_bonus=31, max_turns=3)": [
        26.5051865869,
        20.099887543,
        47320,
    ],
    "tiny(ranks=3, wall=0, knock_limit=5, layoffs=True, max_turns=2)": [5.3479821885, 3.6931447188, 33768],
}


@pytest.mark.parametrize("rules", SOLVED)
def test_it_equals_the_stored_answers_of_the_slow_solver(rules):
    figures = exact_exploitability(Whimsical(), rules)
    assert [*figures["by_seat"], figures["information_states"]] == pytest.approx(SOLVED[rules], abs=1e-9)


@pytest.mark.slow
def test_uniform_play_in_tiny_has_the_figures_of_an_independent_solver():
    figures = exact_exploitability(agents.load("random", sample=True), "tiny")
    assert [*figures["by_seat"], figures["exploitability"]] == pytest.approx([7.175, 6.129, 6.652], abs=5e-4)


class Linear:
    """A batched player with random weights."""

    def __init__(self, observation, sample):
        self.observation, self.sample = observation, sample
        self.weights = np.random.default_rng(0).normal(0, 0.1, (encoding(observation).size, 108)).astype(np.float32)

    def probabilities_batch(self, observations, masks):
        logits = np.where(masks, observations @ self.weights, -np.inf).astype(np.float64)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def act_batch(self, observations, masks):
        return self.probabilities_batch(observations, masks).argmax(1)


@pytest.mark.parametrize("observation", BLIND_TO_DRAWS)
def test_forgetting_the_draws_that_an_encoding_does_not_show_changes_nothing(observation, monkeypatch):
    player = Linear(observation, sample=True)
    assert not Policy(player, as_rules(EIGHT_CARDS)).sees_draws
    quick = exact_exploitability(player, EIGHT_CARDS)
    monkeypatch.setattr("agents.evaluation.exact.policy.BLIND_TO_DRAWS", ())
    assert exact_exploitability(player, EIGHT_CARDS)["by_seat"] == pytest.approx(quick["by_seat"], abs=1e-6)


def test_a_batched_player_on_history_is_shown_its_draws():
    class OneByOne:
        def act(self, view):
            return batched.act_batch(encode(view, "history")[None], view.action_mask()[None])[0]

    batched = Linear("history", sample=False)
    assert exact_exploitability(batched, EIGHT_CARDS) == exact_exploitability(OneByOne(), EIGHT_CARDS)


def test_a_scripted_player_is_taken_as_it_plays():
    uniform = exact_exploitability(agents.load("random", sample=True), EIGHT_CARDS)
    assert exact_exploitability("random", EIGHT_CARDS) == uniform
    simple = exact_exploitability("simple", EIGHT_CARDS)
    assert simple == exact_exploitability(InPython(Scripted("simple")), EIGHT_CARDS) != uniform


def test_a_game_that_is_too_large_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"seven_card is too large .* has \d\.\de\+\d+ information states"):
        exact_exploitability("simple", "seven_card")
    with pytest.raises(ValueError, match=r"has \d\.\de\+11 states, and the limit is 2.0e\+10"):
        check_solvable("eaai(hand_size=3, max_turns=1, opening='free')")


class Dithers:
    def __init__(self):
        self.rng = random.Random(0)

    def act(self, view):
        return self.rng.choice(view.legal_moves())


class Remembers(Prefers):
    def on_showdown(self, showdown):
        pass


class Stubborn:
    def act(self, view):
        return "stock"


class Unsure(Whimsical):
    def probabilities(self, view):
        return np.full(108, np.nan)


@pytest.mark.parametrize(
    ("player", "error", "cause"),
    [
        (Dithers(), ValueError, "Dithers makes different moves in the same position"),
        (Remembers(), ValueError, "Remembers may keep one"),
        (Stubborn(), IllegalMove, "Stubborn made no legal move: cannot play 'stock' in the discard phase"),
        (Unsure(), ValueError, "the probabilities of Unsure must be 108 numbers"),
        (Linear("features-v2", False), ValueError, "features-v2 only knows the full-size game"),
    ],
)
def test_a_player_whose_policy_cannot_be_known_is_refused(player, error, cause):
    with pytest.raises(error, match=cause):
        exact_exploitability(player, EIGHT_CARDS)
