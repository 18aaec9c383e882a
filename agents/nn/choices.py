"""Distributions over a few of the 108 actions, which are cheaper to train than ones over all of them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gin_env.moves import ACTIONS

ILLEGAL = -1e30
"""The logit of a move that may not be made: below any score, yet finite, so that 0 times it is 0."""


class Choices(NamedTuple):
    """A batch of distributions, each over a few of the actions: discards, as many knocks, then the other four."""

    actions: Tensor
    log_probs: Tensor

    def spread(self) -> Tensor:
        """The log-probability of each of the 108 actions."""
        every = self.log_probs.new_full((self.actions.shape[0], ACTIONS), ILLEGAL)
        return every.scatter_reduce(1, self.actions, self.log_probs, "amax")

    def log_prob(self, actions: Tensor) -> Tensor:
        """The log-probability of one action in each row."""
        # An empty slot may repeat a card's action, but it comes after that card.
        places = (self.actions == actions[:, None]).max(1, keepdim=True).indices
        return self.log_probs.gather(1, places)[:, 0]

    def entropy(self) -> Tensor:
        """The entropy of each row."""
        return -(self.log_probs.softmax(1) * self.log_probs).sum(1)


def masked(logits: Tensor, masks: Tensor) -> Choices:
    """The choices that 108 logits make among the legal moves."""
    legal = torch.where(masks, logits.float().clamp(min=ILLEGAL / 2), ILLEGAL)
    return Choices(torch.arange(ACTIONS, device=masks.device).expand_as(masks), legal.log_softmax(1))


def knock_bonus(log_probs: Tensor) -> Tensor:
    """For each row, log p + log(1 - p), where p is the likeliest knock's share against the likeliest discard.

    `knock_exploration` times this is added to the entropy bonus. The entropy's own pull fades as p nears 0, so a policy
    that has learned patience would never find the few positions where a knock is right. This pull does not fade. It is
    0 where there is no choice.

    Args:
        log_probs: The log-probabilities of the 108 actions after masking, of the shape (n, 108).
    """
    discard, knock = log_probs[:, :-4].unflatten(1, (2, -1)).max(2).values.T  # `amax` has a slower gradient.
    odds = knock - discard
    choice = (odds.abs() < 50) & (discard > -50)
    odds = torch.where(choice, odds, 0)  # Far from 0, the logarithms are slow.
    return (logsigmoid(odds) + logsigmoid(-odds)) * choice
