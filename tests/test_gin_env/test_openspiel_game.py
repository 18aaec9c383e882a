"""Our rules as an OpenSpiel game, under OpenSpiel's own tests and algorithms."""

import collections
import itertools
import pickle
import random

import numpy as np
import pytest

import agents
from gin_env import Deal, IllegalMove, Scripted, as_rules, move_text

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy, rl_environment  # noqa: E402
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts, tabular_qlearner  # noqa: E402

from gin_env.openspiel import as_player, as_policy  # noqa: E402

SMALLEST = "tiny(ranks=7, suits=1, wall=0, opening=stock, max_turns=1, knock_limit=8)"


def load(rules, **parameters):
    return pyspiel.load_game("gin_env", {"rules": rules, **parameters})


def random_states(game, rng):
    """Every state of one deal at random, the last included."""
    state = game.new_initial_state()
    while not state.is_terminal():
        yield state
        if state.is_chance_node():
            state = state.child(*rng.choices(*zip(*state.chance_outcomes(), strict=True)))
        else:
            state = state.child(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize(("rules", "deals"), [("tiny", 10), ("standard(hand_size=4, ranks=5, max_turns=6)", 3)])
def test_openspiels_own_game_test_passes(rules, deals):
    game = load(rules)
    pyspiel.random_sim_test(game, num_sims=deals, serialize=True, verbose=False)
    assert pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == as_rules(rules)


@pytest.mark.parametrize("rules", ["tiny", "seven_card", "classic", "oklahoma"])
def test_a_deal_is_the_one_that_the_referee_plays(rules):
    game, rng = load(rules), random.Random(0)
    for _ in range(5):
        *states, last = random_states(game, rng)
        chosen = list(zip(states, last.history(), strict=True))
        cards = [action for state, action in chosen if state.is_chance_node()]
        deal = Deal(rules, deck=cards + [card for card in game.rules.cards if card not in cards])
        for state, action in chosen:
            if not state.is_chance_node():
                assert state.current_player() == deal.to_move and state.view(0) == deal.view(0)
                assert list(map(move_text, state.legal_actions())) == deal.legal_moves()
                deal.play(action)
        first, second = deal.result.points
        assert last.returns() == [first - second, second - first]
        assert pickle.loads(pickle.dumps(last)).returns() == last.returns()


def test_every_pair_of_hands_is_dealt_once_and_equally_often():
    deals = [(load(SMALLEST).new_initial_state(), 1.0)]
    for _ in range(6):
        deals = [(state.child(card), p * q) for state, p in deals for card, q in state.chance_outcomes()]
    assert len({(frozenset(state.history()[:3]), frozenset(state.history()[3:])) for state, _ in deals}) == 35 * 4
    assert [p for _, p in deals] == pytest.approx([1 / 140] * 140)


def test_the_string_and_the_tensor_tell_the_same_information_states_apart():
    game, rng, seen = load("tiny"), random.Random(0), set()
    for state in itertools.chain.from_iterable(random_states(game, rng) for _ in range(100)):
        if state.is_player_node():
            seen.add((state.information_state_string(), tuple(state.information_state_tensor())))
    assert len(seen) == len({text for text, _ in seen}) == len({tensor for _, tensor in seen}) > 200


@pytest.mark.parametrize("rules", ["tiny", "eaai(max_turns=8)"])
def test_resampling_changes_only_what_the_player_has_not_seen(rules):
    game, rng, changed = load(rules), random.Random(0), 0
    for state, player in itertools.product(random_states(game, rng), (0, 1)):
        other = state.resample_from_infostate(player, rng.random)
        for seen in (
            "information_state_string",
            "information_state_tensor",
            "observation_string",
            "observation_tensor",
        ):
            assert getattr(other, seen)(player) == getattr(state, seen)(player)
        assert (other.current_player(), len(other.history())) == (state.current_player(), len(state.history()))
        changed += other.history() != state.history()
    assert changed > 10


def test_resampling_is_uniform_over_the_hands_that_fit():
    rng = random.Random(0)
    state = load(SMALLEST).state_after([0, 1, 2, 3, 4, 5])
    hands = collections.Counter(state.resample_from_infostate(0, rng.random).view(1).hand for _ in range(400))
    assert len(hands) == 4 and all(70 < count < 130 for count in hands.values())


def test_bad_input_is_refused():
    with pytest.raises(IllegalMove, match="not legal here"):
        load("tiny").state_after([0, 0])
    with pytest.raises(ValueError, match="features-v4"):
        load("tiny", observation="features-v4")
    with pytest.raises(TypeError, match="policy, bot or agent"):
        as_player("expert", load("tiny"))
    with pytest.raises(ValueError, match="made for OpenSpiel's game of tiny"):
        as_player(policy.UniformRandomPolicy(load("tiny")), load("tiny")).act(Deal("eaai").view(0))


@pytest.mark.slow
def test_cfr_solves_a_small_game_and_its_policy_plays_in_the_arena():
    game = load(SMALLEST)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    uniform = exploitability.exploitability(game, policy.UniformRandomPolicy(game))
    assert exploitability.exploitability(game, as_policy("random", game)) == pytest.approx(uniform)
    assert exploitability.exploitability(game, solver.average_policy()) < uniform / 4
    figures = agents.evaluate(as_player(solver.average_policy(), game), "random", game.rules, matches=200)
    assert figures["points_per_deal_ci"][0] > 0


def test_a_player_comes_back_from_openspiel_with_the_same_moves():
    game = load("seven_card")
    returned = as_player(as_policy(Scripted("simple"), game), game)
    for state in random_states(game, random.Random(1)):
        if state.is_player_node():
            view = state.view(state.current_player())
            assert returned.probabilities(view) == pytest.approx(Scripted("simple").probabilities(view))


@pytest.mark.slow
def test_ismcts_plays_in_the_arena():
    game, rng = load("tiny"), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), uct_c=10, max_simulations=10, random_state=rng)
    assert agents.evaluate(as_player(bot, game), "random", game.rules, matches=10)["deals"] == 20


@pytest.mark.slow
def test_nfsp_trains_and_its_average_policy_plays_in_the_arena():
    from open_spiel.python.pytorch import nfsp

    game = load("tiny")
    env = rl_environment.Environment(game, seed=0)
    size = env.observation_spec()["info_state"][0]
    settings = {"reservoir_buffer_capacity": 500, "anticipatory_param": 0.5, "replay_buffer_capacity": 500}
    settings |= {"batch_size": 16, "min_buffer_size_to_learn": 16, "learn_every": 8}
    pair = [nfsp.NFSP(seat, size, 108, [16], **settings) for seat in (0, 1)]
    for _ in range(60):
        step = env.reset()
        while not step.last():
            step = env.step([pair[step.observations["current_player"]].step(step).action])
        for agent in pair:
            agent.step(step)
    assert all(np.isfinite(float(loss)) for agent in pair for loss in agent.loss)
    assert agents.evaluate(as_player(pair, game), "random", game.rules, matches=4)["deals"] == 8
    with pytest.raises(ValueError, match="give the pair"):
        as_player(pair[0], game)


def test_what_would_fail_in_the_middle_of_a_match_is_refused_at_once():
    game = load("tiny")
    with pytest.raises(ValueError, match="give the pair"):
        as_player(tabular_qlearner.QLearner(0, 108), game)
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 1), 2.0, 10, 100, False, 1, False)
    with pytest.raises(TypeError, match="MCTSBot crashes on any game that is written in Python"):
        as_player(bot, game)
