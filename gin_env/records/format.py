"""One match as one line of JSON, and back again through the engine."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from gin_env.checks import brief, whole_number
from gin_env.compiled.jit import Array
from gin_env.game.referee import Match
from gin_env.game.results import DealResult, MatchResult, read_deal, read_match, score_match
from gin_env.game.view import View
from gin_env.records.replay import Replay
from gin_env.rules import MAX_DEALS, Rules, RulesLike, as_rules

FORMAT = "gin-record"
VERSION = 1
MAX_LINE = 32_000_000
"""Characters in one match's line. It bounds a reader's memory, and the longest match that the rules allow fits."""
MAX_NAME = 1_000

_DEAL_RESULT = ("outcome", "knocker", "points", "deadwood")
_MATCH_RESULT = ("finished", "totals", "winner")
_KINDS: dict[type, str] = {dict: "an object", list: "a list"}


@dataclasses.dataclass(frozen=True)
class Record:
    """The finished deals of one match, which may itself be unfinished. Pairs are by seat.

    Attributes:
        rules: The rules that it was played under.
        players: The two names, which are only labels.
        deals: Each deal's result, with its deck and moves.
        result: The score sheet. After a forfeit it is unfinished, and its winner is the other seat.
        forfeit: The seat that forfeited the match, if any. Only then may there be no deals.
    """

    rules: Rules
    players: tuple[str, str]
    deals: tuple[DealResult, ...] = dataclasses.field(repr=False)
    result: MatchResult
    forfeit: int | None = None

    @classmethod
    def of(
        cls, rules: RulesLike, players: Sequence[str], deals: Iterable[DealResult], forfeit: int | None = None
    ) -> Self:
        """The record of `deals`, such as `match.deals`."""
        rules, deals = as_rules(rules), tuple(deals)
        forfeit = _checked_forfeit(forfeit)
        if not deals and forfeit is None:
            raise ValueError("a record needs at least one finished deal")
        for deal in deals:
            if not isinstance(deal, DealResult):
                raise TypeError(f"a record holds finished deals' results, not {brief(deal)}")
        result = _after_forfeit(score_match(rules, [deal.points for deal in deals]), forfeit)
        return cls(rules, checked_names(players), deals, result, forfeit)

    def new_match(self) -> Match:
        """The match before its first move, with the same decks to come."""
        first = self.deals[0].first if self.deals else 0
        return Match(self.rules, seed=0, decks=[deal.deck for deal in self.deals], first=first)

    def decisions(self) -> Iterator[tuple[int, View, str]]:
        """The seat, its view and the move that it made, for every move in order."""
        match = self.new_match()
        for deal in self.deals:
            for move in deal.moves:
                seat = match.to_move or 0
                yield seat, match.view(seat), move
                match.play(move)


def checked_names(players: object) -> tuple[str, str]:
    """Two players' names, or a ValueError."""
    if not isinstance(players, list | tuple) or len(players) != 2:
        raise ValueError(f"players must be two names, not {brief(players)}")
    for name in players:
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
            raise ValueError(f"a player's name is a text of 1 to {MAX_NAME:,} characters, not {brief(name)}")
    return players[0], players[1]


def _checked_forfeit(seat: object) -> int | None:
    return None if seat is None else whole_number('"forfeit" (a seat)', seat, 0, 1)


def _after_forfeit(result: MatchResult, forfeit: int | None) -> MatchResult:
    if forfeit is None:
        return result
    if result.finished:
        raise ValueError("a finished match cannot have been forfeited")
    return dataclasses.replace(result, winner=1 - forfeit)


def to_line(record: Record) -> str:
    """The record's line, in ASCII and with its newline."""
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "rules": record.rules.to_dict(),
        "players": record.players,
        "deals": [
            {
                "first": deal.first,
                "deck": " ".join(deal.deck),
                "moves": deal.moves,
                "result": _summary(deal, _DEAL_RESULT),
            }
            for deal in record.deals
        ],
        "result": _summary(record.result, _MATCH_RESULT),
    }
    if record.forfeit is not None:
        fields["forfeit"] = record.forfeit
    line = json.dumps(fields, separators=(",", ":"))
    if len(line) > MAX_LINE:
        raise ValueError(f"a match's record may have {MAX_LINE:,} characters, but this has {len(line):,}")
    return line + "\n"


def from_line(line: str) -> Record:
    """Replay a line in the engine. Raises ValueError or TypeError unless every move and result agrees."""
    deals: list[DealResult] = []
    record = verify_line(line, lambda tables: deals.append(read_deal(tables)))
    return dataclasses.replace(record, deals=tuple(deals))


def verify_line(line: str, on_deal: Callable[[Array], None] | None = None) -> Record:
    """As `from_line`, but quicker, since the record's deals are left out. `on_deal` sees the table after each."""
    fields = _parse(line)
    rules = _field(fields, "rules")
    rules = as_rules(rules) if isinstance(rules, str) else Rules.from_dict(rules)
    players = checked_names(_field(fields, "players"))
    deals = _field(fields, "deals", list)
    forfeit = _checked_forfeit(fields.get("forfeit"))
    whole_number("the number of deals", len(deals), 1 if forfeit is None else 0, MAX_DEALS)

    replay = Replay(rules)
    for number, deal in enumerate(deals, 1):
        try:
            replay.play(_field(deal, "deck"), _field(deal, "first"), _field(deal, "moves", list))
            _compare(_field(deal, "result", dict), replay.result())
        except (ValueError, TypeError) as error:
            raise ValueError(f"deal {number}: {error}") from None
        if on_deal is not None:
            on_deal(replay.tables)
    result = _after_forfeit(read_match(replay.tables), forfeit)
    _compare(_field(fields, "result", dict), _summary(result, _MATCH_RESULT))
    return Record(rules, players, (), result, forfeit)


def _parse(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line, parse_float=_number)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"not valid JSON ({problem}); a record has one whole match on each line") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f'not a match record: each line is one JSON object with "format": "{FORMAT}"')
    version = whole_number('"version"', _field(fields, "version"), 0, 10**9)
    if version != VERSION:
        raise ValueError(f"record version {version} is unknown; this gin-env reads version {VERSION}")
    return fields


def _number(text: str) -> float:
    """Data-frame libraries write 10 back as 10.0."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _field(fields: object, name: str, kind: type = object) -> Any:
    if not isinstance(fields, dict):
        raise ValueError(f"expected an object, not {brief(fields)}")
    if name not in fields:
        raise ValueError(f'"{name}" is missing')
    if not isinstance(fields[name], kind):
        raise ValueError(f'"{name}" must be {_KINDS[kind]}, not {brief(fields[name])}')
    return fields[name]


def _summary(result: DealResult | MatchResult, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in names}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _compare(claimed: dict[str, Any], true: dict[str, Any]) -> None:
    for name, value in true.items():
        claim = _field(claimed, name)
        if (claim.strip().lower() if isinstance(claim, str) else claim) != value:
            raise ValueError(f'the result has "{name}": {brief(claim)}, but the engine gives {value!r}')
