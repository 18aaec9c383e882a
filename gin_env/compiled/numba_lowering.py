"""Fewer instructions for what our kernels do most. This builds on Numba's private API.

Numba passes each field of an array or a range through memory. LLVM tidies that away, but it is nearly half of all the
instructions, and Python has to build and print each one. These versions mean the same.
"""

import operator
from typing import Any

from numba import types
from numba.core import callconv, cgutils, lowering
from numba.cpython.builtins import do_minmax
from numba.np import arrayobj

from gin_env.compiled import numba_arrays

_COMPARISONS = {min: operator.lt, max: operator.gt}
_SUCCESSES = (callconv.RETCODE_OK, callconv.RETCODE_NONE)
_PAIR = ("pair_first", "pair_second")


def is_min_or_max(function: Any, arguments: Any) -> bool:
    """Whether this is a call of `min` or `max` on numbers, for which Numba would compile a function."""
    on_numbers = len(arguments) > 1 and all(isinstance(each, types.Number) for each in arguments)
    return on_numbers and isinstance(function, types.Function) and function.typing_key in _COMPARISONS


class ShortLower(lowering.Lower):
    """Numba's translation to LLVM, with short cuts."""

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        """Told that it is an argument, Numba would work out the value's size, for a debugger."""
        super().storevar(value, name)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op in _PAIR:
            return self.builder.extract_value(self.loadvar(expr.value.name), _PAIR.index(expr.op))
        if expr.op in ("getattr", "getiter", "iternext"):
            kind = self.typeof(expr.value.name)
            if isinstance(kind, types.Record) and isinstance(resty, types.NestedArray):
                return self._array_field(self.loadvar(expr.value.name), kind.offset(expr.attr), resty)
            if expr.op == "getiter" and isinstance(kind, types.RangeType):
                return self._begin_range(self.loadvar(expr.value.name))
            if expr.op == "iternext" and isinstance(kind, types.RangeIteratorType):
                return self._step_range(self.loadvar(expr.value.name))
        return super().lower_expr(resty, expr)

    def _array_field(self, record: Any, offset: int, kind: Any) -> Any:
        parts = numba_arrays.field_of_record(self.context, self.builder, record, offset, kind)
        return numba_arrays.put_together(self.context, self.builder, parts, kind)

    def _begin_range(self, state: Any) -> Any:
        """Numba's iterator, whose count of values left may here be below zero. The step must not be zero."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, state, 3)
        sign = builder.select(builder.icmp_signed("<", step, step.type(0)), step.type(-1), step.type(1))
        rounded_up = builder.add(builder.sub(stop, start), builder.sub(step, sign))
        current = cgutils.alloca_once_value(builder, start)
        left = cgutils.alloca_once_value(builder, builder.sdiv(rounded_up, step))
        return cgutils.make_anonymous_struct(builder, [current, stop, step, left])

    def _step_range(self, iterator: Any) -> Any:
        """The next value, and whether there was one."""
        builder = self.builder
        current, _, step, left = cgutils.unpack_tuple(builder, iterator, 4)
        value, count = builder.load(current), builder.load(left)
        builder.store(builder.add(value, step), current)
        builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
        return cgutils.make_anonymous_struct(builder, [value, builder.icmp_signed(">", count, count.type(0))])

    def _indexed(self, array: Any, index: Any) -> numba_arrays.ArrayParts | None:
        """What integers pick from an array. None for any other indexing, and where bounds are to be checked."""
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        several = isinstance(index_kind, types.BaseTuple)
        index_kinds = list(index_kind) if several else [index_kind]
        by_integers = all(isinstance(each, types.Integer) for each in index_kinds)
        if self.context.enable_boundscheck or not isinstance(kind, types.Array) or not by_integers:
            return None
        value = self.loadvar(index.name)
        values = cgutils.unpack_tuple(self.builder, value) if several else [value]
        indices = list(zip(index_kinds, values, strict=True))
        return numba_arrays.indexed(self.context, self.builder, self.loadvar(array.name), kind, indices)

    def lower_getitem(self, resty: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        parts = self._indexed(array, index)
        if parts is None:
            return super().lower_getitem(resty, expr, array, index, signature)
        if parts.shape:
            item = numba_arrays.put_together(self.context, self.builder, parts, signature.return_type)
        else:
            item = arrayobj.load_item(self.context, self.builder, self.typeof(array.name), parts.data)
        return self.context.cast(self.builder, item, signature.return_type, resty)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind, parts = self.typeof(array.name), self._indexed(array, index)
        if parts is None or parts.shape:
            return super().lower_setitem(array, index, value, signature)
        item = self.context.cast(self.builder, self.loadvar(value.name), self.typeof(value.name), kind.dtype)
        return arrayobj.store_item(self.context, self.builder, kind, item, parts.data)

    def _lower_call_normal(self, function: Any, expr: Any, signature: Any) -> Any:
        is_kernel = isinstance(function, types.Dispatcher) and not isinstance(signature.return_type, types.Optional)
        if not is_kernel and not is_min_or_max(function, signature.args):
            return super()._lower_call_normal(function, expr, signature)
        arguments = self.fold_call_args(function, signature, expr.args, expr.vararg, expr.kws)
        if is_kernel:
            return self._call_kernel(function.dispatcher.overloads[signature.args], arguments)
        return do_minmax(self.context, self.builder, signature.args, arguments, _COMPARISONS[function.typing_key])

    def _call_kernel(self, compiled: Any, arguments: Any) -> Any:
        """Our kernels catch nothing, so a callee writes its exception straight to the place for ours."""
        builder, convention = self.builder, self.context.call_conv
        self.context.add_linking_libs([compiled.library])
        callee = self.context.declare_function(self.module, compiled.fndesc)
        result = cgutils.alloca_once(builder, convention._get_return_argument(callee).type.pointee)
        packed = convention._get_arg_packer(compiled.signature.args).as_arguments(builder, arguments)
        code = builder.call(callee, [result, convention._get_excinfo_argument(builder.function), *packed])
        has_value, has_none = (builder.icmp_signed("==", code, each) for each in _SUCCESSES)
        with builder.if_then(builder.not_(builder.or_(has_value, has_none)), likely=False):
            builder.ret(code)
        return self.context.get_returned_value(builder, compiled.signature.return_type, builder.load(result))
