"""The `cards` policy on the raw encodings, `planes` and `history`.

What a plain network lacks is the symmetry of the cards. These score every candidate from what lies round it.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agents.models.candidates import CandidateNet, Scored
from agents.models.layers import check_widths
from agents.nn import CardHead, CardTokens
from agents.nn.candidates import SLOTS, has_drawn
from agents.nn.card_grid import TOTALS, plain_melds, row_size, surroundings
from agents.nn.tokens import TokenParts
from gin_env.cards import DECK_SIZE
from gin_env.encodings import DEAL, MATCH, Encoding
from gin_env.encodings.history import KINDS


class _GridNet(CandidateNet):
    """Each layer after the first is also given the mean over the candidates of the layer before."""

    def __init__(self, encoding: Encoding | str, needed: str, widths: Sequence[int], row: int, shared: int) -> None:
        super().__init__(encoding)
        if self.encoding.name != needed:
            raise ValueError(f"{type(self).__name__} needs the encoding {needed}, not {self.encoding.name}")
        widths = check_widths(widths, 1)
        self.settings = {"policy": "cards", "observation": needed, "widths": widths, "attention": False}
        self.table = nn.Linear(shared, widths[0])
        self.card = nn.Linear(row, widths[0], bias=False)
        self.hidden = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in itertools.pairwise(widths))
        self.pooled = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.head = CardHead(self.encoding, widths[-1])
        self.ignore_match()

    def table_weights(self) -> tuple[Tensor, int]:
        return self.table.weight, self.encoding.slices["deal"].start

    def score_tokens(self, tokens: TokenParts) -> Scored:
        hidden = self.card(tokens.rows).add_(self.table(tokens.shared)[:, None]).relu_()
        mean = first_mean = hidden.sum(1) / SLOTS  # The gradient of `mean` would be a full copy.
        for depth, (layer, pooled) in enumerate(zip(self.hidden, self.pooled, strict=True)):
            mean = hidden.sum(1) / SLOTS if depth else mean
            hidden = layer(hidden).add_(pooled(mean)[:, None]).relu_()
        return Scored(tokens.candidates, self.head.scores(hidden), torch.cat([tokens.shared, first_mean], 1))


class PlanesNet(_GridNet):
    """On `planes`, the layers lie between `CardTokens` and `CardHead`."""

    def __init__(self, encoding: Encoding | str = "planes", widths: Sequence[int] = (48, 24)) -> None:
        tokens = CardTokens("planes")
        super().__init__(encoding, "planes-v1", widths, tokens.row_size, tokens.size - tokens.row_size)
        self.tokens = tokens

    def score(self, observations: Tensor, for_critic: bool) -> Scored:
        return self.score_tokens(self.tokens.parts(observations))


class HistoryNet(_GridNet):
    """On `history`, a convolution runs along the moves in order, and each move leaves its output on its card.

    The convolution spans a move and the next, so it can tell a discard that was taken from one that was declined, and
    it knows how long ago the move was. The sum over all moves describes the table.
    """

    MOVES = 64
    """The latest moves that it reads: all but a rare deal in which the players keep taking from the pile."""
    _MARKS = 4

    def __init__(self, encoding: Encoding | str = "history", widths: Sequence[int] = (48, 24)) -> None:
        shared = len(DEAL.columns) + len(MATCH.columns) + self._MARKS + TOTALS
        super().__init__(encoding, "history-v1", widths, row_size(self._MARKS + 2), shared)
        tokens = 3 * len(KINDS)
        # Over tokens, a convolution's weights are a table for each place in its span.
        self.move, self.next_move = (nn.Parameter(torch.randn(self._MARKS, tokens) * 0.5) for _ in range(2))
        self.age = nn.Parameter(torch.zeros(self._MARKS, 1, self.MOVES))

    def score(self, observations: Tensor, for_critic: bool) -> Scored:
        names = ("hand", "turned", "movers", "kinds", "cards")
        hand, turned, movers, kinds, cards = (observations[:, self.encoding.slices[name]] for name in names)
        places = movers.sign().sum(1, keepdim=True).long() - 1 - torch.arange(self.MOVES, device=hand.device)
        made, places = places >= 0, places.clamp(min=0)  # From here on, the latest move comes first.
        tokens = movers.add(kinds, alpha=3).gather(1, places).long()
        cards = cards.gather(1, places).long() * made
        spans = (tokens * self.move.shape[1] + pad(tokens[:, :-1], (1, 0))).flatten()
        weights = (self.move[:, :, None] + self.next_move[:, None]).flatten(1)
        marks = (weights.index_select(1, spans).unflatten(1, (-1, self.MOVES)) + self.age).relu_() * made

        # Place 0 of a plane takes the moves that show no card.
        blank = hand.new_zeros(hand.shape[0], DECK_SIZE + 1)
        marked = blank.expand(self._MARKS, -1, -1).scatter_add(2, cards.expand_as(marks), marks)
        top = torch.where(cards[:, :1] > 0, cards[:, :1], turned.long())
        upcard = blank.scatter(1, top, 1 - has_drawn(self.encoding, observations))[:, 1:] * (1 - hand)
        planes = torch.cat([upcard[None], marked[:, :, 1:]]).movedim(0, 1)
        around = surroundings(hand, upcard, planes, plain_melds(hand))
        state = observations[:, self.encoding.slices["deal"].start : self.encoding.slices["match"].stop]
        shared = torch.cat([state, marked.sum(2).T * 0.1, around.totals], 1)
        return self.score_tokens(TokenParts(around.candidates, around.rows, shared))
