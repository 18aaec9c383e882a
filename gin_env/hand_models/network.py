"""A small network that reads the opponent's hand from its play. scripts/fit_hand_model.py fits it.

Its first layers are sums of rows from tables: one sum for the whole deal, and one for each card, over the states
of the cards around it. The weights are part of `features-v4`, and never change.
"""

import functools
from pathlib import Path

import numpy as np

from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct, trailing_zeros
from gin_env.compiled.simd import WIDTH, Lanes, least, load, store
from gin_env.engine.legality import unseen
from gin_env.hand_models.network_inputs import FACTS, STATES, gather_evidence, new_evidence

CARD_ANSWERS = ("held", "held_loose", "wanted", "gives_gin")
"""The opponent holds the card; holds it unmelded; would have fewer loose cards with it; would have gin with it."""
HELD, HELD_LOOSE, WANTED, GIVES_GIN, IN_STOCK = range(len(CARD_ANSWERS) + 1)
DEADWOOD_STEPS = (2, 5, 10, 20, 35)
HAND_ANSWERS = (
    *(f"deadwood_to_{step}" for step in DEADWOOD_STEPS),
    *("one_from_gin", "two_melds", "knocks_at_once", "greedy"),
)
"""The last two are habits: knocking as soon as it may, and throwing whatever leaves the least deadwood."""

HIDDEN = 2 * WIDTH
SUIT_REACH, RANK_REACH = 3, 1
# In a layer's weights, the row after the inputs' is the bias.
WEIGHTS = struct(
    facts=("f4", (FACTS, HIDDEN)),
    cards=("f4", (13, STATES, HIDDEN)),
    deal_to_cards=("f4", (2, HIDDEN + 1, WIDTH)),
    ranks=("f4", (13, HIDDEN)),
    in_suit=("f4", (2 * SUIT_REACH + 1, STATES, HIDDEN)),
    in_any_suit=("f4", (2 * RANK_REACH + 1, STATES, HIDDEN)),
    card_layer=("f4", (HIDDEN + 1, WIDTH)),
    card_answers=("f4", (WIDTH + 1, WIDTH)),
    hand_layer=("f4", (2 * HIDDEN + 1, WIDTH)),
    hand_answers=("f4", (WIDTH + 1, WIDTH)),
)
WEIGHTS_FILE = Path(__file__).with_suffix(".npy")

READING = struct(cards=("f4", (IN_STOCK + 1, 64)), hand=("f4", WIDTH))
"""Chances, with `cards` by the place of a card's bit."""
new_reading = stack_struct(READING)
_new_layers = stack_struct(
    struct(deal=("f4", 2 * HIDDEN), ranks=("f4", (13, HIDDEN)), first=("f4", (52, HIDDEN)), second=("f4", (52, WIDTH)))
)


@functools.cache
def weights() -> Array:
    """An array of one `WEIGHTS`. It begins a cache line, so that no vector of it lies across two."""
    line = 4 * WIDTH
    memory = np.empty(WEIGHTS.itemsize + line, np.uint8)
    aligned = np.ndarray(1, WEIGHTS, memory, -memory.ctypes.data % line)
    aligned[:] = np.load(WEIGHTS_FILE).astype(WEIGHTS)
    return aligned


@kernel
def _relu(values: Lanes) -> Lanes:
    return values - least(values, 0)


@kernel
def _plus(low: Lanes, high: Lanes, row: Array) -> tuple[Lanes, Lanes]:
    return low + load(row), high + load(row[WIDTH:])


@kernel
def _keep(low: Lanes, high: Lanes, row: Array) -> None:
    store(row, low)
    store(row[WIDTH:], high)


@kernel
def _layer(inputs: Array, rows: Array) -> Lanes:
    """Two running sums, so that each addition need not wait for the last."""
    even, odd = load(rows[len(rows) - 1]), load(rows[0]) * 0
    for place in range(0, len(rows) - 1, 2):
        even, odd = even + load(rows[place]) * inputs[place], odd + load(rows[place + 1]) * inputs[place + 1]
    return even + odd


@kernel
def _to_chances(logits: Array) -> None:
    """The logistic function, with a power in place of `exp`: this vectorises, and rounds alike on every machine."""
    one = np.float32(1)
    for place in range(len(logits)):
        odds = one - min(max(logits[place], np.float32(-30)), np.float32(30)) * np.float32(1 / 1024)
        for _ in range(10):
            odds *= odds
        logits[place] = one / (one + odds)


@kernel
def _read_deal(weights: Struct, evidence: Struct, layers: Struct) -> None:
    """Fill the first half of `layers.deal`, and `layers.ranks`: what the four cards of a rank have in common."""
    low = high = load(weights.facts[0]) * 0
    for fact in evidence.facts[: evidence.fact_count]:
        low, high = _plus(low, high, weights.facts[fact])
    for rank in range(13):
        for suit in range(4):
            low, high = _plus(low, high, weights.cards[rank, evidence.states[16 * suit + rank]])
    _keep(_relu(low), _relu(high), layers.deal)
    common = _layer(layers.deal, weights.deal_to_cards[0]), _layer(layers.deal, weights.deal_to_cards[1])
    for rank in range(13):
        low, high = _plus(common[0], common[1], weights.ranks[rank])
        for step in range(2 * RANK_REACH + 1):
            for suit in range(4):
                state = evidence.states[16 * suit + rank + step - RANK_REACH & 63]
                low, high = _plus(low, high, weights.in_any_suit[step, state])
        _keep(low, high, layers.ranks[rank])


@kernel
def answer(weights: Struct, evidence: Struct, cards: int, reading: Struct) -> None:
    """The network's answers for the hand and for these cards. Other cards get next to no chance."""
    layers, rest = _new_layers(), cards
    _read_deal(weights, evidence, layers)
    pool_low = pool_high = load(layers.deal) * 0
    for card in range(count(cards)):
        place, rest = trailing_zeros(rest), rest & rest - 1
        low, high = load(layers.ranks[place & 15]), load(layers.ranks[place & 15][WIDTH:])
        for step in range(2 * SUIT_REACH + 1):
            low, high = _plus(low, high, weights.in_suit[step, evidence.states[place + step - SUIT_REACH & 63]])
        _keep(_relu(low), _relu(high), layers.first[card])
        pool_low, pool_high = _plus(pool_low, pool_high, layers.first[card])
    _keep(pool_low * (1 / 32), pool_high * (1 / 32), layers.deal[HIDDEN:])
    for card in range(count(cards)):
        store(layers.second[card], _relu(_layer(layers.first[card], weights.card_layer)))
    for card in range(count(cards)):
        store(layers.first[card], _layer(layers.second[card], weights.card_answers))
    for kind in range(len(CARD_ANSWERS)):
        logits, rest = reading.cards[kind], cards
        for place in range(64):
            logits[place] = -30
        for card in range(count(cards)):
            logits[trailing_zeros(rest)], rest = layers.first[card, kind], rest & rest - 1
        _to_chances(logits)
    store(reading.hand, _relu(_layer(layers.deal, weights.hand_layer)))
    store(reading.hand, _layer(reading.hand, weights.hand_answers))
    _to_chances(reading.hand)


@kernel
def read_hand(weights: Struct, board: Struct, me: Struct, candidates: int, reading: Struct) -> None:
    """Fill `reading` for the unseen cards and the candidates. Only an unseen card counts as held."""
    evidence, hidden, chances = new_evidence(), unseen(board, me), reading.cards
    gather_evidence(board, me, evidence)
    answer(weights, evidence, hidden | candidates, reading)
    for place in range(64):
        is_hidden = np.float32(hidden >> place & 1)
        chances[HELD, place] *= is_hidden
        chances[IN_STOCK, place] = is_hidden - chances[HELD, place]
        chances[HELD_LOOSE, place] *= is_hidden
