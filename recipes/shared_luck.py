"""Reordering the stocks of copies of one position, so that they share more of their luck, or less."""

import numpy as np

from gin_env.cards import DECK_SIZE
from gin_env.compiled.jit import Array


def bury_top_cards(tables: Array, rows: Array) -> None:
    """Send the top of each stock to its bottom. Call this whenever the upcard is taken.

    The copies then draw the same stock card in the same turn. No seat knows the stock's order, so no expectation
    changes.
    """
    places, top = np.arange(DECK_SIZE), DECK_SIZE - tables["board"]["stock_size"][rows, None].astype(np.int64)
    sources = np.where(places == DECK_SIZE - 1, top, places + (places >= top))
    tables["deck"][rows] = np.take_along_axis(tables["deck"][rows], sources, 1)


def shuffle_stocks(tables: Array, rng: np.random.Generator) -> None:
    """Give every table's stock a new order."""
    dealt = np.arange(DECK_SIZE) < DECK_SIZE - tables["board"]["stock_size"][:, None]
    keys = np.where(dealt, -1, rng.random(dealt.shape))
    tables["deck"] = np.take_along_axis(tables["deck"], keys.argsort(1, kind="stable"), 1)
