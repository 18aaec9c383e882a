"""Stored results: where they go, and the versions of their formats."""

import itertools
import os
import tempfile
import time
from pathlib import Path

from gin_env.checks import brief
from gin_env.moved import keep_old_names

RUNS = Path("runs")


def fresh_name(stem: str) -> Path:
    """A folder under `runs` that does not exist yet."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (RUNS / (f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def make_writable_folder(folder: Path) -> None:
    """Fail before the work is done, rather than when its results are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(f"cannot write to the folder {folder}: {reason}") from None


def require_format(kind: str, version: object, known: int) -> None:
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1:
        raise ValueError(f"{kind} format must be a number from 1, without quotes, not {brief(version)}")
    if version != known:
        raise ValueError(f"{kind} format {brief(version)} needs a newer gin-env; this one reads format {known}")


keep_old_names(__name__)
