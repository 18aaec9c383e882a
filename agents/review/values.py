"""The expected net points of each legal move."""

import functools
import itertools
import warnings
from collections.abc import Iterable

import numpy as np

from agents.review.network import read_network
from gin_env.compiled.jit import Array
from gin_env.engine.state import TABLE
from gin_env.game.view import View, kernel_input, require_turn
from gin_env.moves import ACTIONS
from gin_env.rules import PRESETS, Rules

_VIEWS_AT_ONCE = 1024
_OF_A_DEAL = ("knock_limit", "opening", "layoffs", "gin_bonus", "undercut_bonus", "big_gin_bonus", "spades_double")
"""The rules that bear on one deal's points."""


def move_values(view: View) -> Array:
    """The mover's expected net points in this deal after each move, with strong play by both seats from there on.

    The values come from the view alone, and take no account of the match's score. docs/review.md gives their error.

    Args:
        view: The view of the seat whose turn it is. House rules that change a deal get the values of the nearest
            preset, and a warning.

    Returns:
        108 floats, by action, with NaN for the illegal ones.

    Raises:
        ValueError: It is not this seat's turn.
    """
    return move_values_batch([view])[0]


def move_values_batch(views: Iterable[View]) -> Array:
    """`move_values` for many views, of any seats and rules, as an (n, 108) array. It is far quicker than a loop."""
    parts, views = [np.empty((0, ACTIONS))], iter(views)
    while part := list(itertools.islice(views, _VIEWS_AT_ONCE)):
        for view in part:
            require_turn(view)
        tables = np.concatenate([kernel_input(view)[0].view(np.uint8) for view in part]).view(TABLE)
        presets = np.array([_preset_for(view.rules) for view in part])
        values = np.empty((len(part), ACTIONS))
        for preset in np.unique(presets).tolist():
            rows = np.flatnonzero(presets == preset)
            values[rows] = read_network().move_values(preset, tables, rows)
        parts.append(values)
    return np.concatenate(parts)


def _preset_for(rules: Rules) -> str:
    preset, exact = _nearest_for_a_deal(rules)
    if not exact:
        warnings.warn(f"there are no move values for {rules}, so those for {preset} are used", stacklevel=2)
    return preset


@functools.lru_cache(maxsize=256)
def _nearest_for_a_deal(rules: Rules) -> tuple[str, bool]:
    """A preset, and whether its deals are played and scored exactly as under these rules."""
    for name, preset in PRESETS.items():
        if rules.differences(preset).keys().isdisjoint(_OF_A_DEAL):
            return name, True
    return rules.nearest_preset, False
