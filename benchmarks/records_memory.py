"""Peak memory and speed of writing and verifying records, at two sizes.

    python benchmarks/records_memory.py [--deals 10000 100000]

Each figure comes from a process of its own. The script fails unless memory stays flat.
"""

import argparse
import itertools
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import agents
from gin_env import Match, Rules
from gin_env.records import Record, RecordWriter, read_records

RULES = Rules.preset("five_deals")
DISTINCT_MATCHES = 50
ALLOWED_GROWTH = 1.05


def play(seed: int) -> Record:
    match, player = Match(RULES, seed=seed), agents.load("heuristic", rules=RULES, seed=seed)
    while (seat := match.to_move) is not None:
        match.play(player.act(match.view(seat)))
    return Record.of(RULES, ("heuristic", "heuristic"), match.deals)


def write(path: Path, deals: int) -> tuple[int, float]:
    """A few matches go round and round, so that only the writer is timed."""
    records = itertools.cycle([play(seed) for seed in range(DISTINCT_MATCHES)])
    written, start = 0, time.process_time()
    with RecordWriter(path) as writer:
        while written < deals:
            record = next(records)
            writer.write_match(record.rules, record.players, record.deals)
            written += len(record.deals)
    return written, time.process_time() - start


def verify(path: Path, deals: int) -> tuple[int, float]:
    next(read_records(path))
    start = time.process_time()
    return sum(len(record.deals) for record in read_records(path)), time.process_time() - start


def measure(job: Callable[[Path, int], tuple[int, float]], path: Path, deals: int) -> tuple[int, float, float]:
    """Deals done, seconds of processor time, and the process's peak resident megabytes."""
    done, seconds = job(path, deals)
    unit = 1 if sys.platform == "darwin" else 1024
    return done, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--deals", type=int, nargs=2, default=[10_000, 100_000])
    sizes = sorted(parser.parse_args().deals)

    print(f"{'Work':<8}{'Deals':>9}{'File MB':>9}{'Peak MB':>9}{'Deals/s':>9}")
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, spawn.Pool(1, maxtasksperchild=1) as pool:
        # Compiling takes memory of its own, so a throwaway run fills the cache first.
        for job in (write, verify):
            pool.apply(measure, (job, Path(folder, "warm.jsonl"), 1))
        for job in (write, verify):
            peaks = []
            for index, deals in enumerate(sizes):
                path = Path(folder, f"{index}.jsonl")
                done, seconds, peak = pool.apply(measure, (job, path, deals))
                size = path.stat().st_size / 1e6
                print(f"{job.__name__:<8}{done:>9,}{size:>9.1f}{peak:>9.1f}{done / seconds:>9,.0f}", flush=True)
                peaks.append(peak)
            if peaks[1] > peaks[0] * ALLOWED_GROWTH:
                sys.exit(f"memory grew from {peaks[0]:.0f} MB to {peaks[1]:.0f} MB")


if __name__ == "__main__":
    main()
