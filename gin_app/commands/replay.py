"""Verify a record against the engine, and show it as text or in the browser."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gin_app.web.options import add_server_arguments

if TYPE_CHECKING:
    from gin_env import View


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=Path, help="a file from evaluate --record, RecordEpisodes or the table")
    parser.add_argument("--match", type=int, metavar="N", help="only this match, counted from 1")
    parser.add_argument("--agent", metavar="PLAYER", help="show this player's choice beside the move played")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--check", action="store_true", help="verify, and print only the count")
    output.add_argument("--browser", action="store_true", help="step through it at the browser table")
    add_server_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.browser:
        _serve(args)
    elif args.check:
        _verify(args.record, args.match, show=False)
    else:
        _verify(args.record, args.match, show=True, agent=args.agent)


def _verify(path: Path, only: int | None, show: bool, agent: str | None = None) -> int:
    """Verify the matches, one at a time, and return how many there were."""
    from gin_env.records import read_record, read_records, record_text

    remark = _second_opinion(agent) if agent else None
    matches = deals = 0
    for record in read_records(path) if only is None else [read_record(path, only)]:
        matches, deals = matches + 1, deals + len(record.deals)
        if show:
            print(f"Match {only or matches}: {record_text(record, remark)}\n")
    print(f"Verified {matches:,} match{'es' * (matches != 1)}, {deals:,} deal{'s' * (deals != 1)}.")
    return matches


def _second_opinion(agent: str) -> Callable[[View, str], str]:
    from gin_app.web.roster import Roster

    roster = Roster([agent])
    label = roster.label_of(agent)

    def remark(view: View, played: str) -> str:
        advice = roster.advice(label, view)
        preferred, chances = advice["preferred"], advice["probabilities"]
        if chances[played] == chances[preferred]:
            return ""
        return f"{label} prefers {preferred} ({chances[preferred]:.0%} to {chances[played]:.0%})"

    return remark


def _serve(args: argparse.Namespace) -> None:
    from gin_app.web import best, server
    from gin_app.web.lobby import Lobby, ServedRecord
    from gin_app.web.roster import Roster
    from gin_env.records import read_record

    if args.record.exists() and not args.record.is_file():
        raise ValueError(f"{args.record} is not a regular file, which the browser needs to go back and forth")
    match = 1 if args.match is None else args.match
    rules = read_record(args.record, match).rules
    roster = Roster([args.agent] if args.agent else [])
    hint = roster.prepare(roster.label_of(args.agent), rules) if args.agent else "pretrained"
    scores = best.BestScores(args.scores or best.default_path())
    with server.listen(args.host, args.port) as listener:
        record = ServedRecord(args.record, _verify(args.record, None, show=False), match)
        server.serve(Lobby(roster, scores, hint=hint, record=record), listener, args.host, not args.no_open)
