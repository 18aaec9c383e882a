"""Players, and pools of opponents, from the forms in which users give them."""

import os
from collections.abc import Mapping

from gin_env.checks import brief, real_number
from gin_env.players import Player, Scripted
from gin_env.players.program import Program, command_in


def is_batched(player: object) -> bool:
    """Whether an object can choose the moves of many tables in one call."""
    return hasattr(player, "act_batch") and hasattr(player, "observation")


def is_player(player: object) -> bool:
    """Whether an object plays, or makes a player for each match."""
    methods = (getattr(player, name, None) for name in ("act", "for_match"))
    return not isinstance(player, type) and (any(map(callable, methods)) or is_batched(player))


def as_player(player: object) -> Player:
    """A player object, from itself, a scripted player's name or `run:COMMAND`."""
    if isinstance(player, os.PathLike):
        raise TypeError(f"pass agents.load({os.fspath(player)!r:.200}) to play against a file or a run folder")
    if isinstance(player, str):
        if (command := command_in(player)) is not None:
            return Program(command)
        try:
            return Scripted.parse(player)
        except ValueError as error:
            if player in ("pretrained", "pretrained-v2", "search", "guided"):
                raise ValueError(f"pass agents.load({player!r}) to play against {player}") from error
            raise
    if not is_player(player):
        raise TypeError(f"a player is a name or an object with act(view), not {brief(player)}")
    return player  # type: ignore[return-value]


def as_pool(opponent: object) -> list[tuple[Player, float]]:
    """Players and shares that add up to 1, from a player, a list, (player, weight) pairs or a dict of weights."""
    if isinstance(opponent, Mapping):
        opponent = list(opponent.items())
    entries = opponent if isinstance(opponent, list | tuple) and not is_player(opponent) else [opponent]
    pairs = [entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, 1) for entry in entries]
    pool = [(as_player(player), real_number("a pool's weight", weight, 0, 1e12)) for player, weight in pairs]
    total = sum(weight for _, weight in pool)
    if total == 0:
        raise ValueError("a pool needs at least one opponent with a weight above 0")
    return [(player, weight / total) for player, weight in pool]
