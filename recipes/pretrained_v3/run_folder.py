"""The folder of a run: checkpoints that each hold the pairs since the one before, and the final weights."""

from pathlib import Path

from agents.models.card_net import CardNet
from agents.models.checkpoints import ACTOR, Checkpoint, prefixed, read_checkpoint, save_checkpoint, unprefixed
from recipes.pretrained_v3.learner import Critic
from recipes.pretrained_v3.networks import as_habit_net, trainable
from recipes.pretrained_v3.replay import Replay

_CRITIC, _MEASURED = "paired_critic.", "measured."
_ABOUT = {"episode": "match"}


def actor_in(checkpoint: Checkpoint) -> CardNet:
    return trainable(unprefixed(ACTOR, checkpoint.arrays))


def resume(folder: Path, critic: Critic, measured: Replay) -> list[CardNet]:
    """Restore the critic and the pairs, and return each checkpoint's actor, oldest first. A new run has none."""
    folder.mkdir(parents=True, exist_ok=True)
    actors = []
    for file in sorted(folder.glob("pairs-*.safetensors")):
        checkpoint = read_checkpoint(file)
        actors.append(actor_in(checkpoint))
        critic.network.load_state_dict(checkpoint.under(_CRITIC))
        measured.add_columns(checkpoint.under(_MEASURED))
    return actors


def save_progress(folder: Path, actor: CardNet, critic: Critic, measured: Replay, start: int) -> None:
    """Write a checkpoint with both networks and the pairs from `start` on."""
    arrays = prefixed(_CRITIC, critic.network.state_dict()) | prefixed(_MEASURED, measured.since(start))
    save_checkpoint(folder / f"pairs-{len(measured):010}.safetensors", as_habit_net(actor), _ABOUT, arrays)


def save_result(folder: Path, actor: CardNet, pairs: int) -> None:
    save_checkpoint(folder / "pretrained-v3.safetensors", as_habit_net(actor), _ABOUT | {"pairs": pairs})
