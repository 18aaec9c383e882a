import dataclasses
import json

import numpy as np
import pytest
from game_support import GIN, deck_of, played
from table_support import played_record

from agents.review import (
    LEAST_CHANCE,
    MISTAKE,
    Summary,
    move_costs,
    move_values,
    move_values_batch,
    review_match,
    review_matches,
)
from agents.review.costs import costs_in_match
from gin_env import Match, View, parse_move
from gin_env.records import Record

NEARLY_GIN = "6h 7h 8h 9h Tc Td Ts 2c 3c 4c"
SCATTERED = "As 3s 5s 7s 9s Js 3d 5d 7d Kd"


def views_of(rules, seed):
    return [view for _, view, _ in played_record(rules, seed).decisions()]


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
    by_goal = (move_values_batch([view for view, _ in review.decisions()], goal) for goal in ("deal", "match"))
    for (seat, view, text), move, values, chances in zip(record.decisions(), review.moves, *by_goal, strict=True):
        assert (move.seat, move.played, review.view(move)) == (seat, text, view)
        assert record.deals[move.deal - 1].moves[move.move - 1] == text
        assert move.value == pytest.approx(values[parse_move(text)], abs=1e-3)
        assert move.value + move.cost == pytest.approx(np.nanmax(values), abs=1e-3)
        assert values[parse_move(move.best)] == pytest.approx(np.nanmax(values), abs=1e-3)
        assert move.match_cost == pytest.approx(np.nanmax(chances) - chances[parse_move(text)], abs=1e-4)
        assert move.harmful == (chances[parse_move(move.advised)] - chances[parse_move(text)] >= 0.005)
        large = move.cost >= MISTAKE * view.multiplier * (2 if move.kind == "knock" else 1)
        assert move.mistake == ((large and move.harmful) or move.match_cost >= 0.1)
        turn = sum(
            each.seat == seat and each.played.startswith("discard")
            for each in review.moves
            if each[:2] < move[:2] and each.deal == move.deal
        )
        assert move.stage == ("early" if turn < 3 else "middle" if turn < 7 else "late")
    own = [move for move in review.moves if move.seat == 1]
    assert review.costliest(1) == sorted((move for move in own if move.harmful), key=lambda move: -move.cost)[:3]
    assert review.points_lost[1] == pytest.approx(sum(move.cost for move in own))


def test_some_deals_are_reviewed_at_the_score_that_they_were_played_at():
    record = played_record("eaai", seed=2)
    whole, part = review_match(record), review_match(record, range(2, 99))
    later = [move for move in whole.moves if move.deal > 2]
    assert [move[:6] for move in part.moves] == [move[:6] for move in later] != []
    assert [move.match_cost for move in part.moves] == pytest.approx([move.match_cost for move in later], abs=1e-4)
    assert part.view(part.moves[0]) == whole.view(later[0])
    assert review_match(record, range(99, 100)).moves == ()


def test_a_knock_that_wins_the_match_is_no_mistake_though_it_costs_points():
    rules, deck = "eaai(target=1)", deck_of(NEARLY_GIN, SCATTERED, "Qd 2d")
    match = played(Match(rules, decks=[deck], seed=0), "pass", "pass", "stock", "knock 6h")
    review = review_match(Record.of(rules, ("north", "south"), match.deals))
    knock = review.moves[-1]
    assert match.result.winner == 0
    assert knock.cost > 2 * MISTAKE
    assert knock.match_cost < 0.01
    assert not knock.mistake
    assert knock not in review.costliest(0)


def test_a_knock_that_loses_the_match_is_a_mistake_though_it_has_the_most_points():
    review = review_match(played_record("five_deals(deals=2)", seed=95))
    knock = review.moves[-1]
    assert review.record.result.winner != knock.seat
    assert (knock.played, knock.best, knock.cost) == ("knock 4c", "knock 4c", 0)
    assert knock.mistake and knock.advised.startswith("discard")
    assert knock in review.costliest(knock.seat, len(review.moves))
    assert habits(review, review.record.players[knock.seat])["knocks_too_soon"][0] == 1


def test_the_advised_move_is_never_harmful_and_follows_the_match_where_the_points_mislead():
    costs = [each for seed in range(20) for each in costs_in_match(views_of("eaai(target=20)", seed))]
    assert not any(each.is_harmful(each.advised) for each in costs)
    assert max(each.chances[each.advised] for each in costs) < LEAST_CHANCE
    assert 0 < sum(each.advised != each.most_points for each in costs) < len(costs) / 4


@pytest.mark.parametrize(
    ("bonuses", "least"),
    [("gin_bonus=10, big_gin_bonus=100", 5), ("gin_bonus=28", 5.6), ("gin_bonus=50, undercut_bonus=100", 20)],
)
def test_a_mistake_costs_more_with_a_large_bonus(bonuses, least):
    review = review_match(played_record(f"eaai(deals=1, {bonuses})"))
    assert figures_of(review)["mistake_thresholds"] == {"draw": least, "discard": least, "knock": 2 * least}


def test_a_cost_within_the_error_of_a_large_bonus_is_no_mistake():
    rules, rng = "eaai(deals=3, gin_bonus=100)", np.random.default_rng(0)
    match = Match(rules, seed=0)
    while match.result is None:
        match.play(rng.choice(match.view(match.to_move).legal_moves()))
    review = review_match(Record.of(rules, ("north", "south"), match.deals))
    costly = [move for move in review.moves if move.harmful and move.kind == "discard" and move.cost >= MISTAKE]
    not_grave = [move for move in costly if move.match_cost < 0.1]
    assert {(move.cost >= 20, move.mistake) for move in not_grave} == {(False, False), (True, True)}


def test_matches_under_mixed_rules_state_the_lowest_thresholds():
    summary = Summary()
    for bonus in (100, 50, 75):
        summary.add(review_match(played_record(f"eaai(deals=1, gin_bonus={bonus})")))
    assert summary.figures()["mistake_thresholds"] == {"draw": 10, "discard": 10, "knock": 20}


def test_a_match_without_winning_chances_is_reviewed_by_its_points():
    record = played_record("eaai(target=1001)")
    review = review_match(record)
    assert {move.match_cost for move in review.moves} == {None}
    assert all(move.harmful == (move.cost > 0) for move in review.moves)
    assert move_costs(review.view(review.moves[0])).chances is None
    figures = figures_of(review)
    assert figures["least_match_cost"] is figures["players"]["north"]["chance_lost_per_match"] is None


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
    chances = [m.match_cost for n, review in enumerate(reviews) for m in review.moves if m.seat == n % 2]
    assert player["chance_lost_per_match"] == pytest.approx(sum(chances) / 4)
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


def test_a_player_who_has_lost_nothing_so_far_gets_no_interval():
    reviews = [review_match(played_record("eaai", seed, ("a", "b"))) for seed in range(2)]
    perfect = [dataclasses.replace(each, moves=tuple(m._replace(cost=0.0) for m in each.moves)) for each in reviews]
    player = figures_of(*perfect)["players"]["a"]
    assert (player["points_lost_per_deal"], player["points_lost_per_deal_ci"]) == (0, None)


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


def test_a_forfeit_loses_the_whole_chance_of_winning_that_the_score_gave():
    deals = played_record("five_deals", 3).deals[:3]

    def lost(*forfeits):
        records = [Record.of("five_deals", ("north", "south"), deals[:count], seat) for count, seat in forfeits]
        players = figures_of(*map(review_match, records))["players"]
        return np.array([players[name]["chance_lost_per_match"] for name in ("north", "south")])

    by_moves = lost((3, None))
    north, south = lost((3, 0)) - by_moves, lost((3, 1)) - by_moves
    assert north[1] == south[0] == 0 and north[0] + south[1] == pytest.approx(1)
    assert np.sign(north[0] - 0.5) == np.sign(sum(deal.points[0] - deal.points[1] for deal in deals)) != 0
    assert lost((0, 0)).tolist() == [pytest.approx(0.5), None]
    assert lost((3, None), (0, 0)) == pytest.approx([(by_moves[0] + 0.5) / 2, by_moves[1]])
