"""Writing an evaluation's matches to a record file."""

import os
import warnings
from collections.abc import Sequence

from gin_env.game.results import DealResult
from gin_env.records import RecordWriter
from gin_env.records.format import checked_names
from gin_env.rules import Rules


class Recorder:
    """Writes each match, and counts the pairs in which a player who met itself played both matches alike."""

    def __init__(self, path: str | os.PathLike[str], rules: Rules, names: tuple[str, str]) -> None:
        self._rules = rules
        self._names = checked_names(names)
        self._writer = RecordWriter(path)
        self._last_moves: list[tuple[str, ...]] = []
        self._repeats = 0

    def write(self, deals: Sequence[DealResult], forfeiter: int | None) -> None:
        self._writer.write_match(self._rules, self._names, deals, forfeit=forfeiter)
        moves = [deal.moves for deal in deals]
        ends_a_pair = self._writer.matches % 2 == 0
        self._repeats += ends_a_pair and moves == self._last_moves
        self._last_moves = moves

    def close(self) -> None:
        self._writer.close()
        if self._repeats and self._names[0] == self._names[1]:
            warnings.warn(
                f"{self._repeats:,} of the {self._writer.matches:,} recorded matches repeat the one before with the "
                "seats swapped; for training data, `gin-rummy dataset` gives each match its own decks",
                stacklevel=1,
            )
