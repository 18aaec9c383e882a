"""The one loop over tables. It hands an encoding the board and its own seat, and nothing else."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.numba_private import address_of, call_at
from gin_env.encodings.layout import Encoding, Field
from gin_env.engine.legality import seat_at
from gin_env.engine.state import BOARD, SEAT

_FLOAT32 = np.dtype(np.float32)


@kernel
def _each_table(address: int, tables: Array, rows: Array, seat: int, out: Array, *data: Any) -> None:
    for i in range(len(rows)):
        table = tables[rows[i]]
        arguments = table.board, table.seats[seat_at(table.board, seat)], out[i]
        call_at(address, arguments + data)


class KernelEncoding(Encoding):
    """An encoding that the kernel `function(board, me, out, *data)` fills. It must write every value of `out`."""

    def __init__(self, name: str, fields: Sequence[Field], function: Callable[..., None], *data: Array) -> None:
        super().__init__(name, fields, self._write)
        self.function, self.data = function, data

    @functools.cached_property
    def address(self) -> int:
        """Where the kernel's code is, for `call_at`. Asking compiles it."""
        board, me, out = np.zeros(1, BOARD)[0], np.zeros(1, SEAT)[0], np.zeros(1, _FLOAT32)
        return address_of(self.function, board, me, out, *self.data)

    def _write(self, tables: Array, rows: Array, seat: int, out: Array) -> None:
        if out.dtype == _FLOAT32 and out.flags.c_contiguous:  # The kernel is compiled for no other kind of array.
            _each_table(self.address, tables, rows, seat, out, *self.data)
        else:
            out[: len(rows), : self.size] = self.batch(tables, rows, seat)
