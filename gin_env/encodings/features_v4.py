"""`features-v4`: version 3 with `gin_env.hand_models.network` as its model, and more of what that reads."""

from gin_env.analysis.next_draw import CANDIDATES, new_outlook
from gin_env.cards import DECK, top_value
from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct, trailing_zeros
from gin_env.compiled.simd import WIDTH, at_most, load, store, where
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.features_v1 import COLUMNS, HIGH, candidates, feature_fields, write_features
from gin_env.encodings.features_v2_v3 import PROSPECTS, write_prospects
from gin_env.encodings.layout import named, starts
from gin_env.engine.legality import allows_knock
from gin_env.engine.melds import best_sets, extending
from gin_env.hand_models.network import (
    DEADWOOD_STEPS,
    GIVES_GIN,
    HAND_ANSWERS,
    HELD_LOOSE,
    IN_STOCK,
    WANTED,
    new_reading,
    read_hand,
    weights,
)

_READINGS = (
    *("gives_gin", "loose_gives_gin", "wanted_points", "spare_gin_outs"),
    *("live_near_gin_outs", "live_knock_outs", "layoff_points", "undercut"),
)
_ALL = COLUMNS + PROSPECTS + _READINGS
_WIDTH, _FIRST_PROSPECT, _FIRST_READING = len(_ALL), len(COLUMNS), len(COLUMNS + PROSPECTS)
_FIELDS = feature_fields(_ALL, named("opponent", HAND_ANSWERS))
_OPPONENT, _CARDS = starts(_FIELDS)[-2:]
_new_sums = stack_struct(struct(**dict.fromkeys(("spare_gin", "near_gin", "knock"), ("f4", WIDTH))))


@kernel
def _sum_over_outs(board: Struct, outlook: Struct, chances: Array, sums: Struct) -> None:
    spare_gin = near_gin = knock = where(0, 0, 0)
    outs = outlook.outs
    for draw in range(count(outs)):
        place, left, outs = trailing_zeros(outs), load(outlook.deadwood_after[draw]), outs & outs - 1
        in_stock = chances[IN_STOCK, place]
        # An out that the opponent has no use for may come by way of the pile as well.
        spare_gin = spare_gin + at_most(left, 0) * (
            in_stock * (1 - chances[WANTED, place]) + chances[HELD_LOOSE, place]
        )
        near_gin = near_gin + at_most(load(outlook.fewest_after[draw]), 1) * in_stock
        knock = knock + at_most(left, board.knock_limit) * in_stock
    store(sums.spare_gin, spare_gin * 0.4)
    store(sums.near_gin, near_gin * 0.2)
    store(sums.knock, knock * 0.2)


@kernel
def _chance_of_at_most(reading: Struct, deadwood: float) -> float:
    """The chance that the opponent has no more deadwood than this, on straight lines between the model's steps."""
    start, chance = 0, 0.0
    for step in range(len(DEADWOOD_STEPS)):
        if deadwood <= DEADWOOD_STEPS[step]:
            return chance + (reading.hand[step] - chance) * (deadwood - start) / (DEADWOOD_STEPS[step] - start)
        start, chance = DEADWOOD_STEPS[step], reading.hand[step]
    return chance


@kernel
def _layoff_points(board: Struct, melded: int, chances: Array) -> float:
    """The points that the opponent can be expected to lay off directly on these melds."""
    sets, total = best_sets(melded, 0, 0), 0.0
    cards = extending(sets, melded ^ sets) & DECK * board.rules.layoffs
    while cards:
        total += chances[HELD_LOOSE, trailing_zeros(cards)] * top_value(cards & -cards)
        cards &= cards - 1
    return total


@kernel
def _write_readings(board: Struct, hand: int, outlook: Struct, reading: Struct, out: Array) -> None:
    chances, sums, cards = reading.cards, _new_sums(), hand
    _sum_over_outs(board, outlook, chances, sums)
    for index in range(CANDIDATES):
        row, loose, place = out[index * _WIDTH :], outlook.loose[index], trailing_zeros(cards)
        card, cards, deadwood = cards & -cards, cards & cards - 1, outlook.deadwood[index]
        row[0], row[2] = chances[GIVES_GIN, place] * 5, chances[WANTED, place] * top_value(card) * 0.2
        row[3], row[4], row[5], row[6], row[7] = sums.spare_gin[index], sums.near_gin[index], sums.knock[index], 0, 0
        if deadwood > 0 and allows_knock(board, deadwood):
            laid_off = _layoff_points(board, hand ^ card ^ loose, chances)
            row[6], row[7] = min(laid_off * 0.2, HIGH), _chance_of_at_most(reading, deadwood + laid_off) * 2
        danger = 0.0
        while loose:
            danger, loose = danger + chances[GIVES_GIN, trailing_zeros(loose)], loose & loose - 1
        row[1] = min(danger * 3, HIGH)


@kernel
def _write(board: Struct, me: Struct, out: Array, models: Array) -> None:
    outlook, reading, cards, hand = new_outlook(), new_reading(), out[_CARDS:], candidates(board, me)[0]
    read_hand(models[0], board, me, hand, reading)
    for place in range(_CARDS - _OPPONENT):
        out[_OPPONENT + place] = reading.hand[place]
    if write_features(board, me, outlook, _WIDTH, out, cards):
        in_stock, wanted = reading.cards[IN_STOCK], reading.cards[WANTED]
        write_prospects(board, me, outlook, in_stock, wanted, _WIDTH, cards[_FIRST_PROSPECT:])
        _write_readings(board, hand, outlook, reading, cards[_FIRST_READING:])


FEATURES_V4 = KernelEncoding("features-v4", _FIELDS, _write, weights())
