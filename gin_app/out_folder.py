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


def require_out_to_resume(args: argparse.Namespace) -> None:
    if args.resume and args.out is None:
        raise ValueError("--resume needs the earlier folder as --out")


@contextlib.contextmanager
def out_folder(out: Path | None, stem: str) -> Iterator[Path]:
    """`out`, or else a new folder whose name begins with `stem`. A new one is removed if nothing is written there."""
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
