"""Linear layers for kernels, on eleven rows at a time: each weight is read once for all of them."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array, Struct, aligned_zeros, each_place, inlined, kernel, shared, stack_struct, struct
from gin_env.compiled.simd import LANES_IN_REGISTERS, WIDTH, floats, load, load_at, store, store_at

ROWS = CANDIDATES
MAX_UNITS, MAX_LAYERS = 512, 9
BLOCK = struct(values=("f4", (ROWS, MAX_UNITS + WIDTH)))
"""A layer's inputs or outputs. The spare columns keep the rows from competing for one set of the cache."""

new_blocks = stack_struct(struct(each=(BLOCK, MAX_LAYERS + 1)))
"""Room for the inputs of some `Layers`, and then for the outputs of each."""

Pairs = Sequence[tuple[Array, Array]]
"""Each layer's weight and bias."""
NO_BIAS = np.zeros(0, np.float32)

INPUTS, TILES, BIAS = range(3)
"""The columns of a plan: a layer's number of inputs, and where its tiles and its bias start."""


def pass_shape(lanes_in_registers: int) -> tuple[int, int]:
    """How many rows and tiles to work on at once, so that their sums fill at most three quarters of the registers.

    That is 11 and 2 with AVX-512, and 6 and 1 with AVX2 or NEON. The other registers hold weights and inputs.
    """
    sums = lanes_in_registers * 3 // 4
    return min(sums, ROWS), 2 if sums >= 2 * ROWS else 1


PASS_ROWS, PASS_TILES = pass_shape(LANES_IN_REGISTERS)
_LAST_ROWS = ROWS % PASS_ROWS
new_pair = stack_struct(struct(rows=("f4", (2, ROWS, WIDTH))))
new_live = stack_struct(struct(inputs=("u4", MAX_UNITS + ROWS), offsets=("u4", MAX_UNITS + ROWS), found="i8"))
"""Some inputs, and where their rows are in a tile. If the inner loop works that out, LLVM runs out of registers."""
_WORD = 64
_intrinsic: Any = intrinsic  # Numba's annotation describes the typing function, not the call.


def _fused(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
    return builder.call(builder.module.declare_intrinsic(f"llvm.fmuladd.v{WIDTH}f32", (), kind), args)


def _not_zero(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lanes = builder.fcmp_unordered("!=", args[0], args[0].type(None))
    return builder.zext(builder.bitcast(lanes, ir.IntType(WIDTH)), ir.IntType(64))


def _bitwise_or(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first, second = (builder.bitcast(each, ir.VectorType(ir.IntType(32), WIDTH)) for each in args)
    return builder.bitcast(builder.or_(first, second), args[0].type)


def _larger(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """NaN in the first stays NaN, as in Torch's ReLU."""
    return builder.select(builder.fcmp_ordered("<", *args), args[1], args[0])


_at_least = _intrinsic(lambda _, lanes, floor: (lanes(lanes, floor), _larger))
multiply_add = _intrinsic(lambda _, a, b, c: (c(a, b, c), _fused))
_either_bits = _intrinsic(lambda _, a, b: (a(a, b), _bitwise_or))
"""Zero only where both are."""
_nonzero_lanes = _intrinsic(lambda _, lanes: (types.int64(lanes), _not_zero))


class Layers(NamedTuple):
    """Linear layers with ReLU between them, as a kernel takes them.

    A layer's weights are tiles of `WIDTH` outputs. A tile has a row for each input.
    """

    weights: Array
    biases: Array
    plan: Array


class _Layer(NamedTuple):
    weights: Array
    bias: Array
    size: int
    """The number of inputs."""
    floor: float
    """The least output."""


def fits(shapes: Sequence[tuple[int, ...]]) -> bool:
    """Whether the kernels can take layers whose weights have these shapes."""
    sizes = [size for shape in shapes for size in shape]
    return len(shapes) <= MAX_LAYERS and shapes[0][1] >= WIDTH and min(sizes) > 0 and max(sizes) <= MAX_UNITS


def _padded_size(outputs: int) -> int:
    """The number of outputs, rounded up to whole tiles."""
    return math.ceil(outputs / WIDTH) * WIDTH


@functools.lru_cache
def _layout(*shapes: tuple[int, ...]) -> tuple[Array, list[Array]]:
    """The plan for weights of these shapes, and each weight's index in the tiles. Cached, as training packs often."""
    plan, places = [], []
    tiles_start = bias_start = 0
    for outputs, inputs in shapes:
        plan.append((inputs, tiles_start, bias_start))
        tile, lane = np.divmod(np.arange(outputs)[:, None], WIDTH)
        places.append(tiles_start + (tile * inputs + np.arange(inputs)) * WIDTH + lane)
        tiles_start += _padded_size(outputs) * inputs
        bias_start += _padded_size(outputs)
    return np.array([*plan, (0, tiles_start, bias_start)]), places


def zero_layers(plan: Array) -> Layers:
    _, weight_count, bias_count = plan[-1].tolist()
    return Layers(aligned_zeros(weight_count, np.dtype(np.float32)), np.zeros(bias_count, np.float32), plan)


def pack(layers: Pairs) -> Layers:
    """From each layer's weight and bias, as Torch has them. An empty bias stands for zeros."""
    plan, places = _layout(*(weight.shape for weight, _ in layers))
    packed = zero_layers(plan)
    for (weight, bias), place, start in zip(layers, places, plan[:-1, BIAS].tolist(), strict=True):
        packed.weights[place] = weight
        packed.biases[start : start + len(bias)] = bias
    return packed


def unpack(packed: Layers, like: Pairs) -> Pairs:
    """The inverse of `pack`, for weights and biases of the same shapes as these."""
    plan, places = _layout(*(weight.shape for weight, _ in like))
    return [
        (packed.weights[place], packed.biases[start : start + len(bias)])
        for (_, bias), place, start in zip(like, places, plan[:-1, BIAS].tolist(), strict=True)
    ]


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
            either = floats(0)
            for row in range(ROWS):
                either = _either_bits(either, load_at(block.values[row], first + start))
            bits |= _nonzero_lanes(either) << start
        for place in each_place(bits & ~(-2 << length - 1)):
            live.inputs[np.uint64(found)] = first + place
            live.offsets[np.uint64(found)] = (first + place) * WIDTH
            found += 1
    live.found = found


@inlined
def _apply_tiles(layer: _Layer, start: int, tiles: int, rows: int, inputs: Array, live: Struct, outputs: Array) -> None:
    """Fill some tiles, from the output `start`, of the first few rows. The counts are constants, so loops unroll."""
    sums = new_pair().rows
    for tile in range(tiles):
        for row in range(rows):
            store(sums[tile, row], load_at(layer.bias, start + tile * WIDTH))
    for place in range(live.found):
        unit, offset = live.inputs[place], live.offsets[place]
        for row in range(rows):
            value = floats(inputs[row, unit])
            for tile in range(tiles):
                column = load_at(layer.weights, (start + tile * WIDTH) * layer.size + offset)
                store(sums[tile, row], multiply_add(value, column, load(sums[tile, row])))
    for tile in range(tiles):
        for row in range(rows):
            store_at(outputs[row], start + tile * WIDTH, _at_least(load(sums[tile, row]), floats(layer.floor)))


@inlined
def _apply_rows(layer: _Layer, first: int, rows: int, inputs: Struct, live: Struct, outputs: Struct) -> None:
    """Fill all the outputs of a few rows, with as many tiles at once as the registers hold."""
    units = len(layer.weights) // layer.size
    for start in range(0, units - (PASS_TILES - 1) * WIDTH, PASS_TILES * WIDTH):
        _apply_tiles(layer, start, PASS_TILES, rows, inputs.values[first:], live, outputs.values[first:])
    if PASS_TILES > 1 and units % (PASS_TILES * WIDTH):
        _apply_tiles(layer, units - WIDTH, 1, rows, inputs.values[first:], live, outputs.values[first:])


@shared
def apply_layer(layers: Layers, index: int, bias: Array, relu: bool, inputs: Struct, outputs: Struct) -> None:
    """Fill `outputs` with one of the layers, and this bias."""
    weights = layers.weights[layers.plan[index, TILES] : layers.plan[index + 1, TILES]]
    layer = _Layer(weights, bias, layers.plan[index, INPUTS], 0.0 if relu else -np.inf)
    live = new_live()
    list_live(inputs, layer.size, live)
    for first in range(0, ROWS - _LAST_ROWS, PASS_ROWS):
        _apply_rows(layer, first, PASS_ROWS, inputs, live, outputs)
    if _LAST_ROWS:
        _apply_rows(layer, ROWS - _LAST_ROWS, _LAST_ROWS, inputs, live, outputs)


@kernel
def run_layers(layers: Layers, depth: int, first_bias: Array, blocks: Array) -> None:
    """From the inputs in the first block, fill the next with the outputs of so many layers."""
    for index in range(depth):
        bias = layers.biases[layers.plan[index, BIAS] :] if index else first_bias
        apply_layer(layers, index, bias, index < depth_of(layers) - 1, blocks[index], blocks[index + 1])


@inlined
def copy_hidden(layers: Layers, blocks: Array, kept: Array, to_blocks: bool) -> None:
    """Copy the hidden layers' outputs from `blocks` to a flat array, or back."""
    place = 0
    for index in range(1, depth_of(layers)):
        for start in range(0, layers.plan[index, INPUTS], WIDTH):
            for row in range(ROWS):
                if to_blocks:
                    store_at(blocks[index].values[row], start, load_at(kept, place))
                else:
                    store_at(kept, place, load_at(blocks[index].values[row], start))
                place += WIDTH


def hidden_size(layers: Layers) -> int:
    """The number of floats that `copy_hidden` copies."""
    return ROWS * sum(map(_padded_size, layers.plan[1:-1, INPUTS].tolist()))


@inlined
def depth_of(layers: Layers) -> int:
    return len(layers.plan) - 1
