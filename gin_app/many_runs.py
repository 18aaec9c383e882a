"""What `sweep` and `benchmark` share: the flags that say where their runs train, and their lines of progress."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agents.players.quiet import prints_to_stderr
from gin_app.out_folder import add_out_flag, out_folder


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_out_flag(parser, "the run folders")
    parser.add_argument("--resume", action="store_true", help="go on with the work in --out")
    parser.add_argument("--jobs", type=int, metavar="N", help="the most runs at a time (default: as many as fit)")
    parser.add_argument(
        "--ray", action=argparse.BooleanOptionalAction, help="by default, Ray is used for a cluster and for GPUs"
    )
    parser.add_argument("--address", help="a Ray cluster's HOST:PORT, or auto (default: this machine)")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Sweep.run` and `Benchmark.run`."""
    options = {name: getattr(args, name) for name in ("resume", "jobs", "ray", "address")}
    return options | {"on_checkpoint": _show_progress}


@contextlib.contextmanager
def working_folder(args: argparse.Namespace, stem: str, command: Sequence[str], plan: str) -> Iterator[Path]:
    """The folder for the runs. If the work ends early, say how `command` resumes it."""
    # Whatever Ray or the user's code prints must not spoil the JSON.
    with out_folder(args.out, stem) as out, prints_to_stderr():
        try:
            yield out
        except KeyboardInterrupt:
            if (out / plan).exists():
                again = ["gin-rummy", *command, "--out", str(out), "--resume", *["--json"] * args.json]
                again += [f"--{name}={getattr(args, name)}" for name in ("jobs", "address") if getattr(args, name)]
                again += {True: ["--ray"], False: ["--no-ray"], None: []}[args.ray]
                print(f"Each run's last checkpoint is in {out}. To go on:\n  {shlex.join(again)}", file=sys.stderr)
            raise


def _show_progress(run: Path) -> None:
    from agents.training.folder import EVALUATION, read_metrics

    if (run / EVALUATION).exists():
        print(f"{run.name}: finished", file=sys.stderr)
    elif metrics := read_metrics(run):
        print(f"{run.name}: {metrics['steps'][-1]:,.0f} steps, wins {metrics['win_rate'][-1]:.1%}", file=sys.stderr)
