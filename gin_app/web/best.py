"""The person's best score under each preset, kept in a small file."""

import os
import threading
from pathlib import Path

from gin_app.web.stored import read_stored, write_stored

FORMAT = "gin-best"
VERSION = 1


def default_path() -> Path:
    try:
        return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "gin-env/best.json"
    except RuntimeError:
        raise ValueError("there is no home folder to keep the scores in; set HOME, or give --scores FILE") from None


class BestScores:
    """The highest total in a finished match, by the printed form of its rules."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._scores = self._read()
        self._lock = threading.Lock()

    @property
    def folder(self) -> Path:
        """Where the table keeps its other files: `best-saved` beside `best.json`."""
        return self._path.with_name(f"{self._path.stem}-saved")

    def get(self, preset: str) -> int | None:
        return self._scores.get(preset)

    def submit(self, preset: str, score: int) -> None:
        """Count a finished match. If the file cannot be written this raises, but `get` still knows."""
        with self._lock:
            self._merge({preset: score})
            # Another server may have written to the file since it was read.
            self._merge(self._read())
            write_stored(self._path, FORMAT, VERSION, {"best": self._scores})

    def _merge(self, scores: dict[str, int]) -> None:
        for preset, score in scores.items():
            self._scores[preset] = max(score, self._scores.get(preset, score))

    def _read(self) -> dict[str, int]:
        match read_stored(self._path, FORMAT, VERSION):
            case None:
                return {}
            case {"best": dict(scores)} if all(type(score) is int for score in scores.values()):
                return scores
        raise ValueError(f"{self._path} is not a best-score file; delete it, or name another with --scores")
