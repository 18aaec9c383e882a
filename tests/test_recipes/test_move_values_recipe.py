"""Fitting and checking the networks behind move values."""

import sys

import numpy as np
import pytest
from scipy.special import log_softmax

from agents.review.inputs import BONUSES
from agents.review.matches import KINDS
from agents.review.network import read_network
from agents.review.results import BIN_STARTS, MOST_BONUS
from gin_env import as_rules
from recipes.move_values import calibrate, fit, fit_results
from recipes.move_values.playouts import faces


def run(monkeypatch, module, *arguments):
    monkeypatch.setattr(sys, "argv", [module.__name__, *map(str, arguments)])
    module.main()


def test_a_target_mixes_the_later_values_with_the_result():
    batch = fit.Playouts(None, None, None, lengths=np.array([3, 1]), results=np.array([8.0, -5.0]), inputs=None)
    targets = fit.lambda_returns(np.array([100.0, 4.0, 0.0, 100.0]), batch, trace=0.75)
    assert targets.tolist() == [5.5, 6, 8, -5]


def test_a_slope_is_of_the_real_differences_on_the_predicted_ones():
    predicted = np.array([1.0, -2.0, 3.0])
    assert calibrate.Cases(predicted, 2 * predicted, np.arange(3)).slope() == (2, 0)


def test_a_match_of_one_deal_has_no_forecast_to_check():
    standings, forecasts = calibrate.real_standings(as_rules("eaai(deals=1)"), matches=2, seed=0)
    assert standings == [((0, 0), (0, 0), 0)] * 2
    assert forecasts.slope() is None


def test_large_bonuses_reach_the_most_that_the_values_cover():
    rng = np.random.default_rng(0)
    drawn = [fit.with_large_bonuses(as_rules("eaai"), rng) for _ in range(40)]
    bonuses = np.array([[getattr(rules, name) or 0 for name in BONUSES] for rules in drawn])
    assert bonuses.max(1).min() > 50
    assert bonuses.max(0).tolist() == [MOST_BONUS] * len(BONUSES)


def test_positions_can_be_kept_to_one_opponent():
    found = calibrate.fresh_positions(as_rules("seven_card"), 20, "expert", np.random.default_rng(0))
    assert [faces(tables, "expert").sum() for tables in found.values()] == [20] * len(KINDS)


@pytest.mark.slow
def test_small_fits_predict_playouts_that_they_have_not_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "keep_freed_memory", lambda: None)  # Both would outlast the test.
    monkeypatch.setattr("torch.set_num_threads", lambda threads: None)
    monkeypatch.setattr(fit, "GENERAL", fit.GENERAL._replace(deals=20))
    monkeypatch.setattr(fit, "BATCH", 16)
    monkeypatch.setattr(fit_results, "BATCH", 32)
    values, results = tmp_path / "values.safetensors", tmp_path / "results.safetensors"
    run(monkeypatch, fit, "fit", tmp_path, "--files", 3, "--held-out", 1, "--widths", 16, "--out", values)
    run(monkeypatch, fit_results, tmp_path, "--files", 3, "--out", results)

    unseen = fit.ensure_played(tmp_path, 5)
    rows, bins, _ = fit_results.first_moves(unseen, others=1)
    assert np.corrcoef(read_network(values)(rows[:, :-1])[:, 0], np.load(unseen)["results"])[0, 1] > 0.3
    log_chances = log_softmax(read_network(results)(rows), axis=1)
    assert log_chances.shape == (len(rows), len(BIN_STARTS))
    ignoring_the_position = log_softmax(log_chances.mean(0))
    assert log_chances[np.arange(len(bins)), bins].mean() > ignoring_the_position[bins].mean() + 0.05


@pytest.mark.slow
def test_the_shipped_values_tell_discards_apart_with_a_small_hand_and_small_bonuses():
    rules = as_rules("eaai(hand_size=8, gin_bonus=0, undercut_bonus=15)")
    discards = calibrate.measure(rules, positions=6000, matches=2, seed=3)[KINDS.index("discard")]
    assert 0.8 < discards.slope().value < 1.2
