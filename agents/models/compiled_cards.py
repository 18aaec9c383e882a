"""`CardNet` on a features encoding as a kernel, which needs neither Torch nor Python's lock.

It is a second implementation of that network, and test_compiled_cards.py holds it to the first.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.models.dense import BLOCK, INPUTS, MAX_UNITS, ROWS, aligned, apply_packed, copy_row, pack
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array, Struct, count, inlined, kernel, stack_struct
from gin_env.encodings import Encoding, visible_encoding
from gin_env.encodings.features_v1 import FEATURES_V1
from gin_env.encodings.features_v2_v3 import FEATURES_V2, FEATURES_V3
from gin_env.encodings.features_v4 import FEATURES_V4
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD

# A row of choices: each candidate's discard, each one's knock, and then these.
_CALLS = (STOCK, PASS, UPCARD, BIG_GIN)
_FIRST_CALL = 2 * CANDIDATES
_CHOICES = _FIRST_CALL + len(_CALLS)
_ENCODINGS = (FEATURES_V1, FEATURES_V2, FEATURES_V3, FEATURES_V4)
"""The kernel checks no bounds, so it reads only the layouts that it is tested on."""
_TABLE_UNITS = 48
_NOT_TAKEN = 30
"""Taken from the upcard's own score, so that it has no part in the score for taking it."""

_TABLE_IN, _TABLE_OUT, _CARD = range(3)
# `places` has these columns of an observation, and of a candidate's row in it.
_IDS, _SHARED, _MATCH, _MATCH_END, _CARDS, _NEW, _GIN = range(7)
_new_block = stack_struct(BLOCK)


@inlined
def _read_tables(net: Any, observations: Array, sees_score: bool, spare: Struct, out: Struct) -> None:
    """What each of the first `ROWS` observations adds to all of its candidates."""
    _, _, plan, places = net
    for row in range(ROWS):
        seen = observations[min(row, len(observations) - 1)]
        copy_row(seen[places[_SHARED] :], plan[_TABLE_IN, INPUTS], out.values[row])
        if not sees_score:
            for place in range(places[_MATCH], places[_MATCH_END]):
                out.values[row, place - places[_SHARED]] = 0
    apply_packed(net, _TABLE_IN, out, True, spare)
    apply_packed(net, _TABLE_OUT, spare, False, out)


@inlined
def _score(net: Any, seen: Array, table: Array, one: Struct, other: Struct) -> Struct:
    """One of the two blocks, with each candidate's discard logit and what a knock adds to it."""
    _, _, plan, places = net
    columns = plan[_CARD, INPUTS]
    for card in range(CANDIDATES):
        copy_row(seen[places[_CARDS] + card * columns :], columns, one.values[card])
    apply_packed(net, _CARD, one, True, other, table)
    last = len(plan) - 2
    for index in range(_CARD + 1, last + 1):
        apply_packed(net, index, other, index < last, one)
        one, other = other, one
    return other


@inlined
def _allowed(net: Any, seen: Array, mask: Array, actions: Array) -> int:
    """Write each choice's action. The bits of the result are the legal ones, or only big gin or gin if there is one."""
    _, _, plan, places = net
    legal = gin = 0
    for card in range(CANDIDATES):
        number = seen[places[_IDS] + card]
        action = int(number) if 0 <= number < KNOCK else 0
        actions[card], actions[CANDIDATES + card] = action, KNOCK + action
        gin |= (seen[places[_CARDS] + card * plan[_CARD, INPUTS] + places[_GIN]] > 0) << CANDIDATES + card
    for place, call in enumerate(_CALLS):
        actions[_FIRST_CALL + place] = call
    for choice in range(_CHOICES):
        legal |= mask[actions[choice]] << choice
    return legal & 1 << _CHOICES - 1 or legal & gin or legal or (1 << _CHOICES) - 1


@inlined
def _write_logits(net: Any, seen: Array, scores: Array, allowed: int, logits: Array) -> None:
    _, _, plan, places = net
    new = seen[places[_CARDS] + places[_NEW] :: plan[_CARD, INPUTS]]
    decline, most, total = 0.0, -np.inf, 0.0
    for card in range(CANDIDATES):
        logits[card], logits[CANDIDATES + card] = scores[card, 0], scores[card, 0] + scores[card, 1]
    if allowed >> _FIRST_CALL:
        for card in range(CANDIDATES):
            decline, most = decline + scores[card, 0] * new[card], max(most, scores[card, 0] - _NOT_TAKEN * new[card])
        for card in range(CANDIDATES):
            total += math.exp(np.float32(scores[card, 0] - _NOT_TAKEN * new[card] - most))
        logits[_FIRST_CALL] = logits[_FIRST_CALL + 1] = decline
        logits[_FIRST_CALL + 2] = most + math.log(total)


@kernel
def _choose(net: Any, observations: Array, masks: Array, sees_score: bool, actions: Array, logits: Array) -> None:
    tables, one, other = _new_block(), _new_block(), _new_block()
    for row in range(len(observations)):
        if row % ROWS == 0:
            _read_tables(net, observations[row:], sees_score, one, tables)
        seen, own = observations[row], logits[row]
        allowed = _allowed(net, seen, masks[row], actions[row])
        for choice in range(_CHOICES):
            own[choice] = 0
        if count(allowed) > 1:
            _write_logits(net, seen, _score(net, seen, tables.values[row % ROWS], one, other).values, allowed, own)
        for choice in range(_CHOICES):
            own[choice] = own[choice] if allowed >> choice & 1 else -np.inf


class CompiledCards:
    """The weights of one `CardNet`, laid out for the kernel. Several threads may use it at once."""

    def __init__(self, encoding: Encoding, layers: list[tuple[Array, Array]]) -> None:
        self.encoding = encoding
        self._weights, self._biases, self._plan = pack(layers)
        field, columns = encoding.slices, encoding.fields["cards"].columns
        edges = field["candidates"].start, field["table"].start, field["match"].start, field["match"].stop
        self._places = np.array([*edges, field["cards"].start, columns.index("new"), columns.index("gin")])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Ray unpickles arrays as read-only, which to Numba is another type to compile for."""
        vars(self).update(
            {name: aligned(each) if isinstance(each, np.ndarray) else each for name, each in state.items()}
        )

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        """For each row, some actions and their logits. Those that may not be played have minus infinity."""
        actions, logits = np.empty((len(masks), _CHOICES), np.int64), np.empty((len(masks), _CHOICES), np.float32)
        net = self._weights, self._biases, self._plan, self._places
        _choose(net, observations, masks, sees_score, actions, logits)
        return actions, logits


def compile_cards(settings: Any, weights: Mapping[str, Array]) -> CompiledCards | None:
    """The network with these `settings` and this `state_dict`, or None unless the kernel computes exactly that."""
    match settings:
        case {"policy": "cards", "observation": str(name), "widths": [_, *_] as widths, "attention": False, **rest}:
            encoding = visible_encoding(name)
        case _:
            return None
    return None if rest or encoding not in _ENCODINGS else compile_weights(encoding, widths, weights)


def compile_weights(encoding: Encoding, widths: Sequence[int], weights: Mapping[str, Array]) -> CompiledCards | None:
    """As `compile_cards`, for a layout that is known to suit the kernel."""
    columns, shared = encoding.fields["cards"].columns, encoding.slices["cards"].start - encoding.slices["table"].start
    shapes = {
        "table.0": (_TABLE_UNITS, shared),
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
        or not all(0 < size <= MAX_UNITS for shape in shapes.values() for size in shape)
    ):
        return None
    no_bias = np.zeros(0, np.float32)
    return CompiledCards(encoding, [(weights[f"{n}.weight"], weights.get(f"{n}.bias", no_bias)) for n in shapes])
