"""What a command that trains says when a signal stops it."""

import contextlib
import shlex
import sys
from collections.abc import Iterator, Sequence


@contextlib.contextmanager
def saying_how_to_resume(arguments: Sequence[str]) -> Iterator[None]:
    from agents.training import Interrupted

    try:
        yield
    except Interrupted as stop:
        print(f"Saved at step {stop.steps:,}. To go on:\n  {shlex.join(['gin-rummy', *arguments])}", file=sys.stderr)
        raise SystemExit(128 + stop.signal) from None
