"""Scoring players on a track, and the result that is published."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

from agents.benchmark.entries import check_entries, entry_of
from agents.benchmark.tracks import MATCHES, SEEDS, VERSION, Track, track_named
from agents.evaluation.arena import evaluate
from agents.evaluation.exact import exact_exploitability
from agents.evaluation.running import keeping_figures
from agents.models.checkpoints import LAST
from agents.players.loading import Contestant, LoadingKeywords, load_all
from agents.sweep.seeds import across_seeds
from gin_env.seats.registry import PlayerLike, names_file

FORMAT = 1
"""The version of a result's layout."""
REFERENCES = Path(__file__).parent / "references"

OnScore = Callable[[str, float], object]
"""Given a player's name and its score."""


def measure(track: Track, player: Contestant, place: int) -> list[float]:
    """The score of the player in this place of a result, and then its win rates against the track's other opponents."""
    if not track.opponents:
        return [exact_exploitability(player.player, track.rules)["exploitability"]]
    return [evaluate(player, each, track.rules, MATCHES, track.decks + place)["win_rate"] for each in track.opponents]


def result_of(track: Track, measured: Sequence[tuple[str, list[float]]]) -> dict[str, Any]:
    """What `gin-rummy benchmark --json` prints, from each player's name and what `measure` gave for it."""
    names, rows = zip(*measured, strict=True)
    scores, *others = zip(*rows, strict=True)
    return {
        "format": FORMAT,
        "version": VERSION,
        "track": track.name,
        "measure": track.measure,
        "players": list(names),
        **_mean(scores, track.measure),
        "also": {name: _mean(rates, "win_rate") for name, rates in zip(track.opponents[1:], others, strict=True)},
        "breaches": [],
        "references": references(track),
    }


def _mean(scores: Sequence[float], figure: str) -> dict[str, Any]:
    mean = across_seeds(scores, figure)
    return {"scores": list(scores), "score": mean.value, "score_ci": mean.interval}


def references(track: Track) -> list[dict[str, Any]]:
    """The results that ship with the package, best first."""
    shipped = [json.loads(file.read_bytes()) for file in sorted(REFERENCES.glob(f"{track.name}-*.json"))]
    return sorted(shipped, key=lambda result: result["score"], reverse=track.measure == "win_rate")


def score_players(
    track: str, players: Sequence[PlayerLike], *, on_score: OnScore | None = None, **loading: Unpack[LoadingKeywords]
) -> dict[str, Any]:
    """Score players that were trained anywhere, one for each training seed.

    Args:
        track: The track's name.
        players: Players, or names and paths for `agents.load`. A comparable result has five. A run folder stands for
            its last weights.
        on_score: Called with each player's name and score, as soon as that is known.
        **loading: Keywords of `agents.load`, such as `network`.

    Returns:
        What `gin-rummy benchmark TRACK PLAYER... --json` prints.

    Raises:
        Interrupted: A signal stopped the scoring. Its `figures`, like those of an error in a player, are the result of
            the players that were finished.
    """
    terms = track_named(track)
    if isinstance(players, str) or not isinstance(players, Sequence) or not 1 <= len(players) <= len(SEEDS):
        raise ValueError(f"give a list of 1 to {len(SEEDS)} players, one for each training seed")
    given = [_last_weights(each) for each in players]
    _, contestants = load_all(given, [0] * len(given), terms.rules, **loading)
    entries = [entry_of(each, contestant.player) for each, contestant in zip(given, contestants, strict=True)]
    measured: list[tuple[str, list[float]]] = []

    def so_far() -> dict[str, Any]:
        return result_of(terms, measured) | check_entries(terms, entries[: len(measured)])

    with keeping_figures(lambda: so_far() if measured else None):
        for place, contestant in enumerate(contestants):
            figures = measure(terms, contestant, place)
            measured.append((contestant.name, figures))
            if on_score is not None:
                on_score(contestant.name, figures[0])
        return so_far()


def _last_weights(player: PlayerLike) -> PlayerLike:
    """`agents.load` takes a run folder's best weights, which were chosen against a judge."""
    if names_file(player) and (given := Path(str(player)).expanduser()).is_dir():
        if not (given / LAST).exists() and (inside := sorted(given.glob(f"*/{LAST}"))):
            raise ValueError(f"{player} is a folder of runs; give each one's own folder, such as {inside[0].parent}")
        return Path(str(player), LAST)
    return player
