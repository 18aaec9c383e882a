"""The mean of a figure over training seeds, and its confidence interval."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from agents.evaluation.intervals import student_t

LIMITS = {"win_rate": (0.0, 1.0), "exploitability": (0.0, math.inf)}
"""The values that a figure can take. Any other figure is unbounded."""


class Mean(NamedTuple):
    value: float
    interval: list[float] | None
    """The two ends of the 95% confidence interval. One seed gives none, nor do seeds that all agree."""


def across_seeds(values: Sequence[float], figure: str) -> Mean:
    """The mean of one value for each seed, with Student's t interval, cut to the values that `figure` can take."""
    mean = statistics.fmean(values)
    if len(set(values)) < 2:  # A tie, as among seeds that won no match, is no sign that the mean is exact.
        return Mean(mean, None)
    margin = student_t(len(values)) * statistics.stdev(values) / math.sqrt(len(values))
    low, high = LIMITS.get(figure, (-math.inf, math.inf))
    return Mean(mean, [max(mean - margin, low), min(mean + margin, high)])
