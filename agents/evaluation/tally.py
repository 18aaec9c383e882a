"""The figures of an evaluation, from sums over pairs of matches.

The two matches of a pair share their decks, so they are not independent: the pair is the unit of
every interval. The sums are whole numbers, so they add up alike in any order and on any machine.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from gin_env.compiled.jit import Array
from gin_env.engine.state import BY_BIG_GIN, BY_GIN, BY_KNOCK, BY_UNDERCUT, BY_WASH, OUTCOMES

_PAIRS, _HALF_WINS, _NET, _DEALS, _SCORE = range(5)
_SMALL_SAMPLE_T = (12.706, 4.303, 3.182, 2.776)


def _student_t(freedom: int) -> float:
    """The 97.5% quantile: tabled for tiny samples, and otherwise by its expansion round the normal's."""
    if freedom <= len(_SMALL_SAMPLE_T):
        return _SMALL_SAMPLE_T[freedom - 1]
    return 1.959964 + 2.372272 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


@dataclasses.dataclass
class Tally:
    """Seat 0's results. Tallies of different pairs add with `+`."""

    products: Array = dataclasses.field(default_factory=lambda: np.zeros((5, 5), object))
    """Over pairs, the sum of the product of each two quantities. The first quantity is always 1."""
    outcomes: Array = dataclasses.field(default_factory=lambda: np.zeros((2, len(OUTCOMES)), np.int64))

    @staticmethod
    def of(tables: Array) -> "Tally":
        """From finished tables, the two of a pair side by side."""
        totals, scores = tables["totals"].astype(np.int64), tables["board"]["scores"].astype(np.int64)
        half_wins, deals = np.sign(totals[:, 0] - totals[:, 1]) + 1, tables["board"]["deal_index"] + 1
        matches = np.stack([half_wins, scores[:, 0] - scores[:, 1], deals, totals[:, 0]], 1)
        pairs = np.insert(matches[0::2] + matches[1::2], _PAIRS, 1, axis=1)
        if np.abs(pairs).max() > 1 << 20:  # Extreme house rules could overflow 64 bits.
            pairs = pairs.astype(object)
        return Tally((pairs.T @ pairs).astype(object), tables["episode"]["outcomes"].sum(0, dtype=np.int64))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.products + other.products, self.outcomes + other.outcomes)

    def _estimate(self, top: int, bottom: int, scale: float, low: float, high: float) -> tuple[float, list[float]]:
        """The ratio of two sums, and its 95% interval by the delta method, kept within what is possible."""
        sums = self.products
        pairs, above, under = sums[_PAIRS, _PAIRS], sums[_PAIRS, top], sums[_PAIRS, bottom]
        value = above / under * scale
        if pairs < 2:
            return value, [low, high]
        squares = sums[top, top] * under**2 - 2 * sums[top, bottom] * above * under + sums[bottom, bottom] * above**2
        margin = _student_t(pairs - 1) * math.sqrt(squares * pairs / (pairs - 1) / under**4) * scale
        return value, [max(value - margin, low), min(value + margin, high)]

    def figures(self, most_in_deal: int, most_in_match: int) -> dict[str, Any]:
        pairs, deals = self.products[_PAIRS, _PAIRS], self.products[_PAIRS, _DEALS]
        figures: dict[str, Any] = {"matches": 2 * pairs, "deals": deals}
        for name, estimate in {
            "win_rate": self._estimate(_HALF_WINS, _PAIRS, 1 / 4, 0.0, 1.0),
            "points_per_deal": self._estimate(_NET, _DEALS, 1, -most_in_deal, most_in_deal),
            "score_per_match": self._estimate(_SCORE, _PAIRS, 1 / 2, 0, most_in_match),
        }.items():
            figures[name], figures[f"{name}_ci"] = estimate
        if figures["win_rate"] in (0, 1):  # A clean sweep has no spread to go by: use the exact binomial bound.
            bound = 0.025 ** (1 / pairs)
            figures["win_rate_ci"] = [bound, 1.0] if figures["win_rate"] else [0.0, 1 - bound]

        def wins(seat: int) -> dict[str, float]:
            own, other = self.outcomes[seat].tolist(), self.outcomes[1 - seat].tolist()
            counts = {"knock": own[BY_KNOCK], "gin": own[BY_GIN] + own[BY_BIG_GIN], "undercut": other[BY_UNDERCUT]}
            return {how: count / deals for how, count in counts.items()}

        won, lost = wins(0), wins(1)
        shares = {how: won[how] + lost[how] for how in won} | {"wash": int(self.outcomes[0, BY_WASH]) / deals}
        return figures | {"shares": shares, "won_by": won, "lost_by": lost}
