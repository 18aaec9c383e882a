"""Play two players against each other, every deck from both seats, and print the first one's figures."""

import argparse
import contextlib
import functools
import json

from tqdm import tqdm

import agents
from agents.evaluation.arena import check_matches
from gin_app.arena_flags import PLAYER_KINDS, add_arena_arguments, loading_options
from gin_app.reports.figures import evaluation_table
from gin_env import as_rules
from gin_env.players import player_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", help=PLAYER_KINDS)
    parser.add_argument("opponent", help="the same choices")
    add_arena_arguments(parser)
    parser.add_argument("--record", metavar="FILE", help="write every match to a new JSON Lines file")


def run(args: argparse.Namespace) -> None:
    from gin_env.records import RecordWriter

    rules, matches = as_rules(args.rules), check_matches(args.matches)
    player, opponent = (
        agents.load(name, rules, seat, **loading_options(args))
        for seat, name in enumerate((args.player, args.opponent))
    )
    with contextlib.ExitStack() as stack:
        on_match = None
        if args.record:
            writer = stack.enter_context(RecordWriter(args.record))
            on_match = functools.partial(writer.write_match, rules, (player_name(player), player_name(opponent)))
        bar = stack.enter_context(tqdm(total=matches, unit=" matches", delay=2, leave=False, disable=None))
        figures = agents.evaluate(player, opponent, rules, matches, args.seed, args.threads, on_match, bar.update)
    print(json.dumps(figures) if args.json else evaluation_table(figures))
