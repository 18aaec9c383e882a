"""Each short cut in the translation of our kernels must give what Python and NumPy give."""

import itertools
import math

import numba
import numpy as np
import pytest

from gin_env.compiled.jit import struct
from tests.support.kernels import as_ours


def test_ranges_of_every_direction_and_length():
    base = 31

    def digest(start, stop, step):
        total = 0
        for value in range(start, stop, step):
            total = total * base + value + 10
        return total

    compiled = as_ours(digest)
    for bounds in itertools.product(range(-4, 5), range(-4, 5), (-9, -3, -2, -1, 1, 2, 3, 9)):
        assert compiled(*bounds) == digest(*bounds), bounds


CUBE = np.arange(120, dtype=np.int32).reshape(4, 5, 6)


@pytest.mark.parametrize("cube", [CUBE, CUBE.T, CUBE[::2, ::-1, 1:4]], ids=["C", "Fortran", "strided"])
def test_reading_and_writing_items_and_rows(cube):
    mark = -7.5

    def visit(cube, i, j, out):
        row = cube[i][j]
        out[0], out[1], out[2], out[3] = cube[i, j, -1], row[np.uint64(1)], cube[i, j][0], cube[np.int8(i)][j, 2]
        out[4], out[5], out[6], out[7] = len(row), cube[i].size, row.itemsize, row.strides[0]
        row[-2] = mark
        cube[j, i, 0] = 99

    compiled = as_ours(visit)
    for i, j in itertools.product((-2, -1, 0, 1), repeat=2):
        results = []
        for function in (visit, compiled):
            whole, out = CUBE.copy(), np.zeros(8)
            offset = cube.ctypes.data - CUBE.ctypes.data
            function(np.ndarray(cube.shape, cube.dtype, whole, offset, cube.strides), i, j, out)
            results.append((whole.tolist(), out.tolist()))
        assert results[0] == results[1]


def test_arrays_in_a_record():
    inner = struct(flag="?", small=("i1", 3))
    kind = struct(before="i1", grid=("f4", (3, 5)), parts=(inner, 2))
    last = -1

    def fill(records):
        record = records[1]
        for row in range(len(record.grid)):
            record.grid[row, last] = row + 0.5
            record.grid[row][1] = record.grid[row, last] * record.grid.size
        record.parts[last].small[2] = record.grid.shape[1]
        record.parts[0].flag = record.grid[0, 1] > 7

    found, wanted = np.zeros(2, kind), np.zeros(2, kind)
    as_ours(fill)(found)
    fill(wanted.view(np.recarray))
    assert found.tobytes() == wanted.tobytes()
    assert found["grid"][1, 2, 1] == 37.5


@pytest.mark.parametrize(
    "pair", [(3, -2), (np.int8(-3), 200), (np.float32(0.1), 0.1), (2, 2.5), (math.nan, 1.0), (1.0, math.nan)]
)
def test_min_and_max_keep_numbas_types_and_its_way_with_nan(pair):
    bound = 1

    def extremes(a, b):
        return min(a, b), max(a, b), min(a, b, bound), max(0, a)

    wanted = numba.njit(extremes)(*pair)
    assert repr(as_ours(extremes)(*pair)) == repr(wanted)


def test_an_error_passes_up_through_callers_with_its_message():
    limit = 3

    def check(value):
        if value > limit:
            raise ValueError("too large")

    checked = as_ours(check)

    def double(value):
        checked(value)
        return 2 * value

    doubled = as_ours(double)

    def write(value, out):
        out[0] = doubled(value)

    written, out = as_ours(write), np.zeros(1, np.int64)
    written(3, out)
    with pytest.raises(ValueError, match="too large"):
        written(4, out)
    assert out[0] == 6


def test_bounds_are_still_checked_on_request(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    place = 2
    with pytest.raises(IndexError):
        as_ours(lambda values: values[place])(np.zeros(4)[:2])
