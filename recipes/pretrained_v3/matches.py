"""The learner's matches, which fork at close decisions so that two moves can be played on with the same cards."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.models._kernels.cards import CompiledCards
from agents.models.habits import no_habits, note_showdown, recall, with_memory
from agents.training.winning_chance import Chances
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array
from gin_env.encodings import PRIVILEGED_V1
from gin_env.encodings.features_v5 import FEATURES_V5
from gin_env.engine.state import ACTION, OVER, as_bytes
from gin_env.moves import KNOCK, UPCARD
from gin_env.players import Player
from gin_env.rules import Rules
from gin_env.seats import Positions
from gin_env.seats.pools import as_pool
from gin_env.tables.episodes import move_tables
from gin_env.tables.tables import CALLER, Tables
from recipes.shared_luck import bury_top_cards

WITH_MEMORY = with_memory(FEATURES_V5)
_SHARED = slice(WITH_MEMORY.slices["table"].start, WITH_MEMORY.slices["cards"].start)
_HIDDEN = slice(PRIVILEGED_V1.slices["summary"].start, None)
STATE_SIZE = _SHARED.stop - _SHARED.start + WITH_MEMORY.fields["cards"].shape[1] + PRIVILEGED_V1.size - _HIDDEN.start

_LEARNER = 0
"""Its seat."""

Chooser = Callable[[Array, Array, Array, Array], Array]
"""From rows, their observations, and the network's actions and logits, to the place of a choice in each row."""


class Turn(NamedTuple):
    """One turn of the learner at each table, with the opponent's reply."""

    states: Array
    """What the critic is shown after the discard."""
    threw: Array
    """Whether the deal went on after a discard, and so has such a state."""
    ended: Array
    rewards: Array


class Decisions(NamedTuple):
    """Positions, each with the move that was played and another."""

    observations: Array
    places: Array
    """Of the two moves, in a row of the network's choices."""
    moves: Array

    @property
    def knocks(self) -> Array:
        """Whether each move is a knock."""
        return _is_knock(self.places)


class Reach(NamedTuple):
    """The temperatures, in logits, for sampling a second move. Its probability is exp(-gap / temperature)."""

    moves: float
    knock_or_not: float
    """For the best knock where a discard is played, and the other way round."""


class Forks(NamedTuple):
    """Copies of the main tables at which a second move is to be tried, from before the move."""

    rows: Array
    tables: Array
    habits: Array
    decisions: Decisions


def _is_knock(places: Array) -> Array:
    return places // CANDIDATES == 1


def knock_or_not(knocks: Any) -> Any:
    """Whether each pair has one knock and one discard. `knocks` is an array or a tensor, by pair and move."""
    return knocks[:, 0] != knocks[:, 1]


def _best_of_other_kind(logits: Array, best: Array) -> Array:
    """The best knock where `best` is none, and otherwise the best other move. With no such move, `best`."""
    knocks = _is_knock(np.arange(logits.shape[1]))
    others = np.where(knocks != knocks[best, None], logits, -np.inf)
    return np.where(np.isfinite(others).any(1), others.argmax(1), best)


def starting_with(places: Array) -> Chooser:
    """Makes these choices the first time that it is asked, and then the best ones."""
    first = [places]

    def choose(rows: Array, seen: Array, actions: Array, logits: Array) -> Array:
        return first.pop() if first else logits.argmax(1)

    return choose


def _took_upcard(board: Array, rows: Array) -> Array:
    """At each of these tables, whether the turn that has just ended began with the upcard."""
    draws = board["move_count"][rows] - 2
    return board["log"][rows, draws, ACTION] == UPCARD


class Matches:
    """The learner in seat 0, with what it remembers at each table."""

    def __init__(
        self, rules: Rules, size: int, pool: Sequence[tuple[Player, float]], chances: Chances, takes_notes: bool
    ) -> None:
        self.tables = Tables(rules, size, CALLER, as_pool(pool), on_deal=self._note_showdown if takes_notes else None)
        self.habits = no_habits(size)
        self._rules, self.chances = rules, chances

    def _note_showdown(self, row: int, table: Array) -> None:
        note_showdown(table, 1, table["seats"]["hand"][0, 1], self.habits[row])

    @property
    def opponents(self) -> Array:
        """By table, the opponent's place in the pool."""
        return self.tables.array["episode"]["players"][:, 1] - 1

    def winning_chances(self) -> Array:
        """At each table, the learner's chance as the deal began, or its result where the match is over."""
        array = self.tables.array
        board = array["board"]
        chances = self.chances.of(board["scores"], board["deals_won"], board["deal_index"], self.opponents)
        own, other = array["totals"].T
        return np.where(array["finished"], (np.sign(own - other) + 1) / 2, chances)

    def take_up(self, tables: Array, habits: Array) -> Array:
        """Put copies from `Forks` at the first tables, and return their rows."""
        size = len(tables)
        as_bytes(self.tables.array)[:size] = tables
        self.habits[:size] = habits
        return np.arange(size)

    def turn(self, actor: CompiledCards, rows: Array, choose: Chooser, reply: bool = True) -> Turn:
        """Play these tables to the learner's discard, and then on to its next move if `reply`."""
        array = self.tables.array
        board = array["board"]
        chances_before = self.winning_chances()
        deal = board["deal_index"].copy()
        states = np.zeros((len(array), STATE_SIZE), np.float32)
        threw = np.zeros(len(array), bool)
        ended = np.zeros(len(array), bool)
        while len(rows):
            positions = Positions(self._rules, array, rows, _LEARNER)
            seen = recall(FEATURES_V5, positions.observations(FEATURES_V5), self.habits[rows])
            actions, logits = actor.choices(seen, positions.masks(), True)
            places = choose(rows, seen, actions, logits)
            moves = actions[np.arange(len(rows)), places]
            bury_top_cards(array, rows[moves == UPCARD])
            move_tables(array, rows, moves)

            discards = np.flatnonzero((moves < KNOCK) & (board["phase"][rows] != OVER))
            kept = WITH_MEMORY.get(seen, "cards")[discards, places[discards] % CANDIDATES]
            hidden = PRIVILEGED_V1.batch(array, rows[discards], _LEARNER)[:, _HIDDEN]
            states[rows[discards]] = np.hstack([seen[discards, _SHARED], kept, hidden])
            threw[rows[discards]] = True
            self.tables.run(rows if reply else rows[~threw[rows]])
            ended = array["finished"] | (board["deal_index"] != deal)
            if reply:
                replied = rows[(threw & ~ended)[rows]]
                bury_top_cards(array, replied[_took_upcard(board, replied)])
            rows = rows[~(threw | ended)[rows]]
        return Turn(states, threw, ended, self.winning_chances() - chances_before)


class ForkingMatches(Matches):
    """Whole matches against a pool, in which the learner makes its best moves, and a close decision is copied.

    The copy keeps the true hidden cards, which the critic is shown, so it is not made from a view.

    Attributes:
        chances: They count every deal, and the caller renews them.
    """

    def __init__(self, rules: Rules, size: int, pool: Sequence[tuple[Player, float]], seed: int) -> None:
        super().__init__(rules, size, pool, Chances(rules, len(pool), prior_weight=0.1), takes_notes=True)
        self._random = np.random.default_rng(seed)
        self.tables.seed(self._random.integers(2**62, size=size))
        self._restart(self.tables.rows)

    def _restart(self, rows: Array) -> None:
        while len(rows):
            self.tables.start(rows)
            self.habits[rows] = 0
            self.tables.run(rows)
            rows = rows[self.tables.array["finished"][rows]]

    def forking_turn(self, actor: CompiledCards, reach: Reach) -> tuple[Turn, Forks]:
        """Play a turn at every table. It has at most two forks for each table."""
        array = self.tables.array
        forks = []

        def choose(rows: Array, seen: Array, actions: Array, logits: Array) -> Array:
            each, best = np.arange(len(rows)), logits.argmax(1)
            reaches = np.full_like(logits, reach.moves)
            reaches[each, _best_of_other_kind(logits, best)] = reach.knock_or_not
            behind = (logits - logits.max(1, keepdims=True)) / reaches
            behind[each, best] = -np.inf
            second = (behind + self._random.gumbel(size=logits.shape)).argmax(1)
            close = np.flatnonzero(self._random.random(len(rows)) < np.exp(behind).sum(1))
            forked = rows[close]
            places = np.column_stack([best, second])[close]
            moves = np.take_along_axis(actions[close], places, 1)
            forks.append((forked, as_bytes(array)[forked], self.habits[forked], seen[close], places, moves))
            return best

        turn = self.turn(actor, self.tables.rows, choose)
        self.chances.count(array["result"]["points"][turn.ended], self.opponents[turn.ended])
        self._restart(np.flatnonzero(array["finished"]))
        most = 2 * len(array)
        rows, tables, habits, *decisions = (np.concatenate(column)[:most] for column in zip(*forks, strict=True))
        return turn, Forks(rows, tables, habits, Decisions(*decisions))
