"""SOAP (Vyas and others, arXiv 2409.11321): Adam, along the main axes of each weight matrix's gradients.

The cards of a close decision have nearly the same features, and Adam is slow to learn from such small differences.
"""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_AXES_EVERY = 20
_WARM_UP = 50
"""The first steps are short, while the axes are still unknown."""
_LONGEST_SIDE = 256
"""Finding the axes takes the cube of a side's length, so a longer side keeps its own axes, as in Adam."""


class Soap(torch.optim.Optimizer):
    """A Torch optimiser, made as `Soap(parameters, lr)`."""

    # Torch shields these from `torch.compile`, and for that would spend a second on importing its compiler.
    add_param_group = inspect.unwrap(torch.optim.Optimizer.add_param_group)
    zero_grad = inspect.unwrap(torch.optim.Optimizer.zero_grad)
    state_dict = inspect.unwrap(torch.optim.Optimizer.state_dict)
    load_state_dict = inspect.unwrap(torch.optim.Optimizer.load_state_dict)

    def __init__(self, params: Iterable[Any], lr: float = 3e-3) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            for group in self.param_groups:
                for weights in group["params"]:
                    if weights.grad is not None:
                        self._move(weights, weights.grad, group["lr"])

    def _move(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        if gradient.dim() > 2:
            gradient = gradient.flatten(1)
        state = self.state[weights]
        if "steps" not in state:  # It is new, or another optimiser's from an older zip.
            state.update(steps=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        if gradient.dim() == 2:
            _follow_axes(state, gradient)
        state["steps"] += 1
        along = _onto(gradient, state)  # Both running means are kept along the axes.
        state["mean"].lerp_(along, 1 - _MOMENTUM)
        state["square"].lerp_(along * along, 1 - _MEMORY)
        direction = _back(state["mean"] / state["square"].sqrt().add_(1e-9), state)
        unbiased = (1 - _MEMORY ** state["steps"]) ** 0.5
        weights.sub_(direction.view_as(weights), alpha=rate * unbiased * min(state["steps"] / _WARM_UP, 1))


def _follow_axes(state: dict[str, Any], gradient: Tensor) -> None:
    """A side's axes are the eigenvectors of the running mean of `gradient @ gradient.T`, or of the transposes."""
    spreads = {}
    for side, rows in (("left", gradient), ("right", gradient.T)):
        if len(rows) <= _LONGEST_SIDE:
            if side not in state:
                state[f"{side}_spread"] = rows.new_zeros(len(rows), len(rows))
            spreads[side] = state[f"{side}_spread"].addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
    if state["steps"] % _AXES_EVERY == 0:
        mean = _back(state["mean"], state)
        for side, spread in spreads.items():
            # A network that has diverged is for the trainer to report, and not for `eigh`.
            vectors = torch.linalg.eigh(spread.cpu().nan_to_num().double()).eigenvectors
            state[side] = vectors.to(spread).contiguous()
        state["mean"] = _onto(mean, state)


def _onto(matrix: Tensor, axes: Mapping[str, Tensor]) -> Tensor:
    matrix = axes["left"].T @ matrix if "left" in axes else matrix
    return matrix @ axes["right"] if "right" in axes else matrix


def _back(matrix: Tensor, axes: Mapping[str, Tensor]) -> Tensor:
    matrix = axes["left"] @ matrix if "left" in axes else matrix
    return matrix @ axes["right"].T if "right" in axes else matrix
