"""What the cards that the opponent took from the pile say about its hand.

Many pickups can mean melds, a hoard of low cards or aimless play, and a knock pays very differently against each.
"""

import numpy as np

from gin_env.cards import beside, bit, points
from gin_env.compiled.jit import Array, Struct, count, inlined, kernel
from gin_env.encodings.layout import slots
from gin_env.engine.legality import unseen
from gin_env.engine.melds import in_runs, in_sets, loose_cards, paired_ranks
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.moves import KNOCK, UPCARD

PICKUPS = (
    "melded",  # how many of its known cards make melds by themselves
    "loose",  # how many do not
    "loose_points",  # the deadwood of those
    "lone_points",  # the part of that in cards that are not even two of a meld with another known card
    "dead_points",  # the points in known cards that can be in no meld, whatever else it holds
    "taken",  # how often it took the upcard
    "given_back",  # how many of those cards it has discarded since
)
_pickup_slots = slots(PICKUPS)
_MOST_GIVEN_BACK = 6


def pickups_of(tables: Array, rows: Array) -> Array:
    """A row of `PICKUPS` for the mover at each of these tables."""
    out = np.empty((len(rows), len(PICKUPS)), np.float32)
    _write(tables, rows, out)
    return out


@inlined
def _taken_and_given_back(board: Struct, seat: int) -> tuple[int, int]:
    cards = taken = given_back = 0
    for row in range(board.move_count):
        move = board.log[row]
        if move[MOVER] == seat and move[ACTION] == UPCARD:
            cards |= bit(move[SHOWN])
            taken += 1
        elif move[MOVER] == seat and move[ACTION] < KNOCK and cards & bit(move[SHOWN]):
            given_back += 1
    return taken, given_back


@kernel
def _write(tables: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        table, shown = tables[rows[i]], _pickup_slots(out[i])
        board = table.board
        known = board.known[1 - board.to_move]
        loose, possible = loose_cards(known), known | unseen(board, table.seats[board.to_move])
        shown.melded = count(known ^ loose) / 3
        shown.loose = count(loose) / 3
        shown.loose_points = points(loose) / 20
        shown.lone_points = points(loose & ~(paired_ranks(known) | beside(known, 1) | beside(known, 2))) / 20
        shown.dead_points = points(known & ~(in_sets(possible) | in_runs(possible))) / 10

        taken, given_back = _taken_and_given_back(board, 1 - board.to_move)
        shown.taken = taken / (board.turns / 2 + 3)  # A share of its turns, of which the first few say little.
        shown.given_back = min(given_back, _MOST_GIVEN_BACK) / 3
