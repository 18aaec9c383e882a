"""Positions from many styles of play, and moves played out on their true cards: what values are fitted to and
checked against. The referee here holds the hidden cards, but each player still moves from its own view."""

import math
from collections.abc import Callable

import numpy as np

from agents.players.pretrained import PretrainedV3
from agents.review.inputs import Positions, legal_moves
from agents.review.standing import USUAL_WIN
from gin_env.compiled.jit import Array
from gin_env.encodings.features_v5 import FEATURES_V5
from gin_env.engine.state import OVER, TO_MOVE, join_tables, new_tables, take_tables
from gin_env.moves import KNOCK, UPCARD, WAYS_OUT
from gin_env.players import Scripted
from gin_env.players.choose import choose_one
from gin_env.rules import Rules
from gin_env.tables.episodes import ENTRY, move_tables, start_tables
from recipes.shared_luck import bury_top_cards

AGENT = "pretrained-v3"
STYLES = {
    AGENT: 0.48,
    "expert": 0.15,
    "heuristic": 0.10,
    "simple": 0.14,
    "simple(knock_turns=0)": 0.04,
    "random": 0.09,
}
"""Who plays a seat up to the position, and how often."""
SLIPPING, SLIPS = 0.2, 0.1
"""This share of the seats makes that share of its moves at random."""
_RARELY_PAST_TURN = 32
"""Deals that last longer are between players who get nowhere, and would crowd out the rest."""

NO_CHOICE = -1


def choice_kinds(masks: Array) -> Array:
    """The index in `KINDS` of each position's choice, where "knock" is a discard with a knock allowed."""
    kinds = np.where(masks[:, WAYS_OUT].any(1), 2, masks[:, :KNOCK].any(1))
    return np.where(masks.sum(1) > 1, kinds, NO_CHOICE)


def faces(tables: Array, style: str) -> Array:
    """For tables from `sample_positions`, whether the mover's opponent has been this one of `STYLES`."""
    opponents = tables["episode"]["players"][np.arange(len(tables)), 1 - tables["board"]["to_move"]]
    return opponents == list(STYLES).index(style)


def _unfinished(tables: Array, rows: Array) -> Array:
    return rows[tables["board"]["phase"][rows] != OVER]


def new_deals(rules: Rules, deals: int, rng: np.random.Generator) -> Array:
    """Tables at the start of a lone deal each, which is shown as a random deal of a match."""
    tables = new_tables(rules, deals)
    tables["seed"], tables["episode"]["whole_match"] = rng.integers(1 << 62, size=deals), False
    start_tables(tables, np.arange(deals), np.zeros((1, 2), ENTRY), 0, True)
    _give_random_scores(tables["board"], rules, rng)
    return tables


def _give_random_scores(board: Array, rules: Rules, rng: np.random.Generator) -> None:
    """The agent plays to the score. With a lead in the last deal, for example, it collects low cards."""
    deals_in_a_close_match = rules.deals or math.ceil(2 * (rules.target or 0) / USUAL_WIN)
    played = rng.integers(deals_in_a_close_match, size=len(board))
    won_by_first = rng.binomial(played, 0.5)
    won = np.column_stack([won_by_first, played - won_by_first])
    scores = rng.gamma(shape=2 * won, scale=USUAL_WIN / 2).astype(np.int64)  # Their mean is `won * USUAL_WIN`.
    if rules.target:
        scores %= rules.target  # The match is not over yet.
    board["deal_index"], board["deals_won"], board["scores"] = played, won, scores


def sample_positions(rules: Rules, deals: int, shares: tuple[float, float, float], rng: np.random.Generator) -> Array:
    """Play lone deals between `STYLES`, and copy these shares of the tables at each kind of choice in `KINDS`."""
    tables, rows = new_deals(rules, deals, rng), np.arange(deals)
    agent = PretrainedV3()
    scripted = [Scripted.parse(name, int(rng.integers(1 << 31))).style(rules) for name in list(STYLES)[1:]]
    styles = tables["episode"]["players"] = rng.choice(len(STYLES), (deals, 2), p=list(STYLES.values()))
    slips = SLIPS * (rng.random((deals, 2)) < SLIPPING)
    kept = []
    while len(rows := _unfinished(tables, rows)):
        seats, legal = tables["board"]["to_move"][rows], legal_moves(tables, rows)
        style = styles[rows, seats]
        chances = np.append(shares, 0.0)[choice_kinds(legal)]
        chances[tables["board"]["turns"][rows] > _RARELY_PAST_TURN] *= 0.2
        kept.append(take_tables(tables, rows[rng.random(len(rows)) < chances]))

        actions = (legal * (1 + rng.random(legal.shape, np.float32))).argmax(1)
        meant = rng.random(len(rows)) >= slips[rows, seats]
        if (learned := meant & (style == 0)).any():
            actions[learned] = agent.act_batch(FEATURES_V5.batch(tables, rows[learned], TO_MOVE), legal[learned])
        for place in np.flatnonzero(meant & (style > 0)).tolist():
            actions[place] = choose_one(tables[rows[place] :], int(seats[place]), scripted[style[place] - 1])
        move_tables(tables, rows, actions)
    return join_tables(kept)


def play_out(
    tables: Array,
    actions: Array,
    keep_in_step: bool = False,
    on_turn: Callable[[Array, Positions], None] | None = None,
) -> Array:
    """Make a move at each table, let `pretrained-v3` finish the deal in both seats, and give the mover's net points.

    Args:
        tables: They are played in place.
        actions: The first move at each.
        keep_in_step: Whether copies of one position draw the same stock card in the same turn.
        on_turn: Called before each later step, with the rows still in play and their positions.
    """
    rows, movers = np.arange(len(tables)), tables["board"]["to_move"].astype(np.int64)
    while True:
        if keep_in_step:
            bury_top_cards(tables, rows[actions == UPCARD])
        move_tables(tables, rows, actions)
        if not len(rows := _unfinished(tables, rows)):
            break
        positions = Positions(tables, rows)
        if on_turn is not None:
            on_turn(rows, positions)
        actions = positions.preferred
    points = tables["result"]["points"]
    return (points[:, 0] - points[:, 1]) * (1 - 2 * movers)
