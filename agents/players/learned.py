"""A network as a player."""

import functools
import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.models.checkpoints import StoredActor, checkpoint_file, read_actor
from agents.models.compiled_cards import CompiledCards
from agents.models.running import Follower, Runner
from agents.models.running import torch_threads as torch_threads
from gin_env.checks import brief
from gin_env.compiled.jit import Array, inlined, kernel
from gin_env.compiled.rng import mix, uniform
from gin_env.encodings import encode, visible_encoding
from gin_env.game.view import View, require_turn
from gin_env.moves import ACTIONS
from gin_env.rules import Rules

if TYPE_CHECKING:
    from agents.models.networks import Network

_ROWS_AT_ONCE = 512
"""Few enough that a layer's output stays in the processor's cache."""


@kernel
def _likeliest(logits: Array) -> int:
    """The first of the largest, or -1 where the logits make no distribution."""
    best, most, broken = 0, logits[0], False
    for place in range(len(logits)):
        best, most = place if logits[place] > most else best, max(most, logits[place])
        broken |= math.isnan(logits[place])
    return -1 if broken or not math.isfinite(most) else best


@inlined
def _draw(logits: Array, most: float, seed: int, seen: Array) -> int:
    """A choice by its chance. The roll depends on nothing but the seed and the bits of the observation."""
    key, total, running = seed, 0.0, 0.0
    for value in seen:
        key = mix(key, value)
    for logit in logits:
        total += math.exp(np.float64(logit) - most)
    for place in range(len(logits)):
        running += math.exp(np.float64(logits[place]) - most)
        if running > uniform(key) * total:
            break
    return place


@kernel
def _pick(actions: Array, logits: Array, sample: bool, seed: int, observations: Array, out: Array) -> bool:
    """Write a move for each row. False if some row has none."""
    for row in range(len(out)):
        place = _likeliest(logits[row])
        if place < 0:
            return False
        out[row] = actions[row, _draw(logits[row], logits[row, place], seed, observations[row]) if sample else place]
    return True


class Learned:
    """A network as a player. The built-in `cards` network runs in a kernel, and any other in Torch.

    Args:
        network: What chooses the moves.
        name: The name in reports and records.
        seed: Fixes the draws of `sample`.
        sample: Draw each move by its chance, instead of taking the likeliest.
        sees_score: False for a network that was trained on lone deals. It has never seen a score, so it is shown none.
        trained_rules: The rules that it was trained under, where they are known.

    Attributes:
        observation: The name of the encoding that `act_batch` takes.
    """

    trained_rules: Rules | None = None
    loaded_for: Rules | None = None
    """The rules for which a shipped player chose its weights. It has already said if they were not trained for them."""

    def __init__(
        self,
        network: "Network | StoredActor",
        name: str,
        seed: int = 0,
        sample: bool = False,
        sees_score: bool = True,
        trained_rules: Rules | None = None,
    ) -> None:
        self.name, self.seed, self.sample, self.sees_score = name, seed, sample, sees_score
        self.observation, self.trained_rules = network.encoding.name, trained_rules
        if isinstance(network, StoredActor):
            self._stored = network
        else:
            self.network = network.requires_grad_(False).eval()

    @functools.cached_property
    def network(self) -> "Network":
        """The Torch module, made when it is first asked for. Changing or replacing it changes the play."""
        return self._stored.network().requires_grad_(False).eval()

    @functools.cached_property
    def _follower(self) -> Follower:
        return Follower()

    def _runner(self) -> Runner:
        return self._follower.runner(self.network) if "network" in vars(self) else self._stored.compiled

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_follower"}

    @property
    def thread_safe(self) -> bool:
        """Whether several threads may call `act_batch` at once, each on a part of a batch, for the same moves."""
        own = getattr(self.act_batch, "__func__", None) is Learned.act_batch
        return own and isinstance(self._runner(), CompiledCards)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row of `observations` (n, size) and `masks` (n, 108)."""
        runner = self._runner()
        return self._moves(runner, *self._checked(observations, masks, runner.encoding.size))

    def _checked(self, observations: Array, masks: Array, size: int) -> tuple[Array, Array]:
        observations, masks = np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.bool_)
        if observations.shape != (len(masks), size) or masks.shape[1:] != (ACTIONS,):
            raise ValueError(
                f"{self.name} takes batches of {self.observation} ({size} values) and of masks "
                f"({ACTIONS}), not the shapes {observations.shape} and {masks.shape}"
            )
        return observations, masks

    def _moves(self, runner: Runner, observations: Array, masks: Array) -> Array:
        moves = np.empty(len(masks), np.int64)
        for start in range(0, len(masks), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            seen = observations[part]
            actions, logits = runner.choices(seen, masks[part], bool(self.sees_score))
            if not _pick(actions, logits, bool(self.sample), self.seed, seen.view(np.int32), moves[part]):
                raise self._no_numbers(seen)
        return moves

    def _no_numbers(self, observations: Array) -> ValueError:
        cause = "" if np.isfinite(observations).all() else ", as the observations that it was given are not finite"
        return ValueError(f"the network of {self.name} returned NaN or infinite logits{cause}")

    def _shown(self, view: View) -> tuple[Array, Array]:
        mask = require_turn(view)
        return encode(view, self.observation)[None], mask[None]

    def act(self, view: View) -> int:
        """The action for a view whose seat is to move."""
        return int(self.act_batch(*self._shown(view))[0])

    def probabilities(self, view: View) -> Array:
        """The chance of each of the 108 actions."""
        seen, masks = self._shown(view)
        (actions,), (logits,) = self._runner().choices(seen, masks, bool(self.sees_score))
        if (best := _likeliest(logits)) < 0:
            raise self._no_numbers(seen)
        chances = np.bincount(actions, np.exp(logits - logits[best], dtype=np.float64), ACTIONS)
        return chances / chances.sum()

    def __repr__(self) -> str:
        return f"<Learned {self.name}, {self.observation}>"


def is_zip(path: Path) -> bool:
    """Whether the file is a zip, or is named as one."""
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04" or path.suffix.lower() == ".zip"


def load_learned(
    path: Path,
    seed: int,
    sample: bool,
    observation: str | None,
    activation: str | None,
    network: type | str | None = None,
) -> Learned:
    """The player in a run folder, a checkpoint or a Stable-Baselines3 zip. `agents.load` explains the arguments."""
    file = checkpoint_file(path)
    actor: Network | StoredActor
    if file.is_file() and is_zip(file):
        from agents.models.sb3_zip import read_sb3_actor

        actor, training = read_sb3_actor(file, observation, activation, network)
    else:
        actor, training = read_actor(file, network)
    # One flag serves both players of a match, so it is no error that it was meant for the other.
    own = actor.settings.get("activation")
    if None not in (activation, own) and str(activation).replace("_", "").strip().lower() != own:
        warnings.warn(f"{file} keeps its own activation; {brief(activation)} is only for a stock SB3 zip", stacklevel=3)
    if observation is not None and visible_encoding(observation) is not actor.encoding:
        raise ValueError(f"{file} was made for the encoding {actor.encoding.name}, not {observation}")
    return Learned(actor, str(path), seed, sample, *training)
