"""Starting a network from the weights of a smaller one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from gin_env.checks import brief


def _can_grow(key: str, value: Any, own: Any) -> bool:
    if key in ("widths", "critic_widths"):
        return len(value) == len(own) and all(old <= new for old, new in zip(value, own, strict=True))
    return key in ("observation", "attention") and value < own


def require_room(path: Path, theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    """Refuse settings that differ, unless a cards policy gains a later encoding, wider layers or attention."""
    cards = theirs["policy"] == ours["policy"] == "cards"
    keys = theirs if theirs["policy"] == ours["policy"] else ["policy"]
    wrong = [key for key in keys if theirs[key] != ours[key] and not (cards and _can_grow(key, theirs[key], ours[key]))]
    if wrong:
        has, needs = (" and ".join(f"{key} = {each[key]!r}" for key in wrong) for each in (theirs, ours))
        raise ValueError(f"{path} has {has}, but this run has {needs}")


@torch.no_grad()
def copy_into(source: Mapping[str, torch.Tensor], target: Mapping[str, torch.Tensor]) -> None:
    """New units keep their random weights and old units ignore new inputs, so the network computes what it did."""
    for name, weights in source.items():
        room = target[name].shape if name in target else ()
        if len(room) != weights.dim() or any(old > new for old, new in zip(weights.shape, room, strict=True)):
            raise ValueError(f"the checkpoint's weights {brief(name)} do not fit this run's network")
        target[name][: len(weights)] = 0
        target[name][tuple(map(slice, weights.shape))] = weights
