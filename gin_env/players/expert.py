"""`expert`: a patient player that looks one draw ahead and mostly waits for gin."""

from gin_env.cards import bit, lowest_card
from gin_env.jit import Record, count, kernel, stack_record, struct
from gin_env.legality import throwable, unseen
from gin_env.melds import best_discards, completing, loose_cards
from gin_env.moves import DISCARD, KNOCK
from gin_env.outlook import candidate_index, look_ahead, new_outlook
from gin_env.players.style import any_card, wants_knock
from gin_env.reading import near, runs_through, sets_through

_BEST_DRAWS = 6
_new_draws = stack_record(struct(left=("i8", _BEST_DRAWS)))


@kernel
def _mean_of_best_draws(outlook: Record, index: int) -> float:
    """The mean deadwood after the half-dozen luckiest draws."""
    left = _new_draws().left
    value = 1
    for place in range(_BEST_DRAWS):
        while value < 10 and outlook.plain_count[value] <= place:
            value += 1
        left[place] = min(outlook.deadwood[index], outlook.core_deadwood[index] + value)
    for out in range(count(outlook.outs)):
        deadwood = int(outlook.deadwood_after[out, index])
        for place in range(_BEST_DRAWS):
            left[place], deadwood = min(left[place], deadwood), max(left[place], deadwood)
    total = 0
    for place in range(_BEST_DRAWS):
        total += left[place]
    return total / _BEST_DRAWS


@kernel
def _danger(board: Record, me: Record, card: int) -> int:
    """The melds that the opponent could make with a card; those with cards it is known to hold count more."""
    other = 1 - me.index
    known, spurned = board.known[other], board.thrown[other] | board.declined[other]
    possible = unseen(board, me) & ~near(spurned & near(card)) | known
    melds = sets_through(card, possible) + runs_through(card, possible)
    return melds + (2 if card & near(known) else 0) + (6 if card & completing(known) else 0)


@kernel
def discard_cost(style: Record, board: Record, me: Record, outlook: Record, card: int) -> float:
    """Deadwood now and after a lucky draw, the latter counting for less each turn, plus the danger."""
    index = candidate_index(me.hand, card)
    future = max(style.patience - style.fade * (board.turns // 2), 0.0)
    gin_outs = 0
    for out in range(count(outlook.outs)):
        gin_outs += outlook.deadwood_after[out, index] == 0
    deadwood = (1 - future) * outlook.deadwood[index] + future * _mean_of_best_draws(outlook, index)
    return deadwood - style.out_worth * gin_outs + style.danger * _danger(board, me, card)


@kernel
def expert_takes(board: Record, me: Record) -> bool:
    """Take the upcard when it melds and leaves fewer cards loose."""
    upcard = bit(board.upcard)
    if not completing(me.hand) & upcard:
        return False
    loose = loose_cards(me.hand | upcard)
    return not loose & upcard and count(loose) <= count(loose_cards(me.hand))


@kernel
def expert_throw(style: Record, board: Record, me: Record) -> int:
    cards = throwable(board, me)
    deadwood, best = best_discards(me.hand, cards)
    if wants_knock(style, board, deadwood):
        return KNOCK + any_card(style, board, me, best)
    outlook = new_outlook()
    look_ahead(me.hand, unseen(board, me), outlook)
    least = 1e9
    while cards:
        card = cards & -cards
        cards ^= card
        cost = discard_cost(style, board, me, outlook, card)
        if cost < least:
            best, least = card, cost
    return DISCARD + lowest_card(best)
