"""Running a kernel on slices from a thread pool. (OpenMP's `prange` would kill forked children.)"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256
_LEAST_PER_THREAD = 32


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but none of its threads."""
    return ThreadPoolExecutor(workers, "gin-env")


def in_slices(work: Callable[[slice], None], size: int, threads: int) -> None:
    """Call `work` on slices that together cover `size` items."""
    parts = min(threads, size // _LEAST_PER_THREAD)
    if parts <= 1:
        work(slice(None))
        return
    own, *others = (slice(size * part // parts, size * (part + 1) // parts) for part in range(parts))
    futures = [_pool(os.getpid(), threads - 1).submit(work, part) for part in others]
    try:
        work(own)
    finally:
        wait(futures)
    for future in futures:
        future.result()
