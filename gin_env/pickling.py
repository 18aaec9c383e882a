"""Unpickling safely."""

from typing import Any

import numpy as np


def own_arrays(state: dict[str, Any]) -> dict[str, Any]:
    """An object's state with its arrays copied.

    Ray unpickles arrays into shared read-only memory, and the kernels would write there regardless.
    """
    return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in state.items()}
