"""What a seat remembers of its opponent: a few counts from each showdown of the match.

The counts are part of `pretrained-v2` and `pretrained-v3`, and never change.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.models._kernels.cards import CompiledCards, compile_weights, kernel_encoding
from gin_env.cards import bit, parse_cards, points, same_rank, to_bits, top_value
from gin_env.compiled.jit import Array, Struct, count, inlined, kernel
from gin_env.encodings import Encoding
from gin_env.encodings.layout import Field, slots
from gin_env.engine.legality import allows_knock
from gin_env.engine.melds import best_discards, completing, loose_cards
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.game.showdown import Showdown
from gin_env.game.view import kernel_input
from gin_env.moves import BIG_GIN, KNOCK, UPCARD

HABITS = (
    *("deals", "knocked", "knocked_late", "knocked_with", "waited", "deadwood", "kept_dearer", "kept_points"),
    *("took", "took_loose", "threw_meld", "cheap_early", "cheap_late", "followed_rank"),
)
_counts = slots(HABITS)
_EARLY_TURNS = 3
MEMORY_SIZE = 2 * len(HABITS)
"""The number of further inputs that the counts give a network."""
FIRST_LAYER, MEMORY_WEIGHTS = "table.0.weight", "memory"
"""The names of the first layer's weights on the table's features, and on those inputs."""


@functools.cache
def with_memory(encoding: Encoding) -> Encoding:
    """The layout that `recall` gives. No environment shows it, since a view holds nothing of earlier deals' play."""

    def write_first_deal(tables: Array, rows: Array, seat: int, out: Array) -> None:
        out[:] = recall(encoding, encoding.batch(tables, rows, seat), no_habits(len(rows)))

    *shared, cards = encoding.fields.values()
    fields = (*shared, Field("memory", (MEMORY_SIZE,)), cards)
    return Encoding(f"{encoding.name} with memory", fields, write_first_deal)


def no_habits(size: int) -> Array:
    """The counts at the start of so many matches."""
    return np.zeros((size, len(HABITS)), np.float32)


def as_habits(state: Any, size: int) -> Array:
    """A copy of a caller's counts that the kernels can trust."""
    habits = np.array(state, np.float32, order="C")
    if habits.shape != (size, len(HABITS)):
        raise ValueError(f"the state of {size} matches has the shape {(size, len(HABITS))}, not {habits.shape}")
    return habits


def memory_inputs(habits: Any) -> tuple[Any, Any]:
    """How often each habit has shown, and whether it has at all. The counts are an array or a tensor."""
    return habits / (habits[:, :1] + 1), habits / (habits + 0.5)


def recall(encoding: Encoding, observations: Array, habits: Array) -> Array:
    """Observations in a features encoding, with the memory put in."""
    start = encoding.slices["cards"].start
    return np.concatenate([observations[:, :start], *memory_inputs(habits), observations[:, start:]], 1)


def joined(weights: Mapping[str, Array]) -> dict[str, Array]:
    """The weights of a `CardNet` on a layout `with_memory`, from those of a `HabitNet`."""
    others = {name: each for name, each in weights.items() if name != MEMORY_WEIGHTS}
    return others | {FIRST_LAYER: np.hstack([weights[FIRST_LAYER], weights[MEMORY_WEIGHTS]])}


def after_showdowns(showdowns: Sequence[Showdown], counts: Any) -> Array:
    """A copy of each match's counts, with one more deal in it."""
    counts = as_habits(counts, len(showdowns))
    for showdown, habits in zip(showdowns, counts, strict=True):
        tables, _, seat = kernel_input(showdown.view)
        note_showdown(tables, 1 - seat, to_bits(parse_cards(showdown.hands[1])), habits)
    return counts


class CompiledHabits:
    """A `HabitNet` in the kernel. It has the methods of `InTorch`, and its state is the counts alone in a tuple."""

    def __init__(self, cards: CompiledCards) -> None:
        self.encoding, self._cards = cards.encoding, cards

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        return self.step(observations, masks, sees_score, self.initial_state(len(masks)))[:2]

    def initial_state(self, size: int) -> tuple[Array]:
        return (no_habits(size),)

    def step(self, observations: Array, masks: Array, sees_score: bool, state: Any) -> tuple[Array, Array, Any]:
        (counts,) = state
        memory = np.concatenate(memory_inputs(as_habits(counts, len(masks))), 1)
        return *self._cards.choices(observations, masks, sees_score, memory), state

    def after_showdowns(self, showdowns: Sequence[Showdown], state: Any) -> tuple[Array]:
        (counts,) = state
        return (after_showdowns(showdowns, counts),)


def compile_habits(settings: Mapping[str, Any], weights: Mapping[str, Array]) -> CompiledHabits | None:
    """The `HabitNet` with these `settings` and this `state_dict`, or None unless the kernel computes exactly that."""
    encoding = kernel_encoding({key: value for key, value in settings.items() if key != "memory"})
    if encoding is None or not {FIRST_LAYER, MEMORY_WEIGHTS} <= weights.keys():
        return None
    cards = compile_weights(encoding, settings["widths"], joined(weights), MEMORY_SIZE)
    return None if cards is None else CompiledHabits(cards)


def has_memory(settings: Any) -> bool:
    """Whether these are the settings of a `HabitNet`."""
    return isinstance(settings, Mapping) and settings.get("memory") is True


@inlined
def _count_moves(board: Struct, other: int, counts: Struct) -> tuple[int, int]:
    """Add what the moves alone show. The results are the opponent's number of discards, and its last."""
    turns = last = thrown = 0
    for row in range(board.move_count):
        action, theirs = board.log[row, ACTION], board.log[row, MOVER] == other
        if theirs and action == UPCARD:
            counts.took += 0.5
        elif action < KNOCK:
            card = bit(board.log[row, SHOWN])
            if theirs:
                cheapness = 1 - top_value(card) * 0.1
                counts.cheap_early += cheapness * (turns < _EARLY_TURNS)
                counts.cheap_late += cheapness * (turns >= _EARLY_TURNS) * 0.3
                counts.followed_rank += (same_rank(card) & thrown != 0) * 0.3
                turns, last = turns + 1, card
            thrown |= card
    return turns, last


@kernel
def _count_deal(board: Struct, other: int, hand: int, habits: Array) -> None:
    """Add a finished deal to one row of counts. It is handed only what a showdown shows: the board, and a hand."""
    counts = _counts(habits)
    turns, last = _count_moves(board, other, counts)
    ending, loose = board.log[board.move_count - 1], loose_cards(hand)
    counts.deals += 1
    counts.took_loose += count(loose & board.known[other])
    counts.threw_meld += count(completing(hand) & board.thrown[other] & ~hand)
    if ending[MOVER] == other and KNOCK <= ending[ACTION] <= BIG_GIN:
        counts.knocked += loose != 0
        counts.knocked_late += loose != 0 and turns >= _EARLY_TURNS
        counts.knocked_with += points(loose) * 0.2
    elif turns:
        kept = points(loose) - best_discards(hand | last, hand | last)[0]
        counts.waited += allows_knock(board, points(loose))
        counts.deadwood += points(loose) * min(turns, 6) * 0.005
        counts.kept_dearer += kept > 0
        counts.kept_points += min(kept, 10) * 0.2


@kernel
def note_showdown(tables: Array, other: int, hand: int, habits: Array) -> None:
    """Add the finished deal at the first table to one row of counts. The seat `other` has shown this hand."""
    _count_deal(tables[0].board, other, hand, habits)


@kernel
def note_showdowns(tables: Array, rows: Array, seat: int, habits: Array) -> None:
    """Add the finished deal at `tables[rows[i]]`, as this seat saw it, to `habits[i]`. These come from `as_habits`."""
    for i in range(len(rows)):
        table = tables[rows[i]]
        _count_deal(table.board, 1 - seat, table.seats[1 - seat].hand, habits[i])
