"""Training settings on the command line: a flag for each field of `Config`, and `--set` for any key."""

import argparse
import contextlib
import dataclasses
import json
from collections.abc import Collection, Mapping
from typing import Any

from agents.training.algorithms import ALGORITHMS
from agents.training.config import Config
from agents.training.config_file import parse_toml
from agents.training.layers import Settings
from gin_app.arena_flags import RULES_FORMS
from gin_app.flags import flag_of
from gin_env.checks import brief, one_of

_KINDS = {field.name: field.type for field in dataclasses.fields(Config)}
_HELP = {
    "rules": f"{RULES_FORMS} (default: those of the players' files, or five_deals)",
    "opponent": "any player, a run folder or checkpoint included, or self (default: heuristic)",
    "algorithm": f"{', '.join(ALGORITHMS)}, or your own as MODULE:CLASS (default: ppo)",
    "policy": "cards, mlp, or your own network as MODULE:CLASS (default: cards)",
    "minutes": "train for this long instead of a number of steps",
    "warm_start": "start from a run folder, a checkpoint or a shipped agent",
}


def add_config_flags(
    parser: argparse.ArgumentParser, keys: Collection[str] = tuple(_KINDS), about: Mapping[str, str] | None = None
) -> None:
    """Add a flag for each of these settings, and `--set` for all. `about` replaces their help."""
    group = parser.add_argument_group("settings", "docs/training.md explains each. Lists and tables are as in TOML.")
    defaults = Config(algorithm="dqn").to_dict() | Config(algorithm="mmd", self_play=0.5).to_dict() | Config().to_dict()
    for key in keys:
        switch: dict[str, Any] = {"nargs": "?", "const": "true"} if _KINDS[key] is bool else {}
        text = (_HELP | dict(about or {})).get(key, f"default: {json.dumps(defaults[key])}")
        group.add_argument(flag_of(key), metavar="VALUE", help=text, **switch)
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any setting, or one entry of a table, such as rules.gin_bonus=20; may be repeated",
    )


def assignments(args: argparse.Namespace) -> list[str]:
    """Every setting on the command line, as KEY=VALUE."""
    return [f"{key}={text}" for key in _KINDS if (text := getattr(args, key, None)) is not None] + args.set


def flag_layer(args: argparse.Namespace) -> Settings:
    """The command line's settings, as a layer for `config_of`."""
    layer: Settings = {}
    for assignment in assignments(args):
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {brief(assignment)}")
        first, dot, entry = name.partition(".")
        key = one_of("config key", first.replace("-", "_"), _KINDS)
        if (name := key + dot + entry.strip()) in layer:
            raise ValueError(f"{name} is given twice on the command line")
        layer[name] = _value(text, None if dot else _KINDS[key])
    return layer


def _value(text: str, kind: object) -> Any:
    """A value as in TOML, but that a text needs no quotes and a list of numbers no brackets."""
    if kind is str:
        return text
    if kind in (None, bool, int, float):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(text)
        text = text.lower() if text.lower() in ("true", "false") else text
    elif not text.lstrip().startswith(("[", "{")):
        if kind != tuple[int, ...]:  # Players and rules, whose names may look like anything.
            return text
        text = f"[{text}]"
    try:
        (value,) = parse_toml(f"value = {text}").values()
    except ValueError:
        return text
    return value
