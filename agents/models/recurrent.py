"""A user's recurrent module, which has `initial_state(n)` and `forward(observations, state)`.

The module keeps its state in whatever form it likes, such as an LSTM's pair of (layers, n, width) tensors. Outside,
the state is a flat tuple of tensors that each have a row for every table, so that tables can come and go.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from agents.models.interface import OwnNet
from gin_env.checks import brief
from gin_env.game.showdown import Showdown

State = tuple[Tensor, ...]


def _mapped(work: Callable[[Tensor], Any], state: Any) -> Any:
    """The same nest of tuples, lists and dicts, with `work` applied to each tensor."""
    if isinstance(state, Tensor):
        return work(state)
    if isinstance(state, Mapping):
        done = {key: _mapped(work, state[key]) for key in sorted(state)}  # This fixes the order of the flat state.
        return {key: done[key] for key in state}
    if isinstance(state, tuple | list):
        parts = [_mapped(work, part) for part in state]
        return getattr(state, "_make", type(state))(parts)  # A named tuple is made by `_make`.
    raise ValueError(f"a recurrent network's state is made of tensors, in tuples, lists or dicts, not {brief(state)}")


def _tensors(state: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(found.append, state)
    return found


class RecurrentNet(OwnNet):
    """`step` carries the state. As a plain `Network`, it answers as at the start of an episode."""

    module: Any

    @functools.cached_property
    def _layout(self) -> tuple[Any, list[int]]:
        """A state to copy the form of, and for each of its tensors the axis that runs along the tables."""
        with torch.no_grad():
            of_two, of_three = self.module.initial_state(2), self.module.initial_state(3)
        axes = []
        for two, three in zip(_tensors(of_two), _tensors(of_three), strict=True):
            lengths = list(zip(two.shape, three.shape, strict=True))
            if [pair for pair in lengths if pair[0] != pair[1]] != [(2, 3)]:
                raise ValueError(
                    f"each tensor of {self.settings['policy']}'s initial_state(n) needs one axis of length n, "
                    f"but initial_state(3) has the shape {tuple(three.shape)}"
                )
            axes.append(lengths.index((2, 3)))
        return _mapped(Tensor.detach, of_two), axes

    def _by_table(self, state: Any) -> State:
        parts, axes = _tensors(state), self._layout[1]
        if len(parts) != len(axes):
            raise ValueError(f"the network {self.settings['policy']} must return a state like its initial_state(n)")
        return tuple(part.movedim(axis, 0) for part, axis in zip(parts, axes, strict=True))

    def _as_its_own(self, state: State) -> Any:
        form, axes = self._layout
        parts = (part.movedim(0, axis).contiguous() for part, axis in zip(state, axes, strict=True))
        return _mapped(lambda _: next(parts), form)

    def initial_state(self, size: int) -> State:
        return self._by_table(self.module.initial_state(size))

    def _step(self, observations: Tensor, state: State) -> tuple[Tensor, Tensor | None, State]:
        output = self.module(observations.clone(), self._as_its_own(state))
        if not (isinstance(output, tuple | list) and len(output) == 3):
            raise ValueError(f"the recurrent network {self.settings['policy']} must return (logits, value, state)")
        logits, values = self._checked(observations.shape[0], output[0], output[1])
        return logits, values, self._by_table(output[2])

    def step(self, observations: Tensor, state: State) -> tuple[Tensor, State]:
        """The 108 logits, and the next state."""
        logits, _, state = self._step(observations, state)
        return logits, state

    def after_showdowns(self, showdowns: Sequence[Showdown], state: State) -> State:
        """The state after these deals. The module is told of them if it has `showdown_batch(showdowns, state)`."""
        if not hasattr(self.module, "showdown_batch"):
            return state
        return self._by_table(self.module.showdown_batch(showdowns, self._as_its_own(state)))

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor | None]:
        return self._step(observations, self.initial_state(observations.shape[0]))[:2]
