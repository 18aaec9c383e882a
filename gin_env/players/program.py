"""A program as a player: the referee's side of the bot protocol, which docs/bots.md describes."""

import collections
import contextlib
import json
import os
import shlex
import shutil
import sysconfig
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn, Self

from gin_env.checks import MAX_SEED, brief, real_number, whole_number
from gin_env.game.showdown import Showdown
from gin_env.game.view import View
from gin_env.moves import MOVE_TEXTS, IllegalMove, parse_move
from gin_env.players.child import MAX_LINE, Child
from gin_env.players.faults import BotError
from gin_env.rules import Rules

PROTOCOL = 1
"""The version of the bot protocol."""
PREFIX = "run:"
MOVE_SECONDS = 10.0
FIRST_ANSWER = 6
"""The first answer may take this many times as long as another, since the program has to start."""
EXIT_SECONDS = 2.0
"""How long a program has to end by itself, once its input has ended."""
_LONGEST_NAME = 200


class IllegalAnswer(BotError, IllegalMove):
    """A program answered as the protocol asks, but with a move that is not legal. Its process goes on."""


def command_in(name: str) -> str | None:
    """The command in a name of the form `run:COMMAND`, or None for any other name."""
    text = name.strip()
    return text[len(PREFIX) :].strip() if text.lower().startswith(PREFIX) else None


def find_program(name: str) -> str | None:
    """A program's file: on the PATH, or else among this Python's scripts, as `gin-rummy` is."""
    name = os.path.expanduser(name)  # noqa: PTH111  (a Path would drop the "./" that keeps it off the PATH)
    return shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts"))


def read_answer(line: bytes, table: int, legal: Sequence[str]) -> int:
    """The action in a bot's answer. The ValueError for any other line says what the bot did."""
    if len(line) >= MAX_LINE and not line.endswith(b"\n"):
        raise ValueError(f"wrote a line of more than {MAX_LINE:,} bytes")
    try:
        answer = json.loads(line)
        move = answer["move"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise ValueError(
            f'wrote {_quoted(line)}, which is not an answer such as {{"move": "stock"}}; '
            "anything else belongs on standard error"
        ) from None
    if answer.get("table", table) != table:
        raise ValueError(f"answered for table {brief(answer['table'])} when table {table} was next")
    try:
        action = parse_move(move)
    except (ValueError, TypeError):
        action = None
    if action is None or MOVE_TEXTS[action] not in legal:
        fault = "gave no legal move" if move is None else f"chose the illegal move {brief(move)}"
        raise IllegalMove(f"{fault}; legal moves: {', '.join(legal)}")
    return action


def _quoted(line: bytes) -> str:
    return repr(line.decode(errors="replace").strip()[:100])


class Program:
    """A player whose moves come from another program, over its standard input and output.

    The process starts when it is first needed, and ends on `close()` or with this object. One that dies, runs out of
    time or breaks the protocol is killed, and another starts for the next move.

    Args:
        command: The program and its arguments, as a list or as a text that is split at unquoted spaces. No shell
            ever sees it.
        seed: Passed to the program in the greeting.
        move_seconds: How long it may take over a move.
        name: Its name in results; by default `run:COMMAND`.
    """

    _copy_number = 0

    def __init__(
        self, command: str | Sequence[str], seed: int = 0, move_seconds: float = MOVE_SECONDS, name: str | None = None
    ) -> None:
        try:
            words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        except ValueError as error:
            raise ValueError(f"cannot read the command {brief(command)}: {str(error).lower()}") from None
        if not words:
            raise ValueError('a program needs a command, as in "run:python my_bot.py"')
        if find_program(words[0]) is None:
            raise FileNotFoundError(f"cannot run {brief(words[0])}: there is no such program, or it is not executable")
        self.command, self.name = words, (name or PREFIX + shlex.join(words))[:_LONGEST_NAME]
        self.seed = whole_number("seed", seed, 0, MAX_SEED)
        self.move_seconds = real_number("move_seconds", move_seconds, 0.001, 86_400)
        self._tables = 0
        self._without_process()

    def _without_process(self) -> None:
        self._lock = threading.RLock()
        self._talk: _Talk | None = None

    def for_tables(self) -> Self:
        """A copy with a process of its own. Each environment, and each half of an evaluation, plays such a copy."""
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__())
        return copy

    def numbered(self, number: int) -> Self:
        """A copy that is greeted with a seed for this number, so that several do not all toss the same coins."""
        copy = self.for_tables()
        copy._copy_number = number
        return copy

    def for_match(self) -> "_Table":
        """The program at a new table."""
        with self._lock:
            self._tables += 1
            return _Table(self, self._tables)

    def act(self, view: View) -> int:
        """The move in a lone position, which the program sees as a match of its own."""
        table = self.for_match()
        try:
            return table.act(view)
        finally:
            table.end_match()

    def close(self) -> None:
        """End the process, if there is one. Another starts if the player is used again."""
        with self._lock:
            if self._talk is not None:
                self._talk.end()
            self._talk = None

    def talk(self) -> "_Talk":
        """The conversation with the process, which is started if need be."""
        if self._talk is None or not self._talk.goes_on:
            own_seed = (self.seed + 2 * self._copy_number) & MAX_SEED  # Opponents' seeds differ by 1.
            self._talk = _Talk(self.command, {"seed": own_seed, "common_seed": self.seed}, self.move_seconds)
        return self._talk

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_talk")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._without_process()

    def __repr__(self) -> str:
        return f"<Program {self.name}>"


class _Table:
    """A program's part in one match."""

    def __init__(self, program: Program, number: int) -> None:
        self._program, self._number, self.name = program, number, program.name

    def expect(self, view: View) -> None:
        """Send the question ahead of `act`, so that the program can work through many tables without a pause."""
        with self._program._lock:
            self._program.talk().ask_ahead(self._number, view)

    def act(self, view: View) -> int:
        with self._program._lock:
            return self._program.talk().move(self._number, view)

    def on_showdown(self, showdown: Showdown) -> None:
        with self._program._lock:
            self._program.talk().show(self._number, showdown)

    def end_match(self) -> None:
        with self._program._lock:
            if (talk := self._program._talk) is not None and talk.goes_on:
                talk.tell({"type": "end", "table": self._number})


class _Talk:
    """One process, and the questions that it has yet to answer, which it does in order."""

    def __init__(self, command: list[str], seeds: dict[str, int], move_seconds: float) -> None:
        try:
            self._child = Child([find_program(command[0]) or command[0], *command[1:]])
        except OSError as error:
            raise BotError(f"could not be started: {error.strerror}") from None
        self._stop = weakref.finalize(self, self._child.stop, EXIT_SECONDS)
        self._seeds, self._move_seconds, self._limit = seeds, move_seconds, FIRST_ANSWER * move_seconds
        self._rules: Rules | None = None
        self._asked: collections.deque[tuple[int, View, list[str]]] = collections.deque()

    @property
    def goes_on(self) -> bool:
        return self._child.is_ours

    def tell(self, message: dict[str, Any]) -> None:
        self._child.send(json.dumps(message), at_once=message["type"] == "end")

    def greet(self, rules: Rules) -> None:
        if rules is not self._rules and rules != self._rules:
            self._rules = rules
            self.tell({"type": "hello", "protocol": PROTOCOL, "rules": rules.to_dict(), **self._seeds})

    def show(self, table: int, showdown: Showdown) -> None:
        self.greet(showdown.view.rules)
        self._child.send(f'{{"type": "showdown", "table": {table}, {showdown.to_json()[1:]}', at_once=False)

    def ask_ahead(self, table: int, view: View) -> None:
        if self._asked or not self._child.unread:  # Otherwise `move` reports the fault, at one table only.
            self.ask(table, view)

    def ask(self, table: int, view: View) -> None:
        if not (legal := view.legal_moves()):
            raise ValueError("the deal is over" if view.phase == "over" else "it is not this seat's turn")
        if not self._asked:
            self.require_silence()
        self.greet(view.rules)
        self._asked.append((table, view, legal))
        moves = '", "'.join(legal)  # Written by hand: this line is most of the traffic, and holds nothing to escape.
        line = f'{{"type": "move", "table": {table}, "view": {view.to_json()}, "legal": ["{moves}"]}}'
        self._child.send(line, at_once=False)

    def move(self, table: int, view: View) -> int:
        """Earlier questions are those of a round that was cut short, and their answers are dropped."""
        is_next = self._asked and self._asked[0][1] is view and self._asked[0][0] == table
        if not is_next:
            self.ask(table, view)
            while len(self._asked) > 1:
                with contextlib.suppress(IllegalAnswer):
                    self._answer()
        return self._answer()

    def _answer(self) -> int:
        """The answer to the oldest question."""
        line = self._child.answer(self._limit)
        if line is None:
            self.fail(f"gave no answer in {self._limit:g} seconds, the limit (is its output flushed after each line?)")
        if not line:
            status = self.end(EXIT_SECONDS)
            self.fail(
                "closed its standard output" if status is None else f"ended with status {status}, without answering"
            )
        self._limit = self._move_seconds
        table, _, legal = self._asked.popleft()
        try:
            return read_answer(line, table, legal)
        except IllegalMove as error:
            self._child.read_waiting()
            raise IllegalAnswer(self._with_errors(str(error))) from None
        except ValueError as error:
            self.fail(str(error))

    def require_silence(self) -> None:
        """Raise if it has written anything that was not asked for."""
        if self._child.unread:
            self.fail(f'wrote {_quoted(self._child.unread)} unasked; only a message of the type "move" is answered')

    def fail(self, fault: str) -> NoReturn:
        self.end(0)
        raise BotError(self._with_errors(fault)) from None

    def _with_errors(self, fault: str) -> str:
        errors = self._child.errors.last_lines()
        return f"{fault}. Its standard error {f'ends: {errors}' if errors else 'is empty'}."

    def end(self, patience: float | None = None) -> int | None:
        """Stop the process, at once if it is still thinking. Returns its exit status, if it ended by itself."""
        if self._stop.detach() is None:
            return None
        return self._child.stop((0 if self._asked else EXIT_SECONDS) if patience is None else patience)
