"""Frozen snapshots of the learner, as its opponents."""

import copy
from collections.abc import Mapping

from torch import Tensor

from agents.models.checkpoints import Checkpoint, prefixed
from agents.models.networks import Network
from agents.players.learned import Learned


def frozen(network: Network) -> Network:
    return copy.deepcopy(network).eval().requires_grad_(False)


class League(list[Learned]):
    """The players stay at their tables for the whole run, and only their networks are replaced."""

    def fill(self, network: Network) -> None:
        for player in self:
            player.network = frozen(network)

    def replace_oldest(self, network: Network, earlier_snapshots: int) -> None:
        if self:
            self[earlier_snapshots % len(self)].network = frozen(network)

    def state(self) -> Mapping[str, Tensor]:
        members = (prefixed(f"league.{place}.", player.network.state_dict()) for place, player in enumerate(self))
        return {name: weights for member in members for name, weights in member.items()}

    def restore(self, checkpoint: Checkpoint) -> None:
        for place, player in enumerate(self):
            network = frozen(player.network)
            network.load_state_dict(checkpoint.under(f"league.{place}."))
            player.network = network
