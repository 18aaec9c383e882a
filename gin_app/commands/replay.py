"""Verify a record against the engine, and show it as text or in the browser."""

from __future__ import annotations

import argparse
import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gin_app.arena_flags import RULES_FORMS, loading_options
from gin_app.flags import user_path
from gin_app.web.errors import RequestError
from gin_app.web.options import add_player_arguments, add_server_arguments, server_flags_given
from gin_env import stopping

if TYPE_CHECKING:
    from gin_app.web.roster import Roster
    from gin_env import View
    from gin_env.records import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=user_path, help="a file from evaluate --record, RecordEpisodes or the table")
    parser.add_argument("--match", type=int, metavar="N", help="only this match, counted from 1")
    parser.add_argument("--agent", metavar="PLAYER", help="show this player's choice beside the move played")
    add_player_arguments(parser)
    parser.add_argument("--rules", help=f"with --browser, for new matches: {RULES_FORMS}")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--check", action="store_true", help="verify, and print only the count")
    output.add_argument("--browser", action="store_true", help="step through it at the browser table")
    add_server_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from gin_app.web.roster import Roster
    from gin_env.records import record_text

    _refuse_idle_flags(args)
    roster = Roster([] if args.agent is None else [args.agent], **loading_options(args))
    if args.browser:
        _serve(args, roster)
    elif args.check:
        _verify(args.record, args.match)
    elif args.agent is None:
        _verify(args.record, args.match, record_text)
    else:
        _verify(args.record, args.match, functools.partial(_with_opinion, roster, roster.label_of(args.agent)))


def _refuse_idle_flags(args: argparse.Namespace) -> None:
    if args.rules is not None and not args.browser:
        raise ValueError("--rules needs --browser, where it is for new matches; a record holds its own rules")
    if (given := server_flags_given(args)) and not args.browser:
        raise ValueError(f"{given[0]} needs --browser")
    if args.check and args.agent is not None:
        raise ValueError("--check shows no moves, so --agent does not apply")


def _verify(path: Path, only: int | None, as_text: Callable[[Record], str] | None = None) -> None:
    """Verify the matches one at a time, and print each if there is a way to."""
    from gin_env.records import read_record, read_records

    matches = deals = 0
    for record in read_records(path) if only is None else [read_record(path, only)]:
        matches += 1
        deals += len(record.deals)
        if as_text:
            try:
                print(f"Match {only or matches}: {as_text(record)}\n")
            except RequestError as error:
                raise ValueError(f"match {only or matches}: {error}") from None
        stopping.check()
    _say_verified(matches, deals)


def _say_verified(matches: int, deals: int) -> None:
    print(f"Verified {matches:,} match{'es' * (matches != 1)}, {deals:,} deal{'s' * (deals != 1)}.")


def _with_opinion(roster: Roster, label: str, record: Record) -> str:
    """A match as text, with a remark wherever the player would have moved otherwise."""
    from gin_app.web.positions import position_of
    from gin_app.web.seats import Seats
    from gin_env.records import record_text

    def remark(view: View, played: str) -> str:
        advice = seats.advice(label, position_of(record, view))
        preferred, chances = advice["preferred"], advice["probabilities"]
        if chances is None:
            return "" if played == preferred else f"{title} prefers {preferred}"
        if chances[played] == chances[preferred]:
            return ""
        return f"{title} prefers {preferred} ({chances[preferred]:.0%} to {chances[played]:.0%})"

    title = roster.titles[label]
    with contextlib.closing(Seats(roster, record.new_match)) as seats:
        return record_text(record, remark)


def _serve(args: argparse.Namespace, roster: Roster) -> None:
    from gin_app.web import best, server
    from gin_app.web.lobby import Lobby
    from gin_app.web.record_files import RecordFile
    from gin_env.records import read_record
    from gin_env.seats.pools import rules_for

    if args.record.exists() and not args.record.is_file():
        raise ValueError(f"{args.record} is not a regular file, which the browser needs to go back and forth")
    match = 1 if args.match is None else args.match
    recorded = read_record(args.record, match).rules
    hint = None if args.agent is None else roster.prepare(roster.label_of(args.agent), recorded)
    rules = str(rules_for([roster.player(hint)] if hint else [], args.rules))
    scores = best.BestScores(args.scores or best.default_path())
    with server.listen(args.host, args.port) as listener:
        record = RecordFile.at(args.record)
        _say_verified(record.matches, record.deals)
        lobby = Lobby(roster, scores, rules, hint=hint, record=record, first_match=match)
        server.serve(lobby, listener, args.host, not args.no_open)
