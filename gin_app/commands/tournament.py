"""Play a round robin, and give ratings, a cross-table and a heat map."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from agents.players.quiet import prints_to_stderr
from agents.tournament import Tournament
from gin_app.arena_flags import PLAYER_KINDS, add_arena_arguments, arena_options
from gin_app.long_runs import Figures, long_run, reporting
from gin_app.out_folder import add_out_flag, out_folder
from gin_app.reports.cross_table import cross_table_csv, pairings_csv, tournament_text
from gin_env import outputs
from gin_env.files import fixed_path

FILES = ("tournament.json", "tournament.txt", "cross_table.csv", "pairings.csv", "heat_map.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("players", nargs="+", metavar="PLAYER", help=f"two or more of: {PLAYER_KINDS}")
    add_arena_arguments(parser)
    add_out_flag(parser, "the results")
    parser.add_argument(
        "--ray", action=argparse.BooleanOptionalAction, help="by default, Ray is used if installed and the job is long"
    )
    parser.add_argument("--address", help="a Ray cluster's HOST:PORT, or auto (default: a local Ray)")


def run(args: argparse.Namespace) -> None:
    with prints_to_stderr():
        tournament = Tournament(args.players, **arena_options(args))

    def play() -> Figures:
        # Whatever Ray or a player prints must not spoil the JSON.
        with long_run(tournament.matches * len(tournament.pairings), quiet=True) as advance:
            return tournament.play(args.ray, args.address, advance)

    def keep(results: Figures) -> None:
        try:
            print(json.dumps(results) if args.json else tournament_text(results), flush=True)
        finally:  # Either may fail on a full disk, and must not cost the other.
            _write(folder, results)
        print(f"\nThe results are in {named}", file=sys.stderr)

    with out_folder(args.out, "tournament") as named:
        folder = fixed_path(named)
        with _reserved(folder):
            reporting(play, keep)


@contextlib.contextmanager
def _reserved(folder: Path) -> Iterator[None]:
    """Make sure, before any match is played, that the files can be written and will replace nothing."""
    ours = not folder.exists()
    with outputs.claimed(folder):
        try:
            if taken := [name for name in FILES if (folder / name).exists()]:
                raise FileExistsError(f"{folder} already holds {taken[0]}; choose another --out")
            yield
        finally:
            with contextlib.suppress(OSError):
                (folder / outputs.LOCK).unlink()
            if ours:
                outputs.remove_if_unused(folder)


def _write(folder: Path, results: Figures) -> None:
    from gin_app.reports.heat_map import heat_map_png

    with outputs.creating(folder / "tournament.json") as file:
        file.write(f"{json.dumps(results, indent=1)}\n".encode())
    outputs.write_derived(folder / "tournament.txt", f"{tournament_text(results)}\n".encode())
    outputs.write_derived(folder / "pairings.csv", pairings_csv(results))
    if "standings" in results:
        outputs.write_derived(folder / "cross_table.csv", cross_table_csv(results))
        outputs.write_derived(folder / "heat_map.png", heat_map_png(results))
