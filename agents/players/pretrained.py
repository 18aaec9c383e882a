"""The weights that ship with the package: one set for each preset."""

import warnings
from pathlib import Path

from agents.models.checkpoints import read_actor
from agents.players.learned import Learned
from gin_env.rules import PRESETS, Rules

WEIGHTS = Path(__file__).parents[1] / "weights"


def weights_for(preset: str) -> Path:
    """The checkpoint that `pretrained` plays this preset with."""
    return WEIGHTS / f"{preset}.safetensors"


class Pretrained(Learned):
    """The shipped agent, with the weights of the preset that is nearest to `rules`."""

    def __init__(self, rules: Rules, seed: int = 0, sample: bool = False) -> None:
        self.preset, self.loaded_for = rules.nearest_preset, rules
        if rules != PRESETS[self.preset]:
            warnings.warn(f"pretrained has no weights for {rules}, and uses those for {self.preset}", stacklevel=3)
        actor, training = read_actor(weights_for(self.preset))
        super().__init__(actor, "pretrained", seed, sample, *training)
