import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from game_support import GIN, deck_of, house, played
from paths import REPO
from table_support import played_record

import agents
from agents.review import MISTAKE, can_review, move_values, move_values_batch
from agents.review.inputs import Positions, legal_moves
from agents.review.network import RESULTS, VALUES, read_network
from agents.review.pickups import PICKUPS, pickups_of
from agents.review.values import table_values
from gin_env import Deal, View, as_rules, parse_move
from gin_env.engine.state import take_tables
from gin_env.game.view import kernel_input
from gin_env.moves import WAYS_OUT
from recipes.move_values.calibrate import Cases
from recipes.move_values.playouts import AGENT, faces, play_out, sample_positions

RULES = ("five_deals", "standard", "oklahoma", "seven_card", "classic(hand_size=9, gin_bonus=0, knock_limit=4)")
JUNK = "As 3s 5s 7s 9s Js Ad 3d 5d Kd"


def views_of(rules, seed=0):
    return [view for _, view, _ in played_record(rules, seed).decisions()]


@pytest.mark.parametrize("rules", RULES)
def test_exactly_the_legal_moves_have_values(rules):
    views = views_of(rules)
    values = move_values_batch(views)
    assert values.shape == (len(views), 108)
    assert np.array_equal(np.isfinite(values), [view.action_mask() for view in views])
    assert np.array_equal(np.isfinite(values), ~np.isnan(values))


def test_a_batch_of_mixed_rules_and_seats_agrees_with_single_views():
    views = [view for each in zip(*(views_of(rules)[:12] for rules in RULES), strict=True) for view in each]
    np.testing.assert_allclose(move_values_batch(iter(views)), [move_values(view) for view in views], atol=1e-3)
    assert move_values_batch([]).shape == (0, 108)


@pytest.mark.parametrize("rules", RULES)
def test_reshuffling_the_hidden_cards_changes_no_value(rules):
    for seed, view in enumerate(views_of(rules)[::7]):
        deals = [view.sample_deal(seed + 1000 * other) for other in range(2)]
        assert deals[0].deck != deals[1].deck
        for deal in deals:
            np.testing.assert_array_equal(move_values(deal.view(deal.to_move)), move_values(view))
            # Fitting and calibration hand over whole tables, with the hidden cards in them.
            whole = table_values(read_network(), view.rules, deal._tables)[0]
            np.testing.assert_array_equal(whole[0], move_values(view))


def test_the_match_score_changes_no_value():
    level, behind = (View.from_moves("eaai", JUNK, "2h", True, scores=scores) for scores in ((0, 0), (3, 95)))
    np.testing.assert_array_equal(move_values(level), move_values(behind))


def test_gin_is_worth_its_bonus_and_more_and_breaking_a_meld_is_a_mistake():
    values = move_values(played(Deal(deck=deck_of(GIN, JUNK, "Qh Kh")), "stock").view(0))
    assert np.nanargmax(values) == parse_move("knock Kh")
    assert 25 + 30 < np.nanmax(values) < 25 + 80
    assert values[parse_move("discard 8h")] < np.nanmax(values) - MISTAKE


def test_a_spade_doubles_the_values_in_oklahoma():
    plain, doubled = (
        np.nanmax(move_values(played(Deal("oklahoma", deck=deck_of(GIN, JUNK, top)), "pass", "pass", "stock").view(0)))
        for top in ("Qh Kh", "Qs Kh")
    )
    assert doubled / plain == pytest.approx(2, abs=0.2)


def test_the_opponents_pickups_are_sorted_by_what_they_can_meld_with():
    moves = []
    for card, thrown in (
        ("Qh", "Ks"),
        ("2s", "Qh"),
        ("3s", "Kc"),
        ("4s", "Js"),
        ("7d", "Jc"),
        ("7h", "Ts"),
        ("Kd", "9s"),
    ):
        moves += [f"stock {card}", f"discard {card}", "upcard", f"discard {thrown}"]
    view = View.from_moves("five_deals", "Ac 3c 5c 8c Ad 3d Qd Ah 3h 5h", "9c", True, moves)
    found = dict(zip(PICKUPS, pickups_of(kernel_input(view)[0], np.arange(1))[0].tolist(), strict=True))
    # Kd has no partner, and can be in no meld: two kings are on the pile, and the mover holds Qd.
    points = {"loose_points": 24 / 20, "lone_points": 10 / 20, "dead_points": 10 / 10}
    assert found == pytest.approx({"melded": 3 / 3, "loose": 3 / 3, "taken": 7 / 10, "given_back": 1 / 3} | points)


@pytest.mark.slow
def test_going_out_is_valued_rightly_against_a_leader_who_collects_low_cards():
    rules = as_rules("five_deals")
    tables = sample_positions(rules, 6000, (0, 0, 1), np.random.default_rng(4))
    known = tables["board"]["known"][np.arange(len(tables)), 1 - tables["board"]["to_move"]]
    tables = take_tables(tables, np.flatnonzero(faces(tables, AGENT) & (np.bitwise_count(known) >= 5)))
    values = np.where(WAYS_OUT, table_values(read_network(), rules, tables)[0], np.nan)
    errors = np.nanmax(values, 1) - play_out(tables, np.nanargmax(values, 1))
    assert len(errors) > 100
    assert abs(errors.mean()) < 6


def test_a_view_without_a_move_is_refused():
    with pytest.raises(ValueError, match="not this seat's turn"):
        move_values(Deal(seed=0).view(1))
    with pytest.raises(TypeError, match="expected a View"):
        move_values(Deal(seed=0))


def test_house_rules_that_change_only_the_match_keep_the_values_of_a_deal():
    rules = house("eaai", target=50, box_bonus=20)
    assert can_review(rules)
    np.testing.assert_array_equal(move_values(Deal(rules, seed=0).view(0)), move_values(Deal("eaai", seed=0).view(0)))


@pytest.mark.parametrize("bonus", [0, 25, 50, 100])
def test_gin_is_worth_the_bonus_that_the_rules_give(bonus):
    usual, house_rule = (
        np.nanmax(move_values(played(Deal(rules, deck=deck_of(GIN, JUNK, "Qh Kh")), "stock").view(0)))
        for rules in ("five_deals(gin_bonus=10)", f"five_deals(gin_bonus={bonus})")
    )
    assert house_rule - usual == pytest.approx(bonus - 10, abs=5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("gin_bonus=101", "gin_bonus to be at most 100"),
        ("big_gin_bonus=150, undercut_bonus=999", "undercut_bonus and big_gin_bonus to be at most 100"),
        *((change, "the full deck, 7 to 10 cards") for change in ("hand_size=6", "ranks=12", "wall=0", "max_turns=9")),
    ],
)
def test_rules_that_the_values_do_not_cover_are_refused(change, cause):
    rules = f"eaai({change})"
    assert not can_review(rules)
    with pytest.raises(ValueError, match=f"no move values for the rules .* need {cause}"):
        move_values(Deal(rules, seed=0).view(0))


def test_the_shipped_file_is_small_and_a_later_format_is_refused(tmp_path):
    assert VALUES.stat().st_size + RESULTS.stat().st_size < 1 << 20
    later = {"gin-env move values": json.dumps({"format": 2})}
    safetensors.numpy.save_file(safetensors.numpy.load_file(VALUES), tmp_path / "later", later)
    with pytest.raises(ValueError, match="format 2 needs a newer"):
        read_network(tmp_path / "later")


@pytest.mark.slow
def test_values_need_no_torch():
    code = "import sys, gin_env, agents.review as r; r.move_values(gin_env.Deal(seed=0).view(0)); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=REPO)
    assert "torch" not in done.stdout.split()


def test_a_playout_is_what_the_agent_would_do_at_a_real_table():
    player = agents.load("pretrained-v3")
    for seed in range(6):
        deal = played(Deal("eaai(big_gin_bonus=31)", seed=seed), *["pass"] * (seed % 2))
        seat, action = deal.to_move, np.array([parse_move("upcard")])
        (net,) = play_out(take_tables(deal._tables, np.arange(1)), action)
        deal.play("upcard")
        while deal.result is None:
            deal.play(player.act(deal.view(deal.to_move)))
        assert net == deal.result.points[seat] - deal.result.points[1 - seat]


@pytest.mark.parametrize("rules", ["eaai", "seven_card(gin_bonus=10)", "eaai(gin_bonus=100, undercut_bonus=75)"])
@pytest.mark.slow
def test_predicted_differences_come_true(rules):
    """A small copy of recipes/move_values/calibrate.py, which would notice inputs that no longer fit the weights."""
    rng = np.random.default_rng(3)
    tables = sample_positions(as_rules(rules), 200, (0.3, 0.3, 1.0), rng)
    rows = np.arange(len(tables))
    pairs = np.argsort(-rng.random((len(rows), 108)) * legal_moves(tables, rows), 1)[:, :2]
    predicted = np.diff(np.take_along_axis(table_values(read_network(), as_rules(rules), tables)[0], pairs, 1))[:, 0]
    real = np.diff(play_out(take_tables(tables, rows.repeat(2)), pairs.ravel(), True).reshape(-1, 2))[:, 0]
    assert 0.8 < Cases(predicted, real, tables["seed"]).slope().value < 1.2
    assert Positions(tables, rows).masks.sum(1).min() > 1
