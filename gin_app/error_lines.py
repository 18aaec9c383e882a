"""The one line that a command prints for an error."""

import re

from gin_env.checks import printable
from gin_env.players.faults import blame_of, users_frame

_LONGEST = 4000
_NO_MEMORY = re.compile(
    "can't allocate memory|not enough memory|out of memory|bad_alloc|failed to map segment|can't start new thread",
    re.IGNORECASE,
)
"""How Torch, C++, the loader of libraries and Python's threads say so, in errors of other types than MemoryError."""


def one_line(error: BaseException) -> str | None:
    """The cause of an error. None for an exit, and for a fault in the user's own code, which needs its traceback."""
    message = blame_of(error) or _cause(error)
    if message is None:
        return None
    line = printable(" ".join(message.split()))
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST // 2]} ... {line[-_LONGEST // 2 :]}"


def _cause(error: BaseException) -> str | None:
    in_other_words = isinstance(error, RuntimeError | ImportError) and _NO_MEMORY.search(str(error))
    if isinstance(error, MemoryError) or in_other_words:
        detail = f" ({error})" if str(error) else ""
        return f"out of memory{detail}. Use smaller settings, or a machine with more memory"
    if isinstance(error, RuntimeError) and "determine home directory" in str(error):
        return "a path begins with ~ and the name of a user, but there is no such user"
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error) or type(error).__name__
    if isinstance(error, SystemExit) or users_frame(error) is not None:
        return None
    return f"{type(error).__name__}: {error} (set GIN_DEBUG=1 to see where)"
