"""Writes a `.npz` file a few rows at a time, without knowing how many will come.

An array's header holds its length, and stands before its rows. Here the header is never compressed and always has
the same size, so it can be corrected in place once the last row has been written.
"""

import contextlib
import io
import itertools
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from isal import isal_zlib

from gin_env.compiled.jit import Array

_RAW_DEFLATE = -zlib.MAX_WBITS


class _Column:
    """One array, whose bytes go to `file` as they are to stand in the archive."""

    def __init__(self, file: IO[bytes], like: Array, compress: bool) -> None:
        self._file = file
        self._dtype, self._row_shape = like.dtype, like.shape[1:]
        self._deflater = isal_zlib.compressobj(1, wbits=_RAW_DEFLATE) if compress else None
        self._rows = self._size = self._crc = 0
        file.write(self._as_stored(self._header()))

    def add(self, rows: Array) -> None:
        self._file.write(rows.data if self._deflater is None else self._deflater.compress(rows.data))
        self._rows += len(rows)
        self._size += rows.nbytes
        self._crc = isal_zlib.crc32(rows.data, self._crc)

    def end(self) -> None:
        if self._deflater is not None:
            self._file.write(self._deflater.flush())

    def correct(self, file: BinaryIO, member: zipfile.ZipInfo) -> None:
        """Rewrite the member's zip header and the array's header. `zipfile` took the member for uncompressed bytes."""
        header = self._header()
        member.compress_type = zipfile.ZIP_STORED if self._deflater is None else zipfile.ZIP_DEFLATED
        member.file_size = len(header) + self._size
        member.CRC = isal_zlib.crc32_combine(zlib.crc32(header), self._crc, self._size)
        file.seek(member.header_offset)
        file.write(member.FileHeader(zip64=True) + self._as_stored(header))

    def _header(self) -> bytes:
        """NumPy leaves room in it for any number of rows."""
        header, shape = io.BytesIO(), (self._rows, *self._row_shape)
        fields = {"descr": np.lib.format.dtype_to_descr(self._dtype), "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        return header.getvalue()

    def _as_stored(self, header: bytes) -> bytes:
        if self._deflater is None:
            return header
        verbatim = zlib.compressobj(zlib.Z_NO_COMPRESSION, wbits=_RAW_DEFLATE)
        return verbatim.compress(header) + verbatim.flush(zlib.Z_SYNC_FLUSH)  # The rows continue this stream.


def write_npz(
    file: BinaryIO, whole: Mapping[str, Any], names: Sequence[str], parts: Iterator[Sequence[Array]], compress: bool
) -> None:
    """Write the values in `whole`, and an array for each of `names`. Each part holds some rows of every one.

    An archive takes one member at a time, so the first array goes straight in while the rest wait on disk.
    """
    with zipfile.ZipFile(file, "w") as archive, contextlib.ExitStack() as stack:
        for name, value in whole.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)

        members = [zipfile.ZipInfo(f"{name}.npy") for name in names]
        waiting = [stack.enter_context(tempfile.TemporaryFile(dir=Path(file.name).parent)) for _ in names[1:]]
        with archive.open(members[0], "w", force_zip64=True) as first:
            columns = _write_columns([first, *waiting], parts, compress)
        for info, spool in zip(members[1:], waiting, strict=True):
            spool.seek(0)
            with archive.open(info, "w", force_zip64=True) as member:
                shutil.copyfileobj(spool, member)

        for column, info in zip(columns, members, strict=True):
            column.correct(file, info)


def _write_columns(files: Sequence[IO[bytes]], parts: Iterator[Sequence[Array]], compress: bool) -> list[_Column]:
    first = next(parts)
    columns = [_Column(file, like, compress) for file, like in zip(files, first, strict=True)]
    for part in itertools.chain([first], parts):
        for column, rows in zip(columns, part, strict=True):
            column.add(rows)
    for column in columns:
        column.end()
    return columns
