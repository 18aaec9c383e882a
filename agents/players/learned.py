"""A network as a player."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from agents.models.checkpoints import checkpoint_file, read_checkpoint
from agents.models.networks import Choices, Network
from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.rng import mix, uniform
from gin_env.encodings import encode, visible_encoding
from gin_env.game.view import View, require_turn
from gin_env.moves import ACTIONS

_ROWS_AT_ONCE = 512
"""Few enough that a layer's output stays in the processor's cache."""


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    if threads != earlier:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if threads != earlier:
            torch.set_num_threads(earlier)


@kernel
def _rolls(seed: int, observations: Array, out: Array) -> None:
    """A number from 0 to 1 for each observation, which depends on nothing else but the seed."""
    for row in range(len(observations)):
        key = seed
        for value in observations[row]:
            key = mix(key, value)
        out[row] = uniform(key)


class Learned:
    """Takes the network's likeliest move, or with `sample` draws one.

    A network trained on lone deals has never seen a score, so without `sees_score` it is shown none.
    """

    def __init__(self, network: Network, name: str, seed: int = 0, sample: bool = False, sees_score: bool = True):
        self.network, self.name = network.requires_grad_(False), name
        self.seed, self.sample, self.sees_score = seed, sample, sees_score
        self.observation = network.encoding.name

    def _choices(self, observations: Array, masks: Array) -> Choices:
        if not self.sees_score:
            observations = observations.copy()
            self.network.encoding.get(observations, "match")[:] = 0
        device = next(self.network.parameters()).device
        # On one thread the sums round alike whatever the caller's setting, and a busy machine does not stall them.
        # Nor does a run's mixed precision reach its opponents.
        with (
            torch.inference_mode(),
            torch_threads(1),
            torch.autocast(device.type, enabled=False),
        ):
            choices = self.network(torch.as_tensor(observations, device=device), torch.as_tensor(masks, device=device))
        return Choices(choices.actions.cpu(), choices.log_chances.cpu())

    def act_batch(self, observations: Array, masks: Array) -> Array:
        observations, masks = np.ascontiguousarray(observations, np.float32), np.asarray(masks, np.bool_)
        if observations.shape != (len(masks), self.network.encoding.size) or masks.shape[1:] != (ACTIONS,):
            raise ValueError(
                f"{self.name} takes batches of {self.observation} ({self.network.encoding.size} values) and of masks "
                f"({ACTIONS}), not the shapes {observations.shape} and {masks.shape}"
            )
        actions = np.empty(len(masks), np.int64)
        for start in range(0, len(masks), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            options, log_chances = (each.numpy() for each in self._choices(observations[part], masks[part]))
            picks = self._draw(observations[part], log_chances) if self.sample else log_chances.argmax(1)
            actions[part] = options[np.arange(len(picks)), picks]
        return actions

    def _draw(self, observations: Array, log_chances: Array) -> Array:
        rolls, running = np.empty(len(observations)), np.exp(log_chances, dtype=np.float64).cumsum(1)
        _rolls(self.seed, observations.view(np.int32), rolls)
        return (running > rolls[:, None] * running[:, -1:]).argmax(1)

    def act(self, view: View) -> int:
        mask = require_turn(view)
        return int(self.act_batch(encode(view, self.observation)[None], mask[None])[0])

    def probabilities(self, view: View) -> Array:
        """The chance of each of the 108 actions."""
        mask = require_turn(view)
        actions, log_chances = self._choices(encode(view, self.observation)[None], mask[None])
        chances = np.bincount(actions[0].numpy(), log_chances[0].exp().numpy(), ACTIONS)
        return chances / chances.sum()

    def __repr__(self) -> str:
        return f"<Learned {self.name}, {self.observation}>"


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04" or path.suffix.lower() == ".zip"


def load_learned(path: Path, seed: int, sample: bool, observation: str | None, activation: str | None) -> Learned:
    file = checkpoint_file(path)
    if file.is_file() and is_zip(file):
        from agents.models.sb3_zip import read_sb3_zip

        return Learned(read_sb3_zip(file, observation, activation), str(path), seed, sample)
    checkpoint = read_checkpoint(file)
    network = checkpoint.network()
    if observation is not None and visible_encoding(observation) is not network.encoding:
        raise ValueError(f"{file} was made for the encoding {network.encoding.name}, not {observation}")
    return Learned(network, str(path), seed, sample, checkpoint.about.get("episode") == "match")
