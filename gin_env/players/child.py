"""A child process that is asked in lines and answers in lines, and that can neither block its parent nor outlive it."""

import collections
import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO

MAX_LINE = 65_536
"""The most bytes in an answer."""
_ERROR_BYTES = 1500


class Child:
    """Each pipe has a thread of its own, because a pipe has no timeout that works on every system."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        # In a session of its own, Ctrl-C passes it by, and whatever it starts can be ended with it.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        self.parent = os.getpid()
        self.unasked: bytes | None = None
        """The first line that it wrote when no answer was due."""
        self._asked = 0
        self._questions: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._errors: collections.deque[bytes] = collections.deque(maxlen=_ERROR_BYTES)
        self._threads = [
            threading.Thread(target=work, args=(stream,), daemon=True)
            for work, stream in (
                (self._write, self._process.stdin),
                (self._read, self._process.stdout),
                (self._read_errors, self._process.stderr),
            )
        ]
        for thread in self._threads:
            thread.start()

    def _write(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:  # If it has died, the reader finds out.
            for line in iter(self._questions.get, None):
                stream.write(line)
                if self._questions.empty():
                    stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        answered = 0
        with stream:
            while line := stream.readline(MAX_LINE):
                if line.isspace():
                    continue
                answered += 1
                if answered > self._asked:
                    self.unasked = line
                    break
                self._answers.put(line)
        self._answers.put(b"")

    def _read_errors(self, stream: IO[bytes]) -> None:
        with stream:
            while part := os.read(stream.fileno(), MAX_LINE):
                self._errors.append(part[-_ERROR_BYTES:])

    def send(self, line: str, needs_answer: bool) -> None:
        self._asked += needs_answer
        self._questions.put(f"{line}\n".encode())

    def answer(self, seconds: float) -> bytes | None:
        """The next line; empty if there will be no more, and None if none comes in time."""
        try:
            return self._answers.get(timeout=seconds)
        except queue.Empty:
            return None

    def stop(self, patience: float) -> int | None:
        """End its input, and kill it after this many seconds. Returns its exit status, if it ended by itself."""
        if self.parent != os.getpid():  # A fork copied this object, but the child is not the copy's to end.
            return None
        self._questions.put(None)
        try:
            return self._process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            for thread in self._threads:
                if thread is not threading.current_thread():  # Any thread may collect the garbage.
                    thread.join(0.5)

    def last_errors(self) -> str:
        """The end of its standard error, with nothing in it that a terminal would obey."""
        text = b"".join(list(self._errors))[-_ERROR_BYTES:].decode(errors="replace")
        lines = (line.expandtabs(4).strip() for line in text.splitlines())
        return " | ".join("".join(c if c.isprintable() else "?" for c in line) for line in lines if line)
