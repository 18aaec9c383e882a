"""Checks on values from users, so that every refusal is worded alike."""

import difflib
import math
import numbers
import reprlib
import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_SEED = 2**63 - 1
_BRIEF = 80


def brief(value: object) -> str:
    """`repr`, cut to fit a one-line message."""
    try:
        text = " ".join(reprlib.repr(value).split())
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a huge number"
    return text if len(text) <= _BRIEF else text[: _BRIEF - 3] + "..."


def printable(text: str) -> str:
    """A text on one line, with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """Return the choice that `value` names, whatever its letter case, or suggest the nearest."""
    names = list(choices)
    text = value.strip().lower() if isinstance(value, str) else ""
    if text in names:
        return text
    nearest = difflib.get_close_matches(text[:100], names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    raise ValueError(f"unknown {what} {brief(value)}; {hint}")


def whole_number(what: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{what} must be a whole number, not {brief(value)}")
    if not low <= int(value) <= high:
        raise ValueError(f"{what} must be from {low:,} to {high:,}, not {brief(int(value))}")
    return int(value)


def real_number(what: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{what} must be a number, not {brief(value)}")
    if not low <= value <= high or math.isnan(value):  # type: ignore[operator]
        raise ValueError(f"{what} must be from {low:g} to {high:g}, not {brief(value)}")
    return float(value)


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{what} must be true or false, not {brief(value)}")
    return bool(value)


def pair(what: str, value: Any, high: int) -> tuple[int, int]:
    value = value.tolist() if isinstance(value, np.ndarray) and value.size <= 2 else value
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{what} must be a pair of numbers, not {brief(value)}")
    return whole_number(what, value[0], 0, high), whole_number(what, value[1], 0, high)


def seed_or_random(seed: object) -> int:
    return secrets.randbits(62) if seed is None else whole_number("seed", seed, 0, MAX_SEED)
