"""The open tables, each behind an id."""

import contextlib
import dataclasses
import secrets
import threading
import time
from collections.abc import Callable, Iterator

from gin_app.web.errors import RequestError
from gin_app.web.game import Game
from gin_app.web.spectating import SpectatorTable

MAX_TABLES = 100
IDLE_SECONDS = 3600


@dataclasses.dataclass
class _Entry:
    table: Game | SpectatorTable
    used: float
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def close(self) -> None:
        with self.lock:
            self.table.close()


class Tables:
    """When all are taken, a finished or long idle table makes room. A person's match stays in its file."""

    def __init__(self, limit: int = MAX_TABLES, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit, self._clock = limit, clock
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()

    def get(self, key: str) -> Game | SpectatorTable | None:
        """A table, if it is open. Only `use` gives the right to change it."""
        entry = self._entries.get(key)
        return entry.table if entry else None

    def open(self, table: Game | SpectatorTable, key: str | None = None) -> str:
        """Seat a table under a new id, or under `key` in place of any that has it."""
        with self._lock:
            key = key or secrets.token_urlsafe(16)
            spare = self._entries.get(key)
            if spare is None and len(self._entries) >= self._limit:
                spare = self._make_room()
            self._entries[key] = _Entry(table, self._clock())
        if spare:
            spare.close()
        return key

    def close(self, key: str) -> None:
        with self._lock:
            entry = self._entries.pop(key, None)
        if entry:
            entry.close()

    def close_all(self) -> None:
        """Close every table at once, even one whose player is still thinking."""
        with self._lock:
            entries, self._entries = self._entries, {}
        for entry in entries.values():
            entry.table.close()

    @contextlib.contextmanager
    def use(self, key: str) -> Iterator[Game | SpectatorTable]:
        """A table, for one request at a time."""
        while entry := self._entries.get(key):
            with entry.lock:
                # It may have been closed or replaced while this request waited.
                if self._entries.get(key) is entry:
                    entry.used = self._clock()
                    yield entry.table
                    return
        raise RequestError(404, "this table is no longer open")

    def _make_room(self) -> _Entry:
        now = self._clock()
        spare = {
            key: entry.used
            for key, entry in self._entries.items()
            if now - entry.used >= IDLE_SECONDS or entry.table.finished
        }
        if not spare:
            raise RequestError(503, f"all {self._limit} tables are in use; finish a match, or try again later")
        return self._entries.pop(min(spare, key=spare.__getitem__))
