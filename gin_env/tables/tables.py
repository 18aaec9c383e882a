"""Many tables, where each seat belongs to a player or to the caller."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np

from gin_env import stopping
from gin_env.checks import MAX_SEED, one_of, whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.threads import MAX_THREADS, in_slices
from gin_env.engine.legality import first_illegal
from gin_env.engine.state import copy_tables, new_tables
from gin_env.engine.stored import load_tables, store_tables
from gin_env.game.view import View, refusal
from gin_env.moves import IllegalMove, check_action
from gin_env.players import Player
from gin_env.players.faults import BotError, blame, position
from gin_env.players.style import OUTSIDE
from gin_env.rules import Rules
from gin_env.seats import Positions, Seat
from gin_env.seats.pools import RulePool
from gin_env.seats.sampling import seat_under
from gin_env.tables import episodes
from gin_env.tables.episodes import BY_CALLER, COIN, ENTRY, REMEMBERING
from gin_env.tables.seeds import seed_tables

MAX_TABLES = 262_144
CALLER: Final = None
"""In place of a player: the tables wait at this seat, and the caller moves."""

_FORGIVEN: dict[str, tuple[type[Exception], ...]] = {
    "stop": (),
    "forfeit": (IllegalMove, BotError),
    "random": (IllegalMove,),
}
ON_ILLEGAL = tuple(_FORGIVEN)
"""What may follow a player's illegal move: an error, the loss of that episode, or a random legal move."""

OnDeal = Callable[[int, Array], None]
"""Is given a table's number, and a copy of the table at the end of a deal."""


class Tables:
    """Tables at which `host` has seat 0, and each episode draws the player of seat 1 from `pool`.

    Args:
        rules: The rules at every table, or a pool from which each episode draws its own.
        size: The number of tables.
        host: A player, or `CALLER`.
        pool: Players, each with its probability, or `CALLER`.
        whole_match: Whether an episode is a match, or a lone deal.
        threads: How many share the work. It changes no result.
        on_illegal: One of `ON_ILLEGAL`. "forfeit" also covers a program that dies or runs out of time.
        on_deal: Hears of every finished deal.

    Attributes:
        array: The engine's tables.
        rows: The number of each table, in order.
        variants: The rules that an episode may have.
        seats: By flat place in the roster: for each variant the host's seat, and then the pool's. The caller has none.
        match_numbers: By table, the number that an error message gives its match.
    """

    def __init__(
        self,
        rules: Rules | RulePool,
        size: int,
        host: Player | None,
        pool: Sequence[tuple[Player, float]] | None,
        *,
        whole_match: bool = True,
        threads: int = 1,
        on_illegal: str = "stop",
        on_deal: OnDeal | None = None,
    ) -> None:
        size = whole_number("the number of tables", size, 1, MAX_TABLES)
        rule_pool = [(rules, 1.0)] if isinstance(rules, Rules) else rules
        self.variants = [each for each, _ in rule_pool]
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self.on_deal = on_deal
        self.match_numbers: Sequence[int] | None = None
        self.rows = np.arange(size)
        self.array = new_tables(self.variants[0], size)
        self.array["episode"]["whole_match"] = whole_match

        entries = [(host, 0.0), *([(CALLER, 1.0)] if pool is CALLER else pool)]
        self.roster = np.zeros((len(rule_pool), len(entries)), ENTRY)
        self.roster["share"] = [share for _, share in entries]
        self.roster["share"][:, 0] = [share for _, share in rule_pool]
        self.roster["rules"] = [new_tables(each)["board"]["rules"] for each in self.variants]
        players = [player for player, _ in entries] * len(rule_pool)
        self.seats = {
            place: seat_under(self._rules_for(place), player, size)
            for place, player in enumerate(players)
            if player is not CALLER
        }
        self._fill_styles()
        self._in_python = {place: seat for place, seat in self.seats.items() if not seat.compiled}
        self._keeps_deals = on_deal is not None or any(seat.remembers for seat in self._in_python.values())
        self.array["episode"]["keep_deals"] = self._keeps_deals

    def _fill_styles(self) -> None:
        styles = self.roster.reshape(-1)["style"]
        styles["kind"] = BY_CALLER
        for place, seat in self.seats.items():
            seat.start(self._rules_for(place))
            if seat.compiled:
                styles[place] = seat.style(self._rules_for(place))[0]
            else:
                styles["kind"][place] = REMEMBERING if seat.remembers else OUTSIDE

    def _rules_for(self, place: int) -> Rules:
        return self.variants[place // self.roster.shape[1]]

    def _side(self, place: int) -> int:
        """The seat, 0 or 1, of the player at a flat place in the roster."""
        return min(place % self.roster.shape[1], 1)

    def _places(self, rows: Array | int, seat: int) -> Array:
        """The flat place in the roster of the player in this seat, at each of these tables."""
        episode = self.array["episode"]
        return episode["variant"][rows] * self.roster.shape[1] + episode["players"][rows, seat]

    def __len__(self) -> int:
        return len(self.rows)

    def seed(self, seeds: Any, episodes_played: Any = 0) -> None:
        """Fix the cards of every table's later episodes."""
        seed_tables(self.array, seeds, episodes_played)

    def start(self, rows: Array, first: int = COIN, deck: Sequence[int] | None = None) -> None:
        """Deal these tables' next episodes, in which the seat `first` starts. Nobody moves until `run`."""
        if deck is not None:
            self.array["deck"][rows, : len(deck)] = deck
        episodes.start_tables(self.array, rows, self.roster, first, deck is None)

    def run(self, rows: Array) -> None:
        """Play these tables until each is finished or waits for the caller."""
        held = self.array["episode"]["held"]
        while len(rows):
            waiting = self._run_compiled(rows)
            again = held[rows]
            if again.any():
                self._release(rows[again])
            for place in self._in_python:
                theirs = waiting == place
                if theirs.any():
                    self._ask(place, rows[theirs])
                    again |= theirs
            rows = rows[again]

    def run_between(self, before: Callable[[slice], None], after: Callable[[slice], None]) -> None:
        """`run` every table, between two pieces of work on slices of them."""

        def all_three(part: slice) -> None:
            before(part)
            if self.seats:
                episodes.run_tables(self.array, self.rows[part], self.roster, np.empty_like(self.rows[part]))
            after(part)

        if self._in_python or self.on_deal is not None:
            in_slices(before, len(self.rows), self.threads)
            self.run(self.rows)
            in_slices(after, len(self.rows), self.threads)
        else:  # One trip to the threads does it all, while each slice's tables are in the cache.
            in_slices(all_three, len(self.rows), self.threads)

    def _run_compiled(self, rows: Array) -> Array:
        waiting = np.empty(len(rows), np.int64)

        def run(part: slice) -> None:
            episodes.run_tables(self.array, rows[part], self.roster, waiting[part])

        in_slices(run, len(rows), self.threads)
        return waiting

    def _release(self, rows: Array) -> None:
        """Let held tables go on, once all have heard that an episode has begun there or that a deal has ended."""
        deal_ended = (self.array["board"]["move_count"][rows] > 0) & ~self.array["episode"]["forfeited"][rows]
        if self.on_deal is not None:
            for row in rows[deal_ended].tolist():
                self.on_deal(row, copy_tables(self.array[row : row + 1]))
        match_over = ~deal_ended | self.array["finished"][rows]
        for place, seat in self._in_python.items():
            if seat.remembers:
                self._tell(place, rows[deal_ended], rows[match_over])
        self.array["episode"]["held"][rows] = False

    def _tell(self, place: int, deal_ended: Array, match_over: Array) -> None:
        seat = self.seats[place]
        theirs = deal_ended[self._places(deal_ended, self._side(place)) == place]
        if len(theirs):
            with self._calling(place, theirs) as positions:
                seat.showdown(positions)
        if len(match_over):
            with self._calling(place, match_over) as positions:
                for positions.asking, row in enumerate(match_over.tolist()):
                    seat.forget(row)

    def _ask(self, place: int, rows: Array) -> None:
        """Have a Python player move once at each of these tables."""
        with self._calling(place, rows) as positions:
            actions = self.seats[place].act(positions)
        while (index := first_illegal(self.array, rows, self._side(place), actions)) >= 0:
            row = int(rows[index])
            fault = positions.faults.get(index + len(positions) - len(rows))
            self._deal_with_illegal(place, row, int(actions[index]), fault)
            episodes.move_tables(self.array, rows[:index], actions[:index])
            rows, actions = rows[index + 1 :], actions[index + 1 :]
        episodes.move_tables(self.array, rows, actions)

    def _deal_with_illegal(self, place: int, row: int, action: int, fault: Exception | None) -> None:
        seat = self._side(place)
        view = self.view(row, seat)
        if self.on_illegal == "stop":
            try:
                raise fault or refusal(view, check_action(action))
            except (TypeError, ValueError) as error:
                where = self._where(np.array([row]), seat)
                raise IllegalMove(
                    f"the player {self.seats[place].name} made no legal move: {error} ({where})"
                ) from None
        episode = self.array["episode"]
        episode["illegal_moves"][row, seat] += 1
        if self.on_illegal == "forfeit":
            episodes.forfeit_table(self.array, row, seat)
            episode["held"][row] = True  # So that the players hear that the match is over.
        else:
            episodes.move_tables(self.array, np.array([row]), np.array([self._random_move(row, view)]))

    def _random_move(self, row: int, view: View) -> int:
        """It depends on the table alone, and not on how the tables are batched."""
        table = self.array[row]
        episode = int(table["episode"]["number"]) & MAX_SEED
        rng = np.random.default_rng([int(table["seed"]), episode, view.deal_index, len(view.moves)])
        return int(rng.choice(np.flatnonzero(view.action_mask())))

    @contextlib.contextmanager
    def _calling(self, place: int, rows: Array) -> Iterator[Positions]:
        """The positions for a call to a player. An error from it gains the player's name and the position."""
        seat = self._side(place)
        positions = Positions(self._rules_for(place), self.array, rows, seat, self.threads, _FORGIVEN[self.on_illegal])
        try:
            with stopping.abandonable():
                yield positions
        except (Exception, SystemExit) as error:
            asked = rows if positions.asking is None else rows[[positions.asking]]
            blame(error, self.seats[place].name, self._where(asked, seat))
            raise

    def _where(self, rows: Array, seat: int) -> str:
        row = int(rows[0])
        table = f"at table {row}" if self.match_numbers is None else f"in match {self.match_numbers[row]}"
        batch = f"in a batch of {len(rows)} positions, the first of them " if len(rows) > 1 else ""
        return f"{batch}{table}, {position(self.view(row, seat))}"

    def rules_at(self, row: int) -> Rules:
        """The rules of a table's episode."""
        return self.variants[self.array[row]["episode"]["variant"] if len(self.variants) > 1 else 0]

    def view(self, row: int, seat: int) -> View:
        """What a seat knows at a table."""
        return View(self.rules_at(row), self.array[row : row + 1], seat)

    def opponent(self, row: int) -> Seat:
        """Who has seat 1 in this table's episode."""
        return self.seats[max(int(self._places(row, 1)), 1)]

    @property
    def illegal_moves(self) -> Array:
        """By table and seat, the players' illegal moves in this episode."""
        return self.array["episode"]["illegal_moves"]

    @property
    def forfeiters(self) -> Array:
        """By table, the seat that has forfeited its episode, or -1."""
        episode = self.array["episode"]
        return np.where(episode["forfeited"], episode["forfeiter"], -1)

    def state_dict(self, objects: bool = True) -> dict[str, Any]:
        """The tables' fields by name, and what each player remembers. Without `objects`, only what is in arrays."""
        seats = {place: seat for place, seat in self._in_python.items() if objects or not seat.remembers_in_objects}
        memory = {str(place): seat.state_dict() for place, seat in seats.items()}
        return {"tables": store_tables(self.array), "memory": memory}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from `state_dict`. A player whose memory is missing starts afresh."""
        self.array[:] = self._loaded(state["tables"])
        self.array["episode"]["keep_deals"] = self._keeps_deals  # It depends on these tables' options and players.
        for place, seat in self._in_python.items():
            if memory := state["memory"].get(str(place)):
                seat.load_state_dict(memory)
            elif seat.remembers:
                self._tell(place, deal_ended=self.rows[:0], match_over=self.rows)

    def _loaded(self, stored: Mapping[str, Array]) -> Array:
        tables = load_tables(self.variants[0], stored)
        if tables["episode"]["variant"].max() >= len(self.variants):
            raise ValueError("the state is of tables with a larger pool of rules")
        tables["board"]["rules"] = self.roster["rules"][tables["episode"]["variant"], 0]
        return tables

    def close(self) -> None:
        """Let the players with memory go, and end their programs."""
        with contextlib.ExitStack() as closing:
            for seat in self.seats.values():
                closing.callback(seat.close)
