"""Players by name."""

import functools
import importlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import Any

from agents.players.sampling import can_sample, sampling
from gin_env.checks import MAX_SEED, brief, flag, one_of, whole_number
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.players import Player, Scripted
from gin_env.players.faults import blame
from gin_env.players.pools import as_player, is_player
from gin_env.players.program import MOVE_SECONDS, Program, command_in, find_program
from gin_env.players.scripted import names_scripted
from gin_env.players.style import NAMES
from gin_env.rules import RulesLike, as_rules
from gin_env.runtime.memory import MatchPlayer

PLAYER_NAMES = (*NAMES, "search", "pretrained", "guided", "pretrained-v2")
_IMPORT = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
_EAAI = re.compile(r"eaai:\s*([\w.$]+)\s*@\s*(.+)", re.IGNORECASE)
_SEARCH = re.compile(r"(search|guided)(?:\s*\(\s*rollouts\s*=\s*(\d{1,12})\s*\))?")


def names_import(name: str) -> bool:
    """Whether loading this name would run code that the name chooses: a module's, or a program."""
    return _IMPORT.fullmatch(name.strip()) is not None or names_program(name)


def names_program(name: str) -> bool:
    """Whether this name stands for another process: `run:COMMAND` or `eaai:CLASS@CLASSPATH`."""
    if (command := command_in(name)) is None:
        return _EAAI.fullmatch(name.strip()) is not None
    # `run:Bot` is also the class Bot of a module named run, where there is such a module and no such program.
    return not (_IMPORT.fullmatch(name.strip()) and find_program(command) is None and _has_module("run"))


def names_file(name: object) -> bool:
    """Whether `load` would look for this player on disk."""
    if not isinstance(name, str):
        return isinstance(name, os.PathLike)
    text = name.strip().lower()
    return not (names_scripted(text) or _SEARCH.fullmatch(text) or text in PLAYER_NAMES or names_import(name))


def load(
    name: str | os.PathLike[str],
    rules: RulesLike = "five_deals",
    seed: int = 0,
    *,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: type | str | None = None,
    move_seconds: float | None = None,
) -> Player:
    """A player by its name.

    A keyword that does not apply to this kind of player has no effect, so that one set serves a list of players.

    Args:
        name: A built-in player, a run folder or checkpoint, `module:attribute`, `run:COMMAND` or
            `eaai:CLASS@CLASSPATH`.
        rules: The rules that it is to play, by which a shipped agent picks its weights.
        seed: The seed of its own random choices.
        sample: A player with probabilities draws its moves from them, instead of taking the likeliest.
        observation: The encoding of a stock Stable-Baselines3 zip, where its size leaves a doubt.
        activation: The activation of such a zip, where it does not say.
        network: The class of a checkpoint's own network, or its name as `module:Class`.
        move_seconds: How long a program may take over a move; 10 by default.
    """
    rules, seed, sample = as_rules(rules), whole_number("seed", seed, 0, MAX_SEED), flag("sample", sample)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"a player's name is a text or a path, not {brief(name)}")
    if isinstance(name, str):
        text = name.strip().lower()
        if names_program(name):
            return _program(name.strip(), seed, MOVE_SECONDS if move_seconds is None else move_seconds)
        if names_scripted(text):
            return Scripted.parse(text, seed)
        if search := _SEARCH.fullmatch(text):
            from agents.players.search import ROLLOUTS, Search

            rollouts = int(search[2] or ROLLOUTS)
            if search[1] == "search":
                return Search(rollouts, seed)
            from agents.players.guided import Guided
            from agents.players.pretrained import Pretrained

            return Guided(Pretrained(rules, seed), rollouts, seed)
        if text in ("pretrained", "pretrained-v2"):
            from agents.players.pretrained import SHIPPED

            return SHIPPED[text](rules, seed, sample)
        if names_import(name):
            player = _imported(name.strip())
            return sampling(player, seed) if sample and can_sample(player) else player
    path = Path(name).expanduser()
    if not (str(name).strip() and os.path.exists(path)):  # noqa: PTH110  (it copes with overlong names)
        if isinstance(name, str) and len(path.parts) <= 1 and not path.suffix:
            one_of("player", name, PLAYER_NAMES)
        raise FileNotFoundError(f"no run folder or checkpoint at {str(name)[:200]}")
    from agents.players.learned import load_learned

    return load_learned(path, seed, sample, observation, activation, network=network)


def _program(name: str, seed: int, move_seconds: float) -> Player:
    if (java := _EAAI.fullmatch(name)) is None:
        return Program(str(command_in(name)), seed, move_seconds)
    from agents.players.eaai import eaai_program

    return eaai_program(java[1], java[2], move_seconds)


def _look_in_working_folder() -> None:
    if "" not in sys.path:
        sys.path.append("")  # A console script, unlike `python`, does not look there.


def _has_module(name: str) -> bool:
    _look_in_working_folder()
    spec = importlib.util.find_spec(name)
    return spec is not None and spec.has_location


def _imported(name: str) -> Player:
    """A player object, or what a class or function returns when called without arguments."""
    _look_in_working_folder()
    module, attributes = name.split(":")
    found: Any = None
    try:
        found = functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
        player = found() if callable(found) and not is_player(found) else found
    except (Exception, SystemExit) as error:
        if found is None and isinstance(error, ImportError | AttributeError):
            raise ValueError(f"cannot load the player {name}: {error}") from None
        blame(error, name, "while it was being loaded")
        raise
    return as_player(player)


def move_probabilities(player: Player, view: View) -> Array:
    """The chance of each of the 108 actions. A player that gives none is certain of its move.

    A player with memory meets the position afresh.
    """
    if isinstance(player, MatchPlayer):
        return player.probabilities(view)
    seated = MatchPlayer(player)
    try:
        return seated.probabilities(view)
    finally:
        seated.end_match()
