"""The flags that commands share: the rules, how players are loaded, and the size of an evaluation."""

import argparse
from collections.abc import Collection
from typing import Any

import agents
from gin_app.flags import flag_of
from gin_env.players.program import MOVE_SECONDS

PLAYER_KINDS = f'{", ".join(agents.PLAYER_NAMES)}, a run folder, a checkpoint, module:attribute or "run:COMMAND"'
RULES_FORMS = 'a preset, or house rules such as "eaai(gin_bonus=20)"'
TRAINED_RULES = f"{RULES_FORMS} (default: those that the players were trained for, or else five_deals)"
ON_ILLEGAL_HELP = (
    "after an illegal move: stop (the default) prints the figures so far; forfeit loses that match, and also covers "
    "a program that dies or runs out of time; random plays a random legal move"
)
_LOADING: dict[str, dict[str, Any]] = {
    "sample": {"action": "store_true", "help": "players with probabilities draw their moves from them"},
    "observation": {"help": "the encoding of an SB3 zip that does not record it"},
    "activation": {"help": "the activation of an SB3 zip that does not record it"},
    "network": {"action": "append", "metavar": "MODULE:CLASS", "help": "a checkpoint's own network; may be repeated"},
    "move_seconds": {"type": float, "metavar": "S", "help": f"a program's time for a move (default: {MOVE_SECONDS:g})"},
}


def add_loading_arguments(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """A flag for each keyword of `agents.load`, but for those named in `without`."""
    names = [name for name in _LOADING if name not in without]
    for name in names:
        parser.add_argument(flag_of(name), **_LOADING[name])
    parser.set_defaults(loading_flags=names)


def add_arena_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rules", help=TRAINED_RULES)
    for name, default, about in (
        ("matches", 10_000, "for each pairing, both seats together"),
        ("seed", 0, "fixes the decks"),
        ("threads", 1, "does not change the result"),
    ):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{about} (default: {default})")
    parser.add_argument("--on-illegal", default="stop", metavar="POLICY", help=ON_ILLEGAL_HELP)
    add_loading_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of text")


def arena_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `evaluate`, `compare` and `Tournament` share."""
    names = "rules", "matches", "seed", "threads", "on_illegal"
    return {name: getattr(args, name) for name in names} | loading_options(args)


def loading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `agents.load`."""
    return {name: getattr(args, name) for name in args.loading_flags}
