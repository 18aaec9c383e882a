"""A stock Stable-Baselines3 `MlpPolicy`, rebuilt from the weights in its zip.

SB3's own `load` unpickles the file's settings, and so runs whatever its maker put there. Here the settings
are only read as text, and the weights by Torch's restricted loader.
"""

import io
import json
import pickletools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from agents.models.checkpoints import MAX_BYTES
from agents.models.networks import ACTIVATIONS, MlpNet
from gin_env.checks import brief, one_of
from gin_env.encodings import ENCODINGS, visible_encoding
from gin_env.moves import ACTIONS

MAX_PART_BYTES = 256 << 20
_MAX_INDEX_BYTES = 1 << 20
_WEIGHTS, _SETTINGS = "policy.pth", "data"
_PLAIN_TENSORS = re.compile(r"collections OrderedDict|torch\._utils _rebuild_tensor_v2|torch \w+Storage")
_CRITIC = ("mlp_extractor.value_net.", "value_net.")


class _Refusal(ValueError):
    """Ends the sentence that begins with the file's name."""


def read_sb3_zip(path: Path | str, observation: str | None = None, activation: str | None = None) -> MlpNet:
    """The actor of a `MaskablePPO`, `PPO` or `A2C` model.

    `observation` is needed where two encodings have the same size, and `activation` where the zip does not name it.
    """
    path = Path(path)
    observation = None if observation is None else visible_encoding(observation).name
    if activation is not None:
        activation = one_of("activation", str(activation).replace("_", ""), ACTIVATIONS)
    if not path.is_file():
        raise FileNotFoundError(f"no Stable-Baselines3 zip at {path}")
    try:
        tensors, settings = _unpack(path)
        layers = _actor_layers(tensors)
        name = _encoding(layers[0][0].shape[1], observation)
        options = settings.get("policy_kwargs")
        if isinstance(options, dict) and "Flatten" not in str(options.get("features_extractor_class", "Flatten")):
            raise _Refusal("is not a stock MlpPolicy: it has its own features extractor")
        widths = [len(bias) for _, bias in layers[:-1]]
        network = _network(name, widths, _activation(options, activation, path) if widths else "tanh", layers)
    except _Refusal as refusal:
        raise ValueError(f"{path} {refusal}") from None
    if settings.get("_last_original_obs") is not None:
        warnings.warn(f"{path} was trained under VecNormalize, but will be shown plain observations", stacklevel=2)
    return network


def _unpack(path: Path) -> tuple[object, dict[str, Any]]:
    if path.stat().st_size > MAX_BYTES:
        raise _Refusal(f"is larger than the limit for a checkpoint, {MAX_BYTES >> 20:,} MB")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if _WEIGHTS not in archive.namelist():
                    raise _Refusal(f"is not a Stable-Baselines3 model: it has no {_WEIGHTS}")
                weights, settings = _part(archive, _WEIGHTS, MAX_PART_BYTES), _settings(archive)
            _require_plain_tensors(weights)
            return torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True), settings
        except _Refusal:
            raise
        except Exception as error:  # Between them, the three parsers raise a dozen kinds on damaged input.
            raise _Refusal(f"is truncated, damaged or not a Stable-Baselines3 zip: {brief(str(error))}") from None


def _part(archive: zipfile.ZipFile, member: str | zipfile.ZipInfo, limit: int) -> bytes:
    entry = archive.getinfo(member) if isinstance(member, str) else member
    if entry.file_size > limit:
        raise _Refusal(f"holds a {brief(entry.filename)} larger than the limit, {limit >> 20} MB")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without bound.
        raise _Refusal("is compressed in a way that Stable-Baselines3 does not use; zip it again with deflate")
    with archive.open(entry) as part:
        return part.read(entry.file_size + 1)


def _settings(archive: zipfile.ZipFile) -> dict[str, Any]:
    """Only hints: the weights are usable without them."""
    try:
        settings = json.loads(_part(archive, _SETTINGS, MAX_PART_BYTES))
    except (KeyError, ValueError, RecursionError, zipfile.BadZipFile):
        return {}
    return settings if isinstance(settings, dict) else {}


def _require_plain_tensors(weights: bytes) -> None:
    """Stricter than `weights_only`, which would build a huge bytearray, or any class that another library allowed."""
    if not weights.startswith(b"PK\x03\x04"):
        raise _Refusal(f"has a {_WEIGHTS} that is not a Torch archive of weights, so it was not loaded")
    with zipfile.ZipFile(io.BytesIO(weights)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_PART_BYTES:
            raise _Refusal(f"holds weights larger than the limit, {MAX_PART_BYTES >> 20} MB")
        for entry in archive.infolist():
            if entry.filename.lower().endswith(".pkl"):
                for code, name, _ in pickletools.genops(_part(archive, entry, _MAX_INDEX_BYTES)):
                    if code.name in ("GLOBAL", "STACK_GLOBAL", "INST") and not _PLAIN_TENSORS.fullmatch(str(name)):
                        raise _Refusal(f"holds code as well as weights ({brief(name or code.name)}); none was run")


def _actor_layers(tensors: object) -> list[tuple[Tensor, Tensor]]:
    """Each layer's weight and bias, from the input to the actions."""
    if not isinstance(tensors, dict) or "action_net.weight" not in tensors:
        raise _Refusal("is not a stock MlpPolicy of MaskablePPO, PPO or A2C: it has no action_net")
    left = {name: each for name, each in tensors.items() if not str(name).startswith(_CRITIC)}
    names: list[str] = []
    while f"{(name := f'mlp_extractor.policy_net.{2 * len(names)}')}.weight" in left:
        names.append(name)
    layers: list[Any] = [(left.pop(f"{n}.weight"), left.pop(f"{n}.bias", None)) for n in (*names, "action_net")]
    if left:
        raise _Refusal(f"is not a stock MlpPolicy with discrete actions: it also holds {str(next(iter(left)))[:80]!r}")
    inputs = None
    for weight, bias in layers:
        real = all(isinstance(each, Tensor) and each.is_floating_point() for each in (weight, bias))
        if not real or weight.ndim != 2 or bias.shape != weight.shape[:1] or inputs not in (None, weight.shape[1]):
            raise _Refusal("is damaged: its layers do not fit together")
        inputs = len(bias)
    if inputs != ACTIONS:
        raise _Refusal(f"was made for another game: it has {inputs} actions, not {ACTIONS}")
    return layers


def _encoding(size: int, given: str | None) -> str:
    fitting = [name for name, each in ENCODINGS.items() if each.size == size]
    if not fitting:
        sizes = ", ".join(f"{name} has {each.size}" for name, each in ENCODINGS.items())
        raise _Refusal(f"takes {size} values, which fits no encoding ({sizes})")
    if given is not None and given not in fitting:
        raise _Refusal(f"was made for the encoding {' or '.join(fitting)}, not {given}")
    if given is None and len(fitting) > 1:
        raise _Refusal(f"takes {size} values, as {' and '.join(fitting)} do; say which with --observation")
    return given or fitting[0]


def _activation(options: object, given: str | None, path: Path) -> str:
    """Beside each pickled class, SB3 writes its `repr`. An option that is left out has SB3's default."""
    stated = str(options.get("activation_fn", torch.nn.Tanh)) if isinstance(options, dict) else None
    known = next((name for name, kind in ACTIVATIONS.items() if str(kind) == stated), None)
    if given is not None:
        if known not in (None, given):
            warnings.warn(f"{path} says that its activation is {known}; using {given} as asked", stacklevel=3)
        return given
    if known is None:
        said = "does not name its activation" if stated is None else f"has the unknown activation {stated[:80]!r}"
        raise _Refusal(f"{said}; give one of {', '.join(ACTIVATIONS)} with --activation")
    return known


def _network(observation: str, widths: list[int], activation: str, layers: list[tuple[Tensor, Tensor]]) -> MlpNet:
    try:
        with torch.random.fork_rng(devices=[]):  # Loading a player must not disturb the caller's seed.
            network = MlpNet(observation, widths, activation).float()
    except ValueError as error:
        raise _Refusal(f"has a network past the limits: {error}") from None
    with torch.no_grad():
        for own, stored in zip(network.parameters(), (each for layer in layers for each in layer), strict=True):
            if not own.copy_(stored).isfinite().all():
                raise _Refusal("holds weights that are not finite")
    return network
