"""What one seat knows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gin_env.cards import NAMES, NO_CARD, Cards, to_names
from gin_env.compiled.jit import Array, kernel
from gin_env.engine.legality import write_masks
from gin_env.engine.state import BOARD, OVER, PHASES, SEAT, TABLE
from gin_env.game.view_json import NAMED_DRAWS, view_json
from gin_env.moves import ACTIONS, MOVE_TEXTS, STOCK, IllegalMove
from gin_env.rules import Rules, RulesLike

if TYPE_CHECKING:
    from gin_env.game.referee import Deal

ONLY_ROW = np.zeros(1, np.int64)
"""The `rows` argument of a batch kernel, for an array of one table."""

_BOARD_START, _SEATS_START = (TABLE.fields[name][1] for name in ("board", "seats"))  # type: ignore[index]
_BOARD_BYTES, _SEAT_BYTES = BOARD.itemsize, SEAT.itemsize
_FIELDS = (
    *("rules", "hand", "upcard", "pile", "stock_size", "phase", "knock_limit", "first", "moves"),
    *("opponent_known", "scores", "deals_won", "deal_index", "turned"),
)


@kernel
def _copy_visible(table: Array, seat: int, blank: Array) -> None:
    for start, size in ((_BOARD_START, _BOARD_BYTES), (_SEATS_START + seat * _SEAT_BYTES, _SEAT_BYTES)):
        for place in range(start, start + size):
            blank[place] = table[place]


class View:
    """All that one seat knows, and nothing else. Cards are texts; pairs are (own, opponent's).

    It holds a copy of the board and of its own seat in an otherwise blank table, so it never
    changes, and the hidden cards cannot be dug out of it.
    """

    __slots__ = ("_rules", "_seat", "_tables")
    _reconstruct: ClassVar[Any]

    def __init__(self, rules: Rules, tables: Array, seat: int) -> None:
        blank = np.zeros(TABLE.itemsize, np.uint8)
        _copy_visible(tables[:1].view(np.uint8), seat, blank)
        self._rules, self._seat, self._tables = rules, seat, np.ndarray(1, TABLE, blank)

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
        """The position after `moves` (both seats'), from the ten cards dealt and the first turned card.

        Own stock draws name their card, as in "stock 7c". An impossible history is refused.
        """
        return View._reconstruct.view_from_moves(rules, hand, upcard, first, moves, scores, deals_won, deal_index)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "View":
        """The view that `to_dict` described. The history is replayed, and fields that disagree with it are refused."""
        return View._reconstruct.view_from_dict(data)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain JSON values, with the rules as a dict and a `format` number."""
        return json.loads(self.to_json())

    def to_json(self) -> str:
        """What `to_dict` gives, as one line of JSON text."""
        return view_json(self._rules, self._tables, self._seat)

    def after(self, move: str | int) -> "View":
        """The view after one more move of either seat. An own stock draw names its card, as in "stock 7c".

        Raises:
            IllegalMove: The move is impossible, as far as this seat can tell.
        """
        return self._reconstruct.view_after(self, move)

    def sample_deal(self, seed: int | None = None) -> "Deal":
        """A whole deal that fits this view, the hidden cards at random. The first mover is its seat 0."""
        return self._reconstruct.sample_deal(self, seed)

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
        """The cards left in the stock, with the two that are never drawn."""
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
        masks = np.empty((1, ACTIONS), np.int8)
        write_masks(self._tables, ONLY_ROW, self._seat, masks)
        return masks[0].view(np.bool_)

    def legal_moves(self) -> list[str]:
        """The texts of the legal moves; none when it is not this seat's turn."""
        return [MOVE_TEXTS[action] for action in self.action_mask().nonzero()[0].tolist()]

    def _key(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field) for field in _FIELDS)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return (
            f"<View {self.rules}, deal {self.deal_index + 1}, {self.phase} phase: hand {' '.join(self.hand)}, "
            f"upcard {self.upcard or 'none'}, stock {self.stock_size}, scores {self.scores}>"
        )


def kernel_input(view: View) -> tuple[Array, Array, int]:
    """The (tables, rows, seat) that a batch kernel takes."""
    if not isinstance(view, View):
        raise TypeError(f"expected a View, such as deal.view(seat), not {type(view).__name__}")
    return view._tables, ONLY_ROW, view._seat


def require_turn(view: View) -> Array:
    """The mask of a view that has a move to make."""
    kernel_input(view)
    mask = view.action_mask()
    if not mask.any():
        raise ValueError("the deal is over" if view.phase == "over" else "it is not this seat's turn")
    return mask


def refusal(view: View, action: int) -> IllegalMove:
    """The error for an illegal action: the move, the phase and the alternatives."""
    if not view.legal_moves():
        return IllegalMove(f"cannot play {MOVE_TEXTS[action]!r}: the deal is over")
    legal = ", ".join(view.legal_moves())
    return IllegalMove(f"cannot play {MOVE_TEXTS[action]!r} in the {view.phase} phase; legal moves: {legal}")
