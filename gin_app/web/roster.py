"""The players that the server offers. A page names them by label, and never by path or module."""

import contextlib
import functools
import logging
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import agents
from gin_app.web.errors import Refusal
from gin_env import Rules, View, move_text, parse_move
from gin_env.checks import one_of


class Roster:
    """The built-in players, and those `named` on the command line. Each is loaded when first needed."""

    def __init__(self, named: Iterable[str] = (), seed: int = 0) -> None:
        self._sources = {name: name for name in agents.PLAYER_NAMES}
        for source in named:
            if source not in self._sources.values():
                self._sources[self._free_label(source)] = source
        self._load = functools.lru_cache(32)(lambda source, rules: agents.load(source, rules=rules, seed=seed))
        # Tables share players, and a user's own need not be safe to call from two threads.
        self._locks = {label: threading.Lock() for label in self._sources}

    def _free_label(self, source: str) -> str:
        stem = Path(source).resolve().name or source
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

    def offered(self, label: object) -> str:
        """`label`, if it is on offer."""
        return label if isinstance(label, str) and label in self._sources else one_of("player", label, self._sources)

    def prepare(self, label: object, rules: Rules) -> str:
        """Load a player now, so that one that cannot play under `rules` is refused before a deal."""
        label = self.offered(label)
        with self._locks[label]:
            try:
                self._load(self._sources[label], rules)
            except (ValueError, TypeError, OSError):
                raise
            except Exception as error:
                raise Refusal(500, f"cannot load {label}: {type(error).__name__}: {error}") from error
        return label

    def move(self, label: str, view: View) -> str:
        with self._player(label, view.rules) as player:
            move = move_text(parse_move(player.act(view)))
        if move not in view.legal_moves():
            # The move itself could name a hidden card.
            raise Refusal(500, f"{label} chose an illegal move")
        return move

    def advice(self, label: object, view: View) -> dict[str, Any]:
        """A player's probability for each legal move, and its favourite."""
        label = self.prepare(label, view.rules)
        with self._player(label, view.rules) as player:
            weights = agents.move_probabilities(player, view)
        chances = {move: float(weights[parse_move(move)]) for move in view.legal_moves()}
        return {"agent": label, "probabilities": chances, "preferred": max(chances, key=chances.__getitem__)}

    @contextlib.contextmanager
    def _player(self, label: str, rules: Rules) -> Iterator[Any]:
        with self._locks[label]:
            try:
                yield self._load(self._sources[label], rules)
            except Exception as error:
                # Its message could show its hand, so that goes to the terminal alone.
                logging.getLogger(__name__).exception("%s failed", label)
                raise Refusal(500, f"{label} failed with {type(error).__name__}; see the terminal") from None
