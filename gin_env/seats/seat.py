"""The one interface through which tables, the arena and the browser talk to any player."""

import abc
from collections.abc import Mapping
from typing import Any

import numpy as np

from gin_env.compiled.jit import Array
from gin_env.compiled.threads import in_slices
from gin_env.encodings import Encoding
from gin_env.engine.legality import write_masks
from gin_env.engine.state import take_tables
from gin_env.game.showdown import Showdown, read_showdown
from gin_env.game.view import ONLY_ROW, View, kernel_input
from gin_env.moves import ACTIONS
from gin_env.players import player_name
from gin_env.players.draws import write_rolls
from gin_env.rules import Rules

NO_MOVE = -1
"""In place of an action, where a player gave none. `Positions.faults` says why."""


class Positions:
    """What one seat may see at some tables. A player is handed only the views and observations made from it.

    Attributes:
        rules: The rules at the tables.
        rows: The tables' numbers, by which a seat keeps its memory.
        threads: How many may share the work.
        forgiven: The errors of a player that count as no move, instead of being raised.
        faults: By index into `rows`, why a player made no move.
        asking: The index of the position that is being put to a player alone, so that an error can name it.
    """

    __slots__ = ("_seat", "_showdown", "_tables", "_views", "asking", "faults", "forgiven", "rows", "rules", "threads")

    def __init__(
        self,
        rules: Rules,
        tables: Array,
        rows: Array,
        seat: int,
        threads: int = 1,
        forgiven: tuple[type[Exception], ...] = (),
    ) -> None:
        self.rules = rules
        self.rows = rows
        self.threads = threads
        self.forgiven = forgiven
        self.faults: dict[int, Exception] = {}
        self.asking: int | None = None
        self._tables = tables
        self._seat = seat
        self._views: list[View] | None = None
        self._showdown: Showdown | None = None

    @staticmethod
    def of_view(view: View) -> "Positions":
        """One position, at table 0."""
        tables, _, seat = kernel_input(view)
        positions = Positions(view.rules, tables, ONLY_ROW, seat)
        positions._views = [view]
        return positions

    @staticmethod
    def of_showdown(showdown: Showdown) -> "Positions":
        """The end of one deal, at table 0."""
        positions = Positions.of_view(showdown.view)
        positions._showdown = showdown
        return positions

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, chosen: Array | slice) -> "Positions":
        """Some of these positions, for one thread."""
        return Positions(self.rules, self._tables, self.rows[chosen], self._seat)

    def without_score(self) -> "Positions":
        """The same positions, each as if it were in a match's first deal."""
        tables = take_tables(self._tables, self.rows)
        for field in ("scores", "deals_won", "deal_index"):
            tables["board"][field] = 0
        return Positions(self.rules, tables, np.arange(len(tables)), self._seat, self.threads)

    def views(self) -> list[View]:
        """The seat's view of each table."""
        if self._views is None:
            self._views = [View(self.rules, self._tables[row : row + 1], self._seat) for row in self.rows.tolist()]
        return self._views

    def masks(self) -> Array:
        """The legal actions, as a row of 108 bools for each table."""
        masks = np.empty((len(self.rows), ACTIONS), np.int8)
        write_masks(self._tables, self.rows, self._seat, masks)
        return masks.view(np.bool_)

    def observations(self, encoding: Encoding) -> Array:
        """A row of this encoding for each table."""
        observations = np.empty((len(self.rows), encoding.size), np.float32)

        def write(part: slice) -> None:
            encoding.write(self._tables, self.rows[part], self._seat, observations[part])

        in_slices(write, len(self.rows), self.threads)
        return observations

    def rolls(self, seed: int) -> Array:
        """A number from 0 to 1 for each table, with which the player that has this seed draws its move."""
        rolls = np.empty(len(self.rows))
        write_rolls(self._tables, self.rows, self._seat, seed, rolls)
        return rolls

    def showdowns(self) -> list[Showdown]:
        """How the deal ended at each table. Only for `Seat.showdown`."""
        if self._showdown is not None:
            return [self._showdown]
        return [read_showdown(self.rules, self._tables[row : row + 1], self._seat) for row in self.rows.tolist()]

    def showdown_tables(self) -> tuple[Array, Array, int] | None:
        """The (tables, rows, seat) from which a kernel can read the same, or None for a showdown that came alone."""
        return None if self._showdown is not None else (self._tables, self.rows, self._seat)


class Seat(abc.ABC):
    """A player at a fixed number of tables, with what it remembers at each. `take_seat` makes one for any player.

    Attributes:
        player: Who sits here.
        name: Its name in results and errors.
        remembers: Whether it has to hear of every showdown, and of the end of every match.
        remembers_in_objects: Whether its `state_dict` holds objects of the player's own, and not only arrays.
        batched: Whether many tables cost it little more than one.
        compiled: Whether it can move inside the kernels, by `style`.
        sample: Whether it draws its moves from its probabilities.
        tables_at_once: How many tables it asks to be given together, if it has a wish.
    """

    remembers = False
    remembers_in_objects = False
    batched = False
    compiled = False

    def __init__(self, player: Any) -> None:
        self.player = player
        self.name = player_name(player)
        self.sample: bool = getattr(player, "sample", False) is True
        self.tables_at_once: int | None = getattr(player, "tables_at_once", None)

    def start(self, rules: Rules) -> None:
        """Get ready to play these rules, or raise ValueError. It comes before any position under them."""
        if (check_rules := getattr(self.player, "check_rules", None)) is not None:
            check_rules(rules)

    @abc.abstractmethod
    def act(self, positions: Positions) -> Array:
        """An action for each position, or `NO_MOVE`."""

    @property
    def has_probabilities(self) -> bool:
        """Whether `probabilities` can be called."""
        return False

    def probabilities(self, positions: Positions) -> Array:
        """A row of 108 probabilities for each position. Asking changes no memory."""
        raise NotImplementedError(f"{self.name} has no probabilities")

    def showdown(self, positions: Positions) -> None:  # noqa: B027
        """A deal has ended at each of these tables."""

    def forget(self, row: int) -> None:  # noqa: B027
        """The match at this table is over, or has been given up."""

    def close(self) -> None:  # noqa: B027
        """Give up every match, and end any program."""

    def state_dict(self) -> dict[str, Any]:
        """What it remembers."""
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:  # noqa: B027
        """Remember what `state_dict` gave."""

    def style(self, rules: Rules) -> Array:
        """The `STYLE` record of a seat that is `compiled`."""
        raise NotImplementedError(f"{self.name} does not play in kernels")
