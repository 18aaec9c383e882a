"""Your own encoding, written twice: as a Python function of a view, and as a kernel for speed.

Either is handed only what its seat knows, so it cannot leak a hidden card.
"""

import sys

import numpy as np
from sb3_contrib import MaskablePPO

import gin_env
from gin_env.cards import DECK_SIZE, NO_CARD, bit, parse_cards
from gin_env.compiled.jit import Array, Struct
from gin_env.encodings import Field, kernel, register_encoding, starts, write_plane
from gin_env.sb3 import GinVecEnv

FIELDS = [Field(name, (4, 13)) for name in ("hand", "upcard", "buried", "opponent_known")]  # Suit by rank.
HAND, UPCARD, BURIED, KNOWN = starts(FIELDS)


def grids(view: gin_env.View) -> Array:
    values = np.zeros((len(FIELDS), DECK_SIZE), np.float32)
    for grid, cards in zip(values, (view.hand, view.pile[-1:], view.pile[:-1], view.opponent_known), strict=True):
        grid[parse_cards(cards)] = 1
    return values


@kernel
def fast_grids(board: Struct, me: Struct, out: Array) -> None:
    upcard = 0 if board.upcard == NO_CARD else bit(board.upcard)
    write_plane(me.hand, out[HAND:])
    write_plane(upcard, out[UPCARD:])
    write_plane(board.pile & ~upcard, out[BURIED:])
    write_plane(board.known[1 - me.index], out[KNOWN:])


register_encoding("grids", FIELDS, grids)
register_encoding("fast-grids", FIELDS, fast_grids)


def main(steps: int = 100_000) -> None:
    env = GinVecEnv(8, seed=0, opponent="random", observation="fast-grids")
    MaskablePPO("MlpPolicy", env, n_steps=64, seed=0, verbose=1).learn(steps)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
