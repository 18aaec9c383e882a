"""Finding an encoding by its name."""

import copyreg
import importlib
import os

from gin_env.checks import one_of
from gin_env.encodings.layout import Encoding

ENCODINGS: dict[str, Encoding] = {}
"""What a seat may observe: the built-in encodings, then those that have been registered."""
HIDDEN: dict[str, Encoding] = {}
"""The encodings that show hidden cards, which no player is given."""
MODULES_VARIABLE = "GIN_ENV_ENCODINGS"
"""The environment variable that lists, with commas, the modules to import when a name is unknown."""


def add_built_in(table: dict[str, Encoding], *built_in: Encoding) -> None:
    """List encodings that every process has. A pickle holds only their names, which include their versions."""
    for each in built_in:
        table[each.name] = each
        copyreg.pickle(type(each), lambda pickled: (encoding, (pickled.name,)))


def spellings(table: dict[str, Encoding]) -> dict[str, Encoding]:
    """The table with the bare names too, each of which means version 1."""
    return {name.removesuffix("-v1"): each for name, each in table.items()} | table


def visible_encoding(name: str | Encoding) -> Encoding:
    """An encoding that shows no hidden card. A bare name means version 1.

    A name may come from a file, so it never chooses what is imported.
    """
    text = getattr(name, "name", name)
    if isinstance(text, str):
        key = text.strip().lower()
        if (found := ENCODINGS.get(key) or ENCODINGS.get(f"{key}-v1")) is not None:
            return found
    for module in os.environ.get(MODULES_VARIABLE, "").replace(",", " ").split():
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise ValueError(f"cannot import {module!r}, which {MODULES_VARIABLE} names: {error}") from error
    names = spellings(ENCODINGS)
    try:
        return names[one_of("encoding", text, names)]
    except ValueError as error:
        raise ValueError(
            f"{error} (for one of your own, call gin_env.register_encoding in this process, "
            f"or set {MODULES_VARIABLE} to the module that does)"
        ) from None


def encoding(name: str | Encoding) -> Encoding:
    """The layout of an observation, or of its "privileged" part.

    Args:
        name: A built-in or registered name, such as "planes" or "features-v4".
    """
    key = str(getattr(name, "name", name)).strip().lower()
    return spellings(HIDDEN).get(key) or visible_encoding(name)
