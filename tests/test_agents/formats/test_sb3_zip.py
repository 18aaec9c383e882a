import base64
import functools
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from model_support import shown
from paths import FIXTURES
from saved_nets import Net
from sb3_contrib import QRDQN, MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

import agents
from agents.formats import sb3_archive
from agents.models.checkpoints import MAX_BYTES
from agents.training.algorithms.dqn import MaskedDQN, QPolicy
from agents.training.policy import CardPolicy
from gin_app.cli import main
from gin_env import PRESETS, encoding
from gin_env.sb3 import GinVecEnv


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(kind=MaskablePPO, observation="planes", env=None, **options):
    model = kind(
        "MlpPolicy", env or GinVecEnv(64, 0, observation=observation), n_steps=2, policy_kwargs=options, seed=0
    )
    model.save("model.zip")
    return model


def parts():
    with zipfile.ZipFile("model.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(changes):
    contents = parts() | changes
    with zipfile.ZipFile("model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            if data is not None:
                archive.writestr(name, data)


def as_torch_file(value, **options):
    torch.save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def refusal(**flags):
    with pytest.raises(ValueError, match=r"model\.zip ") as caught:
        agents.load("model.zip", **flags)
    return str(caught.value)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung").absolute(),)


@pytest.mark.parametrize(
    ("kind", "observation", "options"),
    [
        (MaskablePPO, "planes", {}),
        (MaskablePPO, "history", {"net_arch": {"pi": [20, 9, 7], "vf": [5]}, "activation_fn": nn.ReLU}),
        (MaskablePPO, "features", {"net_arch": [], "share_features_extractor": False}),
        (PPO, "features", {"net_arch": [16], "activation_fn": nn.LeakyReLU}),
    ],
)
def test_the_rebuilt_network_chooses_as_the_model_does(kind, observation, options):
    model = saved(kind, observation, **options)
    observations, masks = torch.from_numpy(model.env.reset()), torch.from_numpy(model.env.action_masks())
    wanted = model.policy.get_distribution(observations).distribution.logits.masked_fill(~masks, -torch.inf)
    network = agents.load("model.zip").network
    assert network.encoding.name == f"{observation}-v1"
    torch.testing.assert_close(network(observations, masks).log_probs.exp(), wanted.softmax(1))
    moves = agents.load("model.zip").act_batch(observations.numpy(), masks.numpy())
    np.testing.assert_array_equal(moves, wanted.argmax(1))


def test_the_command_evaluates_a_zip(capsys):
    saved()
    assert main(["evaluate", "model.zip", "random", "--matches", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["player"] == "model.zip"


def test_a_partial_activation_is_read_from_the_zip_and_no_flag_overrules_it():
    saved(activation_fn=functools.partial(nn.ELU, inplace=True))
    assert agents.load("model.zip").settings["activation"] == "elu"
    saved(activation_fn=functools.partial(nn.LeakyReLU, negative_slope=0.5))
    assert "negative_slope=0.5" in refusal(activation="leakyrelu")
    saved(activation_fn=functools.partial(nn.Softplus))
    assert "Softplus" in refusal(activation="relu")


def test_flags_give_only_what_the_zip_does_not_tell():
    saved()
    assert "made for the encoding planes-v1, not history-v1" in refusal(observation="history")
    assert "made with the activation tanh, not relu" in refusal(activation="ReLU")
    saved(activation_fn=lambda: nn.LeakyReLU())
    assert "--activation" in refusal()
    assert agents.load("model.zip", activation="leaky_relu").settings["activation"] == "leakyrelu"
    for data in (None, b"[", b"[]"):
        rewrite({"data": data})
        assert "damaged" in refusal()


def test_a_zip_whose_spaces_name_nothing_is_known_by_their_bounds():
    env = GinVecEnv(32, 0, observation="features-v3")
    env.action_space = gym.spaces.Discrete(108)
    del env.observation_space.encoding_name
    saved(env=env)
    assert "could be features-v2 or features-v3" in refusal()
    assert agents.load("model.zip", observation="features-v2").observation == "features-v2"


def test_a_zip_states_its_rules_and_kind_of_episode():
    saved(env=GinVecEnv(32, 0, "oklahoma(gin_bonus=7)", episode="match"))
    player = agents.load("model.zip")
    assert (player.trained_rules, player.sees_score) == (PRESETS["oklahoma"].changed({"gin_bonus": 7}), True)
    agents.save(MaskablePPO.load("model.zip"), "again.safetensors")
    again = agents.load("again.safetensors")
    assert (again.trained_rules, again.sees_score) == (player.trained_rules, True)


def test_a_model_that_goes_on_to_whole_matches_is_shown_the_score():
    saved(env=GinVecEnv(32, 0), net_arch=[4])
    model = MaskablePPO.load("model.zip", GinVecEnv(32, 0, episode="match"), n_steps=32, n_epochs=1, batch_size=1024)
    model.learn(1).save("model.zip")
    assert agents.load("model.zip").sees_score


class Rectified(MaskableActorCriticPolicy):
    """Its weights and keywords are those of a stock policy with tanh."""

    def _build_mlp_extractor(self):
        super()._build_mlp_extractor()
        self.mlp_extractor.policy_net[1] = nn.ReLU()


def test_a_policy_of_the_users_own_is_refused_with_the_way_in():
    model = MaskablePPO(Rectified, GinVecEnv(32, 0), n_steps=2)
    model.save("model.zip")
    assert "Rectified" in refusal() and "agents.SB3Player(model)" in refusal()
    with pytest.raises(ValueError, match=r"outputs differ.*agents\.SB3Player"):
        agents.save(model, "model.safetensors")


def test_an_encoding_that_is_not_registered_is_not_taken_for_one_of_its_size():
    env = GinVecEnv(32, 0)
    env.observation_space.encoding_name = "mine-v1"
    saved(env=env)
    assert "unknown encoding 'mine-v1'" in refusal()


def trained(env, policy="MlpPolicy", kind=MaskablePPO, steps=8, **options):
    once = {"n_epochs": 1} if kind is MaskablePPO else {}
    model = kind(policy, env, n_steps=steps, policy_kwargs=options, seed=0, **once).learn(1)
    model.save("model.zip")
    return model


@pytest.mark.parametrize("observation", ["planes", "history", "features"])
def test_only_normalised_observations_are_refused(observation):
    trained(VecNormalize(GinVecEnv(8, 0, observation=observation), norm_obs=False))
    assert agents.load("model.zip").observation == f"{observation}-v1"
    trained(VecNormalize(GinVecEnv(8, 0, observation=observation)))
    assert "VecNormalize had changed" in refusal()


@pytest.mark.filterwarnings("ignore:an illegal action")
def test_a_zip_that_cannot_tell_whether_it_was_normalised_plays_once_its_encoding_is_named():
    DQN("MlpPolicy", GinVecEnv(8, 0), buffer_size=64, seed=0).learn(16).save("first.zip")
    DQN.load("first.zip", env=GinVecEnv(8)).save("model.zip")
    assert "VecNormalize may have changed" in refusal()
    seen, masks = shown("planes")
    first, again = agents.load("first.zip"), agents.load("model.zip", observation="planes")
    assert np.array_equal(first.act_batch(seen, masks), again.act_batch(seen, masks))


def transformed(change):
    env = gym.make("gin_env:GinRummy-v0")
    return gym.wrappers.TransformObservation(env, change, env.observation_space)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.wrappers.NormalizeObservation(gym.make("gin_env:GinRummy-v0")), "a wrapper had changed"),
        (lambda: transformed(lambda seen: seen / 2), "a wrapper had changed"),
        (lambda: VecFrameStack(GinVecEnv(8, 0), 2), "VecFrameStack"),
    ],
)
def test_other_changed_observations_are_refused_as_a_zip_and_by_card_policy(make, cause):
    trained(make(), steps=64, net_arch=[4])
    assert cause in refusal()
    with pytest.raises(ValueError, match="changed observations"):
        trained(make(), CardPolicy, steps=64)


def test_a_wrapper_that_changes_nothing_is_no_obstacle():
    model = trained(gym.wrappers.FlattenObservation(gym.make("gin_env:GinRummy-v0")), steps=64, net_arch=[4])
    assert agents.load("model.zip").observation == agents.load(agents.save(model, "a.safetensors")).observation


def blanking(field):
    keep = np.ones(encoding("planes").size, np.float32)
    keep[encoding("planes").slices[field]] = 0
    return transformed(lambda seen: seen * keep)


def test_a_zip_shows_that_a_wrapper_hid_some_cards():
    trained(blanking("unseen"), CardPolicy, steps=64)
    assert "a wrapper had changed" in refusal()
    trained(GinVecEnv(8, 0, "tiny"), CardPolicy)
    assert agents.load("model.zip").trained_rules == PRESETS["tiny"]


def test_a_wrapper_that_blanks_any_other_value_is_found_in_a_live_model():
    model = trained(blanking("deadwood"), steps=64, net_arch=[4])
    with pytest.raises(ValueError, match="a wrapper had changed"):
        agents.save(model, "model.safetensors")


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize(
    ("kind", "episode", "masked"),
    [(MaskablePPO, "deal", False), (A2C, "deal", False), (MaskablePPO, "match", True)],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_model_is_shown_the_score_only_if_it_has_seen_one(kind, episode, masked, labelled):
    env = GinVecEnv(8, 0, episode=episode, mask_in_observation=masked)
    if not labelled:  # As in an earlier release.
        env.action_space = gym.spaces.Discrete(108)
    model = trained(env, "MultiInputPolicy" if masked else "MlpPolicy", kind, 32, net_arch=[8])
    player, (seen, masks) = agents.load("model.zip"), shown("planes")
    assert player.sees_score == (episode == "match")
    moves = player.act_batch(seen, masks)
    assert encoding("planes").get(seen, "match").any()
    encoding("planes").get(seen, "match")[:] *= player.sees_score
    given = model.policy.obs_to_tensor({"observation": seen, "action_mask": masks.view(np.int8)} if masked else seen)[0]
    logits = model.policy.get_distribution(given).distribution.logits.detach().numpy()
    np.testing.assert_array_equal(moves, np.where(masks, logits, -np.inf).argmax(1))


def test_a_stock_policy_that_saw_the_hidden_cards_is_refused():
    MaskablePPO("MultiInputPolicy", GinVecEnv(4, privileged=True), n_steps=16).save("model.zip")
    assert "shows its actor the hidden cards" in refusal()


def test_a_dqn_plays_its_best_legal_move():
    model, (seen, masks) = DQN("MlpPolicy", GinVecEnv(episode="match"), buffer_size=1, seed=0), shown("planes")
    model.save("model.zip")
    values = model.q_net(torch.from_numpy(seen)).masked_fill(~torch.from_numpy(masks), -torch.inf)
    np.testing.assert_array_equal(agents.load("model.zip").act_batch(seen, masks), values.argmax(1))


@pytest.mark.parametrize(
    ("observation", "privileged", "options"),
    [
        ("planes-v1", False, {}),
        ("history-v1", True, {"widths": (5,)}),
        ("features-v3", True, {"attention": True}),
        ("features-v2", False, {"observation": "features-v2"}),
        ("features-v1", False, {"network": Net, "network_options": {"width": 3}}),
    ],
)
def test_a_card_policy_zip_plays_as_its_model(observation, privileged, options):
    model = trained(GinVecEnv(8, 0, observation=observation, privileged=privileged), CardPolicy, **options)
    if "network" in options:
        with pytest.raises(ValueError, match=r"saved_nets:Net.*--network"):
            agents.load("model.zip")
    player, seen = agents.load("model.zip", network=Net), model.env.reset()
    masks = model.env.action_masks()
    moves = player.act_batch(seen["observation"] if privileged else seen, masks)
    np.testing.assert_array_equal(moves, model.predict(seen, action_masks=masks, deterministic=True)[0])
    assert player.observation == observation
    with pytest.raises(ValueError, match=f"made for the encoding {observation}, not features-v4"):
        agents.load("model.zip", observation="features-v4", network=Net)


def test_a_zip_with_an_own_network_is_checked_against_its_outputs(monkeypatch):
    model = trained(GinVecEnv(8, 0), CardPolicy, network=Net)
    assert torch.equal(
        MaskablePPO.load("model.zip").policy.actor.module.logits.bias, model.policy.actor.module.logits.bias
    )
    moved = type("Net", (Net,), {"__module__": "elsewhere"})
    assert type(agents.load("model.zip", network=moved).network.module) is moved
    plain = Net.forward
    monkeypatch.setattr(Net, "forward", lambda self, seen: plain(self, seen.tanh()))
    assert "does not play as it did when it was saved" in refusal(network=Net)


@pytest.mark.parametrize("network", [None, Net])
def test_a_zip_of_our_dqn_plays_as_its_model(network):
    env = GinVecEnv(8, 0, observation="features", mask_in_observation=True)
    model = MaskedDQN(QPolicy, env, buffer_size=8, policy_kwargs={"network": network})
    model.save("model.zip")
    seen = model.env.reset()
    moves = agents.load("model.zip", network=network).act_batch(seen["observation"], seen["action_mask"])
    np.testing.assert_array_equal(moves, model.predict(seen, deterministic=True)[0])


def test_a_released_card_policy_zip_plays_as_its_model():
    path, (seen, masks) = FIXTURES / "release_1/card_policy.zip", shown("features")
    wanted = MaskablePPO.load(path).predict(seen, action_masks=masks, deterministic=True)[0]
    np.testing.assert_array_equal(agents.load(path).act_batch(seen, masks), wanted)


def test_no_code_in_the_file_is_run():
    weights, trap = saved().policy.state_dict(), pickle.dumps(Trap())
    data = json.loads(parts()["data"])
    data["lr_schedule"][":serialized:"] = base64.b64encode(trap).decode()
    rewrite({"data": json.dumps(data), "pytorch_variables.pth": trap, "policy.optimizer.pth": as_torch_file(Trap())})
    assert agents.load("model.zip").settings["widths"] == [64, 64]
    for file, cause in (
        (as_torch_file(weights | {"value_net.extra": Trap()}), "holds code"),
        (as_torch_file(Trap(), pickle_protocol=4), "holds code"),
        (as_torch_file(weights | {"value_net.extra": bytearray(9)}), "holds code"),
        (as_torch_file(Trap(), _use_new_zipfile_serialization=False), "not a Torch archive"),
        (trap, "not a Torch archive"),
    ):
        rewrite({"policy.pth": file})
        assert cause in refusal()
    assert not Path("sprung").exists()
    pickle.loads(trap)
    assert Path("sprung").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mlp_extractor.policy_net.0.weight": torch.zeros(64, 5)}, "size mismatch for layers.0.weight"),
        ({"mlp_extractor.policy_net.2.weight": torch.zeros(64, 5)}, "size mismatch for layers.2.weight"),
        ({"action_net.bias": None}, "damaged"),
        ({"action_net.bias": torch.full((108,), torch.nan)}, "not finite"),
        ({"action_net.bias": torch.full((108,), 1e300, dtype=torch.float64)}, "not finite"),
        ({"features_extractor.cnn.weight": torch.zeros(1)}, "also holds 'features_extractor.cnn.weight'"),
        (
            {
                "mlp_extractor.policy_net.2.weight": torch.zeros(1).expand(10**9, 64),
                "mlp_extractor.policy_net.2.bias": torch.zeros(1).expand(10**9),
                "action_net.weight": torch.zeros(1).expand(108, 10**9),
            },
            "larger than the limit",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_weights_are_refused_with_the_reason(changes, cause):
    rewrite({"policy.pth": as_torch_file(saved().policy.state_dict() | changes)})
    assert cause in refusal()


def test_other_models_and_other_zips_are_refused_with_the_reason():
    PPO("MlpPolicy", "CartPole-v1").save("model.zip")
    assert "another game" in refusal()
    QRDQN("MlpPolicy", GinVecEnv(), buffer_size=1, policy_kwargs={"n_quantiles": 1}).save("model.zip")
    assert "QRDQNPolicy" in refusal()
    saved(activation_fn=nn.Sigmoid)
    assert "Sigmoid" in refusal()
    rewrite({"policy.pth": None})
    assert "no policy.pth" in refusal()


def test_sizes_past_the_limits_are_refused(monkeypatch):
    saved()
    monkeypatch.setattr(sb3_archive, "MAX_PART_BYTES", 1 << 20)
    with zipfile.ZipFile(inner := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data/0", bytes(2 << 20))
    for file in (bytes(2 << 20), inner.getvalue()):
        rewrite({"policy.pth": file})
        assert "larger than the limit, 1 MB" in refusal()
    with Path("model.zip").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "larger than the limit for a checkpoint" in refusal()


def test_a_damaged_file_is_refused_or_read_but_never_crashes():
    saved(net_arch=[2])
    whole, weights, chance = Path("model.zip").read_bytes(), parts()["policy.pth"], random.Random(0)
    refused = 0
    for _ in range(30):
        damaged = bytearray(weights)
        damaged[chance.randrange(1500)] = chance.randrange(256)
        rewrite({"policy.pth": bytes(damaged)})
        try:
            agents.load("model.zip")
        except ValueError:
            refused += 1
    assert refused > 15
    for length in (0, 4, len(whole) // 2, len(whole) - 1):
        Path("model.zip").write_bytes(whole[:length])
        assert "truncated" in refusal()
