"""A Stable-Baselines3 model as a player, through its own `predict`."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from model_support import shown
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

import agents
import gin_env
from agents.players.sb3 import SB3Player
from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

pytestmark = pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
SMALL = {"net_arch": [8], "activation_fn": nn.Softplus}


def trained(env, policy="MlpPolicy", keywords=SMALL):
    return MaskablePPO(policy, env, n_steps=64, n_epochs=1, policy_kwargs=keywords, seed=0).learn(1)


def assert_plays_as_in_its_environment(model, env, player):
    """`env` has one table, and the player follows it as a player with memory would."""
    seated, seen, inner = gin_env.MatchPlayer(player), env.reset(), env.unwrapped
    for _ in range(60):
        action = model.predict(seen, action_masks=inner.action_masks(), deterministic=True)[0]
        assert seated.probabilities(inner.view(0)).argmax() == seated.act(inner.view(0)) == action[0]
        seen, _, ended, _ = env.step(action)
        if ended[0]:
            seated = gin_env.MatchPlayer(player)


@pytest.mark.parametrize(
    "wrap",
    [
        VecNormalize,
        lambda env: VecFrameStack(VecNormalize(env), 3),
        lambda env: VecNormalize(VecFrameStack(env, 2)),
        lambda env: VecFrameStack(VecFrameStack(VecNormalize(env), 2), 2),
    ],
)
def test_a_model_plays_with_the_wrappers_of_its_environment(wrap):
    model = trained(env := wrap(GinVecEnv(1, 0, "eaai", episode="match")))
    model.get_vec_normalize_env().training = False
    player = SB3Player(model)
    assert player.trained_rules == gin_env.PRESETS["eaai"]
    assert_plays_as_in_its_environment(model, env, player)


def test_a_loaded_model_needs_its_statistics_and_leaves_them_alone(tmp_path):
    trained(env := VecNormalize(GinVecEnv(1, 0))).save(tmp_path / "model.zip")
    model, statistics = MaskablePPO.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(env))
    with pytest.raises(ValueError, match=r"VecNormalize had changed.*env="):
        agents.evaluate(model, "random", matches=2)
    env.training = False
    assert_plays_as_in_its_environment(model, env, SB3Player(model, statistics))
    assert statistics.obs_rms.count == env.obs_rms.count


def test_a_model_whose_masks_alone_were_normalised_needs_its_statistics(tmp_path):
    env = VecNormalize(GinVecEnv(1, 0, mask_in_observation=True), norm_obs_keys=["action_mask"])
    trained(env, "MultiInputPolicy", {}).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize had changed"):
        agents.load(tmp_path / "model.zip")
    env = VecNormalize(GinVecEnv(1, 0, mask_in_observation=True), norm_obs=False)
    trained(env, "MultiInputPolicy", {}).save(tmp_path / "model.zip")
    assert agents.load(tmp_path / "model.zip").observation == "planes-v1"


@pytest.mark.parametrize("policy", ["MlpPolicy", CardPolicy])
def test_a_model_that_went_on_with_another_encoding_must_be_told_which_to_play(policy, tmp_path):
    trained(GinVecEnv(1, 0, observation="features-v2"), policy, {}).save(tmp_path / "model.zip")
    model = MaskablePPO.load(tmp_path / "model.zip", GinVecEnv(1, 0, observation="features-v3")).learn(1)
    for use in (SB3Player, lambda model: agents.save(model, tmp_path / "net.safetensors")):
        with pytest.raises(ValueError, match=r"could be features-v2 or features-v3.*observation="):
            use(model)
    for name in ("features-v2", "features-v3"):
        saved = agents.load(agents.save(model, tmp_path / "net.safetensors", observation=name))
        assert saved.observation == SB3Player(model, observation=name).observation == name
    assert_plays_as_in_its_environment(model, model.get_env(), saved)


def test_any_other_change_is_given_as_a_function():
    plain = gym.make("gin_env:GinRummy-v0", episode="match")
    model = trained(gym.wrappers.TransformObservation(plain, lambda seen: seen / 2, plain.observation_space))
    with pytest.raises(ValueError, match="transform="):
        SB3Player(model)
    seen, masks = shown("planes")
    wanted = model.predict(seen / 2, action_masks=masks, deterministic=True)[0]
    assert SB3Player(model, transform=lambda seen: seen / 2).act_batch(seen, masks).tolist() == wanted.tolist()


def test_a_change_under_the_stock_wrappers_is_not_left_out(tmp_path):
    def stacked(change):
        plain = gym.make("gin_env:GinRummy-v0")
        inner = gym.wrappers.TransformObservation(plain, change, plain.observation_space)
        return VecFrameStack(DummyVecEnv([lambda: inner]), 2)

    assert SB3Player(trained(stacked(np.copy))).initial_state(1)["observation_0"].shape == (1, 2 * 539)
    model = trained(env := stacked(lambda seen: seen / 2))
    with pytest.raises(ValueError, match="a wrapper had changed"):
        SB3Player(model)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"env has a wrapper.*transform="):
        SB3Player(MaskablePPO.load(tmp_path / "model.zip"), env)


@pytest.mark.parametrize(
    ("kind", "keywords", "scores"),
    [
        (PPO, {}, lambda policy, seen: policy.get_distribution(seen).distribution.logits),
        (DQN, {"buffer_size": 1}, lambda policy, seen: policy.q_net(seen)),
        (QRDQN, {"buffer_size": 1}, lambda policy, seen: policy.quantile_net(seen).mean(1)),
    ],
)
def test_a_model_without_masks_plays_its_best_legal_move(kind, keywords, scores):
    model = kind("MlpPolicy", GinVecEnv(episode="match"), policy_kwargs=SMALL, seed=0, **keywords)
    seen, masks = shown("planes")
    wanted = np.where(masks, scores(model.policy, torch.from_numpy(seen)).detach(), -np.inf).argmax(1)
    assert SB3Player(model).act_batch(seen, masks).tolist() == wanted.tolist()


def test_a_recurrent_model_carries_its_state():
    keywords = {"net_arch": [], "lstm_hidden_size": 4, "n_lstm_layers": 2}
    model = RecurrentPPO("MlpLstmPolicy", GinVecEnv(episode="match"), policy_kwargs=keywords, seed=0)
    player, (seen, _) = SB3Player(model), shown("planes")
    theirs, ours, anything = None, player.initial_state(5), np.ones((5, 108), np.bool_)
    for rows in np.split(seen[:50], 10):
        wanted, theirs = model.predict(rows, theirs, deterministic=True)
        assert player.probabilities_batch(rows, anything, ours).argmax(1).tolist() == wanted.tolist()
        moves, ours = player.act_batch(rows, anything, ours)
        assert moves.tolist() == wanted.tolist()
    assert agents.evaluate(model, "simple", matches=2)["deals"] == 10


def test_only_the_critic_may_have_seen_the_hidden_cards():
    model = trained(GinVecEnv(1, 0, "oklahoma", privileged=True), CardPolicy, {"widths": [4]})
    assert agents.evaluate(model, "simple", "oklahoma", matches=2)["matches"] == 2
    with pytest.raises(ValueError, match="shows its actor the hidden cards"):
        SB3Player(trained(GinVecEnv(1, 0, privileged=True), "MultiInputPolicy"))


def test_what_is_no_model_of_this_game_is_refused():
    with pytest.raises(ValueError, match="another game"):
        SB3Player(PPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(TypeError, match="model or policy"):
        SB3Player("model.zip")
