"""Tables as an environment has them: with options, seeds, rewards and observations for the caller's seats."""

import collections
import copy
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import error

from gin_env.checks import MAX_SEED, brief, whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.numba_private import bound
from gin_env.compiled.threads import in_slices
from gin_env.encodings import PRIVILEGED_V1, TO_MOVE
from gin_env.engine.state import OVER, place_deck
from gin_env.engine.stored import store_tables
from gin_env.game.results import DealResult, read_deal
from gin_env.game.view import View, refusal
from gin_env.game.worlds import Worlds
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action
from gin_env.seats.pools import Pool
from gin_env.tables import stepping
from gin_env.tables.finished_deals import FinishedDeals
from gin_env.tables.options import Options
from gin_env.tables.seeds import Seeds, TableSeeds, table_seed
from gin_env.tables.tables import CALLER, Tables

NOT_STARTED = "call reset() first"


class ResetNeeded(error.ResetNeeded, RuntimeError):
    """No episode is under way."""


class IllegalActionWarning(UserWarning):
    """An action outside the mask forfeited an episode."""


class Outcome(NamedTuple):
    """What a step did at each table."""

    rewards: Array
    """A column for each of the caller's seats."""
    deal_ended: Array
    ended: Array
    forfeited: Array
    points: Array
    """By seat where the episode has ended, and zeros elsewhere."""
    showdowns: Array | None
    """With that option, a tuple of showdowns for each of the caller's seats."""


class Seen(NamedTuple):
    """What the caller sees at each table. Every array is new."""

    observations: Array
    masks: Array
    privileged: Array | None
    movers: Array


class Standings(NamedTuple):
    """How the match stands at each table. Pairs are by seat.

    Attributes:
        scores: The running points, without match bonuses.
        deals_won: The deals in which a seat has scored.
        deal: The deal's number in its match, counted from 0.
        opponent: The place in the pool of the player in seat 1.
        last_points: What the last finished deal paid, even if it ended an earlier episode.
    """

    scores: Array
    deals_won: Array
    deal: Array
    opponent: Array
    last_points: Array


class EnvTables(Tables):
    """Tables where the caller has seat 0, and also seat 1 if there is no pool of opponents.

    Attributes:
        masks: The caller's legal actions as last observed. This is a working array, so copy it to hand it out.
        started: Whether the tables have been reset.
        playing: Whether they can step. An opponent that raises leaves them unable to.
        seeds: What seeds the tables as Gymnasium would.
        attributes: By table, what `set_attr` has put there.
    """

    def __init__(self, options: Options, size: int, pool: Pool | None, threads: int = 1, alone: bool = False) -> None:
        self._caller = TO_MOVE if pool is CALLER else 0
        self._callers_seats = 2 if pool is CALLER else 1
        keeps_match = alone and options.episode == "match"
        self._finished = FinishedDeals(self._callers_seats, keeps_match, options.showdowns)
        super().__init__(
            options.rules,
            size,
            CALLER,
            pool,
            whole_match=options.episode == "match",
            threads=threads,
            on_deal=self._finished.note if keeps_match or options.showdowns else None,
        )
        self.options = options
        self.pool = pool
        self.alone = alone
        self.pay = options.pay()
        self.masks = np.zeros((len(self), ACTIONS), np.int8)
        self.started = self.playing = False
        self.seeds = TableSeeds(self.array)
        self.attributes: dict[int, dict[str, Any]] = collections.defaultdict(dict)
        self.steps_taken = 0
        self._warned = False

    # Starting

    def reset(self, seeds: Seeds, options: Sequence[Mapping[str, Any] | None], rows: Array | None = None) -> None:
        """Start these tables, or all of them. `options` has one entry, or one for each table started."""
        rows = self.rows if rows is None else rows
        if len(rows) < len(self) and not self.playing:
            raise ResetNeeded("reset every table before resetting only some")
        if len(options) not in (1, len(rows)):
            raise ValueError(f"expected {len(rows)} dicts of reset options, one for each table, not {len(options)}")
        starts = [self.options.start(each) for each in options]
        self.seeds.reseed(seeds, rows)
        self.seeds.draw_from_generators(rows)
        for part, (first, deck) in zip(rows.reshape(len(starts), -1), starts, strict=True):
            self.start(part, first, deck)
        self._open(rows)

    def reset_to(self, seed: int | None, worlds: Worlds) -> None:
        """Start every table from its view. Without a seed, each call samples other hidden cards."""
        self.reset(seed, [None])
        first = self.array[0]
        entropy = [int(first["seed"]), int(first["episode"]["number"])]
        worlds.fill(self.array, int(np.random.default_rng(entropy).integers(MAX_SEED)))
        self.array["episode"]["deals_told"] = self.array["board"]["deal_index"]

    def restart(self, rows: Array) -> None:
        """Start these tables' next episodes."""
        self.seeds.draw_from_generators(rows)
        self.start(rows)
        self._open(rows)

    def _open(self, rows: Array) -> None:
        """Play new episodes up to the caller's first turn."""
        self._finished.drop_unreported(rows)
        self.started, self.playing = True, False
        if self.seats:
            self.run(rows)
        self.playing = True

    # Stepping

    @property
    def done(self) -> Array:
        """By table: whether the caller has been told of the end. Setting one makes the next step restart it."""
        return self.array["episode"]["done"]

    def require_playing(self) -> None:
        if not self.playing:
            raise ResetNeeded(NOT_STARTED)

    def check(self, actions: Any) -> Array:
        """The actions as an array, or an error before any table has changed."""
        self.require_playing()
        actions = as_actions(actions, len(self))
        row = stepping.first_refused(self.array, self.masks, actions, self.options.on_illegal == "raise")
        if row >= 0:
            try:
                raise refusal(self.callers_view(row), check_action(actions[row]))
            except IllegalMove as fault:
                raise IllegalMove(f"table {row}: {fault}") from None
        return actions

    def no_outcome(self) -> Outcome:
        """No reward and no ending."""
        size = len(self)
        return Outcome(
            rewards=np.zeros((size, self._callers_seats)),
            deal_ended=np.zeros(size, np.bool_),
            ended=np.zeros(size, np.bool_),
            forfeited=np.zeros(size, np.bool_),
            points=np.zeros((size, 2), np.int64),
            showdowns=self._finished.no_showdowns(size) if self.options.showdowns else None,
        )

    def split(self, outcome: Outcome, rows: Array) -> tuple[Outcome, Outcome]:
        """Two copies: one in which something has happened only at these tables, and one only at the others."""
        here, elsewhere = self.no_outcome(), Outcome._make(map(copy.copy, outcome))
        for blank, full in zip(here, elsewhere, strict=True):
            if blank is not None and full is not None:
                blank[rows], full[rows] = full[rows], blank[rows]  # These tables' entries change places.
        return here, elsewhere

    def step(self, actions: Array, then: Callable[[slice], None] | None = None) -> Outcome:
        """Play actions that have passed `check`. `then` is given each slice of the tables once it is played."""
        if self.seeds.generators:
            self.seeds.draw_from_generators(np.flatnonzero(self.done))
        outcome = self.no_outcome()
        filled_in = outcome.rewards, outcome.deal_ended, outcome.ended, outcome.forfeited, outcome.points

        def act(part: slice) -> None:
            stepping.act(self.array[part], self.roster, actions[part])

        def settle(part: slice) -> None:
            stepping.settle(self.array[part], self.pay, *[each[part] for each in filled_in])
            if then is not None:
                then(part)

        self.playing = False
        self.run_between(act, settle)
        self.playing = True
        self.steps_taken += len(actions)
        if not self._warned and np.count_nonzero(outcome.forfeited):
            self.warn_of_forfeit()
        return outcome._replace(showdowns=self.take_showdowns()) if self.options.showdowns else outcome

    def warn_of_forfeit(self) -> None:
        """Warn, the first time only."""
        if not self._warned:
            self._warned = True
            warnings.warn(
                "an illegal action forfeited the episode. Choose among the actions that env.action_masks() or "
                "info['action_mask'] allows, for example with MaskablePPO, or pass on_illegal='raise'.",
                IllegalActionWarning,
                stacklevel=3,
            )

    # A lone table

    @functools.cached_property
    def step_alone(self) -> Callable[[int, int], tuple[int, float, float]]:
        """`stepping.step_alone` at this table. It takes the action, and the seat that would move first."""
        return bound(stepping.step_alone, (self.array, self.roster, self.pay, self.masks[0]), 0, 0)

    def reset_alone(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        """Start the next episode, from this seed if there is one."""
        first, deck = self.options.start(options)
        if seed is not None:
            self.seed(table_seed(seed))
        if deck is not None:
            place_deck(self.array, deck)
        self._finished.clear()
        self.started = self.playing = True
        how = stepping.SHUFFLE if deck is None else stepping.DEAL_AS_IS
        if self.step_alone(how, first)[0]:
            self.resume_alone()

    def resume_alone(self) -> tuple[int, float, float]:
        """Do Python's part of a start or a step, and then finish it."""
        self.playing = False
        self.run(self.rows)
        self.playing = True
        return self.step_alone(stepping.GO_ON, 0)

    # Observing

    def observe(self, rows: Array | None = None) -> Seen:
        """What the caller sees at these tables, or at all."""
        rows = self.rows if rows is None else rows
        seen, write = self._observer(rows)
        in_slices(write, len(rows), self.threads)
        return seen

    def step_and_observe(self, actions: Array) -> tuple[Outcome, Seen]:
        """`step` and `observe`, with each table observed while it is still in the processor's cache."""
        seen, write = self._observer(self.rows)
        return self.step(actions, write), seen

    def _observer(self, rows: Array) -> tuple[Seen, Callable[[slice], None]]:
        """New arrays, and a function that fills in a slice of them."""
        encoding, size = self.options.observation, len(rows)
        seen = Seen(
            observations=np.empty((size, encoding.size), np.float32),
            masks=np.empty((size, ACTIONS), np.int8),
            privileged=np.empty((size, PRIVILEGED_V1.size), np.float32) if self.options.privileged else None,
            movers=np.empty(size, np.int64),
        )

        def write(part: slice) -> None:
            some = rows[part]
            stepping.write_masks(self.array, some, self.roster, seen.masks[part], seen.movers[part])
            self.masks[part if rows is self.rows else some] = seen.masks[part]
            encoding.write(self.array, some, self._caller, seen.observations[part])
            if seen.privileged is not None:
                PRIVILEGED_V1.write(self.array, some, self._caller, seen.privileged[part])

        return seen, write

    def bundled(self, seen: Seen) -> Any:
        """The observations as the observation space describes them."""
        return self.options.bundle(seen.observations, seen.masks, seen.privileged)

    def action_masks(self) -> Array:
        """The caller's legal actions, as new bools."""
        self.require_playing()
        return self.masks.astype(np.bool_)

    def callers_view(self, row: int) -> View:
        """What the caller knows at a table: with both seats, as the one to move."""
        self.require_playing()
        row = whole_number("table", row, 0, len(self) - 1)
        return self.view(row, int(self.array[row]["board"]["to_move"]) if self._caller == TO_MOVE else 0)

    def standings(self) -> Standings:
        self.require_playing()
        return Standings(
            scores=self.array["board"]["scores"].astype(np.int64),
            deals_won=self.array["board"]["deals_won"].astype(np.int64),
            deal=self.array["board"]["deal_index"].astype(np.int64),
            opponent=self.array["episode"]["players"][:, 1] - np.int64(1),
            last_points=self.array["result"]["points"].astype(np.int64),
        )

    # Finished deals

    def deals(self, row: int) -> tuple[DealResult, ...]:
        """The finished deals of a table's episode."""
        if self._finished.keeps_match:
            return self._finished.of_match()
        if self.options.episode == "match":
            raise AttributeError("a batch does not keep a match's deals; use showdowns=True, or single environments")
        table = self.array[row : row + 1]
        return (read_deal(table),) if table["episode"]["outcomes"].any() else ()

    def take_showdowns(self) -> Array:
        """By table and by seat of the caller's: a tuple of the showdowns since this was last called."""
        return self._finished.take_showdowns(self.array)

    # Saving

    def state_dict(self, objects: bool = True) -> dict[str, Any]:
        own = {"started": self.started, "playing": self.playing, "warned": self._warned}
        return super().state_dict(objects) | own | self.seeds.state_dict(objects) | self._finished.state_dict()

    def require_alike(self, state: Mapping[str, Any]) -> None:
        """Refuse a state whose games these tables could not have played."""
        if not isinstance(state, Mapping) or "tables" not in state:
            raise ValueError(f"load_state_dict takes what an environment's state_dict gave, not {brief(state)}")
        stored = state["tables"]
        loaded = self._loaded(stored)
        if len(loaded) != len(self):
            raise ValueError(f"the state is of {len(loaded)} tables, not {len(self)}")
        if loaded["episode"]["players"].max() >= self.roster.shape[1]:
            raise ValueError("the state is of tables with a larger pool of opponents")
        for name, values in store_tables(loaded).items():
            if name.startswith("board.rules.") and (stored.get(name, values) != values).any():
                raise ValueError(f"the state is of tables with other rules than {self.options.rules_text}")
        if (loaded["episode"]["whole_match"] != self.array["episode"]["whole_match"]).any():
            raise ValueError(f"the state is of tables with another kind of episode than {self.options.episode!r}")
        waits_for_opponent = (loaded["board"]["to_move"] == 1) & (loaded["board"]["phase"] != OVER)
        if self.pool is not CALLER and state["playing"] and (waits_for_opponent & ~loaded["finished"]).any():
            raise ValueError("the state is of tables at which the caller had both seats")

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self.started = state["started"]
        self.playing = state["playing"]
        self._warned = state["warned"]
        self.seeds.load_state_dict(state)
        self._finished.load_state_dict(state, self._loaded)
        if self.started:
            movers = np.empty(len(self), np.int64)
            stepping.write_masks(self.array, self.rows, self.roster, self.masks, movers)
