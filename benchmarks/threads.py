"""Two threads against one, in many short alternating turns, so that a machine's changes of speed cancel."""

import functools
import statistics
import time
from collections.abc import Callable

from workloads import arena, training, vector

TURNS = 9
WORK: dict[str, Callable[..., float]] = {
    "Arena, `simple` against `simple`": functools.partial(arena, "simple", 20_480),
    "Arena, `pretrained` against `simple`": functools.partial(arena, "pretrained", 2048),
    "10,240 tables, `planes`": functools.partial(vector, 0.5, "planes", 10_240),
    "10,240 tables, `features`": functools.partial(vector, 0.5, "features", 10_240),
    "The default run": functools.partial(training, 131_072, "five_deals"),
}


def main() -> None:
    print("| Work | Median speed-up | Least to most |\n|---|--:|--:|")
    for name, rate in WORK.items():
        on_wall = functools.partial(rate, clock=time.perf_counter)
        ratios = [on_wall(threads=2) / on_wall(threads=1) for _ in range(TURNS + 1)][1:]  # The first may compile.
        print(f"| {name} | {statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} |", flush=True)


if __name__ == "__main__":
    main()
