"""Stacks of plain layers, and the limits on their sizes."""

import itertools
from collections.abc import Sequence
from typing import Any

from torch import nn

from gin_env.checks import brief, whole_number

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leakyrelu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}
MAX_WIDTH, MAX_DEPTH = 4096, 8


def check_widths(widths: Any, least: int = 0) -> tuple[int, ...]:
    if not isinstance(widths, list | tuple) or not least <= len(widths) <= MAX_DEPTH:
        raise ValueError(f"widths must be a list of {least} to {MAX_DEPTH} layer sizes, not {brief(widths)}")
    return tuple(whole_number("a layer's width", width, 1, MAX_WIDTH) for width in widths)


def stack(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with the activation between them."""
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])
