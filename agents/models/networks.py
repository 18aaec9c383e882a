"""Making a network from its settings. Ours and a user's are made alike, as `Class(encoding, **options)`."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from agents.models.card_net import CardNet
from agents.models.interface import Choices, Judgement, Network, OwnNet, masked, own_settings
from agents.models.layers import ACTIVATIONS, MAX_DEPTH, MAX_WIDTH, check_widths, stack
from agents.models.raw_nets import HistoryNet, PlanesNet
from gin_env.checks import brief, flag, one_of
from gin_env.encodings import Encoding, visible_encoding
from gin_env.moves import ACTIONS

__all__ = [
    "ACTIVATIONS",
    "MAX_DEPTH",
    "MAX_WIDTH",
    "CardNet",
    "Choices",
    "HistoryNet",
    "MlpNet",
    "Network",
    "OwnNet",
    "PlanesNet",
    "build_network",
    "cards_network",
    "check_widths",
    "network_class",
    "stack",
]


class MlpNet(Network):
    """The acting half of Stable-Baselines3's stock `MlpPolicy`. With `reads_mask`, the mask is its first input."""

    reads_mask = False

    def __init__(
        self,
        observation: Encoding | str,
        widths: Sequence[int] = (64, 64),
        activation: str = "tanh",
        reads_mask: bool = False,
    ) -> None:
        super().__init__(observation)
        widths, activation = check_widths(widths), one_of("activation", activation, ACTIVATIONS)
        self.settings = {"policy": "mlp", "observation": self.encoding.name, "widths": widths, "activation": activation}
        if flag("reads_mask", reads_mask):
            self.reads_mask = self.settings["reads_mask"] = True
        self.layers = stack((self.encoding.size + ACTIONS * reads_mask, *widths, ACTIONS), ACTIVATIONS[activation])

    def logits(self, observations: Tensor) -> Tensor:
        if self.reads_mask:
            raise ValueError("this network reads the mask too, so call it with the masks")
        return self.layers(observations)

    def judge(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> Judgement:
        inputs = torch.cat([masks.to(observations.dtype), observations], 1) if self.reads_mask else observations
        return Judgement(masked(self.layers(inputs), masks), observations)


def cards_network(encoding: Encoding, widths: Sequence[int] = (48, 24), attention: bool = False) -> Network:
    """The `cards` policy's network for this encoding."""
    if "candidates" in encoding.fields:
        return CardNet(encoding, widths, attention)
    kind = {"planes-v1": PlanesNet, "history-v1": HistoryNet}.get(encoding.name)
    if kind is None:
        raise ValueError(f'the cards policy cannot read {encoding.name}; use policy = "mlp", or a network of your own')
    if attention:
        raise ValueError(f"attention needs a features encoding, not {encoding.name}")
    return kind(encoding, widths)


_BUILT_IN: dict[str, Callable[..., Network]] = {"cards": cards_network, "mlp": MlpNet}


def network_class(network: type | str) -> type[nn.Module]:
    """The class itself, or the one that the text `module:Class` names. This imports the module."""
    found: Any = network
    if isinstance(network, str):
        if "" not in sys.path:
            sys.path.append("")  # A console script, unlike `python`, does not look in the working folder.
        try:
            found = pkgutil.resolve_name(network.strip())
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"cannot load the network {brief(network)}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise TypeError(f"a network is a subclass of torch.nn.Module, or its name as module:Class, not {brief(found)}")
    return found


def build_network(settings: Mapping[str, Any], network: type | str | None = None) -> Network:
    """The inverse of a network's `settings`.

    Settings come from files, so they never import anything. For a user's network, the caller names its class.
    """
    policy, encoding = settings["policy"], visible_encoding(settings["observation"])
    if ":" not in str(policy):
        options = {key: value for key, value in settings.items() if key not in ("policy", "observation")}
        return _BUILT_IN[one_of("policy", policy, _BUILT_IN)](encoding, **options)
    if network is None:
        raise ValueError(
            f"its network is {str(policy)[:200]}, and a checkpoint never imports code by itself; if you trust that "
            "class, name it with --network MODULE:CLASS, or with agents.load(..., network=Class)"
        )
    kind, options = network_class(network), dict(settings.get("options", {}))
    try:
        inspect.signature(kind).bind(encoding, **options)
    except TypeError as error:
        call = ", ".join(["encoding", *(f"{key}={brief(value)}" for key, value in options.items())])
        raise ValueError(f"cannot make the network as {kind.__name__}({call}): {error}") from None
    made = kind(encoding, **options)
    if not isinstance(made, Network):
        return OwnNet(made, encoding, options)
    made.settings = own_settings(kind, encoding, options)
    return made
