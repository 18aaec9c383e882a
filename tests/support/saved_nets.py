"""Networks as a user would write them."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, encoding, width=6, squash=False):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(encoding.size, width), nn.Tanh() if squash else nn.ReLU(), nn.Dropout(0.5))
        self.logits, self.value = nn.Linear(width, 108), nn.Linear(width, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.logits(hidden), self.value(hidden)


class Keeper(Net):
    """It keeps its options and its encoding, and has buffers and a transposed weight."""

    def __init__(self, encoding, width=6):
        super().__init__(encoding, width)
        self.encoding, self.width = encoding, width
        self.body.append(nn.BatchNorm1d(width))
        self.logits.weight = nn.Parameter(torch.randn(width, 108).T)
        self.register_buffer("floor", torch.tensor(-torch.inf))


class Narrow(Net):
    def forward(self, observations):
        return super().forward(observations)[0][:, :52]


class NotANumber(Net):
    def forward(self, observations):
        return super().forward(observations)[0] * torch.nan


class Branching(Net):
    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


class Sorting(Net):
    """Its outputs depend on the order in which `topk` gives equal values."""

    def forward(self, observations):
        return super().forward(observations)[0] + observations.topk(108).indices / 100


class InPlace(Net):
    def __init__(self, encoding, noise=False):
        super().__init__(encoding)
        self.noise = noise

    def initial_state(self, n):
        return torch.zeros(n, 6)

    def forward(self, observations, state):
        state.add_(self.body(observations)).tanh_()
        return self.logits(state), self.value(state), state + torch.randn_like(state) if self.noise else state
