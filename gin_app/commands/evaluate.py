"""Play two players against each other, every deck from both seats, and print the first one's figures."""

import argparse

from agents.evaluation.arena import evaluate
from gin_app.arena_flags import PLAYER_KINDS, add_arena_arguments, arena_options
from gin_app.flags import user_path
from gin_app.long_runs import Figures, long_run, print_figures
from gin_app.reports.figures import evaluation_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", help=PLAYER_KINDS)
    parser.add_argument("opponent", help="the same choices")
    add_arena_arguments(parser)
    parser.add_argument("--record", type=user_path, metavar="FILE", help="write every match to a new JSON Lines file")


def run(args: argparse.Namespace) -> None:
    def play() -> Figures:
        with long_run(args.matches, quiet=args.json) as advance:
            return evaluate(args.player, args.opponent, record=args.record, on_progress=advance, **arena_options(args))

    print_figures(play, evaluation_table, args.json)
