"""From an observation to a token for each candidate card."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.nn.candidates import SLOTS, Candidates
from agents.nn.card_grid import planes_surroundings
from gin_env.encodings import Encoding, visible_encoding
from gin_env.encodings.features_v5 import gin_bonuses_in
from gin_env.encodings.planes import PLANES_V1

_KNOWN = slice(PLANES_V1.slices["own_known"].start, PLANES_V1.slices["opponent_known"].stop)


class TokenParts(NamedTuple):
    """A token is its card's row, followed by the values that all cards of the position share."""

    candidates: Candidates
    rows: Tensor
    shared: Tensor


class CardTokens(nn.Module):
    """Maps observations to tokens of the shape (n, 11, `size`), one for each candidate card. It has no weights.

    The candidates are the hand, and the upcard before a draw. On `planes`, a token holds what lies near its card in
    suit and rank, whether the card is melded, and the state of the deal and the match. On a `features` encoding, it
    holds the card's features and the table's. With hands of under ten cards, the last slots have no card.

    Args:
        encoding: `planes` or a `features` encoding.

    Attributes:
        size: The number of values in a token.
        slots: The number of tokens for each position.
        row_size: How many of a token's first values describe its own card. The rest are the same in every slot.
    """

    slots = SLOTS

    def __init__(self, encoding: Encoding | str) -> None:
        super().__init__()
        self.encoding = visible_encoding(encoding) if isinstance(encoding, str) else encoding
        _, rows, shared = self.parts(torch.zeros(1, self.encoding.size, dtype=torch.float32, device="cpu"))
        self.row_size = rows.shape[2]
        self.size = self.row_size + shared.shape[1]

    def forward(self, observations: Tensor) -> Tensor:
        """The tokens of a batch of observations."""
        _, rows, shared = self.parts(observations)
        return torch.cat([rows, shared[:, None].expand(-1, SLOTS, -1)], 2)

    def parts(self, observations: Tensor) -> TokenParts:
        """The tokens before they are joined. A first layer is quicker if it reads the shared part only once."""
        return token_parts(self.encoding, observations)


def token_parts(encoding: Encoding, observations: Tensor) -> TokenParts:
    if observations.shape[1:] != (encoding.size,):
        raise ValueError(f"{encoding.name} has the shape (n, {encoding.size}), not {tuple(observations.shape)}")
    if encoding is PLANES_V1:
        return _from_planes(observations)
    if {"candidates", "table", "cards"} <= encoding.fields.keys():
        return _from_features(encoding, observations)
    raise ValueError(f"CardTokens and CardHead read planes or a features encoding, not {encoding.name}")


def _from_planes(observations: Tensor) -> TokenParts:
    cards = planes_surroundings(observations)
    state = observations[:, PLANES_V1.slices["deal"].start : PLANES_V1.slices["match"].stop]
    known_counts = observations[:, _KNOWN].unflatten(1, (2, -1)).sum(2) / 3
    return TokenParts(cards.candidates, cards.rows, torch.cat([state, known_counts, cards.totals], 1))


def _from_features(encoding: Encoding, observations: Tensor) -> TokenParts:
    places, columns = encoding.slices, encoding.fields["cards"].columns
    rows = observations[:, places["cards"]].unflatten(1, (SLOTS, -1)).contiguous()
    numbers = observations[:, places["candidates"]].long()
    new, gin = rows[:, :, columns.index("new")], rows[:, :, columns.index("gin")]
    gin_bonus, big_gin_bonus = (observations[:, place, None] for place in gin_bonuses_in(encoding))
    candidates = Candidates(numbers.clamp(min=0), numbers >= 0, new, gin, gin * (gin_bonus > big_gin_bonus))
    return TokenParts(candidates, rows, observations[:, places["table"].start : places["cards"].start])
