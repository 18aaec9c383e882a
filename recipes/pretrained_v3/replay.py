"""Pairs of moves as the actor learns from them: each move is only the row of the card that it gives up."""

from collections.abc import Mapping

import torch
from torch import Tensor

from agents.models.card_net import CardNet
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.moves import UPCARD
from recipes.pretrained_v3.matches import WITH_MEMORY, Decisions

_TABLE = WITH_MEMORY.slices["cards"].start

Rows = tuple[Tensor, Tensor, Tensor]
"""For each pair: the observation up to its cards, the two cards' rows, and whether each move is a knock."""


@torch.no_grad()
def rows_of(actor: CardNet, decisions: Decisions) -> Rows:
    """Taking the upcard stands for the discard that the actor would then make."""
    seen, places, moves = map(torch.from_numpy, decisions)
    cards, candidates = actor.cards(seen), places % CANDIDATES
    draws = places[:, 0] >= 2 * CANDIDATES
    new = cards[draws, :, actor.new]
    empty = WITH_MEMORY.get(seen[draws], "candidates") < 0
    throws = actor.scores(seen[draws], cards[draws])[0].masked_fill((new > 0) | empty, -torch.inf)
    taken, declined = throws.argmax(1, keepdim=True), new.argmax(1, keepdim=True)
    candidates[draws] = torch.where(moves[draws] == UPCARD, taken, declined)
    return seen[:, :_TABLE], cards.take_along_dim(candidates[..., None], 1), torch.from_numpy(decisions.knocks)


def gaps(actor: CardNet, table: Tensor, cards: Tensor, knocks: Tensor) -> Tensor:
    """The first move's logit, less the second's."""
    throw, knock = actor.scores(table, cards)
    played, other = (throw + knock * knocks).T
    return played - other


class Replay:
    """Up to so many pairs, each with the gap that its logits should have."""

    def __init__(self, size: int) -> None:
        shapes = {"table": (_TABLE,), "cards": (2, WITH_MEMORY.fields["cards"].shape[1]), "knocks": (2,), "gains": ()}
        self._columns = {name: torch.empty(size, *shape, dtype=torch.float16) for name, shape in shapes.items()}
        self._size = size
        self._kept = 0

    def __len__(self) -> int:
        return self._kept

    def add(self, rows: Rows, gains: Tensor) -> None:
        """Keep as many of these as there is room for."""
        count = min(len(gains), self._size - self._kept)
        for column, part in zip(self._columns.values(), (*rows, gains), strict=True):
            column[self._kept : self._kept + count] = part[:count]
        self._kept += count

    def take(self, places: Tensor) -> list[Tensor]:
        """These pairs' `Rows`, followed by their gains."""
        return [column.index_select(0, places).float() for column in self._columns.values()]

    def sample(self, size: int) -> list[Tensor]:
        return self.take(torch.randint(len(self), (size,)))

    def since(self, start: int) -> dict[str, Tensor]:
        """The pairs from this place on, by column."""
        return {name: column[start : self._kept] for name, column in self._columns.items()}

    def add_columns(self, columns: Mapping[str, Tensor]) -> None:
        """Keep what `since` gave."""
        self.add((columns["table"], columns["cards"], columns["knocks"]), columns["gains"])
