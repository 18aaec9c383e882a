"""`pretrained-v2`, and what it remembers."""

import pickle
import sys
import zlib

import numpy as np
import pytest
import torch
from game_support import house

import agents
from agents.models.card_net import CardNet
from agents.models.checkpoints import read_checkpoint
from agents.models.habits import HABITS, MEMORY_WEIGHTS, joined, recall, with_memory
from agents.players.pretrained import weights_for
from agents.training import Config
from agents.training.warm_start import start_file
from gin_app.cli import main
from gin_env import Deal, Match, MatchPlayer, Scripted, encode, encoding
from gin_env.game.showdown import Showdown
from gin_env.rules import FULL_SIZE_PRESETS

NAME = "pretrained-v2"


def played_match(opponent, seed, rules="eaai"):
    """The deals of a match, and seat 0's views and showdowns."""
    match, views, showdowns = Match(rules, seed=seed), [], []
    seats = MatchPlayer(agents.load(NAME, rules)), MatchPlayer(Scripted.parse(opponent))
    while match.to_move is not None:
        seat, deals = match.to_move, len(match.deals)
        views += [match.view(0)] * (seat == 0)
        match.play(seats[seat].act(match.view(seat)))
        if len(match.deals) > deals:
            showdowns.append(match.showdown(0))
            seats[0].on_showdown(showdowns[-1])
    return match.deals, views, showdowns


def habits_after(showdowns):
    player = agents.load(NAME, "eaai")
    rows = player.showdown_batch(showdowns, player.initial_state(len(showdowns)))
    return dict(zip(HABITS, rows.sum(0).tolist(), strict=True))


@pytest.mark.parametrize("preset", FULL_SIZE_PRESETS)
@pytest.mark.slow
def test_it_beats_expert_under_every_preset(preset):
    assert agents.evaluate(NAME, "expert", preset, 400)["win_rate"] > 0.6


def test_it_tells_the_styles_apart():
    simple, patient, expert = (
        habits_after([each for seed in range(12) for each in played_match(name, seed)[2]])
        for name in ("simple", "simple(knock_turns=0)", "expert")
    )
    assert simple["knocked_late"] > 0 == simple["waited"] == simple["kept_dearer"]
    assert patient["waited"] > 0 == patient["knocked"] == patient["kept_dearer"]
    assert expert["kept_dearer"] > 0 == expert["knocked_late"]


def test_a_knock_is_counted_with_its_deadwood():
    match = Match("eaai", seed=0)
    while not match.deals:
        match.play(Scripted("simple").act(match.view(match.to_move)))
    deal = match.deals[0]
    told, other = (habits_after([match.showdown(seat)]) for seat in (1 - deal.knocker, deal.knocker))
    assert (told["deals"], told["knocked"], other["knocked"]) == (1, 1, 0)
    assert told["knocked_with"] == pytest.approx(deal.deadwood[deal.knocker] / 5)


def test_a_showdown_sent_as_json_teaches_the_same():
    showdowns = played_match("expert", 1)[2]
    assert habits_after([Showdown.from_dict(each.to_dict()) for each in showdowns]) == habits_after(showdowns)


def test_its_memory_changes_moves_as_the_torch_network_says():
    player, (_, views, showdowns) = agents.load(NAME, "eaai"), played_match("simple", 2)
    views += [view for seed in range(3, 9) for view in played_match("expert", seed)[1]]
    seen = np.stack([encode(view, player.observation) for view in views])
    masks = np.stack([view.action_mask() for view in views])
    state = np.tile(np.float32(list(habits_after(showdowns).values())), (len(views), 1))

    file, layout = read_checkpoint(weights_for("eaai", NAME)), encoding(player.observation)
    network = CardNet(with_memory(layout), player.network.settings["widths"])
    weights = joined(file.under("actor.") | {MEMORY_WEIGHTS: file.tensors[MEMORY_WEIGHTS]})
    network.load_state_dict({name: torch.as_tensor(each) for name, each in weights.items()})
    expected = network(torch.from_numpy(recall(layout, seen, state)), torch.from_numpy(masks)).spread().argmax(1)

    moves, afresh = player.act_batch(seen, masks, state)[0], player.act_batch(seen, masks)
    assert moves.tolist() == expected.tolist() != afresh.tolist()
    assert afresh.tolist() == player.act_batch(seen, masks, player.initial_state(len(views)))[0].tolist()
    assert afresh.tolist() == [player.act(view) for view in views]


@pytest.mark.slow
def test_the_arena_and_a_program_remember_as_a_lone_match_does():
    here, there = [], []
    player = pickle.loads(pickle.dumps(agents.load(NAME, "eaai")))
    agents.evaluate(player, "simple", "eaai", 6, on_match=here.append)
    agents.evaluate(f"run:{sys.executable} -m gin_app bot {NAME}", "simple", "eaai", 6, on_match=there.append)
    assert here == there


def test_it_samples_on_request():
    figures = [
        agents.evaluate(NAME, "simple", "eaai", 40, sample=sample)["points_per_deal"] for sample in (False, True)
    ]
    assert figures[0] != figures[1]


def test_it_says_whose_weights_it_borrows():
    with pytest.warns(UserWarning, match="pretrained-v2 has no weights for eaai with gin_bonus=20"):
        assert agents.load("Pretrained-V2", house("eaai", gin_bonus=20)).name == NAME


def test_a_state_of_the_wrong_shape_is_refused():
    player, (_, views, showdowns) = agents.load(NAME, "eaai"), played_match("simple", 0)
    with pytest.raises(ValueError, match=r"has the shape \(1, 14\), not \(1, 3\)"):
        player.showdown_batch(showdowns[:1], np.zeros((1, 3)))
    with pytest.raises(ValueError, match=r"not \(2, 14\)"):
        player.act_batch(encode(views[0], "features-v4")[None], views[0].action_mask()[None], player.initial_state(2))


def test_its_memory_is_never_silently_left_out_of_a_file(tmp_path, capsys):
    with pytest.raises(ValueError, match="pretrained-v2 has a memory"):
        agents.save(agents.load(NAME), tmp_path / "copy.safetensors")
    assert main(["export", NAME, str(tmp_path / "copy.onnx")]) != 0
    assert "does not play by a network alone" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_run_can_start_from_it():
    assert start_file(Config.from_dict({"warm_start": f"{NAME}/classic"})) == weights_for("classic", NAME)


def moves_checksum(preset):
    deals = [deal for opponent in ("simple", "expert") for deal in played_match(opponent, 5, preset)[0]]
    return zlib.crc32(" ".join(move for deal in deals for move in deal.moves).encode())


@pytest.mark.parametrize(
    ("preset", "checksum"),
    [
        ("five_deals", 2811636238),
        ("classic", 3485705827),
        ("standard", 1541433235),
        ("oklahoma", 921044744),
        ("eaai", 677878353),
    ],
)
def test_it_keeps_its_moves(preset, checksum):
    """A named player never changes. A failure here is a broken promise."""
    assert moves_checksum(preset) == checksum


def test_a_changed_copy_of_its_network_does_not_play_in_a_pickle_either():
    player, view = agents.load(NAME), Deal(seed=0).view(0)
    before = player.probabilities(view)
    for weights in player.network.parameters():
        weights.zero_()
    assert (pickle.loads(pickle.dumps(player)).probabilities(view) == before).all()
