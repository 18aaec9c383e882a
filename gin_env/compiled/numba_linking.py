"""Compiling a kernel and all that it calls in one go. This builds on Numba's private API, as `numba_private` does.

Left to itself, Numba optimises each function and turns it into machine code, and then does both again inside each of
its callers. Here a callee is only translated to LLVM's bitcode. The kernel that Python calls links all of that
together, and is optimised once. Only a shared callee has machine code of its own, which all its callers use.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba.core import codegen, compiler
from numba.core.registry import cpu_target

from gin_env.compiled.numba_passes import KernelCompiler

_UNRESOLVED = codegen.RuntimeLinker.PREFIX
_SYMBOL = re.compile(r"@(\w+)")


def _linked(bitcodes: Iterable[bytes], target: Any) -> Any:
    for bitcode in bitcodes:
        target.link_in(llvm.parse_bitcode(bitcode))
    return target


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _keep_private(module: Any, exported: set[str]) -> None:
    """Hide all other functions. LLVM may then specialise one, and drops it once it is inlined."""
    for function in _defined(module):
        if function.name not in exported:
            function.linkage = "internal"


def _inline_single_calls(module: Any) -> None:
    """Mark each internal function that is called from one place, so that it is inlined before anything is optimised.

    LLVM would inline it too, but only after optimising it, and would then optimise it again at each depth of calls.
    """
    mentions = Counter(_SYMBOL.findall(str(module)))
    for function in _defined(module):
        calls = mentions[function.name] - 1  # One mention is its definition.
        forbidden = b"noinline" in b" ".join(function.attributes)
        if calls == 1 and function.linkage == llvm.Linkage.internal and not forbidden:
            function.add_function_attribute("alwaysinline")


class _MachineCode(NamedTuple):
    """A compiled shared callee, as Numba serialises it. The cache keeps a copy with each of its callers."""

    name: str
    object_code: bytes
    bitcode: bytes


@functools.cache
def _load(code: _MachineCode) -> Any:
    """Load the code into this process. That must happen before any caller is loaded."""
    state = code.name, "object", (code.object_code, code.bitcode)
    return cpu_target.target_context.codegen().unserialize_library(state)


class CalleeLibrary(codegen.JITCodeLibrary):
    """The unoptimised code of a kernel and of all that it calls."""

    _codegen: Any

    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self.bitcodes: dict[bytes, None] = {}
        """An ordered set, so that a function that is reached in several ways is linked once."""
        self.shared: dict[_MachineCode, None] = {}
        """The shared callees, each after those that it calls. They are not among the bitcodes."""
        self.environments: dict[str, Any] = {}
        """The Python objects that the code refers to, as `print` does, by the name of their symbol."""

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        self._final_module.link_in(module)

    def _gather_callees(self) -> None:
        module = self._final_module
        own = {function.name for function in _defined(module)}
        for library in dict.fromkeys(self._linking_libraries):
            if isinstance(library, CalleeLibrary):
                self.bitcodes |= library.bitcodes
                self.shared |= library.shared
                self.environments |= library.environments
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        # Numba's own functions are told apart by a counter, so in another process the name of `min` may be `max`'s.
        _keep_private(module, own)

    def _tidy(self) -> None:
        """Simplify the code once here, and not in each copy of it that is inlined.

        This also drops the variable in which Numba notes a callee's address. Code with an address cannot be cached.
        """
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_aggressive_dce_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def finalize(self) -> None:
        self._gather_callees()
        self._tidy()
        self._finalize_dynamic_globals()
        self._dynamic_globals += [name for library in self._linking_libraries for name in library._dynamic_globals]
        for function in _defined(self._final_module):
            if function.linkage == llvm.Linkage.external:
                function.linkage = "weak_odr"  # Two files of the cache may each bring a copy.
        self.bitcodes[self._final_module.as_bitcode()] = None
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that is a plain Numba function. It gets its own copy even of the shared callees."""
        own, *callees = reversed([*(code.bitcode for code in self.shared), *self.bitcodes])
        return _linked(callees, llvm.parse_bitcode(own))

    def get_pointer_to_function(self, name: str) -> int:
        raise TypeError(f"a kernel can call {self.name}, but cannot take its address")


class _EntryLibrary(CalleeLibrary):
    """The machine code of a kernel that is called from outside."""

    def finalize(self) -> None:
        self._gather_callees()
        module = self._final_module
        exported = {function.name for function in _defined(module) if function.linkage == llvm.Linkage.external}
        _linked(self.bitcodes, module)
        exported |= {each.name.removeprefix(_UNRESOLVED) for each in module.global_variables}  # Mutual recursion.
        _keep_private(module, exported)
        _inline_single_calls(module)
        for code in self.shared:
            _load(code)
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        module.verify()
        self._finalize_final_module()
        for name, environment in self.environments.items():
            self._codegen.set_env(name, environment)

    _get_module_for_linking = codegen.JITCodeLibrary._get_module_for_linking
    get_pointer_to_function = codegen.JITCodeLibrary.get_pointer_to_function


class _SharedLibrary(_EntryLibrary):
    """The machine code of a shared callee, which its callers get in place of bitcodes."""

    def finalize(self) -> None:
        self.enable_object_caching()
        super().finalize()
        if self.has_dynamic_globals:  # Its callers would be cached with an address from this process.
            raise TypeError(f"the shared kernel {self.name} cannot use a large array or a C function from outside it")
        bitcode = _EntryLibrary._get_module_for_linking(self).as_bitcode()
        self.shared[_MachineCode(self.name, self._get_compiled_object(), bitcode)] = None
        self.bitcodes = {}

    _get_module_for_linking = CalleeLibrary._get_module_for_linking


class CalleeCompiler(KernelCompiler):
    """Numba's pipeline, which here makes nothing that Python could call."""

    _library: type[CalleeLibrary] = CalleeLibrary

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = self._library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        library.environments[result.environment.env_name] = result.environment
        return result._replace(entry_point=result.fndesc)  # It is only the key by which callers find the code.


class SharedCompiler(CalleeCompiler):
    """The pipeline of a shared callee, which goes on to machine code."""

    _library = _SharedLibrary


class EntryCompiler(KernelCompiler):
    """Numba's pipeline, which here optimises the kernel together with its callees."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        return result._replace(reload_init=[functools.partial(_load, code) for code in result.library.shared])


def reduce_callee(result: Any) -> tuple[Any, ...]:
    """What the cache keeps of a result of `CalleeCompiler`."""
    description = result.fndesc
    description.typemap = description.calltypes = None  # Not needed again, and not always fit to pickle.
    environments = {name: each for name, each in result.library.environments.items() if each.can_cache()}
    return description, result.signature, result.library.bitcodes, result.library.shared, environments


def rebuild_callee(context: Any, reduced: tuple[Any, ...]) -> Any:
    """The inverse of `reduce_callee`."""
    description, signature, bitcodes, shared, environments = reduced
    library = CalleeLibrary(context.codegen(), description.qualname)
    library.bitcodes = bitcodes
    library.shared = shared
    library.environments = environments
    library._finalized = True
    return compiler.compile_result(
        target_context=context,
        entry_point=description,
        fndesc=description,
        signature=signature,
        library=library,
        objectmode=False,
    )
