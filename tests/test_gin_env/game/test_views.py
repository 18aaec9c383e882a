"""What a seat knows, from the table or from a list of moves, and the deals that fit it."""

import collections

import numpy as np
import pytest
from game_support import DEFENDER, GIN, KNOCKER, deck_of, played, positions, some_views, unseen

from gin_env import Deal, IllegalMove, Match, Scripted, View, encode, move_text

MOVES = ["pass", "pass", "stock", "discard 2h", "stock 7c"]


def told(match, seat):
    """The view that a player at a real table would build."""
    view = match.view(seat)
    hand = match.deck[:10] if view.first else match.deck[10:20]
    turned = None if match.rules.opening == "stock" else match.deck[20]
    standing = view.scores, view.deals_won, view.deal_index
    return View.from_moves(match.rules, hand, turned, view.first, view.moves, *standing)


def test_a_view_has_what_the_seat_has_seen():
    deal = played(Deal("eaai", deck=deck_of(KNOCKER, DEFENDER, "Qh Kh 7c")), "upcard", "discard 5d", "stock")
    view = played(deal, "discard 9d", "stock").view(1)
    assert view.hand == ("As", "2s", "3s", "Ks", "Qc", "Kc", "Kd", "5h", "6h", "Kh")
    assert (view.pile, view.upcard, view.stock_size, view.opponent_known) == (("5d", "9d"), "9d", 29, ("Qh",))
    assert view.moves == ("upcard", "discard 5d", "stock Kh", "discard 9d", "stock")
    assert (view.phase, view.first, view.to_move, view.legal_moves()) == ("discard", False, False, [])
    assert deal.view(0).moves[2:] == ("stock", "discard 9d", "stock 7c")


def test_the_mask_and_the_legal_moves_say_the_same():
    for view in some_views(0, 3):
        mask = view.action_mask()
        assert (mask.dtype, mask.shape, mask.any()) == (bool, (108,), view.to_move)
        assert [move_text(action) for action in np.flatnonzero(mask)] == view.legal_moves()


def test_a_view_never_changes():
    deal = Deal(seed=0)
    view = deal.view(0)
    deal.play("stock")
    view.action_mask()[:] = True
    with pytest.raises(AttributeError):
        view.hand = ()
    assert view == Deal(seed=0).view(0) != deal.view(0)
    assert view.legal_moves() == ["stock", "upcard"] and len({view, Deal(seed=0).view(0)}) == 1


def test_a_view_from_moves_equals_the_tables_own():
    for count, match in enumerate(positions(1, 20)):
        if count % 9 == 0:
            seat = count // 9 % 2
            view, rebuilt = match.view(seat), told(match, seat)
            assert rebuilt == view and rebuilt.legal_moves() == view.legal_moves()
            for name in ("planes", "history", "features"):
                assert np.array_equal(encode(rebuilt, name), encode(view, name))


def test_a_view_from_moves_follows_a_deal_to_its_end():
    player, endings = Scripted("simple"), set()
    for seed in range(20):
        deal = Deal("standard", seed=seed)
        while deal.result is None:
            deal.play(player.act(deal.view(deal.to_move)))
        endings.add(deal.result.knocker)
        assert told(deal, 0) == deal.view(0) and told(deal, 0).phase == "over"
    assert endings == {0, 1}


def test_the_opponents_big_gin_is_taken_on_trust():
    deal = played(Deal("standard", deck=deck_of(GIN, DEFENDER, "6c")), "upcard", "big gin")
    assert told(deal, 1) == deal.view(1)


def test_a_sampled_deal_fits_the_view():
    for seed, view in enumerate(some_views(2, 15, every=11)):
        deal = view.sample_deal(seed)
        assert deal.view(0 if view.first else 1) == view
        assert played(Deal(view.rules, deck=deal.deck), *deal.moves).view(0).hand == deal.view(0).hand


def test_sampling_follows_its_seed_and_favours_no_unseen_card():
    view = View.from_moves("eaai", KNOCKER, "Qh", False, ["upcard", "discard 2h", "stock 7c", "discard 7c", "stock"])
    assert view.sample_deal(3).deck == view.sample_deal(3).deck != view.sample_deal(4).deck
    held = collections.Counter(card for seed in range(380) for card in view.sample_deal(seed).view(0).hand)
    assert held.pop("Qh") == 380 and set(held) == set(unseen(view))
    assert all(60 < times < 140 for times in held.values())  # 10 of 38 cards: 100 times, give or take 9


def test_a_finished_deal_cannot_be_sampled():
    with pytest.raises(ValueError, match="over"):
        View.from_moves("five_deals", KNOCKER, "Qh", True, ["stock Kh", "knock Kh"]).sample_deal()


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["stock"], "move 1 .* legal moves: upcard, pass"),
        (["pass", "pass", "upcard"], "move 3 .* legal moves: stock$"),
        (["pass", "pass", "stock 7c"], "move 3 .* the opponent's draw is hidden"),
        ([*MOVES[:4], "stock"], "move 5 .* own stock draws name their card"),
        ([*MOVES[:4], "stock 2h"], "2h is already known to be elsewhere"),
        ([*MOVES[:4], "stock Tc"], "Tc is already known to be elsewhere"),
        ([*MOVES[:3], "discard Tc"], "Tc is already known to be elsewhere"),
        ([*MOVES[:3], "discard Qh"], "Qh is already known to be elsewhere"),
        ([*MOVES[:3], "stock"], "the opponent has drawn, and must discard or knock$"),
        ([*MOVES[:3], "big gin"], "no big gin"),
        (["upcard", "discard Qh"], "Qh was just taken"),
        (["upcard", "discard 2h", "stock Qh"], "Qh is already known to be elsewhere"),
        ([*MOVES, "discard Ks"], "move 6 .* cannot play 'discard Ks'"),
        ([*MOVES, "knock Tc"], "move 6 .* cannot play 'knock Tc'"),
        ([*MOVES, "knock 7c", "stock"], "move 7 .* the deal is over"),
        (["pass", "fold"], "move 2 .* unknown move"),
        ([*MOVES[:4], "stock 1c"], "unknown card"),
    ],
)
def test_an_impossible_move_list_is_refused(moves, cause):
    with pytest.raises(IllegalMove, match=cause):
        View.from_moves("eaai", KNOCKER, "Qh", False, moves)


def test_an_opponent_whose_whole_hand_is_known_is_held_to_the_rules():
    taken = ["Ks", "Qc", "Jd", "9s", "8c", "7d", "6s", "5c", "4d", "3s"]
    thrown = ["Ah", "2h", "3h", "4h", "5h", "6h", "Th", "Jh", "Qh", "Kh"]
    moves = [
        move
        for card, other in zip(taken, thrown, strict=True)
        for move in (f"stock {card}", f"discard {card}", "upcard", f"discard {other}")
    ]
    assert set(View.from_moves("classic", KNOCKER, None, True, moves).opponent_known) == set(taken)
    with pytest.raises(IllegalMove, match="cannot play 'knock Kh'"):
        View.from_moves("classic", KNOCKER, None, True, [*moves[:-1], "knock Kh"])
    with pytest.raises(IllegalMove, match="whole hand is known"):
        View.from_moves("classic", KNOCKER, None, True, [*moves, "stock As", "discard As", "upcard", "discard Ad"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hand": "As 2s"}, "10 cards dealt, not 2"),
        ({"upcard": "Tc"}, "repeated card Tc"),
        ({"upcard": None}, "must be the first turned card"),
        ({"rules": "classic"}, "upcard must be None"),
        ({"first": 0}, "first must be true or false"),
        ({"moves": "pass"}, "moves must be a list"),
        ({"moves": [None]}, "move 1 must be a text or an action"),
        ({"scores": (100, 0)}, "scores must be from 0 to 99"),
        ({"deals_won": 3}, "deals_won must be a pair"),
        ({"rules": "five_deals", "deals_won": (6, 0)}, "deals_won must be from 0 to 5"),
        ({"deal_index": 200}, "deal_index must be from 0 to 199"),
    ],
)
def test_an_impossible_start_is_refused(changes, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        View.from_moves(**{"rules": "eaai", "hand": KNOCKER, "upcard": "Qh", "first": True} | changes)


def test_a_view_prints_readably():
    assert repr(Match("eaai", decks=[deck_of(KNOCKER, DEFENDER, "Qh")]).view(0)) == (
        "<View eaai, deal 1, offer phase: hand Ts 2c 3c 4c Tc 5d Td 7h 8h 9h, upcard Qh, stock 31, scores (0, 0)>"
    )
