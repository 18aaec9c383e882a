"""Check `agents.move_values` on fresh positions, for both goals. docs/review.md has the results.

Two moves of each position are played out on its true cards, and the real difference is regressed on the predicted one.
For the match, the position is given a score from a real match, and each playout is scored by the calculated chance of
winning from there. The last column checks those chances against the winners of the real matches.

Seeds 0 to 3 helped to choose among fits, so the default is a later one.
"""

import argparse
from typing import NamedTuple

import numpy as np

import agents
from agents.review.inputs import legal_moves
from agents.review.matches import KINDS
from agents.review.network import read_network
from agents.review.standing import Standing, chances_after
from agents.review.values import table_values
from gin_env import DealResult, Rules, as_rules, score_match
from gin_env.compiled.jit import Array
from gin_env.engine.state import TABLE, join_tables, take_tables
from gin_env.moves import ACTIONS, KNOCK, WAYS_OUT
from recipes.move_values.playouts import AGENT, STYLES, choice_kinds, faces, play_out, sample_positions

CHECKING = 2
"""Starts every seed here, and none in fitting."""
RULES = ("eaai", "eaai(gin_bonus=10, undercut_bonus=0)", "seven_card", "five_deals(gin_bonus=100, undercut_bonus=100)")
_SHARES = (0.3, 0.3, 0.9)
_Z_95 = 1.96
_DISCARDS = np.arange(ACTIONS) < KNOCK


class Slope(NamedTuple):
    value: float
    margin: float
    """Half the width of its 95% interval."""

    def __str__(self) -> str:
        return f"{self.value:.2f} ± {self.margin:.2f}"


class Cases(NamedTuple):
    """Predictions, what came of each, and the deal or match whose luck it shares."""

    predicted: Array
    real: Array
    groups: Array

    def slope(self) -> Slope | None:
        """The regression's slope, or None if no prediction differs from 0.

        The line goes through the origin, since either move of a pair might have been named first.
        """
        if not (squares := self.predicted @ self.predicted):
            return None
        slope = self.predicted @ self.real / squares
        places = np.unique(self.groups, return_inverse=True)[1]
        by_group = np.bincount(places, self.predicted * (self.real - slope * self.predicted))
        return Slope(float(slope), float(_Z_95 * np.sqrt(by_group @ by_group) / squares))


def fresh_positions(rules: Rules, count: int, opponent: str | None, rng: np.random.Generator) -> dict[str, Array]:
    """`count` tables for each kind of choice, at which the mover has faced this one of `STYLES`, or any."""
    found, kinds = np.empty(0, TABLE), np.empty(0, np.int64)
    while np.bincount(kinds, minlength=len(KINDS)).min() < count:
        more = sample_positions(rules, min(count, 1000), _SHARES, rng)
        if opponent is not None:
            more = take_tables(more, np.flatnonzero(faces(more, opponent)))
        found = join_tables([found, more])
        kinds = choice_kinds(legal_moves(found, np.arange(len(found))))
    chosen = (rng.choice(np.flatnonzero(kinds == kind), count, replace=False) for kind in range(len(KINDS)))
    return {name: take_tables(found, rows) for name, rows in zip(KINDS, chosen, strict=True)}


def two_moves(values: Array, kind: str, rng: np.random.Generator) -> Array:
    """For each row: both draws, two discards at random, or the best way out and the best discard."""
    if kind == "knock":
        return np.column_stack([np.nanargmax(np.where(among, values, np.nan), 1) for among in (WAYS_OUT, _DISCARDS)])
    return np.argsort(np.where(np.isnan(values), np.inf, rng.random(values.shape)), 1)[:, :2]


def real_standings(rules: Rules, matches: int, seed: int) -> tuple[list[Standing], Cases]:
    """Every score from which two copies of the agent began a deal, and how the match ended beside the forecast.

    A match of one deal has no forecast.
    """
    played: list[list[DealResult]] = []
    agents.evaluate(AGENT, AGENT, rules, 2 * matches, seed, on_match=lambda d: played.append([*d]))
    standings, rows = [], []
    for number, deals in enumerate(played[::2]):  # The other match of each pair is the same with the seats swapped.
        points = np.array([(0, 0), *(deal.points for deal in deals)])
        scores, won = points.cumsum(0), (points > 0).cumsum(0)
        result = {0: 0.5, None: 0.0, 1: -0.5}[score_match(rules, points[1:].tolist()).winner]
        for index in range(len(deals)):
            standings.append(Standing(tuple(scores[index].tolist()), tuple(won[index].tolist()), index))
            if index + 1 < len(deals):
                (chance,) = chances_after(rules, standings[-1], -np.diff(points[index + 1]))
                rows.append((chance - 0.5, result, number))
    return standings, Cases(*np.reshape(rows, (-1, 3)).T)


def measure(rules: Rules, positions: int, matches: int, seed: int, opponent: str | None = None) -> list[Cases]:
    """For points, by kind of choice; the same for the match; and for the scores between deals."""
    rng = np.random.default_rng([CHECKING, seed])
    scores, forecasts = real_standings(rules, matches, int(rng.integers(1 << 62)))
    for_points: list[Cases] = []
    for_match: list[Cases] = []
    for kind, tables in fresh_positions(rules, positions, opponent, rng).items():
        standings = [scores[each] for each in rng.integers(len(scores), size=len(tables))]
        values = table_values(read_network(), rules, tables, standings)
        pairs = two_moves(values[0], kind, rng)
        nets = play_out(take_tables(tables, np.arange(len(tables)).repeat(2)), pairs.ravel(), True).reshape(-1, 2)
        chances = np.array([chances_after(rules, *each) for each in zip(standings, nets, strict=True)])
        for cases, predicted, real in zip((for_points, for_match), values, (nets, chances), strict=True):
            gaps = np.diff(np.take_along_axis(predicted, pairs, 1))[:, 0]
            cases.append(Cases(gaps, np.diff(real)[:, 0], tables["seed"]))
    return [*for_points, *for_match, forecasts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=RULES)
    parser.add_argument("--positions", type=int, default=30_000, help="of each kind, under each set of rules")
    parser.add_argument("--matches", type=int, default=2000, help="under each set of rules")
    parser.add_argument("--opponent", choices=STYLES, help="keep only the positions that arose against this player")
    parser.add_argument("--seed", type=int, default=4)
    args = parser.parse_args()
    columns = [f"{goal}: {kind}" for goal in ("Points", "Match") for kind in KINDS]
    print("| Rules |", " | ".join(columns), "| Scores |")
    for rules in args.rules:
        cases = measure(as_rules(rules), args.positions, args.matches, args.seed, args.opponent)
        print(f"| `{rules}` |", " | ".join(str(each.slope() or "none") for each in cases), "|", flush=True)


if __name__ == "__main__":
    main()
