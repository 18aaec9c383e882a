"""What `agents.review` finds, as JSON values for the page."""

import threading
from typing import Any

import numpy as np

from agents import review
from gin_env import View, parse_move
from gin_env.records import Record

_one_at_a_time = threading.Lock()


def costs(view: View) -> dict[str, Any]:
    """The points that each legal move loses against the best one."""
    with _one_at_a_time:
        values = review.move_values(view)
    return {"costs": {move: float(np.nanmax(values) - values[parse_move(move)]) for move in view.legal_moves()}}


def _reviewed(record: Record) -> review.MatchReview:
    with _one_at_a_time:
        return review.review_match(record)


def every_move(record: Record) -> dict[str, Any]:
    return {"moves": [move._asdict() for move in _reviewed(record).moves], "mistake": review.MISTAKE}


def costliest(record: Record, seat: int) -> dict[str, Any]:
    return {"moves": [move._asdict() for move in _reviewed(record).costliest(seat)]}


def points_lost(record: Record) -> tuple[float, float]:
    return _reviewed(record).points_lost
