"""The figures of an evaluation, from sums over pairs of matches.

The two matches of a pair share their decks, so they are not independent: the pair is the unit of
every interval. The sums are whole numbers, so they add up alike in any order and on any machine.
"""

import dataclasses
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation import intervals
from agents.evaluation.mirror import NOBODY
from gin_env.compiled.jit import Array
from gin_env.engine.state import BY_BIG_GIN, BY_GIN, BY_KNOCK, BY_UNDERCUT, BY_WASH, OUTCOMES

_PAIRS, _HALF_WINS, _NET, _DEALS, _SCORE = range(5)


class Ratio(NamedTuple):
    """A figure: the sum of one of a pair's quantities, over `times` the sum of another."""

    top: int
    bottom: int
    times: int


WINS, POINTS, SCORE = Ratio(_HALF_WINS, _PAIRS, 4), Ratio(_NET, _DEALS, 1), Ratio(_SCORE, _PAIRS, 2)
ONE_WIN = 2
"""In half wins."""


class Influence(NamedTuple):
    """How far a pair moves a figure, to first order: by its (`under` * top - `above` * bottom) / `scale`."""

    ratio: Ratio
    above: int
    under: int

    @property
    def scale(self) -> int:
        return self.under**2 * self.ratio.times

    @property
    def of_top(self) -> Fraction:
        """The influence of one more in the top quantity."""
        return Fraction(self.under, self.scale)

    def times(self, products: Array, other: "Influence") -> Fraction:
        """Over pairs, the exact sum of this influence times the other, from the products of their quantities."""
        own, theirs = (((each.ratio.top, each.under), (each.ratio.bottom, -each.above)) for each in (self, other))
        total = sum(products[row, column] * one * two for row, one in own for column, two in theirs)
        return Fraction(total, self.scale * other.scale)


def big_deal(most_in_deal: int) -> int:
    """The points of an ordinary gin or undercut: 50, under the usual bonuses."""
    return 2 * most_in_deal // 5


def within(value: float, margin: float, low: float, high: float) -> list[float]:
    """An interval, cut to what is possible."""
    return [max(value - margin, low), min(value + margin, high)]


def half_wins(results: Array) -> Array:
    """For each match, 2 if seat 0 won, 1 for a draw, and 0 if it lost."""
    totals, forfeiter = results["totals"].astype(np.int64), results["forfeiter"]
    return np.where(forfeiter == NOBODY, np.sign(totals[:, 0] - totals[:, 1]) + 1, ONE_WIN * forfeiter)


def quantities(results: Array) -> Array:
    """A row for each pair of matches, which stand side by side."""
    net = results["scores"][:, 0].astype(np.int64) - results["scores"][:, 1]
    matches = np.stack([half_wins(results), net, results["deals"], results["totals"][:, 0]], 1)
    pairs = np.insert(matches[0::2] + matches[1::2], _PAIRS, 1, axis=1)
    return pairs.astype(object) if np.abs(pairs).max() > 1 << 20 else pairs  # Extreme house rules could overflow.


def products_of(one: Array, other: Array) -> Array:
    """Over pairs, the sum of the product of each of `one`'s quantities with each of `other`'s."""
    return (one.T @ other).astype(object)


@dataclasses.dataclass
class Tally:
    """Seat 0's results. Tallies of different pairs add with `+`."""

    products: Array = dataclasses.field(default_factory=lambda: np.zeros((5, 5), object))
    """Over pairs, the sum of the product of each two quantities. The first quantity is always 1."""
    outcomes: Array = dataclasses.field(default_factory=lambda: np.zeros((2, len(OUTCOMES)), np.int64))
    illegal_moves: Array = dataclasses.field(default_factory=lambda: np.zeros(2, np.int64))
    forfeits: Array = dataclasses.field(default_factory=lambda: np.zeros(2, np.int64))
    """The last three are by seat."""

    @staticmethod
    def of(results: Array) -> "Tally":
        """From the `results` of a round."""
        pairs = quantities(results)
        return Tally(
            products_of(pairs, pairs),
            results["outcomes"].sum(0, dtype=np.int64),
            results["illegal_moves"].sum(0, dtype=np.int64),
            (results["forfeiter"][:, None] == (0, 1)).sum(0),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(own + getattr(other, name) for name, own in vars(self).items()))

    @property
    def pairs(self) -> int:
        return self.products[_PAIRS, _PAIRS]

    def value(self, ratio: Ratio) -> float:
        return self.products[_PAIRS, ratio.top] / self.products[_PAIRS, ratio.bottom] / ratio.times

    def influence(self, ratio: Ratio) -> Influence:
        return Influence(ratio, self.products[_PAIRS, ratio.top], self.products[_PAIRS, ratio.bottom])

    def estimate(self, ratio: Ratio, swing: int, quantile: intervals.Quantile) -> tuple[float, float]:
        """A figure and its margin. `swing` is what a rare event would add to the top quantity of one pair."""
        influence = self.influence(ratio)
        squares = influence.times(self.products, influence)
        return self.value(ratio), intervals.margin(squares, swing * influence.of_top, self.pairs, quantile)

    def win_rate(self, quantile: intervals.Quantile) -> tuple[float, list[float]]:
        """The win rate and its interval."""
        rate, margin = self.estimate(WINS, ONE_WIN, quantile)
        if rate in (0, 1) and quantile is intervals.student_t:  # A clean sweep has an exact bound.
            bound = 0.025 ** (1 / self.pairs)
            return rate, [bound, 1.0] if rate else [0.0, 1 - bound]
        return rate, within(rate, margin, 0.0, 1.0)

    def figures(
        self,
        most_in_deal: int,
        most_in_match: int,
        bonus_for_a_win: int = 0,
        quantile: intervals.Quantile = intervals.student_t,
    ) -> dict[str, Any]:
        """The figures with their intervals, given the limits and the usual match bonuses under the rules."""
        pairs, deals = self.pairs, self.products[_PAIRS, _DEALS]
        figures: dict[str, Any] = {"matches": 2 * pairs, "deals": deals}
        figures["win_rate"], figures["win_rate_ci"] = self.win_rate(quantile)
        for name, ratio, swing, low, high in (
            ("points_per_deal", POINTS, big_deal(most_in_deal), -most_in_deal, most_in_deal),
            ("score_per_match", SCORE, big_deal(most_in_deal) + bonus_for_a_win, 0, most_in_match),
        ):
            value, margin = self.estimate(ratio, swing, quantile)
            figures[name], figures[f"{name}_ci"] = value, within(value, margin, low, high)
        if 2 * pairs < intervals.SMALL_SAMPLE:
            figures["small_sample"] = True

        def wins(seat: int) -> dict[str, float]:
            own, other = self.outcomes[seat].tolist(), self.outcomes[1 - seat].tolist()
            counts = {"knock": own[BY_KNOCK], "gin": own[BY_GIN] + own[BY_BIG_GIN], "undercut": other[BY_UNDERCUT]}
            if self.forfeits.any():
                counts["forfeit"] = int(self.forfeits[1 - seat])
            return {how: count / deals for how, count in counts.items()}

        won, lost = wins(0), wins(1)
        shares = {how: won[how] + lost[how] for how in won} | {"wash": int(self.outcomes[0, BY_WASH]) / deals}
        return figures | {
            "shares": shares,
            "won_by": won,
            "lost_by": lost,
            "illegal_moves": self.illegal_moves.tolist(),
        }
