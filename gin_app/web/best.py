"""The person's best score under each preset, kept in a small file."""

import json
import os
import threading
from pathlib import Path

from gin_env.files import write_atomically

FORMAT = "gin-best"
VERSION = 1


def default_path() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "gin-env/best.json"


class BestScores:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._scores = self._read()
        self._lock = threading.Lock()

    def get(self, preset: str) -> int | None:
        return self._scores.get(preset)

    def submit(self, preset: str, score: int) -> None:
        """Count a finished match. If the file cannot be written this raises, but `get` still knows."""
        with self._lock:
            self._merge({preset: score})
            # Another server may have written to the file since it was read.
            self._merge(self._read())
            self._write()

    def _merge(self, scores: dict[str, int]) -> None:
        for preset, score in scores.items():
            self._scores[preset] = max(score, self._scores.get(preset, score))

    def _read(self) -> dict[str, int]:
        try:
            fields = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError):
            fields = None
        match fields:
            case {"format": str(name), "version": int(version), "best": dict(scores)} if name == FORMAT:
                if version != VERSION:
                    raise ValueError(f"{self._path} has version {version}; this gin-env reads version {VERSION}")
                if all(type(score) is int for score in scores.values()):
                    return scores
        raise ValueError(f"{self._path} is not a best-score file; delete it, or name another with --scores")

    def _write(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        fields = {"format": FORMAT, "version": VERSION, "best": self._scores}
        write_atomically(self._path, f"{json.dumps(fields)}\n".encode())
