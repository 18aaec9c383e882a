"""`features-v2` and `features-v3`: version 1, plus each candidate's ways to gin and its risk.

Version 2 takes every unseen card as equally likely to be in the opponent's hand. Version 3 asks the
learned model in `gin_env.belief`.
"""

import math

from gin_env.belief import chance_wanted, estimate, new_chances
from gin_env.cards import top_value
from gin_env.encodings.features import CARDS, COLUMNS, HIGH, candidates, feature_fields, write_features
from gin_env.encodings.layout import Encoding
from gin_env.gin_paths import FARTHEST, count_paths, new_paths
from gin_env.jit import Array, Record, count, kernel, trailing_zeros
from gin_env.legality import unseen
from gin_env.outlook import CANDIDATES, candidate_index, new_outlook
from gin_env.state import WALL

_EXTRA = (
    *("gin_prospect", "gin_prospect_excess", "live_gin_outs", "ways_in_two"),
    *("live_melding", "wanted", "loose_wanted", "loose_wanted_points"),
)
_FIRST, _WIDTH = len(COLUMNS), len(COLUMNS) + len(_EXTRA)
_FIELDS = feature_fields(COLUMNS + _EXTRA)
_HOPELESS = 1e-3
_DRAWS_AHEAD = 7


@kernel
def _prospect(board: Record, paths: Record, index: int) -> float:
    """The log of a rough chance of gin within the next few draws, scaled to about 0 to 2."""
    draws, total, chance = min((board.stock_size - WALL) / 2 + 1, _DRAWS_AHEAD), _HOPELESS, 1.0
    for missing in range(min(paths.nearest + 1, FARTHEST) + 1):
        total += chance * paths.ways[missing, index]
        chance *= max(draws - missing, 0.5) / (board.stock_size + 4)
    return math.log(total / _HOPELESS) * 0.25


@kernel
def _write(board: Record, me: Record, learned: bool, out: Array) -> None:
    outlook, chances, paths = new_outlook(), new_chances(), new_paths()
    if not write_features(board, me, outlook, _WIDTH, out):
        return
    hand = cards = candidates(board, me)[0]
    estimate(board, me, learned, chances)
    count_paths(hand, unseen(board, me), chances.in_stock, paths)
    extra, best = out[CARDS + _FIRST :], 0.0
    for index in range(CANDIDATES):
        row = extra[index * _WIDTH :]
        row[0], row[2], row[3], row[4] = _prospect(board, paths, index), 0, 0, 0
        if paths.nearest > 0:
            row[3] = min(math.sqrt(paths.ways[2, index]) * 0.3, HIGH)
        row[5] = chance_wanted(chances.held, cards & -cards) * 2
        best = max(best, row[0])
        cards &= cards - 1
    outs = outlook.outs
    for draw in range(count(outs)):
        chance = chances.in_stock[trailing_zeros(outs)]
        outs &= outs - 1
        for index in range(CANDIDATES):
            row = extra[index * _WIDTH :]
            row[2] += chance * 0.4 * (outlook.deadwood_after[draw, index] == 0)
            row[4] += chance * 0.1 * (outlook.fewest[index] - outlook.fewest_after[draw, index])
    for index in range(CANDIDATES):
        row, loose = extra[index * _WIDTH :], outlook.loose[index]
        row[1], row[6], row[7] = min((best - row[0]) * 3, HIGH), 0, 0
        while loose:
            wanted = extra[candidate_index(hand, loose & -loose) * _WIDTH + 5]
            row[6] += wanted * 0.25
            row[7] += wanted * top_value(loose & -loose) * 0.04
            loose &= loose - 1


@kernel
def _write_batch(tables: Array, rows: Array, seat: int, learned: bool, out: Array) -> None:
    for i in range(len(rows)):
        _write(tables[rows[i]].board, tables[rows[i]].seats[seat], learned, out[i])


FEATURES_V2 = Encoding("features-v2", _FIELDS, lambda t, rows, seat, out: _write_batch(t, rows, seat, False, out))
FEATURES_V3 = Encoding("features-v3", _FIELDS, lambda t, rows, seat, out: _write_batch(t, rows, seat, True, out))
