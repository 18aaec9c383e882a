"""A round robin: every two players meet once, on the decks that `evaluate` would deal them."""

import contextlib
import itertools
import os
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np

from agents import cluster
from agents.evaluation.arena import BLOCK, batches_for, blocks, play_rounds, report, searches
from agents.evaluation.names import name_apart
from agents.evaluation.plan import Plan
from agents.evaluation.running import OnProgress, keeping_figures
from agents.models.own_classes import NetworkClasses
from agents.players.loading import load_all
from agents.players.search import Search
from agents.tournament.pairing import PairingTally
from agents.tournament.ratings import rating_intervals, ratings, win_matrices
from agents.tournament.users_code import needs_users_code
from gin_env import stopping
from gin_env.checks import brief, whole_number
from gin_env.players import Player
from gin_env.rules import RulesLike
from gin_env.seats import take_seat
from gin_env.seats.registry import PlayerLike

FORMAT = 1
"""The version of the object that `Tournament.play` returns."""
MAX_PLAYERS = 64
_WORTH_RAY_SECONDS = 30
_SEARCH_BLOCK = 4
"""The pairs in a Ray task with a searching player: few, so that all the workers share them and progress shows."""


class Tournament:
    """Checks the settings and loads the players, so that a mistake shows before any match is played.

    Args:
        players: From 2 to 64 players, or names or paths for `agents.load`.
        rules: A preset or house rules. By default, those that the players were trained for, or else `five_deals`.
        matches: For each pairing, both seats together.
        seed: Fixes the decks.
        threads: Does not change the result.
        on_illegal: As for `agents.evaluate`.
        sample: As for `agents.load`, like the four below. One that applies to no player is refused.
        observation: The encoding of a Stable-Baselines3 zip that does not record it.
        activation: The activation of such a zip.
        network: The class of a checkpoint's own network, or a list of such classes.
        move_seconds: How long a program may take over a move.
    """

    def __init__(
        self,
        players: Sequence[PlayerLike],
        rules: RulesLike | None = None,
        matches: int = 10_000,
        seed: int = 0,
        threads: int = 1,
        *,
        on_illegal: str = "stop",
        sample: bool = False,
        observation: str | None = None,
        activation: str | None = None,
        network: NetworkClasses = None,
        move_seconds: float | None = None,
    ) -> None:
        if isinstance(players, str | os.PathLike):
            raise TypeError(f"players must be a list, not {brief(players)}")
        whole_number("the number of players", len(players), 2, MAX_PLAYERS)
        loading = {"sample": sample, "observation": observation, "activation": activation, "network": network}
        # As in `evaluate`, a player's own seed is its seat.
        size = len(players)
        seeds = [0] * size + [1] * size
        self.rules, both = load_all([*players, *players], seeds, rules, move_seconds=move_seconds, **loading)
        self.plan = Plan(self.rules, matches, seed, threads, on_illegal)
        self.matches = self.plan.matches
        self._contestants = both[:size], both[size:]
        name_apart(players, both[:size], number_repeats=True)
        self.names = [each.name for each in both[:size]]
        self.seats = [[each.player for each in seat] for seat in self._contestants]
        self.pairings = list(itertools.combinations(range(len(players)), 2))

    def worth_ray(self, cores: int) -> bool:
        """Whether a local Ray on this many cores should save more time than it takes to start."""
        seconds = sum(map(_seconds_a_match, self.seats[0])) * (len(self.names) - 1) * self.matches
        tasks = sum(-(-self.matches // (2 * self._block(*pairing))) for pairing in self.pairings)
        workers = min(cores // self.plan.threads, tasks)
        return workers > 1 and seconds / self.plan.threads * (1 - 1 / workers) > _WORTH_RAY_SECONDS

    def play(
        self,
        ray: bool | None = None,
        address: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> dict[str, Any]:
        """The results, as `gin-rummy tournament --json` prints them.

        Args:
            ray: None uses Ray if there is an `address`, or if it is installed, the job is long enough, and no player
                needs code of yours.
            address: A Ray cluster's HOST:PORT, or "auto".
            on_progress: Given each number of matches done.

        Raises:
            Interrupted: On Ctrl-C, SIGTERM or SIGHUP. Like any other exception during play, it has `figures`: the
                `pairings` so far, and no standings.
        """
        tallies = {pairing: PairingTally() for pairing in self.pairings}

        def so_far() -> dict[str, Any] | None:
            begun = self._reports({pairing: each for pairing, each in tallies.items() if each.tally.pairs})
            return self._heading() | {"pairings": list(begun.values())} if begun else None

        with keeping_figures(so_far):
            with contextlib.closing(self._played(ray, address)) as played:
                for pairing, tally in played:
                    tallies[pairing] += tally
                    if on_progress is not None:
                        on_progress(2 * tally.tally.pairs)
                    stopping.check()
            return self._results(tallies)

    def _jobs(self) -> Iterator[tuple[int, int, range]]:
        for first, second in self.pairings:
            yield from ((first, second, pairs) for pairs in blocks(self.matches, self._block(first, second)))

    def _block(self, first: int, second: int) -> int:
        """A user's own player is made afresh for each block, so its blocks are those of `evaluate`."""
        both = self.seats[0][first], self.seats[1][second]
        return _SEARCH_BLOCK if any(map(searches, both)) and all(map(_is_ours, both)) else BLOCK

    def _played(
        self, ray: bool | None, address: str | None
    ) -> Generator[tuple[tuple[int, int], PairingTally], None, None]:
        if address is not None and ray is False:
            raise ValueError("a cluster's address is of no use without Ray")
        if ray is None and address is None:
            ray = cluster.has_ray() and self.worth_ray(cluster.cores()) and not needs_users_code(self.seats[0])
        if ray or address is not None:
            cluster.require_ray("a tournament on Ray")
            from agents.tournament import on_ray

            senders = [[on_ray.Sender(each) for each in seat] for seat in self._contestants]
            done = on_ray.spread(senders, self._jobs(), self.plan)
            with cluster.connected(address), stopping.stoppable(), contextlib.closing(done):
                yield from (((first, second), tally) for (first, second, _), tally in done)
            return
        for first, second in self.pairings:
            both = self._contestants[0][first], self._contestants[1][second]
            work = play_rounds(*both, self.plan, batches_for(both, self.plan.rules))
            with contextlib.closing(work):
                yield from (((first, second), PairingTally.of(played)) for played in work)

    def _heading(self) -> dict[str, Any]:
        settings = {"rules": str(self.rules), "matches": self.matches, "seed": self.plan.seed}
        return {"format": FORMAT, **settings, "players": self.names}

    def _reports(self, tallies: dict[tuple[int, int], PairingTally]) -> dict[tuple[int, int], dict[str, Any]]:
        return {
            (first, second): report(tally.tally, self.names[first], self.names[second], self.plan)
            for (first, second), tally in tallies.items()
        }

    def _results(self, tallies: dict[tuple[int, int], PairingTally]) -> dict[str, Any]:
        size, pairings = len(self.names), self._reports(tallies)
        win_rates, margins = win_matrices(pairings, size)
        luck = {pairing: tally.luck() for pairing, tally in tallies.items()}
        # Rounding hides the last digits, in which linear algebra differs between machines.
        rated, spread = (np.round(values, 2) + 0.0 for values in ratings(win_rates, margins, self.matches, luck))
        intervals = rating_intervals(win_rates, rated, spread)
        illegal_moves = np.zeros(size, np.int64)
        for pairing, each in tallies.items():
            illegal_moves[list(pairing)] += each.tally.illegal_moves
        standings = [
            {
                "player": self.names[place],
                "rating": float(rated[place]),
                "rating_ci": intervals[place],
                "win_rate": float(np.delete(win_rates[place], place).mean()),
                "illegal_moves": int(illegal_moves[place]),
            }
            for place in np.argsort(-rated, kind="stable").tolist()
        ]
        return self._heading() | {"standings": standings, "pairings": list(pairings.values())}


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


def _is_ours(player: Player) -> bool:
    """Whether it is one of our players that keep nothing from one block to the next."""
    return isinstance(player, Search) or take_seat(player).compiled or getattr(player, "thread_safe", False)


def _seconds_a_match(player: Player) -> float:
    """The order of magnitude of one side's time."""
    seat = take_seat(player)
    if seat.compiled:
        return 1e-4
    if searches(player):
        return 1.0
    return 1e-3 if seat.batched else 1e-2
