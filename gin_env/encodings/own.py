"""Users' own encodings: registering one, checking what it writes, and carrying it to another process."""

import functools
import itertools
import math
import numbers
import operator
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle
import numpy as np
from numba.extending import is_jitted

from gin_env.checks import brief, flag, whole_number
from gin_env.compiled.jit import Array
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.layout import Encoding, Field
from gin_env.encodings.names import ENCODINGS, HIDDEN, spellings
from gin_env.engine.state import TO_MOVE, rules_of
from gin_env.game.view import View

MAX_SIZE = 1_000_000
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class OwnEncoding(Encoding):
    """A registered encoding. It checks its values, and its pickle holds its definition."""

    def __init__(self, name: str, fields: Sequence[Field], function: Callable[..., Any], data: Array | None) -> None:
        super().__init__(name, fields, self._write)
        self.function, self._data = function, data
        self._kernel = KernelEncoding(name, fields, function, data=data) if is_jitted(function) else None

    @property
    def definition(self) -> Callable[..., Any]:
        """The function, from inside any `functools.partial`, so that its `__module__` is the user's."""
        function = self.function
        while isinstance(function, functools.partial):
            function = function.func
        return function

    def _write(self, tables: Array, rows: Array, seat: int, out: Array) -> None:
        values = np.zeros((len(rows), self.size), np.float32)
        if self._kernel is None:
            for i, row in enumerate(rows.tolist()):
                table = tables[row : row + 1]
                its_seat = int(table[0]["board"]["to_move"]) if seat == TO_MOVE else seat
                values[i] = self._values(self.function(View(rules_of(table), table, its_seat)))
        else:
            try:
                self._kernel.write(tables, rows, seat, values)
            except IndexError as error:
                raise ValueError(
                    f"the encoding {self.name} has {self.size} values, and in its kernel {error}"
                ) from error
        if not np.isfinite(values).all():
            field = next(name for name, part in self.split(values).items() if not np.isfinite(part).all())
            raise ValueError(f"the encoding {self.name} gave NaN or infinity in its field {field!r}")
        out[: len(rows)] = values

    def _values(self, answer: Any) -> Array:
        if not isinstance(answer, Mapping):
            first, *others = self.fields.values()
            return self._flat(answer, (self.size,) if others else first.shape, "")
        if answer.keys() != self.fields.keys():
            raise ValueError(f"the encoding {self.name} has the fields {list(self.fields)}, but gave {list(answer)}")
        parts = [self._flat(answer[name], field.shape, f" for {name!r}") for name, field in self.fields.items()]
        return np.concatenate(parts)

    def _flat(self, answer: Any, shape: tuple[int, ...], part: str) -> Array:
        try:
            values = np.asarray(answer).astype(np.float32, casting="same_kind")
        except (TypeError, ValueError):
            raise TypeError(f"the encoding {self.name} must give numbers{part}, not {brief(answer)}") from None
        if values.size != math.prod(shape):
            raise ValueError(f"the encoding {self.name} must give {math.prod(shape)} values{part}, not {values.size}")
        if values.shape != shape and not _have_same_layout(values.shape, shape):
            raise ValueError(f"the encoding {self.name} must give the shape {shape}{part}, not {values.shape}")
        return values.ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.name, tuple(self.fields.values()), cloudpickle.dumps(self.function), self._data)


def _have_same_layout(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether one shape only merges neighbouring axes of the other, as (52,) does those of (4, 13).

    Merging two axes drops one of the running products of the lengths, and leaves the rest as they were.
    """
    first, second = ({1, *itertools.accumulate(each, operator.mul)} for each in (shape, other))
    return first <= second or second <= first


def _restore(name: str, fields: tuple[Field, ...], pickled: bytes, data: Array | None) -> Encoding:
    """This process's encoding of that name, or else the one in the pickle."""
    function = None if name in ENCODINGS else pickle.loads(pickled)  # Importing its module may register it.
    if name not in ENCODINGS:
        return register_encoding(name, fields, function, data=data)  # type: ignore[arg-type]
    if tuple(ENCODINGS[name].fields.values()) != fields:
        raise ValueError(f"the encoding {name} had other fields when this was pickled")
    return ENCODINGS[name]


def _checked_fields(fields: int | Sequence[Field]) -> list[Field]:
    if isinstance(fields, numbers.Integral):
        return [Field("values", (whole_number("an encoding's size", fields, 1, MAX_SIZE),), -math.inf, math.inf)]
    if not isinstance(fields, Sequence) or not fields or not all(isinstance(each, Field) for each in fields):
        raise TypeError(f"fields must be a number of values or a list of Field, not {brief(fields)}")
    checked: dict[str, Field] = {}
    for name, shape, low, high, columns in fields:
        for label in (name, *columns):
            if not (isinstance(label, str) and label and label == label.strip().lower()):
                raise ValueError(f"the name of a field or column must be in lower case, not {brief(label)}")
        if name in checked:
            raise ValueError(f"two fields are named {name!r}")
        lengths = shape if isinstance(shape, Sequence) else (shape,)
        shape = tuple(whole_number(f"a length in the shape of {name!r}", each, 1, MAX_SIZE) for each in lengths)
        if np.ndim(low) or np.ndim(high):
            raise TypeError(f"each bound of the field {name!r} is one number; split it into fields to vary them")
        if not low <= high:
            raise ValueError(f"the field {name!r} has the bounds {low} and {high}, which hold no value")
        if columns and shape[-1:] != (len(columns),):
            raise ValueError(f"the field {name!r} has {len(columns)} columns, but the shape {shape}")
        checked[name] = Field(name, shape, low, high, tuple(columns))
    whole_number("an encoding's size", sum(math.prod(each.shape) for each in checked.values()), 1, MAX_SIZE)
    return list(checked.values())


def _checked_name(name: str, replace: bool) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(key := name.strip().lower()):
        raise ValueError(f"an encoding's name is up to 64 letters, digits, - and _, not {brief(name)}")
    taken = spellings(ENCODINGS | HIDDEN).get(key.removesuffix("-v1"))
    if taken is not None and not isinstance(taken, OwnEncoding):
        raise ValueError(f"the name {key!r} is taken by the built-in encoding {taken.name}")
    if taken is not None and not (replace and taken.name == key):
        raise ValueError(f"the name {key!r} is taken; choose another, or register {taken.name!r} with replace=True")
    return key


def register_encoding(
    name: str,
    fields: int | Sequence[Field],
    function: Callable[..., Any],
    *,
    data: Array | None = None,
    replace: bool = False,
) -> Encoding:
    """Add an encoding, which then works wherever a built-in one's name does.

    Args:
        name: Letters, digits, `-` and `_`. As with the built-in ones, "mine" also finds "mine-v1".
        fields: The observation's parts in order, or just its number of values.
        function: Either a Python function of a `View`, which returns all the values or a dict of them by field;
            or a kernel `(board, me, out)`, which writes them into a row of zeros.
        data: An array, such as a table of weights, that a kernel gets as a fourth argument.
        replace: Whether this may take the place of an earlier one of your own with the same name. An
            environment that is already open keeps the earlier function, but a copy of it takes the new one. If the
            values change, checkpoints and players that were made for the earlier one are refused. A Stable-Baselines3
            model or zip with a stock policy knows only the name, so it is shown the new values.

    Returns:
        The encoding, as `gin_env.encoding(name)` gives it.

    Raises:
        ValueError: If the name is taken, or a field is malformed.
    """
    name = _checked_name(name, flag("replace", replace))
    if not callable(function):
        raise TypeError(f"an encoding needs a function of a view, or a kernel, not {brief(function)}")
    if data is not None and not (is_jitted(function) and isinstance(data, np.ndarray)):
        raise TypeError("data must be a NumPy array, and is only for a kernel")
    ENCODINGS[name] = OwnEncoding(name, _checked_fields(fields), function, data)
    return ENCODINGS[name]


def own_encodings() -> list[Encoding]:
    """The encodings registered so far. Send them to a worker: unpickling them registers them there."""
    return [each for each in ENCODINGS.values() if isinstance(each, OwnEncoding)]
