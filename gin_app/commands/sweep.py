"""Train every setting of a sweep file with every seed, through Ray Tune."""

import argparse
import contextlib
import csv
import json
import shlex
import sys
from pathlib import Path

from agents.cluster import require_ray
from agents.storage import fresh_name
from gin_app.reports.sweep_table import sweep_csv, sweep_text
from gin_env.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="a sweep file, such as configs/sweep.toml")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the run folders (default: a new one in runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with the sweep in --out")
    parser.add_argument("--address", help="a Ray cluster's HOST:PORT, or auto (default: a local Ray)")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")


def run(args: argparse.Namespace) -> None:
    require_ray("gin-rummy sweep")
    if args.resume and args.out is None:
        raise ValueError("--resume needs the sweep's folder as --out")
    from agents.sweep.run import PLAN, Sweep

    out = fresh_name(args.config.stem) if args.out is None else args.out.expanduser()
    sweep = Sweep(args.config, out if args.resume else None)
    again = ["gin-rummy", "sweep", str(args.config), "--out", str(out), "--resume"]
    again += ["--address", args.address] if args.address else []
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Whatever Ray prints must not spoil the JSON.
            summary = sweep.run(out, args.address, args.resume, _show_progress)
    except (KeyboardInterrupt, SystemExit):  # Ray turns SIGTERM into an exit.
        if (out / PLAN).exists():
            print(f"Each run's last checkpoint is in {out}. To go on:\n  {shlex.join(again)}", file=sys.stderr)
        raise

    text = sweep_text(summary)
    print(json.dumps(summary) if args.json else text, flush=True)
    write_atomically(out / "summary.txt", f"{text}\n".encode())
    write_atomically(out / "summary.csv", sweep_csv(summary))
    print(f"\nThe run folders and the summary are in {out}", file=sys.stderr)
    if failed := [each for setting in summary["settings"] for each in setting["runs"] if each["error"]]:
        first = failed[0]
        raise ValueError(f"{len(failed)} of {len(sweep.trials)} trials failed; {first['run']}: {first['error']}")


def _show_progress(folder: Path) -> None:
    from agents.training.folder import EVALUATION

    if (folder / EVALUATION).exists():
        print(f"{folder.name}: finished", file=sys.stderr)
    elif (metrics := folder / "metrics.csv").exists():
        *_, row = csv.DictReader(metrics.read_text().splitlines())
        print(f"{folder.name}: {float(row['steps']):,.0f} steps, wins {float(row['win_rate']):.1%}", file=sys.stderr)
