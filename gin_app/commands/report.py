"""Draw the learning curves of runs, sweeps or benchmarks, and tabulate their means across seeds."""

import argparse
import sys

from gin_app.flags import user_path
from gin_app.out_folder import add_out_flag, out_folder
from gin_env import outputs, stopping
from gin_env.checks import one_of
from gin_env.files import read_text

CURVES = "curves.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from gin_app.reports.seed_table import FORMATS

    parser.add_argument(
        "folders", nargs="+", type=user_path, metavar="DIR", help="run folders, or folders that hold them"
    )
    parser.add_argument(
        "--format", type=str.lower, choices=FORMATS, default="text", help="of the table that is printed (default: text)"
    )
    parser.add_argument("--metric", help="the column of metrics.csv to draw (default: exploitability, or win_rate)")
    add_out_flag(parser, "the files")


def run(args: argparse.Namespace) -> None:
    from gin_app.reports.learning_curves import curves_png
    from gin_app.reports.run_groups import read_groups
    from gin_app.reports.seed_table import FORMATS

    groups = read_groups(args.folders)
    logged = [run.curves for group in groups for run in group.runs]
    if args.metric is None:
        metric = "exploitability" if all("exploitability" in curves for curves in logged) else "win_rate"
    else:
        names = {name.lower(): name for curves in logged for name in curves}
        metric = names[one_of("metric", args.metric, names)]
    files = {name: make(groups) for name, make in FORMATS.values()}
    if picture := curves_png(groups, metric):
        files[CURVES] = picture

    with out_folder(args.out, "report") as out, stopping.deferred():
        for name in files:
            outputs.require_new(out / name)
        for name, data in files.items():
            with outputs.creating(out / name) as file:
                file.write(data)
    print(read_text(out / FORMATS[args.format][0]), end="", flush=True)
    drawn = f"The learning curves are in {out / CURVES}" if picture else "No run has a checkpoint to draw yet"
    print(f"\n{drawn}. The table is in {out}, in each format", file=sys.stderr)
