"""Training settings on the command line: a flag for each field of `Config`, and `--set` for any key."""

import argparse
import contextlib
import dataclasses
import json
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from agents.training.config import Config
from agents.training.config_file import Settings, overlaid
from gin_app.arena_flags import RULES_FORMS
from gin_env.checks import brief, one_of

_DEFAULTS = {field.name: getattr(Config(), field.name) for field in dataclasses.fields(Config)}
_HELP = {
    "rules": f"{RULES_FORMS} (default: five_deals)",
    "opponent": "any player, a run folder or checkpoint included, or self (default: heuristic)",
    "minutes": "train for this long instead of a number of steps",
    "warm_start": "start from a run folder, a checkpoint or pretrained",
}


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def add_config_flags(
    parser: argparse.ArgumentParser, keys: Collection[str] = tuple(_DEFAULTS), about: Mapping[str, str] | None = None
) -> None:
    """Add a flag for each of these settings, and `--set` for all. `about` replaces their help."""
    group = parser.add_argument_group("settings", "docs/training.md explains each. Lists and tables are as in TOML.")
    for key in keys:
        switch: dict[str, Any] = {"nargs": "?", "const": "true"} if isinstance(_DEFAULTS[key], bool) else {}
        text = (_HELP | dict(about or {})).get(key, f"default: {json.dumps(Config().to_dict()[key])}")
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
    return [f"{key}={text}" for key in _DEFAULTS if (text := getattr(args, key, None)) is not None] + args.set


def with_flags(settings: Settings, args: argparse.Namespace) -> Settings:
    """These settings, overridden by the command line's."""
    given: dict[tuple[str, str], str] = {}
    for assignment in assignments(args):
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {brief(assignment)}")
        key, _, entry = name.partition(".")
        place = one_of("config key", key.replace("-", "_"), _DEFAULTS), entry.strip()
        if place in given:
            raise ValueError(f"{name} is given twice on the command line")
        given[place] = text
    whole = {key: _value(text, _DEFAULTS[key]) for (key, entry), text in given.items() if not entry}
    settings = overlaid(settings, whole)
    for (key, entry), text in given.items():
        if entry:
            settings[key] = _table(key, settings) | {entry: _value(text)}
    return settings


def _table(key: str, settings: Settings) -> dict[str, Any]:
    """A setting in the form that takes entries."""
    value = settings.get(key, _DEFAULTS[key])
    if key == "policy_options" and isinstance(value, Mapping):
        return dict(value)
    if key not in ("rules", "opponent"):
        raise ValueError(f"{key} is not a table, so --set cannot change an entry of it")
    return dict(Config.from_dict({key: value}).to_dict()[key])


def _value(text: str, default: object = None) -> Any:
    """A value as in TOML, but that a text needs no quotes and a list of numbers no brackets."""
    if isinstance(default, str):
        return text
    if default is None or isinstance(default, int | float):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(text)
        text = text.lower() if text.lower() in ("true", "false") else text
    elif not text.lstrip().startswith(("[", "{")):
        if not (isinstance(default, tuple) and default):  # Players and rules, whose names may look like anything.
            return text
        text = f"[{text}]"
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        return text
    return value
