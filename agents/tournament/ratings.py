"""Bradley-Terry ratings on the Elo scale."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.evaluation.intervals import student_t
from gin_env.compiled.jit import Array

ELO = 400 / math.log(10)
"""Rating points for one unit of log-odds: a lead of 400 means odds of ten to one."""
NORMAL_95 = 1.959964


def win_matrices(pairings: Mapping[tuple[int, int], Mapping[str, Any]], size: int) -> tuple[Array, Array]:
    """The win rates and margins that `ratings` takes, from the figures of each pairing of `size` players."""
    win_rates, margins = np.full((size, size), 0.5), np.zeros((size, size))
    for (first, second), figures in pairings.items():
        rate, (low, high) = figures["win_rate"], figures["win_rate_ci"]
        win_rates[first, second], win_rates[second, first] = rate, 1 - rate
        margins[first, second] = margins[second, first] = max(high - rate, rate - low)
    return win_rates, margins


def ratings(
    win_rates: Array, margins: Array, matches: int, luck: Mapping[tuple[int, int], Array]
) -> tuple[Array, Array]:
    """The ratings and their 95% margins, from a full round robin of `matches` a pairing.

    The middle player is rated 0. (Measured from the mean, one hopeless player's vague rating would blur all.)
    `win_rates[a, b]` is a's against b, and `margins[a, b]` its 95% margin. The diagonals are ignored.
    `luck` holds `PairingTally.luck` by pairing. Pairings that it lacks are taken to have had decks of their own.
    """
    size = len(win_rates)
    met = ~np.eye(size, dtype=np.bool_)
    # One drawn match added to each pairing keeps the ratings finite after a clean sweep.
    shares = np.where(met, (win_rates * matches + 0.5) / (matches + 1), 0.5)
    strengths = _fit(shares)

    # A clean sweep's interval is one-sided, so its spread is that of a coin tossed once for each pair of matches.
    swept = (win_rates == 0) | (win_rates == 1)
    variances = np.where(swept, shares * (1 - shares) / (matches / 2), (margins / NORMAL_95) ** 2)
    response = np.linalg.pinv(_curvature(strengths), hermitian=True, rtol=1e-13)
    covariance = _covariance_of_wins(np.where(met, variances, 0.0), luck)

    def margins_from(player: int) -> Array:
        relative = response - response[player]
        return NORMAL_95 * np.sqrt(np.maximum((relative @ covariance @ relative.T).diagonal(), 0))

    middle = np.argsort(strengths.round(6), kind="stable")[(size - 1) // 2]
    rated, reach = strengths - strengths[middle], margins_from(middle)
    if size > 2:  # Of two players, the one rating is their difference, whichever is the lower.
        # Luck also chose the middle player, so a margin must reach from any other that may truly be the middle one.
        reach = np.max([margins_from(player) for player in np.flatnonzero(np.abs(rated) <= reach).tolist()], axis=0)
    return ELO * rated, ELO * reach


def rating_intervals(win_rates: Array, rated: Array, margins: Array) -> list[list[float | None]]:
    """Each player's [low, high], from the results of `ratings`. An end is None if the matches set no such bound.

    A rating has a lower bound only if a chain of wins or draws leads from that player to the one that is rated 0, and
    an upper bound only if one leads back.
    """
    one_step = (win_rates > 0) | np.eye(len(rated), dtype=np.bool_)
    leads_to = np.linalg.matrix_power(one_step, len(rated))
    middle = np.abs(rated).argmin()
    lows, highs = (rated - margins).round(2).tolist(), (rated + margins).round(2).tolist()
    return [
        [low if leads_to[player, middle] else None, high if leads_to[middle, player] else None]
        for player, (low, high) in enumerate(zip(lows, highs, strict=True))
    ]


def _covariance_of_wins(variances: Array, luck: Mapping[tuple[int, int], Array]) -> Array:
    """Between each two players' sums of win rates.

    All pairings play the same decks, so a player who is lucky against one opponent tends to be lucky against any that
    plays alike. What a pairing's interval allows beyond the luck that was seen counts as independent.
    """
    groups = len(next(iter(luck.values()), ()))
    if groups < 2:
        return _laplacian(variances)
    widening = math.sqrt(groups / (groups - 1)) * student_t(groups) / NORMAL_95
    by_player, unseen = np.zeros((len(variances), groups)), variances.copy()
    for (first, second), by_group in luck.items():
        seen = widening * by_group
        by_player[first] += seen
        by_player[second] -= seen
        unseen[first, second] = unseen[second, first] = max(variances[first, second] - seen @ seen, 0)
    return by_player @ by_player.T + _laplacian(unseen)


def _fit(shares: Array) -> Array:
    """The likeliest log-strengths, by Newton's method."""
    strengths = np.zeros(len(shares))
    for _ in range(2000):
        surplus = (shares - _expected(strengths)).sum(1)
        step = np.linalg.lstsq(_curvature(strengths), surplus, rcond=1e-13)[0]
        longest = np.abs(step).max()
        strengths += step / max(2 * longest, 1)  # The likelihood is nearly flat far out, where a full step overshoots.
        if longest < 1e-7:
            break
    return strengths


def _expected(strengths: Array) -> Array:
    return 0.5 + 0.5 * np.tanh((strengths[:, None] - strengths) / 2)


def _curvature(strengths: Array) -> Array:
    expected = _expected(strengths)
    return _laplacian(expected * (1 - expected))


def _laplacian(weights: Array) -> Array:
    between = weights - np.diag(weights.diagonal())
    return np.diag(between.sum(1)) - between
