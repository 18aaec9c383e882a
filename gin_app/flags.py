"""What every command's flags share: paths, and the refusal of a flag that would have no effect."""

import argparse
from collections.abc import Iterable
from pathlib import Path


def user_path(text: str) -> Path:
    """The type of every path. A shell leaves the `~` in `--out=~/runs` as it is."""
    return Path(text).expanduser()


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def refuse_flags(args: argparse.Namespace, names: Iterable[str], why: str) -> None:
    """Refuse the first of these flags that was given. Each must default to None, False or an empty list."""
    for name in names:
        value = getattr(args, name)
        if value is not None and value is not False and value != []:
            raise ValueError(f"{flag_of(name)} {why}")
