"""Matches in play, one file each, so that they outlive a tab and the server.

A file is data alone. Its opponent is only compared with the players on offer, and is never loaded from it.
"""

import contextlib
import dataclasses
import re
from pathlib import Path
from typing import Any

from gin_app.web.stored import read_stored, write_stored
from gin_env import Rules

FORMAT = "gin-saved-match"
VERSION = 1
MAX_SAVED = 100

_KEY = re.compile(r"[\w-]{1,64}", re.ASCII)
_KINDS = {
    **{"rules": dict, "opponent": str, "seed": int, "first": int, "decks": list, "moves": list},
    **{"showing": str, "step": int, "asked": dict},
}


@dataclasses.dataclass(frozen=True)
class SavedMatch:
    """All that it takes to put a person's match back on the table."""

    rules: Rules
    opponent: str
    """From `Roster.identity`."""
    seed: int
    """Shuffles the deals that follow `decks`."""
    first: int
    decks: list[str]
    moves: list[str]
    showing: str
    """One of "table", "result" and "sheet"."""
    step: int
    asked: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The rules, opponent and seed on the command line that it was played under, as far as they were given."""

    def suits(self, asked: dict[str, Any]) -> bool:
        """Whether a command line that asks for these would want this match, rather than a new one."""
        own = {"rules": str(self.rules), "opponent": self.opponent}
        return all(value in (own.get(name), self.asked.get(name)) for name, value in asked.items())


class SavedMatches:
    """A folder of matches, each under the id of its table."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def newest_first(self) -> list[str]:
        times = {}
        for path in self._folder.glob("*.json"):
            with contextlib.suppress(OSError):
                times[path.stem] = path.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    def read(self, key: str) -> SavedMatch | None:
        fields = read_stored(self._path(key), FORMAT, VERSION) if _KEY.fullmatch(key) else None
        if fields is None:
            return None
        if any(type(fields.get(name)) is not kind for name, kind in _KINDS.items()):
            raise ValueError(f"{self._path(key)} is not a saved match")
        fields["rules"] = Rules.from_dict(fields["rules"])
        return SavedMatch(**{name: fields[name] for name in _KINDS})

    def write(self, key: str, match: SavedMatch) -> None:
        """Keep a match. A new one pushes out the oldest beyond `MAX_SAVED`."""
        if not self._path(key).exists():
            for oldest in self.newest_first()[MAX_SAVED - 1 :]:
                self.drop(oldest)
        write_stored(self._path(key), FORMAT, VERSION, vars(match) | {"rules": match.rules.to_dict()})

    def drop(self, key: str) -> None:
        if _KEY.fullmatch(key) and self._path(key).is_file():
            self._path(key).unlink(missing_ok=True)
