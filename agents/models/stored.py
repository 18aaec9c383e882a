"""A network as plain data. Torch is imported only when it is needed, as a player in the kernel never needs it."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.models._kernels.cards import CompiledCards, compile_cards
from agents.models.habits import CompiledHabits, compile_habits, has_memory
from agents.models.own_classes import is_own
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding, visible_encoding
from gin_env.rules import Rules

if TYPE_CHECKING:
    from torch import Tensor

    from agents.models.interface import Network


class Training(NamedTuple):
    """What a player must know of how its network was trained."""

    sees_score: bool
    rules: Rules | None


class StoredActor(NamedTuple):
    """The settings and weights of a network that plays. Nothing changes them.

    Attributes:
        source: What messages call it, such as its file.
        settings: As a `Network`'s.
        weights: Its `state_dict`, as arrays.
        compiled: The same network in the kernel, if that can run it.
        kind: The class, if it is a user's own.
    """

    source: object
    settings: dict[str, Any]
    weights: dict[str, Array]
    compiled: CompiledCards | CompiledHabits | None
    kind: type | None = None

    @staticmethod
    def made(source: object, settings: Any, weights: Mapping[str, Array], kind: type | None = None) -> "StoredActor":
        compiled = None
        with contextlib.suppress(ValueError):  # `network` says what is wrong.
            compiled = (compile_habits if has_memory(settings) else compile_cards)(settings, weights)
        return StoredActor(source, settings, dict(weights), compiled, kind)

    @staticmethod
    def of(network: "Network") -> "StoredActor":
        """A frozen copy of a network."""
        from agents.models.interface import OwnNet

        module = network.module if isinstance(network, OwnNet) else network
        kind = type(module) if is_own(network.settings) else None
        return StoredActor.made("the network", plain(network.settings), arrays_of(network.state_dict()), kind)

    @property
    def is_recurrent(self) -> bool:
        return has_memory(self.settings) or hasattr(self.kind, "initial_state")

    @property
    def encoding(self) -> Encoding:
        return visible_encoding(self.settings["observation"])

    def network(self) -> "Network":
        """A new Torch network with these weights, in float32 on the processor."""
        import torch

        from agents.generators import generators_kept
        from agents.models.networks import build_network

        try:
            with generators_kept():  # Loading a player must not disturb the caller's seed.
                made = build_network(self.settings, self.kind).float().cpu()
        except (KeyError, TypeError, ValueError) as error:
            if is_own(self.settings):
                raise ValueError(f"cannot load {self.source}: {error}") from None
            raise ValueError(f"{self.source} describes a network that this version cannot build: {error}") from None
        # Without copying the dict, so that the layers' versions in it are kept.
        state = made.state_dict()
        names = {_uncompiled(name): name for name in state}
        state.clear()
        state.update({names.get(name, name): torch.tensor(each) for name, each in self.weights.items()})
        try:
            made.load_state_dict(state)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:300]
            wanted = made.settings["policy"] if self.kind else "its settings, and are for another encoding or network"
            raise ValueError(f"the weights in {self.source} do not fit {wanted}: {cause}") from None
        require_finite(str(self.source), made)
        return made


def mlp_actor(
    source: object, layers: Sequence[tuple[Array, Array]], encoding: Encoding, activation: str, reads_mask: bool = False
) -> StoredActor:
    """An `MlpNet` with these layers, each a weight and a bias, from the input to the actions."""
    widths = [len(bias) for _, bias in layers[:-1]]
    settings = {"policy": "mlp", "observation": encoding.name, "widths": widths, "activation": activation}
    weights: dict[str, Array] = {}
    for depth, (weight, bias) in enumerate(layers):
        weights |= {f"layers.{2 * depth}.weight": weight, f"layers.{2 * depth}.bias": bias}
    return StoredActor.made(source, settings | ({"reads_mask": True} if reads_mask else {}), weights)


def plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """A network's settings or options as they will be read back from a file."""
    try:
        return dict(json.loads(json.dumps(dict(options))))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a network's options must be plain JSON values, as they are stored: {error}") from None


def _uncompiled(name: str) -> str:
    """`torch.compile` adds a level to the names of a module's weights."""
    return name.replace("_orig_mod.", "")


def arrays_of(state: Mapping[str, "Tensor"]) -> dict[str, Array]:
    """A copy of a `state_dict`, with its real numbers in float32."""
    import torch

    arrays = {}
    for name, each in state.items():
        if not isinstance(each, torch.Tensor):
            raise ValueError(f"a network's state_dict may hold only tensors, but {name} is a {type(each).__name__}")
        tensor = each.detach().cpu()
        arrays[_uncompiled(name)] = np.array(
            (tensor.float() if tensor.is_floating_point() else tensor).numpy(), order="C"
        )
    return arrays


def require_finite(owner: str, network: Any) -> None:
    """Refuse a module that has diverged. A buffer may hold infinities, as a mask for attention does."""
    finite = all(each.isfinite().all() for each in network.parameters())
    if not finite or any(each.isnan().any() for each in network.buffers()):
        raise ValueError(f"{owner} holds weights that are not finite")
