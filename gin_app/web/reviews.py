"""What `agents.review` finds, as JSON values for the page."""

import threading
from typing import Any

import numpy as np

from agents import review
from agents.review.matches import GRAVE_CHANCE, mistake_thresholds
from gin_env import View, move_text, parse_move
from gin_env.checks import whole_number
from gin_env.records import Record

_DEALS_AT_ONCE = 20
_one_at_a_time = threading.Lock()


def costs(view: View) -> dict[str, Any]:
    """The `best` move, the points that each legal move loses, and any winning chance that `best` gains for its cost."""
    with _one_at_a_time:
        found = review.move_costs(view)
    best = found.advised
    gained = 0.0 if found.chances is None else found.chances[found.most_points] - found.chances[best]
    return {
        "costs": {move: float(found.points[parse_move(move)]) for move in view.legal_moves()},
        "best": move_text(best),
        "chance_gained": float(gained),
    }


def moves_from(record: Record, deal: int) -> dict[str, Any]:
    """The reviewed moves of a few deals, from number `deal` up to the one that the answer names as `through`."""
    whole_number("deal", deal, 1, len(record.deals))
    return {
        "moves": [move._asdict() for move in _review_part(record, deal - 1).moves],
        "through": min(deal - 1 + _DEALS_AT_ONCE, len(record.deals)),
        "mistake": mistake_thresholds(record.rules)["discard"],
        "grave": GRAVE_CHANCE if review.can_review(record.rules, "match") else None,
    }


def points_lost(record: Record) -> list[float] | None:
    """By seat, over the whole match. It is None for rules that have no move values."""
    if not review.can_review(record.rules):
        return None
    lost = np.zeros(2)
    for start in range(0, len(record.deals), _DEALS_AT_ONCE):
        lost += _review_part(record, start).points_lost
    return lost.tolist()


def _review_part(record: Record, start: int) -> review.MatchReview:
    """A long match is reviewed in parts, so that it holds up no hint and takes little memory."""
    with _one_at_a_time:
        return review.review_match(record, range(start, start + _DEALS_AT_ONCE))
