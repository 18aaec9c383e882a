"""Get a result that can be compared with others: train a config on a fixed track, or score players on one."""

import argparse
import json
import sys
from typing import Any

from agents.players.quiet import prints_to_stderr
from gin_app.arena_flags import PLAYER_KINDS, add_loading_arguments, loading_options
from gin_app.flags import refuse_flags, user_path
from gin_app.long_runs import print_figures
from gin_app.many_runs import add_run_arguments, run_options, working_folder
from gin_app.out_folder import require_out_to_resume
from gin_app.reports.benchmark_table import benchmark_text
from gin_env.checks import printable

_FOR_TRAINING = ("out", "resume", "jobs", "ray", "address", "set")
_NEEDS_CONFIG = "is for training, so it needs --config"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from agents.benchmark.tracks import TRACKS
    from gin_app.config_flags import add_config_flags

    parser.add_argument("track", help=", ".join(TRACKS))
    parser.add_argument("players", nargs="*", metavar="PLAYER", help=f"one for each training seed: {PLAYER_KINDS}")
    parser.add_argument("--config", type=user_path, metavar="FILE", help="a training config, to train with five seeds")
    add_run_arguments(parser)
    add_loading_arguments(parser)
    add_config_flags(parser, ())


def run(args: argparse.Namespace) -> None:
    if bool(args.players) == (args.config is not None):
        raise ValueError("give either --config FILE, to train five seeds, or the players to score")
    if args.players:
        print_figures(lambda: _score(args), benchmark_text, args.json)
    else:  # A trained result has all five seeds, so there are no figures to print if it ends early.
        result = _train(args)
        print(json.dumps(result) if args.json else benchmark_text(result), flush=True)


def _train(args: argparse.Namespace) -> dict[str, Any]:
    from agents.benchmark.benchmark import PLAN, Benchmark
    from gin_app.config_flags import flag_layer

    refuse_flags(args, args.loading_flags, "is for players that are given, so it cannot go with --config")
    require_out_to_resume(args)
    benchmark = Benchmark(args.track, args.config, flag_layer(args))
    command = ["benchmark", args.track, "--config", str(args.config), *(f"--set={each}" for each in args.set)]
    with working_folder(args, f"benchmark-{benchmark.track.name}", command, PLAN) as out:
        result = benchmark.run(out, on_score=_show_score, **run_options(args))
    print(f"The run folders and the result are in {out}\n", file=sys.stderr)
    return result


def _score(args: argparse.Namespace) -> dict[str, Any]:
    from agents.benchmark import score_players

    refuse_flags(args, _FOR_TRAINING, _NEEDS_CONFIG)
    if args.ray is False:
        raise ValueError(f"--no-ray {_NEEDS_CONFIG}")
    with prints_to_stderr():
        return score_players(args.track, args.players, on_score=_show_score, **loading_options(args))


def _show_score(player: str, score: float) -> None:
    print(f"{printable(player)}: score {score:.4f}", file=sys.stderr)
