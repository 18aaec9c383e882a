"""`agents.save`, and loading a network of the user's own."""

import sys

import numpy as np
import pytest
import saved_nets
import torch
from model_support import played_probabilities, shown
from paths import FIXTURES
from saved_nets import Keeper, Net
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import agents
from agents import save
from agents.models.checkpoints import read_checkpoint
from agents.models.networks import MlpNet
from agents.players.pretrained import weights_for
from agents.training.policy import CardPolicy
from gin_env import PRESETS, Match, Scripted, encoding, register_encoding
from gin_env.encodings import Field
from gin_env.sb3 import GinVecEnv

PLANES = encoding("planes")


@pytest.fixture
def file(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "new folder" / "mine.safetensors"


def assert_plays_as(player, logits_of):
    seen, masks = map(torch.from_numpy, shown(player.observation))
    with torch.no_grad():
        wanted = logits_of(seen).masked_fill(~masks, -torch.inf).softmax(1)
    np.testing.assert_allclose(played_probabilities(player), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "keywords"),
    [
        (lambda: Net(PLANES), {}),
        (lambda: Net(encoding("history"), 9, True), {"options": {"width": 9, "squash": True}}),
        (lambda: Net(encoding("features-v3")), {"observation": "features-v3"}),
        (lambda: Keeper(encoding("features-v2"), 4), {}),
    ],
)
def test_an_own_network_plays_as_it_did(file, make, keywords):
    net = make()
    state = torch.get_rng_state()
    player = agents.load(save(net, file, episode="match", **keywords), network=type(net))
    assert net.training and net.logits.weight.requires_grad and torch.equal(state, torch.get_rng_state())
    assert_plays_as(player, lambda seen: net.eval()(seen)[0])


class Floored(MlpNet):
    def __init__(self, encoding):
        super().__init__(encoding)
        self.layers.append(nn.ReLU())


def test_a_subclass_of_our_network_is_not_saved_as_its_parent(file):
    net = Floored(PLANES)
    with pytest.raises(ValueError, match="--network"):
        agents.load(save(net, file, episode="match"))
    assert_plays_as(agents.load(file, network=Floored), net)


def test_a_parallel_network_is_saved_as_the_plain_one(file):
    net = Net(PLANES).eval()
    assert_plays_as(agents.load(save(nn.DataParallel(net), file, episode="match"), network=Net), lambda x: net(x)[0])


def test_plain_layers_need_no_class(file):
    net = nn.Sequential(nn.Linear(PLANES.size, 5), nn.ReLU(inplace=True), nn.Linear(5, 108))
    assert_plays_as(agents.load(save(net, file, episode="match")), net)


def test_episode_and_rules_reach_the_player(file):
    net = Net(PLANES)
    player = agents.load(save(net, file), network="saved_nets:Net")
    assert (player.sees_score, player.trained_rules) == (False, None)
    assert_plays_as(
        player, lambda seen: net.eval()(seen.index_fill(1, torch.tensor(np.r_[PLANES.slices["match"]]), 0))[0]
    )
    player = agents.load(save(player, file, episode="match", rules="eaai"), network=Net)
    assert (player.sees_score, player.trained_rules) == (True, PRESETS["eaai"])


def test_a_player_is_saved_with_what_it_knows(file):
    player = agents.load("pretrained", "oklahoma")
    again = agents.load(save(player, file))
    assert (again.sees_score, again.trained_rules) == (True, PRESETS["oklahoma"])
    given = shown(player.observation)
    np.testing.assert_array_equal(again.probabilities_batch(*given), player.probabilities_batch(*given))
    assert player.thread_safe  # Saving has left it in the kernel.


@pytest.mark.parametrize(
    ("policy", "options", "keywords"),
    [
        (CardPolicy, {"observation": "features-v3", "privileged": True}, {}),
        (CardPolicy, {}, {"network": Net, "network_options": {"width": 3}}),
        ("MlpPolicy", {"observation": "features-v2"}, {"activation_fn": nn.ELU}),
    ],
)
def test_an_sb3_model_is_saved_with_its_environments_options(file, policy, options, keywords):
    env = GinVecEnv(4, 0, "eaai", episode="match", **options)
    model = MaskablePPO(policy, env, n_steps=16, policy_kwargs=keywords)
    player = agents.load(save(model, file), network=Net)
    assert (player.observation, player.sees_score, player.trained_rules) == (env.encoding.name, True, PRESETS["eaai"])
    seen, masks = shown(player.observation)
    hidden = np.zeros((len(seen), encoding("privileged").size), np.float32)
    given = {"observation": seen, "privileged": hidden} if "privileged" in options else seen
    moves = model.predict(given, action_masks=masks, deterministic=True)[0].tolist()
    assert player.act_batch(seen, masks).tolist() == moves
    alone = agents.load(save(model.policy, file, episode="match"), network=Net)
    assert alone.act_batch(seen, masks).tolist() == moves


class Ablated(Net):
    """It keeps its option where `save` cannot find it, and the option makes no difference in an opening position."""

    def __init__(self, encoding, blank=None):
        super().__init__(encoding)
        self.blanked = {blank} - {None}

    def forward(self, observations):
        for field in self.blanked:
            PLANES.get(observations, field).zero_()
        return super().forward(observations)


class Projected(Net):
    """It has a random part that is not in its `state_dict`."""

    def __init__(self, encoding):
        super().__init__(encoding)
        self.shift = torch.rand(108)

    def forward(self, observations):
        return super().forward(observations)[0] + self.shift


class AcrossRows(nn.Module):
    """Without `batch_first=True`, Torch attends along the batch."""

    def __init__(self, encoding):
        super().__init__()
        self.embed, self.attention = nn.Linear(encoding.size, 108), nn.MultiheadAttention(4, 1)

    def forward(self, observations):
        tokens = self.embed(observations).view(-1, 27, 4)
        return self.attention(tokens, tokens, tokens)[0].flatten(1)


class DownTheRows(nn.Module):
    """Each row depends only on those before it."""

    def __init__(self, encoding):
        super().__init__()
        self.memory = nn.GRU(encoding.size, 108)

    def forward(self, observations):
        return self.memory(observations[:, None])[0][:, 0]


class NoiseForSomeRows(Net):
    def forward(self, observations):
        logits = super().forward(observations)[0].clone()
        chosen = PLANES.get(observations, "hand").flatten(1)[:, 0] > 0
        logits[chosen] += torch.randn_like(logits[chosen])
        return logits


def test_noise_that_goes_only_to_some_rows_is_no_mixing_of_rows(file):
    assert save(NoiseForSomeRows(PLANES), file).is_file()


def diverged():
    net = Net(PLANES)
    nn.init.constant_(net.logits.bias, torch.nan)
    return net


def normalised():
    return MaskablePPO("MlpPolicy", VecNormalize(GinVecEnv(8, 0)), n_steps=8, n_epochs=1).learn(1)


@pytest.mark.parametrize(
    ("make", "keywords", "cause"),
    [
        (lambda: Net(PLANES, 9), {}, r"Net\(encoding\) does not make it again.*size mismatch"),
        (lambda: Net(PLANES, squash=True), {}, "outputs differ"),
        (lambda: Net(PLANES), {"options": {"depth": 2}}, "unexpected keyword argument 'depth'"),
        (lambda: Net(PLANES), {"options": {"width": nn.ReLU}}, "plain JSON values"),
        (lambda: Net(encoding("features-v2")), {}, "features-v2 and features-v3; say which"),
        (lambda: Net(PLANES), {"observation": "history"}, "cannot play from history-v1"),
        (lambda: Net(PLANES), {"episode": "game"}, "unknown episode"),
        (lambda: Net(PLANES), {"rules": "poker"}, "poker"),
        (lambda: saved_nets.Narrow(PLANES), {}, r"logits of shape \(256, 108\), not the shape \(256, 52\)"),
        (diverged, {}, "not finite"),
        (lambda: saved_nets.NotANumber(PLANES), {}, "returned NaN"),
        (lambda: Ablated(PLANES, "buried"), {}, "outputs differ"),
        (lambda: Ablated(PLANES, "match"), {}, "outputs differ"),
        (lambda: Projected(PLANES), {}, "outputs differ"),
        (lambda: AcrossRows(PLANES), {}, "mixes the rows of a batch"),
        (lambda: DownTheRows(PLANES), {}, "mixes the rows of a batch"),
        (lambda: agents.load("pretrained-v2"), {}, "has a memory"),
        (normalised, {}, "VecNormalize"),
        (lambda: nn.Sequential(nn.Linear(7, 108)), {}, "takes 7 values"),
        (lambda: nn.Sequential(nn.Linear(PLANES.size, 108), nn.Softmax(1)), {}, "a class of your own"),
        (lambda: agents.load("pretrained"), {"options": {}}, "knows its settings"),
        (lambda: agents.load("pretrained"), {"observation": "planes"}, "made for the encoding features-v4"),
        (torch.jit.ScriptModule, {}, "TorchScript"),
        (lambda: agents.load("expert"), {}, "only a Torch module"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_not_play_is_refused_and_the_earlier_file_stays(file, make, keywords, cause):
    earlier = save(Net(PLANES), file).read_bytes()
    with pytest.raises((ValueError, TypeError), match=cause):
        save(make(), file, **keywords)
    assert file.read_bytes() == earlier


def test_a_zip_or_a_folder_is_no_place_for_a_checkpoint(tmp_path):
    for path in (tmp_path, tmp_path / "model.zip"):
        with pytest.raises(ValueError, match="not a zip or a folder"):
            save(Net(PLANES), path)


def test_a_checkpoint_imports_nothing_and_says_how_to_name_its_class(file, monkeypatch):
    save(Net(PLANES), file)
    monkeypatch.delitem(sys.modules, "saved_nets")
    with pytest.raises(ValueError, match=r"mine\.safetensors.*saved_nets:Net.*--network MODULE:CLASS.*network="):
        agents.load(file)
    assert "saved_nets" not in sys.modules


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (Keeper, "its network is saved_nets:Net, not saved_nets:Keeper"),
        (type("Net", (Keeper,), {}), "do not fit .*Net: Missing key"),
        ("saved_nets:Missing", "cannot load the network"),
        (int, "subclass of torch.nn.Module"),
        (type("Net", (saved_nets.Narrow,), {}), r"Net must return logits of shape \(16, 108\)"),
        (type("Net", (saved_nets.NotANumber,), {}), "does not play as it did"),
    ],
)
def test_a_class_that_does_not_fit_is_named(file, network, cause):
    with pytest.raises(ValueError, match=cause):
        agents.load(save(Net(PLANES), file), network=network)


class Squashed(Net):
    def forward(self, observations):
        return super().forward(observations.tanh())


def test_each_class_goes_to_the_checkpoints_that_name_it(file):
    moved = type("Net", (Net,), {"__module__": "elsewhere"})
    impostor = type("Net", (Squashed,), {"__module__": "other"})
    for net, given in ((Net(PLANES), Net), (Squashed(PLANES), Squashed), (Net(PLANES), moved)):
        player = agents.load(save(net, file, episode="match"), network=[Keeper, impostor, given])
        assert type(player.network.module) is given
        assert_plays_as(player, lambda seen, net=net: net.eval()(seen)[0])


def test_changed_code_is_noticed_when_loading(file, monkeypatch):
    save(Net(PLANES), file)
    plain = Net.forward
    monkeypatch.setattr(Net, "forward", lambda self, seen: plain(self, seen.tanh()))
    with pytest.raises(ValueError, match="does not play as it did when it was saved: its outputs differ"):
        agents.load(file, network=Net)


@pytest.mark.parametrize("moves", [slice(0, 26), slice(52, 104), slice(104, 105)], ids=["discards", "knocks", "a draw"])
def test_a_change_to_one_kind_of_move_is_noticed_when_loading(file, moves, monkeypatch):
    save(Net(PLANES), file)
    plain, shift = Net.forward, torch.zeros(108)
    shift[moves] = 1
    monkeypatch.setattr(Net, "forward", lambda self, seen: plain(self, seen)[0] + shift)
    with pytest.raises(ValueError, match="does not play as it did when it was saved"):
        agents.load(file, network=Net)


def test_a_changed_encoding_is_noticed_when_loading(file):
    own = register_encoding("stock-size", 1, lambda view: [view.stock_size])
    agents.load(save(Net(own), file), network=Net)
    register_encoding("stock-size", 1, lambda view: [view.stock_size / 32], replace=True)
    with pytest.raises(ValueError, match="stock-size gives other values than it did"):
        agents.load(file, network=Net)


def test_a_player_outlives_its_encoding_only_while_the_values_stay_the_same(file):
    def register(scale):
        return register_encoding("scaled-stock", 1, lambda view: [view.stock_size * scale], replace=True)

    network = MlpNet(register(1))
    model = MaskablePPO("MlpPolicy", GinVecEnv(1, observation="scaled-stock"))
    loaded = agents.load(save(network, file))
    players, stored, view = [loaded, agents.SB3Player(model)], file.read_bytes(), Match(seed=0).view(0)
    before = [agents.evaluate(player, "simple", matches=2) for player in players]

    register(-1)
    for player in players:
        with pytest.raises(ValueError, match="made for an earlier encoding scaled-stock"):
            agents.evaluate(player, "simple", matches=2)
        with pytest.raises(ValueError, match="made for an earlier encoding scaled-stock"):
            player.act(view)
    for each in (network, loaded):
        with pytest.raises(ValueError, match="made for an earlier encoding scaled-stock"):
            save(each, file)
    assert file.read_bytes() == stored

    register(1)
    assert [agents.evaluate(player, "simple", matches=2) for player in players] == before


class Witness(nn.Module):
    """It notes the largest value that it has been shown in each place."""

    def __init__(self, encoding):
        super().__init__()
        self.layer, self.largest = nn.Linear(encoding.size, 108), torch.zeros(encoding.size)

    def forward(self, observations):
        self.largest = self.largest.maximum(observations.amax(0))
        return self.layer(observations)


@pytest.mark.parametrize("episode", ["deal", "match"])
@pytest.mark.parametrize("way", ["batch", "view"])
def test_a_player_of_lone_deals_is_shown_no_score_wherever_an_encoding_holds_it(file, episode, way):
    def standing(view):
        return [sum(view.scores), sum(view.deals_won), view.deal_index, 1]

    own = register_encoding("standing", [Field("standing", (3,)), Field("match")], standing, replace=True)
    player = agents.load(save(Witness(own), file, observation="standing", episode=episode), network=Witness)
    witness = player.network.module
    if way == "batch":
        agents.evaluate(player, "simple", matches=2)
    else:
        match = Match(seed=0)
        while match.result is None:
            match.play((player, Scripted("simple"))[match.to_move].act(match.view(match.to_move)))
    assert (witness.largest > 0).tolist() == [episode == "match"] * 3 + [True]  # Its `match` is no score.


class Awkward(Net):
    """`copy.deepcopy` refuses it, and it adds noise."""

    def __init__(self, encoding):
        super().__init__(encoding)
        self.logits = nn.utils.parametrizations.weight_norm(self.logits)

    def forward(self, observations):
        logits, self.last_value = super().forward(observations)
        return logits + torch.rand_like(logits)


def test_a_network_that_cannot_be_copied_or_that_adds_noise_is_saved(file):
    net = Awkward(PLANES)
    net(torch.zeros(2, PLANES.size))
    assert torch.equal(agents.load(save(net, file), network=Awkward).network.module.logits.weight, net.logits.weight)


@pytest.mark.slow
def test_a_compiled_network_is_saved_as_the_plain_one(file):
    net = Net(PLANES).eval()
    net.body = torch.compile(net.body, backend="eager")
    player = agents.load(save(torch.compile(net, backend="eager"), file, episode="match"), network=Net)
    assert_plays_as(player, lambda seen: net(seen)[0])


def test_a_stored_own_network_still_opens():
    sample = FIXTURES / "own_network_v1.safetensors"
    net = Net(encoding("features"), width=2).eval()
    net.load_state_dict(read_checkpoint(sample).under("actor.module."))
    assert_plays_as(agents.load(sample, network=Net), lambda seen: net(seen)[0])
    with pytest.raises(ValueError, match="not elsewhere:Net"):  # It keeps no outputs to check a namesake by.
        agents.load(sample, network=type("Net", (Net,), {"__module__": "elsewhere"}))


def test_float64_as_torchs_default_changes_no_move(file):
    MaskablePPO("MlpPolicy", GinVecEnv(4, 0), n_steps=16).save(stock := file.parents[1] / "stock.zip")
    names = (
        weights_for("eaai"),
        FIXTURES / "run_v1",
        FIXTURES / "release_1/card_policy.zip",
        stock,
        save(Net(PLANES), file),
    )

    def moves():
        players = [agents.load(name, network=Net) for name in names]
        assert {each.dtype for player in players for each in player.network.parameters()} == {torch.float32}
        players[0].network.card.register_forward_hook(lambda *_: None)  # So that it runs in Torch.
        return [player.act_batch(*shown(player.observation)).tolist() for player in players]

    usual = moves()
    torch.set_default_dtype(torch.float64)
    try:
        assert moves() == usual
        net = Net(PLANES).eval()
        player = agents.load(save(net, file, episode="match"), network=Net)
        assert_plays_as(player, lambda seen: net(seen.double())[0])
    finally:
        torch.set_default_dtype(torch.float32)
