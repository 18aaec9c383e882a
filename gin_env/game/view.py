"""What one seat knows, and a whole deal. Each can make the other, so they share a module."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gin_env.cards import NAMES, NO_CARD, Cards, parse_deck, to_names
from gin_env.checks import flag, seed_or_random, whole_number
from gin_env.compiled.jit import Array
from gin_env.engine.state import OVER, PHASES, copy_tables
from gin_env.game.base import Game
from gin_env.game.description import describe_view
from gin_env.game.pickled import from_state, to_state
from gin_env.game.reconstruct import replay, sample_deck, set_standing, table_from_dict, table_from_moves
from gin_env.game.results import DealResult, read_deal
from gin_env.game.seen import ONLY_ROW, mask_at, moves_at, refusal_at, visible_part
from gin_env.game.view_html import view_html
from gin_env.game.view_json import NAMED_DRAWS, view_json
from gin_env.moves import MOVE_TEXTS, STOCK, IllegalMove
from gin_env.rules import Rules, RulesLike, as_rules

__all__ = ["ONLY_ROW", "Deal", "View", "kernel_input", "refusal", "require_turn"]

_FIELDS = (
    *("rules", "hand", "upcard", "pile", "stock_size", "phase", "knock_limit", "first", "moves"),
    *("opponent_known", "scores", "deals_won", "deal_index", "turned"),
)


class View:
    """All that one seat knows, and nothing else. Cards are texts; pairs are (own, opponent's).

    It holds a copy of the board and of its own seat in an otherwise blank table, so it never
    changes, and the hidden cards cannot be dug out of it.
    """

    __slots__ = ("_rules", "_seat", "_tables")

    def __init__(self, rules: Rules, tables: Array, seat: int) -> None:
        self._rules, self._seat, self._tables = rules, seat, visible_part(tables, seat)

    @staticmethod
    def from_moves(
        rules: RulesLike,
        hand: Cards,
        upcard: str | int | None,
        first: bool,
        moves: Iterable[str | int] = (),
        scores: Sequence[int] = (0, 0),
        deals_won: Sequence[int] = (0, 0),
        deal_index: int = 0,
    ) -> "View":
        """The position after `moves` (both seats'), from the hand dealt and the first turned card.

        Own stock draws name their card, as in "stock 7c". An impossible history is refused.
        """
        rules = as_rules(rules)
        return View(rules, *table_from_moves(rules, hand, upcard, first, moves, scores, deals_won, deal_index))

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "View":
        """The view that `to_dict` described. The history is replayed, and fields that disagree with it are refused."""
        return View(*table_from_dict(data))

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain JSON values, with the rules as a dict and a `format` number."""
        return json.loads(self.to_json())

    def to_json(self) -> str:
        """What `to_dict` gives, as one line of JSON text."""
        return view_json(self._rules, self._tables, self._seat)

    def describe(self, rules: bool = False) -> str:
        """The position and the legal moves in plain English, after the rules if `rules` is true."""
        return describe_view(self, flag("rules", rules))

    def after(self, move: str | int) -> "View":
        """The view after one more move of either seat. An own stock draw names its card, as in "stock 7c".

        Raises:
            IllegalMove: The move is impossible, as far as this seat can tell.
        """
        tables = copy_tables(self._tables)
        replay(tables, self._seat, move, int(self._board("move_count")) + 1)
        return View(self._rules, tables, self._seat)

    def sample_deal(self, seed: int | None = None) -> "Deal":
        """A whole deal that fits this view, the hidden cards at random. The first mover is its seat 0."""
        if self.phase == "over":
            raise ValueError("the deal is over, so there is nothing left to sample")
        rules, seat = self._rules, 0 if self.first else 1
        deal = Deal(rules, deck=sample_deck(rules, self._tables, self._seat, random.Random(seed_or_random(seed))))
        set_standing(rules, deal._tables, seat, self.scores, self.deals_won, self.deal_index, over=False)
        for move in self.moves:
            deal.play("stock" if move.startswith("stock") else move)
        return deal

    def _board(self, field: str) -> Any:
        return self._tables[0]["board"][field]

    def _own_first(self, field: str) -> tuple[int, int]:
        values = self._board(field).tolist()
        return values[self._seat], values[1 - self._seat]

    @property
    def rules(self) -> Rules:
        """The rules of the match."""
        return self._rules

    @property
    def hand(self) -> tuple[str, ...]:
        """The cards held, in the order of their numbers."""
        return to_names(self._tables[0]["seats"][self._seat]["hand"])

    @property
    def upcard(self) -> str | None:
        """The top of the discard pile, or None if it is empty."""
        card = self._board("upcard")
        return None if card == NO_CARD else NAMES[card]

    @property
    def turned(self) -> str | None:
        """The deal's first upcard, or None under the stock opening."""
        card = self._board("turned")
        return None if card == NO_CARD else NAMES[card]

    @property
    def pile(self) -> tuple[str, ...]:
        """The discard pile from the bottom; its last card is the upcard."""
        return tuple(NAMES[card] for card in self._board("pile_order")[: self._board("pile_size")].tolist())

    @property
    def stock_size(self) -> int:
        """The cards left in the stock, with the `wall` that is never drawn."""
        return int(self._board("stock_size"))

    @property
    def phase(self) -> str:
        """One of "offer" (take the turned card or pass), "draw", "discard" and "over"."""
        return PHASES[self._board("phase")]

    @property
    def to_move(self) -> bool:
        """Whether it is this seat's turn."""
        return bool(self._board("phase") < OVER and self._board("to_move") == self._seat)

    @property
    def knock_limit(self) -> int:
        """The most deadwood that may knock in this deal."""
        return int(self._board("knock_limit"))

    @property
    def multiplier(self) -> int:
        """2 where a turned spade doubles this deal's points, and otherwise 1."""
        return int(self._board("multiplier"))

    @property
    def first(self) -> bool:
        """Whether this seat moved first in this deal."""
        return bool(self._board("first") == self._seat)

    @property
    def moves(self) -> tuple[str, ...]:
        """Both seats' moves in this deal. Own stock draws name their card."""
        draws = self._tables[0]["seats"][self._seat]["draws"].tolist()
        return tuple(
            NAMED_DRAWS[draws[row]] if (mover, action) == (self._seat, STOCK) else MOVE_TEXTS[action]
            for row, (mover, action, _) in enumerate(self._board("log")[: self._board("move_count")].tolist())
        )

    @property
    def opponent_known(self) -> tuple[str, ...]:
        """The cards that the opponent took from the pile and still holds."""
        return to_names(self._own_first("known")[1])

    @property
    def scores(self) -> tuple[int, int]:
        """The running points, without match bonuses."""
        return self._own_first("scores")

    @property
    def deals_won(self) -> tuple[int, int]:
        """The deals in which each side has scored."""
        return self._own_first("deals_won")

    @property
    def deal_index(self) -> int:
        """The deal's number in the match, counted from 0."""
        return int(self._board("deal_index"))

    def action_mask(self) -> Array:
        """108 bools; all false when it is not this seat's turn."""
        return mask_at(self._tables, self._seat)

    def legal_moves(self) -> list[str]:
        """The texts of the legal moves; none when it is not this seat's turn."""
        return moves_at(self._tables, self._seat)

    def _key(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field) for field in _FIELDS)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __deepcopy__(self, memo: Any) -> "View":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return to_state({name: getattr(self, name) for name in View.__slots__}, ["_tables"])

    def __setstate__(self, state: Any) -> None:
        slots = state[1] if isinstance(state, tuple) else state  # Format 0 is Python's own for a class with slots.
        for name, value in from_state(slots, ["_tables"]).items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return (
            f"<View {self.rules}, deal {self.deal_index + 1}, {self.phase} phase: hand {' '.join(self.hand)}, "
            f"upcard {self.upcard or 'none'}, stock {self.stock_size}, scores {self.scores}>"
        )

    def _repr_html_(self) -> str:
        """The table as cards, in a notebook."""
        return view_html(self)


class Deal(Game):
    """One deal, shuffled from `seed` or dealt from `deck`. Seat 0 moves first."""

    def __init__(self, rules: RulesLike = "five_deals", seed: int | None = None, deck: Cards | None = None):
        if seed is not None and deck is not None:
            raise ValueError("give a seed or a deck, not both")
        rules = as_rules(rules)
        super().__init__(rules, seed, None if deck is None else parse_deck(deck, rules.cards), 0)
        self.result: DealResult | None = None

    def view(self, seat: int) -> View:
        """What this seat knows now."""
        return View(self._rules, self._tables, whole_number("seat", seat, 0, 1))

    def play(self, move: str | int) -> None:
        """Make a move, given as text or action. An illegal one raises `IllegalMove` and changes nothing."""
        if self._play(move):
            self.result = read_deal(self._tables)

    def __repr__(self) -> str:
        state = self.result or f"seat {self.to_move} to move after {len(self.moves)} moves"
        return f"<Deal {self.rules}: {state}>"

    def __str__(self) -> str:
        return f"Deal under {self.rules}\n{self._layout()}" + (f"\n{self.result}" if self.result else "")


def kernel_input(view: View) -> tuple[Array, Array, int]:
    """The (tables, rows, seat) that a batch kernel takes."""
    if not isinstance(view, View):
        raise TypeError(f"expected a View, such as deal.view(seat), not {type(view).__name__}")
    return view._tables, ONLY_ROW, view._seat


def require_turn(view: View) -> Array:
    """The mask of a view that has a move to make."""
    kernel_input(view)
    mask = view.action_mask()
    if not np.count_nonzero(mask):  # Several times as fast as `any` on one mask.
        raise ValueError("the deal is over" if view.phase == "over" else "it is not this seat's turn")
    return mask


def refusal(view: View, action: int) -> IllegalMove:
    """The error for an illegal action: the move, the phase and the alternatives."""
    return refusal_at(view._tables, view._seat, action)
