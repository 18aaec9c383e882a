"""A deal and a match, played move by move."""

import copy
import itertools
from collections.abc import Iterable
from typing import Self

import numpy as np

from gin_env.cards import NAMES, Cards, parse_deck
from gin_env.checks import brief, seed_or_random, whole_number
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.engine.legality import first_illegal
from gin_env.engine.play import begin, close_deal, play_move
from gin_env.engine.scoring import add_points
from gin_env.engine.state import MAX_DEALS_TO_TARGET, OVER, copy_tables, new_tables
from gin_env.game.results import DealResult, MatchResult, by_seat, moves_played, read_deal, read_match
from gin_env.game.showdown import Showdown, read_showdown
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import parse_move
from gin_env.rules import Rules, RulesLike, as_rules


class _Game(OwnsArrays):
    """One table of the compiled engine, behind checked calls."""

    def __init__(self, rules: RulesLike, seed: int | None, deck: list[int] | None, first: int) -> None:
        self._rules = as_rules(rules)
        self._tables = new_tables(self._rules)
        self._tables["seed"] = seed_or_random(seed)
        if deck:
            self._tables["deck"] = deck
        begin(self._tables, first, not deck)

    @property
    def rules(self) -> Rules:
        """The rules in force."""
        return self._rules

    @property
    def to_move(self) -> int | None:
        """The seat to move, or None at the end."""
        board = self._tables[0]["board"]
        return None if board["phase"] == OVER else int(board["to_move"])

    @property
    def deck(self) -> tuple[str, ...]:
        """The current deal's deck: the first mover's ten, the other's ten, then the rest from the top."""
        return tuple(NAMES[card] for card in self._tables[0]["deck"].tolist())

    @property
    def moves(self) -> tuple[str, ...]:
        """The current deal's moves."""
        return moves_played(self._tables)

    def view(self, seat: int) -> View:
        """What this seat knows now."""
        return View(self._rules, self._tables, whole_number("seat", seat, 0, 1))

    def legal_moves(self) -> list[str]:
        """The texts of the moves open to the seat that is to move."""
        return self.view(self.to_move or 0).legal_moves()

    def _play(self, move: str | int) -> bool:
        action, seat = parse_move(move), self.to_move or 0
        if first_illegal(self._tables, ONLY_ROW, seat, np.array([action])) == 0:
            raise refusal(self.view(seat), action)
        return play_move(self._tables, action)

    def copy(self) -> Self:
        """An independent copy, which can be played on."""
        return copy.deepcopy(self)

    def _layout(self) -> str:
        views = self.view(0), self.view(1)
        turn = "" if self.to_move is None else f"; seat {self.to_move} to move, {views[0].phase} phase"
        hands = (f"seat {seat}: {' '.join(view.hand)}" for seat, view in enumerate(views))
        return "\n".join((*hands, f"upcard {views[0].upcard or 'none'}, stock {views[0].stock_size}{turn}"))


class Deal(_Game):
    """One deal, shuffled from `seed` or dealt from `deck`. Seat 0 moves first."""

    def __init__(self, rules: RulesLike = "five_deals", seed: int | None = None, deck: Cards | None = None):
        if seed is not None and deck is not None:
            raise ValueError("give a seed or a deck, not both")
        super().__init__(rules, seed, None if deck is None else parse_deck(deck), 0)
        self.result: DealResult | None = None

    def play(self, move: str | int) -> None:
        """Make a move, given as text or action. An illegal one raises `IllegalMove` and changes nothing."""
        if self._play(move):
            self.result = read_deal(self._tables)

    def __repr__(self) -> str:
        state = self.result or f"seat {self.to_move} to move after {len(self.moves)} moves"
        return f"<Deal {self.rules}: {state}>"

    def __str__(self) -> str:
        return f"Deal under {self.rules}\n{self._layout()}" + (f"\n{self.result}" if self.result else "")


class Match(_Game):
    """A match, which deals by itself: from `decks` while they last, then from `seed`.

    Seats stay fixed; `first` is the seat that moves first in the first deal.
    """

    _last_deal: Array | None = None

    def __init__(
        self,
        rules: RulesLike = "five_deals",
        seed: int | None = None,
        decks: Iterable[Cards] | None = None,
        first: int = 0,
    ) -> None:
        if decks is not None and (isinstance(decks, str) or not isinstance(decks, Iterable)):
            raise TypeError(f"decks must be a list of decks, not {brief(decks)}")
        # No more are read than the match could use, so an endless generator will do.
        usable = itertools.islice(() if decks is None else decks, as_rules(rules).deals or MAX_DEALS_TO_TARGET)
        self._decks = [parse_deck(deck) for deck in usable]
        super().__init__(rules, seed, self._deck_for(0), whole_number("first (a seat)", first, 0, 1))
        self.deals: list[DealResult] = []
        self.result: MatchResult | None = None

    def _deck_for(self, deal_index: int) -> list[int] | None:
        return self._decks[deal_index] if deal_index < len(self._decks) else None

    @property
    def seed(self) -> int:
        """The seed from which the deals that `decks` does not cover are shuffled."""
        return int(self._tables[0]["seed"])

    @property
    def scores(self) -> tuple[int, int]:
        """The running points by seat, without match bonuses."""
        return by_seat(self._tables[0]["board"]["scores"])

    def play(self, move: str | int) -> None:
        """Make a move, given as text or action. An illegal one raises `IllegalMove` and changes nothing."""
        if not self._play(move):
            return
        self.deals.append(read_deal(self._tables))
        self._last_deal = copy_tables(self._tables)
        last_deck, deck = self._tables["deck"].copy(), self._deck_for(self.view(0).deal_index + 1)
        if deck:
            self._tables["deck"] = deck
        close_deal(self._tables, not deck)
        if self._tables[0]["finished"]:
            self._tables["deck"] = last_deck
            self.result = read_match(self._tables)

    def showdown(self, seat: int) -> Showdown:
        """The end of the last finished deal, as a player with memory in this seat is told of it."""
        if self._last_deal is None:
            raise ValueError("no deal has ended yet")
        tables = copy_tables(self._last_deal)
        add_points(tables, len(self.deals) - 1, *self.deals[-1].points)
        return read_showdown(self._rules, tables, whole_number("seat", seat, 0, 1))

    def _standing(self) -> str:
        if self.result is None:
            return f"deal {len(self.deals) + 1}, scores {self.scores[0]}-{self.scores[1]}"
        verdict = "drawn" if self.result.winner is None else f"won by seat {self.result.winner}"
        return f"{verdict}, totals {self.result.totals[0]}-{self.result.totals[1]}"

    def __repr__(self) -> str:
        return f"<Match {self.rules}: {self._standing()}>"

    def __str__(self) -> str:
        return f"Match under {self.rules}: {self._standing()}\n{self._layout()}"
