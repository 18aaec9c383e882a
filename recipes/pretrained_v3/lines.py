"""Pairs of lines that go on for a few turns from a close decision, for a critic to value."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.models._kernels.cards import CompiledCards
from gin_env.players import Player
from gin_env.rules import Rules
from recipes.pretrained_v3.matches import Decisions, ForkingMatches, Forks, Matches, Reach, Turn, starting_with

RENEW_EVERY = 60
"""Turns between calculations of the winning chances. Each one drops the lines that are under way."""
KNOCK_SCALE = 8
"""Whether to knock is seldom a close decision, and yet it hangs most on the rules. So its gap is divided by this."""
REACH = Reach(8, 8 * KNOCK_SCALE)


class Pairs(NamedTuple):
    """Decisions, and the lines that followed their two moves. The `turns` are by depth, line and decision."""

    decisions: Decisions
    turns: Turn


class Lines:
    """Whole matches against a pool. At a close decision, the second move is played on for `depth` turns."""

    def __init__(self, rules: Rules, size: int, pool: Sequence[tuple[Player, float]], seed: int, depth: int) -> None:
        self._main = ForkingMatches(rules, size, pool, seed)
        self._side = Matches(rules, 2 * size, pool, self._main.chances, takes_notes=False)
        self._recent: collections.deque[tuple[Turn, Forks]] = collections.deque(maxlen=depth)
        self.turns = 0

    def play(self, actor: CompiledCards) -> Pairs:
        """Play a turn at every table, and return the decisions whose main line is now long enough."""
        self.turns += 1
        while self.turns < RENEW_EVERY:  # The first turns only measure how deals go against each opponent.
            self._main.forking_turn(actor, REACH)
            self.turns += 1
        if self.turns % RENEW_EVERY == 0:  # A pair's two lines must be paid from the same table of chances.
            self._main.chances.renew(fade=0.9)
            self._recent.clear()
        self._recent.append(self._main.forking_turn(actor, REACH))
        while len(self._recent) != self._recent.maxlen:
            self._recent.append(self._main.forking_turn(actor, REACH))

        forks = self._recent[0][1]
        size = len(forks.rows)
        rows, choose = self._side.take_up(forks.tables, forks.habits), starting_with(forks.decisions.places[:, 1])
        by_depth = []
        for depth, (main, _) in enumerate(self._recent, 1):
            side = self._side.turn(actor, rows, choose, reply=depth < len(self._recent))
            by_depth.append([np.stack([own[forks.rows], other[:size]]) for own, other in zip(main, side, strict=True)])
            rows = rows[~side.ended[rows]]
        return Pairs(forks.decisions, Turn(*map(np.stack, zip(*by_depth, strict=True))))
