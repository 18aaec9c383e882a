import numpy as np
import pytest
from table_support import played_record

from agents.review import can_review, move_values, move_values_batch
from agents.review.standing import Standing, _points_won, chances_after, deal_rules
from gin_env import PRESETS, Match, View, as_rules, parse_move, score_match

HAND = "As 3s 5s 7s 9s Js Ad 3d 5d Kd"


@pytest.mark.parametrize("rules", ["five_deals", "oklahoma", "standard(gin_bonus=10)", "seven_card"])
def test_exactly_the_legal_moves_have_chances_and_no_hidden_card_changes_them(rules):
    views = [view for _, view, _ in played_record(rules).decisions()]
    chances = move_values_batch(views, "match")
    assert np.array_equal(np.isfinite(chances), [view.action_mask() for view in views])
    assert 0 <= np.nanmin(chances) < 0.4 < 0.6 < np.nanmax(chances) <= 1 + 1e-9
    for seed in (1, 2):
        deal = views[-1].sample_deal(seed)
        np.testing.assert_allclose(move_values(deal.view(deal.to_move), "match"), chances[-1], atol=1e-4)


def test_the_chance_rises_with_the_lead():
    views = [View.from_moves("eaai", HAND, "2h", True, scores=each) for each in ((0, 95), (0, 0), (50, 0), (95, 0))]
    chances = move_values_batch(views, "match")[:, parse_move("pass")]
    assert np.all(np.diff(chances) > 0.05)
    assert chances[1] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "rules",
    [
        *("five_deals", "five_deals(deals=3, box_bonus=25)", "seven_card", "oklahoma"),
        *("eaai(box_bonus=25)", "eaai(box_bonus=100, game_bonus=50)", "standard(target=300, box_bonus=100)"),
    ],
)
def test_the_chance_from_a_score_is_that_of_simulated_matches(rules):
    """The simulation draws each deal's points from the same counts, and scores the match in the obvious way."""
    rules, rng, matches = as_rules(rules), np.random.default_rng(0), 4000
    counts = _points_won(deal_rules(rules))
    nets = rng.choice(len(counts), (matches, rules.deals or 80), p=counts / counts.sum())
    nets *= rng.choice([-1, 1], nets.shape)
    nets[:, :2] = 60, -10
    points = np.stack([nets, -nets], 2).clip(min=0)
    ends = (points.cumsum(1).max(2) >= rules.target).argmax(1) + 1 if rules.target else [rules.deals] * matches
    winners = [score_match(rules, deals[:end].tolist()).winner for deals, end in zip(points, ends, strict=True)]
    simulated = np.mean([{0: 1, None: 0.5, 1: 0}[winner] for winner in winners])
    (chance,) = chances_after(rules, Standing((60, 0), (1, 0), 1), np.array([-10]))
    assert chance == pytest.approx(simulated, abs=0.02)


def test_the_last_deal_decides_and_a_draw_counts_half():
    last = chances_after(PRESETS["five_deals"], Standing((10, 30), (1, 1), 4), np.array([19, 20, 21]))
    assert last.tolist() == [0, 0.5, 1]
    ends = chances_after(PRESETS["eaai"], Standing((90, 95), (3, 3), 6), np.array([-5, 10]))
    assert ends.tolist() == [0, 1]


def test_box_bonuses_can_beat_the_seat_that_reaches_the_target():
    """The opponent has 95 + 7 * 25 = 270, and the mover will have 90 + 100 + 2 * 25 = 240 and this deal's points."""
    ends = chances_after(PRESETS["standard"], Standing((90, 95), (1, 7), 8), np.array([29, 30, 31]))
    assert ends.tolist() == [0, 0.5, 1]


def test_a_lead_in_deals_won_counts_before_the_end():
    """Under `standard`, a mover so far behind in deals must win big, or several times, to come out ahead."""
    level, behind = (
        chances_after(PRESETS["standard"], Standing((90, 90), deals_won, 9), np.array([0])).item()
        for deals_won in ((4, 4), (1, 8))
    )
    assert level == pytest.approx(0.5, abs=1e-4)
    assert behind < 0.3


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("five_deals(deals=101)", "more than 100 deals"),
        ("eaai(target=1001)", "a target above 1,000"),
        ("eaai(gin_bonus=101)", "gin_bonus to be at most 100"),
        ("tiny", "the full deck"),
    ],
)
def test_other_matches_are_refused_by_name(rules, cause):
    assert not can_review(rules, "match")
    with pytest.raises(ValueError, match=cause):
        move_values(Match(rules, seed=0).view(0), goal="match")


def test_an_unknown_goal_is_refused():
    with pytest.raises(ValueError, match=r"goal.*deal.*match"):
        move_values(Match(seed=0).view(0), goal="game")
