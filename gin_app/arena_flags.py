"""The flags that `evaluate` and `tournament` share."""

import argparse
from typing import Any

import agents

PLAYER_KINDS = f"{', '.join(agents.PLAYER_NAMES)}, a run folder, a checkpoint or module:attribute"


def add_arena_arguments(parser: argparse.ArgumentParser) -> None:
    for name, default, about in (
        ("rules", "five_deals", "a preset"),
        ("matches", 10_000, "for each pairing, both seats together"),
        ("seed", 0, "fixes the decks"),
        ("threads", 1, "does not change the result"),
    ):
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{about} (default: {default})")
    parser.add_argument("--sample", action="store_true", help="learned players sample their moves")
    parser.add_argument("--observation", help="the encoding of a stock SB3 zip, where its size leaves a doubt")
    parser.add_argument("--activation", help="the activation of a stock SB3 zip, where it does not say")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of text")


def loading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `agents.load`."""
    return {"sample": args.sample, "observation": args.observation, "activation": args.activation}
