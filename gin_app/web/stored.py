"""The small JSON files that the table keeps, each of which names its format and version."""

import json
from pathlib import Path
from typing import Any

from gin_env.files import read_text, write_atomically
from gin_env.records.format import MAX_LINE

_LARGEST = 2 * MAX_LINE
"""A saved match holds no more than its record does, and the moves of the deal in progress."""


def read_stored(path: Path, name: str, version: int) -> dict[str, Any] | None:
    """A file's fields. There are none if it is of another format, and it is None if there is no file."""
    if not path.exists():
        return None
    try:
        fields = json.loads(read_text(path, _LARGEST))
    except (ValueError, RecursionError):
        return {}
    if not isinstance(fields, dict) or fields.get("format") != name or not isinstance(fields.get("version"), int):
        return {}
    if not 1 <= fields["version"] <= version:
        raise ValueError(f"{path} has version {fields['version']}; this gin-env reads up to version {version}")
    return fields


def write_stored(path: Path, name: str, version: int, fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f"{json.dumps({'format': name, 'version': version, **fields})}\n".encode())
