"""`heuristic`: the usual advice to beginners."""

from gin_env.analysis.discard_risk import near
from gin_env.cards import bit, points
from gin_env.compiled.jit import Struct, count, each_bit, kernel
from gin_env.engine.legality import throwable, unseen
from gin_env.engine.melds import best_discards, completing, least_deadwood, loose_cards
from gin_env.moves import DISCARD, KNOCK
from gin_env.players.style import any_card, wants_knock


@kernel
def heuristic_takes(board: Struct, me: Struct) -> bool:
    """Take the upcard when it melds and lowers deadwood."""
    upcard = bit(board.upcard)
    if not completing(me.hand) & upcard or loose_cards(me.hand | upcard) & upcard:
        return False
    return best_discards(me.hand | upcard, me.hand)[0] < least_deadwood(me.hand)


@kernel
def heuristic_throw(style: Struct, board: Struct, me: Struct) -> int:
    """Throw the dearest loose card, less what it is worth as half of a meld and as a card to withhold."""
    allowed, loose = throwable(board, me), loose_cards(me.hand)
    cards = loose & allowed
    if not cards or points(loose) <= board.knock_limit + 10:
        deadwood, best = best_discards(me.hand, allowed)
        if wants_knock(style, board, deadwood):
            return KNOCK + any_card(style, board, me, best)
        cards = cards or best
    live, wanted = unseen(board, me), near(board.known[1 - me.index])
    best, most = 0, -1e9
    for card in each_bit(cards):
        outs_kept = count(completing(loose & ~card) & live)
        gain = points(card) + style.out_worth * outs_kept - (style.hold if card & wanted else 0.0)
        if gain > most:
            best, most = card, gain
        elif gain == most:
            best |= card
    return DISCARD + any_card(style, board, me, best)
