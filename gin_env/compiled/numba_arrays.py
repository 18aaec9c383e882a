"""Arrays as plain values of LLVM, for `numba_lowering`. This builds on Numba's private API."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np import arrayobj, numpy_support

_SIZE = ir.IntType(64)


class ArrayParts(NamedTuple):
    """Where an array's items are. With no axis, this is the place of one item."""

    data: Any
    shape: Sequence[Any]
    strides: Sequence[Any]


def field_of_record(context: Any, builder: Any, record: Any, offset: int, kind: Any) -> ArrayParts:
    """An array that is a field of a record, and so has its shape in its type."""
    data = cgutils.get_record_member(builder, record, offset, context.get_data_type(kind.dtype))
    return _of_fixed_shape(data, kind)


def _of_fixed_shape(data: Any, kind: Any) -> ArrayParts:
    return ArrayParts(data, [_SIZE(each) for each in kind.shape], [_SIZE(each) for each in kind.strides])


def _take_apart(context: Any, builder: Any, array: Any, kind: Any) -> ArrayParts:
    place = context.data_model_manager[kind].get_field_position
    data = builder.extract_value(array, place("data"))
    if isinstance(kind, types.NestedArray):
        return _of_fixed_shape(data, kind)
    shape = [builder.extract_value(array, [place("shape"), axis]) for axis in range(kind.ndim)]
    strides = [builder.extract_value(array, [place("strides"), axis]) for axis in range(kind.ndim)]
    return ArrayParts(data, shape, strides)


def _aggregate(builder: Any, layout: Any, values: Sequence[Any]) -> Any:
    """A struct or an array of LLVM's, in which only the values that are not constant cost an instruction."""
    whole = layout([each if isinstance(each, ir.Constant) else each.type(None) for each in values])
    for place, value in enumerate(values):
        if not isinstance(value, ir.Constant):
            whole = builder.insert_value(whole, value, place)
    return whole


def put_together(context: Any, builder: Any, parts: ArrayParts, kind: Any) -> Any:
    """An array that owns nothing, and has no Python object behind it."""
    layout, sizes = context.get_value_type(kind), ir.ArrayType(_SIZE, kind.ndim)
    owner, parent = layout.elements[0](None), layout.elements[1](None)
    items = functools.reduce(builder.mul, parts.shape)
    item_size = _SIZE(numpy_support.as_dtype(kind.dtype).itemsize)
    shape, strides = _aggregate(builder, sizes, parts.shape), _aggregate(builder, sizes, parts.strides)
    return _aggregate(builder, layout, [owner, parent, items, item_size, parts.data, shape, strides])


def indexed(context: Any, builder: Any, array: Any, kind: Any, indices: Sequence[tuple[Any, Any]]) -> ArrayParts:
    """What is left of an array after integer indices, each given as its type and its value."""
    data, shape, strides = _take_apart(context, builder, array, kind)
    places = [_SIZE(0)] * kind.ndim
    for axis, index in enumerate(indices):
        places[axis] = arrayobj.fix_integer_index(context, builder, *index, shape[axis])
    data = cgutils.get_item_pointer2(context, builder, data, shape, strides, kind.layout, places)
    return ArrayParts(data, shape[len(indices) :], strides[len(indices) :])
