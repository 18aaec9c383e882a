"""The chance of winning a match from any score, given the points that its deals pay."""

import numpy as np

from gin_env.compiled.jit import Array, kernel
from gin_env.engine.state import MAX_DEALS_TO_TARGET
from gin_env.rules import Rules

_LONGEST_LEAD = 24
"""A longer lead in deals won counts as this one. Even with a target of 1,000, a close match hardly ever has it."""
_REACH = 50
"""How near the target a seat begins to hurry, which is to knock early rather than wait for gin."""


def match_chances(shares: Array, rules: Rules) -> "Race | Series":
    """The first seat's chances under these rules. A drawn match counts half.

    `shares` has the probability of each number of net points in a deal. Its middle entry is for a wash.
    A shutout's extra bonus is left out, since a seat that won every deal is ahead without it.
    """
    if rules.target is None:
        return Series(shares, rules.deals or 0, rules.box_bonus)
    return Race(shares[None, None], rules.target, rules.game_bonus, rules.box_bonus)


class Series:
    """A match of a fixed number of deals."""

    def __init__(self, shares: Array, deals: int, box_bonus: int) -> None:
        self._deals, self._box_bonus = deals, box_bonus
        losses, wash, wins = np.split(shares, [len(shares) // 2, len(shares) // 2 + 1])
        box = np.zeros(box_bonus)
        self._lead_lost = np.concatenate([losses, box, wash, box, wins])[::-1]
        """The probability that one deal takes each amount off the lead."""
        self._by_deals_left = {0: np.array([0, 0.5, 1])}

    def of(self, scores: Array, deals_won: Array, deals_played: Array) -> Array:
        """The chance for each row of the two seats' scores and won deals. A finished match gives its result."""
        own, other = (scores + self._box_bonus * deals_won).T
        chances = np.empty(len(scores))
        for played in np.unique(deals_played):
            rows = deals_played == played
            by_lead = self._by_lead(self._deals - int(played))
            level = len(by_lead) // 2
            chances[rows] = by_lead[level + (own - other)[rows].clip(-level, level)]
        return chances

    def _by_lead(self, deals_left: int) -> Array:
        """The chance from each lead. The middle entry is for a level score, and both ends are certain."""
        if deals_left not in self._by_deals_left:
            size = deals_left * (len(self._lead_lost) - 1) + 1
            fast_size = 1 << size.bit_length()
            all_deals = np.fft.irfft(np.fft.rfft(self._lead_lost, fast_size) ** deals_left)
            lost = np.pad(all_deals[:size], 1)
            self._by_deals_left[deals_left] = (np.cumsum(lost) - lost / 2).clip(0, 1)
        return self._by_deals_left[deals_left]


class Race:
    """A match to a target. Without a box bonus, the first to reach it wins.

    `shares[i, j]` has the probability of each number of net points, when the first seat plays in style i and the second
    in style j. Style 0 is the usual play. Style 1, which may be left out, hurries. A seat takes it only if that helps.
    """

    def __init__(self, shares: Array, target: int, game_bonus: int, box_bonus: int) -> None:
        self._target, self._game_bonus, self._box_bonus = target, game_bonus, box_bonus
        self._longest = _LONGEST_LEAD if box_bonus else 0
        leads = np.arange(-self._longest, self._longest + 1)
        wash = shares.shape[2] // 2
        widest = target + wash
        endings = self._result(np.arange(-widest, widest + 1)[:, None], leads, game_bonus)
        self._table = np.zeros((target, target, len(leads)), np.float32)
        """By the two scores, and by the first seat's lead in deals won. The middle of that axis is no lead."""
        without_washes = shares / (1 - shares[..., wash, None])
        seen = shares.sum((0, 1))
        paid = np.flatnonzero((seen + seen[::-1])[wash + 1 :]) + 1
        sums = np.empty((2, 2, 2, len(leads)), np.float32)
        _fill(self._table, without_washes.astype(np.float32), paid, endings.astype(np.float32), sums)

    def of(self, scores: Array, deals_won: Array, deals_played: Array) -> Array:
        """As `Series.of`. The number of deals played matters only once it has stopped the match."""
        margins, leads = scores[:, 0] - scores[:, 1], deals_won[:, 0] - deals_won[:, 1]
        own, other = scores.clip(max=self._target - 1).T
        under_way = self._table[own, other, self._longest + leads.clip(-self._longest, self._longest)]
        reached = scores.max(1) >= self._target
        results = self._result(margins, leads, self._game_bonus * reached)
        return np.where(reached | (deals_played >= MAX_DEALS_TO_TARGET), results, under_way.clip(0, 1))

    def _result(self, margins: Array, leads: Array, game_bonus: Array | int) -> Array:
        """1, a half or 0, for matches that end with these leads in points and in deals won."""
        final_margins = margins + game_bonus * np.sign(margins) + self._box_bonus * leads
        return (np.sign(final_margins) + 1) / 2


@kernel
def _fill(table: Array, shares: Array, paid: Array, endings: Array, sums: Array) -> None:
    """Work back from the target, one deal at a time.

    `paid` lists the points that a deal can pay. `endings` has the results of finished matches. Its rows are the final
    margins in points, with 0 in the middle, and its columns are the leads in deals won. `sums` is working space.
    """
    target, last_style = len(table), len(shares) - 1
    for own in range(target - 1, -1, -1):
        for other in range(target - 1, -1, -1):
            own_haste, other_haste = _haste(target - own), _haste(target - other)
            own_last = last_style if own_haste > 0 else 0
            other_last = last_style if other_haste > 0 else 0
            for own_style in range(own_last + 1):
                for other_style in range(other_last + 1):
                    _sum_deals(
                        table, own, other, shares[own_style, other_style], paid, endings, sums[own_style, other_style]
                    )
            for lead in range(table.shape[2]):
                table[own, other, lead] = _with_best_styles(
                    _chance(sums[0, 0], lead),
                    _chance(sums[own_last, 0], lead),
                    _chance(sums[0, other_last], lead),
                    _chance(sums[own_last, other_last], lead),
                    own_haste,
                    other_haste,
                )


@kernel
def _haste(needed: int) -> float:
    """The share of deals in which a seat that needs this many points can hurry: all of them if it needs one."""
    return max(1 - (needed - 1) / _REACH, 0.0)


@kernel
def _between(start: float, end: float, share: float) -> float:
    return start + share * (end - start)


@kernel
def _sum_deals(table: Array, own: int, other: int, shares: Array, paid: Array, endings: Array, sums: Array) -> None:
    """From this score, the parts of the chance that come after a won and a lost deal, by the lead in deals then."""
    target, wash = len(table), len(shares) // 2
    margin = len(endings) // 2 + own - other
    after_win, after_loss = sums[0], sums[1]
    for lead in range(table.shape[2]):
        after_win[lead] = after_loss[lead] = 0
    for points in paid:
        won = table[own + points, other] if own + points < target else endings[margin + points]
        lost = table[own, other + points] if other + points < target else endings[margin - points]
        _add(after_win, shares[wash + points], won)
        _add(after_loss, shares[wash - points], lost)


@kernel
def _chance(sums: Array, lead: int) -> float:
    """From the result of `_sum_deals`, for this lead before the deal."""
    return sums[0, min(lead + 1, sums.shape[1] - 1)] + sums[1, max(lead - 1, 0)]


@kernel
def _with_best_styles(
    neither: float, own: float, other: float, both: float, own_haste: float, other_haste: float
) -> float:
    """The minimax chance, from the four when neither seat, one of them or both always hurry.

    Each seat chooses between its usual play and hurrying in its share of deals, and is as likely to choose first.
    """
    own_hurries = _between(neither, own, own_haste)
    other_hurries = _between(neither, other, other_haste)
    both_hurry = _between(own_hurries, _between(other, both, own_haste), other_haste)
    choosing_first = max(min(neither, other_hurries), min(own_hurries, both_hurry))
    choosing_second = min(max(neither, own_hurries), max(other_hurries, both_hurry))
    return (choosing_first + choosing_second) / 2


@kernel
def _add(sums: Array, share: float, chances: Array) -> None:
    for lead in range(len(sums)):
        sums[lead] += share * chances[lead]
