"""The critic and the optimiser as the named tensors of a checkpoint."""

from torch import Tensor, nn
from torch.optim import Optimizer

from agents.models.checkpoints import Checkpoint, prefixed


def critic_of(policy: nn.Module, actor: nn.Module) -> dict[str, Tensor]:
    """The policy's weights that take no part in choosing moves."""
    acting = {id(weights) for weights in actor.parameters()}
    return {name: weights for name, weights in policy.named_parameters() if id(weights) not in acting}


def optimiser_state(policy: nn.Module, optimiser: Optimizer) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name, weights in policy.named_parameters():
        tensors |= prefixed(f"optimiser.{name}.", optimiser.state.get(weights, {}))
    return tensors


def restore_optimiser(policy: nn.Module, optimiser: Optimizer, checkpoint: Checkpoint) -> None:
    moments = {
        place: checkpoint.under(f"optimiser.{name}.") for place, (name, _) in enumerate(policy.named_parameters())
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {place: m for place, m in moments.items() if m}})
