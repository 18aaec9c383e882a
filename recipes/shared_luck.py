"""Letting copies of one position draw the same stock card in the same turn, so that they share more of their luck."""

import numpy as np

from gin_env.cards import DECK_SIZE
from gin_env.compiled.jit import Array


def bury_top_cards(tables: Array, rows: Array) -> None:
    """Send the top of each stock to its bottom. Call this whenever the upcard is taken.

    No seat knows the stock's order, so no expectation changes.
    """
    places, top = np.arange(DECK_SIZE), DECK_SIZE - tables["board"]["stock_size"][rows, None].astype(np.int64)
    sources = np.where(places == DECK_SIZE - 1, top, places + (places >= top))
    tables["deck"][rows] = np.take_along_axis(tables["deck"][rows], sources, 1)
