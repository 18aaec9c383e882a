"""What the tests of tournaments, sweeps and Ray share."""

import json

from safetensors.torch import load_file

TINY = """
[settings]
steps = 1536
tables = 32
rollout = 16
batch = 256
checkpoint_every = 512
selection_matches = 10
final_matches = 20
"""
OWN_NETWORK = """
import torch
from gin_env.encodings import register_encoding

register_encoding("my-hand", 4, lambda view: [sum(card[-1].lower() == suit for card in view.hand) for suit in "cdhs"])

class Net(torch.nn.Linear):
    def __init__(self, encoding):
        super().__init__(encoding.size, 108)
"""


def same_weights(one, other):
    first, second = load_file(one), load_file(other)
    return first.keys() == second.keys() and all(first[name].equal(second[name]) for name in first)


def figures_of(run):
    """A run's final evaluation, apart from the name of its folder."""
    figures = json.loads((run / "evaluation.json").read_text())
    assert figures.pop("player") == str(run)
    return figures
