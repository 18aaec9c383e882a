"""How deals add up to a match."""

import itertools
import random

import pytest
import slow_gin
from game_support import DEFENDER, KNOCKER, deck_of, house, played, random_rules, waste_turn

from gin_env import IllegalMove, Match, Scripted, score_match

QUICK = deck_of(KNOCKER, DEFENDER, "Qh Kh")
KNOCK = ("pass", "pass", "stock", "knock Kh")


def sheet(rules, deals):
    result = score_match(rules, deals)
    return result.finished, result.totals, result.winner


def wash(match):
    deals = len(match.deals)
    while len(match.deals) == deals:
        waste_turn(match)


def test_an_unfinished_match_has_no_bonus_and_no_winner():
    assert sheet("standard", [(99, 0), (0, 26)]) == (False, (99, 26), None)
    assert sheet("standard", []) == (False, (0, 0), None)


def test_reaching_the_target_exactly_earns_the_game_bonus_and_each_deal_won_a_box():
    assert sheet("standard", [(60, 0), (0, 5), (0, 0), (40, 0)]) == (True, (100 + 100 + 50, 5 + 25), 0)


def test_a_shutout_doubles_only_the_game_bonus_and_only_under_that_rule():
    assert sheet("standard", [(0, 60), (0, 0), (0, 45)]) == (True, (0, 105 + 200 + 50), 1)
    assert sheet("classic", [(0, 60), (0, 0), (0, 45)]) == (True, (0, 105 + 100 + 50), 1)


def test_boxes_can_beat_the_player_who_reached_the_target():
    assert sheet("classic", [(0, 10)] * 7 + [(100, 0)]) == (True, (225, 245), 1)


def test_equal_totals_are_a_draw():
    assert sheet("classic", [(0, 20)] * 4 + [(0, 19)] + [(0, 0), (100, 0)])[1] == (225, 224)
    assert sheet("classic", [(0, 10)] * 7 + [(120, 0)]) == (True, (245, 245), None)


def test_a_wash_counts_as_one_of_a_fixed_number_of_deals():
    assert sheet("five_deals", [(0, 0)] * 4 + [(0, 3)]) == (True, (0, 3), 1)
    assert sheet(house("five_deals", box_bonus=10), [(9, 0), (0, 1), (0, 1), (0, 0), (0, 0)]) == (True, (19, 22), 1)


def test_a_match_to_a_target_stops_after_200_deals_with_boxes_but_no_game_bonus():
    assert sheet("standard", [(7, 0)] + [(0, 0)] * 198)[0] is False
    assert sheet("standard", [(7, 0)] + [(0, 0)] * 199) == (True, (7 + 25, 0), 0)
    assert sheet("standard", [(0, 0)] * 199 + [(100, 0)]) == (True, (100 + 200 + 25, 0), 0)


def test_a_fixed_number_of_deals_may_pass_200():
    assert [sheet(house("five_deals", deals=201), [(1, 0)] * n)[0] for n in (200, 201)] == [False, True]


def test_a_played_match_stops_after_200_deals():
    match = Match(house("eaai", target=100_000), decks=itertools.repeat(QUICK))
    while match.result is None:
        played(match, *KNOCK)
    assert (len(match.deals), match.result.totals, match.result.winner) == (200, (1400, 1400), None)


def test_spades_double_no_match_bonus():
    match = played(Match(house("oklahoma", target=28), decks=[deck_of(KNOCKER, DEFENDER, "Qs Kh")]), *KNOCK)
    assert (match.scores, match.result.totals) == ((28, 0), (28 + 200 + 25, 0))


def test_scoring_equals_the_slow_version():
    rng = random.Random(0)
    for _ in range(300):
        rules, deals, expected = random_rules(rng), [], (False,)
        while not expected[0]:
            deals.append(rng.choice([(0, 0), (rng.randint(1, 40), 0), (0, rng.randint(1, 40))]))
            expected = slow_gin.score_match(rules, deals)
            assert sheet(rules, deals) == expected, (rules, deals)


@pytest.mark.parametrize("first", [0, 1])
def test_the_first_mover_alternates_and_gets_the_decks_first_ten_cards(first):
    match = Match("eaai", decks=[QUICK] * 3, first=first)
    for deal in range(3):
        seat = (first + deal) % 2
        assert match.to_move == seat and match.view(seat).first and set(match.view(seat).hand) == set(KNOCKER.split())
        assert played(match, *KNOCK).deals[-1].points[seat] == 14
    assert (match.view(first).scores, match.view(first).deals_won, match.view(0).deal_index) == ((28, 14), (2, 1), 3)
    assert match.view(1 - first).scores == (14, 28)


@pytest.mark.parametrize(("rules", "then"), [("eaai", 0), ("five_deals", 1)])
def test_after_a_wash_the_first_mover_stays_only_in_a_match_to_a_target(rules, then):
    match = Match(rules, seed=0)
    wash(match)
    assert match.to_move == then


def test_an_undercut_worth_nothing_is_no_wash_and_earns_no_box():
    tie = deck_of(KNOCKER, "Ks Kd Kc As 2s 3s Js Jc Jd 5s", "Qh Kh")
    match = played(Match(house("standard", undercut_bonus=0), decks=[tie]), *KNOCK)
    assert (match.deals[0].outcome, match.to_move, match.view(0).deals_won) == ("undercut", 1, (0, 0))


def test_a_seed_deals_the_same_decks_whatever_is_played():
    decks = []
    for player in (Scripted("simple"), Scripted("random")):
        match = Match(seed=3)
        while match.result is None:
            match.play(player.act(match.view(match.to_move)))
        decks.append([deal.deck for deal in match.deals])
    assert decks[0] == decks[1] and len(set(decks[0])) == 5


def test_given_decks_come_first_and_then_the_seeds():
    match, seeded = Match("eaai", seed=3, decks=[QUICK]), Match("eaai", seed=3)
    wash(seeded)
    assert played(match, *KNOCK).deck == seeded.deck


def test_a_finished_match_takes_no_move_and_prints_its_result():
    match = played(Match(house("eaai", target=14), decks=[QUICK, QUICK[::-1]]), *KNOCK)
    assert (match.to_move, match.legal_moves(), match.deck) == (None, [], tuple(QUICK))
    assert match.result == score_match(match.rules, [(14, 0)])
    assert repr(match) == "<Match eaai with target=14: won by seat 0, totals 14-0>"
    with pytest.raises(IllegalMove, match="over"):
        match.play("pass")


@pytest.mark.parametrize(
    ("deals", "cause"),
    [
        ([(100, 0), (0, 1)], "ended with deal 1"),
        (itertools.repeat((0, 0)), "ended with deal 200"),
        ([(3, 4)], "only one seat scores"),
        ([(-1, 0)], "deal 1 must be from 0"),
        ([(1, 0), 7], "deal 2 must be a pair"),
        ([(1.5, 0)], "whole number"),
        (7, "list of pairs"),
    ],
)
def test_an_impossible_score_sheet_is_refused(deals, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        score_match("eaai", deals)
