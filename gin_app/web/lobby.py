"""What the server offers, and the opening of tables."""

import contextlib
import dataclasses
import itertools
import secrets
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gin_app.web.best import BestScores
from gin_app.web.difficulty import DIFFICULTY
from gin_app.web.errors import RequestError
from gin_app.web.game import Game
from gin_app.web.record_files import RecordFile
from gin_app.web.results import Results
from gin_app.web.roster import Roster
from gin_app.web.rule_texts import in_plain_words
from gin_app.web.saves import SavedMatch, SavedMatches
from gin_app.web.spectating import Replay, SpectatorTable, Watch
from gin_app.web.tables import Tables
from gin_env import PRESETS, Match, Rules, as_rules
from gin_env.checks import MAX_SEED
from gin_env.records.format import to_line

MAX_UPLOAD = 4_000_000
_OWN = "own."
"""Before the id of a person's match, it names the replay of that match."""


def dealer(seed: int | None = None) -> Callable[[Rules], Match]:
    """Makes new matches: at random, or from `seed`, `seed + 1` and so on."""
    if seed is None:
        return Match
    seeds = itertools.count(seed)
    return lambda rules: Match(rules, seed=next(seeds) & MAX_SEED)


@dataclasses.dataclass
class Lobby:
    """`rules`, `opponent` and `hint` are what a new page starts with. A page's values arrive unchecked."""

    roster: Roster
    best: BestScores
    rules: str = "five_deals"
    opponent: str = "heuristic"
    hint: str | None = None
    """A player from the command line, who beats a choice that the browser remembers. Otherwise the review hints."""
    record: RecordFile | None = None
    """The record from the command line."""
    first_match: int = 1
    """The match of `record` that a new page shows."""
    new_match: Callable[[Rules], Match] = Match
    tables: Tables = dataclasses.field(default_factory=Tables)

    def __post_init__(self) -> None:
        self.launch = secrets.token_hex(8)
        self._saved = SavedMatches(self.best.folder / "matches")
        self._results = Results(self.best.folder / "results.json")
        self._reopening = threading.Lock()

    def options(self) -> dict[str, Any]:
        offered = {**PRESETS, self.rules: as_rules(self.rules)}
        results = {label: self._results.against(self.roster.identity(label)) for label in self.roster.labels}
        return {
            "presets": {name: in_plain_words(rules) for name, rules in offered.items()},
            "players": self.roster.labels,
            "titles": self.roster.titles,
            "difficulty": DIFFICULTY,
            "results": {label: counts for label, counts in results.items() if counts},
            "rules": self.rules,
            "opponent": self.opponent,
            "hint": self.hint,
            "launch": self.launch,
            "record": self.record and {"name": self.record.name, "match": self.first_match},
            "upload_limit": MAX_UPLOAD,
        }

    def open_game(self, preset: str, opponent: str) -> str:
        rules = as_rules(preset)
        opponent = self.roster.prepare(opponent, rules)
        game = Game(self.new_match(rules), opponent, self.roster, self.best, self._results)
        key = self.tables.open(game)
        self._save(key, game)
        return key

    def open_watch(self, preset: str, bottom: str, top: str) -> str:
        rules = as_rules(preset)
        players = self.roster.prepare(bottom, rules), self.roster.prepare(top, rules)
        return self.tables.open(Watch(self.roster, self.new_match(rules), players))

    def open_record(self, file: RecordFile, key: str | None = None) -> str:
        """The table's id is the record's, so an address names the same game on any server."""
        return self.tables.open(Replay(self.roster, file), key or file.id)

    def open_served(self) -> str:
        """The record from the command line, as the file now stands."""
        if self.record is None:
            raise RequestError(404, "this server was started without a record")
        if not self.record.is_current():
            path = self.record.source
            assert isinstance(path, Path)
            if not path.is_file():
                self.record.require_intact()
            self.record = RecordFile.at(path)
            self.first_match = 1
        return self.open_record(self.record)

    def open_own_replay(self, key: str) -> str:
        """The finished deals of a person's match."""
        with self.use(key) as game:
            if not isinstance(game, Game):
                raise ValueError("this table is not a person's match")
            contents = to_line(game.record()).encode()
        return self.open_record(RecordFile.of_bytes("Your match", contents), _OWN + key)

    def unfinished(self) -> list[dict[str, Any]]:
        """The saved matches that are under way, the one played last first. A damaged one is left out."""
        rows = []
        for key, saved, time in self._saved.listed():
            if saved.under_way:
                with contextlib.suppress(ValueError, TypeError):
                    rows.append({"table": key, "time": time, **self._summary(saved)})
        return rows

    def _summary(self, saved: SavedMatch) -> dict[str, Any]:
        match = saved.new_match()
        for move in saved.moves:
            match.play(move)
        label = self.roster.label_with(saved.opponent)
        return {
            "rules": in_plain_words(saved.rules)["title"],
            "opponent": self.roster.titles[label] if label else saved.opponent,
            "on_offer": label is not None,
            "deal": len(match.deals) + (saved.showing == "table"),
            "scores": match.scores,
        }

    @contextlib.contextmanager
    def use(self, key: str) -> Iterator[Game | SpectatorTable]:
        """A table, for one request at a time. A person's match comes from its file if need be, and goes back to it."""
        self._reopen(key)
        with self.tables.use(key) as table:
            if not isinstance(table, Game):
                yield table
                return
            step, finished_deals = table.step, table.finished_deals
            yield table
            if table.step != step:
                self._save(key, table)
            if table.finished_deals != finished_deals:
                self.tables.close(_OWN + key)  # Its replay is made again when it is next asked for.

    def leave(self, key: str) -> None:
        """Close a table. A match that is under way stays in the list of saved matches."""
        self.tables.close(key)
        with contextlib.suppress(OSError, ValueError, TypeError):
            saved = self._saved.read(key)
            if saved and not saved.under_way:
                self._saved.archive(key)

    def remove(self, key: str) -> None:
        """Take a match off the list of saved matches."""
        self._saved.archive(key)

    def _save(self, key: str, game: Game) -> None:
        try:
            self._saved.write(key, game.saved())
            game.save_warning = None
        except OSError as error:
            game.save_warning = f"This match will not outlast the server, as it could not be saved: {error}"

    def _reopen(self, key: str) -> None:
        """Open a table that was closed, or was open before a restart, if what it showed is still there."""
        table = self.tables.get(key)
        if table is None and key.startswith(_OWN) and key.count(".") == 1:
            self.open_own_replay(key.removeprefix(_OWN))
        elif table is None and self.record and key == self.record.id:
            self.open_record(self.record)
        elif table is None or isinstance(table, Game):
            with self._reopening:
                self._restore(key)

    def _restore(self, key: str) -> None:
        """Seat a saved match, unless it is open and no other server has played it further."""
        table = self.tables.get(key)
        try:
            saved = self._saved.read(key)
            if saved is None or (isinstance(table, Game) and saved.step <= table.step):
                return
            game = Game(saved.new_match(), self._opponent_of(saved), self.roster, self.best, self._results)
            game.restore(saved)
        except RequestError:
            raise
        except (OSError, ValueError, TypeError) as error:
            if table is not None:
                return
            raise RequestError(404, f"this table is no longer open: {error}", {"cause": str(error)}) from None
        self.tables.open(game, key)

    def _opponent_of(self, saved: SavedMatch) -> str:
        label = self.roster.label_with(saved.opponent)
        if label is None:
            raise RequestError(
                424,
                f"Your match is saved, but its opponent, {saved.opponent:.200}, was not named on the command line. "
                "Start gin-rummy play with that player to go on, or choose New match.",
            )
        return label
