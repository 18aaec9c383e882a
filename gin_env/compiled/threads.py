"""Running a kernel on slices from a thread pool. (OpenMP's `prange` would kill forked children.)"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256
_LEAST_PER_THREAD = 32
_SMALLEST_SLICE, _LARGEST_SLICE = 128, 2048


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but none of its threads."""
    return ThreadPoolExecutor(workers, "gin-env")


def _slices(size: int, workers: int) -> list[slice]:
    """They shrink towards the end, so that the threads finish together."""
    slices, start = [], 0
    while start < size:
        length = min(max((size - start) // (2 * workers), _SMALLEST_SLICE), _LARGEST_SLICE, -(-size // workers))
        slices.append(slice(start, start + length))
        start += length
    return slices


def in_slices(work: Callable[[slice], None], size: int, threads: int) -> None:
    """Call `work` on slices that together cover `size` items."""
    workers = min(threads, size // _LEAST_PER_THREAD)
    if workers <= 1:
        work(slice(0, size))
        return
    waiting = iter(_slices(size, workers))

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
