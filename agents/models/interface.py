"""What the trainer and the players ask of a network, and the wrapper that gives it to a user's own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn

from agents import upgrade
from agents.models.own_classes import class_name as class_name
from agents.nn import CardHead
from agents.nn.choices import ILLEGAL as ILLEGAL
from agents.nn.choices import Choices as Choices
from agents.nn.choices import masked
from gin_env.encodings import Encoding, visible_encoding
from gin_env.moves import ACTIONS


class ForwardPass(NamedTuple):
    """All that one pass through a network gives."""

    choices: Choices
    summary: Tensor
    """What the network tells the trainer's critic about each position."""
    values: Tensor | None = None
    """Its own estimates, as a column, if it makes any."""


class Network(nn.Module):
    """A network as the trainer and the players see it. It is shown an encoding of the seat's view, and nothing else.

    A subclass writes `logits`, or else `forward_pass` if it scores fewer than all 108 actions.

    Attributes:
        encoding: The layout of its observations.
        settings: Plain values from which `build_network` makes it again.
        kernel_threads: The trainer sets this for a `CardNet`, whose passes for the critic then run in kernels on so
            many threads. They give first derivatives only.
    """

    encoding: Encoding
    settings: dict[str, Any]
    kernel_threads = 0

    @property
    def for_critic(self) -> slice:
        """The part of an observation that the critic is shown beside the summary."""
        return slice(0, 0)

    @property
    def heads(self) -> list[CardHead]:
        """Every `CardHead` in the network."""
        return [each for each in self.modules() if isinstance(each, CardHead)]

    @property
    def patient(self) -> bool:
        """Whether its heads keep their knock scores from learning. Setting it sets every head."""
        return any(head.patient for head in self.heads)

    @patient.setter
    def patient(self, patient: bool) -> None:
        for head in self.heads:
            head.patient = patient

    def __init__(self, encoding: Encoding | str) -> None:
        super().__init__()
        self.encoding = visible_encoding(encoding) if isinstance(encoding, str) else encoding

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        upgrade.refuse_renamed(cls, judge="forward_pass")

    def logits(self, observations: Tensor) -> Tensor:
        """A score for each of the 108 actions, legal or not."""
        raise NotImplementedError

    def forward_pass(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> ForwardPass:
        """The choices among the legal moves. The summary need only be right `for_critic`."""
        return ForwardPass(masked(self.logits(observations), masks), observations)

    def forward(self, observations: Tensor, masks: Tensor | None = None) -> Any:
        """The 108 logits or, given masks, the `Choices` among the legal moves."""
        return self.logits(observations) if masks is None else self.forward_pass(observations, masks).choices


class OwnNet(Network):
    """A user's module, whose `forward(observations)` gives 108 logits, or those and a value."""

    def __init__(self, module: nn.Module, encoding: Encoding | str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(encoding)
        self.module = module
        self.settings = own_settings(type(module), self.encoding, options or {})

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor | None]:
        output = self.module(observations.clone())  # It may work in place, and a rollout keeps the observations.
        logits, values = output if isinstance(output, tuple | list) and len(output) == 2 else (output, None)
        return self._checked(observations.shape[0], logits, values)

    def _checked(self, size: int, logits: Any, values: Any) -> tuple[Tensor, Tensor | None]:
        name = self.settings["policy"]
        if not isinstance(logits, Tensor) or logits.shape != (size, ACTIONS):
            raise ValueError(f"the network {name} must return logits of shape ({size}, 108), not {_shape(logits)}")
        if values is not None and (not isinstance(values, Tensor) or values.shape not in ((size,), (size, 1))):
            raise ValueError(f"the network {name} must return values of shape ({size},), not {_shape(values)}")
        return logits, None if values is None else values.reshape(-1, 1).float()

    def logits(self, observations: Tensor) -> Tensor:
        return self._logits_and_values(observations)[0]

    def forward_pass(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> ForwardPass:
        logits, values = self._logits_and_values(observations)
        return ForwardPass(masked(logits, masks), observations if values is None else values.detach(), values)


def own_settings(kind: type, encoding: Encoding, options: Mapping[str, Any]) -> dict[str, Any]:
    return {"policy": class_name(kind), "observation": encoding.name, "options": dict(options)}


def _shape(output: object) -> str:
    return f"the shape {tuple(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
