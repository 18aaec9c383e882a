"""Every algorithm and kind of network, through the one trainer."""

import contextlib
import signal
import warnings

import numpy as np
import pytest
import torch
from own_nets import Linear
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from training_support import TINY, tiny

import agents
from agents.models.checkpoints import LAST, read_checkpoint
from agents.training import Config, Interrupted, devices, train
from agents.training.learner import Learner
from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

SHIPPED = {"observation": "features-v4", "widths": [96, 48], "critic_widths": [192, 64]}
MATCHES = {"episode": "match", "reward": "winning_chance"}


def own(name, **changes):
    return Config.from_dict({key: TINY[key] for key in TINY.keys() - {"widths"}} | {"policy": name} | changes)


RUNS = {
    "planes": tiny(observation="planes", self_play=0.5),
    "history": tiny(observation="history"),
    "both seats": tiny(opponent="self", overlap=True, **MATCHES),
    "mmd": tiny(algorithm="mmd", opponent="self"),
    "dqn": tiny(algorithm="dqn", replay_size=256, self_play=0.5),
    "own": own("own_nets:WithValue", policy_options={"width": 4}, observation="planes", self_play=0.5),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_stopped_run_ends_as_an_unbroken_one_does(tmp_path, name):
    config, whole, broken = RUNS[name], tmp_path / "whole", tmp_path / "broken"
    assert train(config, whole, quiet=True)["matches"] == 4
    with pytest.raises(Interrupted):
        train(config, broken, quiet=True, on_checkpoint=lambda _: signal.raise_signal(signal.SIGINT))
    train(config, broken, resume=True, quiet=True)
    ours, theirs = (read_checkpoint(run / LAST).tensors for run in (whole, broken))
    assert ours.keys() == theirs.keys() and all(torch.equal(ours[key], theirs[key]) for key in ours)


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
    learner.reseed()
    before = agents.evaluate(learner.player("before"), "heuristic", matches=40)
    for _ in range(14):
        learner.learn_once(1)
    after = agents.evaluate(learner.player("after"), "heuristic", matches=40)
    assert after["points_per_deal_ci"][0] > before["points_per_deal_ci"][1]


def test_in_self_play_a_deals_last_move_is_worth_what_it_pays_its_own_seat():
    learner = Learner(tiny(opponent="self", warm_start="pretrained", rollout=40, **SHIPPED))
    learner.warm_start()
    learner.reseed()
    learner.learn_once(0)
    buffer = learner.model.rollout_buffer
    seats, paid = np.array(buffer.seats), buffer.rewards != 0
    assert set(seats[paid]) == {0, 1} and buffer.returns[paid].mean() > 0.5  # Whoever goes out mostly wins.
    assert buffer.returns[paid] == pytest.approx((buffer.rewards * (1 - 2 * seats))[paid], abs=1e-5)


def test_mmds_divergence_holds_the_update_back():
    moved = []
    for weight in (0, 50):
        learner = Learner(tiny(algorithm="mmd", kl=weight, epochs=20, learning_rate=0.01))
        learner.reseed()
        learner.learn_once(1)
        moved.append(learner.statistics()["approx_kl"])
    assert moved[1] < moved[0] / 3


def test_dqn_explores_among_the_legal_moves_only():
    learner = Learner(tiny(algorithm="dqn", epsilon=1))
    seen, tried = learner.env.reset(), set()
    for _ in range(10):
        actions = learner.model.predict(seen)[0]
        assert seen["action_mask"][np.arange(len(actions)), actions].all()
        tried |= set(actions.tolist())
        seen = learner.env.step(actions)[0]
    assert len(tried) > 30


@pytest.mark.parametrize(("name", "cause"), [("Misshapen", "logits of shape"), ("NotANumber", "NaN")])
def test_a_faulty_network_is_named(tmp_path, name, cause):
    with pytest.raises(ValueError, match=f"own_nets:{name}.*{cause}"):
        train(own(f"own_nets:{name}"), tmp_path, quiet=True)


@pytest.mark.parametrize("name", ["planes-v1", "history-v1", "features-v2", "features-v3", "features-v4"])
def test_the_policy_takes_its_encoding_from_the_environment(name):
    assert MaskablePPO(CardPolicy, GinVecEnv(4, observation=name), n_steps=16).policy.actor.encoding.name == name


def model_with(env=None, **keywords):
    return MaskablePPO(CardPolicy, env or GinVecEnv(4), n_steps=16, n_epochs=1, policy_kwargs=keywords)


def test_the_policys_keywords_are_obeyed_or_refused():
    optimiser = model_with(optimizer_class=torch.optim.SGD, optimizer_kwargs={"momentum": 0.5}).policy.optimizer
    assert (type(optimiser), optimiser.defaults["momentum"]) == (torch.optim.SGD, 0.5)
    assert model_with(network=Linear, network_options={"scale": 3}).learn(1).policy.actor.module.scale == 3
    with pytest.warns(UserWarning, match="no use for net_arch"):
        model_with(net_arch=[8])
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
