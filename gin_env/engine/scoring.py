"""What a deal pays, and how deals add up to a match."""

import numpy as np

from gin_env.cards import NO_CARD, VALUES, points
from gin_env.compiled.jit import Array, Struct, count, kernel, shared
from gin_env.engine.melds import defend, lay_down
from gin_env.engine.state import (
    ACTION,
    BY_BIG_GIN,
    BY_GIN,
    BY_KNOCK,
    BY_UNDERCUT,
    BY_WASH,
    MAX_DEALS_TO_TARGET,
    MOVER,
    UNSET,
    in_play,
)
from gin_env.moves import KNOCK
from gin_env.rules import Rules


@shared
def showdown(board: Struct, knocker: int, hand: int, other_hand: int, result: Struct) -> None:
    """Score a knock with `hand`, which for a big gin still has the card just drawn."""
    rules, defender = board.rules, 1 - knocker
    sets, runs = lay_down(hand, board.pile | ~in_play(board))
    deadwood = points(hand & ~(sets | runs))
    lays_off = rules.layoffs and deadwood > 0
    other_sets, other_runs, layoffs = defend(other_hand, sets if lays_off else 0, runs if lays_off else 0)
    other_deadwood = points(other_hand & ~(other_sets | other_runs | layoffs))

    if count(hand) > rules.hand_size:
        outcome, winner, bonus = BY_BIG_GIN, knocker, rules.big_gin_bonus
    elif deadwood == 0:
        outcome, winner, bonus = BY_GIN, knocker, rules.gin_bonus
    elif other_deadwood <= deadwood:
        outcome, winner, bonus = BY_UNDERCUT, defender, rules.undercut_bonus
    else:
        outcome, winner, bonus = BY_KNOCK, knocker, 0

    result.outcome, result.knocker, result.bonus, result.layoffs = outcome, knocker, bonus, layoffs
    result.points[winner] = (abs(other_deadwood - deadwood) + bonus) * board.multiplier
    result.points[1 - winner] = 0
    result.sets[knocker], result.runs[knocker], result.deadwood[knocker] = sets, runs, deadwood
    result.sets[defender], result.runs[defender] = other_sets, other_runs
    result.deadwood[defender] = other_deadwood


@kernel
def settle(table: Struct) -> None:
    """Fill in the result of the deal that the last move ended."""
    board, result = table.board, table.result
    last = board.log[board.move_count - 1]
    if last[ACTION] >= KNOCK:
        # Numba's `int` keeps the log's int8, and would compile `showdown` again for that type.
        knocker = int(np.int64(last[MOVER]))
        showdown(board, knocker, table.seats[knocker].hand, table.seats[1 - knocker].hand, result)
        return
    result.outcome, result.knocker, result.bonus, result.layoffs = BY_WASH, NO_CARD, 0, 0
    for seat in range(2):
        hand = table.seats[seat].hand
        sets, runs, _ = defend(hand, 0, 0)
        result.sets[seat], result.runs[seat] = sets, runs
        result.points[seat], result.deadwood[seat] = 0, points(hand & ~(sets | runs))


@kernel
def match_bonuses(board: Struct, seat: int) -> tuple[int, int]:
    """A seat's (game bonus, box bonuses) when the match ends."""
    rules, game = board.rules, 0
    if rules.target != UNSET and board.scores[seat] >= rules.target:
        game = rules.game_bonus * (2 if rules.shutout_doubles and board.deals_won[1 - seat] == 0 else 1)
    return game, rules.box_bonus * board.deals_won[seat]


@kernel
def add_deal(table: Struct) -> None:
    """Add `table.result` to the scores, and finish the match if that was its last deal."""
    board, rules = table.board, table.board.rules
    for seat in range(2):
        board.scores[seat] += table.result.points[seat]
        board.deals_won[seat] += table.result.points[seat] > 0
        table.totals[seat] = board.scores[seat]
    played = board.deal_index + 1
    if not table.episode.whole_match:
        table.finished = True
        return
    if rules.target == UNSET:
        table.finished = played == rules.deals
    else:
        table.finished = max(board.scores[0], board.scores[1]) >= rules.target or played == MAX_DEALS_TO_TARGET
    if table.finished:
        for seat in range(2):
            game, boxes = match_bonuses(board, seat)
            table.totals[seat] += game + boxes


@kernel
def add_points(tables: Array, deal_index: int, first: int, second: int) -> None:
    """Score a deal that was played elsewhere."""
    table = tables[0]
    table.board.deal_index = deal_index
    table.result.points[0], table.result.points[1] = first, second
    add_deal(table)


@kernel
def bonuses_of(tables: Array, seat: int) -> tuple[int, int]:
    return match_bonuses(tables[0].board, seat) if tables[0].finished else (0, 0)


def largest_bonus(rules: Rules) -> int:
    """The largest bonus that one deal can pay, before any doubling."""
    return max(rules.gin_bonus, rules.undercut_bonus, rules.big_gin_bonus or 0)


def most_points(rules: Rules, whole_match: bool) -> int:
    """An upper bound on what one seat can score in a deal, or in a match with its bonuses."""
    dearest_hand = sorted(VALUES[card] for card in rules.cards)[-rules.hand_size :]
    deal = (sum(dearest_hand) + largest_bonus(rules)) * (2 if rules.spades_double else 1)
    if not whole_match:
        return deal
    if rules.target is None:
        return (rules.deals or 0) * (deal + rules.box_bonus)
    boxes = min(rules.target, MAX_DEALS_TO_TARGET)
    return rules.target + deal + boxes * rules.box_bonus + 2 * rules.game_bonus
