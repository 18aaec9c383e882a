"""Running episodes at many tables: the scripted seats move by themselves, the others wait for Python."""

from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.compiled.rng import mix, uniform
from gin_env.engine.legality import is_legal, write_mask
from gin_env.engine.play import episode_key, next_deal, play, shuffle_deck, start_deal
from gin_env.engine.scoring import add_deal
from gin_env.engine.state import LAST_PASS, OVER
from gin_env.players.choose import choose
from gin_env.players.style import OUTSIDE

LEARNER = 0
"""The learner's seat, and its place in the roster."""
COIN = -1
"""As the first mover: toss for it."""
NOBODY = -1
REMEMBERING = OUTSIDE + 1
"""A kind in the roster: an outside player with memory. Its tables are held at each episode's start and deal's end."""


@kernel
def _draw_opponent(roster: Array, chance: float) -> int:
    chosen = 1
    for place in range(1, len(roster)):
        if roster[place].share > 0 and chance >= 0:
            chosen = place
        chance -= roster[place].share
    return chosen


@kernel
def start_episode(table: Struct, roster: Array, first: int, shuffled: bool) -> None:
    """Begin the table's next episode. Seat 0 is the roster's first player; seat 1 is drawn from the rest."""
    board, episode = table.board, table.episode
    episode.number += 1
    table.finished = episode.held = episode.done = episode.forfeited = False
    board.deal_index = 0
    for seat in range(2):
        board.scores[seat] = board.deals_won[seat] = table.totals[seat] = episode.paid[seat] = 0
        for outcome in range(episode.outcomes.shape[1]):
            episode.outcomes[seat, outcome] = 0
    key = episode_key(table)
    episode.players[1] = _draw_opponent(roster, uniform(mix(key, -3)))
    if REMEMBERING in (roster[0].kind, roster[episode.players[1]].kind):
        episode.held = episode.keep_deals = True
    if shuffled:
        shuffle_deck(table)
    start_deal(table, mix(key, -2) & 1 if first == COIN else first)


@kernel
def make_move(table: Struct, action: int) -> None:
    play(table, action)
    if table.board.phase == OVER:
        add_deal(table)
        table.episode.outcomes[max(table.result.knocker, 0), table.result.outcome] += 1
        table.episode.held = table.episode.keep_deals


@kernel
def run_on(table: Struct, roster: Array) -> None:
    """Deal and play until the table needs Python."""
    board = table.board
    while not (table.finished or table.episode.held):
        if board.phase == OVER:
            next_deal(table, True)
        style = roster[table.episode.players[board.to_move]]
        if style.kind >= OUTSIDE:
            return
        make_move(table, choose(style, board, table.seats[board.to_move]))


@kernel
def learner_move(table: Struct, action: int) -> None:
    """Play the learner's action; an illegal one forfeits."""
    if not is_legal(table.board, table.seats[LEARNER], action):
        table.finished = table.episode.forfeited = True
    elif not table.finished:
        make_move(table, action)


@kernel
def collect(table: Struct) -> tuple[int, int]:
    """The points that each seat has made since the learner's last step."""
    episode = table.episode
    own, other = table.totals[0] - episode.paid[0], table.totals[1] - episode.paid[1]
    episode.paid[0], episode.paid[1] = table.totals[0], table.totals[1]
    episode.done = table.finished
    return own, other


@kernel
def learner_mask(table: Struct, mask: Array) -> None:
    if table.finished:
        table.board.phase = LAST_PASS
    write_mask(table.board, table.seats[LEARNER], mask)


@kernel
def start_tables(tables: Array, rows: Array, roster: Array, first: int, shuffled: bool) -> None:
    for row in rows:
        start_episode(tables[row], roster, first, shuffled)


@kernel
def move_tables(tables: Array, rows: Array, actions: Array) -> None:
    for i in range(len(rows)):
        make_move(tables[rows[i]], actions[i])


@kernel
def run_tables(tables: Array, rows: Array, roster: Array, waiting: Array) -> None:
    """Run each table on, and note which of the roster it then waits for."""
    for i in range(len(rows)):
        table = tables[rows[i]]
        run_on(table, roster)
        idle = table.finished or table.episode.held
        waiting[i] = NOBODY if idle else table.episode.players[table.board.to_move]
