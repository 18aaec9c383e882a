"""Train an agent with MaskablePPO, and evaluate it. Flags override the config file."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from agents.storage import fresh_name
from gin_app.reports.figures import evaluation_table

_SETTINGS: dict[str, tuple[Any, str]] = {
    "rules": (str, "a preset (default: five_deals)"),
    "opponent": (str, "any player, a run folder or checkpoint included (default: heuristic)"),
    "seed": (int, "one seed gives one result (default: 0)"),
    "steps": (int, "how long to train"),
    "minutes": (float, "train for this long instead of a number of steps"),
    "warm_start": (str, "start from a run folder, a checkpoint or pretrained"),
    "threads": (int, "for the tables and for Torch (default: 1)"),
    "device": (str, "a Torch device, such as cuda (default: cpu)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; see configs/")
    for name, (kind, about) in _SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=about)
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: a new one in runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or the latest unfinished run")


def run(args: argparse.Namespace) -> None:
    from agents.training import Config, Interrupted, folder, load_config, train

    flags = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name) is not None}
    config = (load_config(args.config) if args.config else Config()).changed(flags)
    out = args.out
    if args.resume:
        out, trusted = out or folder.latest_unfinished(), config.imports
        if not args.config and not (out.is_dir() and folder.is_unused(out)):
            config = folder.read_config(out).changed(flags)
        if unasked := config.imports - trusted:
            raise ValueError(
                f"the run in {out} plays {unasked.pop()}, and a run folder alone may not import code; "
                "give the same --opponent or --config again"
            )
    out = out or fresh_name(args.config.stem if args.config else config.rules.nearest_preset)
    try:
        figures = train(config, out, args.resume)
    except Interrupted as stop:
        command = ["gin-rummy", "train", "--resume", "--out", str(out)]
        if config.imports:
            given = {"config": args.config, **flags} if args.config else flags
            command += [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        print(f"Saved at step {stop.steps:,}. To go on:\n  {shlex.join(command)}", file=sys.stderr)
        raise SystemExit(128 + stop.signal) from None
    print(f"{evaluation_table(figures)}\n\nThe weights, metrics and learning curve are in {out}")
