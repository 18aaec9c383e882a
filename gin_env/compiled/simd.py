"""Sixteen numbers that a kernel works on at once, most often with one lane for each candidate card.

Numba does not vectorise loops this short, and their branches are unpredictable. Lanes hold float32, float64 or int64,
and LLVM picks the instructions for the processor. Arithmetic, bit operations, `min`, `max` and `math.sqrt` work lane
by lane, and a plain number stands for itself in every lane. A comparison gives an integer with a bit for each lane.
So most kernels on sets of cards take lanes as they are. `min` and `max` must not meet NaN.

Lanes of floats keep their precision whatever number they meet. Lanes of integers become float64 as Python's do.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gin_env.compiled.jit import Array, call_llvm, fetch_line, inlined
from gin_env.compiled.numba_private import converted, first_element, no_value, target_features

Lanes: TypeAlias = Any
WIDTH = 16
HALF = WIDTH // 2
_INDEX = ir.IntType(32)
_intrinsic: Any = intrinsic  # Numba's annotation describes the typing function, not the call.


def lanes_in_registers(features: set[str]) -> int:
    """How many `Lanes` of float32 the vector registers hold on a processor with these features."""
    if "avx512f" in features:
        registers, floats_in_each = 32, 16
    elif "avx" in features:
        registers, floats_in_each = 16, 8
    elif features & {"aarch64", "arm64"}:  # NEON
        registers, floats_in_each = 32, 4
    else:
        registers, floats_in_each = 16, 4
    return registers * floats_in_each // WIDTH


LANES_IN_REGISTERS = lanes_in_registers(target_features())
"""A kernel that keeps more running sums than this sends each through memory. The cache tells processors apart."""


class _LanesType(types.Type):
    def __init__(self, number: Any, element: Any) -> None:
        self.number, self.vector = number, ir.VectorType(element, WIDTH)
        super().__init__(f"lanes_{number}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


_FLOATS = _LanesType(types.float32, ir.FloatType())
_DOUBLES = _LanesType(types.float64, ir.DoubleType())
_INTEGERS = _LanesType(types.int64, ir.IntType(64))
_HOLDING = {kind.number: kind for kind in (_FLOATS, _DOUBLES, _INTEGERS)}


def _common(*kinds: Any) -> Any:
    """The lanes in which an operation on these is done."""
    if _DOUBLES in kinds or (_INTEGERS in kinds and any(isinstance(kind, types.Float) for kind in kinds)):
        return _DOUBLES
    return _INTEGERS if _INTEGERS in kinds and _FLOATS not in kinds else _FLOATS


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(places))(places))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if not isinstance(kind, _LanesType):
        number = converted(context, builder, value, kind, wanted.number)
        first = builder.insert_element(wanted.vector(None), number, _INDEX(0))
        return _shuffle(builder, first, first, [0] * WIDTH)
    if kind == wanted:
        return value
    if _INTEGERS in (kind, wanted):
        return (builder.sitofp if kind == _INTEGERS else builder.fptosi)(value, wanted.vector)
    return (builder.fpext if kind == _FLOATS else builder.fptrunc)(value, wanted.vector)


def _teach(symbol: Any, on_floats: Any, on_integers: Any = None, result: Any = None) -> None:
    """Teach lanes an operation on two values. Each `on_` is a function of the builder and two vectors."""

    def working(a: Any, b: Any) -> Any:
        return _DOUBLES if on_integers is None and _common(a, b) == _INTEGERS else _common(a, b)

    def typer(a: Any, b: Any) -> Any:
        on_lanes = isinstance(a, _LanesType) or isinstance(b, _LanesType)
        return (result or working(a, b)) if on_lanes and (on_floats or working(a, b) == _INTEGERS) else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = working(*signature.args)
        vectors = (_as_lanes(context, builder, *each, kind) for each in zip(args, signature.args, strict=True))
        return (on_integers if kind == _INTEGERS else on_floats)(builder, *vectors)

    type_callable(symbol)(lambda context: typer)
    for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *pair)(generate)


def _teach_unary(symbol: Any, kinds: tuple[Any, ...], emit: Callable[[Any, Any], Any]) -> None:
    type_callable(symbol)(lambda context: lambda lanes: lanes if lanes in kinds else None)
    lower_builtin(symbol, _LanesType)(lambda context, builder, signature, args: emit(builder, args[0]))


def _as_bits(compare: Any, sign: str) -> Any:
    return lambda builder, a, b: builder.zext(
        builder.bitcast(compare(builder, sign, a, b), ir.IntType(WIDTH)), ir.IntType(64)
    )


def _choosing(compare: Any, sign: str) -> Any:
    return lambda builder, a, b: builder.select(compare(builder, sign, a, b), a, b)


def _extreme(name: str) -> Any:
    """LLVM would turn a comparison and a choice into a masked store, which is slow on AMD's processors."""
    return lambda builder, a, b: call_llvm(builder, name, a, b, flags=("nnan", "nsz"))


_Emit = ir.IRBuilder
for _name, *_emitters in (
    ("add", _Emit.fadd, _Emit.add),
    ("sub", _Emit.fsub, _Emit.sub),
    ("mul", _Emit.fmul, _Emit.mul),
    ("truediv", _Emit.fdiv),
    ("and", None, _Emit.and_),
    ("or", None, _Emit.or_),
    ("xor", None, _Emit.xor),
    ("lshift", None, _Emit.shl),
    ("rshift", None, _Emit.ashr),
):
    _teach(getattr(operator, f"__{_name}__"), *_emitters)
    _teach(getattr(operator, f"__i{_name}__"), *_emitters)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _teach(
        getattr(operator, _name), _as_bits(_Emit.fcmp_ordered, _sign), _as_bits(_Emit.icmp_signed, _sign), types.int64
    )
_teach(min, _extreme("minnum"), _choosing(_Emit.icmp_signed, "<"))
_teach(max, _extreme("maxnum"), _choosing(_Emit.icmp_signed, ">"))
_teach_unary(operator.invert, (_INTEGERS,), _Emit.not_)
_teach_unary(math.sqrt, (_FLOATS, _DOUBLES), lambda builder, lanes: call_llvm(builder, "sqrt", lanes))


def _conversion(wanted: Any) -> Callable[[Lanes], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], signature.args[0], wanted)

    return _intrinsic(lambda _, values: (wanted(values), generate))


floats, doubles, integers = map(_conversion, (_FLOATS, _DOUBLES, _INTEGERS))
"""Lanes of that kind, from a number or from other lanes."""


def _on_floats(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes, Lanes], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *each, _FLOATS) for each in pairs))

    return _intrinsic(lambda _, a, b: (_FLOATS(a, b), generate))


at_most = _on_floats(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<=", a, b), _FLOATS.vector))
"""1 where the first is at most the second, else 0."""


def _where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = builder.bitcast(builder.trunc(args[0], ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
    chosen, other = (_as_lanes(context, builder, args[i], signature.args[i], signature.return_type) for i in (1, 2))
    return builder.select(bits, chosen, other)


where: Callable[[int, Lanes, Lanes], Lanes] = _intrinsic(
    lambda _, bits, a, b: (_common(a, b)(types.int64, a, b), _where)
)
"""The second argument in the lanes whose bit is set in the first, and the third elsewhere. Two numbers give float32."""


def _address(context: Any, builder: Any, signature: Any, args: Any, start: Any) -> Any:
    """Of a vector that begins at `start` in the array that is the first argument."""
    pointer = builder.gep(first_element(context, builder, args[0], signature.args[0]), [start])
    return builder.bitcast(pointer, _HOLDING[signature.args[0].dtype].vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args, args[1] if args[1:] else _INDEX(0)), align=4)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values = _as_lanes(context, builder, args[-1], signature.args[-1], _HOLDING[signature.args[0].dtype])
    builder.store(values, _address(context, builder, signature, args, args[1] if args[2:] else _INDEX(0)), align=4)
    return no_value(context)


load: Callable[[Array], Lanes] = _intrinsic(lambda _, row: (_HOLDING[row.dtype](row), _load))
"""Read the first `WIDTH` values of a contiguous row."""
store: Callable[[Array, Lanes], None] = _intrinsic(lambda _, row, values: (types.none(row, values), _store))
"""Write them, converted to the row's type."""
load_at: Callable[[Array, int], Lanes] = _intrinsic(
    lambda _, row, start: (_HOLDING[row.dtype](row, types.int64), _load)
)
"""As `load(row[start:])`, without the cost of a slice."""
store_at: Callable[[Array, int, Lanes], None] = _intrinsic(
    lambda _, row, start, values: (types.none(row, types.int64, values), _store)
)


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    fetch_line(builder, _address(context, builder, signature, args, args[1]))
    return no_value(context)


_prefetch_at = _intrinsic(lambda _, row, start: (types.none(row, types.int64), _prefetch))


@inlined
def prefetch_row(row: Array) -> None:
    """Start fetching a contiguous row of float32 into the cache, so that using it later does not wait for memory."""
    for start in range(0, len(row), WIDTH):
        _prefetch_at(row, start)


def _transpose_fours(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose two blocks of four by four that lie side by side. No value changes sides, which is slow with AVX2."""

    def mixed(first: Any, second: Any, places: list[int]) -> Any:
        return _shuffle(builder, first, second, [*places, *(place + 4 for place in places)])

    a, b, c, d = rows
    halves = [(mixed(a, b, places), mixed(c, d, places)) for places in ([0, 8, 1, 9], [2, 10, 3, 11])]
    return [mixed(*pair, places) for pair in halves for places in ([0, 1, 8, 9], [2, 3, 10, 11])]


def transposer(rows: int) -> Callable[[Array, int, Array, int, int], None]:
    """Make a function `(source, first, target, start, stride)` that turns `HALF` vectors of float32 into rows.

    The vectors lie end to end from `source[first]`. Their lane i goes to `target[start + i * stride]` onwards.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source, first, target, start, stride = args
        source = first_element(context, builder, source, signature.args[0])
        target = first_element(context, builder, target, signature.args[2])

        def four_lanes(vector: int, lane: int) -> Any:
            pointer = builder.gep(source, [builder.add(first, first.type(WIDTH * vector + lane))])
            return builder.load(builder.bitcast(pointer, ir.VectorType(ir.FloatType(), 4).as_pointer()), align=4)

        for top in range(0, rows, 4):
            pairs = [(four_lanes(vector, top), four_lanes(vector + 4, top)) for vector in range(4)]
            blocks = [_shuffle(builder, *pair, list(range(HALF))) for pair in pairs]
            for row, values in enumerate(_transpose_fours(builder, blocks)[: rows - top], top):
                pointer = builder.gep(target, [builder.add(start, builder.mul(stride, stride.type(row)))])
                builder.store(values, builder.bitcast(pointer, values.type.as_pointer()), align=4)
        return no_value(context)

    index = types.int64
    return _intrinsic(
        lambda _, source, first, target, start, stride: (types.none(source, index, target, index, index), generate)
    )
