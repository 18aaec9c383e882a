"""Write a player's decisions to a .npz file of observations, masks and actions, for imitation."""

import argparse
from pathlib import Path

from tqdm import tqdm

import agents
from gin_app.arena_flags import PLAYER_KINDS, RULES_FORMS, add_loading_arguments, loading_options
from gin_env import as_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", help=PLAYER_KINDS)
    parser.add_argument("file", type=Path, help="a new file")
    parser.add_argument("--against", metavar="PLAYER", help="an opponent, whose moves are left out (default: itself)")
    for name, default, about in (
        ("decisions", 100_000, "the number of rows"),
        ("observation", "planes", "the encoding of the rows"),
        ("rules", "five_deals", RULES_FORMS),
        ("seed", 0, "fixes the decks"),
        ("threads", 1, "does not change the result"),
    ):
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{about} (default: {default})")
    parser.add_argument("--no-compress", dest="compress", action="store_false", help="quicker, and many times larger")
    add_loading_arguments(parser, without=("observation",))


def run(args: argparse.Namespace) -> None:
    from agents.players.entrants import require_obeyed
    from gin_env.records import write_dataset

    rules = as_rules(args.rules)
    names = [args.player] if args.against is None else [args.player, args.against]
    players = [agents.load(name, rules, seat, **loading_options(args)) for seat, name in enumerate(names)]
    require_obeyed(names, players, **loading_options(args))
    settings = {name: getattr(args, name) for name in ("decisions", "observation", "seed", "threads", "compress")}
    with tqdm(total=args.decisions, unit=" decisions", delay=2, leave=False, disable=None) as bar:
        write_dataset(args.file, *players, rules=rules, on_progress=bar.update, **settings)
    print(f"wrote {args.decisions:,} decisions to {args.file} ({args.file.stat().st_size / 1e6:,.1f} MB)")
