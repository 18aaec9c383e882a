"""The decorators that compile kernels, and the few machine operations that they need."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gin_env.compiled.numba_private import (
    InlinedKernel,
    Kernel,
    SharedKernel,
    copy_bytes,
    first_element,
    integer_iterator,
    memory_layout,
    no_value,
)

Struct: TypeAlias = Any
"""One element of a structured array. Kernels reach its fields as attributes."""

Array: TypeAlias = np.ndarray[Any, Any]

_CACHE_LINE, _PREFETCHED_LINES = 64, 5
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use. Ours are kept on disk, and your own are compiled once in each process.

    Kernels release the GIL and run without Numba's reference counting, so they cannot allocate:
    callers pass the output arrays, and working space comes from `stack_struct`.
    In a kernel of your own, an index out of bounds raises `IndexError`.
    """
    return cast(_Function, Kernel(function))


def inlined(function: _Function) -> _Function:
    """As `kernel`, for a helper that only other kernels call, and that should cost them no call."""
    return cast(_Function, InlinedKernel(function))


def shared(function: _Function) -> _Function:
    """As `kernel`, for a large helper of several kernels. It is compiled once for them all, and never inlined."""
    return cast(_Function, SharedKernel(function))


def struct(**fields: Any) -> np.dtype[Any]:
    """An aligned record type. A field is a dtype, or a (dtype, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def aligned_zeros(size: int, dtype: np.dtype[Any]) -> Array:
    """An array that starts at a cache line, so that no vector read from it straddles two lines."""
    memory = np.zeros(size * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(size, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def _on_stack(context: Any, builder: Any, record: Any) -> Any:
    with builder.goto_entry_block():
        pointer = builder.alloca(memory_layout(context, record))
    pointer.align = _CACHE_LINE
    return pointer


def stack_struct(dtype: np.dtype[Any]) -> Callable[[], Struct]:
    """Make a function that gives the calling kernel an uninitialised record, valid until it returns."""
    record = numba.from_dtype(dtype)

    def allocate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _on_stack(context, builder, record)

    return cast(Callable[[], Struct], intrinsic(lambda typing_context: (record(), allocate)))


def struct_view(dtype: np.dtype[Any]) -> Callable[[Array], Struct]:
    """Make a function with which a kernel sees the start of an array as a record, and so names its slots."""
    record = numba.from_dtype(dtype)

    def view(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = first_element(context, builder, args[0], signature.args[0])
        return builder.bitcast(start, memory_layout(context, record).as_pointer())

    return cast(Callable[[Array], Struct], intrinsic(lambda typing_context, array: (record(array), view)))


def struct_copy(dtype: np.dtype[Any]) -> Callable[[Array], Struct]:
    """As `struct_view`, but the record is a copy on the stack, so the kernel may go on to overwrite the array."""
    record = numba.from_dtype(dtype)

    def copy(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _on_stack(context, builder, record)
        copy_bytes(builder, pointer, first_element(context, builder, args[0], signature.args[0]), dtype.itemsize)
        return pointer

    return cast(Callable[[Array], Struct], intrinsic(lambda typing_context, array: (record(array), copy)))


def fetch_line(builder: Any, pointer: Any, offset: int = 0) -> None:
    """Emit the start of fetching the cache line that is `offset` bytes from a pointer."""
    byte, number = ir.IntType(8), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), number, number, number])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
    to_read, keep_near, as_data = number(0), number(3), number(1)
    address = builder.gep(builder.bitcast(pointer, byte.as_pointer()), [number(offset)])
    builder.call(function, [address, to_read, keep_near, as_data])


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    for offset in range(0, _PREFETCHED_LINES * _CACHE_LINE, _CACHE_LINE):
        fetch_line(builder, args[0], offset)
    return no_value(context)


prefetch: Any = intrinsic(lambda typing_context, record: (types.none(record), _prefetch))
"""Start fetching the first few hundred bytes of a record into the processor's cache."""


def call_llvm(builder: Any, name: str, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call of one of LLVM's own functions, whose result has the type of its first argument."""
    kind = args[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    function = builder.module.declare_intrinsic(
        f"llvm.{name}.{suffix}", (), ir.FunctionType(kind, [a.type for a in args])
    )
    return builder.call(function, args, fastmath=flags)


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    """An operation on an integer, or on lanes of them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, args[0])

    def typed(typing_context: Any, bits: Any) -> Any:
        kind = types.int64 if isinstance(bits, types.Number | types.Boolean) else bits
        return kind(kind), generate

    return cast(Callable[[int], int], intrinsic(typed))


def _lowest_place(builder: Any, bits: Any) -> Any:
    return call_llvm(builder, "cttz", bits, _ZERO_IS_DEFINED)


def _lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.and_(bits, builder.neg(bits))


def _without_lowest(builder: Any, bits: Any) -> Any:
    return builder.and_(bits, builder.sub(bits, bits.type(1)))


def _each(name: str, item: Callable[[Any, Any], Any]) -> Callable[[int], Iterator[int]]:
    return integer_iterator(name, lambda builder, bits: (item(builder, bits), _without_lowest(builder, bits)))


_ZERO_IS_DEFINED = ir.IntType(1)(0)
count = _instruction(lambda builder, bits: call_llvm(builder, "ctpop", bits))
trailing_zeros = _instruction(_lowest_place)
leading_zeros = _instruction(lambda builder, bits: call_llvm(builder, "ctlz", bits, _ZERO_IS_DEFINED))
lowest_bit = _instruction(_lowest_bit)
"""The lowest bit that is set, alone, or 0 of none. Of a set of cards, that is its first card."""
without_lowest = _instruction(_without_lowest)
each_bit = _each("each_bit", _lowest_bit)
"""`for card in each_bit(cards)` gives each bit that is set, alone, from the lowest."""
each_place = _each("each_place", _lowest_place)
"""Likewise, the place of each bit, from 0 to 63."""
