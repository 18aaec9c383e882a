"""The agents that ship with the package."""

import functools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from agents.models.checkpoints import read_actor, read_checkpoint
from agents.models.habits import (
    MEMORY_WEIGHTS,
    CompiledHabits,
    after_showdowns,
    as_habits,
    compile_habits,
    no_habits,
    recall,
    with_memory,
)
from agents.models.stored import StoredActor
from agents.models.verify import is_unchanged
from agents.players.learned import HabitsSeat, Learned, Recurrent, Remembering
from gin_env.compiled.jit import Array
from gin_env.encodings import HIDDEN
from gin_env.encodings.features_v4 import FEATURES_V4
from gin_env.encodings.features_v5 import FEATURES_V5
from gin_env.game.showdown import Showdown
from gin_env.game.view import View
from gin_env.rules import PRESETS, Rules
from gin_env.seats import Seat
from gin_env.seats.batched import BatchSeat, RecurrentSeat

WEIGHTS = Path(__file__).parents[1] / "weights"

HIDDEN[with_memory(FEATURES_V4).name] = with_memory(FEATURES_V4)  # A pickle of `pretrained-v2` may name this layout.


def weights_for(preset: str, player: str = "pretrained") -> Path:
    """The checkpoint that `pretrained` or `pretrained-v2` plays this preset with."""
    return WEIGHTS / (f"{preset}.safetensors" if player == "pretrained" else f"{player}-{preset}.safetensors")


@functools.lru_cache(maxsize=256)
def _preset_for(player: str, rules: Rules) -> str:
    rules.require_full_size(player)
    return rules.nearest_preset


@functools.lru_cache(maxsize=32)
def _loaded(kind: type["Pretrained"], preset: str, seed: int, sample: bool) -> Any:
    return kind(PRESETS[preset], seed, sample)


@functools.cache
def _shipped(player: str, preset: str) -> StoredActor:
    return read_actor(weights_for(preset, player))[0]


class Pretrained(Learned):
    """The first shipped agent. It plays any position with the weights of the preset that is nearest to its rules.

    `rules` choose the weights of `network` and of a bare `act_batch`, which are told no rules. A `network` that has
    been changed plays under any rules.
    """

    name = "pretrained"
    follows_rules = True

    def __init__(self, rules: Rules | None = None, seed: int = 0, sample: bool = False) -> None:
        self.preset = _preset_for(self.name, rules or Rules())
        actor, training = read_actor(weights_for(self.preset, self.name))
        super().__init__(actor, self.name, seed, sample, *training)
        self.trained_rules = rules

    def check_rules(self, rules: Rules) -> None:
        """Refuse other sizes, and warn of house rules."""
        name = type(self).name
        preset = _preset_for(name, rules)
        if rules != PRESETS[preset] and self.under(rules).preset == preset:  # `under` warns of a changed network.
            warnings.warn(f"{name} has no weights for {rules}, and uses those for {preset}", stacklevel=1)

    def under(self, rules: Rules) -> Self:
        """This agent with the weights for these rules."""
        preset = _preset_for(type(self).name, rules)
        kind: Any = type(self)
        if preset == self.preset:
            return self
        if self._has_module and not is_unchanged(self.network, _shipped(kind.name, self.preset)):
            warnings.warn(f"{kind.name} plays {rules} with its changed network for {self.preset}", stacklevel=1)
            return self
        return _loaded(kind, preset, self.seed, self.sample)

    def act(self, view: View) -> int:
        return Learned.act(self._for_view(view), view)

    def probabilities(self, view: View) -> Array:
        return Learned.probabilities(self._for_view(view), view)

    def _for_view(self, view: View) -> Self:
        rules = getattr(view, "rules", None)  # Anything but a view is refused further on.
        return self if rules is None or rules is PRESETS[self.preset] else self.under(rules)

    def new_seat(self, size: int) -> Seat:
        return _FollowingSeat(self)


class PretrainedV2(Pretrained, Remembering):
    """The shipped agent that remembers its opponent's habits from the showdowns of the match.

    Given no state, it plays as in a match's first deal. So does its `network`, which is only a copy.
    """

    name = "pretrained-v2"
    _has_module = False

    @functools.cached_property
    def _remembering(self) -> CompiledHabits:
        memory = read_checkpoint(weights_for(self.preset, type(self).name)).arrays[MEMORY_WEIGHTS]
        compiled = compile_habits(self._stored.settings, self._stored.weights | {MEMORY_WEIGHTS: memory})
        assert compiled is not None
        return compiled

    def initial_state(self, size: int) -> Array:
        """What it remembers at the start of so many matches."""
        return no_habits(size)

    def _step(self, observations: Array, masks: Array, state: Array) -> tuple[Array, Array, Array, Array]:
        """The memory helps to seed the sampling. It is returned as it is, since only a showdown changes it."""
        observations, masks = self._checked(observations, masks, self._stored.encoding.size)
        actions, logits, _ = self._remembering.step(observations, masks, bool(self.sees_score), (state,))
        if self.sample:
            observations = recall(FEATURES_V4, observations, as_habits(state, len(masks)))
        return observations, actions, logits, state

    def showdown_batch(self, showdowns: Sequence[Showdown], state: Array) -> Array:
        """The state after each of these deals."""
        return after_showdowns(showdowns, state)

    def new_seat(self, size: int) -> Seat:
        ours = type(self).showdown_batch is PretrainedV2.showdown_batch
        return (_FollowingHabitsSeat if ours else _FollowingRecurrentSeat)(self, size)


class PretrainedV3(Recurrent):
    """The shipped agent for any rules with the full deck and seven to ten cards. It has `pretrained-v2`'s memory."""

    name = "pretrained-v3"
    weights = WEIGHTS / "pretrained-v3.safetensors"
    follows_rules = True

    def __init__(self, rules: Rules | None = None, seed: int = 0, sample: bool = False) -> None:
        super().__init__(read_actor(self.weights)[0], self.name, seed, sample, trained_rules=rules)

    @staticmethod
    def knows(rules: Rules) -> bool:
        """Whether it can play a game of this size."""
        return rules.is_full_size_down_to(FEATURES_V5.least_hand)

    def check_rules(self, rules: Rules) -> None:
        """Refuse other sizes."""
        rules.require_full_size(type(self).name, FEATURES_V5.least_hand)


class _FollowingSeat(BatchSeat):
    """It takes the weights for the rules at its tables."""

    def __init__(self, player: Pretrained, *size: int) -> None:
        super().__init__(player, *size)
        self._agent = player

    def start(self, rules: Rules) -> None:
        super().start(rules)
        self.player = self._agent.under(rules)


class _FollowingRecurrentSeat(_FollowingSeat, RecurrentSeat):
    pass


class _FollowingHabitsSeat(_FollowingSeat, HabitsSeat):
    pass


SHIPPED = {agent.name: agent for agent in (Pretrained, PretrainedV2)}
"""The agents that have a file for each preset."""
