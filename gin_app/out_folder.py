"""The folder for a command's results: `--out`, or else a new one in `runs/`."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from agents.storage import RUNS
from gin_app.flags import user_path
from gin_env import outputs


def add_out_flag(parser: argparse.ArgumentParser, holds: str) -> None:
    parser.add_argument("--out", type=user_path, metavar="DIR", help=f"for {holds} (default: a new folder in runs/)")


def resumed_folder(args: argparse.Namespace) -> Path | None:
    """The folder that `--resume` goes on with, if that flag is given."""
    if args.resume and args.out is None:
        raise ValueError("--resume needs the earlier folder as --out")
    return args.out if args.resume else None


@contextlib.contextmanager
def out_folder(out: Path | None, stem: str) -> Iterator[Path]:
    """`out`, or a new folder whose name begins with `stem`, and which goes again if nothing is written there."""
    if out is not None:
        yield out
        return
    had_runs = RUNS.exists()
    folder = outputs.new_folder(RUNS, stem)
    try:
        yield folder
    finally:
        outputs.remove_if_unused(folder)
        if not had_runs:
            outputs.remove_if_unused(RUNS)
