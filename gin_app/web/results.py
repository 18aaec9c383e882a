"""The person's matches won, lost and drawn against each opponent, kept in a small file."""

import contextlib
import threading
from pathlib import Path

from gin_app.web.stored import read_stored, write_stored

FORMAT = "gin-results"
VERSION = 1
OUTCOMES = ("won", "lost", "drawn")


class Results:
    """Opponents are named by `Roster.identity`. A damaged file is left alone, and `add` names it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._counts: dict[str, dict[str, int]] = {}
        with contextlib.suppress(OSError, ValueError):
            self._counts = self._read()

    def against(self, opponent: str) -> dict[str, int] | None:
        return self._counts.get(opponent)

    def add(self, opponent: str, outcome: str) -> None:
        with self._lock:
            # Another server may have written to the file since it was read.
            self._counts = self._read()
            self._counts.setdefault(opponent, dict.fromkeys(OUTCOMES, 0))[outcome] += 1
            write_stored(self._path, FORMAT, VERSION, {"opponents": self._counts})

    def _read(self) -> dict[str, dict[str, int]]:
        match read_stored(self._path, FORMAT, VERSION):
            case None:
                return {}
            case {"opponents": dict(counts)} if all(map(_is_tally, counts.values())):
                return counts
        raise ValueError(f"{self._path} is not a file of wins and losses; delete it")


def _is_tally(counts: object) -> bool:
    return isinstance(counts, dict) and all(type(counts.get(outcome)) is int for outcome in OUTCOMES)
