"""What the opponent has shown, as the small whole numbers that `gin_env.hand_models.network` reads."""

import itertools

from gin_env.cards import DECK, bit, top_value
from gin_env.compiled.jit import Array, Struct, each_place, inlined, kernel, stack_struct, struct, trailing_zeros
from gin_env.engine.legality import unseen
from gin_env.engine.melds import in_runs, in_sets
from gin_env.engine.state import ACTION, MOVER, SHOWN
from gin_env.moves import STOCK, UPCARD

# A card's state. The last three are each the first of several.
OFF_DECK, UNSEEN, OWN, OWN_SHOWN, OWN_FROM_OPPONENT, ON_PILE, KNOWN_MELDED = range(7)
KNOWN = 7  # + 1 if it could be in a set, + 2 if it could be in a run
DECLINED = 11  # + 1 if that was three turns ago or more
THROWN = 13  # + `_AGES` of how many turns ago
STATES = 18
_AGES = (0, 1, 2, 2, 3, 3, 3, 4)

# A fact is a number in one of these ranges. Turns are the opponent's own, and values count from 0.
_TURNS, _RECENT = 16, 3
_THREW, _THREW_LATELY, _TOOK, _CHEAPEST, _STOCK, _RULES, FACTS = itertools.accumulate(
    (_TURNS * 10, _RECENT * 10, _TURNS * 10, _TURNS * 11, 33, 22), initial=0
)
MOST_FACTS = 2 * _TURNS + _RECENT + 3

EVIDENCE = struct(states=("u1", 64), facts=("i2", MOST_FACTS), fact_count="i2")
"""`states` is by the place of a card's bit."""
new_evidence = stack_struct(EVIDENCE)


@inlined
def _set_state(states: Array, cards: int, state: int) -> None:
    for place in each_place(cards):
        states[place] = state


@inlined
def _note(evidence: Struct, fact: int) -> None:
    evidence.facts[evidence.fact_count] = fact
    evidence.fact_count += 1


@inlined
def _read_moves(board: Struct, other: int, evidence: Struct) -> None:
    """Note the opponent's latest turns, and mark what it threw and declined."""
    turns = (board.turns + (board.to_move != other)) // 2
    age, cheapest, thrown = 0, 10, 0
    for row in range(board.move_count - 1, -1, -1):
        action, theirs = board.log[row, ACTION], board.log[row, MOVER] == other
        if not (action < STOCK or action == UPCARD):
            continue
        card = bit(board.log[row, SHOWN])
        value, turn = top_value(card) - 1, min(turns - age, _TURNS - 1)
        if not theirs:
            if age < _RECENT and card & board.declined[other] & ~board.thrown[other]:
                evidence.states[trailing_zeros(card)] = DECLINED
        elif action == UPCARD:
            if age < _TURNS:
                _note(evidence, _TOOK + turn * 10 + value)
        else:
            if not card & thrown:
                evidence.states[trailing_zeros(card)] = THROWN + _AGES[min(age, len(_AGES) - 1)]
            if age < _TURNS:
                _note(evidence, _THREW + turn * 10 + value)
            if age < _RECENT:
                _note(evidence, _THREW_LATELY + age * 10 + value)
            age, cheapest, thrown = age + 1, min(cheapest, value), thrown | card
    _note(evidence, _CHEAPEST + min(turns, _TURNS - 1) * 11 + cheapest)


@kernel
def gather_evidence(board: Struct, me: Struct, evidence: Struct) -> None:
    other, states = 1 - me.index, evidence.states
    known, hidden = board.known[other], unseen(board, me)
    for place in range(64):
        states[place] = (DECK >> place & 1) * ON_PILE + (hidden >> place & 1) * (UNSEEN - ON_PILE)
    _set_state(states, board.declined[other], DECLINED + 1)
    evidence.fact_count = 0
    _read_moves(board, other, evidence)
    _note(evidence, _STOCK + board.stock_size)
    _note(evidence, _RULES + 11 * board.rules.layoffs + board.knock_limit)

    _set_state(states, me.hand, OWN)
    _set_state(states, board.known[me.index], OWN_SHOWN)
    _set_state(states, me.hand & board.thrown[other], OWN_FROM_OPPONENT)
    sets, runs, melded = in_sets(hidden | known), in_runs(hidden | known), in_sets(known) | in_runs(known)
    for place in each_place(known):
        states[place] = KNOWN_MELDED if melded >> place & 1 else KNOWN + (sets >> place & 1) + 2 * (runs >> place & 1)
