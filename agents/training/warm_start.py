"""Starting a network from the weights of the same one, or of a smaller one."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from agents.models.candidates import CandidateNet
from agents.models.checkpoints import Checkpoint, checkpoint_file, read_checkpoint
from agents.models.habit_net import HabitNet
from agents.models.interface import Network
from agents.models.layers import check_widths
from agents.players.pretrained import SHIPPED, PretrainedV3, weights_for
from agents.training.config import Config
from gin_env.checks import brief, one_of
from gin_env.rules import FULL_SIZE_PRESETS

_GOAL = ("episode", "reward")
_SIZES = ("observation", "widths", "critic_widths")


def start_file(config: Config) -> Path:
    """The checkpoint that `warm_start` names."""
    if config.warm_start == PretrainedV3.name:
        return PretrainedV3.weights
    source, _, preset = config.warm_start.partition("/")
    if source in SHIPPED:
        config.rules.require_full_size(source)
        return weights_for(one_of("preset", preset or config.rules.nearest_preset, FULL_SIZE_PRESETS), source)
    return checkpoint_file(Path(config.warm_start).expanduser())


def without_habits(network: Network) -> Network:
    """The trainer keeps no memory of habits, so a network with one starts as it plays a match's first deal."""
    return network.without_memory() if isinstance(network, HabitNet) else network


def with_starts_settings(config: Config) -> Config:
    """The config, with the goal and the sizes that it takes from its warm start."""
    if not config.warm_start or not (file := start_file(config)).is_file():  # Loading says why a file is missing.
        return config
    checkpoint = read_checkpoint(file)
    sizes = checkpoint.network(config.network).settings | _critic_settings(checkpoint, config)
    fitted = with_settings_from(sizes | _goal_of(checkpoint), config)
    if config.attention and not fitted.attention:
        raise ValueError(f"attention has no effect on {fitted.observation}, which the warm start reads; turn it off")
    return fitted


def with_settings_from(theirs: Mapping[str, Any], config: Config) -> Config:
    """The config, with the goal and the sizes in these settings where it needs them."""
    return _with_room_for(theirs, _with_goal_of(theirs, config))


def _goal_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """What the weights were trained for, as far as that is known."""
    known = dict(checkpoint.about)
    if isinstance(trained := known.get("config"), dict):
        known |= trained
    return {key: known[key] for key in _GOAL if key in known}


def _with_goal_of(theirs: Mapping[str, Any], config: Config) -> Config:
    """Training for another goal would undo some of what the start has learned."""
    if config.given.keys().isdisjoint(_GOAL):
        with contextlib.suppress(ValueError):  # These rules or this opponent cannot have that goal.
            return config.changed({key: theirs[key] for key in _GOAL if key in theirs})
    return config


def _with_room_for(theirs: Mapping[str, Any], config: Config) -> Config:
    """The config, with the sizes in these settings in place of the defaults that could not hold them."""
    defaults = {key: getattr(config, key) for key in _SIZES if key not in config.given}
    # A size that does not apply, such as the `widths` of a user's own network, is None or missing.
    needed = {key: theirs[key] for key in defaults if defaults[key] and theirs.get(key)}
    wrong = _misfits(needed, defaults, config.policy)
    return config.changed({key: theirs[key] for key in wrong}) if wrong else config


def take_weights(checkpoint: Checkpoint, config: Config, actor: Network, critic: Mapping[str, torch.Tensor]) -> None:
    """Copy the checkpoint's actor, and its critic if that saw what this run's does."""
    theirs = without_habits(checkpoint.network(config.network))
    settings = theirs.settings | (_critic_settings(checkpoint, config) if critic else {})
    _require_fit(checkpoint.path, settings, actor.settings | {"critic_widths": config.critic_widths})
    weights = actor.state_dict()
    copy_into(theirs.state_dict(), weights)
    actor.load_state_dict(weights)  # A module's extra state is only a copy there.
    if config.episode == "match" and isinstance(actor, CandidateNet) and _never_saw_a_score(checkpoint):
        actor.ignore_match()  # SOAP moves even the weights whose inputs are always zero.
    if critic and _same_privileged(checkpoint, config):
        stored = checkpoint.under("critic.")  # A user's algorithm may have kept weights of its own among them.
        copy_into({name: weights for name, weights in stored.items() if name in critic}, critic)


def _never_saw_a_score(checkpoint: Checkpoint) -> bool:
    """Whether it is of a run on lone deals that began from random weights."""
    trained = checkpoint.about.get("config")
    return isinstance(trained, dict) and trained.get("episode") == "deal" and not trained.get("warm_start")


def _same_privileged(checkpoint: Checkpoint, config: Config) -> bool:
    """Whether the checkpoint has this run's setting `privileged`, so that the two critics have the same inputs."""
    trained = checkpoint.about.get("config")
    return isinstance(trained, dict) and trained.get("privileged") == config.privileged


def _critic_settings(checkpoint: Checkpoint, config: Config) -> dict[str, Any]:
    """The widths of the checkpoint's critic, if the run would take it. An `mlp`'s critic has the actor's widths."""
    if not _same_privileged(checkpoint, config) or config.policy == "mlp":
        return {}
    return {"critic_widths": check_widths(checkpoint.about["config"].get("critic_widths") or Config().critic_widths)}


def _can_grow(key: str, value: Any, own: Any) -> bool:
    if key in ("widths", "critic_widths"):
        return len(value) == len(own) and all(old <= new for old, new in zip(value, own, strict=True))
    if key == "observation":
        return bool(value < own and value.startswith("features") and own.startswith("features"))
    return key == "attention" and value < own


def _misfits(theirs: Mapping[str, Any], ours: Mapping[str, Any], policy: str) -> list[str]:
    """The settings that differ, unless a cards policy gains a later encoding, wider layers or attention."""
    differing = [key for key in theirs if theirs[key] != ours.get(key)]
    return [key for key in differing if not (policy == "cards" and _can_grow(key, theirs[key], ours[key]))]


def _require_fit(path: Path, theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    wrong = _misfits(theirs, ours, ours["policy"]) if theirs["policy"] == ours["policy"] else ["policy"]
    if wrong:
        has, needs = (" and ".join(f"{key} = {each.get(key)!r}" for key in wrong) for each in (theirs, ours))
        raise ValueError(f"{path} has {has}, but this run has {needs}")


@torch.no_grad()
def copy_into(source: Mapping[str, torch.Tensor], target: Mapping[str, torch.Tensor]) -> None:
    """New units keep their random weights and old units ignore new inputs, so the network computes what it did."""
    for name, weights in source.items():
        shape = target[name].shape if name in target else None
        if (
            shape is None
            or len(shape) != weights.dim()
            or any(old > new for old, new in zip(weights.shape, shape, strict=True))
        ):
            raise ValueError(f"the checkpoint's weights {brief(name)} do not fit this run's network")
        target[name][tuple(map(slice, weights.shape[:1]))] = 0
        target[name][tuple(map(slice, weights.shape))] = weights
