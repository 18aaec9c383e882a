"""SOAP (Vyas and others, arXiv 2409.11321): Adam, along the main axes of each weight matrix's gradients.

The cards of a close decision have nearly the same features, and Adam is slow to learn from such small differences.
"""

import inspect
from collections.abc import Iterable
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
        state["steps"] += 1
        left = right = None
        with torch.autocast(gradient.device.type, enabled=False):
            if gradient.dim() == 2:
                left, right = _axes(state, "left", gradient), _axes(state, "right", gradient.T)
            state["mean"].lerp_(gradient, 1 - _MOMENTUM)
            state["square"].lerp_(_onto(gradient, left, right).square(), 1 - _MEMORY)
            direction = _onto(state["mean"], left, right) / state["square"].sqrt().add_(1e-9)
            direction = _back(direction, left, right)
        unbiased = (1 - _MEMORY ** state["steps"]) ** 0.5
        weights.sub_(direction.view_as(weights), alpha=rate * unbiased * min(state["steps"] / _WARM_UP, 1))


def _axes(state: dict[str, Any], side: str, gradient: Tensor) -> Tensor | None:
    """The eigenvectors of the running mean of `gradient @ gradient.T`."""
    if len(gradient) > _LONGEST_SIDE:
        return None
    if side not in state:
        state[f"{side}_spread"] = gradient.new_zeros(len(gradient), len(gradient))
    spread = state[f"{side}_spread"].addmm_(gradient, gradient.T, beta=_MEMORY, alpha=1 - _MEMORY)
    if (state["steps"] - 1) % _AXES_EVERY == 0:
        # A network that has diverged is for the trainer to report, and not for `eigh`.
        vectors = torch.linalg.eigh(spread.cpu().nan_to_num().double()).eigenvectors
        state[side] = vectors.to(spread).contiguous()
    return state[side]


def _onto(matrix: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _back(matrix: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    matrix = matrix if left is None else left @ matrix
    return matrix if right is None else matrix @ right.T
