"""Adding up matches as they finish, so that an evaluation can be stopped at any moment."""

import contextlib
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence

from agents.evaluation.mirror import Played
from agents.evaluation.tally import Tally
from gin_env.game.results import DealResult

_MATCHES_A_WRITE = 128

OnMatch = Callable[[Sequence[DealResult]], None]


class RunningTally:
    """A tally that covers exactly the matches that `on_match` was given, whenever Ctrl-C comes."""

    def __init__(self, on_match: OnMatch | None = None, on_progress: Callable[[int], object] | None = None) -> None:
        self.tally, self._on_match, self._on_progress = Tally(), on_match, on_progress

    def add_all(self, work: Generator[Played, None, None]) -> None:
        with contextlib.closing(work):
            for played in work:
                step = len(played.tables) if self._on_match is None else _MATCHES_A_WRITE
                for start in range(0, len(played.tables), step):
                    self._add(played.part(start, start + step))

    def _add(self, played: Played) -> None:
        if self._on_match is None:
            self.tally += Tally.of(played.tables)
        else:
            with _ctrl_c_put_off():
                for deals in played.matches():
                    self._on_match(deals)
                self.tally += Tally.of(played.tables)
        if self._on_progress is not None:
            self._on_progress(len(played.tables))


@contextlib.contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """The first Ctrl-C or SIGTERM takes effect when the block ends, and a second one at once."""
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if in_main}
    handlers = {each: handler for each, handler in handlers.items() if callable(handler)}
    caught: list[int] = []

    def restore() -> None:
        for each, handler in handlers.items():
            signal.signal(each, handler)

    def put_off(number: int, frame: object) -> None:
        caught.append(number)
        restore()

    try:
        for each in handlers:
            signal.signal(each, put_off)
        yield
    finally:
        restore()
    for number in caught:
        signal.raise_signal(number)
