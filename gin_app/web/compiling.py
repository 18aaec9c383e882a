"""Knows when Numba is compiling, so that the page can explain a long wait."""

import math
import time

from numba.core import event

_PAUSE = 2.0
"""Seconds between two kernels of one spell of compiling."""


class _Listener(event.Listener):
    """Numba compiles one function at a time, under its own lock, so these calls never overlap."""

    depth = 0
    ended = -math.inf

    def on_start(self, event: event.Event) -> None:
        self.depth += 1

    def on_end(self, event: event.Event) -> None:
        self.depth, self.ended = self.depth - 1, time.monotonic()


_listener = _Listener()
event.register("numba:compile", _listener)


def is_compiling() -> bool:
    return _listener.depth > 0 or time.monotonic() - _listener.ended < _PAUSE
