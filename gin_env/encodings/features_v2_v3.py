"""`features-v2` and `features-v3`: version 1, plus each candidate's ways to gin and its risk.

Version 2 takes every unseen card as equally likely to be in the opponent's hand. Version 3 asks the
learned model in `gin_env.hand_models.logistic`.
"""

import math

from gin_env.analysis.gin_paths import FARTHEST, count_paths, new_paths
from gin_env.analysis.next_draw import CANDIDATES, new_outlook
from gin_env.cards import top_value
from gin_env.compiled.jit import Array, Struct, count, kernel, stack_struct, struct, trailing_zeros
from gin_env.compiled.simd import WIDTH, at_most, load, store, where
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.features_v1 import CARDS, COLUMNS, HIGH, candidates, feature_fields, write_features
from gin_env.engine.legality import unseen
from gin_env.engine.state import WALL
from gin_env.hand_models.logistic import chance_wanted, estimate, new_chances

PROSPECTS = (
    *("gin_prospect", "gin_prospect_excess", "live_gin_outs", "ways_in_two"),
    *("live_melding", "wanted", "loose_wanted", "loose_wanted_points"),
)
_FIRST, _WIDTH = len(COLUMNS), len(COLUMNS) + len(PROSPECTS)
_FIELDS = feature_fields(COLUMNS + PROSPECTS)
_HOPELESS = 1e-3
_DRAWS_AHEAD = 7
_new_sums = stack_struct(struct(gin=("f4", WIDTH), melding=("f4", WIDTH)))
_new_wanted = stack_struct(struct(chances=("f4", 64)))


@kernel
def _prospect(board: Struct, paths: Struct, index: int) -> float:
    """The log of a rough chance of gin within the next few draws, scaled to about 0 to 2."""
    draws, total, chance = min((board.stock_size - WALL) / 2 + 1, _DRAWS_AHEAD), _HOPELESS, 1.0
    for missing in range(min(paths.nearest + 1, FARTHEST) + 1):
        total += chance * paths.ways[missing, index]
        chance *= max(draws - missing, 0.5) / (board.stock_size + 4)
    return math.log(total / _HOPELESS) * 0.25


@kernel
def write_prospects(
    board: Struct, me: Struct, outlook: Struct, in_stock: Array, wanted: Array, width: int, out: Array
) -> None:
    """Write `PROSPECTS` at the start of rows of this width. The chances are by the place of a card's bit."""
    hand, paths, sums, outs = candidates(board, me)[0], new_paths(), _new_sums(), outlook.outs
    count_paths(hand, unseen(board, me), in_stock, paths)
    gin = melding = where(0, 0, 0)
    for draw in range(count(outs)):
        chance, outs = in_stock[trailing_zeros(outs)], outs & outs - 1
        gin = gin + at_most(load(outlook.deadwood_after[draw]), 0) * chance
        melding = melding + (load(outlook.fewest) - load(outlook.fewest_after[draw])) * chance
    store(sums.gin, gin * 0.4)
    store(sums.melding, melding * 0.1)
    best = 0.0
    for index in range(CANDIDATES):
        row, loose = out[index * width :], outlook.loose[index]
        row[0], row[2], row[4] = _prospect(board, paths, index), sums.gin[index], sums.melding[index]
        row[3] = min(math.sqrt(paths.ways[2, index]) * 0.3, HIGH) if paths.nearest > 0 else 0
        cards, values = 0.0, 0.0
        while loose:
            chance = wanted[trailing_zeros(loose)]
            cards, values, loose = cards + chance, values + chance * top_value(loose & -loose), loose & loose - 1
        row[5], row[6], row[7] = wanted[trailing_zeros(hand)] * 2, cards * 0.5, values * 0.08
        best, hand = max(best, row[0]), hand & hand - 1
    for index in range(CANDIDATES):
        out[index * width + 1] = min((best - out[index * width]) * 3, HIGH)


@kernel
def _write(board: Struct, me: Struct, learned: bool, out: Array) -> None:
    outlook, chances, wanted = new_outlook(), new_chances(), _new_wanted().chances
    if write_features(board, me, outlook, _WIDTH, out, out[CARDS:]):
        estimate(board, me, learned, chances)
        cards = candidates(board, me)[0]
        while cards:
            wanted[trailing_zeros(cards)] = chance_wanted(chances.held, cards & -cards)
            cards &= cards - 1
        write_prospects(board, me, outlook, chances.in_stock, wanted, _WIDTH, out[CARDS + _FIRST :])


@kernel
def _write_v2(board: Struct, me: Struct, out: Array) -> None:
    _write(board, me, False, out)


@kernel
def _write_v3(board: Struct, me: Struct, out: Array) -> None:
    _write(board, me, True, out)


FEATURES_V2 = KernelEncoding("features-v2", _FIELDS, _write_v2)
FEATURES_V3 = KernelEncoding("features-v3", _FIELDS, _write_v3)
