"""Both seats at many tables, for self-play with any algorithm."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Never

import numpy as np
from gymnasium import spaces

from gin_env.checks import MAX_SEED, whole_number
from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.pickling import OwnsArrays
from gin_env.compiled.threads import MAX_THREADS, in_slices
from gin_env.encodings import PRIVILEGED_V1, TO_MOVE
from gin_env.engine.legality import is_legal, write_mask
from gin_env.engine.play import next_deal
from gin_env.engine.state import OVER, new_tables
from gin_env.game.view import View, refusal
from gin_env.moves import ACTIONS, IllegalMove, as_actions, check_action
from gin_env.players.style import STYLE
from gin_env.render.modes import draw
from gin_env.rules import Rules
from gin_env.runtime.both_seats import seat_move
from gin_env.runtime.episodes import COIN, start_episode, start_tables
from gin_env.runtime.options import NOT_STARTED, REWARD_SCALE, Options, ResetNeeded, reset_options
from gin_env.runtime.seeds import table_seed
from gin_env.runtime.table_group import MAX_TABLES

_NO_OPPONENTS = np.zeros(2, STYLE)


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
    """

    seat: Array
    observation: Any
    action_mask: Array
    privileged: Array | None
    rewards: Array
    terminated: Array
    points: Array
    illegal_action: Array


@kernel
def _first_refused(tables: Array, actions: Array, strict: bool) -> int:
    for row in range(len(tables)):
        board, action = tables[row].board, actions[row]
        if not 0 <= action < ACTIONS or (strict and not is_legal(board, tables[row].seats[board.to_move], action)):
            return row
    return -1


@kernel
def _move(
    tables: Array, actions: Array, pay: Array, roster: Array, rewards: Array, ended: Array, points: Array, lost: Array
) -> None:
    for row in range(len(tables)):
        table = tables[row]
        rewards[row, 0], rewards[row, 1] = seat_move(table, actions[row], pay)
        if table.finished:
            ended[row], lost[row] = True, table.episode.forfeited
            points[row, 0], points[row, 1] = table.totals[0], table.totals[1]
            start_episode(table, roster, COIN, True)
        elif table.board.phase == OVER:
            next_deal(table, True)


@kernel
def _write_movers(tables: Array, seats: Array, masks: Array) -> None:
    for row in range(len(tables)):
        board = tables[row].board
        seats[row] = board.to_move
        write_mask(board, tables[row].seats[board.to_move], masks[row])


class TwoSeatEnv(OwnsArrays):
    """Gin rummy at many tables, where the caller moves for whichever seat is to move.

    A seat makes two moves in a turn, and either seat's move can pay both. `seat_advantages` sorts that out.

    Args:
        num_envs: The number of tables.
        rules: A preset's name, house rules or a `Rules`.
        observation: An encoding's name.
        episode: "deal" or "match".
        reward: "points" (own less the other's), "score" (own) or "win".
        reward_scale: What a point is worth.
        mask_in_observation: Make `observation` a dict that also holds `action_mask`.
        privileged: Fill `Step.privileged`.
        on_illegal: "forfeit" ends that table's episode; "raise" refuses the whole step.
        render_mode: "ansi", "human" or "rgb_array".
        fixed_info: Accepted for the other environments' sake: a `Step` always has the same fields.
        threads: Threads for the tables. They do not change the result.
    """

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str | Mapping[str, Any] = "five_deals",
        *,
        observation: str = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = False,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        threads: int = 1,
        **unknown: Never,
    ) -> None:
        self.options = chosen = Options.among(locals())
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.num_envs = whole_number("the number of tables", num_envs, 1, MAX_TABLES)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.single_action_space: spaces.Space[Any] = spaces.Discrete(ACTIONS)
        self.tables, self._pay = new_tables(self.rules, self.num_envs), chosen.pay()
        self.tables["episode"]["whole_match"] = self.episode == "match"
        self._rows, self._started = np.arange(self.num_envs), False

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every table. Table i is dealt as `aec.env()` is with `seed` + i.

        The options are `deck`, and `first`: whether seat 0 moves first.
        """
        deck, first = reset_options(options)
        if seed is not None or not self._started:
            self.tables["seed"], self.tables["episode"]["number"] = (table_seed(seed) + self._rows) & MAX_SEED, 0
        if deck:
            self.tables["deck"] = deck
        start_tables(self.tables, self._rows, _NO_OPPONENTS, first, not deck)
        self._started = True
        return self._advance(None)

    def step(self, actions: Array | Sequence[int]) -> Step:
        """Make one move at each table. A table whose episode ends starts the next in the same step."""
        self._require_start()
        actions = as_actions(actions, self.num_envs)
        row = _first_refused(self.tables, actions, self.options.on_illegal == "raise")
        if row >= 0:
            try:
                raise refusal(self.view(row), check_action(actions[row]))
            except IllegalMove as error:
                raise IllegalMove(f"table {row}: {error}") from None
        step = self._advance(actions)
        if step.illegal_action.any():
            self.options.warn_of_forfeit()
        return step

    def _advance(self, actions: Array | None) -> Step:
        """Move and observe slice by slice, while each slice's tables are in the processor's cache."""
        size, tables = self.num_envs, self.tables
        seats, masks = np.empty(size, np.int64), np.empty((size, ACTIONS), np.int8)
        seen = np.empty((size, self.encoding.size), np.float32)
        hidden = np.empty((size, PRIVILEGED_V1.size), np.float32) if self.options.privileged else None
        rewards, points = np.zeros((size, 2), np.float32), np.zeros((size, 2), np.int64)
        ended, lost = np.zeros((2, size), np.bool_)

        def work(part: slice) -> None:
            if actions is not None:
                results = (each[part] for each in (rewards, ended, points, lost))
                _move(tables[part], actions[part], self._pay, _NO_OPPONENTS, *results)
            _write_movers(tables[part], seats[part], masks[part])
            self.encoding.write(tables, self._rows[part], TO_MOVE, seen[part])
            if hidden is not None:
                PRIVILEGED_V1.write(tables, self._rows[part], TO_MOVE, hidden[part])

        in_slices(work, size, self.threads)
        if self.options.render_mode == "human":
            self.render()
        observation = self.options.bundle(seen, masks, None)
        return Step(seats, observation, masks.view(np.bool_), hidden, rewards, ended, points, lost)

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)

    def view(self, table: int = 0, seat: int | None = None) -> View:
        """What a seat at one table knows; by default, the seat to move."""
        self._require_start()
        row = whole_number("table", table, 0, self.num_envs - 1)
        seat = int(self.tables[row]["board"]["to_move"]) if seat is None else whole_number("seat", seat, 0, 1)
        return View(self.rules, self.tables[row : row + 1], seat)

    def render(self) -> tuple[Any, ...]:
        """Each table as the seat to move sees it."""
        return tuple(draw(self.view(table), self.options.render_mode) for table in range(self.num_envs))

    def __repr__(self) -> str:
        return f"<TwoSeatEnv {self.rules}, {self.num_envs} tables, {self.encoding.name}>"
