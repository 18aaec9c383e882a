"""The folder of a run: checkpoints that each hold the pairs since the one before, and the final weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from agents.models.card_net import CardNet
from agents.models.checkpoints import ACTOR, Checkpoint, prefixed, read_checkpoint, save_checkpoint, unprefixed
from recipes.pretrained_v3.learner import Critic
from recipes.pretrained_v3.networks import as_habit_net, trainable
from recipes.pretrained_v3.replay import Replay

_CRITIC, _MEASURED = "paired_critic.", "measured."
_ABOUT = {"episode": "match", "reward": "winning_chance"}


def checkpoints(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("pairs-*.safetensors"))


def pairs_up_to(file: Path) -> int:
    """How many pairs this checkpoint and those before it hold."""
    return int(file.stem.removeprefix("pairs-"))


def actor_in(checkpoint: Checkpoint) -> CardNet:
    return trainable(unprefixed(ACTOR, checkpoint.arrays))


def restore_critic(critic: Critic, checkpoint: Checkpoint) -> None:
    critic.network.load_state_dict(checkpoint.under(_CRITIC))


def pairs_in(files: Sequence[Path]) -> Replay:
    parts = [read_checkpoint(file).under(_MEASURED) for file in files]
    replay = Replay(sum(len(part["gains"]) for part in parts))
    while parts:  # Each is freed as it is copied.
        replay.add_columns(parts.pop())
    return replay


def resume(folder: Path, critic: Critic, measured: Replay) -> list[CardNet]:
    """Restore the critic and the pairs, and return each checkpoint's actor, oldest first. A new run has none."""
    actors = []
    for checkpoint in map(read_checkpoint, checkpoints(folder)):
        actors.append(actor_in(checkpoint))
        restore_critic(critic, checkpoint)
        measured.add_columns(checkpoint.under(_MEASURED))
    return actors


def require_settings(last: Checkpoint, settings: Mapping[str, Any]) -> None:
    """Refuse to add to a folder whose last checkpoint records other settings."""
    folder, stored = last.path.parent, last.about.get("settings", {})
    for key, value in settings.items():
        if key in stored and stored[key] != value:
            raise ValueError(f"{folder} began with another {key}; repeat that command, or choose another --out")


def kind_in(checkpoint: Checkpoint) -> str:
    """The kind of its pairs, from `refine.KINDS`."""
    return str(checkpoint.about["lines"])


def save_progress(
    folder: Path,
    actor: CardNet,
    critic: Critic,
    new_pairs: Mapping[str, Tensor],
    total: int,
    settings: Mapping[str, Any],
    kind: str = "short",
) -> None:
    """Write a checkpoint with both networks and the new pairs, which bring the folder to `total`."""
    folder.mkdir(parents=True, exist_ok=True)
    arrays = prefixed(_CRITIC, critic.network.state_dict()) | prefixed(_MEASURED, new_pairs)
    about = _ABOUT | {"lines": kind, "settings": settings}
    save_checkpoint(folder / f"pairs-{total:010}.safetensors", as_habit_net(actor), about, arrays)


def save_result(file: Path, actor: CardNet, pairs: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    save_checkpoint(file, as_habit_net(actor), _ABOUT | {"pairs": pairs})
