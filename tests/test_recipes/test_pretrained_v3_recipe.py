"""The trainer behind `pretrained-v3`."""

import numpy as np
import pytest
import torch

import agents
from agents.models.checkpoints import read_checkpoint
from agents.players.learned import Learned
from agents.players.pretrained import WEIGHTS
from gin_env import PRESETS, Deal, Scripted
from gin_env.cards import DECK_SIZE
from gin_env.moves import KNOCK
from gin_env.rules import as_rules
from recipes.house_rules import HELD_OUT, training_rules, unusual_rules
from recipes.pretrained_v3 import learner, refine, run_folder, train
from recipes.pretrained_v3.knocks import Knocks
from recipes.pretrained_v3.lines import REACH, Lines
from recipes.pretrained_v3.matches import ForkingMatches, Turn
from recipes.pretrained_v3.networks import as_habit_net, compiled, teacher
from recipes.pretrained_v3.replay import gaps, rows_of
from recipes.shared_luck import shuffle_stocks


def some_pairs(preset, turns=40):
    lines = Lines(PRESETS[preset], 64, [(Scripted("simple"), 1.0)], seed=0, depth=3)
    actor = compiled(teacher("eaai"))
    return [lines.play(actor) for _ in range(turns)]


def test_a_return_ends_with_its_deal():
    """The lines: a deal that goes on; one that the reply to the second discard ends; a knock at once."""
    threw = np.array([[1, 1, 0], [1, 1, 1], [1, 1, 1]], bool)
    ended = np.array([[0, 0, 1], [0, 1, 0], [0, 0, 1]], bool)
    rewards = np.array([[0, 0, 0.5], [0, -0.25, 0], [0, 0, 9]])
    values = torch.tensor([[1.0] * 3, [2.0] * 3, [3.0] * 3])
    turns, share = Turn(None, threw, ended, rewards), 0.55
    later = [(1 - share) * 2 + share * 3, (1 - share) * 2 - share * 0.25, 0.5]
    assert learner.returns(turns, values, 1).tolist() == pytest.approx(later)
    whole = [(1 - share) + share * later[0], (1 - share) + share * later[1], 0.5]
    assert learner.returns(turns, values, 0).tolist() == pytest.approx(whole)
    assert learner.returns(turns, values, 0, lam=1).tolist() == [3, -0.25, 0.5]


@pytest.mark.parametrize("preset", ["five_deals", "seven_card"])
def test_each_line_plays_its_own_move_and_is_paid_only_as_a_deal_ends(preset):
    batches = some_pairs(preset)
    moves = np.concatenate([each.decisions.moves for each in batches]).T
    threw, ended, rewards = (np.concatenate([each.turns[part] for each in batches], 2) for part in (1, 2, 3))
    knocks = (moves >= KNOCK) & (moves < 2 * KNOCK)
    assert (moves[0] != moves[1]).all()
    assert knocks.any(1).all()
    assert ended[0][knocks].all()
    assert not threw[0][knocks].any()
    assert not rewards[~ended].any()
    assert rewards[0][knocks].mean() > 0


def test_even_the_first_pairs_are_paid_by_the_chance_of_beating_their_own_opponent():
    """With the chances of equal players, the agent learns to take risks that lose matches against weak ones."""
    opponents = [Scripted("simple"), agents.load("pretrained-v2"), Scripted("expert")]
    lines = Lines(PRESETS["eaai"], 512, [(each, 1.0) for each in opponents], seed=0, depth=3)
    lines.play(compiled(teacher("eaai")))
    level = np.zeros((3, 2), int)
    first_chances = lines._main.chances.of(level, level, np.zeros(3, int), np.arange(3))
    assert first_chances == pytest.approx([0.865, 0.5, 0.785], abs=0.08)


def test_a_line_that_repeats_the_main_move_meets_the_same_cards():
    lines = Lines(PRESETS["eaai"], 64, [(agents.load("pretrained", "eaai"), 1.0)], seed=1, depth=3)
    actor, fork = compiled(teacher("eaai")), lines._main.forking_turn

    def without_a_difference(actor, reach):
        turn, forks = fork(actor, reach)
        forks.decisions.places[:, 1] = forks.decisions.places[:, 0]
        return turn, forks

    lines._main.forking_turn = without_a_difference
    for _ in range(25):
        turns = lines.play(actor).turns
        played, other = learner.returns(turns, torch.from_numpy(turns.states.sum(3)), 0)
        assert played.any()
        assert played.tolist() == other.tolist()


def test_each_turn_uses_up_one_stock_card_whoever_takes_an_upcard():
    matches = ForkingMatches(PRESETS["eaai"], 64, [(Scripted("simple"), 1.0)], seed=2)
    actor, array = compiled(teacher("eaai")), matches.tables.array
    decks = array["deck"].copy()
    for _ in range(3):
        matches.forking_turn(actor, REACH)
    # The learner moved first at these tables, so each seat has had three turns, and six cards have left the top.
    board = array["board"]
    rows = np.flatnonzero((board["deal_index"] == 0) & (board["first"] == 0) & (board["turns"] == 6))
    tops = DECK_SIZE - board["stock_size"][rows]
    assert len(set(tops)) > 2
    assert (array["deck"][rows, tops] == decks[rows, 21 + 6]).all()


def test_a_shuffle_moves_only_the_stock():
    matches = ForkingMatches(PRESETS["eaai"], 32, [(Scripted("simple"), 1.0)], seed=3)
    array = matches.tables.array
    matches.forking_turn(compiled(teacher("eaai")), REACH)
    before = array["deck"].copy()
    shuffle_stocks(array, np.random.default_rng(0))
    for old, new, top in zip(before, array["deck"], DECK_SIZE - array["board"]["stock_size"], strict=True):
        assert new[:top].tolist() == old[:top].tolist()
        assert new[top:].tolist() != old[top:].tolist()
        assert sorted(new) == sorted(old)


def knock_pairs(rules):
    matches, actor = Knocks(as_rules(rules), 64, [(Scripted("expert"), 1.0)], seed=4), compiled(teacher("eaai"))
    return *matches.play(actor), matches.other_decisions(actor)


@pytest.mark.parametrize(("bonuses", "sign"), [("gin_bonus=0, undercut_bonus=0", 1), ("undercut_bonus=300", -1)])
def test_a_knock_gains_without_bonuses_and_loses_where_an_undercut_costs_the_match(bonuses, sign):
    decisions, gains, others = knock_pairs(f"eaai({bonuses})")
    knocks = (decisions.moves >= KNOCK) & (decisions.moves < 2 * KNOCK)
    assert (knocks[:, 0] != knocks[:, 1]).all()
    assert gains[knocks[:, 0]].mean() * sign > 0
    assert gains[knocks[:, 1]].mean() * sign < 0
    assert len(others.moves) > 100
    assert (others.knocks[:, 0] == others.knocks[:, 1]).all()


def test_rules_that_allow_only_gin_give_no_knock_pairs():
    decisions, gains, _ = knock_pairs("eaai(knock_limit=0)")
    assert [len(each) for each in (*rows_of(teacher("eaai"), decisions), gains)] == [0, 0, 0, 0]


def test_training_starts_as_pretrained_v2():
    start, view = Learned(as_habit_net(teacher("eaai")), "start"), Deal("eaai", seed=0).view(0)
    assert start.probabilities(view) == pytest.approx(agents.load("pretrained-v2").probabilities(view), abs=1e-4)


def test_training_draws_every_size_and_none_of_the_held_out_rules():
    rng = np.random.default_rng(0)
    drawn = {draw(rng) for draw in (training_rules, unusual_rules) for _ in range(1000)}
    assert {rules.hand_size for rules in drawn} == {7, 8, 9, 10}
    assert len(set(HELD_OUT) - drawn) == 5


@pytest.mark.slow
def test_training_resumes_with_its_pairs_and_leaves_a_player(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "_LEAST_REPLAY", 100)
    monkeypatch.setattr(learner, "_BATCH", 256)
    for pairs in (500, 1200):
        train.train(tmp_path, pairs, taught=200, tables=32, save_every=1000)
    kept = [len(read_checkpoint(file).arrays["measured.gains"]) for file in sorted(tmp_path.glob("pairs-*"))]
    assert kept == [500, 700]

    finished = (tmp_path / "pretrained-v3.safetensors").stat().st_mtime_ns
    train.train(tmp_path, 1200)
    with pytest.raises(ValueError, match="already holds 1,200 pairs"):
        train.train(tmp_path, 100)
    with pytest.raises(ValueError, match="began with another --first"):
        train.train(tmp_path, 2000, WEIGHTS / "pretrained-v3.safetensors")
    assert (tmp_path / "pretrained-v3.safetensors").stat().st_mtime_ns == finished
    assert agents.evaluate(tmp_path / "pretrained-v3.safetensors", "simple", "classic", 100)["win_rate"] > 0.7


def test_a_refining_target_lies_between_the_gap_and_the_gain():
    actor = teacher("eaai")
    decisions = some_pairs("eaai", turns=5)[-1].decisions
    rows, knock_or_not = rows_of(actor, decisions), decisions.knocks.sum(1) == 1
    gains = torch.full((len(knock_or_not),), 100.0)
    assert 0 < knock_or_not.sum() < len(gains) - 10
    targets = refine.with_targets(actor, [*rows, gains], (1, 0.25))[-1]
    expected = np.where(knock_or_not, 100, gaps(actor, *rows).detach() * 0.75 + 25)
    assert targets.tolist() == pytest.approx(expected.tolist(), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "other"), [("short", "long"), ("long", "knocks"), ("knocks", "short")])
def test_refining_resumes_with_its_pairs_and_changes_the_weights(tmp_path, kind, other):
    first, result = WEIGHTS / "pretrained-v3.safetensors", tmp_path / "result.safetensors"
    one, two = tmp_path / "one", tmp_path / "two"
    small = {"mix": refine.Mix(unusual=0.5, eaai=0.5), "tables": 32, "save_every": 600, "critic_steps": 2}
    for seed, folder, pairs in ((0, one, 500), (0, one, 1200), (1, two, 300)):
        refine.measure(first, folder, kind, pairs, seed, **small)
    kept = [len(read_checkpoint(file).arrays["measured.gains"]) for file in sorted(one.iterdir())]
    assert kept == [500, 600, 100]

    refine.fit(first, [one, two], result)
    assert read_checkpoint(result).about["pairs"] == 1500
    with pytest.raises(ValueError, match="measured with other weights"):
        refine.measure(result, one, kind, 2000, 0, **small)
    with pytest.raises(ValueError, match="began with another mix of rules"):
        refine.measure(first, one, kind, 2000, 0, refine.Mix(unusual=0.5, eaai=0.5, hand_sizes=(7, 10)))
    with pytest.raises(ValueError, match="began with another command"):
        train.train(one, 2000)
    with pytest.raises(ValueError, match="holds no pairs"):
        refine.fit(first, [one, tmp_path / "none"], result)
    with pytest.raises(ValueError, match=f"of the kind {kind}, not {other}"):
        refine.measure(first, one, other, 2000, 0, **small)
    refine.measure(first, tmp_path / "three", other, 100, 2, **small)
    with pytest.raises(ValueError, match=f"mix pairs of the kinds {' and '.join(sorted([kind, other]))}"):
        refine.fit(first, [one, tmp_path / "three"], result)
    before, after = (read_checkpoint(file).arrays["actor.head.weight"] for file in (first, result))
    assert (before != after).any()
    assert agents.evaluate(result, "simple", "classic", 100)["win_rate"] > 0.7


def test_a_mix_keeps_to_its_hand_sizes():
    rng, mix = np.random.default_rng(0), refine.Mix(unusual=0.3, hand_sizes=(7, 9))
    assert {mix.draw(rng).hand_size for _ in range(50)} == {7, 9}
    with pytest.raises(ValueError, match="next to no rules"):
        refine.Mix(eaai=1, hand_sizes=(7,)).draw(rng)


@pytest.mark.slow
def test_held_pairs_keep_their_gaps_better_than_others(tmp_path):
    first = WEIGHTS / "pretrained-v3.safetensors"
    small = {"tables": 32, "save_every": 100, "critic_steps": 2}
    refine.measure(first, tmp_path / "seven", "blended", 2000, 0, refine.Mix(hand_sizes=(7,)), **small)
    refine.measure(first, tmp_path / "ten", "short", 200, 1, refine.Mix(hand_sizes=(10,)), **small)
    ten = run_folder.pairs_in(run_folder.checkpoints(tmp_path / "ten"))
    rows = ten.take(torch.arange(len(ten)))[:3]

    def gaps_of(file):
        return gaps(run_folder.actor_in(read_checkpoint(file)), *rows).detach()

    def drift(hold):
        refine.fit(first, [tmp_path / "seven"] * 20, tmp_path / "result.safetensors", hold)
        return (gaps_of(tmp_path / "result.safetensors") - gaps_of(first)).abs().median()

    assert drift(tmp_path / "ten") < 0.75 * drift(None)
