"""The change in the chance of winning the match, as each deal's reward."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.match_chances import match_chances
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import most_points
from gin_env.rules import Rules
from gin_env.two_seat import Step, TwoSeatEnv
from gin_env.vector import GinRummyVectorEnv

_PRIOR_SPAN = 150
"""The most points that a deal pays in the prior."""
_SCALE = 5.0
"""Brings a deal's reward to about the size of points / 25."""
_RENEW_EVERY = 500_000
"""Steps between calculations of the chances."""


class Chances:
    """Seat 0's chance of winning a match, from the deals played so far against each of some opponents.

    The prior is that the players are equal. With a `prior_weight` of 1, it counts for about 50 deals.
    """

    def __init__(self, rules: Rules, opponents: int, prior_weight: float = 1) -> None:
        self._rules = rules
        self._span = max(most_points(rules, whole_match=False), _PRIOR_SPAN)
        points = np.abs(np.arange(-self._span, self._span + 1))
        self._prior = np.exp(-points / 25) * (points <= _PRIOR_SPAN) * prior_weight
        self._counts = np.zeros((opponents, len(points)))
        self.renew()

    def renew(self, fade: float = 0.5) -> None:
        """Bring the chances up to date with the counts, and let older deals fade."""
        counts = self._counts + self._prior
        self._calculate(counts / counts.sum(1, keepdims=True))
        self._counts *= fade

    def _calculate(self, shares: Array) -> None:
        self._shares = shares
        self._by_opponent = [match_chances(row, self._rules) for row in shares]

    def count(self, points: Array, opponents: Array) -> None:
        """Note what some deals paid the two seats."""
        np.add.at(self._counts, (opponents, self._span + points[:, 0] - points[:, 1]), 1)

    def take_counts(self, counts: Array) -> None:
        """Start from these counts by opponent, of net points in a range around 0 that may be narrower."""
        margin = self._span - counts.shape[1] // 2
        self._counts = np.pad(counts, ((0, 0), (margin, margin)))
        self.renew()

    def of(self, scores: Array, deals_won: Array, deals: Array, opponents: Array) -> Array:
        """The chances in some matches under way, by the two seats' scores and won deals, and the deals played."""
        chances = np.empty(len(scores))
        for opponent in np.unique(opponents):
            rows = opponents == opponent
            chances[rows] = self._by_opponent[opponent].of(scores[rows], deals_won[rows], deals[rows])
        return chances

    def state_dict(self) -> dict[str, Any]:
        return {"counts": self._counts, "shares": self._shares}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._counts = state["counts"]
        self._calculate(state["shares"])


class _Payer:
    """Pays for the deals of an environment's matches. A match's rewards add up to its result less the first chance."""

    def __init__(self, envs: GinRummyVectorEnv | TwoSeatEnv, opponents: int) -> None:
        self._envs, self.chances, self._steps = envs, Chances(envs.rules, opponents), 0

    def start(self) -> None:
        scores, deals_won, self._deal, opponent, _ = self._envs.standings()
        self._opponent = opponent.clip(min=0)
        self._chance = self.chances.of(scores, deals_won, self._deal, self._opponent)

    def pay(self, wins: Array, match_ended: Array) -> tuple[Array, Array]:
        """Seat 0's rewards for the step just made, and where it ended a deal."""
        self._steps += len(wins)
        if self._steps >= _RENEW_EVERY:
            self._steps = 0
            self.chances.renew()
        scores, deals_won, deal, opponent, last_points = self._envs.standings()
        opponent = opponent.clip(min=0)
        ended = match_ended | (deal != self._deal)
        chance = self._chance.copy()
        chance[ended] = self.chances.of(scores[ended], deals_won[ended], deal[ended], opponent[ended])
        rewards = (np.where(match_ended, (wins + 1) / 2, chance) - self._chance) * _SCALE
        self.chances.count(last_points[ended], self._opponent[ended])
        self._deal, self._opponent, self._chance = deal, opponent, chance
        return rewards, ended

    def state_dict(self) -> dict[str, Any]:
        return self.chances.state_dict() | {"chance": self._chance, "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.start()
        self.chances.load_state_dict(state)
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

    @property
    def chances(self) -> Chances:
        return self._payer.chances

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
