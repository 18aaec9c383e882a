"""A shorter way through Numba's compiler, for our own kernels. This builds on its private API.

They are plain code on numbers and arrays, and count no references. So they need none of the passes for closures, `with`
blocks, array expressions or freeing variables. Users' kernels still get every pass.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, errors, typed_passes, untyped_passes

from gin_env.compiled.kernel_cache import is_ours
from gin_env.compiled.numba_lowering import ShortLower, is_min_or_max


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "gin_env_lowering"
    lowering_class = ShortLower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    _Lowering,
    typed_passes.NoPythonBackend,
)
_Function: Any = types.Function
_search = _Function.get_call_type


@functools.cache
def _search_once(function: Any, typing_context: Any, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    signature = _search(function, typing_context, arguments, {})
    return signature, function.get_impl_key(signature)


def _remembered(function: Any, typing_context: Any, arguments: Any, keywords: Any) -> Any:
    if keywords:
        return _search(function, typing_context, arguments, keywords)
    if is_min_or_max(function, arguments):
        arguments = [types.unliteral(each) for each in arguments]
        return typing_context.unify_types(*arguments)(*arguments)
    signature, implementation = _search_once(function, typing_context, tuple(arguments))
    function._impl_keys[signature.args] = implementation  # As the search itself does.
    return signature


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    earlier = getattr(owner, name, None)  # Without Colorama, Numba has no `ColorShell`.
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, earlier)


class _Passes(compiler_machinery.PassManager):
    def _runPass(self, index: int, each: Any, state: Any) -> None:
        """Numba's own first spells out the types of the arguments, for a debugger. A table's type is very long."""
        each.analysis = self._analysis
        each.run_pass(state)


class KernelCompiler(compiler.Compiler):
    """Numba's compiler, which takes the shorter way if the function is ours."""

    def define_pipelines(self) -> Any:
        if not is_ours(self.state.func_id.func):
            return super().define_pipelines()
        manager = _Passes("kernel")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        if not is_ours(function):
            return super().compile_extra(function)
        # Numba tries every overload at each call, and formats an error for each that does not fit.
        # Where Colorama is installed, it also sets up the terminal's colours again for each of those errors.
        with (
            _replaced(_Function, "get_call_type", _remembered),
            _replaced(errors, "ColorShell", contextlib.nullcontext),
        ):
            return super().compile_extra(function)
