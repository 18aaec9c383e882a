"""What the server offers, and the opening of tables."""

import dataclasses
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gin_app.web.best import BestScores
from gin_app.web.errors import Refusal
from gin_app.web.game import Game
from gin_app.web.howto import summary
from gin_app.web.roster import Roster
from gin_app.web.shows import Replay, Watch
from gin_app.web.tables import Tables
from gin_env import PRESETS, Match, Rules
from gin_env.checks import MAX_SEED
from gin_env.records import read_records

MAX_UPLOAD = 4_000_000


@dataclasses.dataclass(frozen=True)
class ServedRecord:
    """A verified record file from the command line, and the match to open first."""

    path: Path
    matches: int
    match: int = 1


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
    hint: str = "heuristic"
    record: ServedRecord | None = None
    new_match: Callable[[Rules], Match] = Match
    tables: Tables = dataclasses.field(default_factory=Tables)

    def options(self) -> dict[str, Any]:
        return {
            "presets": {name: summary(rules) for name, rules in PRESETS.items()},
            "players": self.roster.labels,
            "rules": self.rules,
            "opponent": self.opponent,
            "hint": self.hint,
            "record": self.record and {"name": self.record.path.name, "match": self.record.match},
            "upload_limit": MAX_UPLOAD,
        }

    def open_game(self, preset: str, opponent: str) -> str:
        rules = Rules.preset(preset)
        opponent = self.roster.prepare(opponent, rules)
        return self.tables.open(Game(self.new_match(rules), opponent, self.roster, self.best))

    def open_watch(self, preset: str, bottom: str, top: str) -> dict[str, Any]:
        rules = Rules.preset(preset)
        players = self.roster.prepare(bottom, rules), self.roster.prepare(top, rules)
        return self._open_show(Watch(self.roster, self.new_match(rules), players))

    def open_upload(self, contents: bytes) -> dict[str, Any]:
        return self._open_show(Replay(self.roster, contents, sum(1 for _ in read_records(contents))))

    def open_served(self) -> dict[str, Any]:
        if self.record is None:
            raise Refusal(404, "this server was started without a record")
        return self._open_show(Replay(self.roster, self.record.path, self.record.matches))

    def _open_show(self, show: Replay | Watch) -> dict[str, Any]:
        return {"table": self.tables.open(show), "matches": show.matches}
