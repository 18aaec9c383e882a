"""Sixteen floats that a kernel works on at once: one lane for each candidate card.

Numba does not vectorise loops this short, and their branches are unpredictable. `+`, `-` and `*` work lane by
lane, and a plain number stands for itself in every lane. LLVM picks the instructions for the processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from gin_env.compiled.numba_private import converted, first_element, no_value

Lanes: TypeAlias = Any
WIDTH = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()
_intrinsic: Any = intrinsic  # Numba's annotation describes the typing function, not the call.


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    return _repeat(builder, converted(context, builder, value, kind, types.float32), _FLOATS)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes, Lanes], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(_as_lanes(context, builder, *each) for each in zip(args, signature.args, strict=True)))

    return _intrinsic(lambda typing_context, a, b: (_LANES(a, b), generate))


def _overload(symbol: Any, operation: Callable[[Lanes, Lanes], Lanes]) -> None:
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


_overload(operator.add, _binary(lambda builder, a, b: builder.fadd(a, b)))
_overload(operator.sub, _binary(lambda builder, a, b: builder.fsub(a, b)))
_overload(operator.mul, _binary(lambda builder, a, b: builder.fmul(a, b)))
least = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
at_most = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<=", a, b), _FLOATS))
"""1 where the first is at most the second, else 0."""


def _where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = _repeat(builder, builder.trunc(args[0], ir.IntType(32)), _INTEGERS)
    own = builder.and_(bits, _INTEGERS([1 << lane for lane in range(WIDTH)]))
    chosen, other = (_as_lanes(context, builder, args[i], signature.args[i]) for i in (1, 2))
    return builder.select(builder.icmp_unsigned("!=", own, _INTEGERS(None)), chosen, other)


def _address(context: Any, builder: Any, signature: Any, row: Any) -> Any:
    return builder.bitcast(first_element(context, builder, row, signature.args[0]), _FLOATS.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args[0]), align=4)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values = _as_lanes(context, builder, args[1], signature.args[1])
    builder.store(values, _address(context, builder, signature, args[0]), align=4)
    return no_value(context)


where: Callable[[int, Lanes, Lanes], Lanes] = _intrinsic(lambda _, bits, a, b: (_LANES(types.int64, a, b), _where))
"""The second argument in the lanes whose bit is set in the first, and the third elsewhere."""
load: Callable[[Any], Lanes] = _intrinsic(lambda _, row: (_LANES(row), _load))
"""Read a row of `WIDTH` float32."""
store: Callable[[Any, Lanes], None] = _intrinsic(lambda _, row, values: (types.none(row, values), _store))
