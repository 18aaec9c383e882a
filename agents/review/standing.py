"""The chance of winning a match from a score, between two equal players whose deals end as `pretrained-v3`'s do."""

import functools
from typing import NamedTuple

import numpy as np

from agents.match_chances import Race, Series, match_chances
from agents.players.pretrained import PretrainedV3
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import most_points
from gin_env.game.view import View
from gin_env.rules import Rules
from gin_env.tables import Tables

MOST_DEALS, HIGHEST_TARGET = 100, 1000
_DEALS_COUNTED = 1024
_PLAIN_TARGET = 100
USUAL_WIN = 30
"""About how many points a deal pays."""


class Standing(NamedTuple):
    """A match as a deal began. Each pair has the mover first."""

    scores: tuple[int, int]
    deals_won: tuple[int, int]
    deal_index: int

    @staticmethod
    def of(view: View) -> "Standing":
        return Standing(view.scores, view.deals_won, view.deal_index)


def why_not_covered(rules: Rules) -> str | None:
    """What about this kind of match `chances_after` cannot allow for, if anything."""
    if (rules.deals or 0) > MOST_DEALS:
        return f"more than {MOST_DEALS} deals"
    if (rules.target or 0) > HIGHEST_TARGET:
        return f"a target above {HIGHEST_TARGET:,}"
    return None


def chances_after(rules: Rules, standing: Standing, net: Array) -> Array:
    """The mover's chance of winning the match, if this deal ends with each of these net points. A draw counts half."""
    scores = np.add(standing.scores, np.column_stack([net, -net]).clip(min=0))
    deals_won = np.add(standing.deals_won, np.column_stack([net > 0, net < 0]))
    return _chances(rules).of(scores, deals_won, np.full(len(net), standing.deal_index + 1))


def chance_before(rules: Rules, standing: Standing) -> float:
    """The mover's chance of winning the match, before it has seen this deal's cards."""
    return float(_chances(rules).of(*(np.array([part]) for part in standing))[0])


def deal_rules(rules: Rules) -> Rules:
    """The same deals, in a plain match to 100 points."""
    return rules.changed({"target": _PLAIN_TARGET, "game_bonus": 0, "box_bonus": 0, "shutout_doubles": False})


@functools.lru_cache(maxsize=64)
def _net_points(rules: Rules, scores: tuple[int, int]) -> Array:
    """The share of the agent's deals against itself from this score, by the first seat's net points.

    The middle entry is for a wash.
    """
    agent = PretrainedV3()
    tables = Tables(rules, _DEALS_COUNTED, agent, [(agent, 1.0)], whole_match=False)
    tables.seed(tables.rows)
    tables.start(tables.rows)
    board, won = tables.array["board"], np.floor_divide(scores, USUAL_WIN)
    board["scores"], board["deals_won"], board["deal_index"] = scores, won, won.sum()
    tables.run(tables.rows)
    own, other = tables.array["result"]["points"].T
    most = most_points(rules, whole_match=False)
    shares = np.bincount(most + own - other, minlength=2 * most + 1) / _DEALS_COUNTED
    return (shares + shares[::-1]) / 2 if scores[0] == scores[1] else shares


def _by_styles(rules: Rules) -> Array:
    """The shares for a `Race`, by each seat's style. To make a seat hurry, it is put one point from the target."""
    plain, nearly = deal_rules(rules), _PLAIN_TARGET - 1
    neither, first, both = (_net_points(plain, scores) for scores in ((0, 0), (nearly, 0), (nearly, nearly)))
    return np.array([[neither, first[::-1]], [first, both]])


@functools.lru_cache(maxsize=4)
def _chances(rules: Rules) -> Race | Series:
    if rules.target is None:
        return match_chances(_net_points(deal_rules(rules), (0, 0)), rules)
    return Race(_by_styles(rules), rules.target, rules.game_bonus, rules.box_bonus)
