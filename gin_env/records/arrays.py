"""Records as arrays, for imitation and offline learning."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gin_env.checks import brief
from gin_env.encodings import encode
from gin_env.moves import parse_move
from gin_env.records.format import Record
from gin_env.records.reader import Source, read_records


class Decisions(NamedTuple):
    """One row for each move, in the order played."""

    observations: NDArray[np.generic]
    """What the mover saw, as the environments encode it."""
    masks: NDArray[np.bool_]
    actions: NDArray[np.int64]
    seats: NDArray[np.int64]
    deals: NDArray[np.int64]
    """The deal's number, from 0, through all the records. With the seat it picks out one trajectory."""
    returns: NDArray[np.int64]
    """The mover's points in that deal, minus the opponent's."""


def to_arrays(
    records: Source | Record | Iterable[Record], observation: str = "planes", player: str | None = None
) -> Decisions:
    """The moves in a record file or in some records: everyone's, or only those of the `player` named."""
    if isinstance(records, str | os.PathLike | bytes):
        records = read_records(records)
    elif isinstance(records, Record):
        records = [records]

    parts, deals_before = [], 0
    for record in records:
        if not isinstance(record, Record):
            raise TypeError(f"expected a record file's path or records, not {brief(record)}")
        rows = []
        for seat, view, move in record.decisions():
            if player in (None, record.players[seat]):
                points = record.deals[view.deal_index].points
                deal, net = deals_before + view.deal_index, points[seat] - points[1 - seat]
                rows.append((encode(view, observation), view.action_mask(), parse_move(move), seat, deal, net))
        if rows:
            parts.append([np.array(column) for column in zip(*rows, strict=True)])
        deals_before += len(record.deals)
    if not parts:
        raise ValueError("the records hold no moves" + ("" if player is None else f" by {brief(player)}"))
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))
