"""A child process's standard error, passed on to ours at a limited rate."""

import sys
import time

from gin_env.checks import printable

LINES_AT_ONCE = 1000
LINES_A_SECOND = 100
LINE_BYTES = 500
"""A longer line is shown by its two ends."""
_KEPT_BYTES = 1500


class ErrorOutput:
    """Shows each line as it comes, and keeps the last few for an error message."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._latest = b""
        self._allowance = float(LINES_AT_ONCE)
        self._allowed_at = time.monotonic()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        self._latest = (self._latest + data)[-_KEPT_BYTES:]
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = _shortened(unfinished)

        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._allowed_at) * LINES_A_SECOND, LINES_AT_ONCE)
        self._allowed_at = now
        shown = lines[: int(self._allowance)]
        self._allowance -= len(shown)
        if shown:
            self._report_left_out()
            _show("\n".join(_printable(_shortened(line)) for line in shown))
        self._left_out += len(lines) - len(shown)

    def finish(self) -> None:
        """The process has ended."""
        if self._unfinished:
            self.add(b"\n")
        self._report_left_out()

    def last_lines(self) -> str:
        """The end of the output, on one line."""
        lines = (_printable(line).strip() for line in self._latest.splitlines())
        return " | ".join(filter(None, lines))

    def _report_left_out(self) -> None:
        if self._left_out:
            _show(f"[{self._left_out:,} of the bot's lines left out: the limit is {LINES_A_SECOND} a second]")
        self._left_out = 0


def _shortened(line: bytes) -> bytes:
    half = LINE_BYTES // 2
    return line if len(line) <= LINE_BYTES else line[:half] + b"..." + line[-half:]


def _printable(line: bytes) -> str:
    return printable(line.decode(errors="replace").rstrip().expandtabs(4))


def _show(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
