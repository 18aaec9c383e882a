"""A recurrent network saves, loads and plays as it is."""

import pickle

import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

import agents
import gin_env
from agents.training.policy import CardPolicy
from gin_env.sb3 import GinVecEnv

PLANES = gin_env.encoding("planes")


class Lstm(nn.Module):
    """Its state has the tables along the second axis, as Torch's own does, and part of it counts the deals."""

    def __init__(self, encoding, forgets=False):
        super().__init__()
        self.lstm, self.out = nn.LSTM(encoding.size, 3, num_layers=2), nn.Linear(3, 108, bias=False)
        self.kept = [not forgets]

    def initial_state(self, n):
        return {"lstm": (torch.zeros(2, n, 3), torch.zeros(2, n, 3)), "deals": torch.zeros(n, dtype=torch.int64)}

    def forward(self, observations, state):
        output, lstm = self.lstm(observations[None], state["lstm"] if self.kept[0] else None)
        logits = self.out(output[0]).cos() * 50 + (torch.arange(108) * state["deals"][:, None]).cos() / 10
        return logits, output[0, :, 0], {"lstm": lstm, "deals": state["deals"]}

    def showdown_batch(self, showdowns, state):
        return state | {"deals": state["deals"] + 1}


class ByHand:
    """The module at one table, driven as its author would."""

    def __init__(self, module, episode):
        self.module, self.episode, self.state = module, episode, module.initial_state(1)

    def for_match(self):
        return ByHand(self.module, self.episode)

    @torch.no_grad()
    def act(self, view):
        seen = torch.from_numpy(gin_env.encode(view))[None]
        PLANES.get(seen, "match")[:] *= self.episode == "match"
        logits, _, self.state = self.module(seen, self.state)
        return int(logits[0].masked_fill(~torch.from_numpy(view.action_mask()), -torch.inf).argmax())

    def on_showdown(self, showdown):
        after = self.module.showdown_batch([showdown], self.state)
        self.state = after if self.episode == "match" else self.module.initial_state(1)


@pytest.fixture
def file(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "lstm.safetensors"


def moves_of(player):
    matches = []
    agents.evaluate(player, "simple", "five_deals(deals=3)", matches=4, on_match=matches.append)
    return sorted([tuple(deal.moves) for deal in deals] for deals in matches)


@pytest.mark.parametrize("episode", ["match", "deal"])
def test_it_plays_as_its_module_with_a_memory_as_long_as_its_episodes(file, episode):
    module = Lstm(PLANES)
    player = agents.load(agents.save(module, file, episode=episode), network=Lstm)
    wanted = moves_of(ByHand(module, episode))
    assert moves_of(player) == wanted != moves_of(ByHand(module, {"match": "deal", "deal": "match"}[episode]))
    again = agents.load(agents.save(pickle.loads(pickle.dumps(player)), file), network=Lstm)
    assert moves_of(again) == wanted


def test_its_probabilities_use_its_memory_and_leave_it_alone(file):
    player = agents.load(agents.save(Lstm(PLANES), file, episode="match"), network=Lstm)
    seated, view = gin_env.MatchPlayer(player), gin_env.Deal(seed=1).view(0)
    first = seated.probabilities(view).tolist()
    assert first == seated.probabilities(view).tolist() == pytest.approx(player.probabilities(view).tolist())
    seated.act(view)
    assert seated.probabilities(view).tolist() != first


class Stateless(Lstm):
    def forward(self, observations, state):
        return super().forward(observations, state)[:2]


class Shared(Lstm):
    def initial_state(self, n):
        return torch.zeros(3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Lstm(PLANES, forgets=True), "outputs differ"),
        (lambda: Stateless(PLANES), r"must return \(logits, value, state\)"),
        (lambda: Shared(PLANES), "needs one axis of length n"),
    ],
)
def test_a_network_that_would_not_play_as_it_does_is_refused(file, make, cause):
    with pytest.raises(ValueError, match=cause):
        agents.save(make(), file)


def test_card_policy_refuses_to_train_it_without_its_memory():
    with pytest.raises(ValueError, match="is recurrent"):
        MaskablePPO(CardPolicy, GinVecEnv(2), policy_kwargs={"network": Lstm})


class Pair(nn.Module):
    """It counts on the order of its state's keys."""

    def __init__(self, encoding, keeps=True):
        super().__init__()
        self.cell, self.out = nn.LSTMCell(encoding.size, 8), nn.Linear(8, 108, bias=False)
        self.share_kept = float(keeps)

    def initial_state(self, n):
        return {"h": torch.zeros(n, 8), "c": torch.zeros(n, 8)}

    def forward(self, observations, state):
        h, c = self.cell(observations, tuple(state.values()))
        return 20 * self.out(h), None, {"h": h, "c": c}

    def showdown_batch(self, showdowns, state):
        return {key: part * self.share_kept for key, part in state.items()}


def test_a_state_that_is_a_dict_keeps_its_order(tmp_path):
    torch.manual_seed(0)
    module = Pair(PLANES)
    player = agents.load(agents.save(module, tmp_path / "pair", observation="planes", episode="match"), network=Pair)
    ours, theirs = (agents.evaluate(each, "random", matches=2) for each in (player, ByHand(module, "match")))
    assert ours["points_per_deal"] == theirs["points_per_deal"]


def test_an_option_that_shows_only_after_a_showdown_must_be_given(tmp_path):
    with pytest.raises(ValueError, match="give its options"):
        agents.save(Pair(PLANES, keeps=False), tmp_path / "pair", observation="planes", episode="match")


class Counting(Pair):
    def __init__(self, encoding):
        super().__init__(encoding)
        self.register_buffer("deals", torch.zeros(()))

    def showdown_batch(self, showdowns, state):
        self.deals += len(showdowns)
        return state


def test_saving_leaves_no_trace_of_its_trial_showdown(tmp_path):
    module = Counting(PLANES)
    file = agents.save(module, tmp_path / "pair", observation="planes", episode="match")
    assert module.deals == agents.load(file, network=Counting).network.module.deals == 0
