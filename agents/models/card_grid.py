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

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.cards import DECK_SIZE, RANKS, SUITS, VALUES
from gin_env.compiled.jit import Array, kernel, stack_struct, struct
from gin_env.encodings.planes import PLANES_V1

_SUITS, _RANKS = len(SUITS), len(RANKS)
_REACH = 2
"""A card can share a meld of three with those up to this many ranks away."""
_WINDOW, _ROW = 2 * _REACH + 1, _RANKS + 2 * _REACH
_FACTS = ("rank", "loose_points", "loose", "in_run", "in_set", "loose_left", "points_left")
_RANK, _POINTS, _LOOSE, _IN_RUN, _IN_SET, LOOSE_LEFT, _POINTS_LEFT = range(-len(_FACTS), 0)
"""Columns, counted from a row's end. The last two are of the other ten candidates."""

PLANES = PLANES_V1.slices["unseen"].stop // DECK_SIZE
_MELDED, _UPCARD = (PLANES_V1.slices[name].start for name in ("melded", "upcard"))
_new_grid = stack_struct(struct(cards=("f4", (_SUITS * _ROW * PLANES)), ranks=("f4", (_RANKS, PLANES))))


class Surroundings(NamedTuple):
    numbers: Tensor
    new: Tensor
    """1 for the upcard, before a draw."""
    rows: Tensor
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


def surroundings(hand: Tensor, upcard: Tensor, planes: Tensor, melded: Tensor) -> Surroundings:
    """The candidates are `hand` and `upcard`, which is blank once the seat has drawn. They make the first plane."""
    size, values, candidates = hand.shape[0], planes.shape[1] + 1, hand + upcard
    numbers = candidates.topk(CANDIDATES, 1, sorted=False).indices
    grid = hand.new_zeros(size, _SUITS, _ROW, values)  # Blanks beyond the ace and the king keep the suits apart.
    grid[:, :, _REACH:-_REACH, 0] = candidates.unflatten(1, (_SUITS, _RANKS))
    grid[:, :, _REACH:-_REACH, 1:] = planes.mT.unflatten(1, (_SUITS, _RANKS))
    suit, row = numbers // _RANKS, torch.arange(size, device=hand.device)[:, None] * _ROW
    rank = numbers - suit * _RANKS
    window = (row * _SUITS + suit * _ROW + rank)[:, :, None] + torch.arange(_WINDOW, device=hand.device)
    in_suit = grid.flatten(0, 2).index_select(0, window.flatten()).view(size, CANDIDATES, -1)
    in_rank = grid.sum(1).flatten(0, 1).index_select(0, (row + rank + _REACH).flatten()).view(size, CANDIDATES, -1)

    far_under, under, held, over, far_over = in_suit.detach()[:, :, ::values].movedim(2, 0).contiguous()
    in_run = (under * (far_under + over) + over * far_over).clamp(max=1)
    in_set = (in_rank.detach()[:, :, 0] >= 3).to(held.dtype)
    # `melded` settles a card that both a run and a set claim, but it leaves the upcard out.
    in_meld = torch.where(upcard.sum(1, keepdim=True) > 0, torch.maximum(in_run, in_set), melded.gather(1, numbers))
    loose = held * (1 - in_meld)
    points = (rank + 1).clamp(max=10) * loose
    all_loose, all_points = loose.sum(1, keepdim=True), points.sum(1, keepdim=True)
    facts = [(rank + 1).to(held.dtype) * 0.1, points * 0.1, loose, in_run, in_set]
    facts += [(all_loose - loose).clamp(max=4) * 0.5, (all_points - points).clamp(max=15) * 0.1]
    rows = torch.cat([in_suit, in_rank, torch.stack(facts).movedim(0, 2).contiguous()], 2)
    return Surroundings(numbers, upcard.gather(1, numbers), rows, torch.cat([all_loose * 0.2, all_points / 30], 1))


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
def _write_planes(observations: Array, numbers: Array, new: Array, rows: Array, totals: Array) -> None:
    grid = _new_grid()
    for place in range(len(grid.cards)):
        grid.cards[place] = 0
    for table in range(len(observations)):
        seen, held, offered, found = observations[table], 0.0, 0.0, 0
        for card in range(DECK_SIZE):
            held, offered = held + seen[card], offered + seen[_UPCARD + card]
        drawn = held >= CANDIDATES
        _lay_out(seen, drawn, grid.cards, grid.ranks)
        for card in range(DECK_SIZE):  # Written without a branch, as which cards are held cannot be predicted.
            numbers[table, found] = card
            found += (found < CANDIDATES) & (seen[card] + seen[_UPCARD + card] * (not drawn) > 0)
        all_loose = all_points = 0.0
        for index in range(CANDIDATES):
            card, row = numbers[table, index], rows[table, index]
            suit, rank = divmod(card, _RANKS)
            window, in_rank = grid.cards[(suit * _ROW + rank) * PLANES :], grid.ranks[rank]
            for place in range(_WINDOW * PLANES):
                row[place] = window[place]
            for plane in range(PLANES):
                row[_WINDOW * PLANES + plane] = in_rank[plane]
            far_under, under, over, far_over = row[0], row[PLANES], row[3 * PLANES], row[4 * PLANES]
            row[_IN_RUN], row[_IN_SET] = min(under * (far_under + over) + over * far_over, 1), in_rank[0] >= 3
            melded = seen[_MELDED + card] if drawn or not offered else max(row[_IN_RUN], row[_IN_SET])
            row[_LOOSE] = (1 - melded) * (index < found)
            row[_RANK], row[_POINTS] = (rank + 1) * 0.1, min(rank + 1, 10) * row[_LOOSE] * 0.1
            new[table, index] = seen[_UPCARD + card] * (not drawn)
            all_loose, all_points = all_loose + row[_LOOSE], all_points + row[_POINTS]
        for row in rows[table]:
            row[LOOSE_LEFT], row[_POINTS_LEFT] = (
                min(all_loose - row[_LOOSE], 4) * 0.5,
                min(all_points - row[_POINTS], 1.5),
            )
        totals[table, 0], totals[table, 1] = all_loose * 0.2, all_points / 3


def compiled_surroundings(observations: Tensor) -> Surroundings | None:
    """`surroundings` of a batch of `planes`, or None where only Torch will do."""
    plain = observations.is_cpu and observations.dtype == torch.float32 and not observations.requires_grad
    if not plain or torch.compiler.is_compiling() or torch.jit.is_tracing():
        return None
    size, seen = len(observations), np.ascontiguousarray(observations.numpy())
    numbers = np.zeros((size, CANDIDATES + 1), np.int64)  # The last column takes the cards that are not candidates.
    rest = [np.empty((size, *shape), np.float32) for shape in ((CANDIDATES,), (CANDIDATES, row_size(PLANES)), (2,))]
    _write_planes(seen, numbers, *rest)
    return Surroundings(*map(torch.from_numpy, (numbers[:, :CANDIDATES], *rest)))
