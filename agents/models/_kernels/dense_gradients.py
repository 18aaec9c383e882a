"""The gradients of `dense` layers as kernels, and a stack of such layers as one of Torch's functions.

Torch writes each layer's outputs for the whole batch to memory. Here eleven rows stay in the cache through all the
layers. There are first derivatives only. test_fused.py holds all this to Torch.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.models._kernels.dense import (
    BIAS,
    BLOCK,
    INPUTS,
    NO_BIAS,
    PASS_ROWS,
    PASS_TILES,
    ROWS,
    TILES,
    Layers,
    Pairs,
    apply_layer,
    copy_hidden,
    copy_rows,
    depth_of,
    fits,
    hidden_size,
    list_live,
    multiply_add,
    new_blocks,
    new_live,
    new_pair,
    pack,
    run_layers,
    unpack,
    zero_layers,
)
from agents.models.running import denormals_flushed
from gin_env.compiled.jit import Array, Struct, inlined, kernel, shared, stack_struct
from gin_env.compiled.simd import WIDTH, floats, load, load_at, store, store_at, where
from gin_env.compiled.threads import in_slices

new_block = stack_struct(BLOCK)
_INPUTS_AT_ONCE = min(PASS_ROWS, 8)
"""Each has a running sum for each tile in a vector register, and its place in another register."""


@inlined
def _add_to_tiles(
    weights: Array, size: int, start: int, tiles: int, inputs: Struct, live: Struct, errors: Struct
) -> None:
    """Add to the gradients of some tiles, from the output `start`, for a few live inputs at a time."""
    sums = new_pair().rows
    for first in range(0, live.found, _INPUTS_AT_ONCE):
        for each in range(_INPUTS_AT_ONCE):
            offset = live.offsets[np.uint64(first + each)]
            for tile in range(tiles):
                store(sums[tile, each], load_at(weights, (start + tile * WIDTH) * size + offset))
        for row in range(ROWS):
            for each in range(_INPUTS_AT_ONCE):
                value = floats(inputs.values[row, live.inputs[np.uint64(first + each)]])
                for tile in range(tiles):
                    error = load_at(errors.values[row], start + tile * WIDTH)
                    store(sums[tile, each], multiply_add(value, error, load(sums[tile, each])))
        for each in range(_INPUTS_AT_ONCE):
            offset = live.offsets[np.uint64(first + each)]
            for tile in range(tiles):
                store_at(weights, (start + tile * WIDTH) * size + offset, load(sums[tile, each]))


@inlined
def _add_to_layer(weights: Array, bias: Array, size: int, inputs: Struct, errors: Struct) -> None:
    """Add what a block gives to the gradients of a layer with so many inputs."""
    live = new_live()
    list_live(inputs, size, live)
    for spare in range(live.found, live.found + _INPUTS_AT_ONCE - 1 if live.found else 0):
        # The last group is filled with repeats of an input, which all store the same sums.
        live.inputs[spare], live.offsets[spare] = live.inputs[spare - 1], live.offsets[spare - 1]
    units = len(weights) // size
    for start in range(0, units, WIDTH):
        total = load_at(bias, start)
        for row in range(ROWS):
            total += load_at(errors.values[row], start)
        store_at(bias, start, total)
    for start in range(0, units - (PASS_TILES - 1) * WIDTH, PASS_TILES * WIDTH):
        _add_to_tiles(weights, size, start, PASS_TILES, inputs, live, errors)
    if PASS_TILES > 1 and units % (PASS_TILES * WIDTH):
        _add_to_tiles(weights, size, units - WIDTH, 1, inputs, live, errors)


@shared
def add_gradients(turned: Layers, blocks: Array, errors: Struct, found: Layers, first_bias: Array) -> None:
    """Go back from the `errors` in the last outputs, which are used up, and add to the gradients in `found`.

    `blocks` has each layer's inputs, and `turned` is from `turn`. `first_bias` takes the first bias's gradient.
    """
    earlier, plan = new_block(), found.plan
    for index in range(depth_of(found) - 1, -1, -1):
        size, weights = plan[index, INPUTS], found.weights[plan[index, TILES] : plan[index + 1, TILES]]
        bias = found.biases[plan[index, BIAS] :] if index else first_bias
        _add_to_layer(weights, bias, size, blocks[index], errors)
        if index:
            apply_layer(turned, index - 1, turned.biases[turned.plan[index - 1, BIAS] :], False, errors, earlier)
            for unit in range(0, size, WIDTH):
                for row in range(ROWS):
                    active = load_at(blocks[index].values[row], unit) > 0
                    store_at(errors.values[row], unit, where(active, load_at(earlier.values[row], unit), 0))


def turn(layers: Pairs) -> Layers:
    """What takes errors back through these layers: all but the first, transposed and without a bias."""
    return pack([(weight.T, NO_BIAS) for weight, _ in layers[1:]])


def sum_gradients(stacks: Sequence[Layers], size: int, threads: int, add: Callable[..., None]) -> list[Layers]:
    """Have `add(rows, *found)` add up the gradients of each slice of a batch."""
    shares: dict[int, list[Layers]] = {}

    def add_share(part: slice) -> None:
        shares[part.start] = [zero_layers(stack.plan) for stack in stacks]
        with denormals_flushed():  # Any thread may take this slice, so all must round alike.
            add(part, *shares[part.start])

    in_slices(add_share, size, threads)
    totals, *others = (shares[start] for start in sorted(shares))  # In one order, whichever thread finished first.
    for share in others:
        for total, found in zip(totals, share, strict=True):
            total.weights[:] += found.weights
            total.biases[:] += found.biases
    return totals


def as_pairs(parameters: Sequence[Tensor | None]) -> Pairs:
    """From each layer's weight and then its bias, which may be None."""
    arrays = [NO_BIAS if each is None else each.detach().numpy() for each in parameters]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def as_gradients(found: Layers, layers: Pairs) -> list[Tensor | None]:
    """In the order that `as_pairs` takes."""
    return [torch.from_numpy(each) if each.size else None for pair in unpack(found, layers) for each in pair]


def parameters_of(*layers: nn.Module) -> list[Any]:
    """What `as_pairs` takes, from those of these layers that are linear."""
    return [each for layer in layers if isinstance(layer, nn.Linear) for each in (layer.weight, layer.bias)]


@kernel
def _forward(layers: Layers, inputs: Array, values: Array, kept: Array) -> None:
    blocks = new_blocks().each
    for first in range(0, len(inputs), ROWS):
        copy_rows(inputs[first:], 0, inputs.shape[1], blocks[0])
        run_layers(layers, depth_of(layers), layers.biases, blocks)
        for row in range(min(ROWS, len(inputs) - first)):
            values[first + row] = blocks[depth_of(layers)].values[row, 0]
        if kept.shape[1]:
            copy_hidden(layers, blocks, kept[first // ROWS], False)


@kernel
def _backward(layers: Layers, turned: Layers, inputs: Array, given: Array, kept: Array, found: Layers) -> None:
    blocks, errors = new_blocks().each, new_block()
    for first in range(0, len(inputs), ROWS):
        copy_rows(inputs[first:], 0, inputs.shape[1], blocks[0])
        copy_hidden(layers, blocks, kept[first // ROWS], True)
        for row in range(ROWS):
            store(errors.values[row], where(1, given[first + row] if first + row < len(inputs) else 0, 0))
        add_gradients(turned, blocks, errors, found, found.biases)


def _rows_in(blocks: slice) -> slice:
    """The activations are kept by blocks of `ROWS` rows, so the threads are given whole blocks."""
    return slice(blocks.start * ROWS, blocks.stop * ROWS)


class _FusedValues(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, threads: int, learning: bool, *parameters: Tensor) -> Tensor:
        pairs, rows = as_pairs(parameters), inputs.contiguous().numpy()
        layers, values = pack(pairs), np.empty(len(rows), np.float32)
        kept = np.empty((-(-len(rows) // ROWS), hidden_size(layers) if learning else 0), np.float32)

        def run(part: slice) -> None:
            _forward(layers, rows[_rows_in(part)], values[_rows_in(part)], kept[part])

        in_slices(run, len(kept), threads)
        context.kept = pairs, layers, threads, rows, kept
        return torch.from_numpy(values[:, None])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pairs, layers, threads, rows, kept = context.kept
        turned, given = turn(pairs), gradient.numpy().flatten()

        def add(part: slice, found: Layers) -> None:
            _backward(layers, turned, rows[_rows_in(part)], given[_rows_in(part)], kept[part], found)

        (found,) = sum_gradients([layers], len(kept), threads, add)
        return None, None, None, *as_gradients(found, pairs)


def fused_values(stack: nn.Sequential, inputs: Tensor, threads: int) -> Tensor:
    """`stack(inputs)` for a ReLU stack on the CPU with one output, in kernels where they compute the same."""
    parameters = parameters_of(*stack)
    plain = not (inputs.requires_grad or torch.is_autocast_enabled("cpu")) and len(stack) > 1
    if plain and fits([weight.shape for weight in parameters[::2]]):
        return _FusedValues.apply(inputs, threads, torch.is_grad_enabled(), *parameters)
    return stack(inputs)
