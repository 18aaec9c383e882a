"""Named fields in a flat observation."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gin_env.checks import one_of
from gin_env.compiled.jit import Array


class Field(NamedTuple):
    name: str
    shape: tuple[int, ...] = ()
    low: float = 0.0
    high: float = 1.0
    columns: tuple[str, ...] = ()
    """Names for the last axis, where it has them."""


def named(name: str, columns: Sequence[str], rows: tuple[int, ...] = (), low: float = 0, high: float = 1) -> Field:
    return Field(name, (*rows, len(columns)), low, high, tuple(columns))


class Encoding:
    """A versioned layout, and the kernel `write(tables, rows, seat, out)` that fills it."""

    def __init__(self, name: str, fields: Sequence[Field], write: Callable[[Array, Array, int, Array], None]):
        self.name, self.write = name, write
        self.fields = {field.name: field for field in fields}
        self.slices = field_slices(fields)
        self.size = self.slices[fields[-1].name].stop

    def space(self) -> spaces.Box:
        low, high = np.empty((2, self.size), np.float32)
        for name, field in self.fields.items():
            low[self.slices[name]], high[self.slices[name]] = field.low, field.high
        return spaces.Box(low, high, dtype=np.float32)

    def get(self, observation: Any, field: str, column: str | None = None) -> Any:
        """One field, or one named column of it, of an observation or a batch (NumPy or Torch). Not a copy."""
        name = one_of("field", field, self.fields)
        if observation.shape[-1:] != (self.size,):
            raise ValueError(f"{self.name} has {self.size} values, not the shape {tuple(observation.shape)}")
        shape, columns = self.fields[name].shape, self.fields[name].columns
        values = observation[..., self.slices[name]].reshape((*observation.shape[:-1], *shape))
        return values if column is None else values[..., columns.index(one_of("column", column, columns))]

    def split(self, observation: Any) -> dict[str, Any]:
        """Every field by name."""
        return {name: self.get(observation, name) for name in self.fields}

    def batch(self, tables: Array, rows: Array, seat: int) -> Array:
        out = np.empty((len(rows), self.size), np.float32)
        self.write(tables, rows, seat, out)
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        return _by_name, (self.name,)

    def __repr__(self) -> str:
        return f"<Encoding {self.name}, {self.size} values: {', '.join(self.fields)}>"


def field_slices(fields: Sequence[Field]) -> dict[str, slice]:
    slices, start = {}, 0
    for field in fields:
        slices[field.name] = slice(start, start + math.prod(field.shape))
        start = slices[field.name].stop
    return slices


def starts(fields: Sequence[Field]) -> list[int]:
    return [place.start for place in field_slices(fields).values()]


def _by_name(name: str) -> Encoding:
    from gin_env.encodings import encoding

    return encoding(name)
