import gc
import weakref

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import obs_as_tensor
from training_support import tiny

import agents
from agents.players.learned import Learned
from agents.training.learner import Learner
from agents.training.policy import CardPolicy
from agents.training.winning_chance import _SCALE, _SPAN, WinningChance, chance_table
from gin_env import Rules
from gin_env.sb3 import GinVecEnv


def random_actions(env, rng):
    masks = env.env_method("action_masks")
    return (rng.random(masks.shape) * masks).argmax(1)


@pytest.fixture(scope="module")
def position():
    """A policy, and tables in every phase."""
    env, rng = (
        GinVecEnv(200, 0, "standard", "random", observation="features", privileged=True),
        np.random.default_rng(0),
    )
    policy = MaskablePPO(CardPolicy, env, n_steps=8, seed=0).policy
    env.reset()
    for _ in range(90):
        observations = env.step(random_actions(env, rng))[0]
    return policy, obs_as_tensor(observations, "cpu"), env.action_masks(), env


def test_the_actor_ignores_the_hidden_cards_and_the_critic_does_not(position):
    policy, observations, masks, _ = position
    others = observations | {"privileged": observations["privileged"].roll(1, 0)}
    chances = [policy.get_distribution(each, masks).distribution.probs for each in (observations, others)]
    assert torch.equal(*chances)
    assert not torch.equal(policy.predict_values(observations), policy.predict_values(others))


def test_exactly_the_legal_actions_have_a_chance(position):
    policy, observations, masks, _ = position
    chances = policy.get_distribution(observations, masks).distribution.probs.detach().numpy()
    assert np.array_equal(chances > 0, masks)


def test_sampling_scoring_and_predicting_use_one_distribution(position):
    policy, observations, masks, _ = position
    actions, _, log_chances = policy(observations, action_masks=masks)
    assert masks[np.arange(len(masks)), actions].all()
    _, scored, entropy = policy.evaluate_actions(observations, actions, torch.as_tensor(masks))
    distribution = policy.get_distribution(observations, masks)
    assert torch.allclose(scored, log_chances)
    assert torch.allclose(distribution.log_prob(actions), log_chances, atol=1e-5)
    assert torch.allclose(distribution.entropy(), entropy, atol=1e-5)


def test_a_sampling_player_follows_its_probabilities_and_its_seed(position):
    policy, _, masks, env = position
    view = env.view(int(masks.sum(1).argmax()))
    network = CardPolicy(policy.observation_space, policy.action_space, lambda _: 0).actor
    moves = [Learned(network, "net", seed, sample=True).act(view) for seed in range(600)]
    assert moves[:20] == [Learned(network, "net", seed, sample=True).act(view) for seed in range(20)]
    chances = Learned(network, "net").probabilities(view)
    assert np.abs(np.bincount(moves, minlength=108) / 600 - chances).max() < 0.05


def test_a_short_run_learns_to_beat_its_starting_point():
    learner = Learner(tiny(tables=256, rollout=16, batch=256, widths=[16], learning_rate=0.01, opponent="simple"))
    before = learner.player("before")
    learner.reseed()
    for _ in range(12):
        learner.learn_once(1)
    assert agents.evaluate(learner.player("after"), before, matches=100)["win_rate_ci"][0] > 0.8


def test_winning_chances_are_right_for_a_coin_toss():
    counts = np.zeros(2 * _SPAN + 1)
    counts[[_SPAN - 50, _SPAN, _SPAN + 50]] = 1, 5, 3
    race = chance_table(Rules.preset("eaai"), counts)
    assert (race[50, 50], race[50, 0], race[0, 50]) == pytest.approx((0.75, 1 - 0.25**2, 0.75**2))
    last_deal = chance_table(Rules(), counts)[4]
    assert last_deal[len(last_deal) // 2] == pytest.approx((3 + 5 / 2) / 9)


@pytest.mark.parametrize("rules", ["five_deals", "classic"])
def test_a_matchs_changes_in_winning_chance_add_up_to_its_result(rules):
    env = WinningChance(GinVecEnv(16, 0, rules, "simple", episode="match", reward="win"))
    env.reset()
    player, sums, results = agents.load("simple"), np.zeros(16), []
    while len(results) < 16:
        _, rewards, ended, infos = env.step([player.act(view) for view in env.env_method("view")])
        sums += rewards
        assert not rewards[~ended].any()
        for row in (row for row, info in enumerate(infos) if "points" in info):
            results.append((sums[row] / _SCALE, np.sign(np.subtract(*infos[row]["points"])) / 2))
            sums[row] = 0
    assert np.allclose(*zip(*results, strict=True), atol=1e-5)


def test_an_update_does_not_keep_the_one_before_it_alive():
    learner = Learner(tiny())
    learner.reseed()
    learner.learn_once(1)
    gc.disable()
    try:
        earlier = weakref.ref(learner.model._last_obs["observation"])
        learner.learn_once(1)
        learner.learn_once(1)
        assert earlier() is None
    finally:
        gc.enable()
