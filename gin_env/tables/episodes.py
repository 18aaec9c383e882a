"""The kernels that run episodes: scripted players move by themselves, and the tables wait for everyone else.

A roster has a row for each set of rules from which an episode draws. In a row there is an `ENTRY` for each player:
seat 0's first, and then the pool from which an episode draws seat 1's.
"""

from gin_env.compiled.jit import Array, Struct, inlined, kernel, shared, struct
from gin_env.compiled.rng import mix, uniform
from gin_env.engine.play import episode_key, next_deal, play, shuffle_deck, start_deal
from gin_env.engine.scoring import add_deal
from gin_env.engine.state import OVER, RULES
from gin_env.players.choose import choose
from gin_env.players.draws import seed_in_deal
from gin_env.players.random import random_move
from gin_env.players.style import OUTSIDE, RANDOM, STYLE

COIN = -1
"""As the first mover: toss for it."""
NOBODY = -1

# The kinds in a roster beyond the scripted ones. An OUTSIDE player moves in Python.
REMEMBERING = OUTSIDE + 1
"""An outside player with memory. Its tables are held at each episode's start and each deal's end."""
BY_CALLER = OUTSIDE + 2
"""The moves come from an environment's `step`."""

ENTRY = struct(style=STYLE, rules=RULES, share="f8")
"""The first share in a row is the chance that its rules are drawn, and each other that its player is."""


@inlined
def _draw(entries: Array, first: int, roll: float) -> int:
    """The place of one of the entries from `first` on, by their shares."""
    chosen = first
    for place in range(first, len(entries)):
        if entries[place].share > 0 and roll >= 0:
            chosen = place
        roll -= entries[place].share
    return chosen


@kernel
def start_episode(table: Struct, roster: Array, first: int, shuffled: bool) -> None:
    """Begin the table's next episode, from a shuffle or else from the deck that is in place."""
    board, episode = table.board, table.episode
    episode.number += 1
    table.finished = episode.held = episode.done = episode.forfeited = False
    board.deal_index = episode.deals_told = episode.steps = episode.reward = 0
    for seat in range(2):
        board.scores[seat] = board.deals_won[seat] = table.totals[seat] = 0
        episode.paid[seat] = episode.illegal_moves[seat] = 0
        for outcome in range(episode.outcomes.shape[1]):
            episode.outcomes[seat, outcome] = 0
    key = episode_key(table)
    if len(roster) > 1:
        episode.variant = _draw(roster[:, 0], 0, uniform(mix(key, -4)))
        board.rules = roster[episode.variant, 0].rules
    players = roster[episode.variant]
    episode.players[1] = _draw(players, 1, uniform(mix(key, -3)))
    if players[0].style.kind == REMEMBERING or players[episode.players[1]].style.kind == REMEMBERING:
        episode.held = True
    if shuffled:
        shuffle_deck(table)
    start_deal(table, mix(key, -2) & 1 if first == COIN else first)


@shared
def make_move(table: Struct, action: int) -> None:
    """Play a legal move, and score the deal if it ends."""
    play(table, action)
    if table.board.phase == OVER:
        add_deal(table)
        table.episode.outcomes[max(table.result.knocker, 0), table.result.outcome] += 1
        table.episode.held = table.episode.keep_deals


@inlined
def forfeit(table: Struct, seat: int) -> None:
    table.finished = table.episode.forfeited = True
    table.episode.forfeiter = seat
    table.board.phase = OVER


@inlined
def is_idle(table: Struct) -> bool:
    return table.finished or table.episode.held


@inlined
def deal_on(table: Struct) -> None:
    """Start a match's next deal, if it is due."""
    if table.board.phase == OVER and not is_idle(table):
        next_deal(table, True)


@kernel
def run_on(table: Struct, roster: Array) -> int:
    """Deal and play until the table needs Python. The result is the flat place in the roster that it waits for."""
    board = table.board
    while not is_idle(table):
        deal_on(table)
        variant, player = table.episode.variant, table.episode.players[board.to_move]
        style = roster[variant, player].style
        if style.kind >= OUTSIDE:
            return variant * roster.shape[1] + player
        me = table.seats[board.to_move]
        if style.kind == RANDOM:
            make_move(table, random_move(seed_in_deal(table, style.seed), board, me))
        else:
            make_move(table, choose(style, board, me))
    return NOBODY


@kernel
def start_tables(tables: Array, rows: Array, roster: Array, first: int, shuffled: bool) -> None:
    for row in rows:
        start_episode(tables[row], roster, first, shuffled)


@kernel
def move_tables(tables: Array, rows: Array, actions: Array) -> None:
    for i in range(len(rows)):
        make_move(tables[rows[i]], actions[i])


@kernel
def forfeit_table(tables: Array, row: int, seat: int) -> None:
    forfeit(tables[row], seat)


@kernel
def run_tables(tables: Array, rows: Array, roster: Array, waiting: Array) -> None:
    for i in range(len(rows)):
        waiting[i] = run_on(tables[rows[i]], roster)
