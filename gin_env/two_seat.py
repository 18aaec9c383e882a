"""Both seats at many tables, for self-play with any algorithm."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gin_env.checks import whole_number
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.game.worlds import Worlds
from gin_env.render.modes import draw
from gin_env.seats.pools import RulesOrPool
from gin_env.tables.env_tables import Outcome, Standings
from gin_env.tables.environment import Environment, for_both_seats
from gin_env.tables.options import EnvOptions


class Step(NamedTuple):
    """What `TwoSeatEnv` returns. Every array is new, and has a row for each table.

    Attributes:
        seat: Who is to move, 0 or 1.
        observation: What that seat sees.
        action_mask: Its legal actions, as 108 bools.
        privileged: The hidden cards for its critic, or None without `privileged=True`.
        rewards: What the move just made paid each seat.
        terminated: Whether that move ended an episode. If so, the fields above are of the next episode.
        points: Each seat's total where an episode has ended, and zeros elsewhere.
        illegal_action: Whether that move was illegal, and so forfeited the episode.
        deal_ended: Whether that move ended a deal.
        showdowns: By table and seat, a tuple that holds the `Showdown` of that deal, or None without `showdowns=True`.
    """

    seat: Array
    observation: Any
    action_mask: Array
    privileged: Array | None
    rewards: Array
    terminated: Array
    points: Array
    illegal_action: Array
    deal_ended: Array = None  # type: ignore[assignment]  # A step that version 0.1.0 pickled lacks these two.
    showdowns: Array | None = None


class TwoSeatEnv(Environment):
    """Gin rummy at many tables, where the caller moves for whichever seat is to move.

    A seat makes two moves in a turn, and either seat's move can pay both. `seat_advantages` sorts that out.

    Args:
        num_envs: The number of tables.
        rules: A preset's name, house rules, a `Rules`, or a list to draw from; `five_deals` by default.
        threads: How many share the work. It changes no result.
        **options: See `EnvOptions`. With `privileged`, the hidden cards are in `Step.privileged`.
    """

    def __init__(
        self, num_envs: int = 1, rules: RulesOrPool | None = None, *, threads: int = 1, **options: Unpack[EnvOptions]
    ) -> None:
        self._attach(for_both_seats(rules, num_envs, options, threads))
        self.num_envs = len(self._tables)
        self.single_action_space = self._tables.options.action_space()

    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        views: Sequence[View] | None = None,
        worlds: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Step:
        """Start every table, from a new deal or from a given position.

        Args:
            seed: Table i is dealt as `aec.env()` is with `seed` + i. With `views`, it fixes the hidden cards too.
            options: `deck`, and `first`: whether seat 0 moves first.
            views: For each table, the view of the seat that is to move. The hidden cards are sampled.
            worlds: A number for each table, by default its own. Tables with the same view and the same number get
                the same hidden cards, so that moves can be compared in pairs.
            weights: Shape (num_envs, 52): how likely the opponent is to hold each unseen card, relative to the others.
        """
        if views is None:
            if worlds is not None or weights is not None:
                raise ValueError("worlds and weights describe the hidden cards of views, so they need views")
            self._tables.reset(seed, [options])
        else:
            if options:
                raise ValueError("views fix the cards and the mover, so they take no reset options")
            if len(self._tables.variants) > 1:
                raise ValueError("views fix the rules, so they need tables without a pool of rules")
            self._tables.reset_to(seed, Worlds(self.rules, self.num_envs, views, worlds, weights))
        return self._observe(self._tables.no_outcome())

    def step(self, actions: Array | Sequence[int]) -> Step:
        """Make one move at each table. A table whose episode ends starts the next in the same step."""
        outcome = self._tables.step(self._tables.check(actions))
        self._tables.restart(np.flatnonzero(outcome.ended))
        return self._observe(outcome)

    def _observe(self, outcome: Outcome) -> Step:
        seen = self._tables.observe()
        if self.render_mode == "human":
            self.render()
        return Step(
            seat=seen.movers,
            observation=self._tables.options.bundle(seen.observations, seen.masks, None),
            action_mask=seen.masks.view(np.bool_),
            privileged=seen.privileged,
            rewards=outcome.rewards.astype(np.float32),
            terminated=outcome.ended,
            points=outcome.points,
            illegal_action=outcome.forfeited,
            deal_ended=outcome.deal_ended,
            showdowns=outcome.showdowns,
        )

    def view(self, table: int = 0, seat: int | None = None) -> View:
        """What a seat at one table knows; by default, the seat to move."""
        movers_view = self._tables.callers_view(table)
        return movers_view if seat is None else self._tables.view(int(table), whole_number("seat", seat, 0, 1))

    @property
    def steps_taken(self) -> int:
        """The steps at all the tables since this object was made or copied."""
        return self._tables.steps_taken

    def standings(self) -> Standings:
        """How the match stands at each table."""
        return self._tables.standings()

    def state_dict(self) -> dict[str, Any]:
        """The games in progress, as arrays and plain values, for `load_state_dict`."""
        return self._tables.state_dict(objects=False)

    def load_state_dict(self, state: Mapping[str, Any]) -> Step:
        """Go on from the `state_dict` of an environment that was made alike. The result is as from `reset`."""
        self._tables.require_alike(state)
        self._tables.load_state_dict(state)
        return self._observe(self._tables.no_outcome())

    def render(self) -> tuple[Any, ...]:
        """Each table as the seat to move sees it."""
        return tuple(draw(self.view(table), self.render_mode) for table in range(self.num_envs))

    def close(self) -> None:
        """There is nothing to release."""

    def __repr__(self) -> str:
        return f"<TwoSeatEnv {self.options.rules_text}, {self.num_envs} tables, {self.encoding.name}>"
