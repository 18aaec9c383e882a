"""The hand model, and the columns of `features-v2` to `features-v4`, against plain Python."""

import hashlib
import itertools
import runpy

import numpy as np
import pytest
import slow_gin
import torch
from game_support import DEFENDER, KNOCKER, deck_of, played, some_views, unseen
from paths import REPO
from pytest import approx
from slow_features import after_draw, candidates, least, outs
from slow_gin import CARDS, NUMBER, value

from gin_env import Deal, Scripted, View, encode, encoding
from gin_env.cards import BITS, DECK, to_bits
from gin_env.game.view import kernel_input
from gin_env.hand_models import network_inputs as states
from gin_env.hand_models.network import (
    CONTEXT,
    GIVES_GIN,
    HELD,
    HELD_LOOSE,
    IN_STOCK,
    READING,
    WANTED,
    read_context,
    read_hand,
    weights,
)

PLACE = {card: bits.bit_length() - 1 for card, bits in zip(CARDS, BITS, strict=True)}


def seat_of(view):
    tables, _, seat = kernel_input(view)
    return tables[0]["board"], tables[0]["seats"][seat]


def evidence_of(view):
    evidence = np.zeros(1, states.EVIDENCE)
    states.gather_evidence(*seat_of(view), evidence[0])
    return evidence[0]


def reading_of(view):
    context, reading = np.zeros(1, CONTEXT)[0], np.zeros(1, READING)[0]
    hidden, hand = (to_bits(map(NUMBER.get, cards)) for cards in (unseen(view), candidates(view)))
    read_context(weights()[0], *seat_of(view), context)
    read_hand(weights()[0], context, hidden, hand, DECK, reading)
    return reading


def rows(view, name):
    layout = encoding(name)
    table = layout.get(encode(view, name), "cards").tolist()
    named = (dict(zip(layout.fields["cards"].columns, row, strict=True)) for row in table)
    return dict(zip(slow_gin.in_order(candidates(view)), named, strict=True))


def experts_deal(seed):
    """Each position of a deal between patient players, with the hand that the mover cannot see."""
    deal, player = Deal("eaai", seed=seed), Scripted("expert")
    while deal.result is None:
        view = deal.view(deal.to_move)
        yield view, deal.view(1 - deal.to_move).hand
        deal.play(player.act(view))


def test_the_released_weights_never_change():
    assert hashlib.sha256(weights().tobytes()).hexdigest()[:16] == "7496694205f803c6"


def test_each_card_is_marked_by_what_became_of_it():
    moves = ["pass", "upcard", "discard 2d", "stock Kh", "discard Kh", "stock", "discard 5c", "upcard"]
    view = View.from_moves("eaai", "As 2s 3s 9d 9c 9h Kd Qc 4h 5h", "7s", True, moves)
    marks = evidence_of(view)["states"]
    assert {card: marks[PLACE[card]] for card in ("As", "5c", "7s", "2d", "Kh", "8s")} == {
        "As": states.OWN,
        "5c": states.OWN_FROM_OPPONENT,
        "7s": states.KNOWN + 3,
        "2d": states.THROWN + 1,
        "Kh": states.DECLINED,
        "8s": states.UNSEEN,
    }
    assert not np.delete(marks, list(PLACE.values())).any()


def test_the_longest_deal_has_room_for_its_facts():
    deal = played(Deal("standard", seed=0), "pass", "upcard")
    while deal.result is None:
        deal.play("upcard" if "upcard" in deal.legal_moves() else deal.legal_moves()[0])
        for evidence in map(evidence_of, (deal.view(0), deal.view(1))):
            assert evidence["fact_count"] <= states.MOST_FACTS
            assert 0 <= evidence["facts"].min() <= evidence["facts"].max() < states.FACTS


def test_the_kernel_computes_the_network_that_was_fitted():
    script = runpy.run_path(str(REPO / "recipes" / "fit_hand_model.py"))
    model, views = script["Model"](), list(some_views(2, 6, every=17))
    model.weights.load_state_dict({name: torch.tensor(weights()[name][0]) for name in model.weights})
    examples = np.zeros(len(views), script["EXAMPLE"])
    for example, view in zip(examples, views, strict=True):
        example["evidence"], example["shown"] = (
            evidence_of(view),
            to_bits(map(NUMBER.get, candidates(view) | set(unseen(view)))),
        )
    with torch.no_grad():
        cards, hand = (logits.sigmoid().numpy() for logits in model(examples))
    for row, view in enumerate(views):
        reading, hidden = reading_of(view), list(unseen(view))
        found = reading["cards"][:IN_STOCK, [PLACE[card] for card in hidden]]
        assert found == approx(cards[row][:, [NUMBER[card] for card in hidden]], abs=2e-3)
        assert reading["hand"][: hand.shape[1]] == approx(hand[row], abs=2e-3)


def test_the_models_chances_are_calibrated_and_better_than_even_odds():
    chances, even, held = [], [], []
    for view, other in itertools.chain.from_iterable(map(experts_deal, range(40))):
        hidden, reading = list(unseen(view)), reading_of(view)
        chances += [reading["cards"][HELD, PLACE[card]] for card in hidden]
        even += [(10 - len(view.opponent_known)) / len(hidden)] * len(hidden)
        held += [card in other for card in hidden]
    chances, even, held = map(np.array, (chances, even, held))
    assert np.mean((chances - held) ** 2) < 0.9 * np.mean((even - held) ** 2)
    for band in (chances < 0.2, (chances >= 0.2) & (chances < 0.6), chances >= 0.6):
        assert chances[band].mean() == approx(held[band].mean(), abs=0.05)


@pytest.mark.parametrize("name", ["features-v2", "features-v3", "features-v4"])
def test_a_later_version_begins_with_version_1(name):
    for view in some_views(3, 4, every=19):
        first, later = (encoding(each).split(encode(view, each)) for each in ("features-v1", name))
        for field, values in first.items():
            assert np.array_equal(later[field][..., : values.shape[-1]], values), (field, view)


def test_version_4s_columns_follow_from_the_reading():
    seen = set()
    for view, _ in list(itertools.chain.from_iterable(map(experts_deal, range(3))))[::5]:
        eleven, chances = candidates(view), reading_of(view)["cards"]
        chance = {card: chances[:, place] for card, place in PLACE.items()}
        for card, row in rows(view, "features-v4").items():
            hand = eleven - {card}
            after = {draw: after_draw(hand, draw) for draw in outs(eleven, unseen(view))}
            gins = [chance[draw] for draw, (left, _) in after.items() if left == 0]
            expected = {
                "wanted": 2 * chance[card][WANTED],
                "wanted_points": chance[card][WANTED] * value(card) / 5,
                "gives_gin": 5 * chance[card][GIVES_GIN],
                "live_gin_outs": 0.4 * sum(each[IN_STOCK] for each in gins),
                "spare_gin_outs": 0.4 * sum(each[IN_STOCK] * (1 - each[WANTED]) + each[HELD_LOOSE] for each in gins),
                "live_knock_outs": sum(chance[draw][IN_STOCK] for draw in after if after[draw][0] <= 10) / 5,
                "live_near_gin_outs": sum(chance[draw][IN_STOCK] for draw in after if after[draw][1] <= 1) / 5,
                "live_melding": sum(chance[draw][IN_STOCK] * (least(hand)[1] - after[draw][1]) for draw in after) / 10,
            }
            if len(best := slow_gin.best_arrangements(hand)) == 1:
                loose = best[0][1]
                expected["loose_wanted"] = sum(chance[each][WANTED] for each in loose) / 2
                expected["loose_gives_gin"] = 3 * sum(chance[each][GIVES_GIN] for each in loose)
            assert {name: row[name] for name in expected} == approx(expected, abs=1e-4), (card, view)
            assert (row["undercut"] > 0) == (0 < least(hand)[0] <= 10)
            seen |= {name for name in expected if row[name] > 0.05}
    least.cache_clear()
    assert len(seen) == 10


@pytest.mark.parametrize(("preset", "layoffs"), [("eaai", True), ("five_deals", False)])
def test_layoffs_are_feared_only_where_the_rules_have_them(preset, layoffs):
    deal = Deal(preset, deck=deck_of(KNOCKER, DEFENDER, "Qh Kh"))
    view = played(deal, *["pass"] * 2 * layoffs, "stock").view(0)
    assert (rows(view, "features-v4")["Kh"]["layoff_points"] > 0) == layoffs


def test_ways_in_two_counts_the_gin_hands_two_cards_away():
    view = View.from_moves("classic", "As 2s 3s 7c 7d 7h Td Jd 5h Kc", None, True, ["stock 4c"])
    hidden, got = list(unseen(view)), rows(view, "features-v2")
    ways = 0
    for pair in itertools.combinations(hidden, 2):
        for thrown in itertools.combinations(["Td", "Jd", "5h", "4c"], 2):
            hand = frozenset(view.hand).union(pair) - {"Kc", *thrown}
            ways += least(hand)[0] == 0
    least.cache_clear()
    in_stock = 1 - 10 / len(hidden)
    assert ways > 3
    assert (got["Kc"]["ways_in_two"] / 0.3 / in_stock) ** 2 == approx(ways, abs=0.01)
