"""Pairs of a knock and a discard, each played to the end of its deal.

No critic is used: its errors cancel between two discards, but not between a discard and a knock. The winning chances
are estimated from the same matches, after they are played. So a set of rules needs no warm-up turns, and a round can
meet thousands of sets.
"""

from collections.abc import Sequence

import numpy as np

from agents.models._kernels.cards import CompiledCards
from gin_env.compiled.jit import Array
from gin_env.players import Player
from gin_env.rules import Rules
from recipes.pretrained_v3.lines import REACH
from recipes.pretrained_v3.matches import Decisions, ForkingMatches, Matches, Reach, knock_or_not, starting_with
from recipes.shared_luck import shuffle_stocks

_KNOCKS_ONLY = Reach(moves=0.001, knock_or_not=100)
_TURNS = 128
"""About two matches at each table."""
_OTHER_TURNS = 8
_PLAYOUTS = 3
"""How often a discard is played out. About three fifths of one playout's variance comes from the order of the stock."""


def _to_the_end(matches: Matches, actor: CompiledCards, places: Array) -> Array:
    """What each table's deal pays, after this first choice."""
    rewards, rows, choose = np.zeros(len(places)), np.arange(len(places)), starting_with(places)
    while len(rows):
        turn = matches.turn(actor, rows, choose)
        rewards[rows] = turn.rewards[rows]
        rows = rows[~turn.ended[rows]]
    return rewards


class Knocks:
    """Whole matches against a pool, for their decisions whether to knock."""

    def __init__(self, rules: Rules, size: int, pool: Sequence[tuple[Player, float]], seed: int) -> None:
        self._rules, self._pool = rules, pool
        self._main = ForkingMatches(rules, size, pool, seed)
        self._random = np.random.default_rng([seed, 1])

    def play(self, actor: CompiledCards) -> tuple[Decisions, Array]:
        """The decisions, and what each first move added to the chance of winning, as against the second."""
        found = []
        for _ in range(_TURNS):
            forks = self._main.forking_turn(actor, _KNOCKS_ONLY)[1]
            kept = knock_or_not(forks.decisions.knocks)
            found.append([each[kept] for each in (forks.tables, forks.habits, *forks.decisions)])
        tables, habits, *columns = map(np.concatenate, zip(*found, strict=True))
        decisions = Decisions(*columns)
        if not len(tables):  # Some rules allow no knock but gin.
            return decisions, np.zeros(0)

        self._main.chances.renew()
        side = Matches(self._rules, len(tables), self._pool, self._main.chances, takes_notes=False)
        side.take_up(tables, habits)
        lead_of_knock = _to_the_end(side, actor, decisions.places[decisions.knocks])
        for _ in range(_PLAYOUTS):
            side.take_up(tables, habits)
            shuffle_stocks(side.tables.array, self._random)
            lead_of_knock -= _to_the_end(side, actor, decisions.places[~decisions.knocks]) / _PLAYOUTS
        return decisions, np.where(decisions.knocks[:, 0], lead_of_knock, -lead_of_knock)

    def other_decisions(self, actor: CompiledCards) -> Decisions:
        """Play a few more turns, and return their close decisions of every other kind."""
        found = [self._main.forking_turn(actor, REACH)[1].decisions for _ in range(_OTHER_TURNS)]
        decisions = Decisions(*map(np.concatenate, zip(*found, strict=True)))
        kept = ~knock_or_not(decisions.knocks)
        return Decisions(*(each[kept] for each in decisions))
