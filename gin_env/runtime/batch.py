"""A learner at many tables: the part of the Gymnasium and SB3 vector environments that plays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gin_env.checks import MAX_SEED, seed_or_random, whole_number
from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.pickling import OwnsArrays
from gin_env.compiled.threads import in_slices
from gin_env.encodings import PRIVILEGED_V1
from gin_env.game.view import View, refusal
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action
from gin_env.players.pools import as_pool
from gin_env.runtime.episodes import COIN, LEARNER, collect, learner_mask, learner_move, start_episode, start_tables
from gin_env.runtime.options import NOT_STARTED, Options, ResetNeeded, reset_options, reward_for
from gin_env.runtime.table_group import TableGroup


class Outcome(NamedTuple):
    rewards: Array
    ended: Array
    forfeited: Array
    points: Array
    """(own, opponent's) where the episode has ended, and zeros elsewhere."""


@kernel
def _first_refused(tables: Array, masks: Array, actions: Array, strict: bool) -> int:
    for row in range(len(tables)):
        in_range = 0 <= actions[row] < ACTIONS
        if not (in_range and (not strict or masks[row, actions[row]])) and not tables[row].episode.done:
            return row
    return -1


@kernel
def _act(tables: Array, roster: Array, actions: Array, moved: Array) -> None:
    """Play the learner's actions. A table whose ending has been reported starts again instead."""
    for row in range(len(tables)):
        moved[row] = not tables[row].episode.done
        if moved[row]:
            learner_move(tables[row], actions[row])
        else:
            start_episode(tables[row], roster, COIN, True)


@kernel
def _collect(
    tables: Array, pay: Array, moved: Array, rewards: Array, ended: Array, forfeited: Array, points: Array
) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if moved[row]:
            own, other = collect(table)
            rewards[row] = reward_for(table, LEARNER, own, other, pay)
        if table.episode.done:
            ended[row], forfeited[row] = True, table.episode.forfeited
            points[row, 0], points[row, 1] = table.totals[0], table.totals[1]


@kernel
def _write_masks(tables: Array, rows: Array, kept: Array, fresh: Array) -> None:
    for i in range(len(rows)):
        mask, copy = fresh[i], kept[rows[i]]  # Taken out of the loop, which can then be vectorised.
        learner_mask(tables[rows[i]], mask)
        for action in range(len(mask)):
            copy[action] = mask[action]


class Batch(OwnsArrays):
    def __init__(self, size: int, opponent: Any, threads: int, options: Options) -> None:
        self.options, self._pay = options, options.pay()
        self.room = TableGroup(options.rules, size, None, as_pool(opponent), options.episode == "match", threads)
        self._masks = np.zeros((size, ACTIONS), np.int8)
        self._seeded = self._playing = False

    def reset(self, seeds: int | Sequence[int | None] | None, options: Sequence[Mapping[str, Any] | None]) -> None:
        """Start every table. One seed gives table i the seed + i; `options` has one entry, or one per table."""
        tables, rows = self.room.tables, self.room.rows
        starts = [reset_options(each) for each in options]
        if isinstance(seeds, Sequence | np.ndarray) and not isinstance(seeds, str):
            if len(seeds) != len(rows):
                raise ValueError(f"expected {len(rows)} seeds, one for each table, not {len(seeds)}")
            fresh = [row for row, seed in enumerate(seeds) if seed is not None or not self._seeded]
            tables["seed"][fresh] = [seed_or_random(seeds[row]) for row in fresh]
            tables["episode"]["number"][fresh] = 0
        elif seeds is not None or not self._seeded:
            tables["seed"], tables["episode"]["number"] = (seed_or_random(seeds) + rows) & MAX_SEED, 0
        for part, (deck, first) in zip(np.split(rows, len(starts)), starts, strict=True):
            if deck:
                tables["deck"][part] = deck
            start_tables(tables, part, self.room.roster, first, not deck)
        self._seeded = True
        self._guarded(self.room.run, rows)

    def restart(self, rows: Array) -> None:
        start_tables(self.room.tables, rows, self.room.roster, COIN, True)
        self._guarded(self.room.run, rows)

    def _guarded(self, run: Callable[..., None], *args: Any) -> None:
        self._playing = False  # If an opponent raises, the episodes cannot go on.
        run(*args)
        self._playing = True

    def check(self, actions: Any) -> Array:
        """The actions as an array, or an error before any table has changed."""
        actions = as_actions(actions, len(self.masks))
        row = _first_refused(self.room.tables, self._masks, actions, self.options.on_illegal == "raise")
        if row >= 0:
            try:
                raise refusal(self.view(row), check_action(actions[row]))
            except IllegalMove as error:
                raise IllegalMove(f"table {row}: {error}") from None
        return actions

    def step(self, actions: Array, then: Callable[[slice], None] | None = None) -> Outcome:
        """Play actions that have passed `check`. `then` is given each slice of the tables once it is played."""
        room, size = self.room, len(actions)
        moved, ended, forfeited = np.zeros((3, size), np.bool_)
        outcome = Outcome(np.zeros(size), ended, forfeited, np.zeros((size, 2), np.int64))

        def act(part: slice) -> None:
            _act(room.tables[part], room.roster, actions[part], moved[part])

        def settle(part: slice) -> None:
            _collect(room.tables[part], self._pay, moved[part], *(column[part] for column in outcome))
            if then is not None:
                then(part)

        self._guarded(room.run_between, act, settle)
        if outcome.forfeited.any():
            self.options.warn_of_forfeit()
        return outcome

    def observe(self, rows: Array) -> tuple[Any, Array]:
        """New arrays of observations and masks for these tables."""
        write, finish = self._observer(rows)
        in_slices(write, len(rows), self.room.threads)
        return finish()

    def step_and_observe(self, actions: Array) -> tuple[Outcome, Any, Array]:
        """`step` and `observe`, with each table observed while it is still in the processor's cache."""
        write, finish = self._observer(self.room.rows)
        return self.step(actions, write), *finish()

    def _observer(self, rows: Array) -> tuple[Callable[[slice], None], Callable[[], tuple[Any, Array]]]:
        """A function that fills in a slice of new observations and masks, and one that then hands them over."""
        tables, options = self.room.tables, self.options
        observations = np.empty((len(rows), options.encoding.size), np.float32)
        masks = np.empty((len(rows), ACTIONS), np.int8)
        hidden = np.empty((len(rows), PRIVILEGED_V1.size), np.float32) if options.privileged else None

        def write(part: slice) -> None:
            _write_masks(tables, rows[part], self._masks, masks[part])
            options.encoding.write(tables, rows[part], LEARNER, observations[part])
            if hidden is not None:
                PRIVILEGED_V1.write(tables, rows[part], LEARNER, hidden[part])

        return write, lambda: (options.bundle(observations, masks, hidden), masks)

    @property
    def masks(self) -> Array:
        """The masks as of the last `observe`. This is the working array: copy it before handing it out."""
        if not self._playing:
            raise ResetNeeded(NOT_STARTED)
        return self._masks

    def view(self, row: int) -> View:
        return self.room.view(whole_number("table", row, 0, len(self.masks) - 1))
