"""The `cards` policy on a `features` encoding."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from agents.models._kernels.card_gradients import FusedCards
from agents.models._kernels.dense_gradients import parameters_of
from agents.models.candidates import CandidateNet, Scored
from agents.models.interface import ForwardPass
from agents.models.layers import check_widths, stack
from agents.nn import CardHead
from agents.nn.choices import ILLEGAL, Choices
from agents.nn.tokens import token_parts
from gin_env.checks import flag
from gin_env.encodings import Encoding


class _Attention(nn.Module):
    """One head with which the candidates look at each other. It starts as the identity."""

    def __init__(self, width: int, size: int = 16) -> None:
        super().__init__()
        self.parts, self.out = nn.Linear(width, 3 * size), nn.Linear(size, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, hidden: Tensor) -> Tensor:
        query, key, value = self.parts(hidden).chunk(3, 2)
        return hidden + self.out((query @ key.mT * query.shape[2] ** -0.5).softmax(2) @ value)


class CardNet(CandidateNet):
    """Scores each candidate card from its own row of features, and from the state of the table."""

    def __init__(self, observation: Encoding | str, widths: Sequence[int] = (48, 24), attention: bool = False) -> None:
        super().__init__(observation)
        layout = self.encoding
        if "candidates" not in layout.fields:
            raise ValueError(f"CardNet needs a features encoding, not {layout.name}")
        widths, attention = check_widths(widths, 1), flag("attention", attention)
        self.settings = {"policy": "cards", "observation": layout.name, "widths": widths, "attention": attention}
        columns = layout.fields["cards"].columns
        self.new = columns.index("new")
        self.shared = slice(layout.slices["table"].start, layout.slices["cards"].start)

        self.table = stack((self.shared.stop - self.shared.start, 48, widths[0]))
        self.card = nn.Linear(len(columns), widths[0], bias=False)
        self.attention = _Attention(widths[0]) if attention else nn.Identity()
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.head = CardHead(layout, widths[-1])
        self.ignore_match()

    def table_weights(self) -> tuple[Tensor, int]:
        return self.get_parameter("table.0.weight"), self.shared.start

    def cards(self, observations: Tensor) -> Tensor:
        """Each candidate's row of features."""
        return token_parts(self.encoding, observations).rows

    def scores(self, observations: Tensor, cards: Tensor) -> Tensor:
        """By candidate: the discard logit, and what a knock adds to it."""
        return self.scores_given(self.table(observations[:, self.shared]), cards)

    def scores_given(self, table: Tensor, cards: Tensor) -> Tensor:
        """`scores`, from what the table's layers have made of the position."""
        hidden = self.card(cards).add_(table[:, None]).relu_()
        hidden = self.attention(hidden).flatten(0, 1)
        for layer in self.hidden:
            hidden = layer(hidden).relu_()
        return self.head.scores(hidden.unflatten(0, (-1, cards.shape[1])))

    def forward_pass(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> ForwardPass:
        if not (self.kernel_threads and for_critic):
            return super().forward_pass(observations, masks, for_critic)
        layers = [*parameters_of(*self.table, self.card, *self.hidden), self.head.weight, self.head.bias]
        modes = self.kernel_threads, self.head.patient, torch.is_grad_enabled()
        actions, logits, hands = FusedCards.apply(self.encoding, observations, masks, *modes, *layers)
        return ForwardPass(Choices(actions, logits.log_softmax(1)), hands)

    def score(self, observations: Tensor, for_critic: bool) -> Scored:
        candidates, cards, _ = token_parts(self.encoding, observations)
        scores = self.scores(observations, cards)
        if not for_critic:
            return Scored(candidates, scores, observations)
        # The critic is shown two hands: the one that the actor leans to, and the one without the new card.
        leaning = torch.where(candidates.filled, scores[0].detach(), ILLEGAL).softmax(1)
        hands = torch.stack([leaning, candidates.new], 1) @ cards
        return Scored(candidates, scores, hands.mT.flatten(1))  # By column, so that a later encoding only appends.

    @property
    def for_critic(self) -> slice:
        # The critic has no use for the guesses about the opponent that a later encoding adds after the match.
        return slice(self.shared.start, self.encoding.slices["match"].stop)
