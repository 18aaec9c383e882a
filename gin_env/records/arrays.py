"""Records as arrays, for imitation and offline learning."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gin_env.checks import brief
from gin_env.encodings import Encoding, visible_encoding
from gin_env.engine.legality import write_masks
from gin_env.engine.state import TO_MOVE
from gin_env.moves import ACTIONS
from gin_env.records.format import Record
from gin_env.records.reader import Source, read_records
from gin_env.records.replay import Moves, moves_in


class Decisions(NamedTuple):
    """One row for each move, in the order played."""

    observations: NDArray[np.generic]
    """What the mover saw, as the environments encode it."""
    masks: NDArray[np.bool_]
    """The legal actions."""
    actions: NDArray[np.int64]
    """The action taken."""
    seats: NDArray[np.int64]
    """The mover's seat."""
    deals: NDArray[np.int64]
    """The deal's number, from 0, through all the records. With the seat it picks out one trajectory."""
    returns: NDArray[np.int64]
    """The mover's points in that deal, minus the opponent's."""


def to_arrays(
    records: Source | Record | Iterable[Record], observation: str | Encoding = "planes", player: str | None = None
) -> Decisions:
    """The moves in a record file or in some records, as arrays.

    Args:
        records: A file's path or bytes, a `Record`, or several.
        observation: The encoding of the rows.
        player: Keep only the moves of the player with this name.
    """
    encoding = visible_encoding(observation)
    if isinstance(records, str | os.PathLike | bytes):
        records = read_records(records)
    elif isinstance(records, Record):
        records = [records]

    parts, deals_before = [], 0
    for record in records:
        if not isinstance(record, Record):
            raise TypeError(f"to_arrays takes one file's path, or records, and {brief(record)} is not a Record")
        seats = [seat for seat in (0, 1) if player in (None, record.players[seat])]
        encoding.check_rules(record.rules)
        if seats:
            parts += [
                as_decisions(each, encoding) for each in moves_in(record.rules, record.deals, seats, deals_before)
            ]
        deals_before += len(record.deals)
    if not any(len(part.actions) for part in parts):
        raise ValueError("the records hold no moves" + ("" if player is None else f" by {brief(player)}"))
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def as_decisions(moves: Moves, encoding: Encoding) -> Decisions:
    rows = moves.rows
    masks = np.empty((len(rows), ACTIONS), np.bool_)
    write_masks(moves.positions, rows, TO_MOVE, masks.view(np.int8))
    return Decisions(
        observations=encoding.batch(moves.positions, rows, TO_MOVE),
        masks=masks,
        actions=moves.actions[rows],
        seats=moves.positions["board"]["to_move"][rows].astype(np.int64),
        deals=moves.deals[rows],
        returns=moves.returns[rows],
    )
