"""Where a best response starts: its first weights, and the settings that train them."""

from pathlib import Path
from typing import Any, NamedTuple

import torch

from agents.models.checkpoints import is_zip, prefixed, read_checkpoint
from agents.models.habits import has_memory
from agents.models.interface import Network
from agents.models.own_classes import NetworkClasses
from agents.players.learned import Learned, Recurrent
from agents.players.pretrained import Pretrained, PretrainedV3
from agents.training.config import KEYS, Config
from agents.training.config_file import config_of
from agents.training.layers import Inherited, Settings
from agents.training.learner import make_network
from agents.training.warm_start import start_file, without_habits
from gin_env.players import Player
from gin_env.rules import Rules
from gin_env.seats import take_seat

_RUN = {"minutes": 20, "checkpoint_every": 1_000_000}
_FINE_TUNING = {
    "tables": 2048,
    "rollout": 16,
    "batch": 2048,
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "gae_lambda": 0.7,
    "entropy": 0.005,
    "knock_exploration": 0.2,
}
_PROGRESS_MATCHES = 200
_SHAPE = ("policy", "policy_options", "observation", "widths", "attention")


class Start(NamedTuple):
    network: Network
    about: dict[str, Any]
    """As in a checkpoint. It is empty if the weights are random."""
    critic: dict[str, Any]


def start_for(
    target: Player, file: Path | None, chosen: str | None, rules: Rules, classes: NetworkClasses, given: Settings
) -> Start:
    """The first of these that there is: the `chosen` weights, the target's own, a shipped agent's, and random ones.

    Random ones have the shape that the `given` settings ask for.
    """
    if chosen is None and isinstance(target, Learned) and _is_trainable(target):
        if isinstance(target, Pretrained | PretrainedV3):
            chosen = type(target).name
        elif file is None or is_zip(file):  # There is no critic to take.
            return Start(
                without_habits(target.current_network()), {"episode": "match" if target.sees_score else "deal"}, {}
            )
        else:
            chosen = str(file)
    if chosen is None and not PretrainedV3.knows(rules):
        shape = {key: value for key, value in given.items() if key.partition(".")[0] in _SHAPE}
        config = config_of({"rules": rules}, shape)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            return Start(make_network(config), {}, {})
    checkpoint = read_checkpoint(start_file(Config(rules, warm_start=chosen or PretrainedV3.name)))
    about = {"episode": "deal"} | {key: each for key, each in checkpoint.about.items() if key in ("episode", "config")}
    return Start(without_habits(checkpoint.network(classes)), about, prefixed("critic.", checkpoint.under("critic.")))


def _is_trainable(player: Learned) -> bool:
    """Whether the trainer can build this player's network."""
    settings = player.settings
    is_stock = settings.get("activation", "tanh") == "tanh" and not settings.get("reads_mask")
    return is_stock and (has_memory(settings) or not isinstance(player, Recurrent))


def settings_for(start: Start, target: Player, rules: Rules, matches: int) -> Inherited:
    """A run for points, whose networks are those of the start."""
    settings = Inherited(_RUN | (_FINE_TUNING if start.about else {}), rules=rules)
    shape = dict(start.network.settings)
    shape["policy_options"] = shape.pop("options", {})
    settings |= {key: value for key, value in shape.items() if key in KEYS}
    trained = start.about.get("config") or {}
    settings |= {key: trained[key] for key in ("privileged", "critic_widths") if key in trained}
    if shape["policy"] == "mlp":
        settings.pop("knock_exploration", None)

    # A lone deal has no score and no earlier deals, so it would hide a part of how such players behave.
    uses_score = start.about.get("episode") == "match" or getattr(target, "sees_score", False)
    settings["episode"] = "match" if uses_score or take_seat(target).remembers else "deal"
    settings["selection_matches"] = settings["final_matches"] = min(matches, _PROGRESS_MATCHES)
    return settings
