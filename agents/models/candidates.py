"""What the `cards` networks share on every encoding: they score the candidate cards, and a `CardHead` makes moves."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from agents import upgrade
from agents.models.interface import ForwardPass, Network
from agents.nn import CardHead
from agents.nn.candidates import Candidates
from agents.nn.head import choices_of, logits_of


class Scored(NamedTuple):
    candidates: Candidates
    scores: Tensor
    """From `CardHead.scores`."""
    summary: Tensor


class CandidateNet(Network):
    """One small network scores each candidate, with shared weights.

    A subclass makes `head`, and writes `score` and `table_weights`.
    """

    head: CardHead

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade.cards_network(state))

    @torch.no_grad()
    def ignore_match(self) -> None:
        """Clear the weights on the score, of which lone deals teach nothing. Training on matches starts from there."""
        weights, first_input = self.table_weights()
        match = self.encoding.slices["match"]
        weights[:, match.start - first_input : match.stop - first_input] = 0

    def table_weights(self) -> tuple[Tensor, int]:
        """The weights of the layer that reads the score, and the place in an observation of its first input."""
        raise NotImplementedError

    def score(self, observations: Tensor, for_critic: bool) -> Scored:
        raise NotImplementedError

    def logits(self, observations: Tensor) -> Tensor:
        candidates, scores, _ = self.score(observations, False)
        return logits_of(candidates, scores)

    def forward_pass(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> ForwardPass:
        candidates, scores, summary = self.score(observations, for_critic)
        return ForwardPass(choices_of(candidates, scores, masks), summary)
