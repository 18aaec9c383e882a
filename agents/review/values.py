"""What each legal move is worth: in points of this deal, and as a chance of winning the match."""

import collections
import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from agents.players.pretrained import PretrainedV3
from agents.review.bounds import below_gin, bounds_of, gain_by_waiting, gin_bonuses
from agents.review.inputs import BONUSES, Positions
from agents.review.network import Network, read_network
from agents.review.results import MOST_BONUS, POINTS, results_of
from agents.review.standing import Standing, chances_after, why_not_covered
from gin_env.checks import one_of
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import largest_bonus
from gin_env.engine.state import join_tables, take_tables
from gin_env.game.view import View, kernel_input, require_turn
from gin_env.moves import ACTIONS, UPCARD, WAYS_OUT
from gin_env.rules import Rules, RulesLike, as_rules
from gin_env.tables.episodes import move_tables

GOALS = ("deal", "match")
_VIEWS_AT_ONCE = 1024
_ROUNDING = 1e-6


def move_values(view: View, goal: str = "deal") -> Array:
    """What each move is worth to the mover, with strong play by both seats from there on.

    The values come from the view alone. docs/review.md gives their error.

    Args:
        view: The view of the seat whose turn it is.
        goal: "deal" gives the expected net points in this deal, whatever the score. "match" gives the chance of
            winning the match, from 0 to 1, where a drawn match counts half.

    Returns:
        108 floats, by action, with NaN for the illegal ones.

    Raises:
        ValueError: It is not this seat's turn, or the values do not cover the rules (see `can_review`).
    """
    return move_values_batch([view], goal)[0]


def move_values_batch(views: Iterable[View], goal: str = "deal") -> Array:
    """`move_values` for many views, of any seats and rules, as an (n, 108) array. It is far quicker than a loop."""
    for_match = one_of("goal", goal, GOALS) == "match"
    return points_and_chances(views, for_match)[int(for_match)]


def points_and_chances(views: Iterable[View], with_chances: bool) -> Array:
    """The values for both goals, as a (2, n, 108) array. Without `with_chances`, the second half is all NaN."""
    parts, views = [np.empty((2, 0, ACTIONS))], iter(views)
    while part := list(itertools.islice(views, _VIEWS_AT_ONCE)):
        places_by_rules = collections.defaultdict(list)
        for place, view in enumerate(part):
            require_turn(view)
            places_by_rules[view.rules].append(place)
        values = np.empty((2, len(part), ACTIONS))
        for rules, places in places_by_rules.items():
            tables = join_tables(kernel_input(part[place])[0] for place in places)
            standings = [Standing.of(part[place]) for place in places] if with_chances else None
            values[:, places] = table_values(read_network(), rules, tables, standings)
        parts.append(values)
    return np.concatenate(parts, axis=1)


def table_values(network: Network, rules: Rules, tables: Array, standings: Sequence[Standing] | None = None) -> Array:
    """`points_and_chances` for the mover at each of these tables. The chances need the matches' `standings`."""
    require_values(rules)
    if standings is not None and (reason := why_not_covered(rules)):
        raise ValueError(f"there are no winning chances for the rules {rules}, since the match has {reason}")
    values = _undoubled_values(network, rules, tables, standings)
    values[0] *= tables["board"]["multiplier"][:, None]
    return values


def _undoubled_values(network: Network, rules: Rules, tables: Array, standings: Sequence[Standing] | None) -> Array:
    """As `table_values`, but with the points before any doubling. The networks' estimates are kept within bounds."""
    positions = Positions(tables, np.arange(len(tables)))
    places, actions = np.nonzero(positions.masks)
    bounds = bounds_of(rules, tables, places, actions)
    upcards = bounds.opens_way_out
    point_limits, chance_limits = _after_upcard(network, rules, tables, standings, places[upcards])
    values = np.full((2, len(tables), ACTIONS), np.nan)

    # A position's gins differ only by their bonuses, so all are valued as the one that the agent would make.
    gins = bounds.is_gin
    valued_as = np.where(gins, positions.preferred[places], actions)
    inputs = positions.inputs(places, valued_as)
    points = network(inputs)[:, 0].astype(np.float64)
    points[gins] += bounds.least[gins] - bounds_of(rules, tables, places[gins], valued_as[gins]).least
    points = points.clip(bounds.least, bounds.most)
    points[upcards] = points[upcards].clip(*point_limits)
    bonuses = gin_bonuses(bounds, places, len(tables))
    points = below_gin(points, bounds, places, gain_by_waiting(rules, bonuses)).clip(min=bounds.least)
    values[0, places, actions] = points
    if standings is None:
        return values

    stakes = zip(standings, tables["board"]["multiplier"].tolist(), strict=True)
    by_points = np.array([_chances_by_points(rules, standing, multiplier) for standing, multiplier in stakes])
    chances = results_of(inputs, points, bounds.least, bounds.most).expected(by_points, places)
    chances = chances.round(12)  # So that certain results are exactly 0 or 1.
    chances[upcards] = chances[upcards].clip(*chance_limits)
    gin_is_best = (bonuses == largest_bonus(rules)) & _more_points_never_hurt(by_points)
    chance_slack = np.where(gin_is_best, 0, np.nan)
    values[1, places, actions] = below_gin(chances, bounds, places, chance_slack).clip(min=0)
    return values


def _after_upcard(
    network: Network, rules: Rules, tables: Array, standings: Sequence[Standing] | None, rows: Array
) -> Array:
    """For each goal, the values of the best way out and of the best move, once the upcard is taken at these tables.

    Taking it shows the mover nothing new, so it is worth no less than the first and no more than the second.
    """
    if not len(rows):  # No draw follows a draw, so this ends the recursion.
        return np.empty((2, 2, 0))
    later = take_tables(tables, rows)
    move_tables(later, np.arange(len(rows)), np.full(len(rows), UPCARD))
    later_standings = None if standings is None else [standings[row] for row in rows]
    values = _undoubled_values(network, rules, later, later_standings)
    best_way_out, best_move = np.fmax.reduce(values[:, :, WAYS_OUT], axis=2), np.fmax.reduce(values, axis=2)
    return np.stack([best_way_out, best_move], axis=1)


def _more_points_never_hurt(by_points: Array) -> Array:
    """For each table. With box bonuses, points that end the match can lose it."""
    return np.diff(by_points).min(axis=1) >= -_ROUNDING


@functools.lru_cache(maxsize=256)
def _chances_by_points(rules: Rules, standing: Standing, multiplier: int) -> Array:
    return chances_after(rules, standing, multiplier * POINTS)


def can_review(rules: RulesLike, goal: str = "deal") -> bool:
    """Whether there are move values for these rules: the full deck, 7 to 10 cards, and deal bonuses of at most 100.

    With `goal="match"`, the match must also be of a kind for which there are winning chances.
    """
    chosen = as_rules(rules)
    if one_of("goal", goal, GOALS) == "match" and why_not_covered(chosen):
        return False
    return _why_no_values(chosen) is None


def require_values(rules: Rules) -> None:
    """Refuse rules that the values do not cover."""
    if reason := _why_no_values(rules):
        raise ValueError(f"there are no move values for the rules {rules}, since values need {reason}")


def _why_no_values(rules: Rules) -> str | None:
    if not PretrainedV3.knows(rules):
        return "the full deck, 7 to 10 cards in a hand, and the usual wall and max_turns"
    too_large = [name for name in BONUSES if (getattr(rules, name) or 0) > MOST_BONUS]
    return f"{' and '.join(too_large)} to be at most {MOST_BONUS}" if too_large else None
