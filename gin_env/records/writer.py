"""Writes matches to a new record file as they finish."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from gin_env.checks import brief
from gin_env.files import fixed_path
from gin_env.game.results import DealResult
from gin_env.records.format import Record, to_line, verify_line
from gin_env.rules import RulesLike


class RecordWriter:
    """A record file being written. It never replaces a file, and leaves none if no match was written.

    Each match is verified as a reader will verify it. One that fails raises ValueError, and nothing is written.

    Args:
        path: A file that does not exist yet. Its folder is made if need be.

    Attributes:
        matches: How many have been written.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.matches = 0
        self._absolute_path = fixed_path(path)
        self._absolute_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Unbuffered, so that a killed process loses no match that it had written.
            self._file = self._absolute_path.open("xb", buffering=0)
        except FileExistsError:
            raise FileExistsError(f"{self.path} already exists; choose another name for the record") from None

    def write_match(
        self, rules: RulesLike, players: Sequence[str], deals: Iterable[DealResult], forfeit: int | None = None
    ) -> None:
        """Append a match, finished or not, given its finished deals and the players' names by seat.

        `forfeit` is the seat that forfeited the match, if one did.
        """
        self.write(Record.of(rules, players, deals, forfeit))

    def write(self, record: Record) -> None:
        """Append a record, such as one read from another file."""
        if self._file.closed:
            raise ValueError(f"the record {self.path} is closed")
        if not isinstance(record, Record):
            raise TypeError(f"write takes a Record, not {brief(record)}; write_match takes deals")
        line = to_line(record)
        try:
            verify_line(line)
        except (ValueError, TypeError) as error:
            raise ValueError(f"these deals make no match under {record.rules}: {error}") from None
        unwritten, end = memoryview(line.encode()), self._file.tell()
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            # Half a line would make the whole file read as damaged.
            with contextlib.suppress(OSError):
                self._file.truncate(self._file.seek(end))
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self.matches += 1

    def close(self) -> None:
        """Close the file, and remove it if it is empty."""
        if self._file.closed:
            return
        with self._file:
            own = os.fstat(self._file.fileno())
        if own.st_size:  # A forked process may have written to it too.
            return
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(own, self._absolute_path.stat()):  # Another file may have its name now.
                self._absolute_path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
