"""The state of a table, as one record.

What both players know is the `board`; what one knows besides is its `seat`. Encodings and players
are handed only those two, so the deck and the other hand are out of their reach.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gin_env.cards import ACES, DECK_SIZE, NAMES, SUIT_BITS, SUITS
from gin_env.compiled.jit import Array, Struct, inlined, struct
from gin_env.rules import MAX_TURNS, OPENINGS, Rules

MAX_MOVES = 2 + 2 * MAX_TURNS
MAX_DEALS_TO_TARGET = 200
WALL = Rules.wall
"""The stock cards that are never drawn in the full-size game."""
UNSET = -1
"""In `RULES`: None, or "upcard" as the knock limit."""
TO_MOVE = -1
"""In place of a seat, for a batch of tables: whichever seat is to move at each."""

FREE, FROM_STOCK, OFFERED = range(len(OPENINGS))

# LAST_PASS is an environment's finished episode, where `pass` alone is legal so that no mask is empty.
OFFER, DRAW, THROW, OVER, LAST_PASS = range(5)
PHASES = ("offer", "draw", "discard", "over", "over")

OUTCOMES = ("knock", "gin", "big gin", "undercut", "wash")
BY_KNOCK, BY_GIN, BY_BIG_GIN, BY_UNDERCUT, BY_WASH = range(len(OUTCOMES))

RULES = struct(**dict.fromkeys(Rules().to_dict(), "i4"))

BOARD = struct(
    pile="i8",
    known=("i8", 2),  # by seat: cards taken from the pile and still held
    thrown=("i8", 2),  # by seat: every card discarded in this deal
    declined=("i8", 2),  # by seat: every upcard left lying
    phase="i1",
    to_move="i1",
    first="i1",
    turns="i1",  # finished turns, of both seats together
    stock_size="i1",
    pile_size="i1",
    upcard="i1",
    turned="i1",  # the first upcard
    just_taken="i1",  # from the pile, in this turn
    knock_limit="i1",
    multiplier="i1",
    move_count="i2",
    deal_index="i4",
    scores=("i4", 2),
    deals_won=("i4", 2),
    rules=RULES,
    pile_order=("i1", 46),
    log=("i1", (MAX_MOVES, 3)),
)
MOVER, ACTION, SHOWN = range(3)
"""The columns of `log`. SHOWN is the card that the move showed, if any."""

SEAT = struct(
    hand="i8",
    index="i1",
    draws=("i1", MAX_MOVES),  # by row of the log; meaningful only at this seat's own draws
)

RESULT = struct(
    sets=("i8", 2),
    runs=("i8", 2),
    layoffs="i8",
    points=("i4", 2),
    deadwood=("i4", 2),
    bonus="i4",
    outcome="i1",
    knocker="i1",
)

# An episode is what an environment or the arena plays at a table: one deal or one match.
EPISODE = struct(
    number="i8",
    steps="i8",  # the caller's, so far
    reward="f8",  # likewise
    deals_told="i4",  # the finished deals that the caller has been told of
    illegal_moves=("i4", 2),  # by seat
    variant="i4",  # the place of its rules in their pool, which is a row of the roster
    players=("i4", 2),  # by seat: a column of the roster
    paid=("i4", 2),  # the part of `totals` already given as rewards
    outcomes=("i4", (2, len(OUTCOMES))),  # by knocker; washes stand under seat 0
    whole_match="?",
    keep_deals="?",  # hold the table after each deal, until the deal has been read
    held="?",
    done="?",  # the learner has been told of the end
    forfeited="?",
    forfeiter="i1",  # the seat, where `forfeited`
)

TABLE = struct(
    seed="i8",
    totals=("i4", 2),  # the scores, and the match bonuses once `finished`
    finished="?",
    episode=EPISODE,
    deck=("i1", DECK_SIZE),  # in the order dealt; a smaller deck fills only the first places
    board=BOARD,
    seats=(SEAT, 2),
    result=RESULT,
)


_SUIT_COUNT = len(SUITS)


@inlined
def deck_size(board: Struct) -> int:
    return board.rules.ranks * board.rules.suits


@inlined
def in_play(board: Struct) -> int:
    """The set of the cards that these rules deal."""
    aces = ACES >> SUIT_BITS * (_SUIT_COUNT - board.rules.suits)
    return (aces << board.rules.ranks) - aces


@inlined
def is_full_size(board: Struct, least_hand: int) -> bool:
    """As `Rules.is_full_size_down_to`."""
    rules = board.rules
    full_cards = rules.hand_size >= least_hand and deck_size(board) == DECK_SIZE
    return full_cards and rules.wall == WALL and rules.max_turns == MAX_TURNS


@inlined
def stock_top(board: Struct) -> int:
    """The place in the table's `deck` of the next card to be drawn."""
    return deck_size(board) - board.stock_size


def place_deck(tables: Array, deck: Sequence[int]) -> None:
    """Give each table this deck, as `parse_deck` returns it."""
    tables["deck"][:, : len(deck)] = deck


def read_deck(tables: Array) -> tuple[str, ...]:
    """The deck at the first of these tables."""
    return tuple(NAMES[card] for card in tables[0]["deck"][: rules_of(tables).deck_size].tolist())


@functools.lru_cache(maxsize=256)
def _empty_table(rules: Rules) -> Array:
    table = np.zeros(1, TABLE)
    fields = rules.to_dict() | {"opening": OPENINGS.index(rules.opening)}
    table["board"]["rules"] = tuple(UNSET if value in (None, "upcard") else value for value in fields.values())
    table["seats"]["index"] = (0, 1)
    table["episode"]["whole_match"] = True
    return table


@functools.lru_cache(maxsize=256)
def _rules_from(values: tuple[int, ...]) -> Rules:
    fields: dict[str, Any] = {}
    for (name, default), value in zip(Rules().to_dict().items(), values, strict=True):
        unset = "upcard" if name == "knock_limit" else None
        fields[name] = bool(value) if isinstance(default, bool) else unset if value == UNSET else value
    fields["opening"] = OPENINGS[fields["opening"]]
    return Rules(**fields)


def rules_of(tables: Array) -> Rules:
    """The rules at the first of these tables."""
    return _rules_from(tables[0]["board"]["rules"].item())


def as_bytes(tables: Array) -> Array:
    """A row of bytes for each table. NumPy copies a nested record field by field, and bytes many times faster."""
    return tables.view(np.uint8).reshape(len(tables), TABLE.itemsize)


def copy_tables(tables: Array) -> Array:
    return np.ndarray(len(tables), TABLE, tables.view(np.uint8).copy())


def take_tables(tables: Array, rows: Array) -> Array:
    """Copies of the tables in these rows."""
    return as_bytes(tables)[rows].view(TABLE).ravel()


def join_tables(parts: Iterable[Array]) -> Array:
    """One array of all these tables, which may have different rules."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(TABLE)


def new_tables(rules: Rules, size: int = 1) -> Array:
    """Tables with these rules and no cards dealt yet."""
    return np.ndarray(size, TABLE, np.tile(_empty_table(rules).view(np.uint8), size))
