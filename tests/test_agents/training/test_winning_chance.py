import numpy as np
import pytest

import agents
from agents.match_chances import match_chances
from agents.training import winning_chance
from agents.training.winning_chance import _SCALE, Chances, ChanceTwoSeatEnv, ChanceVectorEnv
from gin_env import Rules, as_rules


def test_winning_chances_are_right_for_a_coin_toss():
    shares = np.zeros(101)
    shares[[0, 50, 100]] = 1 / 9, 5 / 9, 3 / 9
    scores, level = np.array([[50, 50], [50, 0], [0, 50]]), np.zeros((3, 2), int)
    race = match_chances(shares, Rules.preset("eaai")).of(scores, level, np.array([2, 1, 1]))
    assert race.tolist() == pytest.approx([0.75, 1 - 0.25**2, 0.75**2])
    series = match_chances(shares, Rules()).of(scores, level, np.array([4, 4, 5]))
    assert series.tolist() == pytest.approx([(3 + 5 / 2) / 9, (3 + 5 + 1 / 2) / 9, 0])


@pytest.mark.parametrize(
    ("rules", "points", "scores", "deals_won", "chance"),
    [
        ("five_deals(box_bonus=25)", 10, (30, 20), (1, 3), 0),
        ("five_deals(box_bonus=25)", 10, (40, 10), (2, 2), 0.5),
        ("five_deals(gin_bonus=1000)", 1000, (1010, 110), (1, 3), 0.5),
        ("eaai(gin_bonus=200, target=300)", 200, (110, 0), (4, 0), 0.75),
        ("eaai(box_bonus=50)", 10, (90, 90), (0, 4), 0),
        ("standard(target=400, box_bonus=100)", 10, (390, 390), (4, 0), 1),
        ("five_deals(deals=6, box_bonus=100)", 10, (1000, 780), (2, 2), 0.875),
    ],
)
def test_the_chances_allow_for_box_bonuses_and_large_bonuses(rules, points, scores, deals_won, chance):
    """Four deals have been played, and each further one is a coin toss for so many points."""
    chances, tosses = Chances(as_rules(rules), 1), np.tile([[points, 0], [0, points]], (50_000, 1))
    chances.count(tosses, np.zeros(len(tosses), int))
    chances.renew()
    found = chances.of(np.array([scores]), np.array([deals_won]), np.array([4]), np.array([0]))
    assert found.tolist() == pytest.approx([chance], abs=0.01)


@pytest.mark.parametrize(
    "rules", ["five_deals", "classic", "eaai(box_bonus=50)", "five_deals(box_bonus=25, gin_bonus=100)"]
)
@pytest.mark.parametrize("both_seats", [False, True])
def test_a_matchs_rewards_add_up_to_its_result_though_the_chances_are_renewed(monkeypatch, rules, both_seats):
    monkeypatch.setattr(winning_chance, "_RENEW_EVERY", 400)
    envs = ChanceTwoSeatEnv(8, rules) if both_seats else ChanceVectorEnv(8, rules, "simple", autoreset_mode="same_step")
    envs.reset(seed=0)
    player, sums, results = agents.load("simple"), np.zeros(8), {}
    while len(results) < 8:
        step = envs.step([player.act(envs.view(table)) for table in range(8)])
        if both_seats:
            rewards, ended, points = step.rewards[:, 0], step.terminated, step.points
        else:
            rewards, ended, points = step[1], step[2], step[4].get("final_info", step[4])["points"]
        sums += rewards
        assert not rewards[~ended].any()
        for row in np.flatnonzero(points.any(1)):  # Each table's first match began at even chances.
            results.setdefault(row, (sums[row] / _SCALE, np.sign(np.subtract(*points[row])) / 2))
    assert np.allclose(*zip(*results.values(), strict=True), atol=1e-5)


def test_a_match_that_stops_short_of_its_target_gives_its_result_without_the_game_bonus():
    chances = match_chances(np.array([0.5, 0, 0.5]), Rules(deals=None, target=50, game_bonus=100, box_bonus=25))
    scores, deals_won = np.array([[20, 10]] * 2), np.array([[5, 5], [5, 6]])
    assert chances.of(scores, deals_won, np.array([200, 200])).tolist() == [1, 0]
    assert 0 < chances.of(scores, deals_won, np.array([199, 199]))[0] < 1
