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

    from agents.models.networks import Network

FORMAT = 1
MAX_BYTES = 1 << 30
BEST, LAST = "best.safetensors", "last.safetensors"
_HEADER = "gin-env"
_ACTOR = "actor."


class Checkpoint(NamedTuple):
    path: Path
    about: dict[str, Any]
    tensors: dict[str, "Tensor"]

    def under(self, prefix: str) -> dict[str, "Tensor"]:
        return {name.removeprefix(prefix): value for name, value in self.tensors.items() if name.startswith(prefix)}

    def network(self) -> "Network":
        import torch

        from agents.models.networks import build_network

        weights = {name: value.float() for name, value in self.under(_ACTOR).items()}
        try:
            with torch.random.fork_rng(devices=[]):  # Loading a player must not disturb the caller's seed.
                network = build_network(self.about["network"]).float()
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


def prefixed(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    return {prefix + name: value for name, value in tensors.items()}


def save_checkpoint(
    path: Path, network: "Network", about: Mapping[str, Any], extra: Mapping[str, "Tensor"] | None = None
) -> None:
    import safetensors.torch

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


def read_actor(path: Path, network: Any = None) -> "tuple[StoredActor | Network, Training]":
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
    return read_checkpoint(path).network(), training
