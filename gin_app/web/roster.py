"""The players that the server offers. A page names them by label, and never by path or module."""

import contextlib
import functools
import logging
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gin_app.path_titles import path_titles
from gin_app.web.errors import RequestError
from gin_app.web.titles import program_titles
from gin_env import Player, Rules
from gin_env.checks import one_of
from gin_env.players.faults import BotError
from gin_env.records.format import MAX_NAME
from gin_env.seats import take_seat
from gin_env.seats.registry import PLAYERS, Loading, as_player, names_file, names_program


class Roster:
    """The built-in players, and those `named` on the command line. Each is loaded when first needed.

    Args:
        named: Anything that `agents.load` takes. These may run code, so they never come from a request or a file.
        seed: Of the players' own random choices.
        move_seconds: How long a program may take over a move.
        **for_files: `network`, `observation` and `activation`, as for `agents.load`.

    Attributes:
        titles: What the page calls each player, by label. No two are alike.
    """

    def __init__(
        self, named: Iterable[str] = (), seed: int = 0, move_seconds: float | None = None, **for_files: Any
    ) -> None:
        self._sources = {name: name for name in PLAYERS}
        for source in named:
            if source not in self._sources.values():
                self._sources[self._free_label(source)] = source
        files = {label: source for label, source in self._sources.items() if names_file(source)}
        programs = {label: source for label, source in self._sources.items() if names_program(source)}
        for name, value in for_files.items():
            if value and not files:
                raise ValueError(f"--{name} is for a run folder or a checkpoint, and no player named is one")
        if move_seconds is not None and not programs:
            raise ValueError("--move-seconds is for a program, and no player named is one")
        self._paths = {label: Path(source).expanduser().resolve() for label, source in files.items()}
        self.titles = {label: label for label in self._sources}
        self.titles |= path_titles(self._paths, self._sources.keys() - files.keys())
        self.titles |= program_titles(programs, self.titles.values())

        self._loading = Loading(seed=seed, move_seconds=move_seconds, **for_files)
        self._players: dict[str, Player] = {}
        # Tables share players, and a user's own need not be safe to call from two threads.
        self._locks = {label: threading.RLock() for label in self._sources}
        self.able_to_play = functools.lru_cache(64)(self._able_to_play)

    def _free_label(self, source: str) -> str:
        stem = source[: MAX_NAME // 2] if names_program(source) else Path(source).resolve().name or source
        label, copies = stem, 1
        while label in self._sources:
            copies += 1
            label = f"{stem} ({copies})"
        return label

    @property
    def labels(self) -> list[str]:
        return list(self._sources)

    def label_of(self, source: str) -> str:
        return next(label for label, known in self._sources.items() if known == source)

    def identity(self, label: str) -> str:
        """What a stored file calls a player. Unlike its label, this does not depend on who else is on offer."""
        return str(self._paths.get(label, self._sources[label]))

    def label_with(self, identity: str) -> str | None:
        """The label of a player from a stored file, if that player is on offer."""
        return next((label for label in self._sources if self.identity(label) == identity), None)

    def offered(self, label: object) -> str:
        """`label`, if it is on offer."""
        return label if isinstance(label, str) and label in self._sources else one_of("player", label, self._sources)

    def player(self, label: str) -> Player:
        """The player that all tables share."""
        if label not in self._players:
            with self._locks[label]:
                self._players[label] = self._players.get(label) or self._load(label)
        return self._players[label]

    def _load(self, label: str) -> Player:
        try:
            return as_player(self._sources[label], self._loading)
        except (ValueError, TypeError, OSError):
            raise
        except Exception as error:
            raise RequestError(500, f"cannot load {label}: {type(error).__name__}: {error}") from error

    def prepare(self, label: object, rules: Rules) -> str:
        """Load a player now, so that one that cannot play under `rules` is refused before a deal."""
        label = self.offered(label)
        take_seat(self.player(label)).start(rules)
        return label

    def _able_to_play(self, rules: Rules) -> list[str]:
        """The players that know the size of this game. Every built-in one knows the full size, and is not loaded."""
        return [label for label in self._sources if (label in PLAYERS and rules.full_size) or self._plays(label, rules)]

    def _plays(self, label: str, rules: Rules) -> bool:
        try:
            player = self.player(label)
        except (ValueError, TypeError, OSError):
            return True  # Choosing it names the fault.
        try:
            take_seat(player).start(rules)
        except ValueError:
            return False
        return True

    @contextlib.contextmanager
    def calling(self, label: str, where: str) -> Iterator[None]:
        """Holds a player for one thread, and turns whatever it raises into a `RequestError` that says `where`."""
        failed = f"{self.titles[label]} failed {where}"
        with self._locks[label]:
            try:
                yield
            except BotError as error:
                logging.getLogger(__name__).error("%s: it %s", failed, error)
                raise RequestError(500, f"{failed}: it {error}") from None
            except (Exception, SystemExit) as error:
                logging.getLogger(__name__).exception("%s", failed)
                cause = f"{type(error).__name__}: {error!s:.300}".removesuffix(": ")
                raise RequestError(500, f"{failed}: {cause}; the terminal has more") from None
