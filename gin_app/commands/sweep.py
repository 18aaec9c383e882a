"""Train every setting of a sweep file with every seed, and compare the settings."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from gin_app.flags import user_path
from gin_app.many_runs import add_run_arguments, run_options, working_folder
from gin_app.out_folder import require_out_to_resume
from gin_app.reports.sweep_table import sweep_csv, sweep_text
from gin_env import outputs, stopping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=user_path, help="a sweep file, such as configs/sweep.toml")
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from agents.sweep.sweep import PLAN, Sweep

    require_out_to_resume(args)
    sweep = Sweep(args.config, args.out if args.resume else None)
    try:
        with working_folder(args, args.config.stem, ["sweep", str(args.config)], PLAN) as out:
            summary = sweep.run(out, **run_options(args))
    except stopping.Interrupted as stop:
        if stop.figures is not None:
            _show(stop.figures, out, args.json)
        raise
    _show(summary, out, args.json)
    print(f"\nThe run folders and the summary are in {out}", file=sys.stderr)
    if failed := [each for setting in summary["settings"] for each in setting["runs"] if each["error"]]:
        first = failed[0]
        raise ValueError(f"{len(failed)} of {len(sweep.trials)} trials failed; {first['run']}: {first['error']}")


def _show(summary: dict[str, Any], out: Path, as_json: bool) -> None:
    text = sweep_text(summary)
    with stopping.deferred():
        outputs.write_derived(out / "summary.txt", f"{text}\n".encode())
        outputs.write_derived(out / "summary.csv", sweep_csv(summary))
        print(json.dumps(summary) if as_json else text, flush=True)
