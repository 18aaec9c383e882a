"""Writing a file so that a crash never damages the earlier one, and reading text however it was saved."""

import contextlib
import io
import json
import os
import uuid
from pathlib import Path
from typing import Any

PARTIAL = ".partial"
"""The ending of a file that is still being written."""


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step. Several processes may do so at once, and the last one wins."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        kept = "; the earlier one is intact" if os.path.isfile(path) else ""  # noqa: PTH113  (it never raises)
        raise OSError(f"cannot write {path}: {error.strerror or error}{kept}") from error


def as_text(raw: "io.BufferedReader[Any]", errors: str = "strict") -> io.TextIOWrapper:
    """A binary file as text with plain newlines: UTF-8, or the UTF-16 that Windows PowerShell writes."""
    return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors)


def read_text(path: Path, limit: int = 1 << 20) -> str:
    """A text file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise OSError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit, {limit >> 20} MB")
    try:
        return as_text(io.BufferedReader(io.BytesIO(data))).read()
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
