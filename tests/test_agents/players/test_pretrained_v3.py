"""`pretrained-v3`: one recurrent checkpoint for any rules with seven to ten cards."""

import json
import pickle
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pytest
from paths import REPO

import agents
from agents.players.learned import Learned
from agents.training import Config, train
from agents.training.attacker import settings_for, start_for
from gin_app.cli import main
from gin_env import Match, MatchPlayer, Scripted, View, as_rules, encode, move_text

NAME = "pretrained-v3"
HOUSE = "oklahoma(hand_size=8, gin_bonus=10, layoffs=false, target=60)"


def played_deals(player, rules, matches=8):
    deals = []
    agents.evaluate(player, "simple", rules, matches, on_match=deals.extend)
    return deals


def lone_match(rules, seed):
    """A match against `simple`, with the agent's views and showdowns."""
    match, views, showdowns = Match(rules, seed=seed), [], []
    seats = MatchPlayer(agents.load(NAME)), MatchPlayer(Scripted("simple"))
    while (seat := match.to_move) is not None:
        finished = len(match.deals)
        views += [match.view(0)] * (seat == 0)
        match.play(seats[seat].act(match.view(seat)))
        if len(match.deals) > finished:
            showdowns.append(match.showdown(0))
            seats[0].on_showdown(showdowns[-1])
    return match, views, showdowns


def batch_with_memory(player):
    _, views, showdowns = lone_match("seven_card", 1)
    state = player.showdown_batch(showdowns[:1] * len(views), player.initial_state(len(views)))
    return np.stack([encode(view, "features-v5") for view in views]), np.stack([v.action_mask() for v in views]), state


@pytest.mark.parametrize("rules", ["five_deals", "eaai", "seven_card", HOUSE, "classic(hand_size=9, undercut_bonus=0)"])
@pytest.mark.slow
def test_it_beats_expert_under_any_rules_without_a_warning(rules):
    with warnings.catch_warnings(action="error"):
        assert agents.evaluate(NAME, "expert", rules, 400)["win_rate"] > 0.58


def test_it_knocks_more_where_gin_pays_little_and_an_undercut_costs_nothing():
    usual, eager = (agents.evaluate(NAME, NAME, rules, 60) for rules in ("eaai", "eaai(gin_bonus=0, undercut_bonus=0)"))
    assert eager["shares"]["gin"] < usual["shares"]["gin"] / 2


@pytest.mark.parametrize("rules", ["eaai(target=1)", "eaai(deals=3, box_bonus=100)"])
@pytest.mark.filterwarnings("ignore:pretrained-v2 has no weights")
def test_it_plays_to_win_the_deal_where_that_is_what_counts(rules):
    """Weights that play these for points, as in a match to 100, win about half."""
    assert agents.evaluate(NAME, "pretrained-v2", rules, 2000)["win_rate"] > 0.53


@pytest.mark.parametrize("rules", ["tiny", "eaai(hand_size=6)", "eaai(suits=3)"])
def test_it_refuses_other_sizes_by_name(rules):
    with pytest.raises(ValueError, match="pretrained-v3 only knows the game with 7 to 10 cards"):
        agents.load(NAME, rules)


def test_its_saved_and_pickled_copies_remember_as_it_does(tmp_path):
    player = agents.load(NAME)
    copies = agents.save(player, tmp_path / "copy.safetensors"), pickle.loads(pickle.dumps(player))
    expected = played_deals(player, HOUSE)
    assert [played_deals(copy, HOUSE) for copy in copies] == [expected] * 2


def test_the_kernel_and_torch_agree_and_the_memory_counts():
    player, in_torch = agents.load(NAME), Learned(agents.load(NAME).network, "in Torch")
    seen, masks, state = batch_with_memory(player)
    assert np.array_equal(state[0], batch_with_memory(in_torch)[2][0])
    found = player.probabilities_batch(seen, masks, state)
    assert found == pytest.approx(in_torch.probabilities_batch(seen, masks, state), abs=1e-3)
    assert found != pytest.approx(player.probabilities_batch(seen, masks), abs=1e-2)


def test_the_arena_remembers_as_a_lone_match_does():
    class OneByOne:
        def __init__(self):
            seated = MatchPlayer(agents.load(NAME))
            self.act, self.on_showdown, self.for_match = seated.act, seated.on_showdown, OneByOne

    assert played_deals(OneByOne(), HOUSE, 4) == played_deals(NAME, HOUSE, 4)


@pytest.mark.parametrize("in_torch", [False, True])
@pytest.mark.parametrize(
    ("changes", "hand", "move"),
    [
        ("big_gin_bonus=25", "As 2s 3s 4s 5s 6s Kc Kd Kh Ks", "big gin"),
        ("big_gin_bonus=24", "As 2s 3s 4s 5s 6s Kc Kd Kh Ks", "knock"),
        ("big_gin_bonus=9999, gin_bonus=10000", "As 2s 3s 4s 5s 6s Kc Kd Kh Ks", "knock"),
        ("big_gin_bonus=24, hand_size=8", "5s 6s Qc Qd Qh Kc Kd Kh", "big gin"),  # No discard leaves gin.
    ],
)
def test_it_takes_the_gin_that_pays_more(changes, hand, move, in_torch):
    view = View.from_moves(f"eaai(opening=free, {changes})", hand, "7s", True, ["upcard"])
    player = agents.load(NAME)
    if in_torch:
        player.take(player.current_network())
    assert move_text(player.act(view)).startswith(move)


@pytest.mark.slow
def test_it_is_exported_with_its_state(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    assert main(["export", NAME, str(tmp_path / "agent.onnx")]) == 0
    session, player = runtime.InferenceSession(tmp_path / "agent.onnx"), agents.load(NAME)
    seen, masks, (counts,) = batch_with_memory(player)
    inputs = {"observations": seen, "masks": masks, "state_0": counts}
    found, after = session.run(["probabilities", "next_state_0"], inputs)
    assert found == pytest.approx(player.probabilities_batch(seen, masks, (counts,)), abs=1e-3)
    assert np.array_equal(after, counts)
    assert json.loads(session.get_modelmeta().custom_metadata_map["initial_state"]) == [[0] * 14]
    assert session.get_modelmeta().custom_metadata_map["state_lasts"] == "match"


@pytest.mark.parametrize("rules", ["eaai", "seven_card"])
def test_a_run_starts_from_it(tmp_path, rules):
    short = {"steps": 64, "tables": 16, "rollout": 4, "selection_matches": 2, "final_matches": 200}
    config = Config(rules, warm_start=NAME, learning_rate=1e-6, **short)
    assert train(config, tmp_path, quiet=True)["win_rate"] > 0.6


@pytest.mark.parametrize("target", [NAME, "expert"])
def test_an_attack_starts_from_it_and_plays_whole_matches(target):
    player, rules = agents.load(target), as_rules("seven_card")
    start = start_for(player, None, None, rules, None, {})
    assert start.network.head.weight.tolist() == agents.load(NAME).network.head.weight.tolist()
    assert settings_for(start, player, rules, 100)["episode"] == "match"


@pytest.mark.slow
def test_it_needs_no_torch():
    code = f"import sys, agents; agents.evaluate({NAME!r}, 'simple', matches=2); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=REPO)
    assert "torch" not in done.stdout.split()


@pytest.mark.parametrize(("rules", "checksum"), [("eaai", 2833339402), ("seven_card", 3314940043), (HOUSE, 1782661074)])
def test_it_keeps_its_moves(rules, checksum):
    """A named player never changes. A failure here is a broken promise."""
    moves = " ".join(move for deal in lone_match(rules, 5)[0].deals for move in deal.moves)
    assert zlib.crc32(moves.encode()) == checksum
