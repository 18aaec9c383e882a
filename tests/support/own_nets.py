"""Networks as users write them."""

import numpy as np
import torch
from torch import nn


class Linear(nn.Module):
    def __init__(self, encoding, scale=1):
        super().__init__()
        self.layer, self.scale = nn.Linear(encoding.size, 108), scale

    def forward(self, observations):
        return self.layer(observations) * self.scale


class WithValue(nn.Module):
    """It also has a layer that keeps statistics, and one that is frozen."""

    def __init__(self, encoding, width=8):
        super().__init__()
        first = nn.Linear(encoding.size, width).requires_grad_(False)
        self.layers = nn.Sequential(first, nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, 109))

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, :108], outputs[:, 108]


class Misshapen(Linear):
    def __init__(self, encoding, values=False):
        super().__init__(encoding)
        self.values = values

    def forward(self, observations):
        logits = super().forward(observations)
        return (logits, logits[:, :3]) if self.values else logits[:, :107]


class NotANumber(Linear):
    def forward(self, observations):
        return super().forward(observations) * torch.nan


class Recurrent(Linear):
    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observations, state):
        return super().forward(observations), state + 1


class InPlace(Linear):
    def forward(self, observations):
        return super().forward(observations.mul_(2).sub_(1))


class Cooling(Linear):
    """NumPy draws its first weights, and its temperature is extra state."""

    def __init__(self, encoding):
        super().__init__(encoding)
        self.offset = nn.Parameter(torch.tensor(np.random.rand(108), dtype=torch.float32))
        self.temperature = 1.0

    def forward(self, observations):
        if self.training:
            self.temperature = float(np.float32(self.temperature * 0.9))
        return (super().forward(observations) + self.offset) / self.temperature

    def get_extra_state(self):
        return torch.tensor(self.temperature)

    def set_extra_state(self, state):
        self.temperature = state.item()
