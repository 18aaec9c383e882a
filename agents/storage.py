"""Naming results, and writing files so that a crash or a full disk never damages the earlier version."""

import contextlib
import itertools
import os
import time
from pathlib import Path

PARTIAL = ".partial"
RUNS = Path("runs")


def fresh_name(stem: str) -> Path:
    """A folder under `runs` that does not exist yet."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (RUNS / (f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}{PARTIAL}")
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
