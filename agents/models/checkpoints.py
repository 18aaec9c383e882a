"""Checkpoints: tensors in the safetensors format, with the settings as JSON in the same file's header.

One file can be replaced atomically, and reading it runs no code. Torch is imported inside the functions, as a player
that is read straight into the kernel never needs it.
"""

import dataclasses
import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import safetensors

from agents import upgrade
from agents.models.own_classes import NetworkClasses, classes_for, is_own
from agents.models.stored import StoredActor, Training
from agents.models.verify import Mismatch, Sample, check_sample, verified
from agents.storage import require_format
from gin_env.compiled.jit import Array
from gin_env.files import write_atomically
from gin_env.moves import ACTIONS
from gin_env.rules import Rules

if TYPE_CHECKING:
    from torch import Tensor

    from agents.models.interface import Network

FORMAT = 2
MAX_BYTES = 1 << 30
MAX_HEADER_BYTES = 100_000_000
"""The format's own limit, for the settings and the names and shapes of the tensors."""
BEST, LAST = "best.safetensors", "last.safetensors"
_HEADER = "gin-env"
ACTOR, SAMPLE = "actor.", "sample."
"""What the names of the acting network's weights, and of the sample of its outputs, start with."""
_Value = TypeVar("_Value")


def prefixed(prefix: str, tensors: Mapping[str, _Value]) -> dict[str, _Value]:
    """The same tensors, with `prefix` before each name."""
    return {prefix + name: value for name, value in tensors.items()}


def unprefixed(prefix: str, tensors: Mapping[str, _Value]) -> dict[str, _Value]:
    """The tensors whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


@dataclasses.dataclass
class Checkpoint:
    """A file's settings and tensors.

    Attributes:
        about: The header. `network` has the settings of the network, `episode` is "deal" or "match", and
            `config.rules`, if it is there, has the rules of training.
    """

    path: Path
    about: dict[str, Any]
    arrays: dict[str, Array]

    @functools.cached_property
    def tensors(self) -> dict[str, "Tensor"]:
        """The arrays, for Torch."""
        import torch

        return {name: torch.from_numpy(each) for name, each in self.arrays.items()}

    def under(self, prefix: str) -> dict[str, "Tensor"]:
        """The tensors whose names start with `prefix`, without it."""
        return unprefixed(prefix, self.tensors)

    @property
    def training(self) -> Training:
        try:
            return Training(self.about.get("episode") == "match", _rules_in(self.about))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.path} holds rules that this version cannot read: {error}") from None

    def actor(self, network: NetworkClasses = None) -> StoredActor:
        """The network that acts, once it has given the outputs that the file keeps.

        Args:
            network: If the network is a user's own, its class, or some classes that include it.
        """
        settings, weights = self.about.get("network"), unprefixed(ACTOR, self.arrays)
        sample, rules = self._sample(), self.training.rules
        faults = []
        for kind in _kinds_for(self.path, settings, network, checked=sample is not None):
            actor = StoredActor.made(self.path, settings, weights, kind)
            try:
                if sample is not None:
                    check_sample(actor, sample, rules)
                elif actor.compiled is None:
                    actor.network()
                return actor
            except Mismatch as error:
                faults.append(
                    f"{self.path} does not play as it did when it was saved: {error}. "
                    f"Unless it is damaged, it needs the same code for {actor.settings['policy']} and "
                    f"{actor.encoding.name} as it had then"
                )
            except ValueError as error:
                faults.append(str(error))
        raise ValueError(faults[0])

    def network(self, network: NetworkClasses = None) -> "Network":
        """`actor`, in Torch."""
        return self.actor(network).network()

    def _sample(self) -> Sample | None:
        if not self.about.get("sample"):
            return None
        match unprefixed(SAMPLE, self.arrays):
            case {"observations": seen, "masks": masks, "probabilities": probabilities}:
                if seen.ndim == 2 and masks.shape == probabilities.shape == (len(seen), ACTIONS):
                    return Sample(seen.astype(np.float32), masks.astype(np.bool_), probabilities)
        raise ValueError(f"{self.path} is damaged: its sample of outputs is missing or has the wrong shape")


def _kinds_for(path: Path, settings: Any, network: NetworkClasses, checked: bool) -> list[type] | list[None]:
    """The classes to try for a file's network. A built-in network needs none."""
    if not is_own(settings):
        return [None]
    try:
        return classes_for(str(settings["policy"]), network, checked)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _rules_in(about: Mapping[str, Any]) -> Rules | None:
    match about:
        case {"config": {"rules": rules}}:
            return Rules.from_dict(rules)
    return None


def save_checkpoint(
    path: Path, network: "Network", about: Mapping[str, Any], extra: Mapping[str, "Tensor"] | None = None
) -> None:
    """Replace `path` with the network, the plain values `about` it and any other tensors, which share no memory.

    A network that has diverged, or that would not be the same when it is loaded, is refused.
    """
    import safetensors.torch
    import torch

    try:
        actor, sample = verified(network, _rules_in(about))
    except ValueError as error:
        raise ValueError(f"{path} was not written, as {error}") from None
    arrays = prefixed(ACTOR, actor.weights) | prefixed(SAMPLE, sample._asdict())
    tensors = {name: torch.from_numpy(each) for name, each in arrays.items()} | dict(extra or {})
    tensors = {name: each.detach().cpu().contiguous() for name, each in tensors.items()}
    header = json.dumps({**about, "format": FORMAT, "network": actor.settings, "sample": True})
    write_atomically(path, safetensors.torch.save(tensors, {_HEADER: header}))


def checkpoint_file(path: Path) -> Path:
    """The file itself, or a run folder's best weights."""
    if not path.is_dir():
        return path
    for name in (BEST, LAST):
        if (path / name).is_file():
            return path / name
    raise FileNotFoundError(f"{path} is not a run folder with weights: it has no {BEST}")


def is_zip(path: Path) -> bool:
    """Whether the file is a zip, or is named as one."""
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04" or path.suffix.lower() == ".zip"


def require_readable(path: Path) -> None:
    """Refuse a file of weights that is missing or too large."""
    if not path.is_file():
        raise FileNotFoundError(f"no checkpoint at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit for a checkpoint, {MAX_BYTES >> 20:,} MB")


def read_arrays(path: Path, header_key: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The JSON under this key of a safetensors file's header, which has a `format`, and all of the file's tensors."""
    require_readable(path)
    if is_zip(path):
        raise ValueError(f"{path} is a zip, not a checkpoint; agents.save(agents.load(ZIP), FILE) makes one from it")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {}).get(header_key, "null"))
            arrays = {name: _array(path, file, name) for name in file.offset_keys()}
    except (safetensors.SafetensorError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, damaged or not a checkpoint ({error})") from None
    if not isinstance(about, dict) or type(about.get("format")) is not int:
        raise ValueError(f"{path} is not a gin-env checkpoint: it has no settings")
    return about, arrays


def _array(path: Path, file: Any, name: str) -> Array:
    if file.get_slice(name).get_dtype() != "BF16":
        return file.get_tensor(name).copy()
    with safetensors.safe_open(path, "pt") as in_torch:  # NumPy has no bfloat16.
        return in_torch.get_tensor(name).float().numpy()


def read_checkpoint(path: Path) -> Checkpoint:
    """All that a checkpoint holds, in today's format."""
    about, arrays = read_arrays(path, _HEADER)
    about = upgrade.checkpoint_header(about)
    require_format(f"{path}: checkpoint", about["format"], FORMAT)
    return Checkpoint(path, about, arrays)


def read_actor(path: Path, network: NetworkClasses = None) -> tuple[StoredActor, Training]:
    """The part of a checkpoint that plays. Torch is loaded only for a network that the kernel cannot run."""
    checkpoint = read_checkpoint(path)
    return checkpoint.actor(network), checkpoint.training
