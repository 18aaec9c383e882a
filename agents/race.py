"""The chance of winning a match to a target from each score, if deals' points are independent of the score."""

import numpy as np

from gin_env.compiled.jit import Array, kernel

_LONGEST_LEAD = 24
"""A longer lead in deals won counts as this one. Even with a target of 1,000, a close match hardly ever has it."""


class Race:
    """The first seat's chances in a match to a target. A drawn match counts half.

    Args:
        shares: The probability of each number of net points in a deal. The middle entry is for a wash.
        target: The score that ends the match.
        game_bonus: What the seat that reaches it gets.
        box_bonus: What each won deal is worth at the end. Without it, the first to reach the target wins.
    """

    def __init__(self, shares: Array, target: int, game_bonus: int = 0, box_bonus: int = 0) -> None:
        self._target, self._game_bonus, self._box_bonus = target, game_bonus, box_bonus
        self._longest = _LONGEST_LEAD if box_bonus else 0
        leads = np.arange(-self._longest, self._longest + 1)
        widest = target + len(shares) // 2
        endings = self._result(np.arange(-widest, widest + 1)[:, None], leads)
        self.table = np.zeros((target, target, len(leads)), np.float32)
        """By the two scores, and by the first seat's lead in deals won. The middle of that axis is no lead."""
        without_washes = shares / (1 - shares[len(shares) // 2])
        _fill(self.table, without_washes.astype(np.float32), endings.astype(np.float32))

    def chances(self, scores: Array, deals_won: Array) -> Array:
        """The chance for each row of the two seats' scores and won deals. A finished match gives its result."""
        margins, leads = scores[:, 0] - scores[:, 1], deals_won[:, 0] - deals_won[:, 1]
        own, other = scores.clip(max=self._target - 1).T
        under_way = self.table[own, other, self._longest + leads.clip(-self._longest, self._longest)]
        return np.where(scores.max(1) >= self._target, self._result(margins, leads), under_way.clip(0, 1))

    def _result(self, margins: Array, leads: Array) -> Array:
        """1, a half or 0, for matches that end with these leads in points and in deals won.

        A shutout's extra bonus is left out, since a seat that won every deal is ahead without it.
        """
        final_margins = margins + self._game_bonus * np.sign(margins) + self._box_bonus * leads
        return (np.sign(final_margins) + 1) / 2


@kernel
def _fill(table: Array, shares: Array, endings: Array) -> None:
    """Work back from the target, one deal at a time.

    `endings` has the results of finished matches. Its rows are the final margins in points, with 0 in the middle, and
    its columns are the leads in deals won.
    """
    target, last_lead = len(table), table.shape[2] - 1
    middle = most_points = len(shares) // 2
    for own in range(target - 1, -1, -1):
        for other in range(target - 1, -1, -1):
            chances = table[own, other]
            margin = len(endings) // 2 + own - other
            for points in range(1, most_points + 1):
                won = table[own + points, other] if own + points < target else endings[margin + points]
                lost = table[own, other + points] if other + points < target else endings[margin - points]
                for lead in range(last_lead + 1):
                    chances[lead] += shares[middle + points] * won[min(lead + 1, last_lead)]
                    chances[lead] += shares[middle - points] * lost[max(lead - 1, 0)]
