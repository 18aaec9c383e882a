"""Fit the opponent-hand model of `features-v3`, and print it as the module gin_env/hand_models/logistic_weights.py.

The released weights are part of that encoding and never change: a new fit belongs to a new version.
"""

import argparse
import sys

import numpy as np

from gin_env import PRESETS
from gin_env.cards import BITS
from gin_env.compiled.jit import Array, kernel
from gin_env.engine.legality import unseen
from gin_env.hand_models.logistic import CLUES, STAGES, find_clues, stage
from gin_env.players import Scripted
from gin_env.players.choose import choose
from gin_env.seats.pools import as_pool
from gin_env.tables.episodes import make_move
from gin_env.tables.tables import CALLER, Tables

POOL = {"expert": 2, "heuristic": 1, "simple": 1}
TABLES, MOVES = 2048, 20


@kernel
def _look_and_move(tables: Array, style: Array, stages: Array, cards: Array, clues: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        if not table.finished:
            stages[row], cards[row, 1] = stage(table.board), table.seats[1].hand
            cards[row, 0] = unseen(table.board, table.seats[0])
            find_clues(table.board, table.seats[0], clues[row])
            make_move(table, choose(style[0], table.board, table.seats[0]))


def examples(seed: int) -> tuple[Array, Array, Array]:
    """For each unseen card at each of a patient player's moves: the stage, the clues, and whether it was held."""
    rules, found = PRESETS["eaai"], []
    tables = Tables(rules, TABLES, CALLER, as_pool(POOL), whole_match=False)
    tables.seed(seed * TABLES + tables.rows)
    tables.start(tables.rows)
    for _ in range(MOVES * 2):
        tables.run(tables.rows)
        stages, cards, clues = (np.zeros((TABLES, *shape), np.int64) for shape in ((), (2,), (CLUES,)))
        _look_and_move(tables.array, Scripted("expert").style(rules), stages, cards, clues)
        rows, numbers = np.nonzero(cards[:, :1] & np.array(BITS))
        card = np.array(BITS)[numbers]
        found.append((stages[rows], clues[rows] & card[:, None] != 0, cards[rows, 1] & card != 0))
    stages, clues, held = map(np.concatenate, zip(*found, strict=True))
    return stages, clues, held


def fit(clues: Array, held: Array) -> Array:
    """Ridge logistic regression by Newton's method."""
    inputs, weights = clues.astype(np.float32), np.zeros(CLUES, np.float32)
    for _ in range(6):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = inputs.T @ (inputs * (chance * (1 - chance))[:, None]) + 10 * np.eye(CLUES, dtype=np.float32)
        weights += np.linalg.solve(curvature, inputs.T @ (held - chance) - 10 * weights)
    return weights


def log_loss(chance: Array, held: Array) -> float:
    return float(-np.log(np.where(held, chance, 1 - chance)).mean())


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    (stages, clues, held), (test_stages, test_clues, test_held) = examples(0), examples(1)
    weights = np.array([fit(clues[stages == each], held[stages == each]) for each in range(STAGES)])
    model = 1 / (1 + np.exp(-(test_clues * weights[test_stages]).sum(1)))
    even = np.array([held[stages == each].mean() for each in range(STAGES)])[test_stages]
    print(
        f"held-out log loss {log_loss(model, test_held):.4f}; no clues {log_loss(even, test_held):.4f}", file=sys.stderr
    )
    print('"""Log odds by stage and clue, from recipes/fit_belief.py. Part of `features-v3`: never change them."""')
    print("\n# fmt: off\nWEIGHTS = (")
    for row in weights:
        lines = (" ".join(f"{value:5.2f}," for value in part) for part in (row[:13], row[13:25], row[25:]))
        print("    (\n" + "".join(f"        {line.strip()}\n" for line in lines) + "    ),")
    print(")\n# fmt: on")


if __name__ == "__main__":
    main()
