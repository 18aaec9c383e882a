"""The 108 actions and their texts."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gin_env.cards import NAMES, parse_card
from gin_env.checks import brief

DISCARD = 0
KNOCK = 52
STOCK, UPCARD, PASS, BIG_GIN = 104, 105, 106, 107
ACTIONS = 108
WAYS_OUT = np.isin(np.arange(ACTIONS), [*range(KNOCK, STOCK), BIG_GIN])
"""By action, whether it is a knock, gin or big gin."""

MOVE_TEXTS = (
    *(f"discard {name}" for name in NAMES),
    *(f"knock {name}" for name in NAMES),
    *("stock", "upcard", "pass", "big gin"),
)
_AS_WRITTEN = {text: action for action, text in enumerate(MOVE_TEXTS)}


class IllegalMove(ValueError):
    """The rules do not allow this move now. Nothing has changed."""


def check_action(action: object) -> int:
    """An action number as an int, from any integer type."""
    try:
        if isinstance(action, bool | np.bool_):
            raise TypeError
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"an action is a whole number from 0 to 107, not {brief(action)}") from None
    if not 0 <= number < ACTIONS:
        raise IllegalMove(f"an action is a whole number from 0 to 107, not {brief(number)}")
    return number


def as_actions(actions: Any, size: int) -> NDArray[np.int64]:
    """A batch of actions as int64, its shape and type checked."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise ValueError(f"expected {size} actions in a flat batch, not {brief(actions)}") from None
    if array.shape != (size,):
        raise ValueError(f"expected a batch of actions with shape ({size},), not {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"actions are whole numbers from 0 to 107, not {array.dtype}")
    return np.array(array, np.int64)


def move_text(action: int) -> str:
    """An action's text, such as "stock" or "knock 7c"."""
    return MOVE_TEXTS[check_action(action)]


def move_words(text: str) -> list[str]:
    return text.replace("\ufeff", " ").lower().split(maxsplit=3)


def parse_move(move: object) -> int:
    """The action for a move given as its text or its number."""
    if not isinstance(move, str):
        return check_action(move)
    if move in _AS_WRITTEN:
        return _AS_WRITTEN[move]
    words = move_words(move)
    if len(words) == 2 and words[0] in ("discard", "knock"):
        try:
            return (DISCARD if words[0] == "discard" else KNOCK) + parse_card(words[1])
        except ValueError as error:
            raise IllegalMove(str(error)) from None
    action = _AS_WRITTEN.get(" ".join(words))
    if action is None:
        raise IllegalMove(f"unknown move {brief(move)}; write stock, upcard, pass, discard Kd, knock 7c or big gin")
    return action
