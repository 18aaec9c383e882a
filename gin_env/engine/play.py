"""Dealing and playing. These kernels trust their input: `legality` says what may be played."""

from gin_env.cards import NO_CARD, RANKS, SPADES, bit, points
from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.compiled.rng import mix, shuffle
from gin_env.engine.scoring import add_deal, settle
from gin_env.engine.state import (
    ACTION,
    BY_WASH,
    DRAW,
    FROM_STOCK,
    MOVER,
    OFFER,
    OFFERED,
    OVER,
    SHOWN,
    THROW,
    UNSET,
    deck_size,
    stock_top,
)
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD

_SUIT_SIZE = len(RANKS)


@kernel
def episode_key(table: Struct) -> int:
    return mix(mix(0, table.seed), table.episode.number)


@kernel
def shuffle_deck(table: Struct) -> None:
    """The deck depends on the seed, the episode and the deal's number, never on what was played."""
    board, ranks = table.board, table.board.rules.ranks
    for suit in range(board.rules.suits):
        for rank in range(ranks):
            table.deck[suit * ranks + rank] = suit * _SUIT_SIZE + rank
    shuffle(table.deck, deck_size(board), mix(episode_key(table), board.deal_index))


@inlined
def _add_to_pile(board: Struct, card: int) -> None:
    board.pile_order[board.pile_size] = card
    board.pile_size += 1
    board.pile |= bit(card)
    board.upcard = card


@kernel
def start_deal(table: Struct, first: int) -> None:
    """Deal `table.deck`."""
    board, rules = table.board, table.board.rules
    for seat in range(2):
        hand, start = 0, 0 if seat == first else rules.hand_size
        for place in range(start, start + rules.hand_size):
            hand |= bit(table.deck[place])
        table.seats[seat].hand = hand
        board.known[seat] = board.thrown[seat] = board.declined[seat] = 0
    board.first = board.to_move = first
    board.pile = board.pile_size = board.turns = board.move_count = 0
    board.upcard = board.turned = board.just_taken = NO_CARD
    board.stock_size = deck_size(board) - 2 * rules.hand_size
    board.phase = OFFER if rules.opening == OFFERED else DRAW
    board.knock_limit, board.multiplier = rules.knock_limit, 1
    if rules.opening != FROM_STOCK:
        board.turned = table.deck[stock_top(board)]
        board.stock_size -= 1
        _add_to_pile(board, board.turned)
        turned = bit(board.turned)
        if rules.knock_limit == UNSET:
            board.knock_limit = points(turned) if points(turned) > 1 else 0
        if rules.spades_double and turned & SPADES:
            board.multiplier = 2


@inlined
def _decline(board: Struct, seat: int) -> None:
    if board.upcard != NO_CARD:
        board.declined[seat] |= bit(board.upcard)


@inlined
def _pass(board: Struct, seat: int) -> None:
    _decline(board, seat)
    board.to_move = 1 - seat
    if seat != board.first:
        board.phase = DRAW


@inlined
def _take_upcard(board: Struct, seat: int) -> int:
    card = board.just_taken = board.upcard
    board.pile ^= bit(card)
    board.known[seat] |= bit(card)
    board.pile_size -= 1
    board.upcard = board.pile_order[board.pile_size - 1] if board.pile_size else NO_CARD
    return card


@inlined
def _draw_stock(table: Struct, seat: int) -> int:
    _decline(table.board, seat)
    card = table.deck[stock_top(table.board)]
    table.board.stock_size -= 1
    return card


@inlined
def runs_out(rules: Struct, stock_size: int, turns: int) -> bool:
    """Whether a discard that leaves this stock, after so many turns, ends the deal in a wash."""
    return stock_size <= rules.wall or turns == rules.max_turns


@inlined
def _throw(board: Struct, me: Struct, card: int, knocks: bool) -> None:
    me.hand ^= bit(card)
    board.known[me.index] &= ~bit(card)
    board.thrown[me.index] |= bit(card)
    _add_to_pile(board, card)
    board.just_taken = NO_CARD
    board.turns += 1
    board.to_move = 1 - me.index
    board.phase = OVER if knocks or runs_out(board.rules, board.stock_size, board.turns) else DRAW


@kernel
def play(table: Struct, action: int) -> None:
    """Make a legal move, and settle the deal if it ends."""
    board = table.board
    seat, row, shown = board.to_move, board.move_count, NO_CARD
    me = table.seats[seat]
    if action < STOCK:
        shown = action - KNOCK if action >= KNOCK else action
        _throw(board, me, shown, action >= KNOCK)
    elif action == PASS:
        _pass(board, seat)
    elif action == BIG_GIN:
        board.phase = OVER
    else:
        if action == UPCARD:
            me.draws[row] = shown = _take_upcard(board, seat)
        else:
            me.draws[row] = _draw_stock(table, seat)
        me.hand |= bit(me.draws[row])
        board.phase = THROW
    board.log[row, MOVER], board.log[row, ACTION], board.log[row, SHOWN] = seat, action, shown
    board.move_count += 1
    if board.phase == OVER:
        settle(table)


@kernel
def next_deal(table: Struct, shuffled: bool) -> None:
    """Go on with a match, from a new shuffle or else from the deck that the caller has put in place."""
    board = table.board
    stays = table.result.outcome == BY_WASH and board.rules.target != UNSET
    board.deal_index += 1
    if shuffled:
        shuffle_deck(table)
    start_deal(table, board.first if stays else 1 - board.first)


# Entry points for Python, which passes an array of one table several times faster than a record.


@kernel
def begin(tables: Array, first: int, shuffled: bool) -> None:
    if shuffled:
        shuffle_deck(tables[0])
    start_deal(tables[0], first)


@kernel
def play_move(tables: Array, action: int) -> bool:
    """Play, and say whether the deal is over."""
    play(tables[0], action)
    return tables[0].board.phase == OVER


@kernel
def close_deal(tables: Array, shuffled: bool) -> None:
    """Score the finished deal, and start the next if the match goes on."""
    add_deal(tables[0])
    if not tables[0].finished:
        next_deal(tables[0], shuffled)
