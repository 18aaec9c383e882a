"""Write a player's decisions as a data set for imitation: arrays in a .npz file, or chat messages in a .jsonl file."""

import argparse
from pathlib import Path
from typing import Any

from agents.players.loading import load_all
from gin_app.arena_flags import PLAYER_KINDS, TRAINED_RULES, add_loading_arguments, loading_options
from gin_app.flags import user_path
from gin_app.long_runs import long_run
from gin_env.records import write_chat_dataset, write_dataset

_FORMAT_FLAGS = {
    "arrays": {"observation": "--observation", "compress": "--no-compress"},
    "chat": {"show_rules": "--hide-rules"},
}
"""For each format, the keywords that only it takes, and their flags."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", help=PLAYER_KINDS)
    parser.add_argument("file", type=user_path, help="a new file")
    parser.add_argument("--against", metavar="PLAYER", help="an opponent, whose moves are left out (default: itself)")
    parser.add_argument("--decisions", type=int, default=100_000, help="the number of rows (default: 100000)")
    parser.add_argument("--rules", help=TRAINED_RULES)
    parser.add_argument("--seed", type=int, default=0, help="fixes the decks (default: 0)")
    parser.add_argument("--threads", type=int, default=1, help="does not change the result (default: 1)")
    parser.add_argument("--format", choices=_FORMAT_FLAGS, help="(default: chat for a .jsonl file, otherwise arrays)")
    parser.add_argument("--observation", help="arrays: the encoding of the rows (default: planes)")
    switch: dict[str, Any] = {"action": "store_false", "default": None}
    parser.add_argument("--no-compress", dest="compress", help="arrays: quicker, and many times larger", **switch)
    parser.add_argument("--hide-rules", dest="show_rules", help="chat: leave the rules out of each prompt", **switch)
    add_loading_arguments(parser, without=("observation",))


def run(args: argparse.Namespace) -> None:
    kind = args.format or _format_of(args.file)
    options = {name: getattr(args, name) for name in ("decisions", "seed", "threads")} | _format_options(args, kind)
    names = [args.player] if args.against is None else [args.player, args.against]
    rules, contestants = load_all(names, range(len(names)), args.rules, **loading_options(args))
    players = [each.player for each in contestants]
    write = write_chat_dataset if kind == "chat" else write_dataset

    written = 0
    try:
        with long_run(args.decisions, quiet=False, unit=" decisions") as advance:

            def count(rows: int) -> None:
                nonlocal written
                written += rows
                advance(rows)

            write(args.file, *players, rules=rules, on_progress=count, **options)
    except FileExistsError:
        written = 0  # The file is another command's, and the error says where this one's rows are.
        raise
    finally:
        if written and args.file.exists():
            share = f"{written:,}" if written == args.decisions else f"{written:,} of {args.decisions:,}"
            print(f"wrote {share} decisions to {args.file} ({args.file.stat().st_size / 1e6:,.1f} MB)")


def _format_of(file: Path) -> str:
    suffix = file.suffix.lower()
    if suffix in (".json", ".csv", ".txt", ".gz", ".parquet"):
        raise ValueError(f"a data set is a .npz file of arrays or a .jsonl file of chat messages, not a {suffix} file")
    return "chat" if suffix == ".jsonl" else "arrays"


def _format_options(args: argparse.Namespace, kind: str) -> dict[str, Any]:
    options = {}
    for owner, flags in _FORMAT_FLAGS.items():
        for name, flag in flags.items():
            if getattr(args, name) is None:
                continue
            if owner != kind:
                raise ValueError(f"{flag} is for --format {owner}, and this data set's format is {kind}")
            options[name] = getattr(args, name)
    return options
