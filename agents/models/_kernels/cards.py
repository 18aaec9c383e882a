"""`CardNet` on a features encoding as a kernel, which needs neither Torch nor Python's lock.

It is a second implementation of that network, and test_compiled_cards.py holds it to the first.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.models._kernels.dense import (
    INPUTS,
    NO_BIAS,
    ROWS,
    Layers,
    Pairs,
    copy_row,
    copy_rows,
    depth_of,
    fits,
    new_blocks,
    pack,
    run_layers,
)
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array, Struct, count, inlined, kernel
from gin_env.compiled.simd import prefetch_row
from gin_env.encodings import Encoding, visible_encoding
from gin_env.encodings.features_v1 import FEATURES_V1
from gin_env.encodings.features_v2_v3 import FEATURES_V2, FEATURES_V3
from gin_env.encodings.features_v4 import FEATURES_V4
from gin_env.encodings.features_v5 import FEATURES_V5, gin_bonuses_in
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD

# A row of choices: each candidate's discard, each one's knock, and then these.
_CALLS = (STOCK, PASS, UPCARD, BIG_GIN)
_FIRST_CALL = 2 * CANDIDATES
CHOICES = _FIRST_CALL + len(_CALLS)
DECLINE, PASS_ON, TAKE = (_FIRST_CALL + _CALLS.index(call) for call in (STOCK, PASS, UPCARD))
_ENCODINGS = (FEATURES_V1, FEATURES_V2, FEATURES_V3, FEATURES_V4, FEATURES_V5)
"""The kernel checks no bounds, so it reads only the layouts that it is tested on."""
_TABLE_UNITS = 48
_NOT_TAKEN = 30
"""Taken from the upcard's own score, so that it has no part in the score for taking it."""
_EMPTY = -1e9
"""The score of a slot that holds no card, as in a game with smaller hands. It then has no part in any softmax."""
_NO_MEMORY = np.empty((0, 0), np.float32)

_IDS, _SHARED, _MATCH, _MATCH_END, _CARDS, NEW, _GIN, _GIN_BONUS, _BIG_GIN_BONUS = range(9)


class Net(NamedTuple):
    """A `CardNet` as the kernels take it."""

    table: Layers
    cards: Layers
    """The table's outputs are the bias of the first of these."""
    places: Array
    """Where the parts of an observation start, two columns of a candidate's row, and where two bonuses are."""


def pack_net(encoding: Encoding, layers: Pairs) -> Net:
    """From the table's two layers and then the candidates', each a weight and a bias."""
    field, columns = encoding.slices, encoding.fields["cards"].columns
    edges = field["candidates"].start, field["table"].start, field["match"].start, field["match"].stop
    cards = field["cards"].start, columns.index("new"), columns.index("gin")
    places = np.array([*edges, *cards, *gin_bonuses_in(encoding)])
    return Net(pack(layers[:2]), pack(layers[2:]), places)


@inlined
def copy_shared(net: Net, observations: Array, block: Struct) -> int:
    """Fill a block with what the candidates share in the first `ROWS` observations, and return its length."""
    size = net.places[_CARDS] - net.places[_SHARED]
    copy_rows(observations, net.places[_SHARED], size, block)
    return size


@inlined
def run_table(net: Net, blocks: Array) -> Struct:
    """The block with what each row of the first block adds to all of its candidates."""
    run_layers(net.table, depth_of(net.table), net.table.biases, blocks)
    return blocks[depth_of(net.table)]


@inlined
def _read_tables(net: Net, observations: Array, memory: Array, sees_score: bool, blocks: Array) -> Struct:
    shared, inputs = copy_shared(net, observations, blocks[0]), blocks[0].values
    for row in range(ROWS):
        if memory.shape[1]:
            copy_row(memory[min(row, len(memory) - 1)], 0, memory.shape[1], inputs[row, shared:])
        for place in range(net.places[_MATCH], 0 if sees_score else net.places[_MATCH_END]):
            inputs[row, place - net.places[_SHARED]] = 0
    return run_table(net, blocks)


@inlined
def read_cards(net: Net, seen: Array, block: Struct) -> None:
    """Fill a block with the candidates' rows."""
    columns = net.cards.plan[0, INPUTS]
    for card in range(CANDIDATES):
        copy_row(seen, net.places[_CARDS] + card * columns, columns, block.values[card])


@inlined
def score_cards(net: Net, seen: Array, table: Array, blocks: Array) -> Struct:
    """The block with each candidate's discard logit and what a knock adds. The others keep the layers' inputs."""
    read_cards(net, seen, blocks[0])
    run_layers(net.cards, depth_of(net.cards), table, blocks)
    scores = blocks[depth_of(net.cards)]
    for card in range(CANDIDATES):
        if seen[np.uint64(net.places[_IDS] + card)] < 0:
            scores.values[card, 0] = _EMPTY
    return scores


@inlined
def list_choices(net: Net, seen: Array, mask: Array, actions: Array) -> int:
    """Write each choice's action. The bits of the result are the legal ones, or only the best-paid gins among them."""
    places, legal, gin = net.places, 0, 0
    for card in range(CANDIDATES):
        number = seen[np.uint64(places[_IDS] + card)]
        action = np.uint32(number if 0 <= number < KNOCK else 0)
        actions[card], actions[CANDIDATES + card] = action, KNOCK + action
        held = number >= 0
        legal |= (held & mask[action]) << card
        legal |= (held & mask[np.uint64(KNOCK + action)]) << CANDIDATES + card
        is_gin = seen[np.uint64(places[_CARDS] + card * net.cards.plan[0, INPUTS] + places[_GIN])] > 0
        gin |= is_gin << CANDIDATES + card
    for place, call in enumerate(_CALLS):
        actions[_FIRST_CALL + place] = call
        legal |= mask[call] << _FIRST_CALL + place
    gins, big_gin = legal & gin, legal & 1 << CHOICES - 1
    if gins and seen[places[_GIN_BONUS]] > seen[places[_BIG_GIN_BONUS]]:
        return gins
    return big_gin or gins or legal or (1 << CHOICES) - 1


@inlined
def after_taking(logits: Array, new: Array, card: int) -> float:
    """The logit of throwing a candidate once the upcard is taken."""
    return logits[card] - _NOT_TAKEN * new[card]


@inlined
def write_logits(scores: Array, new: Array, allowed: int, logits: Array) -> None:
    """Write the logits of the allowed choices, at least. `new` is that column of the candidates."""
    decline, most, total = 0.0, -np.inf, 0.0
    for card in range(CANDIDATES):
        logits[card], logits[CANDIDATES + card] = scores[card, 0], scores[card, 0] + scores[card, 1]
    if allowed >> _FIRST_CALL:
        for card in range(CANDIDATES):
            decline += logits[card] * new[card]
            most = max(most, after_taking(logits, new, card))
        for card in range(CANDIDATES):
            total += math.exp(np.float32(after_taking(logits, new, card) - most))
        logits[DECLINE] = logits[PASS_ON] = decline
        logits[TAKE], logits[CHOICES - 1] = most + math.log(total), 0


@kernel
def _choose(
    net: Net, observations: Array, memory: Array, masks: Array, sees_score: bool, actions: Array, logits: Array
) -> None:
    table_blocks, blocks = new_blocks().each, new_blocks().each
    for row in range(len(observations)):
        if row % ROWS == 0:
            tables = _read_tables(net, observations[row:], memory[row:], sees_score, table_blocks)
        seen, own = observations[row], logits[row]
        prefetch_row(observations[min(row + 1, len(observations) - 1)])
        allowed = list_choices(net, seen, masks[row], actions[row])
        for choice in range(CHOICES):
            own[choice] = 0
        if count(allowed) > 1:
            scores = score_cards(net, seen, tables.values[row % ROWS], blocks).values
            write_logits(scores, blocks[0].values[:, net.places[NEW]], allowed, own)
        for choice in range(CHOICES):
            own[choice] = own[choice] if allowed >> choice & 1 else -np.inf


class CompiledCards:
    """The weights of one `CardNet`, laid out for the kernel. Several threads may use it at once."""

    def __init__(self, encoding: Encoding, layers: Pairs) -> None:
        self.encoding, self.layers, self._net = encoding, layers, pack_net(encoding, layers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Packed again, as Ray's arrays are read-only and may start anywhere in a line of the cache."""
        return CompiledCards, (self.encoding, self.layers)

    def choices(
        self, observations: Array, masks: Array, sees_score: bool, memory: Array = _NO_MEMORY
    ) -> tuple[Array, Array]:
        """For each row, some actions and their logits. Those that may not be played have minus infinity.

        If the weights were compiled with further inputs for the table, `memory` must have a row of them for each.
        """
        actions, logits = np.empty((len(masks), CHOICES), np.int64), np.empty((len(masks), CHOICES), np.float32)
        _choose(self._net, observations, memory, masks, sees_score, actions, logits)
        return actions, logits


def kernel_encoding(settings: Any) -> Encoding | None:
    """The encoding of the network with these `settings`, or None unless it is of the kind that the kernel runs."""
    match settings:
        case {"policy": "cards", "observation": str(name), "widths": [_, *_], "attention": False, **rest}:
            encoding = visible_encoding(name)
            return None if rest or encoding not in _ENCODINGS else encoding
    return None


def compile_cards(settings: Any, weights: Mapping[str, Array]) -> CompiledCards | None:
    """The network with these `settings` and this `state_dict`, or None unless the kernel computes exactly that."""
    encoding = kernel_encoding(settings)
    return None if encoding is None else compile_weights(encoding, settings["widths"], weights)


def compile_weights(
    encoding: Encoding, widths: Sequence[int], weights: Mapping[str, Array], memory_size: int = 0
) -> CompiledCards | None:
    """As `compile_cards`, for a layout that is known to suit the kernel. A memory has at least `WIDTH` inputs."""
    columns, shared = encoding.fields["cards"].columns, encoding.slices["cards"].start - encoding.slices["table"].start
    shapes = {
        "table.0": (_TABLE_UNITS, shared + memory_size),
        "table.2": (widths[0], _TABLE_UNITS),
        "card": (widths[0], len(columns)),
    }
    shapes |= {f"hidden.{place}": pair[::-1] for place, pair in enumerate(itertools.pairwise(widths))}
    shapes["head"] = (2, widths[-1])
    wanted: dict[str, tuple[int, ...]] = {f"{layer}.weight": shape for layer, shape in shapes.items()}
    wanted |= {f"{layer}.bias": shape[:1] for layer, shape in shapes.items() if layer != "card"}
    if (
        {name: each.shape for name, each in weights.items()} != wanted
        or not all(each.dtype == np.float32 and np.isfinite(each).all() for each in weights.values())
        or not (fits(list(shapes.values())[:2]) and fits(list(shapes.values())[2:]))
    ):
        return None
    layers = [(weights[f"{n}.weight"].copy(), weights.get(f"{n}.bias", NO_BIAS).copy()) for n in shapes]
    return CompiledCards(encoding, layers)
