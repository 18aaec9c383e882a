"""Checkpoints: tensors in the safetensors format, with the settings as JSON in the same file's header.

One file can be replaced atomically, and reading it runs no code. Torch is imported inside the functions, as a player
that is read straight into the kernel never needs it.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import safetensors

from agents.models.compiled_cards import CompiledCards, compile_cards
from agents.storage import require_format
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding
from gin_env.files import write_atomically
from gin_env.rules import Rules

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

    from agents.models.networks import Network

FORMAT = 1
MAX_BYTES = 1 << 30
BEST, LAST = "best.safetensors", "last.safetensors"
_HEADER = "gin-env"
_ACTOR = "actor."


class Checkpoint(NamedTuple):
    """A file's settings and tensors."""

    path: Path
    about: dict[str, Any]
    tensors: dict[str, "Tensor"]

    def under(self, prefix: str) -> dict[str, "Tensor"]:
        """The tensors whose names start with `prefix`, without it."""
        return {name.removeprefix(prefix): value for name, value in self.tensors.items() if name.startswith(prefix)}

    def network(self, network: type | str | None = None) -> "Network":
        """The network that acts. If it is the user's own, `network` is its class, or `module:Class`."""
        import torch

        from agents.models.networks import build_network

        try:
            with torch.random.fork_rng(devices=[]):  # Loading a player must not disturb the caller's seed.
                made = build_network(self.about["network"], network).float()
        except (KeyError, TypeError, ValueError) as error:
            if _is_own(self.about.get("network")):
                raise ValueError(f"cannot load {self.path}: {error}") from None
            raise ValueError(f"{self.path} describes a network that this version cannot build: {error}") from None
        weights = self.under(_ACTOR)
        if misfit := _misfit(weights, made.state_dict()):
            if _is_own(made.settings):
                raise ValueError(
                    f"the weights in {self.path} do not fit {made.settings['policy']}: {misfit}. "
                    f"They were saved from {self.about['network']['policy'][:200]}"
                )
            raise ValueError(
                f"the weights in {self.path} do not fit its settings, and are for another encoding or network: {misfit}"
            )
        made.load_state_dict(weights)
        require_finite(str(self.path), made)
        return made


def _is_own(settings: object) -> bool:
    return isinstance(settings, dict) and isinstance(settings.get("policy"), str) and ":" in settings["policy"]


def _misfit(stored: Mapping[str, "Tensor"], wanted: Mapping[str, "Tensor"]) -> str | None:
    """The first difference between the weights in a file and those of a network, in words."""
    for name in (*wanted, *stored):
        theirs, ours = (
            f"the shape {tuple(each[name].shape)}" if name in each else "nothing" for each in (stored, wanted)
        )
        if theirs != ours:
            return f"for {name.removeprefix('module.')[:80]}, the file has {theirs} and the network has {ours}"
    return None


def require_finite(owner: str, network: "Module") -> None:
    """Refuse a network that has diverged. A buffer may hold infinities, as a mask for attention does."""
    if not all(each.isfinite().all() for each in network.parameters()) or any(
        each.isnan().any() for each in network.buffers()
    ):
        raise ValueError(f"{owner} holds weights that are not finite")


def prefixed(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    """The inverse of `Checkpoint.under`."""
    return {prefix + name: value for name, value in tensors.items()}


def save_checkpoint(
    path: Path, network: "Network", about: Mapping[str, Any], extra: Mapping[str, "Tensor"] | None = None
) -> None:
    """Replace `path` with the network, the plain values `about` it and any other tensors, unless it has diverged."""
    import safetensors.torch

    require_finite(f"{path} was not written, as the network", network)
    tensors = prefixed(_ACTOR, network.state_dict()) | dict(extra or {})
    header = {_HEADER: json.dumps({**about, "format": FORMAT, "network": network.settings})}
    write_atomically(
        path, safetensors.torch.save({k: v.detach().cpu().contiguous().clone() for k, v in tensors.items()}, header)
    )


def checkpoint_file(path: Path) -> Path:
    """The file itself, or a run folder's best weights."""
    if not path.is_dir():
        return path
    for name in (BEST, LAST):
        if (path / name).is_file():
            return path / name
    raise FileNotFoundError(f"{path} is not a run folder with weights: it has no {BEST}")


@contextlib.contextmanager
def _opened(path: Path, framework: str) -> Iterator[tuple[dict[str, Any], Any]]:
    """A checkpoint's settings, and the file from which to take its tensors."""
    if not path.is_file():
        raise FileNotFoundError(f"no checkpoint at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit for a checkpoint, {MAX_BYTES >> 20:,} MB")
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(safetensors.safe_open(path, framework))
            about = json.loads((file.metadata() or {}).get(_HEADER, "null"))
        except (safetensors.SafetensorError, ValueError, RecursionError) as error:
            raise ValueError(f"{path} is truncated, damaged or not a checkpoint ({error})") from None
        if not isinstance(about, dict) or type(about.get("format")) is not int:
            raise ValueError(f"{path} is not a gin-env checkpoint: it has no settings")
        require_format(f"{path}: checkpoint", about["format"], FORMAT)
        yield about, file


def read_checkpoint(path: Path) -> Checkpoint:
    """All that a checkpoint holds."""
    with _opened(path, "pt") as (about, file):
        return Checkpoint(path, about, {name: file.get_tensor(name).clone() for name in file.offset_keys()})


class StoredActor(NamedTuple):
    """A checkpoint's network, ready to play in the kernel without Torch."""

    path: Path
    settings: dict[str, Any]
    weights: dict[str, Array]
    compiled: CompiledCards

    @property
    def encoding(self) -> Encoding:
        return self.compiled.encoding

    def network(self) -> "Network":
        """The same network in Torch."""
        import torch

        tensors = {name: torch.tensor(each) for name, each in self.weights.items()}
        return Checkpoint(self.path, {"network": self.settings}, prefixed(_ACTOR, tensors)).network()


class Training(NamedTuple):
    """What a player must know of how its network was trained."""

    sees_score: bool
    rules: Rules | None


def read_actor(path: Path, network: type | str | None = None) -> "tuple[StoredActor | Network, Training]":
    """The part of a checkpoint that plays. Torch is loaded only for a network that the kernel cannot run."""
    with _opened(path, "numpy") as (about, file):
        names = [name for name in file.offset_keys() if name.startswith(_ACTOR)]
        plain = all(file.get_slice(name).get_dtype() == "F32" for name in names)  # NumPy has no bfloat16.
        weights = {name.removeprefix(_ACTOR): file.get_tensor(name).copy() for name in names} if plain else {}
    rules = None
    with contextlib.suppress(KeyError, TypeError, ValueError):  # They serve only for a warning.
        rules = Rules.from_dict(about["config"]["rules"])
    training = Training(about.get("episode") == "match", rules)
    with contextlib.suppress(ValueError):  # `Checkpoint.network` says what is wrong.
        if compiled := compile_cards(about.get("network"), weights):
            return StoredActor(path, about["network"], weights, compiled), training
    return read_checkpoint(path).network(network), training
