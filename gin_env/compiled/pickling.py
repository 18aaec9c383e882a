"""Copying and unpickling the objects that own tables."""

import copy
from typing import Any, Self

import numpy as np


class OwnsArrays:
    """An object whose arrays the kernels write to, so that no copy of it may share them."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Ray unpickles arrays into shared read-only memory, and the kernels would write there regardless."""
        self.__dict__ = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in state.items()}
