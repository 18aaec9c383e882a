"""`features-v1`: what throwing each of eleven candidate cards would mean.

The candidates are the hand in card order, with the upcard among them before a draw.
"""

from gin_env.analysis.discard_risk import runs_through, sets_through
from gin_env.analysis.next_draw import CANDIDATES, look_ahead, new_outlook, plain_draws_reaching, plain_draws_total
from gin_env.cards import DECK_SIZE, NO_CARD, beside, bit, lowest_card, points, same_rank, top_value
from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct
from gin_env.compiled.simd import WIDTH, at_most, load, store, where
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.common import DEAL, MATCH, clear, write_deal, write_match
from gin_env.encodings.layout import Field, named, starts
from gin_env.engine.legality import allows_knock, unseen
from gin_env.engine.melds import best_sets, completing, extending, loose_cards
from gin_env.engine.state import ACTION, MOVER, SHOWN, THROW
from gin_env.moves import STOCK

# For the hand left without the candidate:
_HAND_COLUMNS = (
    *("deadwood", "deadwood_excess", "loose", "fewest_loose", "highest_loose", "allows_knock", "gin"),
    *("improving_outs", "knock_outs", "gin_outs", "near_gin_outs"),
    *("expected_deadwood", "expected_excess", "expected_melding", "layoffs_offered"),
)
# For the card itself. "Rank" counts cards of its rank; "next" and "gap", those of its suit 1 and 2 away.
_CARD_COLUMNS = (
    *("new", "value", "melded", "hand_rank", "hand_next", "hand_gap"),
    *("open_sets", "open_runs", "melds_with_known", "known_rank", "known_next", "known_gap"),
    *("thrown_rank", "thrown_next", "thrown_gap", "declined_rank", "declined_suit"),
)
COLUMNS = _HAND_COLUMNS + _CARD_COLUMNS
_TABLE_COLUMNS = (
    *("opponent_known", "own_known", "best_deadwood", "unseen_value"),
    *("opponent_discard_value", "opponent_recent_value", "opponent_last_value"),
)
HIGH = 10
_FIRST_OF_CARD, _WIDTH = len(_HAND_COLUMNS), len(COLUMNS)
_DEADWOOD_EXCESS, _EXPECTED, _EXPECTED_EXCESS = (
    COLUMNS.index(name) for name in ("deadwood_excess", "expected_deadwood", "expected_excess")
)


def feature_fields(columns: tuple[str, ...], *shared: Field) -> tuple[Field, ...]:
    return (
        Field("candidates", (CANDIDATES,), NO_CARD, DECK_SIZE - 1),
        named("table", _TABLE_COLUMNS, high=HIGH),
        DEAL,
        MATCH,
        *shared,
        named("cards", columns, (CANDIDATES,), high=HIGH),
    )


_FIELDS = feature_fields(COLUMNS)
_CANDIDATES, _TABLE, _DEAL, _MATCH, CARDS = starts(_FIELDS)

_SUMS = ("improving", "knock", "gin", "near_gin", "deadwood", "melding")
_new_sums = stack_struct(struct(**dict.fromkeys(_SUMS, ("f4", WIDTH))))


@kernel
def candidates(board: Struct, me: Struct) -> tuple[int, int]:
    """The candidate cards, and the new one among them: the upcard, or the card just drawn."""
    if count(me.hand) == CANDIDATES:
        return me.hand, bit(me.draws[board.move_count - 1]) if board.phase == THROW else 0
    upcard = 0 if board.upcard == NO_CARD else bit(board.upcard)
    return me.hand | upcard, upcard


@kernel
def _sum_over_outs(board: Struct, outlook: Struct, sums: Struct) -> None:
    improving = knock = gin = near_gin = deadwood = melding = where(0, 0, 0)
    for out in range(count(outlook.outs)):
        left, fewest = load(outlook.deadwood_after[out]), load(outlook.fewest_after[out])
        melded = load(outlook.fewest) - fewest
        improving, melding, deadwood = improving + at_most(1, melded), melding + melded, deadwood + left
        knock, gin = knock + at_most(left, board.knock_limit), gin + at_most(left, 0)
        near_gin = near_gin + at_most(fewest, 2)
    store(sums.improving, improving)
    store(sums.knock, knock)
    store(sums.gin, gin)
    store(sums.near_gin, near_gin)
    store(sums.deadwood, deadwood)
    store(sums.melding, melding)


@kernel
def _write_hand(board: Struct, outlook: Struct, sums: Struct, index: int, hand: int, live: int, out: Array) -> None:
    deadwood, loose = int(outlook.deadwood[index]), outlook.loose[index]
    sets = best_sets(hand ^ loose, 0, 0)
    per_draw = 1 / max(count(outlook.outs) + outlook.plain_count[10], 1)
    out[0] = deadwood * (1 / 30)
    out[2] = count(loose) * 0.2
    out[3] = outlook.fewest[index] * 0.2
    out[4] = top_value(loose) * 0.1
    out[5] = allows_knock(board, deadwood)
    out[6] = deadwood == 0
    out[7] = sums.improving[index] * 0.2
    out[8] = (sums.knock[index] + plain_draws_reaching(outlook, index, board.knock_limit)) * 0.1
    out[9] = sums.gin[index] * 0.25
    out[10] = sums.near_gin[index] * 0.2
    out[11] = (sums.deadwood[index] + plain_draws_total(outlook, index)) * per_draw * (1 / 30)
    out[13] = sums.melding[index] * per_draw * 2
    out[14] = count(extending(sets, hand ^ loose ^ sets) & live) * 0.25


@kernel
def _write_card(board: Struct, other: int, hand: int, live: int, card: int, out: Array) -> None:
    rank, next_to, gap = same_rank(card) ^ card, beside(card, 1), beside(card, 2)
    known, thrown = board.known[other], board.thrown[other]
    declined = board.declined[other] & ~thrown
    out[1] = top_value(card) * 0.1
    out[3], out[4], out[5] = count(hand & rank) * 0.5, count(hand & next_to) * 0.5, count(hand & gap) * 0.5
    out[6], out[7] = sets_through(card, live) * (1 / 3), runs_through(card, live) * (1 / 3)
    out[9], out[10], out[11] = count(known & rank), count(known & next_to), count(known & gap)
    out[12], out[13], out[14] = count(thrown & rank), count(thrown & next_to), count(thrown & gap)
    out[15], out[16] = count(declined & rank), count(declined & (next_to | gap))


@kernel
def _write_table(board: Struct, me: Struct, deadwood: int, out: Array) -> None:
    other, hidden = 1 - me.index, unseen(board, me)
    out[0], out[1] = count(board.known[other]) * (1 / 3), count(board.known[me.index]) * (1 / 3)
    out[2] = deadwood * (1 / 30)
    out[3] = points(hidden) / max(count(hidden), 1) * 0.1
    out[4] = points(board.thrown[other]) / max(count(board.thrown[other]), 1) * 0.1
    recent, last, found = 0, 0, 0
    for row in range(board.move_count - 1, -1, -1):
        if board.log[row, MOVER] == other and board.log[row, ACTION] < STOCK:
            value = top_value(bit(board.log[row, SHOWN]))
            recent, last, found = recent + value, last or value, found + 1
            if found == 3:
                break
    out[5], out[6] = recent / max(found, 1) * 0.1, last * 0.1


@kernel
def write_features(board: Struct, me: Struct, outlook: Struct, width: int, out: Array, rows: Array) -> bool:
    """Write version 1's values, with its `cards` in `rows` of this width. False without eleven candidates."""
    hand, new = candidates(board, me)
    other, loose = 1 - me.index, loose_cards(hand)
    write_deal(board, me, out[_DEAL:])
    write_match(board, me, out[_MATCH:])
    cards = hand
    for index in range(CANDIDATES):
        out[_CANDIDATES + index] = lowest_card(cards) if cards else NO_CARD
        cards &= cards - 1
    if count(hand) < CANDIDATES:  # With no upcard, the only move is to the stock.
        clear(rows)
        _write_table(board, me, points(loose), out[_TABLE:])
        return False

    hidden, sums = unseen(board, me), _new_sums()
    live, sure = hidden | board.known[other], completing(board.known[other])
    look_ahead(hand, hidden, outlook)
    _sum_over_outs(board, outlook, sums)
    cards, least, least_expected = hand, 1000, 1000.0
    for index in range(CANDIDATES):
        card, row = cards & -cards, rows[index * width :]
        cards ^= card
        _write_hand(board, outlook, sums, index, hand ^ card, live, row)
        own = row[_FIRST_OF_CARD:]
        _write_card(board, other, hand, live, card, own)
        own[0], own[2], own[8] = card == new, card & loose == 0, card & sure != 0
        least, least_expected = min(least, int(outlook.deadwood[index])), min(least_expected, row[_EXPECTED])
    for index in range(CANDIDATES):
        row = rows[index * width :]
        row[_DEADWOOD_EXCESS] = (outlook.deadwood[index] - least) * 0.1
        row[_EXPECTED_EXCESS] = min((row[_EXPECTED] - least_expected) * 3, HIGH)
    _write_table(board, me, least, out[_TABLE:])
    return True


@kernel
def _write(board: Struct, me: Struct, out: Array) -> None:
    write_features(board, me, new_outlook(), _WIDTH, out, out[CARDS:])


FEATURES_V1 = KernelEncoding("features-v1", _FIELDS, _write)
