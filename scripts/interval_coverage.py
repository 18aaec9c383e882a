"""How often the 95% intervals cover the truth, and how often `compare` calls equal players different.

Many real matches of each pairing stand for all that could be played, so their figures are the truth. Each trial
draws its pairs of matches from those, with replacement, and goes through the code that the commands use.

    python scripts/interval_coverage.py [--pairs 20000] [--trials 2000]
"""

import argparse
import itertools
from typing import Any

import numpy as np

from agents.evaluation import intervals
from agents.evaluation.arena import BLOCK, Batches, play_rounds, report
from agents.evaluation.comparison import LOOK_EVERY, PairedTally
from agents.evaluation.mirror import Round
from agents.evaluation.plan import Plan
from agents.evaluation.tally import Tally, products_of, quantities
from agents.players.loading import load_all
from agents.tournament.pairing import PairingTally
from agents.tournament.ratings import ratings, win_matrices
from gin_app.reports.tables import aligned
from gin_env import as_rules
from gin_env.compiled.jit import Array

SIZES = (20, 200, 2000)
EVALUATIONS = (
    ("heuristic", "simple", "five_deals"),
    ("heuristic(knock_at=7)", "heuristic", "five_deals"),
    ("random", "simple", "five_deals"),
    ("simple", "random", "eaai"),
    ("random", "simple(knock_at=0)", "five_deals(deals=1)"),
    ("random", "simple", "classic"),
    ("simple(knock_at=0)", "simple", "five_deals(deals=1)"),
    ("expert", "simple(knock_at=0)", "oklahoma"),
)
COMPARISONS = (
    ("heuristic", "simple", "simple", "five_deals"),
    ("heuristic(knock_at=7)", "heuristic", "simple", "five_deals"),
    ("heuristic", "simple", "random", "five_deals"),
)
TOURNAMENTS = {
    "simple, heuristic, expert": ("simple", "heuristic", "expert"),
    "expert, six heuristics": ("expert", *(f"heuristic(knock_at={limit})" for limit in range(5, 11))),
    "four heuristics": tuple(f"heuristic(knock_at={limit})" for limit in range(7, 11)),
}


def match_results(player: str, opponent: str, rules: str, pairs: int) -> Array:
    """This many pairs of matches, a pair to a row."""
    chosen, (one, other) = load_all((player, opponent), (0, 1), rules)
    work = play_rounds(one, other, Plan(chosen, 2 * pairs), Batches(BLOCK))
    return np.concatenate([finished.results for finished in work]).reshape(pairs, 2)


def population(player: str, opponent: str, rules: str, pairs: int) -> Array:
    """The quantities of this many pairs of matches."""
    return quantities(match_results(player, opponent, rules, pairs).ravel())


def paired(one: Array, other: Array) -> PairedTally:
    return PairedTally((Tally(products_of(one, one)), Tally(products_of(other, other))), products_of(one, other))


def figures(rules: str, one: Array, other: Array | None = None) -> dict[str, Any]:
    """What `evaluate` gives for one player's pairs, or `compare` for two players'."""
    if other is None:
        return report(Tally(products_of(one, one)), "", "", Plan(as_rules(rules), 2 * len(one)))
    return paired(one, other).differences(as_rules(rules), intervals.student_t)


def coverage(rules: str, sides: list[Array], keys: list[str], trials: int, rng: np.random.Generator) -> list[str]:
    """For each key, the share of intervals that hold the truth, at each size."""
    truth, covered = figures(rules, *sides), np.zeros((len(keys), len(SIZES)))
    for column, matches in enumerate(SIZES):
        for rows in rng.integers(len(sides[0]), size=(trials, matches // 2)):
            found = figures(rules, *(side[rows] for side in sides))
            covered[:, column] += [found[f"{key}_ci"][0] <= truth[key] <= found[f"{key}_ci"][1] for key in keys]
    return [" / ".join(f"{100 * count / trials:.1f}" for count in row) for row in covered]


def false_alarms(sides: list[Array], trials: int, rng: np.random.Generator, matches: int = 10_000) -> str:
    """The share of early-stopping comparisons that end in a verdict, when a coin says which side is whose."""
    both, alarms = np.stack(sides), 0
    for _ in range(trials):
        total = PairedTally((Tally(), Tally()))
        for _ in range(0, matches // 2, LOOK_EVERY):
            rows, coins = rng.integers(both.shape[1], size=LOOK_EVERY), rng.integers(2, size=LOOK_EVERY)
            total += paired(both[coins, rows], both[1 - coins, rows])
            if total.win_rate_verdict(intervals.any_time):
                alarms += 1
                break
    return f"{alarms} of {trials}"


def rating_coverage(players: tuple[str, ...], pairs: int, trials: int, rng: np.random.Generator) -> str:
    """The share of a tournament's intervals that hold a player's true rating. A sure middle player is left out."""
    pairings = itertools.combinations(range(len(players)), 2)
    played = {(a, b): match_results(players[a], players[b], "five_deals", pairs) for a, b in pairings}

    def rated(rows: Array) -> tuple[Array, Array]:
        plan = Plan(as_rules("five_deals"), 2 * len(rows))
        rounds = {pairing: Round(range(len(rows)), tables[rows].ravel(), []) for pairing, tables in played.items()}
        tallies = {pairing: PairingTally.of(each) for pairing, each in rounds.items()}
        results = {pairing: report(each.tally, "", "", plan) for pairing, each in tallies.items()}
        luck = {pairing: each.luck() for pairing, each in tallies.items()}
        return ratings(*win_matrices(results, len(players)), plan.matches, luck)

    truth, shares = rated(np.arange(pairs))[0], []
    for matches in SIZES:
        covered: list[bool] = []
        for found, margins in map(rated, rng.integers(pairs, size=(trials, matches // 2))):
            error = abs(found - truth)
            covered += list((error <= margins)[error + margins > 0])
        shares.append(f"{100 * np.mean(covered):.1f}")
    return " / ".join(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20_000, help="that are played for each pairing")
    parser.add_argument("--trials", type=int, default=2000, help="at each size; a quarter for verdicts and ratings")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    print(f"Coverage in per cent, at {' / '.join(map(str, SIZES))} matches\n")

    keys = ["win_rate", "points_per_deal", "score_per_match"]
    rows = [["player", "opponent", "rules", *keys]]
    for player, opponent, rules in EVALUATIONS:
        sides = [population(player, opponent, rules, args.pairs)]
        rows.append([player, opponent, rules, *coverage(rules, sides, keys, args.trials, rng)])
    print(*aligned(rows, left=3), "", sep="\n")

    keys = ["win_rate_difference", "points_difference"]
    rows = [["a", "b", "against", *keys, "false verdicts"]]
    for a, b, against, rules in COMPARISONS:
        sides = [population(each, against, rules, args.pairs) for each in (a, b)]
        covered = coverage(rules, sides, keys, args.trials, rng)
        rows.append([a, b, against, *covered, false_alarms(sides, args.trials // 4, rng)])
    print(*aligned(rows, left=3), "", sep="\n")
    rows = [["tournament", "ratings"]]
    rows += [[name, rating_coverage(each, args.pairs, args.trials // 4, rng)] for name, each in TOURNAMENTS.items()]
    print(*aligned(rows), sep="\n")


if __name__ == "__main__":
    main()
