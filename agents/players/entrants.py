"""The players of an evaluation: loaded and checked once, and made afresh where that is possible."""

import functools
import os
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from agents.players.loading import load, names_file, names_import, names_program
from agents.players.sampling import can_sample, sampling
from gin_env.checks import flag
from gin_env.players import Player, player_name
from gin_env.players.pools import as_player
from gin_env.rules import Rules
from gin_env.runtime.memory import warn_of_other_rules

PlayerLike: TypeAlias = Player | str | os.PathLike[str]
"""A player, or whatever `agents.load` takes."""
_HINTS = ("observation", "activation")
"""These only describe a file, and scripts pass them whoever plays, so an idle one is no error."""


class Entrant:
    """A player, and the way to make another like it, if there is one."""

    def __init__(self, player: Player, remake: Callable[[], Player] | None = None) -> None:
        self.player, self.name, self._remake, self._used = player, player_name(player), remake, False

    def fresh(self) -> Player:
        """A player that has seen no cards yet, or else the only one."""
        used, self._used = self._used, True
        return self._remake() if used and self._remake is not None else self.player


def enter(given: Sequence[PlayerLike], seeds: Sequence[int], rules: Rules, **loading: Any) -> list[Entrant]:
    """Load the players, each with its seed. `loading` holds keywords of `agents.load`, which someone must obey."""
    entrants = [_entrant(each, rules, seed, loading) for each, seed in zip(given, seeds, strict=True)]
    require_obeyed(given, [entrant.player for entrant in entrants], **loading)
    for entrant in entrants:
        warn_of_other_rules(entrant.player, rules)
    return entrants


def _entrant(given: PlayerLike, rules: Rules, seed: int, loading: dict[str, Any]) -> Entrant:
    if not isinstance(given, str | os.PathLike):
        player = as_player(given)
        return Entrant(sampling(player, seed) if loading.get("sample") and can_sample(player) else player)
    make = functools.partial(load, given, rules, seed, **loading)
    # Our own players keep nothing between moves, and a program gets new processes by itself.
    users_own = isinstance(given, str) and names_import(given) and not names_program(given)
    return Entrant(make(), make if users_own else None)


def require_obeyed(
    given: Sequence[object],
    players: Sequence[Player],
    *,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: type | str | None = None,
    move_seconds: float | None = None,
) -> None:
    """Refuse a keyword of `agents.load` that means nothing to any of `players`, which were loaded from `given`.

    An idle `observation` or `activation` gets a warning instead.
    """
    files = [Path(str(each)).expanduser() for each in given if names_file(each)]
    programs = [each for each in given if isinstance(each, str) and names_program(each)]
    samplers = [player for player in players if getattr(player, "sample", False) is True]
    for keyword, is_set, users, kind in (
        ("sample", flag("sample", sample), samplers, "a player that can draw its moves from its probabilities(view)"),
        ("observation", observation is not None, files, "a network in a file"),
        ("activation", activation is not None, list(filter(zipfile.is_zipfile, files)), "a Stable-Baselines3 zip"),
        ("network", network is not None, files, "a network in a file"),
        ("move_seconds", move_seconds is not None, programs, "a program, named as run:COMMAND"),
    ):
        if is_set and not users:
            names = ", ".join(dict.fromkeys(map(player_name, players)))
            idle = f"{keyword} (--{keyword.replace('_', '-')}) needs {kind}, and there is none among: {names}"
            if keyword not in _HINTS:
                raise ValueError(idle)
            warnings.warn(idle, stacklevel=2)
