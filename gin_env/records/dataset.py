"""A player's decisions as a data set for imitation, in one `.npz` file. docs/records.md describes the format."""

import functools
import os
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from gin_env.checks import brief, flag
from gin_env.encodings import Encoding, visible_encoding
from gin_env.files import fixed_path
from gin_env.players import player_name
from gin_env.records.arrays import Decisions, as_decisions
from gin_env.records.demonstration import Demonstration
from gin_env.records.npz import write_npz
from gin_env.rules import RulesLike
from gin_env.seats.registry import PlayerLike

FORMAT = "gin-dataset"
VERSION = 1
_COLUMNS = tuple(f"{name}.npy" for name in Decisions._fields)


def write_dataset(
    path: str | os.PathLike[str],
    player: PlayerLike,
    opponent: PlayerLike | None = None,
    *,
    decisions: int = 100_000,
    rules: RulesLike | None = None,
    observation: str | Encoding = "planes",
    seed: int = 0,
    threads: int = 1,
    compress: bool = True,
    on_progress: Callable[[int], object] | None = None,
) -> None:
    """Play matches, each with decks of its own, and write a player's decisions to a new file.

    If a player fails or a signal comes, the rows so far are written as a smaller data set before the error is raised.

    Args:
        path: Where to write. An existing file is never replaced.
        player: Any player, or its name.
        opponent: Takes the other seat, and its moves are left out. Without one, the player has both seats.
        decisions: The number of rows. The last match is cut short to fit.
        rules: The rules of the matches. By default, those that the players were trained for, or else `five_deals`.
        observation: The encoding of the rows, whatever the player itself looks at.
        seed: Fixes the decks.
        threads: How many share the play. It changes no result.
        compress: Without it, writing and reading are quicker and the file is many times larger.
        on_progress: Is given each number of rows written.
    """
    encoding = visible_encoding(observation)
    compress = flag("compress", compress)
    demonstration = Demonstration(player, opponent, decisions, rules, seed, threads)
    encoding.check_rules(demonstration.rules)
    heading: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "rules": str(demonstration.rules),
        "observation": encoding.name,
        "seed": demonstration.seed,
        "players": [player_name(each) for each in demonstration.players],
    }

    def write_parts(file: BinaryIO, parts: Iterator[Decisions]) -> None:
        write_npz(file, heading, Decisions._fields, parts, compress)

    demonstration.write(path, functools.partial(as_decisions, encoding=encoding), write_parts, on_progress)


def read_dataset(path: str | os.PathLike[str]) -> Decisions:
    """The rows of a file from `write_dataset` or `gin-rummy dataset`. `numpy.load` opens one too.

    Raises:
        ValueError: The file is damaged, is not a data set, or does not fit in memory.
    """
    name = os.fspath(path)
    with fixed_path(path).open("rb") as raw:
        try:
            with zipfile.ZipFile(raw) as archive:
                kind, version = (_read_array(archive, each).tolist() for each in ("format.npy", "version.npy"))
                if (kind, version) == (FORMAT, VERSION):
                    return _checked(Decisions(*(_read_array(archive, column) for column in _COLUMNS)))
        except MemoryError as error:
            raise ValueError(f"{name} does not fit in memory, or is damaged: {error}") from None
        except Exception as error:  # What zipfile and NumPy raise depends on which byte is wrong.
            raise ValueError(f"{name} is not a data set, or is damaged: {error!s:.200}") from None
    found = f"{kind!s:.80} version {brief(version)}"
    raise ValueError(f"{name} is {found}; this gin-env reads {FORMAT} version {VERSION}")


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member)
        if member.read(1):  # Only reading to the end tests the checksum.
            raise ValueError(f"{name} is longer than its header says")
    return array


def _checked(data: Decisions) -> Decisions:
    if len({len(column) for column in data}) > 1:
        raise ValueError("its arrays have different numbers of rows")
    return data
