"""Reads a record file one match at a time, verifying each."""

import io
import itertools
import os
from collections.abc import Iterator
from typing import TypeAlias

from gin_env.checks import brief, whole_number
from gin_env.files import as_text, binary_kind, decoding_fault, fixed_path
from gin_env.records.format import MAX_LINE, Record, from_line

Source: TypeAlias = str | os.PathLike[str] | bytes
"""A file's path, or its contents."""


class RecordError(ValueError):
    """A record file is damaged. The message names the file, the line and the cause.

    Attributes:
        line: The line's number from 1, or None where the whole file is at fault.
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def read_records(source: Source) -> Iterator[Record]:
    """Every match in a file. A damaged line raises `RecordError` once the matches before it are out."""
    for number, line in _lines(source):
        yield _verified(source, number, line)


def read_record(source: Source, match: int) -> Record:
    """One match, counted from 1. Those before it are skipped without being verified."""
    match, count = whole_number("match", match, 1, 10**12), 0
    for count, (number, line) in enumerate(_lines(source), 1):
        if count == match:
            return _verified(source, number, line)
    raise ValueError(f"there is no match {match:,}: {_name(source)} holds {count:,}")


def _name(source: Source) -> str:
    return "the record" if isinstance(source, bytes) else os.fspath(source)


def _damaged(source: Source, number: int, cause: object) -> RecordError:
    return RecordError(f"{_name(source)}, line {number}: {cause}", number)


def _verified(source: Source, number: int, line: str) -> Record:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise _damaged(source, number, "not UTF-8 text; save the file as UTF-8") from None
    try:
        return from_line(line)
    except (ValueError, TypeError) as error:
        raise _damaged(source, number, error) from None


def _open(source: Source) -> io.TextIOWrapper:
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(f"a record is given by its path or its bytes, not {brief(source)}")
    raw = io.BufferedReader(io.BytesIO(source)) if isinstance(source, bytes) else fixed_path(source).open("rb")
    if kind := binary_kind(raw.peek()):
        raw.close()
        remedy = "; unpack it first" if kind == "compressed" else ", not a match record"
        raise RecordError(f"{_name(source)} is {kind}{remedy}")
    # Bad bytes are let through here so that the error can name their line.
    return as_text(raw, errors="surrogateescape")


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    empty = True
    with _open(source) as file:
        for number in itertools.count(1):
            try:
                line = file.readline(MAX_LINE + 1)
            except UnicodeDecodeError as error:
                raise _damaged(source, number, decoding_fault(error)) from None
            if not line:
                break
            if len(line) > MAX_LINE and not line.endswith("\n"):
                raise _damaged(source, number, f"longer than the limit of {MAX_LINE:,} characters")
            # Files joined end to end have a byte-order mark wherever one of them began.
            if text := line.lstrip("\ufeff").strip():
                empty = False
                yield number, text
    if empty:
        raise RecordError(f"{_name(source)} holds no matches")
