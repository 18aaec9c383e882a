"""Is A better than B? The difference between two players, against a third on the same decks or head to head."""

import contextlib
import dataclasses
from typing import Any

from agents.evaluation import intervals
from agents.evaluation.arena import batches_for, play_rounds, report
from agents.evaluation.names import name_apart
from agents.evaluation.plan import Plan
from agents.evaluation.running import OnProgress, keeping_figures
from agents.evaluation.tally import ONE_WIN, POINTS, WINS, Ratio, Tally, big_deal, products_of, quantities, within
from agents.models.own_classes import NetworkClasses
from agents.players.loading import Contestant, load_all
from gin_env import stopping
from gin_env.checks import flag
from gin_env.compiled.jit import Array
from gin_env.engine.scoring import most_points
from gin_env.rules import Rules, RulesLike
from gin_env.seats.registry import PlayerLike

FORMAT = 1
"""The version of the object that `compare` returns."""
LOOK_EVERY = 128
"""With early stopping, the most pairs between two looks at the result."""


@dataclasses.dataclass(frozen=True)
class PairedTally:
    """Two players' results on the same decks, or one's alone if they met head to head."""

    tallies: tuple[Tally, ...]
    crossed: Array = dataclasses.field(default_factory=lambda: Tally().products)
    """As `Tally.products`, but each product is of a quantity of the first player and one of the second."""

    @staticmethod
    def of(*results: Array) -> "PairedTally":
        return PairedTally(tuple(map(Tally.of, results)), products_of(quantities(results[0]), quantities(results[-1])))

    def __add__(self, other: "PairedTally") -> "PairedTally":
        tallies = tuple(own + theirs for own, theirs in zip(self.tallies, other.tallies, strict=True))
        return PairedTally(tallies, self.crossed + other.crossed)

    def _difference(self, ratio: Ratio, swing: int, quantile: intervals.Quantile) -> tuple[float, float]:
        """The first player's figure less the second's, and its margin, by the delta method."""
        one, other = self.tallies
        own, theirs = one.influence(ratio), other.influence(ratio)
        squares = own.times(one.products, own) + theirs.times(other.products, theirs)
        squares -= 2 * own.times(self.crossed, theirs)
        return one.value(ratio) - other.value(ratio), intervals.margin(squares, swing * own.of_top, one.pairs, quantile)

    def _wins(self, quantile: intervals.Quantile) -> tuple[float, list[float]]:
        """The difference in win rates, and its interval."""
        if len(self.tallies) == 2:
            difference, margin = self._difference(WINS, ONE_WIN, quantile)
            return difference, within(difference, margin, -1.0, 1.0)
        rate, interval = self.tallies[0].win_rate(quantile)
        return 2 * rate - 1, [2 * end - 1 for end in interval]

    def illegal_moves(self) -> list[int]:
        """A's and B's."""
        if len(self.tallies) == 1:
            return self.tallies[0].illegal_moves.tolist()
        return [int(tally.illegal_moves[0]) for tally in self.tallies]

    def win_rate_verdict(self, quantile: intervals.Quantile) -> str | None:
        """Which of "a" and "b" clearly wins more often, if either does."""
        _, (low, high) = self._wins(quantile)
        return "a" if low > 0 else "b" if high < 0 else None

    def differences(self, rules: Rules, quantile: intervals.Quantile) -> dict[str, Any]:
        most = most_points(rules, False)
        wins, wins_interval = self._wins(quantile)
        estimate = self._difference if len(self.tallies) == 2 else self.tallies[0].estimate
        points = estimate(POINTS, big_deal(most), quantile)
        return {
            "win_rate_difference": wins,
            "win_rate_difference_ci": wins_interval,
            "points_difference": points[0],
            "points_difference_ci": within(*points, -most * len(self.tallies), most * len(self.tallies)),
            "better": self.win_rate_verdict(quantile),
        }


def compare(
    a: PlayerLike,
    b: PlayerLike,
    against: PlayerLike | Contestant | None = None,
    rules: RulesLike | None = None,
    matches: int = 10_000,
    seed: int = 0,
    threads: int = 1,
    *,
    stop_early: bool = False,
    on_progress: OnProgress | None = None,
    on_illegal: str = "stop",
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: NetworkClasses = None,
    move_seconds: float | None = None,
) -> dict[str, Any]:
    """A's figures less B's, with their intervals, as `gin-rummy compare --json` prints them.

    Args:
        a: A player, or a name or path for `agents.load`.
        b: The player that it is compared with.
        against: Both play this one, on the same decks. Without it they play each other.
        rules: A preset or house rules. By default, those that the players were trained for, or else `five_deals`.
        matches: How many each of the two plays, both seats together. With `stop_early`, the most.
        seed: Fixes the decks.
        threads: Does not change the result.
        stop_early: Stop once the win rates clearly differ. The intervals are wider, so that they stay valid.
        on_progress: Given each number of `matches` that has been played.
        on_illegal: As for `agents.evaluate`.
        sample: As for `agents.load`, like the four below. One that applies to no player is refused.
        observation: The encoding of a Stable-Baselines3 zip that does not record it.
        activation: The activation of such a zip.
        network: The class of a checkpoint's own network, or a list of such classes.
        move_seconds: How long a program may take over a move.

    Raises:
        Interrupted: On Ctrl-C, SIGTERM or SIGHUP. Like any other exception during play, it has the `figures` so far.
    """
    quantile = intervals.any_time if flag("stop_early", stop_early) else intervals.student_t
    given, seats = ((a, b), (0, 1)) if against is None else ((a, b, against), (0, 0, 1))
    loading = {"observation": observation, "activation": activation, "network": network, "move_seconds": move_seconds}
    chosen, contestants = load_all(given, seats, rules, sample=sample, **loading)
    name_apart(given, contestants)
    plan = Plan(chosen, matches, seed, threads, on_illegal)
    *tested, opponent = contestants
    batches = batches_for(contestants, chosen).at_most(LOOK_EVERY if stop_early else plan.matches)
    total = PairedTally((Tally(),) * len(tested))

    def results() -> dict[str, Any]:
        played = 2 * total.tallies[0].pairs
        return {
            "format": FORMAT,
            "a": contestants[0].name,
            "b": contestants[1].name,
            "against": None if against is None else opponent.name,
            "rules": str(plan.rules),
            "seed": plan.seed,
            "matches": played,
            "stop_early": stop_early,
            **total.differences(plan.rules, quantile),
            "illegal_moves": total.illegal_moves(),
            **({"small_sample": True} if played < intervals.SMALL_SAMPLE else {}),
            "evaluations": [
                report(tally, contestant.name, opponent.name, plan, quantile)
                for tally, contestant in zip(total.tallies, tested, strict=True)
            ],
        }

    with keeping_figures(lambda: results() if total.tallies[0].pairs else None), contextlib.ExitStack() as stack:
        runs = [stack.enter_context(contextlib.closing(play_rounds(each, opponent, plan, batches))) for each in tested]
        for rounds in zip(*runs, strict=True):
            total += PairedTally.of(*(each.results for each in rounds))
            if on_progress is not None:
                on_progress(len(rounds[0].results))
            if stop_early and total.win_rate_verdict(quantile):
                break
            stopping.check()
        return results()
