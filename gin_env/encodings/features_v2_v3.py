"""`features-v2` and `features-v3`: version 1, plus each candidate's ways to gin and its risk.

Version 2 takes every unseen card as equally likely to be in the opponent's hand. Version 3 asks the
learned model in `gin_env.hand_models.logistic`.
"""

import math

from gin_env.analysis.gin_paths import FARTHEST, find_paths, new_paths, weigh_paths
from gin_env.analysis.next_draw import lanes_of, new_outlook, value_at
from gin_env.cards import HAND_SIZE
from gin_env.compiled.jit import Array, Struct, each_place, inlined, kernel, stack_struct, struct
from gin_env.compiled.simd import Lanes, at_most, floats, load, store, where
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.columns import column_space, most_of, write_rows
from gin_env.encodings.features_v1 import CARDS, COLUMNS, HIGH, candidates, feature_fields, write_features
from gin_env.engine.legality import unseen
from gin_env.hand_models.logistic import chance_wanted, estimate, new_chances

PROSPECTS = (
    *("gin_prospect", "gin_prospect_excess", "live_gin_outs", "ways_in_two"),
    *("live_melding", "wanted", "loose_wanted", "loose_wanted_points"),
)
_FIRST, _WIDTH = len(COLUMNS), len(COLUMNS) + len(PROSPECTS)
_FIELDS = feature_fields(COLUMNS + PROSPECTS)
_HOPELESS = 1e-3
_DRAWS_AHEAD = 7
_LOG_2 = math.log(2)
_new_columns, _named_columns = column_space(PROSPECTS)
_new_wanted = stack_struct(struct(chances=("f4", 64)))


@inlined
def _log(values: Lanes) -> Lanes:
    """The natural logarithm of values from 1 to 2**32, as `math.log` would take them one at a time."""
    doublings = floats(0)
    for step in (16, 8, 4, 2, 1):
        large = values >= 1 << step
        values = where(large, values * (1 / (1 << step)), values)
        doublings += where(large, step, 0)
    ratio, series = (values - 1) / (values + 1), floats(0)
    for power in range(13, 0, -2):  # log(x) = 2 artanh((x - 1) / (x + 1))
        series = series * (ratio * ratio) + 2 / power
    return doublings * _LOG_2 + series * ratio


@inlined
def _write_gin_prospects(board: Struct, ways: Array, columns: Struct) -> None:
    """A prospect is the log of a rough chance of gin within the next few draws, scaled to about 0 to 2."""
    draws, total, chance = min((board.stock_size - board.rules.wall) / 2 + 1, _DRAWS_AHEAD), floats(_HOPELESS), 1.0
    for missing in range(FARTHEST + 1):
        total += load(ways[missing]) * chance
        chance *= max(draws - missing, 0.5) / (board.stock_size + 4)
    prospects = _log(total / _HOPELESS) * 0.25
    store(columns.gin_prospect, prospects)
    store(columns.gin_prospect_excess, min((most_of(columns.gin_prospect) - prospects) * 3, HIGH))
    store(columns.ways_in_two, min(math.sqrt(load(ways[2])) * 0.3, HIGH))


@kernel
def write_prospects(
    board: Struct, me: Struct, outlook: Struct, ways: Array, in_stock: Array, wanted: Array, width: int, out: Array
) -> None:
    """Write `PROSPECTS` at the start of rows of this width, given the `ways` to gin. Chances are by a card's place."""
    hand, values = candidates(board, me)[0], _new_columns().values
    columns = _named_columns(values)
    _write_gin_prospects(board, ways, columns)

    gin = melding = floats(0)
    for draw, place in enumerate(each_place(outlook.outs)):
        gin += at_most(load(outlook.deadwood_after[draw]), 0) * in_stock[place]
        melding += (load(outlook.fewest) - load(outlook.fewest_after[draw])) * in_stock[place]
    store(columns.live_gin_outs, gin * 0.4)
    store(columns.live_melding, melding * 0.1)

    cards, points, loose = floats(0), floats(0), load(outlook.loose)
    for index, place in enumerate(each_place(hand)):
        chance = wanted[place]
        columns.wanted[index] = chance + chance
        kept = where(lanes_of(loose, 1 << place), chance, 0)
        cards += kept
        points += kept * value_at(place)
    store(columns.loose_wanted, cards * 0.5)
    store(columns.loose_wanted_points, points * 0.08)
    write_rows(values, width, out)


@kernel
def _write(board: Struct, me: Struct, learned: bool, out: Array) -> None:
    outlook, chances, wanted = new_outlook(), new_chances(), _new_wanted().chances
    if write_features(board, me, outlook, _WIDTH, out, out[CARDS:]):
        estimate(board, me, learned, chances)
        hand, paths = candidates(board, me)[0], new_paths()
        find_paths(hand, unseen(board, me), paths)
        weigh_paths(hand, chances.in_stock, paths)
        for place in each_place(hand):
            wanted[place] = chance_wanted(chances.held, 1 << place)
        write_prospects(board, me, outlook, paths.ways, chances.in_stock, wanted, _WIDTH, out[CARDS + _FIRST :])


@kernel
def _write_v2(board: Struct, me: Struct, out: Array) -> None:
    _write(board, me, False, out)


@kernel
def _write_v3(board: Struct, me: Struct, out: Array) -> None:
    _write(board, me, True, out)


FEATURES_V2 = KernelEncoding("features-v2", _FIELDS, _write_v2, least_hand=HAND_SIZE)
FEATURES_V3 = KernelEncoding("features-v3", _FIELDS, _write_v3, least_hand=HAND_SIZE)
