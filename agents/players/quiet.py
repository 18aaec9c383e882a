"""Keeping what players print out of an output that a program reads."""

import contextlib
import os
import sys
from collections.abc import Iterator

_STDOUT, _STDERR = 1, 2


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[int]:
    """Send all standard output to standard error, a C library's or a child process's too.

    Gives a descriptor that still leads to the real standard output.
    """
    original = sys.stdout
    original.flush()
    kept = os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        with contextlib.redirect_stdout(sys.stderr):
            yield kept
    finally:
        original.flush()
        os.dup2(kept, _STDOUT)
        os.close(kept)
