"""Running a kernel on slices from a thread pool. (OpenMP's `prange` would kill forked children.)"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256
_LEAST_PER_THREAD = 32
_MOST_PER_SLICE = 1024
"""Few enough tables that one kernel leaves them in the cache for the next."""


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but none of its threads."""
    return ThreadPoolExecutor(workers, "gin-env")


def in_slices(work: Callable[[slice], None], size: int, threads: int) -> None:
    """Call `work` on slices that together cover `size` items."""
    workers = max(min(threads, size // _LEAST_PER_THREAD), 1)
    parts = workers * -(-size // (workers * _MOST_PER_SLICE))
    if parts <= 1:
        work(slice(None))
        return
    waiting = iter([slice(size * part // parts, size * (part + 1) // parts) for part in range(parts)])

    def drain() -> None:
        for part in waiting:  # Shared, so a thread that starts late or runs slowly does less.
            work(part)

    futures = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(workers - 1)]
    try:
        drain()
    finally:
        wait(futures)
    for future in futures:
        future.result()
