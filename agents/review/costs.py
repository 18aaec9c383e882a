"""What each legal move gives away against the best, in points and in winning chance, and which move to advise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.review.values import can_review, points_and_chances
from gin_env.compiled.jit import Array
from gin_env.game.view import View, require_turn

LEAST_CHANCE = 0.005
"""A smaller difference between two chances of winning the match counts as none."""


class MoveCosts(NamedTuple):
    """The moves of one position. Each array has 108 floats, by action, with NaN for the illegal ones.

    Attributes:
        values: The mover's expected net points in this deal, after each move.
        points: The highest of those values, less each move's.
        chances: The highest chance of winning the match, less that after each move. It is None for the kinds of
            match that `move_values(view, goal="match")` refuses.
    """

    values: Array
    points: Array
    chances: Array | None

    @property
    def most_points(self) -> int:
        """The action with the highest value."""
        return int(np.nanargmin(self.points))

    @property
    def advised(self) -> int:
        """The action with the most points, unless another wins the match more often. A review never faults it."""
        most_points = self.most_points
        if self.chances is None or self.chances[most_points] < LEAST_CHANCE:
            return most_points
        return int(np.nanargmin(self.chances))

    def is_harmful(self, action: int) -> bool:
        """Whether the advised move wins the match more often than this one. Without chances, the points decide."""
        if self.chances is None:
            return bool(self.points[action] > 0)
        return bool(self.chances[action] - self.chances[self.advised] >= LEAST_CHANCE)


def move_costs(view: View) -> MoveCosts:
    """Both costs of every move, as a review counts them.

    Raises:
        ValueError: It is not this seat's turn, or the values do not cover the rules (see `can_review`).
    """
    require_turn(view)
    return costs_in_match([view])[0]


def costs_in_match(views: Sequence[View]) -> list[MoveCosts]:
    """`move_costs` for one or more views under the same rules."""
    has_chances = can_review(views[0].rules, "match")
    return [
        MoveCosts(values, np.nanmax(values) - values, np.nanmax(chances) - chances if has_chances else None)
        for values, chances in zip(*points_and_chances(views, has_chances), strict=True)
    ]
