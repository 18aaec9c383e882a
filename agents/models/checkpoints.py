"""Checkpoints: tensors in the safetensors format, with the settings as JSON in the same file's header.

One file can be replaced atomically, and reading it runs no code.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch

from agents.models.networks import Network, build_network
from agents.storage import require_format
from gin_env.files import write_atomically

FORMAT = 1
MAX_BYTES = 1 << 30
BEST, LAST = "best.safetensors", "last.safetensors"
_HEADER = "gin-env"
_ACTOR = "actor."


class Checkpoint(NamedTuple):
    path: Path
    about: dict[str, Any]
    tensors: dict[str, torch.Tensor]

    def under(self, prefix: str) -> dict[str, torch.Tensor]:
        return {name.removeprefix(prefix): value for name, value in self.tensors.items() if name.startswith(prefix)}

    def network(self) -> Network:
        weights = {name: value.float() for name, value in self.under(_ACTOR).items()}
        try:
            with torch.random.fork_rng(devices=[]):  # Loading a player must not disturb the caller's seed.
                network = build_network(self.about["network"])
            network.load_state_dict(weights)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{self.path} describes a network that this version cannot build: {error}") from None
        except RuntimeError:
            raise ValueError(
                f"the weights in {self.path} do not fit its settings: they are for another encoding or network"
            ) from None
        if not all(value.isfinite().all() for value in weights.values()):
            raise ValueError(f"{self.path} holds weights that are not finite")
        return network


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {prefix + name: value for name, value in tensors.items()}


def save_checkpoint(
    path: Path, network: Network, about: Mapping[str, Any], extra: Mapping[str, torch.Tensor] | None = None
) -> None:
    tensors = prefixed(_ACTOR, network.state_dict()) | dict(extra or {})
    header = {_HEADER: json.dumps({**about, "format": FORMAT, "network": network.settings})}
    write_atomically(path, safetensors.torch.save({k: v.detach().cpu().clone() for k, v in tensors.items()}, header))


def checkpoint_file(path: Path) -> Path:
    """The file itself, or a run folder's best weights."""
    if not path.is_dir():
        return path
    for name in (BEST, LAST):
        if (path / name).is_file():
            return path / name
    raise FileNotFoundError(f"{path} is not a run folder with weights: it has no {BEST}")


def read_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise FileNotFoundError(f"no checkpoint at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit for a checkpoint, {MAX_BYTES >> 20:,} MB")
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {}).get(_HEADER, "null"))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118  (not a dict)
    except (safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, damaged or not a checkpoint ({error})") from None
    if not isinstance(about, dict) or type(about.get("format")) is not int:
        raise ValueError(f"{path} is not a gin-env checkpoint: it has no settings")
    require_format(f"{path}: checkpoint", about["format"], FORMAT)
    return Checkpoint(path, about, tensors)
