"""Trying a program against the bot protocol, to tell its author what it gets wrong."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from agents.evaluation.arena import evaluate
from gin_env import Match, Scripted
from gin_env.players.faults import BotError
from gin_env.players.program import Program
from gin_env.rules import Rules

MATCHES = 8
"""Under each set of rules. It is enough for matches to overlap, as they do in an evaluation."""


def check_bot(program: Program, rules: Sequence[Rules]) -> Iterator[tuple[str, str | None]]:
    """What was tried, each time with the fault that was found or None. Each trial has a process of its own."""
    trials: dict[str, Callable[[], object]] = {
        "answers a move": functools.partial(_converse, program, rules[0], asides=False),
        "skips other messages, and ends when its input does": functools.partial(_converse, program, rules[0], True),
    }
    for each in rules:
        trials[f"plays {MATCHES} matches under {each}"] = functools.partial(evaluate, program, "simple", each, MATCHES)
    for number, (what, trial) in enumerate(trials.items()):
        try:
            trial()
        except BotError as error:
            yield what, str(error) if str(error).startswith("the player") else f"it {error}"
            if number == 0:
                return  # The rest would fail in the same way.
        else:
            yield what, None


def _converse(given: Program, rules: Rules, asides: bool) -> None:
    """Ask for one move. With `asides`, go on to every message that needs no answer, a second move, and the end."""
    match, simple = Match(rules, seed=0), Scripted("simple")
    view = match.view(0)
    with contextlib.closing(given.for_tables()) as program:
        table = program.for_match()
        table.act(view)
        if not asides:
            return
        while not match.deals:
            match.play(simple.act(match.view(match.to_move or 0)))
        table.on_showdown(match.showdown(0))
        table.end_match()
        talk = program.talk()
        talk.tell({"type": "from a later version"})
        program.for_match().act(view)
        status = talk.end(program.move_seconds)
        talk.require_silence()
        if status != 0:
            talk.fail("went on after the end of its input" if status is None else f"ended with status {status}")
