"""Play a round robin, and give ratings, a cross-table and a heat map."""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from tqdm import tqdm

import agents
from agents.tournament import Tournament
from gin_app.cross_table import cross_table_csv, pairings_csv, tournament_text
from gin_app.results_folder import claim_folder, new_folder
from gin_env import Rules

FILES = ("tournament.json", "tournament.txt", "cross_table.csv", "pairings.csv", "heat_map.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = f"{', '.join(agents.PLAYER_NAMES)}, run folders, checkpoints or module:attribute"
    parser.add_argument("players", nargs="+", metavar="PLAYER", help=f"two or more of {kinds}")
    parser.add_argument("--rules", default="five_deals", help="a preset (default: %(default)s)")
    parser.add_argument("--matches", type=int, default=10_000, help="for each pairing (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the decks (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="in each process (default: %(default)s)")
    parser.add_argument("--sample", action="store_true", help="learned players sample their moves")
    parser.add_argument("--observation", help="the encoding of a stock SB3 zip, where its size leaves a doubt")
    parser.add_argument("--activation", help="the activation of a stock SB3 zip, where it does not say")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the results (default: a new folder in runs/)")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of the tables")
    parser.add_argument(
        "--ray", action=argparse.BooleanOptionalAction, help="by default, Ray is used if installed and the job is long"
    )
    parser.add_argument("--address", help="a Ray cluster's HOST:PORT, or auto (default: a local Ray)")


def run(args: argparse.Namespace) -> None:
    from gin_app.heat_map import heat_map_png

    loading = {"sample": args.sample, "observation": args.observation, "activation": args.activation}
    tournament = Tournament(args.players, Rules.preset(args.rules), args.matches, args.seed, args.threads, **loading)
    made = args.out is None or not args.out.expanduser().exists()
    folder = claim_folder(new_folder("tournament") if args.out is None else args.out.expanduser(), FILES)
    total = tournament.matches * len(tournament.pairings)
    try:
        with (
            contextlib.redirect_stdout(sys.stderr),  # Whatever Ray or a player prints must not spoil the JSON.
            tqdm(total=total, unit=" matches", delay=2, leave=False, disable=None) as bar,
        ):
            results = tournament.play(args.ray, args.address, bar.update)
    except BaseException:
        if made:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise

    text = tournament_text(results)
    try:
        _write_new(folder / "tournament.json", f"{json.dumps(results, indent=1)}\n".encode())
        _write_new(folder / "tournament.txt", f"{text}\n".encode())
        _write_new(folder / "cross_table.csv", cross_table_csv(results))
        _write_new(folder / "pairings.csv", pairings_csv(results))
        _write_new(folder / "heat_map.png", heat_map_png(results))
    finally:  # A full disk must not cost the figures.
        print(json.dumps(results) if args.json else text, flush=True)
    print(f"\nThe tables and the heat map are in {folder}", file=sys.stderr)


def _write_new(path: Path, data: bytes) -> None:
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except OSError as error:
        path.unlink()
        raise OSError(f"cannot write {path}: {error.strerror}") from None
