"""What the commands that play many matches share: a progress bar, a clean output, and an orderly stop."""

import contextlib
import json
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tqdm import tqdm

from agents.evaluation.arena import Interrupted
from agents.players.quiet import prints_to_stderr


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Let SIGTERM act as Ctrl-C does, so that results are kept and programs are ended."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        yield


@contextlib.contextmanager
def long_run(total: int, quiet: bool) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar of `total` matches. With `quiet`, all prints go to standard error."""
    with stoppable(), contextlib.ExitStack() as stack:
        if quiet:
            stack.enter_context(prints_to_stderr())
        yield stack.enter_context(tqdm(total=total, unit=" matches", delay=2, leave=False, disable=None)).update


def print_figures(play: Callable[[], dict[str, Any]], as_text: Callable[[dict[str, Any]], str], as_json: bool) -> None:
    """Print what `play` returns, or the figures so far if it is interrupted."""
    show = json.dumps if as_json else as_text
    try:
        figures = play()
    except Interrupted as stop:
        print(show(stop.figures), flush=True)
        raise
    print(show(figures))
