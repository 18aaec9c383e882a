"""Writing a file so that a crash never damages the earlier one, and reading text however it was saved."""

import contextlib
import io
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

PARTIAL = ".partial"
"""The ending of a file that is still being written."""

_SIGNATURES = {
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"%PDF-": "a PDF document",
    **dict.fromkeys((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh"), "compressed"),
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_START = 256


def fixed_path(path: str | os.PathLike[str]) -> Path:
    """A user's path made absolute, with `~` expanded. Their code may change the working folder during long work."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111  (it copes with an unknown user)


def short_path(path: Path) -> Path:
    """An absolute path made relative if it is in the working folder, so that published results name no home folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@contextlib.contextmanager
def drafting(path: Path, publish: Callable[[Path], object]) -> Iterator[BinaryIO]:
    """A hidden file beside `path`. If the block ends well, `publish` is given it to rename. Otherwise it is removed."""
    partial = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        publish(partial)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which replaces `path` in one step if the block ends well, and is removed if not."""
    try:
        with drafting(path, lambda partial: partial.replace(path)) as file:
            yield file
    except OSError as error:
        kept = "; the earlier one is intact" if os.path.isfile(path) else ""  # noqa: PTH113  (it never raises)
        raise OSError(f"cannot write {path}: {error.strerror or error}{kept}") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step. Several processes may do so at once, and the last one wins."""
    with replacing(path) as file:
        file.write(data)


def as_text(raw: "io.BufferedReader[Any]", errors: str = "strict") -> io.TextIOWrapper:
    """A binary file as text with plain newlines: UTF-8, or the UTF-16 that Windows PowerShell writes."""
    return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors)


def binary_kind(start: bytes) -> str | None:
    """For an error message: what a file that begins so is, such as "a PNG picture", or None if it may be text."""
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    text = as_text(io.BufferedReader(io.BytesIO(start[:_START])), "replace").read()
    return "a binary file" if _CONTROL.search(text) else None


def decoding_fault(error: UnicodeDecodeError) -> str:
    """For an error message: why `as_text` could not read on."""
    if error.encoding == "utf-8":
        return "not UTF-8 text; save it as UTF-8"
    return f"{error.encoding[:6].upper()} text that is cut short or damaged"


def read_text(path: Path, limit: int = 1 << 20) -> str:
    """A text file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise OSError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        size = f"{limit >> 20} MB" if limit >> 20 else f"{limit:,} bytes"
        raise ValueError(f"{path} is larger than the limit, {size}")
    if kind := binary_kind(data):
        raise ValueError(f"{path} is {kind}, not a text file")
    try:
        return as_text(io.BufferedReader(io.BytesIO(data))).read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is {decoding_fault(error)}") from None
