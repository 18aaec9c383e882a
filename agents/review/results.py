"""How a deal may end after a move: a probability for each range of the mover's net points, before any doubling."""

from typing import NamedTuple

import numpy as np

from agents.review.network import RESULTS, read_network
from gin_env.compiled.jit import Array

MOST_BONUS = 100
"""The largest bonus for gin, big gin or an undercut that the networks were fitted to."""
MOST = 98 + MOST_BONUS
"""The most points in an undoubled deal."""
POINTS = np.arange(-MOST, MOST + 1)
_WIN_STARTS = np.array([1, 4, 7, 10, 14, 19, 25, 29, 34, 40, 48, 58, 71, 86, 101, 111, 124, 141])
BIN_STARTS = np.concatenate([[-MOST], 1 - _WIN_STARTS[::-1], _WIN_STARTS])
"""The lowest net points of each range. The losses mirror the wins, and a wash is a range of its own."""
_BIN_ENDS = np.append(BIN_STARTS[1:] - 1, MOST)
_NEWTON_STEPS, _LONGEST_STEP = 5, 0.05


class Results(NamedTuple):
    """A row for each move, and a column for each range of results."""

    probabilities: Array
    lowest: Array
    highest: Array
    """The ends of each range, moved to within the move's bounds."""

    def expected(self, by_points: Array, rows: Array) -> Array:
        """The mean of a figure that is given for each of `POINTS`. `rows` has each move's row of `by_points`.

        The results within one range count as equally likely.
        """
        starts, stops = MOST + self.lowest, MOST + self.highest + 1  # Places in `POINTS`.
        sums_before = np.pad(by_points.cumsum(1), ((0, 0), (1, 0)))
        sums = sums_before[rows[:, None], stops] - sums_before[rows[:, None], starts]
        return np.vecdot(self.probabilities, sums / (stops - starts))


def results_of(inputs: Array, values: Array, least: Array, most: Array) -> Results:
    """For each move, given its row of `Positions.inputs`, and its value and bounds in undoubled points.

    The network gives the shape, and each row is then tilted by exp(t * points) until its mean is the move's value.
    The values were fitted to differences between moves, with far less noise, and the two kinds of cost then agree.
    """
    least, most = least[:, None], most[:, None]
    lowest, highest = BIN_STARTS.clip(least, most), _BIN_ENDS.clip(least, most)
    middles = (lowest + highest) / 2
    logits = read_network(RESULTS)(np.column_stack([inputs, values])).astype(np.float64)
    logits[(least > _BIN_ENDS) | (most < BIN_STARTS)] = -np.inf
    probabilities = _softmax(logits)
    for _ in range(_NEWTON_STEPS):
        mean = np.vecdot(probabilities, middles)
        variance = np.vecdot(probabilities, middles**2) - mean**2
        tilt = np.clip((values - mean) / np.maximum(variance, 1), -_LONGEST_STEP, _LONGEST_STEP)
        logits += tilt[:, None] * middles
        probabilities = _softmax(logits)
    return Results(probabilities, lowest, highest)


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
