"""Every use of Numba's private classes. tests/test_gin_env/compiled checks each thing that is assumed here."""

import functools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, runtime, serialize
from numba.core.registry import CPUDispatcher

from gin_env.compiled.kernel_cache import CacheFiles, source_stamp

_OPTIONS = {"nopython": True, "nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_VERSIONS = f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}".encode()


@functools.cache
def _announce_compilation(remark: str) -> None:
    print(f"gin-env: compiling the engine; {remark}", file=sys.stderr)


class _Cache(caching.NullCache):
    """Numba's own cache watches one file, so it goes stale when a callee elsewhere changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._results = function, caching.CompileResultCacheImpl(function)
        # Taken now, so that it is of the source that has been imported and not of a later edit.
        stamp = source_stamp(Path(function.__code__.co_filename), function.__globals__.get("__package__") or "")
        self._files = CacheFiles(Path(self.cache_path), self._results.filename_base, stamp + _VERSIONS)

    @property
    def cache_path(self) -> str:
        return str(self._results.locator.get_cache_path())

    def _key(self, sig: Any, codegen: Any) -> str:
        return repr((sig, codegen.magic_tuple(), numba.config.BOUNDSCHECK))  # type: ignore[attr-defined]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own cache first imports all of the compiler, which only a miss needs.
        runtime.rtsys.initialize(target_context)
        code = self._files.load(self._key(sig, target_context.codegen()))
        if code is None:
            _announce_compilation("this happens once and takes under a minute")
            return None
        return self._results.rebuild(target_context, pickle.loads(code))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._results.check_cachable(data):
            self._files.save(self._key(sig, data.codegen), serialize.dumps(self._results.reduce(data)))


class _NoFolder(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compilation("no folder is writable, so set NUMBA_CACHE_DIR to keep the result")


class Kernel(CPUDispatcher):
    """A function that is compiled on first use, and kept on disk where it can be."""

    _cache: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS))
        # A closure's values, and a function typed at a prompt, are in no file that the stamp could cover.
        if function.__closure__ is None and Path(function.__code__.co_filename).is_file():
            try:
                self._cache = _Cache(function)
            except (RuntimeError, OSError):
                self._cache = _NoFolder()

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise every distinct constant argument compiles its own copy of the callee.
        return super().get_call_template([numba.types.unliteral(arg) for arg in args], kws)
