"""The global random generators of Python, NumPy and Torch."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def generators() -> dict[str, Any]:
    """Their state, as arrays and plain values."""
    version, words, gaussian = random.getstate()
    return {
        "python": (version, np.array(words), gaussian),
        "numpy": np.random.get_state(),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else [],
    }


def set_generators(state: dict[str, Any]) -> None:
    version, words, gaussian = state["python"]
    random.setstate((version, tuple(words.tolist()), gaussian))
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    torch.cuda.set_rng_state_all(state["cuda"][: torch.cuda.device_count()])


@contextlib.contextmanager
def generators_kept() -> Iterator[None]:
    """Whatever draws random numbers in this block, such as a judge, does not change those drawn after it."""
    state = generators()
    try:
        yield
    finally:
        set_generators(state)
