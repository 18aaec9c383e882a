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
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import agents
from agents.models import sb3_zip
from agents.models.sb3_zip import read_sb3_zip
from gin_app.cli import main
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
    torch.testing.assert_close(network(observations, masks).log_chances, wanted.log_softmax(1))
    moves = agents.load("model.zip").act_batch(observations.numpy(), masks.numpy())
    np.testing.assert_array_equal(moves, wanted.argmax(1))


def test_the_command_evaluates_a_zip(capsys):
    saved()
    assert main(["evaluate", "model.zip", "random", "--matches", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["player"] == "model.zip"


def test_flags_give_what_the_zip_does_not_tell(monkeypatch):
    saved()
    assert "made for the encoding planes-v1, not history-v1" in refusal(observation="history")
    with pytest.warns(UserWarning, match="says that its activation is tanh"):
        assert read_sb3_zip("model.zip", activation="ReLU").settings["activation"] == "relu"
    for data in (None, b"[", b"[]"):
        rewrite({"data": data})
        assert "--activation" in refusal()
        assert read_sb3_zip("model.zip", "Planes", "leaky_relu").settings["activation"] == "leakyrelu"
    monkeypatch.setattr(sb3_zip, "ENCODINGS", sb3_zip.ENCODINGS | {"twin": sb3_zip.ENCODINGS["planes-v1"]})
    assert "as planes-v1 and twin do; say which with --observation" in refusal(activation="tanh")
    assert read_sb3_zip("model.zip", "planes", "tanh").encoding.name == "planes-v1"


def test_normalised_observations_get_a_warning():
    saved(env=VecNormalize(GinVecEnv(32, 0))).learn(1).save("model.zip")
    with pytest.warns(UserWarning, match="VecNormalize"):
        read_sb3_zip("model.zip")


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
    DQN("MlpPolicy", GinVecEnv(), buffer_size=1).save("model.zip")
    assert "no action_net" in refusal()
    saved(activation_fn=nn.Sigmoid)
    assert "Sigmoid" in refusal()
    rewrite({"policy.pth": None})
    assert "no policy.pth" in refusal()


def test_sizes_past_the_limits_are_refused(monkeypatch):
    saved()
    monkeypatch.setattr(sb3_zip, "MAX_PART_BYTES", 1 << 20)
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
