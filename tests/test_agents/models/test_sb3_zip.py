import base64
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from model_support import shown
from paths import FIXTURES
from saved_nets import Net
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import agents
from agents.models import sb3_archive, sb3_zip
from agents.models.sb3_zip import read_sb3_zip
from agents.training.algorithms.dqn import MaskedDQN, QPolicy
from agents.training.policy import CardPolicy
from gin_app.cli import main
from gin_env import encoding
from gin_env.sb3 import GinVecEnv

pytestmark = pytest.mark.filterwarnings("error:model.zip")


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
    with pytest.raises(ValueError, match=r"^model\.zip ") as caught:
        read_sb3_zip("model.zip", **flags)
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
    network = read_sb3_zip(Path("model.zip"), None, None)
    assert network.encoding.name == f"{observation}-v1"
    torch.testing.assert_close(network(observations, masks).log_chances.exp(), wanted.softmax(1))
    moves = agents.load("model.zip").act_batch(observations.numpy(), masks.numpy())
    np.testing.assert_array_equal(moves, wanted.argmax(1))


def test_the_command_evaluates_a_zip(capsys):
    saved()
    assert main(["evaluate", "model.zip", "random", "--matches", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["player"] == "model.zip"


def test_flags_give_what_the_zip_does_not_tell():
    saved()
    assert "made for the encoding planes-v1, not history-v1" in refusal(observation="history")
    with pytest.warns(UserWarning, match="says that its activation is tanh"):
        assert read_sb3_zip("model.zip", activation="ReLU").settings["activation"] == "relu"
    for data in (None, b"[", b"[]"):
        rewrite({"data": data})
        assert "--activation" in refusal()
        assert read_sb3_zip("model.zip", "Planes", "leaky_relu").settings["activation"] == "leakyrelu"
    saved(observation="features-v3")
    assert read_sb3_zip("model.zip").encoding.name == "features-v3"
    rewrite({"data": None})
    assert "as features-v2 and features-v3 do; say which with --observation" in refusal(activation="tanh")
    assert read_sb3_zip("model.zip", "features-v2", "tanh").encoding.name == "features-v2"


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
def test_only_normalised_observations_get_a_warning(observation):
    trained(VecNormalize(GinVecEnv(8, 0, observation=observation), norm_obs=False))
    read_sb3_zip("model.zip")
    trained(VecNormalize(GinVecEnv(8, 0, observation=observation)))
    with pytest.warns(UserWarning, match="changed by VecNormalize"):
        read_sb3_zip("model.zip")


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize(
    ("kind", "episode", "masked"),
    [(MaskablePPO, "deal", False), (MaskablePPO, "match", False), (A2C, "deal", False)]
    + [(MaskablePPO, episode, True) for episode in ("deal", "match")],
)
def test_a_model_is_shown_the_score_only_if_it_has_seen_one(kind, episode, masked):
    env = GinVecEnv(8, 0, episode=episode, mask_in_observation=masked)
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
    model, (seen, masks) = DQN("MlpPolicy", GinVecEnv(), buffer_size=1, seed=0), shown("planes")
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
    data = json.loads(parts()["data"])
    data["policy_class"][":serialized:"] = base64.b64encode(pickle.dumps(Trap())).decode()
    rewrite({"data": json.dumps(data)})
    if "network" in options:
        with pytest.raises(ValueError, match=r"saved_nets:Net.*--network"):
            agents.load("model.zip")
    player, seen = agents.load("model.zip", network=Net), model.env.reset()
    masks = model.env.action_masks()
    moves = player.act_batch(seen["observation"] if privileged else seen, masks)
    np.testing.assert_array_equal(moves, model.predict(seen, action_masks=masks, deterministic=True)[0])
    assert player.observation == observation and not Path("sprung").exists()
    with pytest.raises(ValueError, match=f"made for the encoding {observation}, not features-v4"):
        agents.load("model.zip", observation="features-v4", network=Net)


def test_a_zip_of_our_dqn_plays_as_its_model():
    model = MaskedDQN(QPolicy, GinVecEnv(8, 0, observation="features", mask_in_observation=True), buffer_size=8)
    model.save("model.zip")
    seen = model.env.reset()
    moves = agents.load("model.zip").act_batch(seen["observation"], seen["action_mask"])
    np.testing.assert_array_equal(moves, model.predict(seen, deterministic=True)[0])


def test_a_released_card_policy_zip_plays_as_its_model():
    path, (seen, masks) = FIXTURES / "release_1/card_policy.zip", shown("features")
    wanted = MaskablePPO.load(path).predict(seen, action_masks=masks, deterministic=True)[0]
    np.testing.assert_array_equal(agents.load(path).act_batch(seen, masks), wanted)


def test_no_code_in_the_file_is_run():
    weights, trap = saved().policy.state_dict(), pickle.dumps(Trap())
    data = json.loads(parts()["data"])
    data["policy_class"][":serialized:"] = base64.b64encode(trap).decode()
    rewrite({"data": json.dumps(data), "pytorch_variables.pth": trap, "policy.optimizer.pth": as_torch_file(Trap())})
    assert read_sb3_zip("model.zip").settings["widths"] == (64, 64)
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
        ({"mlp_extractor.policy_net.0.weight": torch.zeros(64, 5)}, "takes 5 values, which fits no encoding"),
        ({"mlp_extractor.policy_net.2.weight": torch.zeros(64, 5)}, "layers do not fit"),
        ({"action_net.bias": None}, "layers do not fit"),
        ({"action_net.bias": torch.full((108,), torch.nan)}, "not finite"),
        ({"action_net.bias": torch.full((108,), 1e300, dtype=torch.float64)}, "not finite"),
        ({"features_extractor.cnn.weight": torch.zeros(1)}, "also holds 'features_extractor.cnn.weight'"),
        (
            {
                "mlp_extractor.policy_net.2.weight": torch.zeros(1).expand(10**9, 64),
                "mlp_extractor.policy_net.2.bias": torch.zeros(1).expand(10**9),
                "action_net.weight": torch.zeros(1).expand(108, 10**9),
            },
            "past the limits",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_weights_are_refused_with_the_reason(changes, cause):
    rewrite({"policy.pth": as_torch_file(saved().policy.state_dict() | changes)})
    assert cause in refusal()


def test_other_models_and_other_zips_are_refused_with_the_reason():
    PPO("MlpPolicy", "CartPole-v1").save("model.zip")
    assert "2 actions, not 108" in refusal()
    QRDQN("MlpPolicy", GinVecEnv(), buffer_size=1, policy_kwargs={"n_quantiles": 1}).save("model.zip")
    assert "no action_net" in refusal()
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
        file.truncate(sb3_zip.MAX_BYTES + 1)
    assert "larger than the limit for a checkpoint" in refusal()


def test_a_damaged_file_is_refused_or_read_but_never_crashes():
    saved(net_arch=[2])
    whole, weights, chance = Path("model.zip").read_bytes(), parts()["policy.pth"], random.Random(0)
    refused = 0
    for _ in range(150):
        damaged = bytearray(weights)
        damaged[chance.randrange(1500)] = chance.randrange(256)
        rewrite({"policy.pth": bytes(damaged)})
        try:
            read_sb3_zip("model.zip")
        except ValueError:
            refused += 1
    assert refused > 100
    for length in (0, 4, len(whole) // 2, len(whole) - 1):
        Path("model.zip").write_bytes(whole[:length])
        assert "truncated" in refusal()
