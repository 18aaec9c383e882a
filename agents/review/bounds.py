"""What the rules alone say about a move's points. A network's estimate is kept within these bounds."""

from typing import NamedTuple

import numpy as np

from agents.review.results import MOST
from gin_env.cards import bit
from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.engine.melds import best_discards, least_deadwood
from gin_env.engine.play import runs_out
from gin_env.engine.scoring import largest_bonus
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD
from gin_env.rules import Rules


class Bounds(NamedTuple):
    """For each move, in undoubled net points."""

    least: Array
    """What the mover can then make sure of."""
    most: Array
    is_gin: Array
    """Whether it is gin or big gin. It then scores `least` plus the opponent's deadwood, whatever it throws."""
    ensures_gin: Array
    """Whether it is either of those, or takes an upcard that makes gin."""


def bounds_of(tables: Array, places: Array, actions: Array) -> Bounds:
    """For each legal action of the mover, at the table with the same index in `places`."""
    moves = len(actions)
    bounds = Bounds(
        least=np.full(moves, -MOST),
        most=np.full(moves, MOST),
        is_gin=np.zeros(moves, np.bool_),
        ensures_gin=np.zeros(moves, np.bool_),
    )
    _narrow(tables, places, actions, *bounds)
    return bounds


def below_gin(figures: Array, bounds: Bounds, places: Array, slack: Array) -> Array:
    """Cap each move that passes up a gin at that gin's figure plus its table's `slack`. NaN means no cap."""
    caps = _of_best_gin(figures, bounds, places, len(slack)) + slack
    caps = np.nextafter(caps, -np.inf)  # So that the gin wins a tie.
    return np.where(bounds.ensures_gin, figures, np.fmin(figures, caps[places]))


def bonus_to_wait_for(rules: Rules, bounds: Bounds, places: Array, tables: int) -> Array:
    """For each table, by how much the largest bonus exceeds that of its gin, or NaN if it has none.

    Passing up the gin gains no more than that, since a strong opponent's deadwood tends to fall.
    """
    return largest_bonus(rules) - _of_best_gin(bounds.least, bounds, places, tables)


def _of_best_gin(figures: Array, bounds: Bounds, places: Array, tables: int) -> Array:
    """For each table, the highest figure of a move that ensures gin, or NaN if there is none."""
    best = np.full(tables, np.nan)
    np.fmax.at(best, places[bounds.ensures_gin], figures[bounds.ensures_gin])
    return best


@inlined
def _upcard_makes_gin(board: Struct, hand: int) -> bool:
    deadwood, _ = best_discards(hand | bit(board.upcard), hand)
    return deadwood == 0


@inlined
def _is_last_turn(board: Struct, action: int) -> bool:
    """Whether this turn's discard ends the deal in a wash."""
    stock_size = board.stock_size - (action == STOCK)
    return action != PASS and runs_out(board.rules, stock_size, board.turns + 1)


@kernel
def _narrow(
    tables: Array, places: Array, actions: Array, least: Array, most: Array, is_gin: Array, ensures_gin: Array
) -> None:
    for i in range(len(actions)):
        table, action = tables[places[i]], actions[i]
        board = table.board
        hand = table.seats[board.to_move].hand
        if action == BIG_GIN:
            least[i], is_gin[i] = board.rules.big_gin_bonus, True
        elif KNOCK <= action < STOCK:
            deadwood = least_deadwood(hand ^ bit(action - KNOCK))
            is_gin[i] = deadwood == 0
            least[i] = board.rules.gin_bonus if is_gin[i] else -(deadwood + board.rules.undercut_bonus)
        elif action == UPCARD and _upcard_makes_gin(board, hand):
            least[i], ensures_gin[i] = board.rules.gin_bonus, True
        elif _is_last_turn(board, action):
            least[i] = 0
            if action < KNOCK:
                most[i] = 0
        ensures_gin[i] |= is_gin[i]
