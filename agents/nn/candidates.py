"""The cards that a seat chooses among: its hand, and the upcard before a draw."""

from typing import NamedTuple

from torch import Tensor

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.encodings import Encoding

SLOTS = CANDIDATES
"""Room for the candidates of the largest hand. A smaller hand leaves the last slots empty."""


class Candidates(NamedTuple):
    """Each field has the shape (n, `SLOTS`)."""

    numbers: Tensor
    filled: Tensor
    """False for an empty slot, whose number means nothing."""
    new: Tensor
    """1 for the upcard, before a draw."""
    gin: Tensor
    """1 where a knock with this card is gin."""
    beats_big_gin: Tensor
    """1 where that gin is known to pay more than big gin, as it may under house rules."""


def has_drawn(encoding: Encoding, observations: Tensor) -> Tensor:
    """A column with 1 where the seat has drawn and is to discard."""
    start, columns = encoding.slices["deal"].start, encoding.fields["deal"].columns
    discarding = observations[:, start + columns.index("discard")]
    to_move = observations[:, start + columns.index("to_move")]
    return (discarding * to_move)[:, None]
