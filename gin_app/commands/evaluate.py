"""Play two players against each other, every deck from both seats, and print the first one's figures."""

import argparse
import contextlib
import functools
import json

from tqdm import tqdm

import agents
from agents.arena import check_matches
from gin_app.figures import evaluation_table
from gin_env import Rules
from gin_env.players import player_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = f"{', '.join(agents.PLAYER_NAMES)}, a run folder, a checkpoint or module:attribute"
    parser.add_argument("player", help=kinds)
    parser.add_argument("opponent", help="the same choices")
    parser.add_argument("--rules", default="five_deals", help="a preset (default: %(default)s)")
    parser.add_argument("--matches", type=int, default=10_000, help="both seats together (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the decks (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="does not change the result (default: %(default)s)")
    parser.add_argument("--sample", action="store_true", help="learned players sample their moves")
    parser.add_argument("--observation", help="the encoding of a stock SB3 zip, where its size leaves a doubt")
    parser.add_argument("--activation", help="the activation of a stock SB3 zip, where it does not say")
    parser.add_argument("--record", metavar="FILE", help="write every match to a new JSON Lines file")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")


def run(args: argparse.Namespace) -> None:
    from gin_env.records import RecordWriter

    rules, matches = Rules.preset(args.rules), check_matches(args.matches)
    player, opponent = (
        agents.load(name, rules, seat, sample=args.sample, observation=args.observation, activation=args.activation)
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
