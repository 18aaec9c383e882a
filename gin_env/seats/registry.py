"""Every player's name, and how each kind is loaded.

A player that needs `agents` is listed by the path of its loader, as Gymnasium lists entry points. So its name works in
an environment too, and nothing of it, Torch included, is imported until it is asked for.
"""

import dataclasses
import functools
import importlib
import importlib.util
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gin_env.checks import MAX_SEED, brief, flag, one_of, whole_number
from gin_env.files import fixed_path
from gin_env.players import Player, Scripted
from gin_env.players.faults import blame
from gin_env.players.program import MOVE_SECONDS, Program, command_in, find_program
from gin_env.players.style import NAMES
from gin_env.rules import Rules
from gin_env.seats.adapter import is_player, take_seat
from gin_env.seats.sampling import sampling

PLAYERS = {
    **dict.fromkeys(NAMES, "gin_env.seats.registry:load_scripted"),
    "search": "agents.players.named:load_search",
    "pretrained": "agents.players.named:load_pretrained",
    "guided": "agents.players.named:load_guided",
    "pretrained-v2": "agents.players.named:load_pretrained_v2",
    "pretrained-v3": "agents.players.named:load_pretrained_v3",
}
"""By name, a function `(text, loading) -> player`. The text is the name with any parameters, in lower case."""
_FILE_LOADER = "agents.players.named:load_file"
_EAAI_LOADER = "agents.players.eaai:load_eaai"
_SB3_PLAYER = "agents.players.sb3:SB3Player"

_IMPORT = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
_EAAI = re.compile(r"eaai:\s*[\w.$]+\s*(\(.*\))?\s*@\s*.+", re.IGNORECASE)

PlayerLike: TypeAlias = Player | str | os.PathLike[str]
"""A player, or its name or path."""


@dataclasses.dataclass(frozen=True)
class Loading:
    """The keywords of `agents.load`. Each player takes those that apply to its kind."""

    rules: Rules | None = None
    seed: int = 0
    sample: bool = False
    observation: str | None = None
    activation: str | None = None
    network: type | str | Sequence[type | str] | None = None
    move_seconds: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0, MAX_SEED))
        object.__setattr__(self, "sample", flag("sample", self.sample))

    @property
    def seconds_a_move(self) -> float:
        return MOVE_SECONDS if self.move_seconds is None else self.move_seconds


def as_player(given: object, loading: Loading | None = None) -> Player:
    """A player from its name, its path or itself. With rules in `loading`, one that cannot play them is refused."""
    loading = loading or Loading()
    player = _by_name(given, loading) if isinstance(given, str | os.PathLike) else _from_object(given)
    if loading.rules is not None:
        take_seat(player).start(loading.rules)
    return sampling(player, loading.seed) if loading.sample else player


def _from_object(given: Any) -> Player:
    if is_player(given):
        return given
    if hasattr(given, "predict") and hasattr(given, "policy"):  # A Stable-Baselines3 model.
        return pkgutil.resolve_name(_SB3_PLAYER)(given)
    raise TypeError(f"a player is a name or an object with act(view), not {brief(given)}")


def _by_name(name: str | os.PathLike[str], loading: Loading) -> Player:
    if names_file(name):
        return pkgutil.resolve_name(_FILE_LOADER)(_existing(name), loading)
    text = str(name).strip()
    if _EAAI.fullmatch(text):
        return pkgutil.resolve_name(_EAAI_LOADER)(text, loading)
    if names_program(text):
        return Program(str(command_in(text)), loading.seed, loading.seconds_a_move)
    if text.lower().startswith("eaai:") and not _has_module("eaai"):
        raise ValueError(f"a Java bot is named with its class path, as eaai:CLASS@CLASSPATH, unlike {brief(text)}")
    if names_import(text):
        return _imported(text)
    return pkgutil.resolve_name(PLAYERS[_bare_name(text)])(text.lower(), loading)


def load_scripted(text: str, loading: Loading) -> Player:
    player = Scripted.parse(text, loading.seed)
    if loading.sample and player.kind == "random":  # It draws by its probabilities as it is.
        player.sample = True
    return player


def _bare_name(text: str) -> str:
    return text.partition("(")[0].strip().lower()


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
    """Whether this player would be looked for on disk."""
    if not isinstance(name, str):
        return isinstance(name, os.PathLike)
    is_built_in = _bare_name(name) in PLAYERS and ("(" not in name or not os.path.exists(name))  # noqa: PTH110
    return not (is_built_in or names_import(name))


def canonical_name(name: str) -> str:
    """A text that is the same for every spelling of a player's name or path."""
    if names_import(name):
        return name.strip()
    if names_file(name):
        return os.path.realpath(fixed_path(name))
    if _bare_name(name) in NAMES:
        player = Scripted.parse(name.strip().lower())
        return f"{player.kind}{sorted(player.parameters.items())}"
    return "".join(name.lower().split())


def _existing(name: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (it copes with an unknown user)
    if str(name).strip() and os.path.exists(path):  # noqa: PTH110  (it copes with overlong names)
        return path
    if isinstance(name, str) and len(path.parts) <= 1 and not path.suffix:
        one_of("player", name, PLAYERS)
    raise FileNotFoundError(f"no run folder or checkpoint at {str(name)[:200]}")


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
