"""Games of other sizes, through views, encodings, players and pictures."""

import json
import random

import numpy as np
import pytest
import slow_gin
from game_support import (
    SCRIPTED,
    any_size,
    deck_of,
    house,
    plane,
    played,
    random_actions,
    some_views,
    unseen,
    waste_turn,
)

from agents.players.search import Search
from gin_env import (
    PRESETS,
    Deal,
    Match,
    Rules,
    Scripted,
    Showdown,
    TwoSeatEnv,
    View,
    as_rules,
    encode,
    encoding,
    melds_to_show,
)
from gin_env.encodings.batching import KernelEncoding
from gin_env.engine.scoring import most_points
from gin_env.game.view import kernel_input
from gin_env.render.table import opponent_cards, render_rgb
from gin_env.rules import FULL_SIZE_PRESETS

TINY_DECK = "As 2s 4d Ac 2c 4c 3d 3s 3c Ad 2d 4s"


@pytest.fixture(scope="module")
def views():
    return list(some_views(0, 60, every=23, rules=any_size))


def test_the_small_presets():
    assert PRESETS["seven_card"] == as_rules("eaai(hand_size=7)")
    assert PRESETS["tiny"] == as_rules(
        "five_deals(hand_size=3, ranks=4, suits=3, knock_limit=3, opening='free', layoffs=False, gin_bonus=5, "
        "undercut_bonus=5, wall=2, max_turns=4, deals=2)"
    )
    assert sorted(Deal("tiny", seed=1).deck) == sorted(TINY_DECK.split())
    assert most_points(PRESETS["tiny"], False) == 4 + 4 + 4 + 5


def test_full_size_rules_are_never_named_after_a_small_preset():
    like_tiny = PRESETS["tiny"].changed({"hand_size": 10, "ranks": 13, "suits": 4, "max_turns": 100})
    assert like_tiny.nearest_preset == "five_deals"
    assert list(FULL_SIZE_PRESETS) == ["five_deals", "classic", "standard", "oklahoma", "eaai"]


def test_a_deal_washes_at_its_own_wall_or_last_turn():
    for rules, turns, reason in (("tiny", 3, "stock"), ("tiny(wall=0)", 4, "turns"), ("eaai(wall=0)", 31, "stock")):
        deal = Deal(rules, seed=0)
        for _ in range(turns):
            waste_turn(deal)
        assert deal.result.wash_reason == reason


def test_cards_outside_the_deck_do_not_decide_which_melds_are_shown():
    """The seven of hearts in the run would let 8h be laid off, but only if there is an 8h."""
    hand, rules = "4h 5h 6h 7h 7s 7c 7d", house("seven_card", ranks=7, opening="stock")
    deal = played(
        Deal(rules, deck=[*hand.split(), *(card for card in slow_gin.deck(rules) if card not in hand)]), "stock"
    )
    deal.play("knock " + deal.view(0).moves[-1].split()[1])
    assert deal.result.melds[0] == melds_to_show(hand, rules=rules) == (("7s", "7c", "7d"), ("4h", "5h", "6h", "7h"))
    assert melds_to_show(hand) == (("7s", "7c", "7d", "7h"), ("4h", "5h", "6h"))


def test_cards_outside_the_deck_are_refused():
    with pytest.raises(ValueError, match="5s is not in the 12-card deck"):
        Deal("tiny", deck=TINY_DECK.replace("4s", "5s"))
    with pytest.raises(ValueError, match="a deck has 12 cards, not 11; missing 4s"):
        Match("tiny", decks=[TINY_DECK[:-3]])
    with pytest.raises(ValueError, match="Ah is not in the 12-card deck"):
        View.from_moves("tiny", "As 2s 3s", "Ah", True)
    with pytest.raises(ValueError, match="the 3 cards dealt, not 4"):
        View.from_moves("tiny", "As 2s 3s 4s", "Ac", True)
    for first, moves in ((True, ["stock Kh"]), (False, ["stock", "discard Kh"])):
        with pytest.raises(ValueError, match="Kh is not in the deck"):
            View.from_moves("tiny", "As 2s 3s", "Ac", first, moves)


def test_views_survive_json_and_give_deals_that_fit(views):
    for view in views:
        assert View.from_dict(view.to_dict()) == view
        assert view.sample_deal(1).view(0 if view.first else 1) == view


def test_a_view_stored_without_the_size_is_full_size():
    view = Deal("eaai", seed=3).view(0)
    stored = view.to_dict()
    for name in ("hand_size", "ranks", "suits", "wall", "max_turns"):
        del stored["rules"][name]
    assert View.from_dict(stored) == view


def test_json_whose_whole_numbers_became_floats_reads_the_same():
    match = played(Match("tiny", decks=[TINY_DECK]), "stock", "knock 4d")
    for kind, thing in ((View, match.view(0)), (Showdown, match.showdown(1)), (Rules, match.rules)):
        assert kind.from_dict(json.loads(json.dumps(thing.to_dict()), parse_int=float)) == thing
    assert as_rules('{"gin_bonus": 20.0}') == as_rules("five_deals(gin_bonus=20.0)") == Rules(gin_bonus=20)
    with pytest.raises(TypeError, match="scores must be a whole number"):
        View.from_dict(match.view(0).to_dict() | {"scores": [0.5, 0]})


@pytest.mark.parametrize("name", ["planes", "history", "features"])
def test_observations_stay_inside_their_space(name, views):
    space = encoding(name).space()
    widest = Deal("classic(hand_size=3, wall=0)", seed=0)
    extremes = [widest.view(0)]
    while widest.result is None:
        waste_turn(widest)
    assert len(widest.view(0).pile) == 46
    for view in (*views, *extremes, widest.view(0)):
        assert encode(view, name) in space, view


def test_only_cards_of_the_deck_are_unseen(views):
    for view in views:
        assert np.array_equal(encoding("planes").get(encode(view), "unseen"), plane(unseen(view)))


def test_what_only_knows_the_full_size_refuses_others_by_name():
    planes = encoding("planes")
    strict = KernelEncoding("strict-v1", list(planes.fields.values()), *planes.stages, least_hand=10)
    strict.check_rules(PRESETS["oklahoma"])
    assert np.array_equal(strict.batch(*kernel_input(Deal(seed=0).view(0)))[0], encode(Deal(seed=0).view(0)))
    for change in ("hand_size=9", "ranks=12", "suits=3", "wall=0", "max_turns=99"):
        rules = as_rules(f"eaai({change})")
        with pytest.raises(ValueError, match=f"strict-v1 only knows the full-size game.* have {change}$"):
            strict.check_rules(rules)
        with pytest.raises(ValueError, match="does not know a game of this size"):
            strict.batch(*kernel_input(Deal(rules).view(0)))


@pytest.mark.parametrize("name", SCRIPTED)
def test_scripted_players_move_legally(name, views):
    player = Scripted(name)
    assert all(view.action_mask()[player.act(view)] for view in views if view.to_move)


def test_the_opponent_is_drawn_with_the_cards_that_it_holds(views):
    for view in views:
        drawn = view.phase == "discard" and not view.to_move
        assert len(opponent_cards(view)) == view.rules.hand_size + drawn
    assert render_rgb(random.Random(0).choice(views)).shape == (480, 640, 3)


def test_a_big_gin_needs_one_card_more_than_the_hand():
    rules = house("seven_card", big_gin_bonus=31, opening="stock")
    deal = Deal(rules, deck=deck_of("As 2s 3s 4s 9c 9d 9h", "Ac 3c 5c 7c Ad 3d 5d", "5s"))
    assert played(deal, "stock", "big gin").result.points == (25 + 31, 0)


def test_search_moves_legally(views):
    player = Search(rollouts=10)
    assert all(view.action_mask()[player.act(view)] for view in views if view.to_move)


def test_every_step_of_an_environment_stays_inside_its_space():
    rng, actions = random.Random(1), np.random.default_rng(1)
    hidden = encoding("privileged").space()
    for name in ("planes", "history", "features") * 4:
        envs = TwoSeatEnv(16, any_size(rng), observation=name, episode="match", privileged=True, on_illegal="raise")
        step, space = envs.reset(seed=0), encoding(name).space()
        for _ in range(60):
            assert ((space.low <= step.observation) & (step.observation <= space.high)).all(), envs
            assert ((hidden.low <= step.privileged) & (step.privileged <= hidden.high)).all(), envs
            step = envs.step(random_actions(step.action_mask, actions))
