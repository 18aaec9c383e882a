"""Every algorithm and kind of network, through the one trainer."""

import contextlib
import copy
import gc
import signal
import warnings
import weakref

import numpy as np
import pytest
import torch
from own_nets import Linear
from resume_support import same_state, stopped
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from training_support import LEAGUE, MATCHES, STAGE, no_pictures, tiny  # noqa: F401

import agents
from agents.models.checkpoints import read_checkpoint
from agents.training import Config, Interrupted, devices, train
from agents.training.algorithms import dqn
from agents.training.algorithms.mmd import MMD
from agents.training.algorithms.ppo import minimise, ppo_losses
from agents.training.algorithms.self_play import BothSeats
from agents.training.learner import Learner
from agents.training.policy import CardPolicy
from agents.training.soap import Soap
from gin_env import TwoSeatEnv
from gin_env.encodings import ENCODINGS
from gin_env.sb3 import GinVecEnv

SHIPPED = {"observation": "features-v4", "widths": [96, 48], "critic_widths": [192, 64]}
RUNS = {
    "planes": {"observation": "planes", **LEAGUE},
    "history": {"observation": "history", "optimizer": "adam"},
    "both seats": {"opponent": "self", "overlap": True, **MATCHES},
    "mmd": {"algorithm": "mmd", "opponent": "self"},
    "dqn": {"algorithm": "dqn", "replay_size": 256, **LEAGUE},
    "mlp": {"policy": "mlp", "opponent": "pretrained-v2", "judges": "random", "episode": "match"},
    "own": {"policy": "own_nets:WithValue", "policy_options": {"width": 4}, "observation": "planes", **LEAGUE},
}


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_neither_checkpoints_nor_a_stop_change_what_is_learned(tmp_path, name):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert train(tiny(**RUNS[name], checkpoint_every=10**6), whole, quiet=True)["matches"] == 4
    config = tiny(**RUNS[name], checkpoint_every=STAGE * 3 // 2)
    with pytest.raises(Interrupted):
        train(config, broken, quiet=True, on_checkpoint=lambda _: signal.raise_signal(signal.SIGINT))
    train(config, broken, resume=True, quiet=True)
    assert same_state(whole, broken)


@pytest.mark.parametrize("updates", [1, 2, 5], ids=["part full", "just full", "wrapped round"])
def test_a_replay_buffer_comes_back_whole_from_one_copy_of_each_observation(updates):
    learner = Learner(tiny(algorithm="dqn", tables=8, rollout=3, batch=8, replay_size=48 + 8 * (updates > 2)))
    for _ in range(updates):
        learner.update(0)
    buffer = learner.algorithm.model.replay_buffer
    names = ("observations", "next_observations", "actions", "rewards", "dones", "pos", "full")
    before = copy.deepcopy({name: getattr(buffer, name) for name in names})
    state = copy.deepcopy(learner.algorithm.state_dict())
    assert "next_observations" not in state["replay"]
    emptied = type(buffer)(buffer.buffer_size * 8, buffer.observation_space, buffer.action_space, n_envs=8)
    learner.algorithm.model.replay_buffer = emptied
    learner.algorithm.load_state_dict(state)
    np.testing.assert_equal({name: getattr(emptied, name) for name in names}, before)


@pytest.mark.parametrize("observation", ENCODINGS)
def test_the_default_replay_buffer_fits_in_a_checkpoint(observation):
    learner = Learner(tiny(algorithm="dqn", observation=observation))
    parts = learner.algorithm.model.replay_buffer.observations.values()
    assert learner.config.replay_size == Config(algorithm="dqn").replay_size
    assert sum(part.nbytes for part in parts) < dqn.MAX_SAVED_REPLAY_BYTES


def test_the_target_network_takes_every_buffer():
    learner = Learner(tiny(algorithm="dqn", replay_size=256, policy="saved_nets:Keeper"))
    model = learner.algorithm.model
    learner.update(0)
    before = [each.clone() for each in model.q_net.buffers()]
    learner.update(0)
    assert before[-1] > 0  # Its count of batches, which Stable-Baselines3 does not copy.
    assert all(map(torch.equal, model.q_net_target.buffers(), before))


def test_a_finished_run_keeps_no_replay_buffer(tmp_path):
    def replay_bytes():
        arrays = read_checkpoint(tmp_path / "last.safetensors").arrays
        return sum(each.nbytes for name, each in arrays.items() if ".replay." in name)

    config = tiny(algorithm="dqn", replay_size=4096, steps=2 * STAGE)
    stopped(config, tmp_path)
    assert replay_bytes() > 0
    train(config, tmp_path, resume=True, quiet=True)
    assert replay_bytes() == 0
    (tmp_path / "best.safetensors").unlink()
    with pytest.warns(UserWarning, match="rebuilding it|evaluating again"):
        assert train(config, tmp_path, resume=True, quiet=True)["matches"] == 4


def test_a_large_replay_buffer_is_left_out_and_the_run_still_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(dqn, "MAX_SAVED_REPLAY_BYTES", 1000)
    config = tiny(algorithm="dqn", replay_size=4096, steps=2 * STAGE)
    assert (stopped(config, tmp_path) / "last.safetensors").stat().st_size < 2**20
    with pytest.warns(UserWarning, match="starts empty"):
        assert train(config, tmp_path, resume=True, quiet=True)["matches"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"observation": "planes"},
        {"observation": "history"},
        {"algorithm": "mmd"},
        {"algorithm": "dqn", "replay_size": 8192},
    ],
    ids=str,
)
def test_a_short_run_learns(changes):
    learner = Learner(tiny(tables=128, rollout=16, batch=128, widths=[16], learning_rate=0.01, **changes))
    before = agents.evaluate(learner.player("before"), "heuristic", matches=40)
    for _ in range(12):
        learner.update(0)
    after = agents.evaluate(learner.player("after"), "heuristic", matches=40)
    assert after["points_per_deal_ci"][0] > before["points_per_deal_ci"][1]


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def test_our_table_of_losses_makes_the_update_that_maskable_ppo_does():
    class Ours(MaskablePPO):
        def train(self):
            minimise(self, lambda batch: ppo_losses(self, batch))

    settings = {"n_steps": 16, "batch_size": 64, "n_epochs": 2, "ent_coef": 0.1, "clip_range": 0.01, "seed": 0}
    start = weights(MaskablePPO("MlpPolicy", GinVecEnv(8), **settings))
    ours, theirs = (weights(kind("MlpPolicy", GinVecEnv(8), **settings).learn(256)) for kind in (Ours, MaskablePPO))
    assert (ours - theirs).abs().max() < 1e-6 < 1e-3 < (theirs - start).abs().max()


def test_soap_finds_the_bottom_of_a_slanted_valley_long_before_adam():
    def loss_after(optimiser_class):
        torch.manual_seed(0)
        slant = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2, 8)
        point, goal = torch.zeros(3, 8, requires_grad=True), torch.randn(3, 8)
        optimiser = optimiser_class([point], 0.03)
        for _ in range(300):
            optimiser.zero_grad()
            ((point - goal) @ slant).square().sum().backward()
            optimiser.step()
        return (point - goal).square().sum()

    assert loss_after(Soap) < loss_after(torch.optim.Adam) / 3


def test_what_a_wrapper_writes_to_an_info_stays_with_that_table_and_step():
    env = BothSeats(TwoSeatEnv(3))
    env.reset()
    first = env.step(env.action_masks().argmax(1))[3]
    first[0]["note"] = 1
    second = env.step(env.action_masks().argmax(1))[3]
    assert (first, second) == ([{"note": 1}, {}, {}], [{}, {}, {}])


def test_in_self_play_a_deals_last_move_is_worth_what_it_pays_its_own_seat():
    learner = Learner(tiny(opponent="self", warm_start="pretrained", rollout=40, **SHIPPED))
    learner.update(1)
    buffer = learner.algorithm.model.rollout_buffer
    seats, paid = buffer.seats, buffer.rewards != 0
    assert set(seats[paid]) == {0, 1} and buffer.returns[paid].mean() > 0.5  # Whoever goes out mostly wins.
    assert buffer.returns[paid] == pytest.approx((buffer.rewards * (1 - 2 * seats))[paid], abs=1e-5)


def test_mmds_divergence_holds_the_update_back():
    moved = []
    for weight in (0, 50):
        learner = Learner(tiny(algorithm="mmd", kl=weight, epochs=20, learning_rate=0.01, optimizer="adam"))
        learner.update(0)
        moved.append(learner.metrics["approx_kl"])
    assert moved[1] < moved[0] / 3


def test_mmd_in_a_users_script_obeys_or_refuses_its_arguments():
    def trained(**options):
        return weights(MMD(CardPolicy, GinVecEnv(8), n_steps=8, n_epochs=3, seed=0, **options).learn(64))

    assert not trained(kl_coef=0).equal(trained(kl_coef=50))
    for options in ({"target_kl": 0.1}, {"clip_range_vf": 0.1}, {"normalize_advantage": False}):
        with pytest.raises(ValueError, match="MMD has no"):
            trained(**options)


def test_dqn_explores_among_the_legal_moves_only():
    learner = Learner(tiny(algorithm="dqn", epsilon=1, rollout=10))
    learner.update(0)  # An illegal move would raise.
    assert len(np.unique(learner.algorithm.model.replay_buffer.actions[:10])) > 30


def test_dqn_stores_rewards_as_they_were_before_vecnormalize():
    env = VecNormalize(GinVecEnv(8, mask_in_observation=True), norm_obs=False)
    model, paid = dqn.MaskedDQN(dqn.QPolicy, env, buffer_size=1024, learning_starts=10**6, seed=0), []
    model.learn(512, lambda *_: paid.append(env.get_original_reward()) or True)
    assert np.any(paid) and np.allclose(model.replay_buffer.rewards[: len(paid)], paid)


def test_the_learners_mixed_precision_does_not_reach_its_opponent(monkeypatch):
    class Watcher:
        observation, precisions = "planes", set()

        def act_batch(self, observations, masks):
            self.precisions.add(torch.is_autocast_enabled("cpu"))
            return masks.argmax(1)

    monkeypatch.setattr("agents.training.algorithms.base.has_bfloat16", lambda device: True)
    Learner(tiny(opponent="watcher", mixed_precision=True), {"watcher": Watcher()}).update(0)
    assert Watcher.precisions == {False}


def test_an_update_does_not_keep_the_one_before_it_alive():
    learner = Learner(tiny())
    learner.update(0)
    gc.disable()
    try:
        earlier = weakref.ref(learner.algorithm.model.env.observations["observation"])
        learner.update(0)
        learner.update(0)
        assert earlier() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("name", "cause"), [("Misshapen", "own_nets:Misshapen.*logits of shape"), ("NotANumber", "NaN")]
)
def test_a_faulty_network_is_refused_before_it_trains(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        train(tiny(policy=f"own_nets:{name}"), tmp_path, quiet=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["planes-v1", "history-v1", "features-v2", "features-v3", "features-v4"])
def test_the_policy_takes_its_encoding_from_the_environment(name):
    assert MaskablePPO(CardPolicy, GinVecEnv(4, observation=name), n_steps=16).policy.actor.encoding.name == name


def model_with(env=None, **keywords):
    return MaskablePPO(CardPolicy, env or GinVecEnv(4), n_steps=16, n_epochs=1, policy_kwargs=keywords)


def test_the_policys_keywords_are_obeyed_or_refused():
    optimiser = model_with(optimizer_class=torch.optim.SGD, optimizer_kwargs={"momentum": 0.5}).policy.optimizer
    assert (type(optimiser), optimiser.defaults["momentum"]) == (torch.optim.SGD, 0.5)
    assert model_with(network=Linear, network_options={"scale": 3}).learn(1).policy.actor.module.scale == 3
    for keywords in ({"observation": "features"}, {"attention": True}, {"network": Linear, "widths": [8]}):
        with pytest.raises(ValueError, match=r"environment shows planes-v1|attention"):
            model_with(**keywords)


@pytest.mark.parametrize("name", ["planes", "history", "features"])
def test_normalised_observations_are_refused_and_normalised_rewards_are_not(name):
    with pytest.raises(ValueError, match="norm_obs=False"):
        model_with(VecNormalize(GinVecEnv(4, 0, observation=name))).learn(1)
    assert model_with(VecNormalize(GinVecEnv(4, 0, observation=name), norm_obs=False)).learn(1).num_timesteps == 64


def test_a_saved_policy_is_made_again(tmp_path):
    policy = model_with(widths=[8], knock_exploration=0.5).policy
    policy.save(tmp_path / "policy.pth")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert CardPolicy.load(tmp_path / "policy.pth").own_arguments() == policy.own_arguments()


def test_bfloat16_is_checked_on_the_chosen_gpu(monkeypatch):
    current = [0]

    @contextlib.contextmanager
    def choose(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", choose)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: current[-1] == 1)
    assert [devices.has_bfloat16(torch.device(f"cuda:{index}")) for index in range(3)] == [False, True, False]
