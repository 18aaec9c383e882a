"""The one decorator that compiles kernels, and the few machine operations that they need."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, types
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

Record: TypeAlias = Any
"""One element of a structured array. Kernels reach its fields as attributes."""

Array: TypeAlias = np.ndarray[Any, Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from ((?:gin_env|agents)[\w.]+) import", re.MULTILINE)


@functools.cache
def _source_hash(path: Path) -> str:
    """Hash a module with every project module that it imports, however indirectly."""
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for module in _IMPORT.findall(source):
        imported = _ROOT.joinpath(*module.split("."))
        file = imported / "__init__.py" if imported.is_dir() else imported.with_suffix(".py")
        digest.update(_source_hash(file).encode())
    return digest.hexdigest()


class _Cache(caching.FunctionCache):
    """Numba's own cache watches one file, so it goes stale when a callee elsewhere changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checked = config.BOUNDSCHECK  # type: ignore[attr-defined]
        stamp = (_source_hash(Path(function.__code__.co_filename)), checked)
        name = self._impl.filename_base + ("-checked" if checked else "")
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all of Numba's compiler, which only a miss needs.
        numba.core.runtime.rtsys.initialize(target_context)
        compiled = self._load_overload(sig, target_context)
        if compiled is None:
            _announce_compilation("this happens once and takes under a minute")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # A full disk costs the cache, not the run.
            self.disable()


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compilation("no folder is writable, so set NUMBA_CACHE_DIR to keep the result")


@functools.cache
def _announce_compilation(remark: str) -> None:
    print(f"gin-env: compiling the engine; {remark}", file=sys.stderr)


class _Kernel(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise every distinct constant argument compiles its own copy of the callee.
        return super().get_call_template([types.unliteral(arg) for arg in args], kws)


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, and keep it on disk where some folder is writable.

    Kernels release the GIL and run without Numba's reference counting, so they cannot allocate:
    callers pass the output arrays, and working space comes from `stack_record`.
    """
    options = {"nopython": True, "nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = _Kernel(function, targetoptions=options)
    try:
        compiled._cache = _Cache(function)
    except (RuntimeError, OSError):
        compiled._cache = _NoCache()
    return cast(_Function, compiled)


def struct(**fields: Any) -> np.dtype[Any]:
    """An aligned record type. A field is a dtype, or a (dtype, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def stack_record(dtype: np.dtype[Any]) -> Callable[[], Record]:
    """Make a function that gives the calling kernel an uninitialised record, valid until it returns."""
    record = numba.from_dtype(dtype)

    def allocate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            pointer = builder.alloca(context.get_data_type(record))
        pointer.align = 32
        return pointer

    return cast(Callable[[], Record], intrinsic(lambda typing_context: (record(), allocate)))


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, args[0])

    typed = intrinsic(lambda typing_context, bits: (types.int64(types.int64), generate))
    return cast(Callable[[int], int], typed)


_ZERO_IS_DEFINED = numba.core.cgutils.false_bit
count = _instruction(lambda builder, bits: builder.ctpop(bits))
trailing_zeros = _instruction(lambda builder, bits: builder.cttz(bits, _ZERO_IS_DEFINED))
leading_zeros = _instruction(lambda builder, bits: builder.ctlz(bits, _ZERO_IS_DEFINED))
