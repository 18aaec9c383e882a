"""The change in the chance of winning the match, as each deal's reward."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.race import Race
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import largest_bonus
from gin_env.rules import Rules
from gin_env.two_seat import Step, TwoSeatEnv
from gin_env.vector import GinRummyVectorEnv

_SPAN = 150
"""A deal's net points are counted from minus this to plus this many units."""
_BONUS_PER_UNIT = 100
"""A unit is one point, and one more for each such amount of bonus, so that a deal with a large bonus fits the span."""
_LEADS = 1000
_SCALE = 5.0
"""Brings a deal's reward to about the size of points / 25."""
_RENEW_EVERY = 500_000
"""Steps between calculations of the chances."""


def chance_table(rules: Rules, counts: Array) -> Array:
    """The chance of winning if deals' net points go on as in `counts`.

    It is indexed by the two scores in a match to a target, and otherwise by deals played and lead.
    """
    shares = counts / counts.sum()
    if rules.target is not None:
        return Race(shares, rules.target).table[:, :, 0]
    rows = [(np.sign(np.arange(-_LEADS, _LEADS + 1)) + 1) / 2]
    for _ in range(rules.deals or 0):
        rows.insert(0, np.correlate(np.pad(rows[0], _SPAN, "edge"), shares))
    return np.array(rows)


class Chances:
    """Seat 0's chance of winning a match, from the deals played so far against each of some opponents.

    In a match to a target, it is the chance of reaching the target first, which leaves out the box bonuses.
    The prior is that the players are equal. With a `prior_weight` of 1, it counts for about 50 deals.
    """

    def __init__(self, rules: Rules, opponents: int, prior_weight: float = 1) -> None:
        bonus = largest_bonus(rules) * (2 if rules.spades_double else 1)
        if rules.target is None:
            self._box_bonus = rules.box_bonus
            self._unit = 1 + (bonus + rules.box_bonus) // _BONUS_PER_UNIT
            self._rules = rules
        else:
            self._box_bonus = 0
            self._unit = 1 + min(bonus, rules.target) // _BONUS_PER_UNIT
            self._rules = rules.changed({"target": math.ceil(rules.target / self._unit)})
        self._prior = np.exp(-np.abs(np.arange(-_SPAN, _SPAN + 1)) / 25) * prior_weight
        self.counts = np.zeros((opponents, 2 * _SPAN + 1))
        self.renew()

    def renew(self, fade: float = 0.5) -> None:
        """Bring the chances up to date with the counts, and let older deals fade."""
        self.tables = np.array([chance_table(self._rules, row + self._prior) for row in self.counts])
        self.counts *= fade

    def count(self, points: Array, opponents: Array) -> None:
        """Note what some deals paid the two seats."""
        np.add.at(self.counts, (opponents, self._leads(points, points > 0, _SPAN)), 1)

    def of(self, scores: Array, deals_won: Array, deals: Array, opponents: Array) -> Array:
        """The chances in some matches under way, by the two seats' scores and won deals, and the deals played."""
        if self._rules.target is None:
            return self.tables[opponents, deals, self._leads(scores, deals_won, _LEADS)]
        own, other = (scores // self._unit).clip(max=self._rules.target - 1).T
        return self.tables[opponents, own, other]

    def _leads(self, points: Array, deals_won: Array, most: int) -> Array:
        """Seat 0's leads, as places in a row that runs from `-most` to `most` units."""
        own, other = (points + self._box_bonus * deals_won).T
        return np.rint((own - other) / self._unit).astype(np.int64).clip(-most, most) + most


class _Payer:
    """Pays for the deals of an environment's matches. A match's rewards add up to its result less the first chance."""

    def __init__(self, envs: GinRummyVectorEnv | TwoSeatEnv, opponents: int) -> None:
        self._envs, self._chances, self._steps = envs, Chances(envs.rules, opponents), 0

    def start(self) -> None:
        self._deal, self._opponent, self._chance = self._standing()[:3]

    def _standing(self) -> tuple[Array, Array, Array, Array]:
        scores, deals_won, deal, opponent, last_points = self._envs.standings()
        opponent = opponent.clip(min=0)
        return deal, opponent, self._chances.of(scores, deals_won, deal, opponent), last_points

    def pay(self, wins: Array, match_ended: Array) -> tuple[Array, Array]:
        """Seat 0's rewards for the step just made, and where it ended a deal."""
        self._steps += len(wins)
        if self._steps >= _RENEW_EVERY:
            self._steps = 0
            self._chances.renew()
        deal, opponent, chance, last_points = self._standing()
        ended = match_ended | (deal != self._deal)
        rewards = (np.where(match_ended, (wins + 1) / 2, chance) - self._chance) * _SCALE * ended
        self._chances.count(last_points[ended], self._opponent[ended])
        self._deal, self._opponent, self._chance = deal, opponent, np.where(ended, chance, self._chance)
        return rewards, ended

    def state_dict(self) -> dict[str, Any]:
        chances = self._chances
        return {"counts": chances.counts, "tables": chances.tables, "chance": self._chance, "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.start()
        self._chances.counts, self._chances.tables = state["counts"], state["tables"]
        self._chance, self._steps = state["chance"], state["steps"]


class _PaysChances:
    """Plays whole matches for the `win` reward, and tells the learner that each deal is an episode."""

    def __init__(self, *args: Any, opponents: int = 1, **options: Any) -> None:
        super().__init__(*args, **options | {"episode": "match", "reward": "win"})
        self._payer = _Payer(self, opponents)  # type: ignore[arg-type]

    def reset(self, *args: Any, **options: Any) -> Any:
        first = super().reset(*args, **options)  # type: ignore[misc]
        self._payer.start()
        return first

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"chances": self._payer.state_dict()}  # type: ignore[misc]

    def load_state_dict(self, state: Mapping[str, Any]) -> Any:
        current = super().load_state_dict(state)  # type: ignore[misc]
        self._payer.load_state_dict(state["chances"])
        return current


class ChanceVectorEnv(_PaysChances, GinRummyVectorEnv):
    """The vector environment with this reward, for `autoreset_mode="same_step"`. `opponents` is its pool's size."""

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        observations, wins, match_ended, truncated, info = super().step(actions)
        return observations, *self._payer.pay(wins, match_ended), truncated, info


class ChanceTwoSeatEnv(_PaysChances, TwoSeatEnv):
    """`TwoSeatEnv` with this reward."""

    def step(self, actions: Any) -> Step:
        step = super().step(actions)
        rewards, ended = self._payer.pay(step.rewards[:, 0], step.terminated)
        return step._replace(rewards=np.stack([rewards, -rewards], 1).astype(np.float32), terminated=ended)
