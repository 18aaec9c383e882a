"""Players, and pools of opponents, from the forms in which users give them."""

from collections.abc import Mapping

from gin_env.checks import brief, real_number
from gin_env.players import Player, Scripted


def as_player(player: object) -> Player:
    if isinstance(player, str):
        try:
            return Scripted.parse(player)
        except ValueError as error:
            if player in ("pretrained", "search", "guided"):
                raise ValueError(f"pass agents.load({player!r}) to play against {player}") from error
            raise
    if isinstance(player, type) or not callable(getattr(player, "act", None)):
        raise TypeError(f"a player is a name or an object with act(view), not {brief(player)}")
    return player  # type: ignore[return-value]


def as_pool(opponent: object) -> list[tuple[Player, float]]:
    """Players and shares that add up to 1, from a player, a list, (player, weight) pairs or a dict of weights."""
    if isinstance(opponent, Mapping):
        opponent = list(opponent.items())
    entries = opponent if isinstance(opponent, list | tuple) and not hasattr(opponent, "act") else [opponent]
    pairs = [entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, 1) for entry in entries]
    pool = [(as_player(player), real_number("a pool's weight", weight, 0, 1e12)) for player, weight in pairs]
    total = sum(weight for _, weight in pool)
    if total == 0:
        raise ValueError("a pool needs at least one opponent with a weight above 0")
    return [(player, weight / total) for player, weight in pool]
