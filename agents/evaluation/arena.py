"""Matches between any two players, many tables at a time."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from agents.evaluation import intervals
from agents.evaluation.mirror import Played, play_pairs
from agents.evaluation.running import OnMatch, RunningTally
from agents.evaluation.tally import Tally
from agents.players.entrants import Entrant, PlayerLike, enter
from gin_env.checks import MAX_SEED, whole_number
from gin_env.engine.scoring import most_points
from gin_env.players import Player
from gin_env.players.program import Program
from gin_env.rules import Rules, RulesLike, as_rules
from gin_env.runtime.memory import plays_batches
from gin_env.runtime.table_group import is_compiled

FORMAT = 1
"""The version of the object that `evaluate` returns."""
MAX_MATCHES = 100_000_000
BLOCK = 1024
"""The pairs that one instance of a player serves. It is fixed, so that results are the same however work is shared."""
_FEW_PAIRS, _SMALL_BATCH = 8, 24

Job = tuple[int, int, range]
"""Two players' places in a list, and a block of pairs of matches."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came after some matches had been played.

    Attributes:
        figures: The results so far, with the key `interrupted`.
    """

    def __init__(self, figures: dict[str, Any]) -> None:
        super().__init__()
        self.figures = figures | {"interrupted": True}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.figures,)


def check_matches(matches: int) -> int:
    if whole_number("matches", matches, 2, MAX_MATCHES) % 2:
        raise ValueError(f"matches must be even, as every deck is played from both seats; try {matches + 1}")
    return int(matches)


def blocks(matches: int, size: int | None = None) -> Iterator[range]:
    """The pairs of an evaluation, in blocks of `BLOCK`, or of a smaller size."""
    pairs, size = check_matches(matches) // 2, size or BLOCK
    return (range(start, min(start + size, pairs)) for start in range(0, pairs, size))


def searches(player: object) -> bool:
    """Whether a player takes milliseconds over each move."""
    return hasattr(player, "rollouts")


def pairs_at_once(entrants: Iterable[Entrant]) -> int:
    """How many pairs to play together: many for speed, or few so that slow players' results come every few seconds.

    It depends on the kinds of player and never on the clock, which would change the order of a player's calls.
    """
    players: list[Any] = [entrant.player for entrant in entrants]
    if asked := [player.tables_at_once for player in players if hasattr(player, "tables_at_once")]:
        return min(BLOCK, *(whole_number("tables_at_once", each, 1, MAX_MATCHES) for each in asked))
    if any(map(searches, players)):
        return 1
    if all(is_compiled(player) or plays_batches(player) for player in players):
        return BLOCK
    # A small batch spreads the cost of a call to a network, or of a trip to another process.
    return _SMALL_BATCH if any(plays_batches(each) or isinstance(each, Program) for each in players) else _FEW_PAIRS


def rounds(pairs: range, width: int) -> Iterator[range]:
    """A block's pairs, `width` at a time. Narrow rounds start narrower still, so that the first result comes soon."""
    start = pairs.start
    while start < pairs.stop:
        stop = min(
            start + (min(width, max(start, 1)) if width < BLOCK and width <= _SMALL_BATCH else width), pairs.stop
        )
        yield range(start, stop)
        start = stop


def play_rounds(
    player: Entrant,
    opponent: Entrant,
    rules: Rules,
    seed: int,
    matches: int,
    threads: int,
    width: int,
    keep_deals: bool = False,
) -> Generator[Played, None, None]:
    """A whole evaluation's matches, in order, a round at a time. Close it to end any programs."""
    for pairs in blocks(matches):
        yield from play_pairs(player, opponent, rules, seed, pairs, rounds(pairs, width), threads, keep_deals)


def play_block(
    player: Player | Entrant,
    opponent: Player | Entrant,
    rules: Rules,
    seed: int,
    pairs: range,
    threads: int = 1,
    on_match: OnMatch | None = None,
) -> Tally:
    """Play each pair of matches: the same decks, with each player moving first once."""
    one, other = (each if isinstance(each, Entrant) else Entrant(each) for each in (player, opponent))
    work = rounds(pairs, pairs_at_once((one, other)))
    running = RunningTally(on_match)
    running.add_all(play_pairs(one, other, rules, seed, pairs, work, threads, on_match is not None))
    return running.tally


def report(
    tally: Tally,
    player: str,
    opponent: str,
    rules: Rules,
    seed: int,
    quantile: intervals.Quantile = intervals.student_t,
) -> dict[str, Any]:
    """A tally as the object that `evaluate` returns."""
    heading = {"format": FORMAT, "player": player, "opponent": opponent, "rules": str(rules), "seed": seed}
    limits = most_points(rules, False), most_points(rules, True)
    return heading | tally.figures(*limits, rules.game_bonus + 2 * rules.box_bonus, quantile)


def evaluate(
    player: PlayerLike,
    opponent: PlayerLike,
    rules: RulesLike = "five_deals",
    matches: int = 10_000,
    seed: int = 0,
    threads: int = 1,
    on_match: OnMatch | None = None,
    on_progress: Callable[[int], object] | None = None,
    *,
    sample: bool = False,
    observation: str | None = None,
    activation: str | None = None,
    network: type | str | None = None,
    move_seconds: float | None = None,
) -> dict[str, Any]:
    """`player`'s figures, as `gin-rummy evaluate --json` prints them.

    Args:
        player: A player, or a name or path for `agents.load`.
        opponent: Likewise.
        rules: A preset or house rules.
        matches: Both seats together, so an even number.
        seed: Fixes the decks.
        threads: Does not change the result.
        on_match: Given each match's deals, with `player` in seat 0.
        on_progress: Given each number of matches done.
        sample: As for `agents.load`, like the four below. One that neither player can obey is refused or warned of.
        observation: The encoding of a stock Stable-Baselines3 zip.
        activation: The activation of such a zip.
        network: The class of a checkpoint's own network.
        move_seconds: How long a program may take over a move.

    Raises:
        Interrupted: On Ctrl-C, with the figures so far.
    """
    rules, matches = as_rules(rules), check_matches(matches)
    loading = {"observation": observation, "activation": activation, "network": network, "move_seconds": move_seconds}
    one, other = enter((player, opponent), (0, 1), rules, sample=sample, **loading)
    return evaluate_entrants(one, other, rules, matches, seed, threads, on_match, on_progress)


def evaluate_entrants(
    player: Entrant,
    opponent: Entrant,
    rules: Rules,
    matches: int,
    seed: int,
    threads: int,
    on_match: OnMatch | None,
    on_progress: Callable[[int], object] | None,
) -> dict[str, Any]:
    """`evaluate`, for players that have been loaded."""
    seed, width = whole_number("seed", seed, 0, MAX_SEED), pairs_at_once((player, opponent))
    running = RunningTally(on_match, on_progress)
    try:
        running.add_all(play_rounds(player, opponent, rules, seed, matches, threads, width, on_match is not None))
    except KeyboardInterrupt:
        if not running.tally.pairs:
            raise
        raise Interrupted(report(running.tally, player.name, opponent.name, rules, seed)) from None
    return report(running.tally, player.name, opponent.name, rules, seed)
