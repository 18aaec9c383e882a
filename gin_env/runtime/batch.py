"""A learner at many tables: the part of the Gymnasium and SB3 vector environments that plays."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gin_env.checks import MAX_SEED, whole_number
from gin_env.compiled.jit import Array, kernel, struct
from gin_env.compiled.pickling import OwnsArrays
from gin_env.compiled.threads import in_slices
from gin_env.encodings import PRIVILEGED_V1
from gin_env.game.view import View, refusal
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action
from gin_env.players import player_name
from gin_env.players.pools import as_pool
from gin_env.runtime.episodes import COIN, LEARNER, collect, learner_mask, learner_move, start_episode, start_tables
from gin_env.runtime.options import NOT_STARTED, Options, ResetNeeded, reset_options, reward_for
from gin_env.runtime.seeds import ASSIGNED, table_seed
from gin_env.runtime.table_group import TableGroup

_SO_FAR = struct(reward="f8", steps="i8")


Seeds = int | Sequence[int | None] | Mapping[int, int | None] | None
"""One seed, which gives table i the seed + i, or a seed by table. None goes on from the last seed."""


class Outcome(NamedTuple):
    """What a step did at each table."""

    rewards: Array
    ended: Array
    forfeited: Array
    points: Array
    """(own, opponent's) where the episode has ended, and zeros elsewhere."""

    @staticmethod
    def blank(size: int) -> "Outcome":
        """No reward and no ending."""
        return Outcome(np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), np.zeros((size, 2), np.int64))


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
    tables: Array,
    pay: Array,
    so_far: Array,
    moved: Array,
    rewards: Array,
    ended: Array,
    forfeited: Array,
    points: Array,
) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if moved[row]:
            own, other = collect(table)
            rewards[row] = reward_for(table, LEARNER, own, other, pay)
        so_far[row].reward = so_far[row].reward + rewards[row] if moved[row] else 0.0
        so_far[row].steps = so_far[row].steps + 1 if moved[row] else 0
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


def opponent_name(room: TableGroup, row: int) -> str:
    """Who has the other seat at a table."""
    return player_name(room.players[max(room.tables[row]["episode"]["players"][1], 1)])


class Batch(OwnsArrays):
    """Tables with the learner in seat 0, and the masks and running totals of their episodes."""

    def __init__(self, size: int, opponent: Any, threads: int, options: Options) -> None:
        self.options, self._pay = options, options.pay()
        self.room = TableGroup(options.rules, size, None, as_pool(opponent), options.episode == "match", threads)
        self._masks = np.zeros((size, ACTIONS), np.int8)
        self._seeded = self._playing = False
        self._blank_notes(size)

    def _blank_notes(self, size: int) -> None:
        self.so_far = np.zeros(size, _SO_FAR)
        self.generators: dict[int, tuple[np.random.Generator, int]] = {}  # see `generator`
        self.attributes: dict[int, dict[str, Any]] = collections.defaultdict(dict)  # by table, from `set_attr`

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "so_far" not in state:  # A pickle of the first release.
            self._blank_notes(len(self._masks))

    def reset(self, seeds: Seeds, options: Sequence[Mapping[str, Any] | None], rows: Array | None = None) -> None:
        """Start these tables, or all of them. `options` has one entry, or one for each table started."""
        rows = self.room.rows if rows is None else rows
        if len(rows) < len(self._masks) and not self._playing:
            raise ResetNeeded("reset every table before resetting only some")
        if len(options) not in (1, len(rows)):
            raise ValueError(f"expected {len(rows)} dicts of reset options, one for each table, not {len(options)}")
        starts = [reset_options(each) for each in options]
        self._seed(seeds, rows)
        self._seed_from_generators(rows)
        for part, (deck, first) in zip(rows.reshape(len(starts), -1), starts, strict=True):
            if deck:
                self.room.tables["deck"][part] = deck
            start_tables(self.room.tables, part, self.room.roster, first, not deck)
        self._open(rows)

    def restart(self, rows: Array) -> None:
        """Start these tables' next episodes."""
        self._seed_from_generators(rows)
        start_tables(self.room.tables, rows, self.room.roster, COIN, True)
        self._open(rows)

    def _open(self, rows: Array) -> None:
        self.so_far[rows] = 0
        self._guarded(self.room.run, rows)

    def _seed(self, seeds: Seeds, rows: Array) -> None:
        if isinstance(seeds, Sequence | np.ndarray) and not isinstance(seeds, str):
            if len(seeds) != len(self._masks):
                raise ValueError(f"expected {len(self._masks)} seeds, one for each table, not {len(seeds)}")
            seeds = dict(enumerate(seeds))
        if isinstance(seeds, Mapping):
            rows = np.array([row for row in rows.tolist() if seeds.get(row) is not None], np.int64)
            values: Any = [table_seed(seeds[row]) for row in rows.tolist()]
        else:
            rows, values = (rows[:0], ()) if seeds is None else (rows, (table_seed(seeds) + rows) & MAX_SEED)
        self.seed_once()
        self._set_seeds(rows, values)
        if self.generators:
            for row in rows.tolist():
                self.generators.pop(row, None)

    def seed_once(self, seed: int | None = None) -> None:
        """Give the tables their first seeds, unless they have them."""
        if not self._seeded:
            self._seeded = True
            self._set_seeds(self.room.rows, (table_seed(seed) + self.room.rows) & MAX_SEED)

    def _set_seeds(self, rows: Any, values: Any) -> None:
        self.room.tables["seed"][rows], self.room.tables["episode"]["number"][rows] = values, 0

    def generator(self, row: int) -> tuple[np.random.Generator, int]:
        """A table's `np_random` and `np_random_seed`, as a single environment would have them."""
        if row not in self.generators:
            self.seed_once()
            seed = int(self.room.tables["seed"][row])
            self.generators[row] = np.random.default_rng(seed), seed
        return self.generators[row]

    def _seed_from_generators(self, rows: Array) -> None:
        """A table whose `np_random` was assigned draws a seed from it for every episode."""
        for row in self.generators.keys() & rows.tolist() if self.generators else ():
            generator, seed = self.generators[row]
            if seed == ASSIGNED:
                self._set_seeds(row, generator.integers(MAX_SEED))

    @property
    def done(self) -> Array:
        """By table: whether the learner has been told of the end. Setting one makes the next step restart it."""
        return self.room.tables["episode"]["done"]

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
        if self.generators:
            self._seed_from_generators(np.flatnonzero(self.done))
        moved, outcome = np.empty(size, np.bool_), Outcome.blank(size)

        def act(part: slice) -> None:
            _act(room.tables[part], room.roster, actions[part], moved[part])

        def settle(part: slice) -> None:
            _collect(room.tables[part], self._pay, self.so_far[part], moved[part], *[each[part] for each in outcome])
            if then is not None:
                then(part)

        self._guarded(room.run_between, act, settle)
        if not self.options.warned and np.count_nonzero(outcome.forfeited):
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
        """What the learner knows at a table."""
        return self.room.view(whole_number("table", row, 0, len(self.masks) - 1))
