"""Each thing that is assumed of Numba's private API, compiled afresh so that no cached code can hide a change."""

import ast
import gc
import pickle

import numba
import numpy as np
import pytest
from llvmlite import binding as llvm
from paths import REPO

from gin_env.cards import points, top_value
from gin_env.compiled.jit import each_bit, each_place, inlined, kernel, shared, stack_struct, struct, struct_view
from gin_env.compiled.numba_linking import _inline_single_calls
from gin_env.compiled.numba_private import address_of, bound, call_at
from gin_env.compiled.simd import WIDTH, load, store, where


def test_no_other_module_reaches_into_numba():
    public, reaching = ("numba.extending.", "numba.types.", "numba.core.event."), set()  # The documented modules.
    for file in (file for package in ("gin_env", "agents", "gin_app") for file in (REPO / package).rglob("*.py")):
        source = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "numba" in source else ():
            modules = [f"{node.module}.{each.name}" for each in node.names] if isinstance(node, ast.ImportFrom) else []
            modules += [each.name for each in node.names] if isinstance(node, ast.Import) else []
            private = any(each.startswith("numba.") and not f"{each}.".startswith(public) for each in modules)
            if private or (isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("context", "numba.core")):
                reaching.add(file.name)
    assert reaching == {f"numba_{part}.py" for part in ("private", "linking", "passes", "lowering", "arrays")}


def test_a_kernel_is_called_by_its_address_and_its_errors_come_back():
    place, out = 2, np.zeros(3)

    @kernel
    def callee(values, value):
        values[place] = value

    caller = kernel(lambda address, values: call_at(address, (values, place + 5)))
    caller(address_of(callee, out, 0), out)
    assert out.tolist() == [0, 0, 7]
    with pytest.raises(IndexError):
        caller(address_of(callee, out, 0), out[:2])


def test_a_bound_kernel_writes_to_its_own_array_and_still_raises():
    out = np.zeros(3, np.int64)

    @kernel
    def add(values, place):
        values[place] += 2
        return values[place]

    add_at = bound(add, (out,), 0)
    assert [add_at(1), add_at(np.int8(1)), out.tolist()] == [2, 4, [0, 4, 0]]
    with pytest.raises(IndexError):
        add_at(3)


def test_loops_over_bits_end_and_nest():
    pairs, found = np.zeros((9, 2), np.int64), 0

    @kernel
    def list_pairs(bits, out):
        row = found
        for bit in each_bit(bits):
            for place in each_place(bits ^ bit):
                out[row, 0], out[row, 1], row = bit, place, row + 1
        return row

    assert [list_pairs(bits, pairs) for bits in (0, 4, 1 - 2**63)] == [0, 0, 2]
    assert pairs[:2].tolist() == [[1, 63], [-(2**63), 0]]


def test_records_and_vectors_lie_where_they_should():
    named, new_row = struct_view(struct(first="f4", second="f4")), stack_struct(struct(values=("f4", WIDTH)))

    @kernel
    def fill(out):
        row = new_row().values
        store(row, where(0b101, 3, 0.5))
        store(out, load(row) * 2)
        named(out[2:]).second = -1

    out = np.zeros(WIDTH + 1, np.float32)
    fill(out)
    assert out.tolist() == [6, 1, 6, -1, *[1] * (WIDTH - 4), 0]


def test_an_inlined_kernel_is_marked_so_and_refuses_python():
    amount = 3
    helper = inlined(lambda number: number * amount)
    caller = kernel(lambda number: helper(number) + amount)
    assert caller(2) == 9
    (compiled,) = helper.callee.overloads.values()
    assert "alwaysinline" in compiled.library.get_llvm_str()
    with pytest.raises(TypeError, match="only a kernel"):
        helper(2)


def test_a_shared_kernel_is_compiled_once_and_its_errors_come_back():
    amount, values = 3, np.arange(4)
    inner = shared(lambda values, place: values[place] * amount)
    outer = shared(lambda values, place: inner(values, place) + 1)
    first = kernel(lambda values, place: outer(values, place) + inner(values, 1))
    second = kernel(lambda values: outer(values, 3))
    assert [first(values, 2), second(values), outer(values, 1)] == [10, 10, 4]
    (compiled,) = outer.callee.overloads.values()
    for caller in (first, second):
        (calling,) = caller.overloads.values()
        assert calling.library.get_function(compiled.fndesc.llvm_func_name).is_declaration
    with pytest.raises(IndexError):
        first(values, 4)


def test_a_plain_numba_function_gets_its_own_copy_of_shared_kernels():
    amount = 3
    inner = shared(lambda number: number * amount)
    outer = shared(lambda number: inner(number) + 1)
    plain = numba.njit(lambda number: outer(number))
    assert plain(2) == 7
    (compiled,) = plain.overloads.values()
    declared = [each.name for each in compiled.library._final_module.functions if each.is_declaration]
    assert not [name for name in declared if "lambda" in name]


def test_a_shared_kernel_with_an_address_in_it_is_refused():
    large = np.zeros(1_000_000)
    helper = shared(lambda place: large[place])
    with pytest.raises(TypeError, match="cannot use a large array"):
        kernel(lambda place: helper(place))(0)


def test_only_an_internal_function_with_one_call_is_marked_for_inlining():
    module = llvm.parse_assembly("""
        define internal void @once() { ret void }
        define internal void @once_more() { ret void }
        define internal void @twice() { ret void }
        define internal void @forbidden() noinline { ret void }
        define void @exported() { ret void }
        define void @caller() {
            call void @once()
            call void @once_more()
            call void @twice()
            call void @twice()
            call void @forbidden()
            call void @exported()
            ret void
        }""")
    _inline_single_calls(module)
    marked = [each.name for each in module.functions if b"alwaysinline" in b" ".join(each.attributes)]
    assert marked == ["once", "once_more"]


def test_a_callee_can_print_raise_and_call_itself(capsys):
    limit = 5

    @kernel
    def factorial(number):
        if number > limit:
            raise OverflowError("too large")
        if number == 0:
            print("reached", number)
            return 1
        return number * factorial(number - 1)

    caller = kernel(lambda number: factorial(number) + limit)
    assert caller(4) == 29
    assert capsys.readouterr().out == "reached 0\n"
    assert not factorial.signatures  # It has no machine code of its own.
    with pytest.raises(OverflowError, match="too large"):
        caller(6)


def test_a_plain_numba_function_can_call_kernels():
    assert numba.njit(lambda cards: top_value(cards) + points(cards))(0b101) == 3 + 4


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collecting):
    thresholds = gc.get_threshold()
    (gc.enable if collecting else gc.disable)()
    try:
        assert kernel(lambda: collecting)() is gc.isenabled()
        assert gc.get_threshold() == thresholds
    finally:
        gc.enable()


def test_a_kernel_pickles_by_name_or_else_with_its_code():
    amount = 3
    assert pickle.loads(pickle.dumps(points)) is points
    assert pickle.loads(pickle.dumps(kernel(lambda cards: points(cards) + amount)))(0b11) == 6
