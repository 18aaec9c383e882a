"""The scripted players, and what any player must offer."""

from typing import Protocol

from gin_env.game.view import View
from gin_env.players.scripted import Scripted

__all__ = ["Player", "Scripted", "player_name"]


class Player(Protocol):
    """Anything that picks an action from a view, and keeps no state per table.

    One that also has `observation` (an encoding's name) and `act_batch(observations, masks)` is played in
    batches.
    """

    def act(self, view: View) -> int: ...


def player_name(player: object) -> str:
    name = getattr(player, "name", None)
    return name if isinstance(name, str) else type(player).__name__
