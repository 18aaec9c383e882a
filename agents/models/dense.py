"""Linear layers for kernels, on eleven rows at a time: each weight is read once for all of them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array, Struct, each_place, inlined, kernel, stack_struct, struct
from gin_env.compiled.simd import WIDTH, floats, load, load_at, store, store_at

ROWS = CANDIDATES
MAX_UNITS, MAX_LAYERS = 512, 9
BLOCK = struct(values=("f4", (ROWS, MAX_UNITS + WIDTH)))
"""A layer's inputs or outputs. The spare columns keep the rows from competing for one set of the cache."""

new_blocks = stack_struct(struct(each=(BLOCK, MAX_LAYERS + 1)))
"""Room for the inputs of some `Layers`, and then for the outputs of each."""

INPUTS, TILES, BIAS = range(3)
"""The columns of a plan: a layer's number of inputs, and where its tiles and its bias start."""

PAIR = 2
"""Tiles are taken two at a time where there are two left, so that each input is read half as often."""
new_pair = stack_struct(struct(rows=("f4", (PAIR, ROWS, WIDTH))))
new_live = stack_struct(struct(inputs=("u4", MAX_UNITS), offsets=("u4", MAX_UNITS), found="i8"))
"""Some inputs, and where their rows are in a tile. If the inner loop works that out, LLVM runs out of registers."""
_WORD = 64
_intrinsic: Any = intrinsic  # Numba's annotation describes the typing function, not the call.


def _fused(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
    return builder.call(builder.module.declare_intrinsic(f"llvm.fmuladd.v{WIDTH}f32", (), kind), args)


def _not_zero(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = builder.fcmp_unordered("!=", args[0], args[0].type(None))
    return builder.zext(builder.bitcast(lanes, ir.IntType(WIDTH)), ir.IntType(64))


def _larger(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """NaN in the first stays NaN, as in Torch's ReLU."""
    return builder.select(builder.fcmp_ordered("<", *args), args[1], args[0])


_at_least = _intrinsic(lambda _, lanes, floor: (lanes(lanes, floor), _larger))
multiply_add = _intrinsic(lambda _, a, b, c: (c(a, b, c), _fused))
_nonzero_lanes = _intrinsic(lambda _, lanes: (types.int64(lanes), _not_zero))


class Layers(NamedTuple):
    """Linear layers with ReLU between them, as a kernel takes them.

    A layer's weights are tiles of `WIDTH` outputs. A tile has a row for each input.
    """

    weights: Array
    biases: Array
    plan: Array


def fits(shapes: Sequence[tuple[int, ...]]) -> bool:
    """Whether the kernels can take layers whose weights have these shapes."""
    sizes = [size for shape in shapes for size in shape]
    return len(shapes) <= MAX_LAYERS and shapes[0][1] >= WIDTH and min(sizes) > 0 and max(sizes) <= MAX_UNITS


def _padded(values: Array) -> Array:
    """With rows of zeros added, up to a multiple of `WIDTH`."""
    spare = -len(values) % WIDTH
    return np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)]) if spare else values


def aligned(values: Array) -> Array:
    """A copy that starts a line of the cache, so that no `WIDTH` floats straddle two."""
    room = np.empty(values.size + WIDTH, values.dtype)
    copy = room[-room.ctypes.data // values.itemsize % WIDTH :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


def pack(layers: Sequence[tuple[Array, Array]]) -> Layers:
    """From each layer's weight and bias, as Torch has them. The first bias may be empty, if the caller will give it."""
    tiles = [_padded(weight).reshape(-1, WIDTH, weight.shape[1]).swapaxes(1, 2).ravel() for weight, _ in layers]
    biases = [_padded(bias) for _, bias in layers]
    starts = (accumulate(map(len, each), initial=0) for each in (tiles, biases))
    plan = np.array(list(zip([*(weight.shape[1] for weight, _ in layers), 0], *starts, strict=True)))
    return Layers(aligned(np.concatenate(tiles)), np.concatenate(biases), plan)


def unpack(layers: Layers, outputs: Sequence[int]) -> list[tuple[Array, Array]]:
    """The inverse of `pack`, for layers with so many outputs each."""
    pairs = []
    for size, (start, end) in zip(outputs, pairwise(layers.plan.tolist()), strict=True):
        tiles = layers.weights[start[TILES] : end[TILES]].reshape(-1, start[INPUTS], WIDTH)
        weight = np.ascontiguousarray(tiles.swapaxes(1, 2)).reshape(-1, start[INPUTS])
        pairs.append((weight[:size], layers.biases[start[BIAS] : end[BIAS]][:size]))
    return pairs


@inlined
def copy_row(source: Array, first: int, size: int, target: Array) -> None:
    """Copy at least `WIDTH` floats. The last piece overlaps the one before, so nothing past the end is read."""
    for start in range(0, size, WIDTH):
        place = min(start, size - WIDTH)
        store_at(target, place, load_at(source, first + place))


@inlined
def copy_rows(source: Array, first: int, size: int, block: Struct) -> None:
    """Fill a block from the same columns of the first `ROWS` rows. If there are fewer, the last is repeated."""
    for row in range(ROWS):
        copy_row(source[min(row, len(source) - 1)], first, size, block.values[row])


@inlined
def list_live(block: Struct, size: int, live: Struct) -> None:
    """List the inputs that are not zero in every row. In a trained network, about half are."""
    found = 0
    for first in range(0, size, _WORD):
        bits, length = 0, min(size - first, _WORD)
        for start in range(0, length, WIDTH):
            for row in range(ROWS):
                bits |= _nonzero_lanes(load_at(block.values[row], first + start)) << start
        for place in each_place(bits & ~(-2 << length - 1)):
            live.inputs[np.uint64(found)], live.offsets[np.uint64(found)] = first + place, (first + place) * WIDTH
            found += 1
    live.found = found


@inlined
def _apply_tiles(starts: tuple[int, ...], layer: Any, inputs: Struct, live: Struct, outputs: Struct) -> None:
    """Fill the tiles that start at these outputs. A tuple's length is known when compiling, so the loops unroll."""
    (weights, bias, size, floor), sums = layer, new_pair().rows
    for tile in range(len(starts)):
        for row in range(ROWS):
            store(sums[tile, row], 0)
    for place in range(live.found):
        unit, offset = live.inputs[place], live.offsets[place]
        for row in range(ROWS):
            value = floats(inputs.values[row, unit])
            for tile in range(len(starts)):
                column = load_at(weights, starts[tile] * size + offset)
                store(sums[tile, row], multiply_add(value, column, load(sums[tile, row])))
    for tile in range(len(starts)):
        added = load_at(bias, starts[tile])
        for row in range(ROWS):
            store_at(outputs.values[row], starts[tile], _at_least(load(sums[tile, row]) + added, floats(floor)))


@kernel
def apply_layer(layers: Layers, index: int, bias: Array, relu: bool, inputs: Struct, outputs: Struct) -> None:
    """Fill `outputs` with one of the layers, and this bias."""
    size, live = layers.plan[index, INPUTS], new_live()
    weights = layers.weights[layers.plan[index, TILES] : layers.plan[index + 1, TILES]]
    layer, units = (weights, bias, size, 0.0 if relu else -np.inf), len(weights) // size
    list_live(inputs, size, live)
    for start in range(0, units - WIDTH, PAIR * WIDTH):
        _apply_tiles((start, start + WIDTH), layer, inputs, live, outputs)
    if units % (PAIR * WIDTH):
        _apply_tiles((units - WIDTH,), layer, inputs, live, outputs)


@kernel
def run_layers(layers: Layers, depth: int, first_bias: Array, blocks: Array) -> None:
    """From the inputs in the first block, fill the next with the outputs of so many layers."""
    for index in range(depth):
        bias = layers.biases[layers.plan[index, BIAS] :] if index else first_bias
        apply_layer(layers, index, bias, index < depth_of(layers) - 1, blocks[index], blocks[index + 1])


@inlined
def depth_of(layers: Layers) -> int:
    return len(layers.plan) - 1
