"""Our own kernels take a shorter way through the compiler, which must change nothing else."""

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError, TypingError

from gin_env.compiled.jit import kernel
from tests.support.kernels import as_ours


def mixed_arithmetic():
    scale = 3  # A closure is never read from the cache.

    def function(values, limit):
        total = 0
        for value in values:
            total = min(total + value * scale, limit)
        pair = total, values[-1] // 2
        if pair[0] == 0:
            raise ValueError("nothing to add")
        return pair[0] - pair[1]

    return function


@pytest.mark.parametrize("values", [np.array([1, 2, -7], np.int8), np.array([0.1, 2.5], np.float32)])
def test_the_short_way_gives_the_same_results(values):
    results = []
    for decorate in (kernel, as_ours):
        compiled = decorate(mixed_arithmetic())
        results.append(compiled(values, 100))
        with pytest.raises(ValueError, match="nothing to add"):
            compiled(0 * values, 100)
    assert results == [numba.njit(mixed_arithmetic())(values, 100)] * 2


def test_only_a_users_kernel_may_have_inner_functions():
    step = 2

    def function(start):
        def following(value):
            return value + step

        return following(following(start))

    assert kernel(function)(1) == 5
    with pytest.raises(NumbaError):
        as_ours(function)(1)


def test_other_numba_code_is_left_alone_even_after_an_error():
    search = numba.types.Function.get_call_type
    mask = 1
    with pytest.raises(TypingError, match="and_"):
        as_ours(lambda value: value & mask)(0.5)
    assert numba.types.Function.get_call_type is search
    assert search.__module__.startswith("numba.")
