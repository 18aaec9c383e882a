"""From a hidden vector for each candidate card to moves."""

import torch
from torch import Tensor, nn

from agents.nn.candidates import SLOTS, Candidates
from agents.nn.choices import ILLEGAL, Choices
from agents.nn.tokens import token_parts
from gin_env.encodings import Encoding, visible_encoding
from gin_env.moves import ACTIONS, BIG_GIN, KNOCK, PASS, STOCK, UPCARD

_PATIENT_START = -4.0
"""Left alone, PPO learns to knock at once and sticks there: holding on pays only if later turns hold on too."""
_NOT_THROWN = 30
"""Taken from the upcard's own score, which has no part in taking it. A larger offset would take exp's slow path."""
_CERTAIN = 200
"""A logit that leads by this much has all the probability in float32, and is past the knock exploration's reach."""
_KNOCKS = slice(SLOTS, 2 * SLOTS)


class CardHead(nn.Module):
    """Maps a hidden vector for each of `CardTokens`' slots to logits for the 108 actions.

    One linear layer gives each card two scores. The first is the logit of discarding it, and their sum is the logit
    of knocking with it. The second starts at -4, so that a new policy is patient. Before a draw, the upcard's score
    stands for declining it, and the log-sum-exp of the other cards' scores for taking it. Where gin or big gin is
    legal, it gets all the probability. Big gin comes first, unless the encoding shows rules under which gin pays more.

    Args:
        encoding: The encoding of the observations.
        width: The size of a hidden vector.

    Attributes:
        patient: While this is set, the second score learns nothing. The trainer sets it for `patient_steps`.
    """

    patient = False

    def __init__(self, encoding: Encoding | str, width: int) -> None:
        super().__init__()
        self.encoding = visible_encoding(encoding) if isinstance(encoding, str) else encoding
        # No `nn.Linear` is kept, so that a loop which initialises every linear layer leaves the patient start alone.
        self.weight = nn.Parameter(nn.Linear(width, 2).weight.detach() * 0.1)
        self.bias = nn.Parameter(torch.tensor([0.0, _PATIENT_START]))

    def forward(self, observations: Tensor, hidden: Tensor) -> Tensor:
        """The logits, of the shape (n, 108), from the observations and `hidden` of the shape (n, 11, width)."""
        wanted = (observations.shape[0], SLOTS, self.weight.shape[1])
        if hidden.shape != wanted:
            raise ValueError(f"CardHead needs hidden vectors of the shape {wanted}, not {tuple(hidden.shape)}")
        return logits_of(token_parts(self.encoding, observations).candidates, self.scores(hidden))

    def scores(self, hidden: Tensor) -> Tensor:
        """Of the shape (2, n, cards): each card's discard logit, and what a knock adds to it."""
        # With the two outputs as rows, this product and its gradient are several times quicker.
        scores = torch.addmm(self.bias[:, None], self.weight, hidden.flatten(0, 1).T)
        scores = scores.float().unflatten(1, (-1, hidden.shape[1]))
        return torch.stack([scores[0], scores[1].detach()]) if self.patient else scores


def _options(cards: Candidates, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The actions that the scores stand for, their logits, and which of them are not an empty slot's."""
    discard = scores[0]
    knock = discard + scores[1]
    decline = (discard * cards.new).sum(1, keepdim=True)
    take = torch.where(cards.filled, discard - _NOT_THROWN * cards.new, ILLEGAL).logsumexp(1, keepdim=True)
    logits = torch.cat([discard, knock, decline, decline, take, torch.zeros_like(take)], 1)
    calls = cards.numbers.new_tensor([STOCK, PASS, UPCARD, BIG_GIN]).expand(logits.shape[0], -1)
    actions = torch.cat([cards.numbers, cards.numbers + KNOCK, calls], 1)
    real = torch.cat([cards.filled, cards.filled, torch.ones_like(calls, dtype=torch.bool)], 1)
    return actions, logits, real


def _ranks(cards: Candidates, logits: Tensor) -> Tensor:
    """For each option: 3 for big gin, 2 or 4 for gin, and 1 for any other. Only the highest legal rank is played."""
    ranks = torch.ones_like(logits)
    ranks[:, _KNOCKS] += cards.gin + 2 * cards.beats_big_gin
    ranks[:, -1] = 3
    return ranks


def choices_of(cards: Candidates, scores: Tensor, masks: Tensor) -> Choices:
    """The distribution over the legal moves."""
    actions, logits, real = _options(cards, scores)
    ranks = _ranks(cards, logits) * (masks.gather(1, actions) & real)
    allowed = ranks == ranks.amax(1, keepdim=True)
    return Choices(actions, torch.where(allowed, logits, ILLEGAL).log_softmax(1))


def logits_of(cards: Candidates, scores: Tensor) -> Tensor:
    """108 logits that give the same distribution as `choices_of` once they are masked."""
    actions, logits, real = _options(cards, scores)
    # Scores can grow past any fixed bonus, so each rank is lifted over the whole range of the row.
    spread = logits.detach().amax(1, keepdim=True) - logits.detach().amin(1, keepdim=True)
    logits = logits + (_ranks(cards, logits) - 1) * (spread + _CERTAIN)
    every = logits.new_full((logits.shape[0], ACTIONS + 1), ILLEGAL)  # The last column takes the empty slots.
    return every.scatter(1, torch.where(real, actions, ACTIONS), logits)[:, :ACTIONS]
