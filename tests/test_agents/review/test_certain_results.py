"""Where the rules make a result certain, the values agree with it."""

import numpy as np
import pytest
from table_support import played_record

from agents.review import move_costs, move_values
from agents.review.bounds import bounds_of
from gin_env import Deal, Match, Scripted, View, parse_move
from gin_env.game.view import kernel_input
from gin_env.moves import BIG_GIN, KNOCK, STOCK, UPCARD

ONE_FROM_GIN = "5d 6d 7d 8d Ah 2h 3h 4h 5h As"
MELDED = "As 2s 3s 4s 5s 6s Kc Kd Kh Ks"


def after_taking(rules, hand, upcard, scores=(0, 0)):
    return View.from_moves(rules, hand, upcard, True, ["upcard"], scores=scores)


def last_turn(rules):
    """The views before the last draw of a deal in which nobody knocks, and after it."""
    deal, player = Deal(rules, seed=1), Scripted("simple", knock_at=0)
    views = []
    while deal.to_move is not None:
        views.append(view := deal.view(deal.to_move))
        action = player.act(view)
        deal.play(action - KNOCK if KNOCK <= action < STOCK else action)
    return views[-2:]


@pytest.mark.parametrize("rules", ["eaai", "seven_card", "five_deals"])
def test_a_discard_that_ends_the_deal_is_worth_nothing_and_the_draw_before_it_no_less(rules):
    drawing, throwing = last_turn(rules)
    discards = np.flatnonzero(throwing.action_mask()[:KNOCK])
    assert (move_values(throwing)[discards] == 0).all()
    assert move_values(throwing, "match")[discards] == pytest.approx(0.5)
    assert move_values(drawing)[STOCK] >= 0
    assert move_values(drawing, "match")[STOCK] >= 0.5


@pytest.mark.parametrize(("bonus", "score"), [(25, 75), (20, 80), (5, 95)])
def test_a_gin_that_reaches_the_target_wins_the_match_and_so_does_the_upcard_that_makes_it(bonus, score):
    rules, scores = f"eaai(gin_bonus={bonus})", (score, 99)
    drawing = View.from_moves(rules, ONE_FROM_GIN, "5c", True, scores=scores)
    for view, action in ((drawing, UPCARD), (after_taking(rules, ONE_FROM_GIN, "5c", scores), parse_move("knock As"))):
        assert move_values(view)[action] >= bonus
        assert move_values(view, "match")[action] == pytest.approx(1)


def test_every_gin_of_a_position_has_one_value():
    costs = move_costs(after_taking("eaai", MELDED, "7s"))
    gins = [parse_move(f"knock {card}") for card in ("As", "4s", "Kc", "Ks")]
    assert costs.points[gins] == pytest.approx(0, abs=1e-4)
    assert costs.chances[gins] == pytest.approx(0, abs=1e-6)


def early_gin(rules):
    """The opponent has had two turns, so its deadwood is high, and any later gin would be worth less."""
    moves = ["upcard", "discard Ks", "stock 7c", "discard Js", "stock", "discard Kc", "stock Jh"]
    standing = {"scores": (35, 50), "deals_won": (2, 2), "deal_index": 4}
    return View.from_moves(rules, "8c 9c Tc Jc 7d 8d 9d Qh Kh Js", "Ah", False, moves, **standing)


@pytest.mark.parametrize("rules", ["five_deals", "eaai"])
def test_no_move_beats_gin_where_no_bonus_is_larger(rules):
    costs, gin = move_costs(early_gin(rules)), parse_move("knock 7c")
    assert (costs.advised, costs.points[gin], costs.chances[gin]) == (gin, 0, 0)


def test_waiting_may_gain_a_larger_bonus_than_gins():
    costs = move_costs(early_gin("eaai(gin_bonus=0)"))
    assert 0 < costs.points[parse_move("knock 7c")] < 25


def test_a_gin_that_would_lose_the_match_on_box_bonuses_is_passed_up():
    match, players = Match("oklahoma", seed=145), [Scripted("expert"), Scripted("heuristic")]
    while match.result is None:
        view = match.view(seat := match.to_move)
        match.play(gin := players[seat].act(view))
    assert (match.deals[-1].outcome, match.result.winner) == ("gin", 1 - seat)
    costs = move_costs(view)
    assert costs.most_points == gin != costs.advised


@pytest.mark.parametrize("big_bonus", [10, 31])
def test_big_gin_differs_from_gin_by_its_bonus(big_bonus):
    values = move_values(after_taking(f"eaai(big_gin_bonus={big_bonus})", MELDED, "7s"))
    assert values[BIG_GIN] - values[parse_move("knock As")] == pytest.approx(big_bonus - 25, abs=1e-4)


@pytest.mark.parametrize("rules", ["standard", "oklahoma", "seven_card"])
def test_no_knock_pays_less_than_its_bound_whatever_the_hidden_cards(rules):
    margins = []
    for seed in range(3):
        for _, view, _ in played_record(rules, seed).decisions():
            knocks = np.flatnonzero(view.action_mask()[KNOCK:STOCK]) + KNOCK
            tables = kernel_input(view)[0]
            least = bounds_of(tables, np.zeros_like(knocks), knocks).least * tables["board"]["multiplier"][0]
            for knock, bound in zip(knocks.tolist(), least.tolist(), strict=True):
                deal = view.sample_deal(knock)
                seat = deal.to_move
                deal.play(knock)
                margins.append(deal.result.points[seat] - deal.result.points[1 - seat] - bound)
    assert len(margins) > 10
    assert min(margins) >= 0
