"""The actor as it is trained, which is a `CardNet` with the memory among its inputs, and its other forms."""

import numpy as np
import torch

from agents.models._kernels.cards import CompiledCards, compile_weights
from agents.models.card_net import CardNet
from agents.models.checkpoints import ACTOR, read_checkpoint, unprefixed
from agents.models.habit_net import HabitNet
from agents.models.habits import FIRST_LAYER, MEMORY_SIZE, MEMORY_WEIGHTS, joined
from agents.models.stored import arrays_of
from agents.players.pretrained import weights_for
from gin_env.compiled.jit import Array
from gin_env.encodings.features_v5 import FEATURES_V5, RULES
from recipes.pretrained_v3.matches import WITH_MEMORY

WIDTHS = (160, 64)


def trainable(weights: dict[str, Array]) -> CardNet:
    """From the weights of a `HabitNet`."""
    actor = CardNet(WITH_MEMORY, WIDTHS)
    actor.load_state_dict({name: torch.from_numpy(each) for name, each in joined(weights).items()})
    return actor


def teacher(preset: str) -> CardNet:
    """`pretrained-v2`'s network for a preset, with no weight on the rules."""
    arrays = read_checkpoint(weights_for(preset, "pretrained-v2")).arrays
    weights = unprefixed(ACTOR, arrays)
    first = np.pad(weights[FIRST_LAYER], ((0, 0), (0, len(RULES.columns))))
    return trainable(weights | {FIRST_LAYER: first, MEMORY_WEIGHTS: arrays[MEMORY_WEIGHTS]})


def as_habit_net(actor: CardNet) -> HabitNet:
    """A copy in the form that is saved."""
    weights, network = actor.state_dict(), HabitNet(FEATURES_V5, WIDTHS)
    first, memory = weights[FIRST_LAYER][:, :-MEMORY_SIZE], weights[FIRST_LAYER][:, -MEMORY_SIZE:]
    network.load_state_dict(weights | {FIRST_LAYER: first, MEMORY_WEIGHTS: memory})
    return network


def compiled(actor: CardNet) -> CompiledCards:
    """A copy in the kernel."""
    cards = compile_weights(WITH_MEMORY, WIDTHS, arrays_of(actor.state_dict()))
    if cards is None:
        raise ValueError("the actor's weights are not finite")
    return cards
