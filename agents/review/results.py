"""How a deal may end after a move: a probability for each range of the mover's net points, before any doubling."""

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
_IN_BIN = np.digitize(POINTS, BIN_STARTS) - 1 == np.arange(len(BIN_STARTS))[:, None]
BIN_MEANS = _IN_BIN / _IN_BIN.sum(1, keepdims=True)
"""Times a value for each of `POINTS`, it gives the mean in each range."""
_MIDDLES = BIN_MEANS @ POINTS
_NEWTON_STEPS, _LONGEST_STEP = 5, 0.05


def result_probabilities(inputs: Array, values: Array, least: Array, most: Array) -> Array:
    """A row for each move, given its row of `Positions.inputs`, and its value and bounds in undoubled points.

    The network gives the shape, and each row is then tilted by exp(t * points) until its mean is the move's value.
    The values were fitted to differences between moves, with far less noise, and the two kinds of cost then agree.
    """
    logits = read_network(RESULTS)(np.column_stack([inputs, values])).astype(np.float64)
    logits[(least[:, None] > _BIN_ENDS) | (most[:, None] < BIN_STARTS)] = -np.inf
    probabilities = _softmax(logits)
    for _ in range(_NEWTON_STEPS):
        mean = probabilities @ _MIDDLES
        variance = probabilities @ _MIDDLES**2 - mean**2
        tilt = np.clip((values - mean) / np.maximum(variance, 1), -_LONGEST_STEP, _LONGEST_STEP)
        logits += tilt[:, None] * _MIDDLES
        probabilities = _softmax(logits)
    return probabilities


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
