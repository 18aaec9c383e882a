import json

import numpy as np
import pytest
from game_support import GIN, deck_of, played
from table_support import played_record

from agents.review import MISTAKE, Summary, move_values, review_match, review_matches
from gin_env import Match, View, parse_move
from gin_env.records import Record


def one_deal(first, second, top, *moves):
    match = played(Match(decks=[deck_of(first, second, top)], seed=0), *moves)
    return review_match(Record.of("five_deals", ("north", "south"), match.deals))


def figures_of(*reviews, worst=100):
    summary = Summary(worst)
    for review in reviews:
        summary.add(review)
    return summary.figures()


def habits(review, name):
    return {key: (each["count"], each["of"]) for key, each in figures_of(review)["players"][name]["habits"].items()}


def test_every_move_costs_the_best_value_less_its_own():
    record = played_record("oklahoma", seed=1)
    review = review_match(record)
    assert {view.multiplier for view, _ in review.decisions()} == {1, 2}
    for (seat, view, text), move in zip(record.decisions(), review.moves, strict=True):
        values = move_values(view)
        assert (move.seat, move.played, review.view(move)) == (seat, text, view)
        assert record.deals[move.deal - 1].moves[move.move - 1] == text
        assert move.value == pytest.approx(values[parse_move(text)], abs=1e-3)
        assert move.value + move.cost == pytest.approx(np.nanmax(values), abs=1e-3)
        assert values[parse_move(move.best)] == pytest.approx(np.nanmax(values), abs=1e-3)
        assert move.mistake == (move.cost >= MISTAKE * view.multiplier * (2 if move.kind == "knock" else 1))
        turn = sum(
            each.seat == seat and each.played.startswith("discard")
            for each in review.moves
            if each[:2] < move[:2] and each.deal == move.deal
        )
        assert move.stage == ("early" if turn < 3 else "middle" if turn < 7 else "late")
    costs = sorted((move.cost for move in review.moves if move.seat == 1), reverse=True)
    assert [move.cost for move in review.costliest(1)] == costs[:3]
    assert review.points_lost[1] == pytest.approx(sum(costs))


def test_matches_are_reviewed_only_when_asked_for():
    reviews = review_matches([played_record(), "no record"])
    assert next(reviews).record == played_record()
    with pytest.raises(TypeError, match="expected a Record"):
        next(reviews)


def test_declining_gin_and_throwing_the_card_that_gives_it_are_counted():
    review = one_deal(GIN, "As 2s 3s 4d 5d 6d 7d Jc Qc Kd", "8s Kh", "stock", "discard Tc", "upcard", "knock Kd")
    declined = review.moves[1]
    assert (declined.kind, declined.best, declined.mistake) == ("knock", "knock Kh", True)
    assert [move.kind for move in review.moves] == ["draw", "knock", "draw", "knock"]
    north, south = habits(review, "north"), habits(review, "south")
    assert north["knocks_declined"] == north["knocks_wrongly_declined"] == (1, 1)
    assert north["discards_taken"] == north["discards_that_gave_gin"] == (1, 1)
    assert (north["upcards_taken"], south["upcards_taken"], south["knocks_declined"]) == ((0, 1), (1, 1), (0, 1))


def test_an_undercut_counts_against_the_knocker():
    review = one_deal("As 2s 3s 4d 5d 6d Jh Qh Kh 9c", GIN, "8s Kd", "stock", "knock Kd")
    assert habits(review, "north")["undercuts_suffered"] == (1, 1)
    assert habits(review, "south")["undercuts_suffered"] == (0, 0)


def test_the_splits_add_up_and_each_mistake_leads_to_its_position():
    reviews = [review_match(played_record("eaai", seed, ("a", "b")[:: 1 - 2 * (seed % 2)])) for seed in range(4)]
    figures = json.loads(json.dumps(figures_of(*reviews, worst=3)))
    player = figures["players"]["a"]
    lost = sum(review.points_lost[seed % 2] for seed, review in enumerate(reviews))
    assert player["points_lost_per_deal"] == pytest.approx(lost / figures["deals"])
    for split in ("by_kind", "by_stage"):
        assert sum(player[split].values()) == pytest.approx(player["points_lost_per_deal"])
    low, high = player["points_lost_per_deal_ci"]
    assert low < player["points_lost_per_deal"] < high
    marked = [m.cost for n, review in enumerate(reviews) for m in review.moves if m.mistake and m.seat == n % 2]
    assert player["mistake_count"] == len(marked) > 3
    assert [mistake["cost"] for mistake in player["mistakes"]] == sorted(marked, reverse=True)[:3]
    for mistake in player["mistakes"]:
        record = reviews[mistake["match"] - 1].record
        assert record.deals[mistake["deal"] - 1].moves[mistake["move"] - 1] == mistake["played"]
        assert np.nanargmax(move_values(View.from_dict(mistake["position"]))) == parse_move(mistake["best"])


def test_a_mirrored_match_against_itself_repeats_no_mistake_and_is_no_second_sample():
    seed = next(
        seed for seed in range(20) if any(move.mistake for move in review_match(played_record(seed=seed)).moves)
    )
    first, mirrored = (review_match(played_record(seed=seed, players=("a", "a"), first=seat)) for seat in (0, 1))
    once, twice = (figures_of(*each)["players"]["a"] for each in ([first], [first, mirrored]))
    assert once["deals"] == 10
    assert twice["points_lost_per_deal"] == pytest.approx(sum(first.points_lost) / 10)
    assert twice["mistakes"] == once["mistakes"] != []
    assert twice["points_lost_per_deal_ci"] is None
