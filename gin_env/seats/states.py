"""A recurrent player's state at many tables: arrays, tensors or lists, which may be nested in tuples and dicts."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gin_env.checks import brief
from gin_env.compiled.jit import Array


def _each_array(work: Callable[..., Any], state: Any, *others: Any) -> Any:
    """Apply `work` to each array of a state, and to the same part of each of the others."""
    if isinstance(state, Mapping):
        return {key: _each_array(work, part, *(other[key] for other in others)) for key, part in state.items()}
    if isinstance(state, tuple):
        parts = [_each_array(work, *same) for same in zip(state, *others, strict=True)]
        return type(state)._make(parts) if hasattr(state, "_make") else tuple(parts)  # type: ignore[attr-defined]
    return None if state is None else work(state, *others)


def _take(rows: Array, part: Any) -> Any:
    return [part[row] for row in rows.tolist()] if isinstance(part, list) else part[rows]


def _checked(rows: Array, part: Any) -> Any:
    """A tensor is detached, or its graph would grow with every move."""
    has_rows = isinstance(part, list) or getattr(part, "shape", None)
    if not has_rows or len(part) != len(rows):
        raise ValueError(
            f"each array, tensor or list of a state has a row for each of the {len(rows)} tables, along its first "
            f"axis, not {brief(getattr(part, 'shape', part))}; several go in a tuple or a dict"
        )
    return part.detach() if hasattr(part, "detach") else part


def _put(rows: Array, kept: Any, part: Any) -> None:
    part = _checked(rows, part)
    if isinstance(kept, list):
        for row, entry in zip(rows.tolist(), part, strict=True):
            kept[row] = entry
    elif isinstance(kept, np.ndarray):  # Assignment alone would silently round floats to whole numbers.
        kept[rows] = np.asarray(part).astype(kept.dtype, casting="same_kind", copy=False)
    else:
        kept[rows] = part


class States:
    """A row of state for each of `size` tables. Rows are made by `initial_state(n)` when they are first needed."""

    def __init__(self, initial_state: Callable[[int], Any], size: int) -> None:
        self._initial_state = initial_state
        self._stale = np.ones(size, np.bool_)
        self._kept: Any = None

    def forget(self, row: int) -> None:
        self._stale[row] = True

    def get(self, rows: Array) -> Any:
        """A copy of these tables' rows."""
        if self._kept is None:
            self._kept = self._copy_of(self._initial_state(len(self._stale)))
            self._stale[:] = False
        fresh = rows[self._stale[rows]]
        if len(fresh):
            self.set(fresh, self._initial_state(len(fresh)))
            self._stale[fresh] = False
        return _each_array(lambda part: _take(rows, part), self._kept)

    def set(self, rows: Array, state: Any) -> None:
        if self._kept is None and state is not None:
            raise TypeError("initial_state(n) must give the state of n tables, not None")
        _each_array(lambda kept, part: _put(rows, kept, part), self._kept, state)

    def _copy_of(self, state: Any) -> Any:
        every = np.arange(len(self._stale))
        return _each_array(lambda part: _take(every, _checked(every, part)), state)

    def state_dict(self) -> dict[str, Any]:
        return {"states": copy.deepcopy(self._kept), "stale": self._stale.copy()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._kept = self._copy_of(copy.deepcopy(state["states"]))
        self._stale[:] = np.asarray(state["stale"])
