"""What lies round each candidate card when the deck is laid out as a grid of suits by ranks.

A candidate's row has each plane along its suit, each plane summed over its rank, and a few facts about the hand as it
stands. Nothing here looks ahead. The Torch version runs anywhere and passes gradients; the kernel gives the same rows
for `planes` on the CPU, in a tenth of the time.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from agents.nn.candidates import SLOTS, Candidates, has_drawn
from gin_env.cards import DECK_SIZE, RANKS, SUITS, VALUES
from gin_env.compiled.jit import Array, kernel, stack_struct, struct
from gin_env.encodings.planes import PLANES_V1

_SUITS, _RANKS = len(SUITS), len(RANKS)
_REACH = 2
"""A card can share a meld of three with those up to this many ranks away."""
_WINDOW, _ROW = 2 * _REACH + 1, _RANKS + 2 * _REACH
_FACTS = ("rank", "loose_points", "loose", "in_run", "in_set", "loose_left", "points_left")
_RANK, _POINTS, _LOOSE, _IN_RUN, _IN_SET, _LOOSE_LEFT, _POINTS_LEFT = range(-len(_FACTS), 0)
"""Columns, counted from a row's end. The last two are of the other candidates."""
TOTALS = 2

PLANES = PLANES_V1.slices["unseen"].stop // DECK_SIZE
_MELDED, _UPCARD = (PLANES_V1.slices[name].start for name in ("melded", "upcard"))
_DISCARDING, _TO_MOVE = (
    PLANES_V1.slices["deal"].start + PLANES_V1.fields["deal"].columns.index(name) for name in ("discard", "to_move")
)
_new_grid = stack_struct(struct(cards=("f4", (_SUITS * _ROW * PLANES)), ranks=("f4", (_RANKS, PLANES))))


class Surroundings(NamedTuple):
    candidates: Candidates
    """In the order of their numbers."""
    rows: Tensor
    """An empty slot's row is all zeros."""
    totals: Tensor
    """How many of the candidates are loose, and their points."""


def row_size(planes: int) -> int:
    return (_WINDOW + 1) * planes + len(_FACTS)


def _without_runs(cards: Tensor) -> Tensor:
    starts = pad(cards[:, :, :-2] * cards[:, :, 1:-1] * cards[:, :, 2:], (2, 2))
    return cards * (starts[:, :, :-2] + starts[:, :, 1:-1] + starts[:, :, 2:] == 0)


def _without_sets(cards: Tensor) -> Tensor:
    return cards * (cards.sum(1, keepdim=True) < 3)


def plain_melds(hand: Tensor) -> Tensor:
    """A plane of melded cards, for an encoding that has none: runs first or sets first, whichever leaves less."""
    cards, values = hand.detach().unflatten(1, (_SUITS, _RANKS)), hand.new_tensor(VALUES)
    one, other = _without_sets(_without_runs(cards)).flatten(1), _without_runs(_without_sets(cards)).flatten(1)
    return hand - torch.where(((one - other) * values).sum(1, keepdim=True) <= 0, one, other)


def _with_gin(numbers: Tensor, filled: Tensor, new: Tensor, rows: Tensor, totals: Tensor) -> Surroundings:
    gin = filled & (rows.detach()[:, :, _LOOSE_LEFT] == 0)
    return Surroundings(Candidates(numbers, filled, new, gin, torch.zeros_like(gin)), rows, totals)


def _neighbours(planes: Tensor, numbers: Tensor) -> tuple[Tensor, Tensor]:
    """For each of these cards, the planes at the cards near it in its suit, and the planes summed over its rank."""
    size, device = planes.shape[0], planes.device
    grid = planes.new_zeros(size, _SUITS, _ROW, planes.shape[1])  # Blanks beyond ace and king keep the suits apart.
    grid[:, :, _REACH:-_REACH] = planes.mT.unflatten(1, (_SUITS, _RANKS))
    suit = numbers // _RANKS
    rank = numbers - suit * _RANKS
    start = torch.arange(size, device=device)[:, None] * _ROW
    window = (start * _SUITS + suit * _ROW + rank)[:, :, None] + torch.arange(_WINDOW, device=device)
    in_suit = grid.flatten(0, 2).index_select(0, window.flatten())
    in_rank = grid.sum(1).flatten(0, 1).index_select(0, (start + rank + _REACH).flatten())
    return in_suit.view(size, SLOTS, -1), in_rank.view(size, SLOTS, -1)


def surroundings(hand: Tensor, upcard: Tensor, planes: Tensor, melded: Tensor) -> Surroundings:
    """The candidates are `hand` and `upcard`, which is blank once the seat has drawn. They make the first plane."""
    candidates = hand + upcard
    order = candidates.detach() * DECK_SIZE - torch.arange(DECK_SIZE, device=hand.device)
    numbers = order.topk(SLOTS, 1).indices
    in_suit, in_rank = _neighbours(torch.cat([candidates[:, None], planes], 1), numbers)

    nearby = in_suit.detach()[:, :, :: planes.shape[1] + 1]
    far_under, under, held, over, far_over = nearby.movedim(2, 0).contiguous()
    in_run = (under * (far_under + over) + over * far_over).clamp(max=1)
    in_set = (in_rank.detach()[:, :, 0] >= 3).to(held.dtype)
    # `melded` settles a card that both a run and a set claim, but it leaves the upcard out.
    in_meld = torch.where(upcard.sum(1, keepdim=True) > 0, torch.maximum(in_run, in_set), melded.gather(1, numbers))
    loose = held * (1 - in_meld)
    rank = (numbers % _RANKS + 1).to(held.dtype)
    points = rank.clamp(max=10) * loose
    all_loose, all_points = loose.sum(1, keepdim=True), points.sum(1, keepdim=True)
    loose_left = (all_loose - loose).clamp(max=4) * 0.5
    points_left = (all_points - points).clamp(max=15) * 0.1
    facts = torch.stack([rank * 0.1, points * 0.1, loose, in_run, in_set, loose_left, points_left])

    rows = torch.cat([in_suit, in_rank, facts.movedim(0, 2).contiguous()], 2) * held[:, :, None]
    totals = torch.cat([all_loose * 0.2, all_points / 30], 1)
    return _with_gin(numbers, held > 0, upcard.gather(1, numbers), rows, totals)


@kernel
def _lay_out(seen: Array, drawn: bool, cards: Array, ranks: Array) -> None:
    for rank in range(_RANKS):
        for plane in range(PLANES):
            total = np.float32(0)
            for suit in range(_SUITS):
                value = seen[plane * DECK_SIZE + suit * _RANKS + rank]
                if plane == 0 and not drawn:
                    value += seen[_UPCARD + suit * _RANKS + rank]
                cards[(suit * _ROW + _REACH + rank) * PLANES + plane] = value
                total += value
            ranks[rank, plane] = total


@kernel
def _list_candidates(seen: Array, drawn: bool, numbers: Array) -> int:
    """Write their numbers, and give how many there are. `numbers` has a spare last place."""
    found = 0
    for card in range(DECK_SIZE):  # Written without a branch, as which cards are held cannot be predicted.
        numbers[found] = card
        found += (found < SLOTS) & (seen[card] + seen[_UPCARD + card] * (not drawn) > 0)
    return found


@kernel
def _write_planes(observations: Array, numbers: Array, filled: Array, new: Array, rows: Array, totals: Array) -> None:
    grid = _new_grid()
    for place in range(len(grid.cards)):
        grid.cards[place] = 0
    for table in range(len(observations)):
        seen = observations[table]
        drawn = seen[_DISCARDING] * seen[_TO_MOVE] > 0
        offered = 0.0
        for card in range(DECK_SIZE):
            offered += seen[_UPCARD + card]
        _lay_out(seen, drawn, grid.cards, grid.ranks)
        found = _list_candidates(seen, drawn, numbers[table])
        all_loose = all_points = 0.0
        for slot in range(found):
            card, row = numbers[table, slot], rows[table, slot]
            suit, rank = divmod(card, _RANKS)
            window, in_rank = grid.cards[(suit * _ROW + rank) * PLANES :], grid.ranks[rank]
            for place in range(_WINDOW * PLANES):
                row[place] = window[place]
            for plane in range(PLANES):
                row[_WINDOW * PLANES + plane] = in_rank[plane]
            far_under, under, over, far_over = row[0], row[PLANES], row[3 * PLANES], row[4 * PLANES]
            row[_IN_RUN] = min(under * (far_under + over) + over * far_over, 1)
            row[_IN_SET] = in_rank[0] >= 3
            melded = seen[_MELDED + card] if drawn or not offered else max(row[_IN_RUN], row[_IN_SET])
            row[_LOOSE] = 1 - melded
            row[_RANK] = (rank + 1) * 0.1
            row[_POINTS] = min(rank + 1, 10) * row[_LOOSE] * 0.1
            filled[table, slot] = True
            new[table, slot] = seen[_UPCARD + card] * (not drawn)
            all_loose += row[_LOOSE]
            all_points += row[_POINTS]
        for slot in range(found):
            row = rows[table, slot]
            row[_LOOSE_LEFT] = min(all_loose - row[_LOOSE], 4) * 0.5
            row[_POINTS_LEFT] = min(all_points - row[_POINTS], 1.5)
        for slot in range(found, SLOTS):
            for place in range(rows.shape[2]):
                rows[table, slot, place] = 0
        totals[table, 0] = all_loose * 0.2
        totals[table, 1] = all_points / 3


def planes_surroundings(observations: Tensor) -> Surroundings:
    """`surroundings` of a batch of `planes`, by the kernel wherever that can run."""
    plain = observations.is_cpu and observations.dtype == torch.float32 and not observations.requires_grad
    if not plain or torch.compiler.is_compiling() or torch.jit.is_tracing():
        hand, melded, upcard = (observations[:, PLANES_V1.slices[name]] for name in ("hand", "melded", "upcard"))
        planes = observations[:, DECK_SIZE : PLANES * DECK_SIZE].unflatten(1, (-1, DECK_SIZE))
        return surroundings(hand, upcard * (1 - has_drawn(PLANES_V1, observations)), planes, melded)
    size = len(observations)
    numbers = np.zeros((size, SLOTS + 1), np.int64)
    filled = np.zeros((size, SLOTS), np.bool_)
    new = np.zeros((size, SLOTS), np.float32)
    rows = np.empty((size, SLOTS, row_size(PLANES)), np.float32)
    totals = np.empty((size, TOTALS), np.float32)
    _write_planes(np.ascontiguousarray(observations.numpy()), numbers, filled, new, rows, totals)
    return _with_gin(*map(torch.from_numpy, (numbers[:, :SLOTS], filled, new, rows, totals)))
