"""The kernels behind every environment's `step`: the caller's moves, and what it is told of them."""

from gin_env.compiled.jit import Array, Struct, inlined, kernel
from gin_env.engine.legality import is_legal, write_mask
from gin_env.engine.state import LAST_PASS
from gin_env.moves import ACTIONS
from gin_env.tables.episodes import (
    BY_CALLER,
    COIN,
    NOBODY,
    deal_on,
    forfeit,
    make_move,
    run_on,
    start_episode,
)

OWN, OTHER, WIN, FORFEIT = range(4)
"""The places in `pay`: the worth of an own point, of the other seat's relative to it, of a win and of a forfeit."""

# In place of an action for `step_alone`: start an episode, from a shuffle or from the deck in place; or go on
# once Python has done its part.
SHUFFLE, DEAL_AS_IS, GO_ON = -1, -2, -3
PLAYING, DEAL_ENDED, ENDED, FORFEITED, NEEDS_PYTHON = 0, 1, 2, 4, 8
"""The bits of a lone table's status."""


@inlined
def _has_both_seats(roster: Array) -> bool:
    return roster[0, 1].style.kind == BY_CALLER


@inlined
def _callers_seat(table: Struct, roster: Array) -> int:
    return table.board.to_move if _has_both_seats(roster) else 0


@inlined
def _caller_move(table: Struct, roster: Array, action: int) -> None:
    """An illegal action forfeits."""
    seat = _callers_seat(table, roster)
    table.episode.steps += 1
    if not is_legal(table.board, table.seats[seat], action):
        # A forfeit ends no deal, but one that had ended before the caller's forced pass is still to be reported.
        table.episode.deals_told -= table.finished
        forfeit(table, seat)
    elif not table.finished:
        make_move(table, action)
        deal_on(table)


@inlined
def _final_points(table: Struct, seat: int) -> int:
    """A lone deal that began from a view has that view's scores in its totals, and they are no part of its result."""
    if table.episode.whole_match:
        return table.totals[seat]
    return 0 if table.episode.forfeited else table.result.points[seat]


@inlined
def _reward(table: Struct, seat: int, pay: Array) -> float:
    """For the points that have been made since the caller's last step."""
    episode, other = table.episode, 1 - seat
    if episode.forfeited:
        return pay[FORFEIT] if episode.forfeiter == seat else 0.0
    own_points = table.totals[seat] - episode.paid[seat]
    other_points = table.totals[other] - episode.paid[other]
    lead = _final_points(table, seat) - _final_points(table, other) if table.finished else 0
    return (own_points + pay[OTHER] * other_points) * pay[OWN] + pay[WIN] * ((lead > 0) - (lead < 0))


@inlined
def _has_news(table: Struct) -> bool:
    """Only the end of a deal or of an episode pays anything. A table that has just started again waits a step."""
    return (table.finished or table.board.deal_index > table.episode.deals_told) and table.episode.steps > 0


@kernel
def _settle(table: Struct, pay: Array) -> tuple[float, float, bool]:
    """Each seat's reward for the step, and whether a deal ended in it."""
    episode = table.episode
    first, second = _reward(table, 0, pay), _reward(table, 1, pay)
    deals = table.board.deal_index + (table.finished and not episode.forfeited)
    deal_ended = deals > episode.deals_told
    episode.paid[0] = table.totals[0]
    episode.paid[1] = table.totals[1]
    episode.deals_told = deals
    episode.reward += first
    episode.done = table.finished
    return first, second, deal_ended


@inlined
def _write_callers_mask(table: Struct, roster: Array, mask: Array) -> None:
    if table.finished and not _has_both_seats(roster):
        table.board.phase = LAST_PASS
    write_mask(table.board, table.seats[_callers_seat(table, roster)], mask)


@kernel
def first_refused(tables: Array, masks: Array, actions: Array, strict: bool) -> int:
    """The first table whose action is out of range, or with `strict` illegal, or -1."""
    for row in range(len(tables)):
        in_range = 0 <= actions[row] < ACTIONS
        if not (in_range and (not strict or masks[row, actions[row]])) and not tables[row].episode.done:
            return row
    return -1


@kernel
def act(tables: Array, roster: Array, actions: Array) -> None:
    """Play the caller's actions. A table whose ending has been reported starts again instead."""
    for row in range(len(tables)):
        if tables[row].episode.done:
            start_episode(tables[row], roster, COIN, True)
        else:
            _caller_move(tables[row], roster, actions[row])


@kernel
def settle(
    tables: Array, pay: Array, rewards: Array, deal_ended: Array, ended: Array, forfeited: Array, points: Array
) -> None:
    """Fill in an `Outcome` of zeros."""
    for row in range(len(tables)):
        table = tables[row]
        if not _has_news(table):
            continue
        rewards[row, 0], second, deal_ended[row] = _settle(table, pay)
        if rewards.shape[1] == 2:
            rewards[row, 1] = second
        if table.finished:
            ended[row] = True
            forfeited[row] = table.episode.forfeited
            points[row, 0] = _final_points(table, 0)
            points[row, 1] = _final_points(table, 1)


@kernel
def write_masks(tables: Array, rows: Array, roster: Array, masks: Array, movers: Array) -> None:
    for i in range(len(rows)):
        table = tables[rows[i]]
        movers[i] = table.board.to_move
        _write_callers_mask(table, roster, masks[i])


@kernel
def step_alone(
    tables: Array, roster: Array, pay: Array, mask: Array, action: int, first: int
) -> tuple[int, float, float]:
    """A lone table's whole step, since each call from Python costs about as much as the work.

    The results are the status and each seat's reward.
    """
    table = tables[0]
    if action >= 0:
        _caller_move(table, roster, action)
    elif action >= DEAL_AS_IS:
        start_episode(table, roster, first, action == SHUFFLE)
    waiting = run_on(table, roster)
    if table.episode.held or (waiting != NOBODY and roster[0, waiting % roster.shape[1]].style.kind != BY_CALLER):
        return NEEDS_PYTHON, 0.0, 0.0
    _write_callers_mask(table, roster, mask)
    if not _has_news(table):
        return PLAYING, 0.0, 0.0
    own, other, deal_ended = _settle(table, pay)
    return DEAL_ENDED * deal_ended + ENDED * table.finished + FORFEITED * table.episode.forfeited, own, other
