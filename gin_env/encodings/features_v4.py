"""`features-v4`: version 3 with `gin_env.hand_models.network` as its model, and more of what that reads.

It has three stages. The first leaves the model's `CONTEXT` in the row. The second replaces that with `_NOTES`,
which are the model's answers and the ways to gin. The third replaces those with the encoding's values.
"""

from gin_env.analysis.gin_paths import FARTHEST, find_paths, new_paths, weigh_paths
from gin_env.analysis.next_draw import CANDIDATES, lanes_of, new_outlook, value_at
from gin_env.cards import HAND_SIZE
from gin_env.compiled.jit import Array, Struct, count, each_place, inlined, kernel, struct, struct_copy, struct_view
from gin_env.compiled.simd import WIDTH, at_most, floats, load, store, where
from gin_env.encodings.batching import KernelEncoding
from gin_env.encodings.columns import column_space, write_rows
from gin_env.encodings.features_v1 import COLUMNS, HIGH, candidates, feature_fields, write_features
from gin_env.encodings.features_v2_v3 import PROSPECTS, write_prospects
from gin_env.encodings.layout import named, starts
from gin_env.engine.legality import allows_knock, unseen
from gin_env.engine.melds import best_sets, completing, extending
from gin_env.hand_models.network import (
    CONTEXT,
    DEADWOOD_STEPS,
    GIVES_GIN,
    HAND_ANSWERS,
    HELD_LOOSE,
    IN_STOCK,
    READING,
    WANTED,
    read_context,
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
_new_columns, _named_columns = column_space(_READINGS)
_NOTES = struct(reading=READING, ways=("f4", (FARTHEST + 1, WIDTH)))
assert max(CONTEXT.itemsize, _NOTES.itemsize) <= (_CARDS + CANDIDATES * _WIDTH) * 4, "both must fit in a row"
_context_in, copy_of_context = struct_view(CONTEXT), struct_copy(CONTEXT)
notes_in, _copy_of_notes = struct_view(_NOTES), struct_copy(_NOTES)


@inlined
def _write_outs(board: Struct, outlook: Struct, chances: Array, columns: Struct) -> None:
    spare_gin = near_gin = knock = floats(0)
    for draw, place in enumerate(each_place(outlook.outs)):
        left, in_stock = load(outlook.deadwood_after[draw]), chances[IN_STOCK, place]
        # An out that the opponent has no use for may come by way of the pile as well.
        spare_gin += at_most(left, 0) * (in_stock * (1 - chances[WANTED, place]) + chances[HELD_LOOSE, place])
        near_gin += at_most(load(outlook.fewest_after[draw]), 1) * in_stock
        knock += at_most(left, board.knock_limit) * in_stock
    store(columns.spare_gin_outs, spare_gin * 0.4)
    store(columns.live_near_gin_outs, near_gin * 0.2)
    store(columns.live_knock_outs, knock * 0.2)


@inlined
def _chance_of_at_most(reading: Struct, deadwood: float) -> float:
    """The chance that the opponent has no more deadwood than this, on straight lines between the model's steps."""
    start, chance = 0, 0.0
    for step in range(len(DEADWOOD_STEPS)):
        if deadwood <= DEADWOOD_STEPS[step]:
            return chance + (reading.hand[step] - chance) * (deadwood - start) / (DEADWOOD_STEPS[step] - start)
        start, chance = DEADWOOD_STEPS[step], reading.hand[step]
    return chance


@inlined
def _layoff_points(melded: int, chances: Array) -> float:
    """The points that the opponent can be expected to lay off directly on these melds."""
    sets, total = best_sets(melded, 0, 0), 0.0
    for place in each_place(extending(sets, melded ^ sets)):
        total += chances[HELD_LOOSE, place] * value_at(place)
    return total


@inlined
def _write_readings(board: Struct, hand: int, outlook: Struct, reading: Struct, out: Array) -> None:
    chances, values = reading.cards, _new_columns().values
    columns = _named_columns(values)
    _write_outs(board, outlook, chances, columns)

    danger, loose = floats(0), load(outlook.loose)
    for index, place in enumerate(each_place(hand)):
        columns.gives_gin[index] = chances[GIVES_GIN, place] * 5
        columns.wanted_points[index] = chances[WANTED, place] * value_at(place) * 0.2
        danger += where(lanes_of(loose, 1 << place), chances[GIVES_GIN, place], 0)
    store(columns.loose_gives_gin, min(danger * 3, HIGH))

    store(columns.layoff_points, 0)
    store(columns.undercut, 0)
    deadwood = load(outlook.deadwood)
    for index in each_place((deadwood > 0) & allows_knock(board, deadwood)):
        melded = hand ^ outlook.candidates[index] ^ outlook.loose[index]
        laid_off = _layoff_points(melded, chances) if board.rules.layoffs else 0.0
        columns.layoff_points[index] = min(laid_off * 0.2, HIGH)
        columns.undercut[index] = _chance_of_at_most(reading, outlook.deadwood[index] + laid_off) * 2
    write_rows(values, _WIDTH, out)


@inlined
def write_from_notes(board: Struct, me: Struct, out: Array, cards: Array) -> None:
    """Replace the notes in `out` with version 4's values, whose `cards` field goes there."""
    notes, outlook = _copy_of_notes(out), new_outlook()
    reading = notes.reading
    for place in range(_CARDS - _OPPONENT):
        out[_OPPONENT + place] = reading.hand[place]
    if write_features(board, me, outlook, _WIDTH, out, cards):
        in_stock, wanted = reading.cards[IN_STOCK], reading.cards[WANTED]
        write_prospects(board, me, outlook, notes.ways, in_stock, wanted, _WIDTH, cards[_FIRST_PROSPECT:])
        _write_readings(board, candidates(board, me)[0], outlook, reading, cards[_FIRST_READING:])


@inlined
def note_ways(paths: Struct, notes: Struct) -> None:
    for away in range(FARTHEST + 1):
        store(notes.ways[away], load(paths.ways[away]))


@kernel
def note_context(board: Struct, me: Struct, out: Array, models: Array) -> None:
    read_context(models[0], board, me, _context_in(out))


@kernel
def note_ten_cards(board: Struct, me: Struct, out: Array, models: Array) -> None:
    """Read the opponent's hand and weigh the ways to gin, in a game with hands of ten."""
    context, notes, paths = copy_of_context(out), notes_in(out), new_paths()
    hand, hidden = candidates(board, me)[0], unseen(board, me)
    has_rows = count(hand) == CANDIDATES
    needed = hand | completing(hand) | find_paths(hand, hidden, paths) if has_rows else 0
    read_hand(models[0], context, hidden, hand, needed, notes.reading)  # No column reads any other card's chances.
    if has_rows:
        weigh_paths(hand, notes.reading.cards[IN_STOCK], paths)
        note_ways(paths, notes)


@kernel
def _write(board: Struct, me: Struct, out: Array, models: Array) -> None:
    write_from_notes(board, me, out, out[_CARDS:])


FEATURES_V4 = KernelEncoding(
    "features-v4", _FIELDS, note_context, note_ten_cards, _write, data=weights(), least_hand=HAND_SIZE
)
