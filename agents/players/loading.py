"""Players by name."""

import importlib
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from gin_env.checks import MAX_SEED, brief, one_of, whole_number
from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.moves import ACTIONS, parse_move
from gin_env.players import Player, Scripted
from gin_env.players.pools import as_player
from gin_env.players.scripted import names_scripted
from gin_env.players.style import NAMES
from gin_env.rules import Rules, as_rules

PLAYER_NAMES = (*NAMES, "search", "pretrained", "guided")
_IMPORT = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
_SEARCH = re.compile(r"(search|guided)(?:\s*\(\s*rollouts\s*=\s*(\d{1,12})\s*\))?")


def names_import(name: str) -> bool:
    """Whether loading this name would import a module, and so run its code."""
    return _IMPORT.fullmatch(name.strip()) is not None


def load(
    name: str | os.PathLike[str],
    rules: Rules | str = "five_deals",
    seed: int = 0,
    *,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
) -> Player:
    """A built-in player, a run folder or checkpoint, or `module:attribute`.

    A learned player takes its likeliest move unless `sample`. `observation` and `activation` say what the
    weights in a stock Stable-Baselines3 zip do not.
    """
    rules, seed = as_rules(rules), whole_number("seed", seed, 0, MAX_SEED)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"a player's name is a text or a path, not {brief(name)}")
    if isinstance(name, str):
        text = name.strip().lower()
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
        if text == "pretrained":
            from agents.players.pretrained import Pretrained

            return Pretrained(rules, seed, sample)
        if names_import(name):
            return _imported(name.strip())
    path = Path(name).expanduser()
    if not (str(name).strip() and os.path.exists(path)):  # noqa: PTH110  (it copes with overlong names)
        if isinstance(name, str) and len(path.parts) <= 1 and not path.suffix:
            one_of("player", name, PLAYER_NAMES)
        raise FileNotFoundError(f"no run folder or checkpoint at {str(name)[:200]}")
    from agents.players.learned import load_learned

    return load_learned(path, seed, sample, observation, activation)


def _imported(name: str) -> Player:
    """A player object, or what a class or function returns when called without arguments."""
    module, attributes = name.split(":")
    if "" not in sys.path:
        sys.path.append("")  # A console script, unlike `python`, does not look in the working folder.
    try:
        found: Any = importlib.import_module(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the player {name}: {error}") from None
    made = callable(found) and (isinstance(found, type) or not hasattr(found, "act"))
    return as_player(found() if made else found)


def move_probabilities(player: Player, view: View) -> Array:
    """The chance of each of the 108 actions. A player that gives none is certain of its move."""
    if hasattr(player, "probabilities"):
        return np.asarray(player.probabilities(view))
    probabilities = np.zeros(ACTIONS)
    probabilities[parse_move(player.act(view))] = 1
    return probabilities
