"""Matches between any two players, many tables at a time."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agents.evaluation import intervals
from agents.evaluation.mirror import Round, play_pairs
from agents.evaluation.names import name_apart
from agents.evaluation.plan import MAX_MATCHES, Plan
from agents.evaluation.recording import Recorder
from agents.evaluation.running import OnMatch, OnProgress, RunningTally, keeping_figures
from agents.evaluation.tally import Tally
from agents.models.own_classes import NetworkClasses
from agents.players.loading import Contestant, load_all
from gin_env.checks import whole_number
from gin_env.engine.scoring import most_points
from gin_env.engine.state import MAX_DEALS_TO_TARGET
from gin_env.game.results import DealResult
from gin_env.players.program import Program
from gin_env.rules import Rules, RulesLike
from gin_env.seats import Seat, take_seat
from gin_env.seats.registry import PlayerLike

FORMAT = 1
"""The version of the object that `evaluate` returns."""
BLOCK = 1024
"""The pairs that one instance of a player serves. It is fixed, so that results are the same however work is shared."""
_FEW_PAIRS, _SMALL_BATCH = 8, 24
_MOST_DEALS_KEPT = 32_768
"""About how many finished deals wait in memory to be recorded."""
_MOST_DEALS_COMPILED = 131_072
"""About how many deals are played in kernels, where no signal can stop them, before Python has a turn."""


def blocks(matches: int, size: int | None = None) -> Iterator[range]:
    """The pairs of an evaluation, in blocks of `BLOCK`, or of a smaller size."""
    pairs, size = matches // 2, size or BLOCK
    return (range(start, min(start + size, pairs)) for start in range(0, pairs, size))


def searches(player: object) -> bool:
    """Whether a player takes milliseconds over each move."""
    return hasattr(player, "rollouts")


class Batches(NamedTuple):
    """How many pairs are played together."""

    most: int
    for_slow_players: bool = False

    def at_most(self, pairs: int) -> "Batches":
        return self._replace(most=min(self.most, pairs))

    def rounds(self, pairs: range) -> Iterator[range]:
        """A block's pairs in batches. Small or slow ones start smaller, so that an early stop keeps some results."""
        grows = self.most < BLOCK and (self.for_slow_players or self.most <= _SMALL_BATCH)
        start = pairs.start
        while start < pairs.stop:
            size = min(self.most, max(start, 1)) if grows else self.most
            yield range(start, min(start + size, pairs.stop))
            start += size


def batches_for(contestants: Iterable[Contestant], rules: Rules) -> Batches:
    """Large batches for speed, or small ones so that slow players' results come every few seconds.

    It depends on the kinds of player and never on the clock, which would change the order of a player's calls.
    """
    seats = [take_seat(each.player) for each in contestants]
    if asked := [seat.tables_at_once for seat in seats if seat.tables_at_once is not None]:
        most = min(whole_number("tables_at_once", each, 1, MAX_MATCHES) for each in asked)
        return Batches(min(most, BLOCK), for_slow_players=most < BLOCK)
    return Batches(_usual_batch(seats, rules))


def _usual_batch(seats: Sequence[Seat], rules: Rules) -> int:
    if any(searches(seat.player) for seat in seats):
        return 1
    if all(seat.compiled for seat in seats):
        return min(BLOCK, _pairs_within(_MOST_DEALS_COMPILED, rules))
    if all(seat.compiled or seat.batched for seat in seats):
        return BLOCK
    # A small batch spreads the cost of a call to a network, or of a trip to another process.
    return _SMALL_BATCH if any(seat.batched or isinstance(seat.player, Program) for seat in seats) else _FEW_PAIRS


def _pairs_within(most_deals: int, rules: Rules) -> int:
    """How many pairs have about so many deals in all. A seat seldom scores under ten points a deal."""
    deals = rules.deals or min((rules.target or 0) // 10 + 1, MAX_DEALS_TO_TARGET)
    return max(most_deals // (2 * deals), 1)


def play_rounds(
    player: Contestant, opponent: Contestant, plan: Plan, batches: Batches, keep_deals: bool = False
) -> Generator[Round, None, None]:
    """A whole evaluation's matches, in order, a round at a time. Close it to end any programs."""
    if keep_deals:
        batches = batches.at_most(_pairs_within(_MOST_DEALS_KEPT, plan.rules))
    for pairs in blocks(plan.matches):
        yield from play_pairs(player, opponent, plan, pairs, batches.rounds(pairs), keep_deals)


def report(
    tally: Tally, player: str, opponent: str, plan: Plan, quantile: intervals.Quantile = intervals.student_t
) -> dict[str, Any]:
    """A tally as the object that `evaluate` returns."""
    rules = plan.rules
    heading = {"format": FORMAT, "player": player, "opponent": opponent, "rules": str(rules), "seed": plan.seed}
    limits = most_points(rules, False), most_points(rules, True)
    figures = tally.figures(*limits, rules.game_bonus + 2 * rules.box_bonus, quantile)
    return heading | {"on_illegal": plan.on_illegal} | figures


def evaluate(
    player: PlayerLike | Contestant,
    opponent: PlayerLike | Contestant,
    rules: RulesLike | None = None,
    matches: int = 10_000,
    seed: int = 0,
    threads: int = 1,
    on_match: Callable[[Sequence[DealResult]], object] | None = None,
    on_progress: OnProgress | None = None,
    *,
    on_illegal: str = "stop",
    record: str | os.PathLike[str] | None = None,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: NetworkClasses = None,
    move_seconds: float | None = None,
) -> dict[str, Any]:
    """`player`'s figures, as `gin-rummy evaluate --json` prints them.

    Args:
        player: A player, or a name or path for `agents.load`.
        opponent: Likewise.
        rules: A preset or house rules. By default, those that the players were trained for, or else `five_deals`.
        matches: Both seats together, so an even number.
        seed: Fixes the decks.
        threads: Does not change the result.
        on_match: Given each match's finished deals, with `player` in seat 0.
        on_progress: Given each number of matches done.
        on_illegal: After an illegal move, "stop" raises an error, "forfeit" loses that match, and "random" plays a
            random legal move. "forfeit" also covers a program that dies or runs out of time.
        record: A new JSON Lines file, to which every match is written.
        sample: As for `agents.load`, like the four below. One that applies to neither player is refused.
        observation: The encoding of a Stable-Baselines3 zip that does not record it.
        activation: The activation of such a zip.
        network: The class of a checkpoint's own network, or a list of such classes.
        move_seconds: How long a program may take over a move.

    Raises:
        Interrupted: On Ctrl-C, SIGTERM or SIGHUP. Like any other exception during play, it has the `figures` so far.
    """
    loading = {"observation": observation, "activation": activation, "network": network, "move_seconds": move_seconds}
    chosen, (one, other) = load_all((player, opponent), (0, 1), rules, sample=sample, **loading)
    name_apart((player, opponent), (one, other))
    plan = Plan(chosen, matches, seed, threads, on_illegal)
    listener = None if on_match is None else lambda deals, forfeiter: on_match(deals)
    return play_evaluation(one, other, plan, record, listener, on_progress)


def play_evaluation(
    player: Contestant,
    opponent: Contestant,
    plan: Plan,
    record: str | os.PathLike[str] | None,
    on_match: OnMatch | None,
    on_progress: OnProgress | None,
) -> dict[str, Any]:
    """`evaluate`, for players that have been loaded."""
    listeners = [] if on_match is None else [on_match]

    def tell_listeners(deals: Sequence[DealResult], forfeiter: int | None) -> None:
        for listener in listeners:
            listener(deals, forfeiter)

    def figures() -> dict[str, Any]:
        return report(running.tally, player.name, opponent.name, plan)

    keep_deals = record is not None or on_match is not None
    running = RunningTally(tell_listeners if keep_deals else None, on_progress)
    with keeping_figures(lambda: figures() if running.tally.pairs else None), contextlib.ExitStack() as stack:
        if record is not None:
            recorder = Recorder(record, plan.rules, (player.name, opponent.name))
            stack.callback(recorder.close)
            listeners.insert(0, recorder.write)
        running.add_all(play_rounds(player, opponent, plan, batches_for((player, opponent), plan.rules), keep_deals))
        return figures()
