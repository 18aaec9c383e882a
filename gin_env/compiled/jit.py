"""The one decorator that compiles kernels, and the few machine operations that they need."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gin_env.compiled.numba_private import Kernel

Struct: TypeAlias = Any
"""One element of a structured array. Kernels reach its fields as attributes."""

Array: TypeAlias = np.ndarray[Any, Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, and keep it on disk where some folder is writable.

    Kernels release the GIL and run without Numba's reference counting, so they cannot allocate:
    callers pass the output arrays, and working space comes from `stack_struct`.
    """
    return cast(_Function, Kernel(function))


def struct(**fields: Any) -> np.dtype[Any]:
    """An aligned record type. A field is a dtype, or a (dtype, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def stack_struct(dtype: np.dtype[Any]) -> Callable[[], Struct]:
    """Make a function that gives the calling kernel an uninitialised record, valid until it returns."""
    record = numba.from_dtype(dtype)

    def allocate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            pointer = builder.alloca(context.get_data_type(record))
        pointer.align = 32
        return pointer

    return cast(Callable[[], Struct], intrinsic(lambda typing_context: (record(), allocate)))


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, args[0])

    typed = intrinsic(lambda typing_context, bits: (types.int64(types.int64), generate))
    return cast(Callable[[int], int], typed)


_ZERO_IS_DEFINED = ir.IntType(1)(0)
count = _instruction(lambda builder, bits: builder.ctpop(bits))
trailing_zeros = _instruction(lambda builder, bits: builder.cttz(bits, _ZERO_IS_DEFINED))
leading_zeros = _instruction(lambda builder, bits: builder.ctlz(bits, _ZERO_IS_DEFINED))
