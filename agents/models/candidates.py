"""What the `cards` policy does on every encoding: score eleven candidate cards, and make moves of the scores.

A card's score is its discard logit; its knock logit adds a second output. Before a draw, the upcard's score stands
for declining it, and the log-sum-exp of the other ten for taking it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.models.interface import ILLEGAL, Choices, Judgement, Network
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.moves import BIG_GIN, KNOCK, PASS, STOCK, UPCARD

_PATIENT_START = -4.0
"""Left alone, PPO learns to knock at once and sticks there: holding on pays only if later turns hold on too."""


class Scored(NamedTuple):
    """The candidates of a batch: the hand, and the upcard before a draw."""

    numbers: Tensor
    new: Tensor
    """1 for the upcard, before a draw."""
    gin: Tensor
    """1 where a knock with this card is gin."""
    scores: Tensor
    """The discard logits, and what a knock adds to them."""
    summary: Tensor


def _options(scored: Scored) -> tuple[Tensor, Tensor]:
    """The actions that the scores stand for, and their logits."""
    throw, new, numbers = scored.scores[0], scored.new, scored.numbers
    decline = (throw * new).sum(1, keepdim=True)
    take = (throw - 30 * new).logsumexp(1, keepdim=True)  # A larger offset would take exp's slow path.
    logits = torch.cat([throw, throw + scored.scores[1], decline, decline, take, torch.zeros_like(take)], 1)
    calls = numbers.new_tensor([STOCK, PASS, UPCARD, BIG_GIN]).expand(numbers.shape[0], -1)
    return torch.cat([numbers, numbers + KNOCK, calls], 1), logits


def choose_among(scored: Scored, masks: Tensor) -> Choices:
    actions, logits = _options(scored)
    # Only the legal moves of the highest rank count: big gin, then gin. Scores grow too large for a bonus to do.
    ranks = torch.ones_like(logits)
    ranks[:, CANDIDATES : 2 * CANDIDATES] += scored.gin
    ranks[:, -1] = 3
    ranks *= masks.gather(1, actions)
    allowed = ranks == ranks.amax(1, keepdim=True)
    return Choices(actions, torch.where(allowed, logits, ILLEGAL).log_softmax(1))


class CandidateNet(Network):
    """One small network scores each candidate, with shared weights. A subclass writes `score`."""

    patient = False
    """While the trainer sets this, the knock term learns nothing, and so stays near its patient start."""

    def add_head(self, width: int) -> None:
        self.head = nn.Linear(width, 2)
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([0.0, _PATIENT_START]))

    @torch.no_grad()
    def ignore_match(self, weights: Tensor, first_input: int) -> None:
        """Lone deals never move the weights on the score. At zero, training on matches can start from them."""
        match = self.encoding.slices["match"]
        weights[:, match.start - first_input : match.stop - first_input] = 0

    def two_scores(self, hidden: Tensor, cards: int = CANDIDATES) -> Tensor:
        # With the two outputs as rows, this product and its gradient are several times quicker.
        return torch.addmm(self.head.bias[:, None], self.head.weight, hidden.T).float().unflatten(1, (-1, cards))

    def score(self, observations: Tensor, for_critic: bool) -> Scored:
        raise NotImplementedError

    def logits(self, observations: Tensor) -> Tensor:
        return Choices(*_options(self.score(observations, False))).spread()

    def judge(self, observations: Tensor, masks: Tensor, for_critic: bool = False) -> Judgement:
        scored = self.score(observations, for_critic)
        if self.patient:
            scored = scored._replace(scores=torch.stack([scored.scores[0], scored.scores[1].detach()]))
        return Judgement(choose_among(scored, masks), scored.summary)
