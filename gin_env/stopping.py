"""The one way to stop long work: Ctrl-C, SIGTERM, SIGHUP and a closed pipe set one flag, which becomes `Interrupted`.

Inside `stoppable()`, a signal raises at once. Work that must stay whole runs inside `deferred()`, where a signal only
sets the flag, and calls `check()` wherever it can stop. A slow or hung player could keep such work from ever getting
there, so calls to players are `abandonable`.

Python hands signals to the main thread alone, so on another thread these blocks do nothing.
"""

import contextlib
import dataclasses
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

PATIENCE = 2.0
"""Seconds for which stopped work still waits for a player, and for which its cleaning up ignores further signals."""
_REMINDER_SECONDS = 0.1
_HANGUP = getattr(signal, "SIGHUP", None)  # Windows has neither this nor timers.
_HAS_TIMERS = hasattr(signal, "setitimer")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP stopped the work, and what was finished has been kept.

    Attributes:
        signal: The signal's number.
        figures: From an evaluation, the results so far, with the key `interrupted`. None if there are none yet.
        steps: From training, the step from which the run will resume. Otherwise None.
    """

    def __init__(self, signal: int = signal.SIGINT) -> None:
        super().__init__(int(signal))
        self.signal = int(signal)
        self.figures: dict[str, Any] | None = None
        self.steps: int | None = None


@dataclasses.dataclass
class _Stop:
    """The state of the outermost `stoppable` block."""

    restoring: contextlib.ExitStack
    signal: int | None = None
    raised: bool = False
    deferring: bool = False
    in_player: bool = False
    patient_until: float | None = None

    def out_of_patience(self) -> bool:
        return self.patient_until is not None and time.monotonic() >= self.patient_until


_stop: _Stop | None = None


def requested() -> bool:
    """Whether the work has been asked to stop."""
    return _stop is not None and _stop.signal is not None


def request(number: int) -> None:
    """Set the flag, as if signal `number` had come. The work stops at its next `check`."""
    if _stop is not None and _stop.signal is None:
        _stop.signal = number


def check() -> None:
    """Raise `Interrupted` if the work has been asked to stop."""
    if _stop is not None and _stop.signal is not None:
        _stop.raised = True
        _stop.patient_until = time.monotonic() + PATIENCE
        raise Interrupted(_stop.signal)


def check_patiently() -> None:
    """As `check`, but only `PATIENCE` seconds after the signal, for work that is saving what was done."""
    if _stop is not None and _stop.signal is not None:
        _stop.patient_until = _stop.patient_until or time.monotonic() + PATIENCE  # A closed pipe has set none.
        if _stop.out_of_patience():
            check()


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Let Ctrl-C, SIGTERM and SIGHUP raise `Interrupted` here. Inside `deferred`, they stay deferred."""
    global _stop
    if not _in_main_thread():
        yield
        return
    outer = _stop
    with contextlib.ExitStack() as restoring:
        stop = _stop = outer or _Stop(restoring)
        try:
            # An inner block sets the handlers again, since a library such as Ray may have put in its own.
            for number in _stop_signals():
                _handle(number, _receive, restoring)
            yield
            if not stop.raised and not stop.deferring:
                check()
        finally:
            _stop = outer


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Hold a stop back until `check` is called, or else until the block ends."""
    with stoppable():
        if _stop is None or not _in_main_thread():
            yield
            return
        stop, earlier = _stop, _stop.deferring
        try:
            stop.deferring = True
            yield
        finally:
            stop.deferring = earlier


class abandonable:  # A class, since that is several times quicker to enter, and every move may do so.
    """A call to a player, which `Interrupted` may cut short `PATIENCE` seconds after a signal, even if deferred."""

    __slots__ = ("_marked",)

    def __enter__(self) -> None:
        self._marked = _stop if _stop is not None and not _stop.in_player and _in_main_thread() else None
        if self._marked is not None:
            self._marked.in_player = True

    def __exit__(self, *_: object) -> None:
        if self._marked is not None:
            self._marked.in_player = False


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _stop_signals() -> list[int]:
    hangs_up = _HANGUP is not None and signal.getsignal(_HANGUP) != signal.SIG_IGN  # `nohup` asks to go on.
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]


def _handle(number: int, handler: Any, restoring: contextlib.ExitStack) -> None:
    earlier = signal.signal(number, handler)
    restoring.callback(signal.signal, number, signal.SIG_DFL if earlier is None else earlier)


def _receive(number: int, frame: object) -> None:
    """One stop often comes as several signals, as from `timeout` or a closing terminal. They count as one."""
    if _stop is None:
        return
    if _stop.patient_until is not None:
        if _stop.out_of_patience() and (_stop.in_player or not _stop.deferring):
            check()
        return
    request(number)
    _stop.patient_until = time.monotonic() + PATIENCE
    if _HAS_TIMERS:
        _handle(signal.SIGALRM, _remind, _stop.restoring)
        earlier = signal.setitimer(signal.ITIMER_REAL, _REMINDER_SECONDS, _REMINDER_SECONDS)
        _stop.restoring.callback(signal.setitimer, signal.ITIMER_REAL, *earlier)
    if not _stop.deferring:
        check()


def _remind(number: int, frame: object) -> None:
    """A timer's signal wakes a player that is blocked, or that has caught the first `Interrupted` and gone on."""
    if _stop is not None and _stop.in_player and _stop.out_of_patience():
        check()
