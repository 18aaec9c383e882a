"""`gin-rummy export`, against ONNX Runtime."""

import json

import numpy as np
import pytest
import saved_nets
import torch
from model_support import played_probabilities, shown
from paths import REPO

import agents
from agents import save
from agents.models.networks import MlpNet, cards_network
from agents.players.pretrained import weights_for
from gin_app.cli import main
from gin_env import encoding

onnxruntime = pytest.importorskip("onnxruntime")

NETWORKS = {
    "attention": lambda: cards_network(encoding("features"), [8], True),
    "planes": lambda: cards_network(encoding("planes"), [8, 4]),
    "history": lambda: cards_network(encoding("history"), [8]),
    "mlp": lambda: MlpNet("planes", [8], "gelu", reads_mask=True),
    "own": lambda: saved_nets.Net(encoding("planes")),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_exported(player):
    session = onnxruntime.InferenceSession("out.onnx")
    assert [each.shape[0] for each in (*session.get_inputs(), *session.get_outputs())] == ["n"] * 3
    (seen, masks), wanted = (
        shown(session.get_modelmeta().custom_metadata_map["observation"]),
        played_probabilities(player),
    )
    for rows in (slice(5, 6), slice(None)):
        (probabilities,) = session.run(["probabilities"], {"observations": seen[rows], "masks": masks[rows]})
        np.testing.assert_allclose(probabilities, wanted[rows], atol=2e-5)
        assert not probabilities[~masks[rows]].any()


@pytest.mark.slow
def test_pretrained_is_exported_for_the_rules_named(tmp_path, capsys):
    assert main(["export", "pretrained", "out.onnx", "--rules", "standard"]) == 0
    assert "features-v4" in capsys.readouterr().out
    assert_exported(agents.load(weights_for("standard")))
    assert str(REPO).encode() not in (tmp_path / "out.onnx").read_bytes()


@pytest.mark.slow
def test_a_network_that_branches_on_its_input_is_refused(capsys):
    save(saved_nets.Branching(encoding("planes")), "net.safetensors")
    assert main(["export", "net.safetensors", "out.onnx", "--network", "saved_nets:Branching"]) == 2
    assert "Torch cannot export saved_nets:Branching" in capsys.readouterr().err


@pytest.mark.slow
def test_a_network_that_plays_differently_in_onnx_is_refused(capsys, tmp_path):
    save(saved_nets.Sorting(encoding("planes")), "net.safetensors")
    assert main(["export", "net.safetensors", "out.onnx", "--network", "saved_nets:Sorting"]) == 2
    assert "Sorting is not the same in ONNX Runtime" in capsys.readouterr().err
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize("noise", [False, True])
def test_a_state_may_be_changed_in_place_or_take_in_noise(noise):
    save(saved_nets.InPlace(encoding("planes"), noise), "net.safetensors")
    assert main(["export", "net.safetensors", "out.onnx", "--network", "saved_nets:InPlace"]) == 0
    metadata = onnxruntime.InferenceSession("out.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(metadata["initial_state"]) == [[0] * 6]


@pytest.mark.slow
@pytest.mark.parametrize("kind", NETWORKS)
def test_every_kind_of_network_gives_the_players_own_probabilities(kind):
    torch.manual_seed(0)
    network = NETWORKS[kind]().requires_grad_(False)
    for weights in network.parameters():
        weights += torch.randn_like(weights) * 0.2
    save(network, "net.safetensors")  # As trained on lone deals, so the model has to clear the score.
    assert main(["export", "net.safetensors", "out.onnx", "--network", "saved_nets:Net"]) == 0
    assert_exported(agents.load("net.safetensors", network=saved_nets.Net))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("expert out.onnx", "expert does not play by a network alone"),
        ("guided out.onnx", "guided does not play by a network alone"),
        ("pretrained-v3 out.onnx --rules eaai", "has only one set"),
        ("pretrained net.safetensors", "must end in .onnx"),
        ("net.safetensors out.onnx", "--network"),
        ("net.safetensors out.onnx --network saved_nets:Narrow", "not saved_nets:Narrow"),
        ("net.safetensors out.onnx --network saved_nets:Net --observation history", "made for the encoding planes-v1"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(arguments, cause, tmp_path, capsys):
    save(NETWORKS["own"](), "net.safetensors")
    assert main(["export", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["net.safetensors"]
