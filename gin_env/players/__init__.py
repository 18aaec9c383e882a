"""The scripted players, and what any player must offer."""

from typing import Protocol

from gin_env.game.view import View
from gin_env.players.scripted import Scripted

__all__ = ["Player", "Scripted", "player_name"]


class Player(Protocol):
    """Anything that picks an action from a view. docs/players.md describes what else a player may offer.

    One that has `observation` (an encoding's name) and `act_batch(observations, masks)` is played in batches. One
    object serves many tables at once, so a player with memory needs `for_match()` or `initial_state(n)`.
    """

    def act(self, view: View) -> int:
        """A legal action, for the seat whose view this is."""


def player_name(player: object) -> str:
    """A player's `name`, or else that of its class."""
    name = getattr(player, "name", None)
    return name if isinstance(name, str) else type(player).__name__
