"""A recorded match, with what each move cost."""

import bisect
import dataclasses
import heapq
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agents.review.costs import MoveCosts, costs_in_match
from gin_env.checks import brief, whole_number
from gin_env.game.view import View
from gin_env.moves import KNOCK, MOVE_TEXTS, WAYS_OUT, parse_move
from gin_env.records import Record
from gin_env.rules import Rules

MISTAKE = 5.0
"""The cost, in points, from which a draw or a discard is a mistake, unless a bonus is large or the deal is doubled."""
GRAVE_CHANCE = 0.1
"""A move that loses this much winning chance is a mistake, whatever it costs in points."""
_USUAL_BONUS = 25
"""A bonus for gin or an undercut is large if it is above this."""
_THRESHOLDS = {"draw": MISTAKE, "discard": MISTAKE, "knock": 2 * MISTAKE}
"""By kind of move. The value of a knock hangs on the hidden hand, so its error is larger."""

KINDS = tuple(_THRESHOLDS)
STAGES = {"early": 1, "middle": 4, "late": 8}
"""The turn of a seat's own with which each stage of a deal begins."""


class ReviewedMove(NamedTuple):
    """One move, judged from the mover's view. Every field is a plain JSON value.

    Attributes:
        deal: The deal's number in its match, from 1.
        move: The move's number in its deal, from 1, counting both seats' moves.
        seat: The mover.
        kind: "knock" if the move played or the best one ends the deal, and otherwise "draw" or "discard".
        stage: "early" in the seat's first three turns, "middle" in its next four, and then "late".
        played: The move, as text.
        best: The move with the most expected points.
        cost: The best move's expected points less this one's.
        mistake: Whether the move is harmful, and either its cost reaches the threshold for its kind in
            `mistake_thresholds` or its `match_cost` reaches 0.1.
        value: The mover's expected net points in this deal, after the move played.
        match_cost: The highest chance of winning the match after any move, less that after this one. It is None
            under house rules for which there are no such chances.
        harmful: Whether the advised move would have won the match more often.
        advised: The move that a hint gives: `best`, unless another wins the match more often. In a review that
            version 0.1.0 pickled, these last three fields are None.
    """

    deal: int
    move: int
    seat: int
    kind: str
    stage: str
    played: str
    best: str
    cost: float
    mistake: bool
    value: float
    match_cost: float | None = None
    harmful: bool | None = None
    advised: str | None = None


@dataclasses.dataclass(frozen=True)
class MatchReview:
    """A record, and all its moves in the order of `record.decisions()`."""

    record: Record
    moves: tuple[ReviewedMove, ...] = dataclasses.field(repr=False)
    _views: tuple[View, ...] = dataclasses.field(repr=False, compare=False)

    @property
    def points_lost(self) -> tuple[float, float]:
        """By seat, the sum of its moves' costs."""
        first, second = (sum((move.cost for move in self.moves if move.seat == seat), 0.0) for seat in (0, 1))
        return first, second

    def costliest(self, seat: int, count: int = 3) -> list[ReviewedMove]:
        """At most `count` of a seat's harmful moves, the one that cost the most points first."""
        seat = whole_number("seat", seat, 0, 1)
        own = (move for move in self.moves if move.seat == seat)
        # In a review that version 0.1.0 pickled, `harmful` is None, and the points decide.
        harmful = (move for move in own if move.harmful or (move.harmful is None and move.cost))
        return heapq.nlargest(count, harmful, key=lambda move: move.cost)

    def view(self, move: ReviewedMove) -> View:
        """What the mover saw before one of these moves."""
        place = bisect.bisect_left(self.moves, (move.deal, move.move), key=lambda each: (each.deal, each.move))
        if self.moves[place : place + 1] != (move,):
            raise ValueError(f"this review has no such move as {brief(move)}")
        return self._views[place]

    def decisions(self) -> Iterator[tuple[View, ReviewedMove]]:
        """Every move, with what the mover saw before it."""
        return zip(self._views, self.moves, strict=True)


def review_match(record: Record, deals: range | None = None) -> MatchReview:
    """Value every move of a match. For one in progress, pass `Record.of(rules, names, match.deals)`.

    Args:
        record: The match.
        deals: Review only these deals, counted from 0. Any that the match does not have are ignored.

    Raises:
        ValueError: The values do not cover the rules (see `can_review`).
    """
    if not isinstance(record, Record):
        raise TypeError(f"expected a Record, such as read_record(path, 1), not {brief(record)}")
    if not isinstance(deals, range | None):
        raise TypeError(f"deals must be a range, such as range(2, 4), not {brief(deals)}")
    decisions = list(_decisions(record, range(len(record.deals)) if deals is None else deals))
    views = tuple(view for view, _ in decisions)
    moves = [
        ReviewedMove(**fields, **_verdict(parse_move(fields["played"]), costs, view))
        for (view, fields), costs in zip(decisions, costs_in_match(views) if views else [], strict=True)
    ]
    return MatchReview(record, tuple(moves), views)


def _decisions(record: Record, deals: range) -> Iterator[tuple[View, dict[str, Any]]]:
    """For each move of these deals, the mover's view and the fields of a `ReviewedMove` that need no values."""
    match = record.new_match()
    wanted = [index for index in range(len(record.deals)) if index in deals]
    for index, deal in enumerate(record.deals[: max(wanted, default=-1) + 1]):
        turns = [1, 1]
        for number, text in enumerate(deal.moves, 1):
            if index in deals:
                seat = match.to_move or 0
                stage = next(name for name, start in reversed(STAGES.items()) if turns[seat] >= start)
                turns[seat] += parse_move(text) < KNOCK
                fields = {"deal": index + 1, "move": number, "seat": seat, "stage": stage, "played": text}
                yield match.view(seat), fields
            match.play(text)


def mistake_thresholds(rules: Rules) -> dict[str, float]:
    """By kind of move, the cost in points from which it is a mistake. A doubled deal doubles them.

    The values' errors grow with a large bonus for gin or an undercut, so the thresholds grow with it too.
    """
    bonus = max(rules.gin_bonus, rules.undercut_bonus, _USUAL_BONUS)
    return {kind: cost * bonus / _USUAL_BONUS for kind, cost in _THRESHOLDS.items()}


def _verdict(action: int, costs: MoveCosts, view: View) -> dict[str, Any]:
    """The fields of a `ReviewedMove` that come from the position's values."""
    cost = float(costs.points[action])
    best = costs.most_points if cost else action
    kind = "knock" if WAYS_OUT[action] or WAYS_OUT[best] else "discard" if action < KNOCK else "draw"
    match_cost = None if costs.chances is None else float(costs.chances[action])
    harmful = costs.is_harmful(action)
    costs_many_points = cost >= mistake_thresholds(view.rules)[kind] * view.multiplier
    loses_much_chance = match_cost is not None and match_cost >= GRAVE_CHANCE
    return {
        "kind": kind,
        "best": MOVE_TEXTS[best],
        "cost": cost,
        "mistake": harmful and (costs_many_points or loses_much_chance),
        "value": float(costs.values[action]),
        "match_cost": match_cost,
        "harmful": harmful,
        "advised": MOVE_TEXTS[costs.advised],
    }


def review_matches(records: Iterable[Record]) -> Iterator[MatchReview]:
    """`review_match` for each record, such as those of `read_records(path)`, one at a time as they are asked for."""
    return map(review_match, records)
