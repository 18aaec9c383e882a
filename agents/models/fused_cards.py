"""The layers that `CardNet` applies to each candidate, and their gradients, as kernels for training.

Torch writes each layer's outputs for the whole batch to memory. Here a position's eleven rows stay in the cache, and
the backward pass computes them again. test_compiled_cards.py holds this to the Torch layers.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.models.dense import (
    BIAS,
    BLOCK,
    INPUTS,
    ROWS,
    TILES,
    aligned,
    apply_packed,
    copy_row,
    multiply_add,
    pack,
    padded,
)
from agents.models.layers import MAX_DEPTH
from gin_env.compiled.jit import Array, Struct, inlined, kernel, stack_struct, struct
from gin_env.compiled.simd import WIDTH, floats, load, load_at, store, store_at, where
from gin_env.compiled.threads import in_slices

_new_block = stack_struct(BLOCK)
_new_blocks = stack_struct(struct(each=(BLOCK, MAX_DEPTH + 2)))
_new_rows = stack_struct(struct(rows=("f4", (ROWS, WIDTH))))


@inlined
def _run(layers: Any, depth: int, cards: Array, table: Array, blocks: Array) -> None:
    """Fill `blocks` with one position's cards, and then with the outputs of so many layers."""
    columns = layers[2][0, INPUTS]
    for card in range(ROWS):
        copy_row(cards[card * columns :], columns, blocks[0].values[card])
    apply_packed(layers, 0, blocks[0], True, blocks[1], table)
    for index in range(1, depth):
        apply_packed(layers, index, blocks[index], index < len(layers[2]) - 2, blocks[index + 1])


@inlined
def _write_hands(cards: Struct, new: int, throw: Array, hands: Array) -> None:
    """By column, the mean of the cards by their chance of being thrown, and the new card."""
    chances, pair, most, total = _new_rows().rows[0], _new_rows().rows, throw[0], 0.0
    for card in range(ROWS):
        most = max(most, throw[card])
    for card in range(ROWS):
        chances[card] = math.exp(max(throw[card] - most, np.float32(-50)))
        total += chances[card]
    for start in range(0, len(hands), WIDTH):
        leaning = fresh = floats(0)
        for card in range(ROWS):
            row = load_at(cards.values[card], start)
            leaning, fresh = leaning + row * chances[card], fresh + row * cards.values[card, new]
        store(pair[0], leaning / total)
        store(pair[1], fresh)
        for lane in range(min(WIDTH, len(hands) - start)):
            hands[start + lane, 0], hands[start + lane, 1] = pair[0, lane], pair[1, lane]


@kernel
def _forward(layers: Any, seen: Array, start: int, new: int, tables: Array, scores: Array, hands: Array) -> None:
    blocks, depth = _new_blocks().each, len(layers[2]) - 1
    for row in range(len(seen)):
        _run(layers, depth, seen[row][start:], tables[row], blocks)
        for card in range(ROWS):
            scores[row, 0, card], scores[row, 1, card] = blocks[depth].values[card, 0], blocks[depth].values[card, 1]
        _write_hands(blocks[0], new, scores[row, 0], hands[row])


@kernel
def _add_gradients(inputs: Struct, size: int, errors: Struct, weights: Array, bias: Array) -> None:
    """Add one position's share to the gradients of a layer's tiles and bias."""
    own = _new_rows().rows
    for tile in range(len(weights) // size):
        total = load_at(bias, tile * WIDTH)
        for row in range(ROWS):
            store(own[row], load_at(errors.values[row], tile * WIDTH))
            total += load(own[row])
        store_at(bias, tile * WIDTH, total)
        for unit in range(size):
            place = (tile * size + unit) * WIDTH
            total = load_at(weights, place)
            for row in range(ROWS):
                total = multiply_add(where(0, 0, inputs.values[row, np.uint64(unit)]), load(own[row]), total)
            store_at(weights, place, total)


@kernel
def _backward(
    layers: Any, turned: Any, seen: Array, start: int, tables: Array, given: Array, found: Any, table_found: Array
) -> None:
    """`turned` are the layers transposed. `found` is laid out as `layers` is, and is added to."""
    blocks, errors, earlier, plan = _new_blocks().each, _new_block(), _new_block(), layers[2]
    last = len(plan) - 2
    for row in range(len(seen)):
        _run(layers, last, seen[row][start:], tables[row], blocks)
        for card in range(ROWS):
            store(errors.values[card], where(1, given[row, 0, card], where(2, given[row, 1, card], 0)))
        for index in range(last, -1, -1):
            size, weights = plan[index, INPUTS], found[0][plan[index, TILES] : plan[index + 1, TILES]]
            _add_gradients(
                blocks[index], size, errors, weights, found[1][plan[index, BIAS] :] if index else table_found[row]
            )
            if index:
                apply_packed(turned, index, errors, False, earlier)
                for card in range(ROWS):
                    for unit in range(0, size, WIDTH):
                        active = load_at(blocks[index].values[card], unit) > 0
                        store_at(errors.values[card], unit, where(active, load_at(earlier.values[card], unit), 0))


class FusedCards(torch.autograd.Function):
    """From observations and each one's `table` term to the candidates' scores, and the two hands for the critic.

    The parameters are the first layer's weight, and then each later layer's weight and bias.
    """

    @staticmethod
    def forward(
        context: Any, observations: Tensor, start: int, new: int, table: Tensor, *parameters: Tensor
    ) -> tuple[Tensor, Tensor]:
        arrays = [each.detach().numpy() for each in parameters]
        pairs = [(arrays[0], np.zeros(0, np.float32)), *zip(arrays[1::2], arrays[2::2], strict=True)]
        layers, seen, size = pack(pairs), observations.contiguous().numpy(), len(observations)
        tables = torch.nn.functional.pad(table.detach(), (0, -table.shape[1] % WIDTH)).numpy()
        scores, hands = np.empty((size, 2, ROWS), np.float32), np.empty((size, arrays[0].shape[1], 2), np.float32)
        in_slices(
            lambda part: _forward(layers, seen[part], start, new, tables[part], scores[part], hands[part]),
            size,
            torch.get_num_threads(),
        )
        context.kept, summary = (pairs, layers, seen, start, tables), torch.from_numpy(hands).flatten(1)
        context.mark_non_differentiable(summary)
        return torch.from_numpy(scores).transpose(0, 1), summary

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        pairs, layers, seen, start, tables = context.kept
        turned = pack([(weight.T, np.zeros_like(weight[0])) for weight, _ in pairs])
        given, table_found, shares = gradient.transpose(0, 1).contiguous().numpy(), np.zeros_like(tables), {}

        def add_up(part: slice) -> None:
            found = shares[part.start] = aligned(np.zeros_like(layers[0])), np.zeros_like(layers[1])
            _backward(layers, turned, seen[part], start, tables[part], given[part], found, table_found[part])

        in_slices(add_up, len(seen), torch.get_num_threads())
        weights, biases = (np.sum(each, 0) for each in zip(*(shares[key] for key in sorted(shares)), strict=True))
        found = [table_found[:, : len(pairs[0][0])]]
        for (weight, bias), (inputs, first, first_bias) in zip(pairs, layers[2], strict=False):
            own = weights[first : first + len(padded(weight)) // WIDTH * inputs].reshape(-1, inputs, WIDTH)
            found.append(own.transpose(0, 2, 1).reshape(-1, inputs)[: len(weight)].copy())
            found += [biases[first_bias : first_bias + len(bias)]] * (len(bias) > 0)
        return None, None, None, *map(torch.from_numpy, found)
