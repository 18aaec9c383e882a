"""The rules of one deal."""

import collections

import numpy as np
import pytest
from game_support import DEFENDER, GIN, KNOCKER, deck_of, house, knocked, played, waste_turn
from slow_gin import CARDS

from gin_env import Deal, IllegalMove, move_text, parse_move

JUNK = "As 3s 5s 7s 9s Ad 3d 7d Jd Qc"


def dealt(rules, first=KNOCKER, second=DEFENDER, top="Qh Kh"):
    return Deal(rules, deck=deck_of(first, second, top))


def knocks(deal):
    return [move for move in deal.legal_moves() if move.startswith("knock")]


def test_actions_are_numbered_by_suit_then_rank():
    texts = {0: "discard As", 13: "discard Ac", 38: "discard Kd", 51: "discard Kh", 52: "knock As", 71: "knock 7c"}
    texts |= {104: "stock", 105: "upcard", 106: "pass", 107: "big gin"}
    assert {action: move_text(action) for action in texts} == texts
    assert [parse_move(move_text(action)) for action in range(108)] == list(range(108))


def test_the_free_opening_gives_the_turned_card_or_the_stock():
    deal = dealt("five_deals")
    assert (deal.to_move, deal.legal_moves()) == (0, ["stock", "upcard"])
    assert (deal.view(0).upcard, deal.view(0).stock_size) == ("Qh", 31)


def test_the_stock_opening_turns_no_card():
    deal = dealt("classic")
    assert (deal.legal_moves(), deal.view(0).upcard, deal.view(0).stock_size) == (["stock"], None, 32)
    assert "Qh" in played(deal, "stock").view(0).hand
    assert played(deal, "discard Qh").legal_moves() == ["stock", "upcard"]


def test_after_two_passes_the_first_mover_must_draw_from_the_stock():
    deal = dealt("standard")
    for seat in (0, 1):
        assert (deal.to_move, deal.legal_moves()) == (seat, ["upcard", "pass"])
        deal.play("pass")
    assert (deal.to_move, deal.legal_moves()) == (0, ["stock"])


@pytest.mark.parametrize(("moves", "seat"), [(["upcard", "discard 5d"], 1), (["pass", "upcard", "discard 9d"], 0)])
def test_whoever_takes_the_offered_card_has_had_a_turn(moves, seat):
    deal = played(dealt("standard"), *moves)
    assert (deal.to_move, deal.legal_moves()) == (seat, ["stock", "upcard"])


def test_the_card_just_taken_from_the_pile_may_not_be_thrown_until_the_next_turn():
    deal = played(dealt("five_deals"), "upcard")
    assert not {"discard Qh", "knock Qh"} & set(deal.legal_moves())
    deal.play("discard 5d")
    waste_turn(deal)
    assert "discard Qh" in played(deal, "stock").legal_moves()


@pytest.mark.parametrize(
    ("limit", "allowed"), [(10, ["knock 5d", "knock Kh"]), (9, ["knock Kh"]), (5, ["knock Kh"]), (4, [])]
)
def test_a_knock_needs_deadwood_at_or_under_the_limit_after_its_discard(limit, allowed):
    assert knocks(played(dealt(house("five_deals", knock_limit=limit)), "stock")) == allowed


def test_nobody_has_to_knock():
    assert played(dealt("five_deals", GIN), "stock", "discard Kh").result is None


def test_without_layoffs_the_defender_keeps_every_loose_card():
    result = knocked("five_deals").result
    assert (result.outcome, result.knocker, result.deadwood, result.points) == ("knock", 0, (5, 30), (25, 0))
    assert result.layoffs == ()
    assert [set(hand) for hand in result.hands] == [set(KNOCKER.split()), set(DEFENDER.split())]
    assert result.melds[1] == (("As", "2s", "3s"), ("Ks", "Kc", "Kd"))


def test_gin_pays_its_bonus_and_allows_no_layoff():
    result = knocked(house("standard", gin_bonus=20), GIN).result
    assert (result.outcome, result.layoffs, result.points) == ("gin", (), (30 + 20, 0))


def test_gin_cannot_be_undercut():
    result = knocked("standard", GIN, "Ks Kd Kc As 2s 3s 4s 5d 6d 7d").result
    assert (result.outcome, result.deadwood, result.points) == ("gin", (0, 0), (25, 0))


@pytest.mark.parametrize(
    ("loose", "outcome", "points"), [("6s", "knock", (1, 0)), ("5s", "undercut", (0, 15)), ("Ad", "undercut", (0, 19))]
)
def test_equal_or_lower_deadwood_undercuts(loose, outcome, points):
    result = knocked(house("eaai", undercut_bonus=15), KNOCKER, f"Ks Kd Kc As 2s 3s Js Jc Jd {loose}").result
    assert (result.outcome, result.knocker, result.points) == (outcome, 0, points)


def test_laying_off_every_card_is_an_undercut_and_no_gin():
    result = knocked(house("eaai", gin_bonus=99), KNOCKER, "Ks Kd Kc As 2s 3s Js Jc Jd 6h").result
    assert (result.outcome, result.points) == ("undercut", (0, 30))


def test_big_gin_pays_its_own_bonus_in_place_of_gins_and_discards_nothing():
    deal = played(dealt("standard", GIN, top="6c"), "upcard")
    assert {"big gin", "knock 2c"} <= set(deal.legal_moves())
    result = played(deal, "big gin").result
    assert (result.outcome, result.points, result.layoffs, len(result.hands[0])) == ("big gin", (30 + 31, 0), (), 11)


def test_big_gin_needs_its_rule_and_all_eleven_cards():
    assert "big gin" not in played(dealt("eaai", GIN, top="6c"), "upcard").legal_moves()
    assert "big gin" not in played(dealt("standard", GIN), "upcard").legal_moves()
    assert "big gin" in played(dealt(house("eaai", big_gin_bonus=0), GIN, top="6c"), "upcard").legal_moves()


@pytest.mark.parametrize(("turned", "limit"), [("Ah", 0), ("2h", 2), ("9c", 9), ("Th", 10), ("Qh", 10)])
def test_in_oklahoma_the_turned_card_sets_the_limit_for_the_whole_deal(turned, limit):
    deal = dealt("oklahoma", top=turned)
    waste_turn(deal)
    assert deal.view(0).knock_limit == deal.view(1).knock_limit == limit


def test_a_turned_ace_allows_only_gin():
    one_point = KNOCKER.replace("5d", "Ad")
    assert knocks(played(dealt("oklahoma", one_point, top="Ah Kh"), "pass", "pass", "stock")) == []
    assert knocked("oklahoma", GIN, turned="Ah").result.outcome == "gin"


def test_a_turned_spade_doubles_the_points_with_their_bonus():
    assert knocked("oklahoma", turned="Qs").result.points == (28, 0)
    assert knocked("oklahoma", GIN, turned="Qs").result.points == (110, 0)
    assert knocked("oklahoma", KNOCKER, "Ks Kd Kc As 2s 3s Js Jc Jd Ad", turned="9s").result.points == (0, 58)
    assert (dealt("oklahoma", top="Qs").view(1).multiplier, dealt("oklahoma").view(1).multiplier) == (2, 1)


def test_spades_double_only_under_that_rule():
    assert knocked("standard", turned="Qs").result.points == knocked("oklahoma", turned="Qh").result.points == (14, 0)


@pytest.mark.parametrize(("rules", "turns"), [("five_deals", 29), ("classic", 30), ("standard", 29)])
def test_a_discard_that_leaves_two_stock_cards_is_a_wash(rules, turns):
    deal = dealt(rules)
    for _ in range(turns):
        assert deal.result is None
        waste_turn(deal)
    result = deal.result
    assert (result.outcome, result.knocker, result.points, result.wash_reason) == ("wash", None, (0, 0), "stock")
    assert (deal.view(0).stock_size, deal.to_move, deal.legal_moves()) == (2, None, [])


def test_a_knock_that_leaves_two_stock_cards_stands():
    deal = dealt("five_deals")
    for _ in range(28):
        waste_turn(deal)
    deal.play("stock")
    assert played(deal, f"knock {deal.deck[-3]}").result.points == (25, 0)


def pass_cards_round(deal, turns):
    """Each seat takes the upcard and throws its spare card, so the stock never shrinks."""
    spare = ["As", "5d"]
    for _ in range(turns):
        seat, upcard = deal.to_move, deal.view(0).upcard
        played(deal, "upcard", f"discard {spare[seat]}")
        spare[seat] = upcard
    return spare


def test_a_deal_is_a_wash_after_100_turns_and_a_pass_is_no_turn():
    deal = dealt("standard", JUNK, KNOCKER)
    waste_turn(deal)
    pass_cards_round(deal, 99)
    assert (deal.result.outcome, deal.result.wash_reason, len(deal.moves)) == ("wash", "turns", 202)


def test_a_knock_on_the_100th_turn_stands():
    deal = dealt("five_deals", JUNK, KNOCKER)
    spare = pass_cards_round(deal, 99)
    assert played(deal, "upcard", f"knock {spare[1]}").result.outcome == "knock"


@pytest.mark.parametrize("move", ["stock", "pass", "big gin", "discard Ks", "knock Tc", "discard Zz", "fold", 108, -1])
def test_an_illegal_move_changes_nothing(move):
    deal = played(dealt("standard"), "pass", "pass", "stock")
    before = deal.view(0), deal.view(1)
    with pytest.raises(IllegalMove):
        deal.play(move)
    assert (deal.view(0), deal.view(1)) == before
    assert played(deal, "knock Kh").result.points == (14, 0)


def test_a_refusal_names_the_move_the_phase_and_the_alternatives():
    with pytest.raises(IllegalMove, match=r"cannot play 'pass' in the draw phase; legal moves: stock, upcard$"):
        dealt("five_deals").play("pass")


def test_nothing_can_be_played_after_the_end():
    with pytest.raises(IllegalMove, match="the deal is over"):
        knocked("standard").play("stock")


def test_a_move_is_a_text_or_any_kind_of_integer():
    games = [played(dealt("five_deals"), move) for move in ("stock", " STOCK\r\n", 104, np.uint8(104), np.array(104))]
    assert {game.moves for game in games} == {("stock",)}


def test_a_seed_gives_one_deck_whatever_the_rules():
    assert Deal("eaai", seed=7).deck == Deal("classic", seed=7).deck != Deal("eaai", seed=8).deck
    assert Deal().deck != Deal().deck


def test_every_card_is_as_likely_in_every_place():
    counts = collections.Counter(spot for seed in range(2600) for spot in enumerate(Deal(seed=seed).deck))
    chi_square = sum((counts[place, card] - 50) ** 2 / 50 for place in range(52) for card in CARDS)
    assert abs(chi_square - 52 * 51) < 4 * 74  # its mean, and four standard deviations


def test_a_deal_prints_readably():
    assert repr(dealt("eaai")) == "<Deal eaai: seat 0 to move after 0 moves>"
    assert "seat 0: Ts 2c 3c 4c Tc 5d Td 7h 8h 9h" in str(dealt("eaai"))
    assert "after laying off 5h 6h; points 14-0" in str(knocked("eaai"))
