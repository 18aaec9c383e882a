"""Running a Torch network for a player: in the kernel where that computes the same, and otherwise in Torch.

Torch is imported inside the functions, as a player that is read straight into the kernel never needs it.
"""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from agents.models.compiled_cards import CompiledCards, compile_cards
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding

if TYPE_CHECKING:
    from agents.models.networks import Network

_METHODS = ("forward", "judge", "score", "cards", "scores", "two_scores", "choices")


class Runner(Protocol):
    """A network as a function of arrays."""

    encoding: Encoding

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        """For each row, some actions and their float32 logits."""
        ...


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


class InTorch:
    """Any network, on the device and in the precision of its weights."""

    def __init__(self, network: "Network") -> None:
        self.network, self.encoding = network, network.encoding

    def choices(self, observations: Array, masks: Array, sees_score: bool) -> tuple[Array, Array]:
        import torch

        if not sees_score and "match" in self.encoding.fields:
            observations = observations.copy()
            self.encoding.get(observations, "match")[:] = 0
        like = next(self.network.parameters(), torch.empty(0, dtype=torch.float32))
        # On one thread the sums round alike whatever the caller's setting, and a busy machine does not stall them.
        # Nor does a run's mixed precision reach its opponents.
        with torch.inference_mode(), torch_threads(1), torch.autocast(like.device.type, enabled=False):
            seen = torch.as_tensor(observations, dtype=like.dtype, device=like.device)
            choices = self.network(seen, torch.as_tensor(masks, device=like.device))
        return choices.actions.cpu().contiguous().numpy(), choices.log_chances.float().cpu().contiguous().numpy()


class Follower:
    """Keeps a kernel's copy of a network's weights up to date, however they are changed."""

    _last: tuple[object, CompiledCards | None] = (None, None)

    def runner(self, network: "Network") -> Runner:
        """The quickest way to compute what `network` computes now."""
        weights = _plain_weights(network)
        if weights is None:
            return InTorch(network)
        key, last = (network.settings, {name: each.tobytes() for name, each in weights.items()}), self._last
        if key != last[0]:
            last = self._last = key, compile_cards(network.settings, weights)
        return last[1] or InTorch(network)


def _plain_weights(network: "Network") -> dict[str, Array] | None:
    """The weights of a `CardNet` on the processor, unless it has been given other code to run."""
    import torch
    from torch import nn

    from agents.models.networks import CardNet

    if type(network) is not CardNet or type(network.table[1]) is not nn.ReLU:
        return None
    weights = {}
    for path, module in network.named_modules():
        stock = type(module) in (CardNet, nn.Sequential, nn.ModuleList, nn.Linear, nn.ReLU, nn.Identity)
        patched = not vars(module).keys().isdisjoint(_METHODS)
        if not stock or patched or module._forward_hooks or module._forward_pre_hooks:
            return None
        for name, each in module._parameters.items():
            if each is not None:
                if not each.is_cpu or each.dtype is not torch.float32:
                    return None
                weights[f"{path}.{name}"] = each.detach().numpy()
    return weights
