"""`random`: every legal action is equally likely."""

from gin_env.cards import nth_card
from gin_env.compiled.jit import Struct, count, kernel
from gin_env.compiled.rng import below
from gin_env.engine.hidden_cards import view_key
from gin_env.engine.legality import knockable, may_call, throwable
from gin_env.moves import ACTIONS, DISCARD, KNOCK, STOCK


@kernel
def random_move(seed: int, board: Struct, me: Struct) -> int:
    discards, knocks, calls = throwable(board, me), knockable(board, me), 0
    for action in range(STOCK, ACTIONS):
        calls |= may_call(board, me, action) << (action - STOCK)
    choice = below(view_key(seed, board, me), count(discards) + count(knocks) + count(calls))
    if choice < count(discards):
        return DISCARD + nth_card(discards, choice)
    choice -= count(discards)
    if choice < count(knocks):
        return KNOCK + nth_card(knocks, choice)
    return STOCK + nth_card(calls, choice - count(knocks))
