"""From Gymnasium's seeds and generators to the seed of a table."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gin_env.checks import MAX_SEED, seed_or_random, whole_number
from gin_env.compiled.jit import Array

ASSIGNED = -1
"""Gymnasium's `np_random_seed` once `np_random` has been assigned."""
_LARGEST = 2**128 - 1

Seeds = int | Sequence[int | None] | Mapping[int, int | None] | None
"""One seed, which gives table i the seed + i, or a seed by table. None goes on from the last seed."""


def seed_tables(tables: Array, seeds: Any, episodes_played: Any = 0, rows: Any = slice(None)) -> None:
    """Fix the cards of these tables' later episodes. They depend on the seed and the episode's number alone."""
    tables["seed"][rows] = seeds
    tables["episode"]["number"][rows] = episodes_played


def table_seed(seed: object) -> int:
    """A table keeps a seed's lowest 63 bits. Gymnasium makes up seeds of 128 bits, and Minari of 64."""
    if type(seed) is int and 0 <= seed <= MAX_SEED:  # A batch asks for each of its tables, and the full check is slow.
        return seed
    return seed_or_random(None) if seed is None else whole_number("seed", seed, 0, _LARGEST) & MAX_SEED


def implied_seed(env: Any, seeded: bool) -> int | None:
    """The seed for a Gymnasium environment's reset that was given none, or None to go on with the last."""
    if env.np_random_seed == ASSIGNED:
        return int(env.np_random.integers(MAX_SEED))
    return None if seeded else int(env.np_random_seed)


class TableSeeds:
    """It seeds some tables as if each were a single environment, with an `np_random` of its own.

    Attributes:
        generators: By table, its `np_random` and `np_random_seed`, once they have been asked for or assigned.
    """

    def __init__(self, tables: Array) -> None:
        self.generators: dict[int, tuple[np.random.Generator, int]] = {}
        self._tables = tables
        self._seeded = False

    def reseed(self, seeds: Seeds, rows: Array) -> None:
        """Give these tables the seeds of a `reset`."""
        if isinstance(seeds, Sequence | np.ndarray) and not isinstance(seeds, str):
            if len(seeds) != len(self._tables):
                raise ValueError(f"expected {len(self._tables)} seeds, one for each table, not {len(seeds)}")
            seeds = dict(enumerate(seeds))
        values: Any
        if isinstance(seeds, Mapping):
            rows = np.array([row for row in rows.tolist() if seeds.get(row) is not None], np.int64)
            values = [table_seed(seeds[row]) for row in rows.tolist()]
        elif seeds is None:
            rows, values = rows[:0], ()
        else:
            values = (table_seed(seeds) + rows) & MAX_SEED
        self.seed_once()
        seed_tables(self._tables, values, rows=rows)
        if self.generators:
            for row in rows.tolist():
                self.generators.pop(row, None)

    def seed_once(self, seed: int | None = None) -> None:
        """Give the tables their first seeds, unless they have them."""
        if not self._seeded:
            self._seeded = True
            seed_tables(self._tables, (table_seed(seed) + np.arange(len(self._tables))) & MAX_SEED)

    def generator(self, row: int) -> tuple[np.random.Generator, int]:
        """A table's `np_random` and `np_random_seed`."""
        if row not in self.generators:
            self.seed_once()
            seed = int(self._tables["seed"][row])
            self.generators[row] = np.random.default_rng(seed), seed
        return self.generators[row]

    def draw_from_generators(self, rows: Array) -> None:
        """A table whose `np_random` was assigned draws a seed from it for every episode."""
        for row in self.generators.keys() & rows.tolist() if self.generators else ():
            generator, seed = self.generators[row]
            if seed == ASSIGNED:
                seed_tables(self._tables, generator.integers(MAX_SEED), rows=row)

    def state_dict(self, objects: bool) -> dict[str, Any]:
        generators = {str(row): copy.deepcopy(each) for row, each in self.generators.items() if objects}
        return {"seeded": self._seeded, "generators": generators}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """A generator that was assigned here stays, unless the state has one for its table."""
        self._seeded = state["seeded"]
        assigned = {row: (generator, seed) for row, (generator, seed) in self.generators.items() if seed == ASSIGNED}
        self.generators = assigned | {int(row): copy.deepcopy(each) for row, each in state["generators"].items()}
