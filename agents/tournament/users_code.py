"""Whether players rest on the user's own code, which Ray's workers may not run as this process does."""

import io
import sys
import types
from collections.abc import Iterable
from typing import Any

import cloudpickle

from agents.cluster import is_users_own
from gin_env.encodings import own_encodings
from gin_env.players import Player


class _Inspector(cloudpickle.Pickler):
    """It refuses a class or a function of the user's."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | types.FunctionType):
            module = sys.modules.get(obj.__module__)
            if module is None or module.__name__ == "__main__" or is_users_own(module):
                raise TypeError(f"{obj.__qualname__} is the user's")
        return super().reducer_override(obj)


def needs_users_code(players: Iterable[Player]) -> bool:
    """Whether a player or an encoding needs the user's code, or a player cannot be pickled at all."""
    try:
        _Inspector(io.BytesIO()).dump(list(players))
    except Exception:  # Pickling runs the player's own hooks, which may raise anything.
        return True
    return bool(own_encodings())
