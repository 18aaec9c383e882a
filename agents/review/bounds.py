"""What the rules alone say about a move's points. A network's estimate is kept within these bounds."""

from typing import NamedTuple

import numpy as np

from agents.review.results import MOST
from gin_env.cards import bit
from gin_env.compiled.jit import Array, Struct, each_bit, inlined, kernel
from gin_env.engine.melds import least_deadwood
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD


class Bounds(NamedTuple):
    """For each move, in undoubled net points."""

    least: Array
    """What the mover can then make sure of."""
    most: Array
    is_gin: Array
    """Whether it is gin or big gin. Its points are then `least` and the opponent's deadwood, whatever it throws."""


def bounds_of(tables: Array, places: Array, actions: Array) -> Bounds:
    """For each legal action of the mover, at the table with the same index in `places`."""
    bounds = Bounds(np.full(len(actions), -MOST), np.full(len(actions), MOST), np.zeros(len(actions), np.bool_))
    _narrow(tables, places, actions, *bounds)
    return bounds


@inlined
def _makes_gin(hand: int, card: int) -> bool:
    """Whether it does once this card is taken and another is thrown."""
    found = False
    for thrown in each_bit(hand):
        found |= least_deadwood(hand ^ thrown | card) == 0
    return found


@inlined
def _is_last_turn(board: Struct, action: int) -> bool:
    """Whether this turn's discard ends the deal in a wash."""
    stock = board.stock_size - (action == STOCK)
    return action != PASS and (stock <= board.rules.wall or board.turns + 1 == board.rules.max_turns)


@kernel
def _narrow(tables: Array, places: Array, actions: Array, least: Array, most: Array, is_gin: Array) -> None:
    for i in range(len(actions)):
        table, action = tables[places[i]], actions[i]
        board = table.board
        hand = table.seats[board.to_move].hand
        if action == BIG_GIN:
            least[i], is_gin[i] = board.rules.big_gin_bonus, True
        elif KNOCK <= action < STOCK:
            deadwood = least_deadwood(hand ^ bit(action - KNOCK))
            least[i] = -deadwood - board.rules.undercut_bonus if deadwood else board.rules.gin_bonus
            is_gin[i] = deadwood == 0
        elif action == UPCARD and _makes_gin(hand, bit(board.upcard)):
            least[i] = board.rules.gin_bonus
        elif _is_last_turn(board, action):
            least[i] = 0
            if action < KNOCK:
                most[i] = 0
