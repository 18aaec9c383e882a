"""What the rules alone say about a move's points. A network's estimate is kept within these bounds."""

from typing import NamedTuple

import numpy as np

from gin_env.cards import TOP_VALUE, bit, top_value, worth_at_most
from gin_env.compiled.jit import Array, Struct, inlined, kernel, lowest_bit
from gin_env.engine.hidden_cards import hidden_in_hand
from gin_env.engine.legality import allows_knock, unseen
from gin_env.engine.melds import best_discards, least_deadwood
from gin_env.engine.play import runs_out
from gin_env.engine.scoring import largest_bonus
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD, WAYS_OUT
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
    opens_way_out: Array
    """Whether it takes an upcard that makes gin, or that allows a knock where the hand alone did not.

    A hand that can knock already can do so after either draw, so a bound on the upcard alone would favour it.
    """


def bounds_of(rules: Rules, tables: Array, places: Array, actions: Array) -> Bounds:
    """For each legal action of the mover, at the table with the same index in `places`."""
    moves, most = len(actions), rules.hand_size * TOP_VALUE + largest_bonus(rules)
    bounds = Bounds(
        least=np.full(moves, -most),
        most=np.full(moves, most),
        is_gin=np.zeros(moves, np.bool_),
        ensures_gin=np.zeros(moves, np.bool_),
        opens_way_out=np.zeros(moves, np.bool_),
    )
    _narrow(tables, places, actions, bounds)
    return bounds


def below_gin(figures: Array, bounds: Bounds, places: Array, slack: Array) -> Array:
    """Cap each move that passes up a gin at that gin's figure plus its table's `slack`. NaN means no cap."""
    caps = _of_best_gin(figures, bounds, places, len(slack)) + slack
    caps = np.nextafter(caps, -np.inf)  # So that the gin wins a tie.
    return np.where(bounds.ensures_gin, figures, np.fmin(figures, caps[places]))


def gin_bonuses(bounds: Bounds, places: Array, tables: int) -> Array:
    """For each table, the bonus of its best gin, or NaN if it has none."""
    return _of_best_gin(bounds.least, bounds, places, tables)


def gain_by_waiting(rules: Rules, bonuses: Array) -> Array:
    """For gins with these bonuses, the most that passing one up gains on average: what big gin would add.

    A strong opponent's deadwood tends to fall. Waiting for an undercut loses in playouts, even at a bonus of 100.
    """
    return max(rules.gin_bonus, rules.big_gin_bonus or 0) - bonuses


def _of_best_gin(figures: Array, bounds: Bounds, places: Array, tables: int) -> Array:
    """For each table, the highest figure of a move that ensures gin, or NaN if there is none."""
    best = np.full(tables, np.nan)
    np.fmax.at(best, places[bounds.ensures_gin], figures[bounds.ensures_gin])
    return best


@inlined
def _most_deadwood(board: Struct, me: Struct) -> int:
    """An upper bound on the opponent's deadwood: that of its known cards, plus the highest unseen cards."""
    cards, most = unseen(board, me), least_deadwood(board.known[1 - me.index])
    for _ in range(hidden_in_hand(board, me)):
        value = top_value(cards)
        cards ^= lowest_bit(cards & ~worth_at_most(value - 1))
        most += value
    return most


@inlined
def _going_out(board: Struct, me: Struct, action: int) -> tuple[int, int, bool]:
    """The least and the most that a knock, gin or big gin can pay, and whether it is one of the last two."""
    rules, their_most = board.rules, _most_deadwood(board, me)
    if action == BIG_GIN:
        return rules.big_gin_bonus, rules.big_gin_bonus + their_most, True
    own = least_deadwood(me.hand ^ bit(action - KNOCK))
    if own == 0:
        return rules.gin_bonus, rules.gin_bonus + their_most, True
    most = their_most - own
    if most <= 0:  # An undercut is certain.
        most -= rules.undercut_bonus
    return -own - rules.undercut_bonus, most, False


@inlined
def _is_last_turn(board: Struct, action: int) -> bool:
    """Whether this turn's discard ends the deal in a wash."""
    stock_size = board.stock_size - (action == STOCK)
    return action != PASS and runs_out(board.rules, stock_size, board.turns + 1)


@kernel
def _narrow(tables: Array, places: Array, actions: Array, bounds: Bounds) -> None:
    for i in range(len(actions)):
        table, action = tables[places[i]], actions[i]
        board = table.board
        me = table.seats[board.to_move]
        if WAYS_OUT[action]:
            bounds.least[i], bounds.most[i], bounds.is_gin[i] = _going_out(board, me, action)
            bounds.ensures_gin[i] = bounds.is_gin[i]
        elif _is_last_turn(board, action):
            bounds.least[i] = 0
            if action < KNOCK:
                bounds.most[i] = 0
        if action == UPCARD:
            deadwood, _ = best_discards(me.hand | bit(board.upcard), me.hand)
            if deadwood == 0:
                bounds.least[i] = board.rules.gin_bonus
                bounds.ensures_gin[i] = bounds.opens_way_out[i] = True
            elif not allows_knock(board, least_deadwood(me.hand)):
                bounds.opens_way_out[i] = allows_knock(board, deadwood)
