"""With the other `numba_` modules, every use of Numba's private API.

tests/test_gin_env/compiled checks what is assumed here.
"""

import contextlib
import copy
import functools
import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import caching, cgutils, imputils, runtime, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model

from gin_env.compiled.kernel_cache import CacheFiles, is_ours, source_stamp
from gin_env.compiled.numba_linking import CalleeCompiler, EntryCompiler, SharedCompiler, rebuild_callee, reduce_callee

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "forceinline": False,  # Left unsaid, it is inherited from whichever caller is compiled first.
}
_YOUNG_GARBAGE_ONLY = (20_000, 5, 1_000_000)
"""Thresholds for `gc`, with which it does not get as far as its oldest generation."""
_VERSIONS = f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}".encode()


@functools.cache
def _announce_compilation(remark: str) -> None:
    print(f"gin-env: compiling the engine; {remark}", file=sys.stderr)


class _Cache(caching.NullCache):
    """Numba's own cache watches one file, so it goes stale when a callee elsewhere changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._results = caching.CompileResultCacheImpl(function)
        # Taken now, so that it is of the source that has been imported and not of a later edit.
        stamp = source_stamp(Path(function.__code__.co_filename), function.__globals__["__package__"])
        self._files = CacheFiles(Path(self.cache_path), self._results.filename_base, stamp + _VERSIONS)
        self._form, self._reduce, self._rebuild = "entry", self._results.reduce, self._results.rebuild

    def for_callee(self) -> "_Cache":
        """The cache of the form in which other kernels call the same function."""
        cache = copy.copy(self)
        cache._form, cache._reduce, cache._rebuild = "callee", reduce_callee, rebuild_callee
        return cache

    @property
    def cache_path(self) -> str:
        return str(self._results.locator.get_cache_path())

    def _key(self, sig: Any, codegen: Any) -> str:
        checks = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        return repr((self._form, sig, codegen.magic_tuple(), checks))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own cache first imports all of the compiler, which only a miss needs.
        runtime.rtsys.initialize(target_context)
        code = self._files.load(self._key(sig, target_context.codegen()))
        if code is None:
            _announce_compilation("this happens once and takes under a minute")
            return None
        return self._rebuild(target_context, pickle.loads(code))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._form == "callee" and data.library.has_dynamic_globals:
            return  # Numba's warning is left to the entry, which knows whether the address outlived optimisation.
        if self._results.check_cachable(data):
            self._files.save(self._key(sig, data.codegen), serialize.dumps(self._reduce(data)))


class _NoFolder(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compilation("no folder is writable, so set NUMBA_CACHE_DIR to keep the result")


@contextlib.contextmanager
def _collecting_young_garbage_only() -> Iterator[None]:
    """The compiler makes millions of objects, and Python would search all that are alive again and again."""
    earlier = gc.get_threshold()
    gc.set_threshold(*_YOUNG_GARBAGE_ONLY)
    try:
        yield
    finally:
        gc.set_threshold(*earlier)


class _Callee(CPUDispatcher):
    """A kernel as other kernels see it. See `numba_linking`."""

    def __init__(self, entry: "Kernel") -> None:
        options = entry.targetoptions | {"no_cpython_wrapper": True}
        super().__init__(entry.py_func, targetoptions=options, pipeline_class=entry.callee_compiler)
        self._cache = entry._cache.for_callee() if isinstance(entry._cache, _Cache) else entry._cache

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise every distinct constant argument compiles its own copy of the callee.
        return super().get_call_template([numba.types.unliteral(arg) for arg in args], kws)


class Kernel(CPUDispatcher):
    """A function that is compiled on first use, and kept on disk if it is ours."""

    _cache: Any
    _options = _OPTIONS
    callee_compiler = CalleeCompiler

    def __init__(self, function: Callable[..., Any]) -> None:
        options = self._options | ({} if is_ours(function) else {"boundscheck": True})
        super().__init__(function, targetoptions=options, pipeline_class=EntryCompiler)
        if is_ours(function) and function.__closure__ is None:  # The stamp cannot cover a closure's values.
            try:
                self._cache = _Cache(function)
            except (RuntimeError, OSError):
                self._cache = _NoFolder()

    @functools.cached_property
    def callee(self) -> Any:
        """The form of it that other kernels call."""
        return _Callee(self)

    @property
    def _numba_type_(self) -> Any:
        return self.callee._numba_type_

    def compile(self, sig: Any) -> Any:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise RuntimeError("gin-env's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
        with global_compiler_lock, _collecting_young_garbage_only():
            return super().compile(sig)

    def __reduce__(self) -> Any:
        """By name where another process can import it, and otherwise with its code, as Numba's own are."""
        if (
            self.__module__ != "__main__"
            and getattr(sys.modules.get(self.__module__), self.py_func.__name__, None) is self
        ):
            return self.py_func.__name__
        return _unpickle_kernel, (type(self), serialize.dumps(self.py_func))


class InlinedKernel(Kernel):
    """A kernel that becomes part of each kernel that calls it. Python cannot call it."""

    _options = _OPTIONS | {"forceinline": True}

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"only a kernel can call {self.py_func.__name__}")


class SharedKernel(Kernel):
    """A kernel whose machine code is made once, for all the kernels that call it."""

    callee_compiler = SharedCompiler


def _unpickle_kernel(kind: type[Kernel], function: bytes) -> Kernel:
    return kind(pickle.loads(function))


def target_features() -> set[str]:
    """The architecture and the instruction sets that Numba compiles for, such as `x86_64` and `avx2`."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return {triple.partition("-")[0], *(each[1:] for each in features.split(",") if each.startswith("+"))}


def bound(function: Any, arguments: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """A kernel with its first arguments fixed, compiled for further ones like `examples`.

    Numba then does not look up the types at each call, which for arrays of records takes longer than a move.
    """
    return functools.partial(function.compile(tuple(map(numba.typeof, (*arguments, *examples)))), *arguments)


def address_of(function: Any, *examples: Any) -> int:
    """Compile a kernel that returns nothing for arguments like these, and say where its code is, for `call_at`."""
    arguments = tuple(map(numba.typeof, examples))
    function.compile(arguments)
    compiled = function.overloads[arguments]
    if compiled.signature.return_type != types.none:
        raise TypeError(f"the kernel {function.__name__} must return nothing, not {compiled.signature.return_type}")
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _call_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, kinds = context.call_conv, tuple(signature.args[1])
    callee = builder.inttoptr(args[0], convention.get_function_type(types.none, kinds).as_pointer())
    status, _ = convention.call_function(builder, callee, types.none, kinds, cgutils.unpack_tuple(builder, args[1]))
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return no_value(context)


call_at: Any = intrinsic(lambda _, address, arguments: (types.none(types.int64, arguments), _call_at))
"""In a kernel, `call_at(address, arguments)` calls another. Nothing checks the types in that tuple.

Passing the kernel itself would compile the caller again for each callee, and in every process.
"""


def integer_iterator(name: str, step: Callable[[Any, Any], tuple[Any, Any]]) -> Any:
    """Make a function of an integer that a kernel can loop over, until that integer has been stepped to zero.

    `step(builder, state)` emits the next item and the next state.
    """
    kind_of_iterator = type(name, (types.SimpleIteratorType,), {"__module__": __name__})
    kind = kind_of_iterator(name, types.int64)
    pointer = ir.IntType(64).as_pointer()
    register_model(kind_of_iterator)(lambda manager, its_kind: models.PrimitiveModel(manager, its_kind, pointer))

    def advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
        state = builder.load(args[0])
        item, following = step(builder, state)
        result.set_valid(builder.icmp_unsigned("!=", state, state.type(0)))
        result.yield_(item)
        builder.store(following, args[0])

    def begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    lower_builtin("iternext", kind_of_iterator)(imputils.iternext_impl(imputils.RefType.UNTRACKED)(advance))
    return intrinsic(lambda _, state: (kind(types.int64), begin))


# What an intrinsic asks of the compiler's context.


def no_value(context: Any) -> Any:
    return context.get_dummy_value()


def converted(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    return context.cast(builder, value, kind, wanted)


def first_element(context: Any, builder: Any, array: Any, kind: Any) -> Any:
    """A pointer to an array's data."""
    return context.make_array(kind)(context, builder, array).data


def memory_layout(context: Any, kind: Any) -> Any:
    return context.get_data_type(kind)


def copy_bytes(builder: Any, target: Any, source: Any, size: int) -> None:
    cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(size), 1)
