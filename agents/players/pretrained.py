"""The agents that ship with the package. Each has one set of weights for each preset."""

import functools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.numpy

from agents.models.checkpoints import read_actor
from agents.models.compiled_cards import CompiledCards
from agents.models.habits import (
    MEMORY_WEIGHTS,
    as_habits,
    compile_with_memory,
    no_habits,
    note_showdown,
    recall,
    with_memory,
)
from agents.players.learned import Learned
from gin_env.cards import parse_cards, to_bits
from gin_env.compiled.jit import Array
from gin_env.game.showdown import Showdown
from gin_env.game.view import kernel_input
from gin_env.rules import PRESETS, Rules

WEIGHTS = Path(__file__).parents[1] / "weights"


def weights_for(preset: str, player: str = "pretrained") -> Path:
    """The checkpoint that a shipped agent plays this preset with."""
    return WEIGHTS / (f"{preset}.safetensors" if player == "pretrained" else f"{player}-{preset}.safetensors")


class Pretrained(Learned):
    """The first shipped agent, with the weights of the preset that is nearest to `rules`."""

    name = "pretrained"

    def __init__(self, rules: Rules, seed: int = 0, sample: bool = False) -> None:
        self.preset, self.loaded_for = rules.nearest_preset, rules
        if rules != PRESETS[self.preset]:
            warnings.warn(f"{self.name} has no weights for {rules}, and uses those for {self.preset}", stacklevel=3)
        actor, training = read_actor(weights_for(self.preset, self.name))
        super().__init__(actor, self.name, seed, sample, *training)


class PretrainedV2(Pretrained):
    """The shipped agent that remembers its opponent's habits from the showdowns of the match.

    Given no state, it plays as in a match's first deal. So does its `network`, which is only a copy.
    """

    name = "pretrained-v2"

    def _runner(self) -> CompiledCards:
        return self._stored.compiled

    @functools.cached_property
    def _remembering(self) -> CompiledCards:
        memory = safetensors.numpy.load_file(weights_for(self.preset, type(self).name))[MEMORY_WEIGHTS]
        return compile_with_memory(self._stored.settings["widths"], with_memory(self._stored.weights, memory))

    def initial_state(self, size: int) -> Array:
        """What it remembers at the start of so many matches."""
        return no_habits(size)

    def act_batch(self, observations: Array, masks: Array, state: Array | None = None) -> Any:
        """An action for each row, or with a state, `(actions, state)`."""
        if state is None:
            return super().act_batch(observations, masks)
        observations, masks = self._checked(observations, masks, self._stored.encoding.size)
        return self._moves(self._remembering, recall(observations, as_habits(state, len(masks))), masks), state

    def showdown_batch(self, showdowns: Sequence[Showdown], state: Array) -> Array:
        """The state after each of these deals."""
        state = as_habits(state, len(showdowns))
        for showdown, habits in zip(showdowns, state, strict=True):
            tables, _, seat = kernel_input(showdown.view)
            note_showdown(tables, 1 - seat, to_bits(parse_cards(showdown.hands[1])), habits)
        return state


SHIPPED = {agent.name: agent for agent in (Pretrained, PretrainedV2)}
