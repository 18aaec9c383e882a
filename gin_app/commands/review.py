"""Show where each player of a record lost its points, or first play a player's matches and review those."""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.evaluation.arena import play_evaluation
from agents.evaluation.names import name_apart
from agents.evaluation.plan import Plan
from agents.evaluation.running import keeping_figures
from agents.players.loading import load_all
from agents.review import Summary, review_match
from agents.review.values import require_values
from gin_app.arena_flags import ON_ILLEGAL_HELP, PLAYER_KINDS, TRAINED_RULES, add_loading_arguments, loading_options
from gin_app.flags import refuse_flags, user_path
from gin_app.long_runs import Figures, long_run, reporting
from gin_app.reports.review_text import review_text
from gin_env import DealResult, outputs, stopping
from gin_env.records import Record, read_record, read_records
from gin_env.seats.registry import names_file

_DEFAULTS: dict[str, Any] = {"against": "pretrained-v3", "matches": 200, "seed": 0, "on_illegal": "stop"}
"""Of the flags for a player. The parser leaves them None, so that they can be refused for a record."""
_PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE|PLAYER", help=f"a record file, or {PLAYER_KINDS}")
    parser.add_argument("--worst", type=int, metavar="N", help="mistakes to list a player (default: 5; JSON: 100)")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of text")
    parser.add_argument(
        "--picture", type=user_path, metavar="FILE", help=f"draw it too, in a new {'/'.join(_PICTURES)}"
    )
    parser.add_argument("--match", type=int, metavar="N", help="only this match of a file, counted from 1")
    playing = parser.add_argument_group("for a player")
    playing.add_argument("--against", metavar="PLAYER", help=f"the opponent (default: {_DEFAULTS['against']})")
    playing.add_argument("--rules", help=TRAINED_RULES)
    playing.add_argument("--matches", type=int, help=f"both seats together (default: {_DEFAULTS['matches']})")
    playing.add_argument("--seed", type=int, help=f"fixes the decks (default: {_DEFAULTS['seed']})")
    playing.add_argument("--on-illegal", metavar="POLICY", help=ON_ILLEGAL_HELP)
    playing.add_argument("--record", type=user_path, metavar="FILE", help="keep the matches in a new JSON Lines file")
    add_loading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    summary = Summary((100 if args.json else 5) if args.worst is None else args.worst)
    if args.picture:
        _check_picture(args.picture)

    def review() -> Figures:
        with keeping_figures(lambda: summary.figures() if summary.matches else None):
            (_read if _names_record(args.source) else _play)(args, summary)
            return summary.figures()

    def keep(figures: Figures) -> None:
        print(json.dumps(figures) if args.json else review_text(figures), flush=True)
        if args.picture:
            from gin_app.reports.review_picture import review_picture

            with outputs.creating(args.picture) as file:
                file.write(review_picture(figures, args.picture.suffix[1:].lower()))

    reporting(review, keep)


def _check_picture(path: Path) -> None:
    if path.suffix.lower() not in _PICTURES:
        raise ValueError(f"the name of a picture ends in {', '.join(_PICTURES)}, unlike {path}")
    outputs.require_new(path)
    outputs.make_writable_folder(path.parent)


def _names_record(source: str) -> bool:
    """Any file is a record unless it is named as weights are. So is a missing one that is named as records are."""
    path = user_path(source)
    if not names_file(source) or path.suffix.lower() in (".safetensors", ".zip"):
        return False
    if os.path.exists(path):  # noqa: PTH110  (it copes with overlong names)
        return not path.is_dir()
    return path.suffix.lower() in (".jsonl", ".json")


def _read(args: argparse.Namespace, summary: Summary) -> None:
    for_a_player = (*_DEFAULTS, "rules", "record", *args.loading_flags)
    refuse_flags(args, for_a_player, f"is for reviewing a player, but {args.source} is a record")
    path = user_path(args.source)
    with long_run(None, quiet=args.json) as advance:
        for record in read_records(path) if args.match is None else [read_record(path, args.match)]:
            reviewed = review_match(record)
            with stopping.deferred():
                summary.add(reviewed, args.match)
            advance(1)


def _play(args: argparse.Namespace, summary: Summary) -> None:
    if args.match is not None:
        raise ValueError(f"--match is for a record, but {args.source} is a player; --matches says how many to play")
    options = _DEFAULTS | {name: value for name in _DEFAULTS if (value := getattr(args, name)) is not None}
    given = args.source, options.pop("against")
    with long_run(options["matches"], quiet=args.json) as advance:
        rules, (player, opponent) = load_all(given, (0, 1), args.rules, **loading_options(args))
        name_apart(given, (player, opponent))
        plan = Plan(rules, **options)
        require_values(rules)  # Rules without values are refused before any match is played.

        def on_match(deals: Sequence[DealResult], forfeiter: int | None) -> None:
            summary.add(review_match(Record.of(rules, (player.name, opponent.name), deals, forfeiter)))

        def count_illegal_moves(figures: Figures) -> None:
            if plan.on_illegal == "random":  # The records show only those that forfeited a match.
                for contestant, count in zip((player, opponent), figures["illegal_moves"], strict=True):
                    summary.add_illegal_moves(contestant.name, count)

        reporting(lambda: play_evaluation(player, opponent, plan, args.record, on_match, advance), count_illegal_moves)
