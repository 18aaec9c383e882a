"""The one loop over tables. It hands an encoding the board and its own seat, and nothing else."""

import functools
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from gin_env.compiled.jit import Array, Struct, inlined, kernel, prefetch, stack_struct, struct
from gin_env.compiled.numba_private import address_of, call_at
from gin_env.encodings.layout import Encoding, Field
from gin_env.engine.legality import seat_at
from gin_env.engine.state import BOARD, SEAT, is_full_size

_ROWS = numba.typeof(np.zeros((1, 1), np.float32))
_MOST_COPIED = 1024
_GROUP = 64  # Tables that go through one stage together.
_new_row = stack_struct(struct(values=("f4", _MOST_COPIED)))
_is_usable: Any = intrinsic(lambda _, rows: (numba.boolean(rows), lambda *args: ir.IntType(1)(rows == _ROWS)))
"""Whether rows are of the one kind that encodings are compiled for. Asking in Python would slow a lone table."""


@inlined
def _call(address: int, data: Array | None, board: Struct, me: Struct, row: Array) -> None:
    if data is None:
        call_at(address, (board, me, row))
    else:
        call_at(address, (board, me, row, data))


@kernel
def _each_table(handle: Array, data: Array | None, tables: Array, rows: Array, seat: int, out: Array) -> None:
    least_hand, stages = handle[0], handle[1:]
    # Callers ask `check_rules` once, for its better message. Kernels check no bounds, so this is the last guard.
    if least_hand and len(rows) and not is_full_size(tables[rows[0]].board, least_hand):
        raise ValueError("this encoding does not know a game of this size")
    spare = _new_row().values[: out.shape[1]]
    group = _GROUP if _is_usable(out) else 1  # `spare` has room for only one table's row.
    for first in range(0, len(rows), group):
        for address in stages:
            for i in range(first, min(first + group, len(rows))):
                table, following = tables[rows[i]], tables[rows[min(i + 1, len(rows) - 1)]]
                prefetch(following.board)
                prefetch(following.seats[max(seat, 0)])
                me = table.seats[seat_at(table.board, seat)]
                if _is_usable(out):
                    _call(address, data, table.board, me, out[i])
                else:
                    _call(address, data, table.board, me, spare)
        if not _is_usable(out):
            for place in range(len(spare)):
                out[first, place] = spare[place]


@kernel
def _each_table_without_data(handle: Array, tables: Array, rows: Array, seat: int, out: Array) -> None:
    _each_table(handle, None, tables, rows, seat, out)


class KernelEncoding(Encoding):
    """An encoding that kernels `stage(board, me, out)` fill, one after another. The last must write every value.

    A stage can leave intermediate results in `out` for the next. It runs on a group of tables before the next stage
    begins, so that its code and weights stay in the L1 cache. Most encodings are small enough to have one stage.

    Any `data` is each kernel's fourth argument. With more than 1,024 values, `out` must be contiguous float32.
    """

    def __init__(
        self, name: str, fields: Sequence[Field], *stages: Any, data: Array | None = None, least_hand: int = 0
    ) -> None:
        super().__init__(name, fields, self._compile_and_write, least_hand)
        self.stages, self.data = stages, data

    def _compile_and_write(self, tables: Array, rows: Array, seat: int, out: Array) -> None:
        examples = [np.zeros(1, BOARD)[0], np.zeros(1, SEAT)[0], np.zeros(1, np.float32)]
        if self.data is not None:
            examples.append(self.data)
        addresses = [address_of(stage, *examples) for stage in self.stages]
        handle = np.array([self.least_hand, *addresses])  # Python passes an array faster than a number or None.
        if self.data is None:
            self.write = functools.partial(_each_table_without_data, handle)
        else:
            self.write = functools.partial(_each_table, handle, self.data)
        self.write(tables, rows, seat, out)
