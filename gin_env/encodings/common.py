"""The fields that every encoding has: the state of the deal and of the match."""

import math

import numpy as np

from gin_env.cards import DECK_SIZE, lowest_card
from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.encodings.layout import named
from gin_env.engine.state import DRAW, MAX_TURNS, OFFER, THROW, UNSET, WALL

DEAL = named(
    "deal",
    ("offer", "draw", "discard", "to_move", "first", "stock", "last_turn", "turn", "knock_limit", "doubled"),
)
MATCH = named(
    "match",
    (
        *("own_score", "opponent_score", "own_deals_won", "opponent_deals_won"),
        *("own_near_target", "opponent_near_target", "progress", "lead"),
    ),
    low=-1,
)
"""All zero in a match's first deal, so an agent trained on lone deals can leave them out."""


@kernel
def write_deal(board: Struct, me: Struct, out: Array) -> None:
    out[0], out[1], out[2] = board.phase == OFFER, board.phase == DRAW, board.phase == THROW
    out[3] = board.phase <= THROW and board.to_move == me.index
    out[4] = board.first == me.index
    out[5] = board.stock_size * (1 / 32)
    out[6] = board.stock_size - (board.phase != THROW) <= WALL + 1 or board.turns >= MAX_TURNS - 2
    out[7] = min(board.turns * (1 / 40), 1.0)
    out[8] = board.knock_limit * 0.1
    out[9] = board.multiplier - 1


@kernel
def write_match(board: Struct, me: Struct, out: Array) -> None:
    rules = board.rules
    for place in range(8):
        out[place] = 0
    if board.deal_index == 0 and board.scores[0] == board.scores[1] == 0:
        return
    fixed = rules.target == UNSET
    scale = 1 / (30 * rules.deals if fixed else rules.target)
    for side in range(2):
        seat = me.index ^ side
        out[side] = min(board.scores[seat] * scale, 1.0)
        out[2 + side] = min(board.deals_won[seat] * 0.1, 1.0)
        if not fixed and board.scores[seat]:
            out[4 + side] = min(max(1 - (rules.target - board.scores[seat]) * (1 / 40), 0.0), 1.0)
    lead = board.scores[me.index] - board.scores[1 - me.index]
    if fixed:
        out[6] = board.deal_index / rules.deals
        # A lead counts for more as deals run out: their sum spreads with the root of their number.
        lead /= 50 * math.sqrt(rules.deals - board.deal_index)
    else:
        lead *= scale
    out[7] = min(max(lead, -1.0), 1.0)


@kernel
def clear(out: Array) -> None:
    for place in range(len(out)):
        out[place] = 0


@kernel
def mark(cards: int, plane: Array) -> None:
    """Set these cards in a cleared 52-card plane."""
    while cards:
        plane[lowest_card(cards)] = 1
        cards &= cards - 1


# Four cards at a time from a table is quicker than marking a full plane card by card.
_NIBBLES = np.array([[nibble >> place & 1 for place in range(4)] for nibble in range(16)], np.float32)


@kernel
def write_plane(cards: int, plane: Array) -> None:
    packed = cards & 0x1FFF | cards >> 3 & 0x1FFF << 13 | cards >> 6 & 0x1FFF << 26 | cards >> 9 & 0x1FFF << 39
    for start in range(0, DECK_SIZE, 4):
        for place in range(4):
            plane[start + place] = _NIBBLES[packed >> start & 15, place]
