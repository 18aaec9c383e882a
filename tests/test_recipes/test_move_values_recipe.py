"""Fitting and checking the networks behind move values."""

import sys

import numpy as np
import pytest

from agents.review.matches import KINDS
from agents.review.network import read_network
from agents.review.results import BIN_STARTS
from gin_env import as_rules
from recipes.move_values import calibrate, fit, fit_results


def run(monkeypatch, module, *arguments):
    monkeypatch.setattr(sys, "argv", [module.__name__, *map(str, arguments)])
    module.main()


def test_a_target_mixes_the_later_values_with_the_result():
    batch = fit.Playouts(None, None, None, lengths=np.array([3, 1]), results=np.array([8.0, -5.0]), inputs=None)
    targets = fit.lambda_returns(np.array([100.0, 4.0, 0.0, 100.0]), batch, trace=0.75)
    assert targets.tolist() == [5.5, 6, 8, -5]


def test_a_slope_is_of_the_real_differences_on_the_predicted_ones():
    predicted = np.array([1.0, -2.0, 3.0])
    assert calibrate.Cases(predicted, 2 * predicted, np.arange(3)).slope() == "2.00 ± 0.00"


def test_a_match_of_one_deal_has_no_forecast_to_check():
    standings, forecasts = calibrate.real_standings(as_rules("eaai(deals=1)"), matches=2, seed=0)
    assert standings == [((0, 0), (0, 0), 0)] * 2
    assert forecasts.slope() == "none"


@pytest.mark.slow
def test_small_fits_predict_playouts_that_they_have_not_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "keep_freed_memory", lambda: None)  # Both would outlast the test.
    monkeypatch.setattr("torch.set_num_threads", lambda threads: None)
    monkeypatch.setattr(fit, "GENERAL", fit.GENERAL._replace(deals=20))
    monkeypatch.setattr(fit, "BATCH", 16)
    values, results = tmp_path / "values.safetensors", tmp_path / "results.safetensors"
    run(monkeypatch, fit, "fit", tmp_path, "--files", 3, "--held-out", 1, "--widths", 16, "--out", values)
    run(monkeypatch, fit_results, tmp_path, "--files", 3, "--out", results)

    unseen = fit.Files([fit.ensure_played(tmp_path, 0)])
    rows, _, _ = fit_results.first_moves(unseen, others=1)
    assert np.corrcoef(read_network(values)(rows[:, :-1])[:, 0], unseen.all.results)[0, 1] > 0.3
    assert read_network(results)(rows).shape == (len(rows), len(BIN_STARTS))


@pytest.mark.slow
def test_the_shipped_values_tell_discards_apart_with_a_small_hand_and_small_bonuses():
    rules = as_rules("eaai(hand_size=8, gin_bonus=0, undercut_bonus=15)")
    predicted, real, _ = calibrate.measure(rules, positions=6000, matches=2, seed=3)[KINDS.index("discard")]
    assert 0.8 < predicted @ real / (predicted @ predicted) < 1.2
