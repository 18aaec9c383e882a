"""Linear layers for kernels, on eleven rows at a time: each weight is read once for all of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array, Struct, each_place, inlined, kernel, stack_struct, struct
from gin_env.compiled.simd import WIDTH, load, store, where

ROWS = CANDIDATES
MAX_UNITS = 512
BLOCK = struct(values=("f4", (ROWS, MAX_UNITS + WIDTH)))
"""A layer's inputs or outputs. The spare columns keep the rows from competing for one set of the cache."""

INPUTS, TILES, BIAS = range(3)
"""The columns of a plan: a layer's number of inputs, and where its tiles and its bias start."""

_new_sums = stack_struct(struct(rows=("f4", (ROWS, WIDTH))))
_new_live = stack_struct(struct(inputs=("u4", MAX_UNITS)))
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


def padded(values: Array) -> Array:
    """With rows of zeros added, up to a multiple of `WIDTH`."""
    return np.concatenate([values, np.zeros((-len(values) % WIDTH, *values.shape[1:]), values.dtype)])


def tiles(weight: Array) -> Array:
    """A Torch layer's weights as rows of `WIDTH` outputs: one row for each input, and then the next outputs."""
    return padded(weight).reshape(-1, WIDTH, weight.shape[1]).transpose(0, 2, 1).reshape(-1, WIDTH)


def aligned(values: Array) -> Array:
    """A copy that starts a line of the cache, so that no `WIDTH` floats straddle two."""
    room = np.empty(values.size + WIDTH, values.dtype)
    copy = room[-room.ctypes.data // values.itemsize % WIDTH :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


def pack(layers: Sequence[tuple[Array, Array]]) -> tuple[Array, Array, Array]:
    """Layers, each a weight and a bias, as a kernel takes them: all the tiles, all the biases, and the plan."""
    weights, biases = [tiles(weight) for weight, _ in layers], [padded(bias) for _, bias in layers]
    starts = (np.cumsum([0, *map(len, each)]) for each in (weights, biases))
    plan = np.column_stack([[*(weight.shape[1] for weight, _ in layers), 0], *starts])
    return aligned(np.concatenate(weights)), np.concatenate(biases), plan


@inlined
def copy_row(source: Array, size: int, target: Array) -> None:
    """Copy at least `WIDTH` floats. The last piece overlaps the one before, so nothing past the end is read."""
    for start in range(0, size, WIDTH):
        place = np.uint64(min(start, size - WIDTH))
        store(target[place:], load(source[place:]))


@inlined
def _list_live(block: Struct, size: int, live: Struct) -> int:
    """List the inputs that are not zero in every row. In a trained network, about half are."""
    found = 0
    for start in range(0, size, WIDTH):
        bits = 0
        for row in range(ROWS):
            bits |= _nonzero_lanes(load(block.values[row][np.uint64(start) :]))
        for lane in each_place(bits & (1 << min(size - start, WIDTH)) - 1):
            live.inputs[np.uint64(found)], found = start + lane, found + 1
    return found


@kernel
def apply_layer(weights: Array, bias: Array, inputs: Struct, size: int, relu: bool, outputs: Struct) -> None:
    """Fill `outputs` from `size` inputs. The weights are `tiles`, and the bias is as long as their outputs."""
    live, sums = _new_live(), _new_sums()
    found, floor = _list_live(inputs, size, live), where(0, 0, 0 if relu else -np.inf)
    for tile in range(len(weights) // size):
        first, start = np.uint64(tile * size), np.uint64(tile * WIDTH)
        for row in range(ROWS):
            store(sums.rows[row], 0)
        for place in range(found):
            unit = np.uint64(live.inputs[place])
            column = load(weights[first + unit])
            for row in range(ROWS):
                value = where(0, 0, inputs.values[row, unit])
                store(sums.rows[row], multiply_add(value, column, load(sums.rows[row])))
        added = load(bias[start:])
        for row in range(ROWS):
            store(outputs.values[row][start:], _at_least(load(sums.rows[row]) + added, floor))


@inlined
def apply_packed(
    layers: Any, index: int, inputs: Struct, relu: bool, outputs: Struct, bias: Array | None = None
) -> None:
    """`apply_layer` for one of the `layers` from `pack`, with its own bias unless another is given."""
    weights, biases, plan = layers[:3]
    own, added = weights[plan[index, TILES] : plan[index + 1, TILES]], biases[plan[index, BIAS] :]
    apply_layer(own, added if bias is None else bias, inputs, plan[index, INPUTS], relu, outputs)
