"""A network as a function of arrays, whether it runs in the kernel or in Torch.

Torch is imported inside the functions, as a player that is read straight into the kernel never needs it.
"""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gin_env.compiled.jit import Array
from gin_env.encodings import MATCH, Encoding
from gin_env.game.showdown import Showdown
from gin_env.moves import ACTIONS

if TYPE_CHECKING:
    from torch import Tensor

    from agents.models.interface import Network

State = tuple[Array, ...]
"""A recurrent network's memory. Each array has a row for every table."""


class Runner(Protocol):
    """`CompiledCards` and `InTorch` are the two kinds."""

    encoding: Encoding

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        """For each row, some actions and their float32 logits."""
        ...


def probabilities_of(actions: Array, logits: Array) -> Array:
    """From a runner's choices to the probability of each of the 108 actions. A row without numbers gives NaN."""
    size = len(actions)
    with np.errstate(invalid="ignore"):
        weights = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float64)
    weights /= weights.sum(1, keepdims=True)
    places = actions + ACTIONS * np.arange(size)[:, None]
    return np.bincount(places.ravel(), weights.ravel(), size * ACTIONS).reshape(size, ACTIONS)


def shown(encoding: Encoding, observations: Array, sees_score: bool) -> Array:
    """A copy that a user's code may write to, without the score for a network that has never seen one."""
    observations = observations.copy()
    if not sees_score and encoding.fields.get("match") == MATCH:
        encoding.get(observations, "match")[:] = 0
    return observations


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Let Torch use this many threads for a while."""
    import torch

    earlier = torch.get_num_threads()
    if threads != earlier:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if threads != earlier:
            torch.set_num_threads(earlier)


@contextlib.contextmanager
def denormals_flushed() -> Iterator[None]:
    """Count numbers below 1e-38 as zero, on this thread.

    A confident policy's gradients are full of them, and some processors are many times slower on them.
    """
    import torch

    flushing = sys.float_info.min / 2 == 0  # Torch has no way to ask, but its setting holds for Python's floats too.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushing)


@contextlib.contextmanager
def playing(device: str) -> Iterator[None]:
    """Torch as a player uses it.

    On one thread the sums round alike whatever the caller's setting, and a busy machine does not stall them. Nor does
    a run's mixed precision reach its opponents.
    """
    import torch

    with torch.no_grad(), torch_threads(1), torch.autocast(device, enabled=False):
        yield


class InTorch:
    """Any network, on the device and in the precision of its weights. The methods with a state need a recurrent one."""

    def __init__(self, network: "Network") -> None:
        import torch

        self.network: Any = network
        self.encoding = network.encoding
        self._like = next(network.parameters(), torch.empty(0, dtype=torch.float32))

    def _tensor(self, array: Array) -> "Tensor":
        import torch

        dtype = self._like.dtype if array.dtype.kind == "f" else None
        return torch.as_tensor(array, dtype=dtype, device=self._like.device)

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        with playing(self._like.device.type):
            seen = self._tensor(shown(self.encoding, observations, sees_score))
            actions, logits = self.network(seen, self._tensor(masks))
        return _array(actions), _array(logits)

    def initial_state(self, size: int) -> State:
        with playing(self._like.device.type):
            return _arrays(self.network.initial_state(size))

    def step(self, observations: Array, masks: Array, sees_score: bool, state: State) -> tuple[Array, Array, State]:
        """`choices` from this state, and the next state."""
        from agents.nn.choices import masked

        with playing(self._like.device.type):
            seen = self._tensor(shown(self.encoding, observations, sees_score))
            logits, after = self.network.step(seen, self._tensors(state))
            actions, logits = masked(logits, self._tensor(masks))
        return _array(actions), _array(logits), _arrays(after)

    def after_showdowns(self, showdowns: Sequence[Showdown], state: State) -> State:
        with playing(self._like.device.type):
            return _arrays(self.network.after_showdowns(showdowns, self._tensors(state)))

    def _tensors(self, state: State) -> tuple["Tensor", ...]:
        return tuple(self._tensor(np.array(part)) for part in state)


def _array(tensor: "Tensor") -> Array:
    return (tensor.float() if tensor.is_floating_point() else tensor).detach().cpu().contiguous().numpy()


def _arrays(state: Sequence["Tensor"]) -> State:
    """Copies, since an initial state may be a view of the network's own weights."""
    return tuple(_array(part).copy() for part in state)
