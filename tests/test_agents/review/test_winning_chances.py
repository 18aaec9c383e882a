import functools

import numpy as np
import pytest
from table_support import played_record

from agents.match_chances import Race, match_chances
from agents.players.pretrained import PretrainedV3
from agents.review import can_review, move_values, move_values_batch
from agents.review.standing import Standing, _net_points, chances_after, deal_rules
from gin_env import PRESETS, Match, View, as_rules, parse_move, score_match
from gin_env.tables import Tables

HAND = "As 3s 5s 7s 9s Js Ad 3d 5d Kd"
HURRY_MATTERS = "eaai(box_bonus=100, game_bonus=50)"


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
        *("eaai(box_bonus=25)", HURRY_MATTERS, "standard(target=300, box_bonus=100)"),
    ],
)
def test_the_chance_from_a_score_is_that_of_simulated_matches(rules):
    """The simulation draws each deal's points from the same counts, and scores the match in the obvious way."""
    rules, rng, matches = as_rules(rules), np.random.default_rng(0), 4000
    shares = _net_points(deal_rules(rules), (0, 0))
    nets = rng.choice(len(shares), (matches, rules.deals or 80), p=shares) - len(shares) // 2
    nets[:, :2] = 60, -10
    points = np.stack([nets, -nets], 2).clip(min=0)
    ends = (points.cumsum(1).max(2) >= rules.target).argmax(1) + 1 if rules.target else [rules.deals] * matches
    winners = [score_match(rules, deals[:end].tolist()).winner for deals, end in zip(points, ends, strict=True)]
    simulated = np.mean([{0: 1, None: 0.5, 1: 0}[winner] for winner in winners])
    (chance,) = match_chances(shares, rules).of(np.array([[60, 10]]), np.array([[1, 1]]), np.array([2]))
    assert chance == pytest.approx(simulated, abs=0.02)
    if rules != as_rules(HURRY_MATTERS):  # The simulation never hurries, so the next test has those rules.
        (chance,) = chances_after(rules, Standing((60, 0), (1, 0), 1), np.array([-10]))
        assert chance == pytest.approx(simulated, abs=0.02)


@pytest.mark.parametrize(
    ("rules", "scores"),
    [
        ("eaai(gin_bonus=100)", (92, 0)),
        ("eaai(gin_bonus=100)", (30, 88)),
        ("standard(gin_bonus=60)", (90, 40)),
        (HURRY_MATTERS, (60, 10)),
    ],
)
def test_the_chance_near_the_target_is_that_of_the_agents_real_matches(rules, scores):
    """The leader knocks at once, where at a level score it would wait for gin."""
    rules, agent, won = as_rules(rules), PretrainedV3(), (2, 1) if scores[0] > scores[1] else (1, 2)
    tables = Tables(rules, 1500, agent, [(agent, 1.0)])
    tables.seed(tables.rows + 10_000)
    tables.start(tables.rows)
    board = tables.array["board"]
    board["scores"], board["deals_won"], board["deal_index"] = scores, won, 3
    tables.run(tables.rows)
    own, other = tables.array["totals"].T
    (chance,) = chances_after(rules, Standing(scores, won, 2), np.array([0]))
    assert chance == pytest.approx(np.mean(own > other), abs=0.05)


def test_each_seat_near_the_target_hurries_only_where_that_helps_it():
    target, nets = 56, range(-9, 10)
    shares = np.random.default_rng(0).dirichlet(np.ones(len(nets)), (2, 2))

    @functools.cache
    def chance(own, other):
        if max(own, other) >= target:
            return float(own > other)
        later = [chance(own + max(net, 0), other + max(-net, 0)) if net else 0 for net in nets]
        hastes = np.clip([own - 5, other - 5], 0, None) / 50
        mine, theirs = (np.array([[1, 0], [1 - haste, haste]]) for haste in hastes)
        by_styles = mine @ (shares @ later / (1 - shares[..., 9])) @ theirs.T
        return (by_styles.min(1).max() + by_styles.max(0).min()) / 2

    scores = np.array(list(np.ndindex(target, target)))
    found = Race(shares, target, 0, 0).of(scores, 0 * scores, np.zeros(len(scores)))
    np.testing.assert_allclose(found, [chance(*each) for each in scores.tolist()], atol=1e-5)


@pytest.mark.parametrize("rules", ["eaai(gin_bonus=100, undercut_bonus=100)", "eaai(gin_bonus=100, target=250)"])
def test_without_box_bonuses_more_points_never_lower_the_chance(rules):
    rules = as_rules(rules)
    for other in (0, rules.target - 30, rules.target - 5):
        chances = chances_after(rules, Standing((0, other), (0, 1), 1), np.arange(rules.target + 1))
        assert np.diff(chances).min() > -1e-6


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
