"""Loading one player, or the players of an evaluation. `gin_env.seats.registry` has the names."""

import dataclasses
import os
import zipfile
from collections.abc import Sequence
from typing import Any, TypedDict

from gin_env.checks import brief
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.players import Player, player_name
from gin_env.rules import Rules, RulesLike, as_rules
from gin_env.seats import MatchPlayer, take_seat
from gin_env.seats.pools import rules_for
from gin_env.seats.registry import PLAYERS, Loading, PlayerLike, as_player, names_file, names_import, names_program
from gin_env.seats.sampling import alone

PLAYER_NAMES = tuple(PLAYERS)
"""The names of the built-in players."""


class LoadingKeywords(TypedDict, total=False):
    """The keywords of `load`, for a function that passes them on."""

    sample: bool
    observation: str | None
    activation: str | None
    network: type | str | Sequence[type | str] | None
    move_seconds: float | None


def load(
    name: str | os.PathLike[str],
    rules: RulesLike | None = None,
    seed: int = 0,
    *,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: type | str | Sequence[type | str] | None = None,
    move_seconds: float | None = None,
) -> Player:
    """A player by its name.

    Args:
        name: A built-in player, a run folder or checkpoint, `module:attribute`, `run:COMMAND` or
            `eaai:CLASS@CLASSPATH`.
        rules: The rules that it is meant for. A player that cannot play them is refused.
        seed: The seed of its own random choices.
        sample: Draw each move from the player's probabilities, instead of taking the likeliest. A player without
            probabilities is certain of its move, so it plays as before.
        observation: The encoding of a Stable-Baselines3 zip that does not record it.
        activation: The activation of such a zip.
        network: The class of a checkpoint's own network, or its name as `module:Class`, or several of those.
        move_seconds: How long a program may take over a move; 10 by default.

    Raises:
        ValueError: The name is unknown, or a keyword does not apply to this kind of player.
    """
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"a player's name is a text or a path, not {brief(name)}")
    chosen = None if rules is None else as_rules(rules)
    loading = Loading(chosen, seed, sample, observation, activation, network, move_seconds)
    player = as_player(name, loading)
    require_obeyed([name], [player], dataclasses.replace(loading, sample=False))
    return player


class Contestant:
    """A loaded player, and the means to make another like it."""

    def __init__(self, given: PlayerLike, loading: Loading) -> None:
        self.player = as_player(given, loading)
        self.name = player_name(self.player)
        self._given = given
        self._loading = loading
        self._used = False

    @property
    def is_remade(self) -> bool:
        """Only a user's class is made again: our players keep nothing between moves, and a seat copies a program."""
        return isinstance(self._given, str) and names_import(self._given) and not names_program(self._given)

    def fresh(self) -> Player:
        """A player that has seen no cards yet, or else the only one."""
        used, self._used = self._used, True
        return as_player(self._given, self._loading) if used and self.is_remade else self.player


def load_all(
    given: Sequence[PlayerLike | Contestant], seeds: Sequence[int], rules: RulesLike | None = None, **keywords: Any
) -> tuple[Rules, list[Contestant]]:
    """The rules to play, and the players, each with its seed. Each keyword of `load` must apply to one of them.

    A caller that has loaded a player gives its `Contestant`, since a bare object would play both halves of each deck.
    """
    loading = Loading(None if rules is None else as_rules(rules), **keywords)
    contestants = [
        each if isinstance(each, Contestant) else Contestant(each, dataclasses.replace(loading, seed=seed))
        for each, seed in zip(given, seeds, strict=True)
    ]
    players = [each.player for each in contestants]
    require_obeyed(given, players, loading)
    chosen = rules_for(players, rules)
    for player in players:
        take_seat(player).start(chosen)
    return chosen, contestants


def require_obeyed(given: Sequence[object], players: Sequence[Player], loading: Loading) -> None:
    """Refuse a keyword of `load` that means nothing to any of `players`, which were loaded from `given`."""
    files = [os.path.expanduser(str(each)) for each in given if names_file(each)]  # noqa: PTH111
    programs = [each for each in given if isinstance(each, str) and names_program(each)]
    samplers = [player for player in players if take_seat(player).sample]
    zips = list(filter(zipfile.is_zipfile, files))
    for keyword, users, kind in (
        ("sample", samplers, "a player that can draw its moves from its probabilities(view)"),
        ("observation", files, "a network in a file"),
        ("activation", zips, "a Stable-Baselines3 zip"),
        ("network", files, "a network in a file"),
        ("move_seconds", programs, "a program, named as run:COMMAND"),
    ):
        value = getattr(loading, keyword)
        is_set = value is not None and value is not False and value not in ([], ())
        if is_set and not users:
            names = ", ".join(dict.fromkeys(map(player_name, players)))
            raise ValueError(
                f"{keyword} (--{keyword.replace('_', '-')}) needs {kind}, and there is none among: {names}"
            )


def move_probabilities(player: Player, view: View) -> Array:
    """The probability of each of the 108 actions. A player that has none is certain of its move.

    A player with memory meets the position afresh.
    """
    if isinstance(player, MatchPlayer):
        return player.probabilities(view)
    return alone(player, MatchPlayer.probabilities, view)
