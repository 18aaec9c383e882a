"""Frozen snapshots of the learner, as its opponents."""

from typing import Any

from agents.models.interface import Network
from agents.models.stored import StoredActor
from agents.players.learned import Learned


def _ready(actor: StoredActor) -> StoredActor | Network:
    """Building a network uses the global generators, so it cannot wait for the thread in which `overlap` plays."""
    return actor if actor.compiled else actor.network()


class League:
    """The players stay at their tables for the whole run, and only their networks are replaced."""

    def __init__(self, size: int, network: Network, sees_score: bool) -> None:
        self._actors = [StoredActor.of(network)] * size
        self._snapshots = 0
        self.players = [Learned(_ready(actor), "snapshot", sees_score=sees_score) for actor in self._actors]

    def replace_oldest(self, network: Network) -> None:
        self._seat(self._snapshots % len(self.players), StoredActor.of(network))
        self._snapshots += 1

    def _seat(self, place: int, actor: StoredActor) -> None:
        self._actors[place] = actor
        self.players[place].take(_ready(actor))

    def state_dict(self) -> dict[str, Any]:
        return {"snapshots": self._snapshots, "members": [actor.weights for actor in self._actors]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._snapshots = state["snapshots"]
        for place, actor in enumerate(self._actors):
            self._seat(place, StoredActor.made(actor.source, actor.settings, state["members"][place], actor.kind))
