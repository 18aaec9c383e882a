"""Random numbers as pure functions of a key, so that nothing depends on batch size or threads."""

import numpy as np

from gin_env.compiled.jit import Array, kernel


@kernel
def mix(key: int, value: int) -> int:
    """A new key from an old one and a number (the SplitMix64 finaliser)."""
    # Unsigned throughout: Numba assumes that signed products never wrap.
    z = np.uint64(key) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def below(key: int, limit: int) -> int:
    """A number from 0 to `limit` - 1, for a small limit."""
    return (key & 0xFFFF_FFFF_FFFF) * limit >> 48


@kernel
def uniform(key: int) -> float:
    return (key & 0xFFFF_FFFF_FFFF) / 2.0**48


@kernel
def shuffle(cards: Array, size: int, key: int) -> None:
    """Put the first `size` cards in a random order (Fisher-Yates)."""
    for place in range(1, size):
        other = below(mix(key, place), place + 1)
        cards[place], cards[other] = cards[other], cards[place]
