"""A round robin: every two players meet once, on the decks that `evaluate` would deal them."""

import collections
import contextlib
import itertools
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

import numpy as np

from agents import cluster
from agents.evaluation.arena import BLOCK, Job, blocks, check_matches, play_block, report
from agents.evaluation.ratings import ratings
from agents.evaluation.tally import Tally
from agents.players.loading import load
from gin_env.checks import MAX_SEED, brief, whole_number
from gin_env.compiled.threads import MAX_THREADS
from gin_env.players import Player, Scripted, player_name
from gin_env.players.pools import as_player
from gin_env.rules import Rules, as_rules

FORMAT = 1
"""The version of the object that `Tournament.play` returns."""
MAX_PLAYERS = 64
_WORTH_RAY_SECONDS = 30


class Tournament:
    """Checks the settings and loads the players, so that a mistake shows before any match is played.

    `loading` (`sample`, `observation`, `activation`) goes to `agents.load`.
    """

    def __init__(
        self,
        players: Sequence[Player | str | os.PathLike[str]],
        rules: Rules | str = "five_deals",
        matches: int = 10_000,
        seed: int = 0,
        threads: int = 1,
        **loading: Any,
    ) -> None:
        if isinstance(players, str):
            raise TypeError(f"players must be a list, not {brief(players)}")
        whole_number("the number of players", len(players), 2, MAX_PLAYERS)
        self.rules, self.matches = as_rules(rules), check_matches(matches)
        self.seed = whole_number("seed", seed, 0, MAX_SEED)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        # As in `evaluate`, a player's own seed is its seat.
        self.seats = [
            [
                load(each, self.rules, seat, **loading) if isinstance(each, str | os.PathLike) else as_player(each)
                for each in players
            ]
            for seat in (0, 1)
        ]
        self.names = _distinct_names(players, self.seats[0])
        self.pairings = list(itertools.combinations(range(len(players)), 2))

    def worth_ray(self, cores: int) -> bool:
        """Whether a local Ray on this many cores should save more time than it takes to start."""
        seconds = sum(map(_seconds_a_match, self.seats[0])) * (len(self.names) - 1) * self.matches
        workers = min(cores // self.threads, len(self.pairings) * -(-self.matches // (2 * BLOCK)))
        return workers > 1 and seconds / self.threads * (1 - 1 / workers) > _WORTH_RAY_SECONDS

    def play(
        self,
        ray: bool | None = None,
        address: str | None = None,
        on_progress: Callable[[int], object] | None = None,
    ) -> dict[str, Any]:
        """The results, as `gin-rummy tournament --json` prints them. They are the same with Ray and without.

        `ray=None` uses Ray if there is an `address`, or if it is installed and the job is long enough.
        """
        tallies = {pairing: Tally() for pairing in self.pairings}
        jobs = ((first, second, pairs) for first, second in self.pairings for pairs in blocks(self.matches))
        with contextlib.closing(self._played(jobs, ray, address)) as played:
            for (first, second, pairs), tally in played:
                tallies[first, second] += tally
                if on_progress is not None:
                    on_progress(2 * len(pairs))
        return self._results(tallies)

    def _played(
        self, jobs: Iterable[Job], ray: bool | None, address: str | None
    ) -> Generator[tuple[Job, Tally], None, None]:
        if address is not None and ray is False:
            raise ValueError("a cluster's address is of no use without Ray")
        required = ray or address is not None
        if required or (ray is None and cluster.has_ray() and self.worth_ray(cluster.cores())):
            cluster.require_ray("a tournament on Ray")
            from agents.tournament import on_ray as tournament_ray

            try:
                packed = [[tournament_ray.pack(player) for player in seat] for seat in self.seats]
            except TypeError:
                if required:
                    raise
            else:
                with cluster.connected(address):
                    yield from tournament_ray.spread(packed, jobs, self.rules, self.seed, self.threads)
                return
        for first, second, pairs in jobs:
            tally = play_block(self.seats[0][first], self.seats[1][second], self.rules, self.seed, pairs, self.threads)
            yield (first, second, pairs), tally

    def _results(self, tallies: dict[tuple[int, int], Tally]) -> dict[str, Any]:
        size = len(self.names)
        pairings = {
            (first, second): report(tally, self.names[first], self.names[second], self.rules, self.seed)
            for (first, second), tally in tallies.items()
        }
        win_rates, margins = np.full((size, size), 0.5), np.zeros((size, size))
        for (first, second), figures in pairings.items():
            rate, (low, high) = figures["win_rate"], figures["win_rate_ci"]
            win_rates[first, second], win_rates[second, first] = rate, 1 - rate
            margins[first, second] = margins[second, first] = max(high - rate, rate - low)
        # Rounding hides the last digits, in which linear algebra differs between machines.
        rated, spread = (np.round(values, 2) + 0.0 for values in ratings(win_rates, margins, self.matches))
        standings = [
            {
                "player": self.names[place],
                "rating": float(rated[place]),
                "rating_ci": [round(float(rated[place] + side * spread[place]), 2) for side in (-1, 1)],
                "win_rate": float(np.delete(win_rates[place], place).mean()),
            }
            for place in np.argsort(-rated, kind="stable").tolist()
        ]
        heading = {"format": FORMAT, "rules": str(self.rules), "matches": self.matches, "seed": self.seed}
        return heading | {"players": self.names, "standings": standings, "pairings": list(pairings.values())}


def cross_table(results: dict[str, Any]) -> dict[tuple[str, str], dict[str, Any]]:
    """The win rate and points per deal, with intervals, of each player against each other, from both sides."""
    cells = {}
    for figures in results["pairings"]:
        own: dict[str, Any] = {}
        other: dict[str, Any] = {}
        for key, total in (("win_rate", 1), ("points_per_deal", 0)):
            low, high = figures[f"{key}_ci"]
            own |= {key: figures[key], f"{key}_ci": [low, high]}
            other |= {key: total - figures[key], f"{key}_ci": [total - high, total - low]}
        cells[figures["player"], figures["opponent"]], cells[figures["opponent"], figures["player"]] = own, other
    return cells


def _distinct_names(given: Sequence[object], players: Sequence[Player]) -> list[str]:
    """Players that call themselves alike go by the names that they were given, and failing that by a number."""
    counts = collections.Counter(map(player_name, players))
    names: list[str] = []
    for each, player in zip(given, players, strict=True):
        name = player_name(player)
        if counts[name] > 1 and isinstance(each, str | os.PathLike):
            name = str(each).strip()
        numbered = (f"{name} #{number}" for number in itertools.count(2))
        names.append(next(choice for choice in itertools.chain([name], numbered) if choice not in names))
    return names


def _seconds_a_match(player: Player) -> float:
    """The order of magnitude of one side's time."""
    if isinstance(player, Scripted):
        return 1e-4
    if hasattr(player, "rollouts"):
        return 1.0
    return 1e-3 if hasattr(player, "act_batch") else 1e-2
