"""Any player as a program: the bot's side of the protocol that docs/bots.md describes."""

import functools
import json
import sys
from collections.abc import Callable
from typing import IO, Any

from agents.players.quiet import prints_to_stderr
from gin_env.checks import MAX_SEED, brief, whole_number
from gin_env.files import as_text
from gin_env.game.showdown import Showdown
from gin_env.game.view import View, require_turn
from gin_env.moves import IllegalMove, move_text
from gin_env.players import Player
from gin_env.players.faults import blame, blame_of, position
from gin_env.players.program import PROTOCOL
from gin_env.rules import Rules
from gin_env.seats import MatchPlayer, take_seat
from gin_env.seats.pools import rules_for
from gin_env.seats.sampling import Sampling, draws_recur

MAX_MESSAGE = 65_536
"""The most characters in a line from the referee."""

MakePlayer = Callable[[Rules, int], Player]
"""Gives the player for some rules and a seed."""


class Bot:
    """Answers a referee's messages, with a player for the match at each table."""

    def __init__(self, make_player: MakePlayer) -> None:
        self._make_player = make_player
        self._player_for = functools.lru_cache(32)(self._load)
        self._seed = 0
        self._matches: dict[int | str, MatchPlayer] = {}

    def _load(self, rules: Rules, seed: int) -> tuple[Player, bool]:
        """The player, and whether it has to be kept for a whole match."""
        player = self._make_player(rules, seed)
        rules_for([player], rules)
        if draws_recur(player, rules):
            player = Sampling(player, seed)
        seat = take_seat(player)
        seat.start(rules)
        return player, seat.remembers

    def answer(self, line: str) -> str | None:
        """The answer to one line, if it needs one. A line that breaks the protocol raises ValueError or TypeError."""
        try:
            message = json.loads(line)
            kind = message["type"]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise ValueError(f'a message is a JSON object with a "type", not {brief(line.strip())}') from None
        if kind == "hello":
            if message.get("protocol", PROTOCOL) != PROTOCOL:
                raise ValueError(
                    f"this bot speaks version {PROTOCOL} of the protocol, not {brief(message['protocol'])}"
                )
            self._seed = whole_number("seed", message.get("common_seed", message.get("seed", 0)), 0, MAX_SEED)
        elif kind == "move":
            return json.dumps({"move": self._move(_table(message), View.from_dict(message.get("view")))})
        elif kind == "showdown":
            showdown = Showdown.from_dict(message)
            self._call(_table(message), showdown.view, lambda player: player.on_showdown(showdown))
        elif kind == "end" and _table(message) in self._matches:
            self._matches.pop(_table(message)).end_match()
        return None

    def _move(self, table: int | str, view: View) -> str | None:
        """The player's move, legal or not, since what follows an illegal one is for the referee to say."""
        require_turn(view)
        try:
            return move_text(self._call(table, view, lambda player: player.act(view)))
        except IllegalMove as error:
            print(error, file=sys.stderr, flush=True)
            return None

    def _call(self, table: int | str, view: View, work: Callable[[MatchPlayer], Any]) -> Any:
        if (seated := self._matches.get(table)) is None:
            player, remembers = self._player_for(view.rules, self._seed)
            seated = MatchPlayer(player)
            if remembers:
                self._matches[table] = seated
        try:
            return work(seated)
        except (Exception, SystemExit) as error:
            blame(error, seated.name, f"at table {table}, {position(view)}")
            raise

    def serve(self, messages: IO[str], answers: IO[str]) -> None:
        """Answer until the messages end."""
        for number, line in enumerate(iter(lambda: messages.readline(MAX_MESSAGE), ""), 1):
            if len(line) == MAX_MESSAGE and not line.endswith("\n"):
                raise ValueError(f"line {number} has more than {MAX_MESSAGE:,} characters")
            try:
                answer = None if line.isspace() else self.answer(line)
            except (ValueError, TypeError) as error:
                if blame_of(error):
                    raise
                raise ValueError(f"line {number}: {error}") from None
            if answer is not None:
                print(answer, file=answers, flush=True)


def _table(message: dict[str, Any]) -> int | str:
    if not isinstance(table := message.get("table", 0), int | str):
        raise TypeError(f"a table is named by a number or a text, not {brief(table)}")
    return table


def serve(make_player: MakePlayer) -> None:
    """Be a bot on standard input and output, where nothing that the player prints can get in the way."""
    with prints_to_stderr() as stdout, open(stdout, "w", encoding="ascii", closefd=False) as answers:
        Bot(make_player).serve(as_text(sys.stdin.buffer, "replace"), answers)  # type: ignore[arg-type]
