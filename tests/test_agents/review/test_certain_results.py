"""Where the rules make a result certain, the values agree with it."""

import numpy as np
import pytest
from table_support import played_record

from agents.players.pretrained import PretrainedV3
from agents.review import move_costs, move_values
from agents.review.bounds import bounds_of
from gin_env import Deal, Match, Scripted, View, deadwood, parse_move
from gin_env.game.view import kernel_input
from gin_env.moves import BIG_GIN, KNOCK, STOCK, UPCARD, WAYS_OUT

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


@pytest.mark.parametrize("rules", ["eaai(gin_bonus=0)", "eaai(gin_bonus=0, knock_limit=0)"])
def test_gin_is_not_passed_up_for_an_undercut(rules):
    costs, gin = move_costs(early_gin(rules)), parse_move("knock 7c")
    assert (costs.advised, costs.points[gin]) == (gin, 0)


def test_waiting_may_gain_the_larger_bonus_of_big_gin():
    deal, agent = Deal("standard(big_gin_bonus=100)", seed=1423), PretrainedV3()
    while deal.result is None:
        view = deal.view(deal.to_move)
        gin = agent.act(view)
        deal.play(gin)
    assert deal.result.outcome == "gin"
    assert 0 < move_costs(view).points[gin] < 75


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
def test_every_knock_pays_within_its_bounds_whatever_the_hidden_cards(rules):
    margins = []
    for seed in range(3):
        for _, view, _ in played_record(rules, seed).decisions():
            knocks = np.flatnonzero(view.action_mask()[KNOCK:STOCK]) + KNOCK
            bounds = bounds_of(view.rules, kernel_input(view)[0], np.zeros_like(knocks), knocks)
            for knock, least, most in zip(knocks.tolist(), bounds.least, bounds.most, strict=True):
                deal = view.sample_deal(knock)
                seat = deal.to_move
                deal.play(knock)
                paid = (deal.result.points[seat] - deal.result.points[1 - seat]) / view.multiplier
                margins += [paid - least, most - paid]
    assert len(margins) > 20
    assert min(margins) >= 0


def after_feeding(hand, fed, last_draw, scores=(0, 0)):
    """The last deal of five, in which the opponent has taken each of these cards as it was drawn and thrown."""
    moves, given_up = [], "Ks Kc Kd Qs Qc Js Jc Ts Tc 9s"
    for card, thrown in zip(fed.split(), given_up.split(), strict=False):
        moves += [f"stock {card}", f"discard {card}", "upcard", f"discard {thrown}"]
    return View.from_moves("five_deals", hand, "9c", True, [*moves, f"stock {last_draw}"], scores=scores, deal_index=4)


@pytest.mark.parametrize(("behind", "can_win"), [(56, True), (58, False)])
def test_gin_pays_no_more_than_the_opponent_can_have(behind, can_win):
    view = after_feeding("As 8c 8d 8h Td Jd Qd Jh Qh Kh", "2s 3s 7s Ac 7c 3d 4h 7h", "Th", scores=(0, behind))
    gin = parse_move("knock As")
    assert 25 < move_values(view)[gin] <= 25 + 13 + 10 + 9  # The known deadwood, and the two dearest unseen cards.
    assert (move_values(view, "match")[gin] > 0) == can_win


def test_a_knock_is_undercut_if_the_opponents_known_hand_has_less_deadwood():
    view = after_feeding("8s 8c 8d Td Jd Qd Jh Qh Kh 6c", "2s 3s 4s 7s 7c 7h 2h 3h 4h Ad", "9h")
    knock = parse_move("knock 9h")
    assert move_values(view)[knock] <= 1 - 6 - view.rules.undercut_bonus
    assert move_values(view, "match")[knock] == 0


def test_no_move_wins_a_match_that_is_out_of_reach():
    rules, hand = "seven_card(deals=2, gin_bonus=10, undercut_bonus=10)", "As 2s 3s Kc Kd Kh 9d"
    view = View.from_moves(rules, hand, "4s", True, ["upcard"], scores=(0, 81), deal_index=1)
    assert np.nanmax(move_values(view, "match")) == 0


@pytest.mark.parametrize("goal", ["deal", "match"])
@pytest.mark.parametrize("rules", ["five_deals", "oklahoma", "seven_card"])
def test_an_upcard_that_lets_the_mover_go_out_is_worth_what_follows_it(rules, goal):
    checked = 0
    for seed in range(4):
        for _, view, _ in played_record(rules, seed).decisions():
            if view.action_mask()[UPCARD] and deadwood(view.hand) > view.knock_limit:
                later = move_values(view.after("upcard"), goal)
                if np.isfinite(later[WAYS_OUT]).any():
                    value = move_values(view, goal)[UPCARD]
                    assert np.nanmax(later[WAYS_OUT]) - 1e-3 <= value <= np.nanmax(later) + 1e-3
                    checked += 1
    assert checked > 3
