"""Ctrl-C and SIGTERM during training: the run stops only where its state is whole."""

import _thread
import contextlib
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType

from agents.evaluation.arena import evaluate
from gin_env.runtime.table_group import TableGroup

PATIENCE = 2.0
"""Seconds for which a stopped run still waits for its opponents and judges."""
_ONLY_PLAYING = (evaluate.__code__, TableGroup.run.__code__)
"""No weights change and no file is written while these run, so they can be left at any moment."""


class Interrupted(Exception):
    """A signal stopped the run, after its state was saved.

    Attributes:
        signal: The signal's number.
        steps: The step from which the run will resume.
    """

    def __init__(self, number: int, steps: int) -> None:
        super().__init__(number, steps)
        self.signal, self.steps = number, steps


class Abandoned(BaseException):
    """Raised into slow play after a signal. It is no `Exception`, so that a player's own handlers let it pass."""


class Signals:
    """Holds signals back, so that a run can stop between updates."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._deadline = 0.0

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self.received is None:
            self.received, self._deadline = number, time.monotonic() + PATIENCE
        playing = frame is not None and any(each.f_code in _ONLY_PLAYING for each, _ in traceback.walk_stack(frame))
        if playing and time.monotonic() >= self._deadline:
            self._deadline = time.monotonic() + PATIENCE  # Time for the players to clean up.
            raise Abandoned

    def _remind(self, done: threading.Event) -> None:
        while not done.wait(0.1):
            if self.received is not None:
                _thread.interrupt_main(signal.Signals(self.received))

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Python hands signals to the main thread alone, so on another this does nothing."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        earlier = {number: signal.signal(number, self._receive) for number in (signal.SIGINT, signal.SIGTERM)}
        done = threading.Event()
        reminder = threading.Thread(target=self._remind, args=[done], name="gin-signals", daemon=True)
        reminder.start()
        try:
            yield
        finally:
            done.set()
            reminder.join()
            for number, handler in earlier.items():
                signal.signal(number, handler)
