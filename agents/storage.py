"""Writing files so that a crash or a full disk never damages the earlier version."""

import contextlib
import os
from pathlib import Path

PARTIAL = ".partial"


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
