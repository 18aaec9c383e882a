"""The chance of winning a match from a score, between two equal players whose deals end as `pretrained-v3`'s do."""

import functools
from typing import NamedTuple

import numpy as np

from agents.players.pretrained import PretrainedV3
from agents.race import Race
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.rules import Rules
from gin_env.tables import Tables

MOST_DEALS, HIGHEST_TARGET = 100, 1000
_DEALS_COUNTED = 1024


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
    if rules.target is not None:
        return _race(rules, rules.target).chances(scores, deals_won)

    totals = scores + rules.box_bonus * deals_won
    chances = _by_lead(rules, (rules.deals or 0) - standing.deal_index - 1)
    level = len(chances) // 2
    return chances[level + (totals[:, 0] - totals[:, 1]).clip(-level, level)]


def deal_rules(rules: Rules) -> Rules:
    """The same deals, in a plain match to 100 points."""
    return rules.changed({"target": 100, "game_bonus": 0, "box_bonus": 0, "shutout_doubles": False})


@functools.lru_cache(maxsize=64)
def _points_won(rules: Rules) -> Array:
    """The share of the agent's deals against itself that is won by each number of points, from 0 for a wash."""
    agent = PretrainedV3()
    tables = Tables(rules, _DEALS_COUNTED, agent, [(agent, 1.0)], whole_match=False)
    tables.seed(tables.rows)
    tables.start(tables.rows)
    tables.run(tables.rows)
    return np.bincount(tables.array["result"]["points"].max(1)) / _DEALS_COUNTED


def _net_points(rules: Rules, box_bonus: int = 0) -> Array:
    """The probability of each number of net points in a deal, with any box bonus. The middle entry is for a wash."""
    shares = _points_won(deal_rules(rules))
    wins = np.concatenate([np.zeros(box_bonus), shares[1:] / 2])
    return np.concatenate([wins[::-1], shares[:1], wins])


@functools.lru_cache(maxsize=128)
def _by_lead(rules: Rules, deals_left: int) -> Array:
    """The chance of ending ahead from each lead. The middle entry is for a level score, and both ends are certain."""
    one_deal = _net_points(rules, rules.box_bonus)
    size = deals_left * (len(one_deal) - 1) + 1
    all_deals = np.pad(np.fft.irfft(np.fft.rfft(one_deal, size) ** deals_left, size) if deals_left else [1.0], 1)
    return (np.cumsum(all_deals) - all_deals / 2).clip(0, 1)


@functools.lru_cache(maxsize=4)
def _race(rules: Rules, target: int) -> Race:
    return Race(_net_points(rules), target, rules.game_bonus, rules.box_bonus)
