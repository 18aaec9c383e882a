"""What a Stable-Baselines3 zip holds, read without running any of it.

SB3's own `load` unpickles the file's settings, and so runs whatever its maker put there. Here the settings
are only read as text, and the weights by Torch's restricted loader.
"""

import base64
import contextlib
import io
import json
import pickletools
import re
import zipfile
from typing import IO, Any, NamedTuple

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import data_to_json

from agents.models.stored import arrays_of
from gin_env.checks import brief
from gin_env.compiled.jit import Array

MAX_PART_BYTES = 256 << 20
_MAX_INDEX_BYTES = 1 << 20
_WEIGHTS, _OPTIMISER, _SETTINGS = "policy.pth", "policy.optimizer.pth", "data"
_PLAIN_TENSORS = re.compile(r"collections OrderedDict|torch\._utils _rebuild_tensor_v2|torch \w+Storage")


class Unplayable(ValueError):
    """Ends the sentence that begins with the file's name."""

    def about_a_model(self) -> str:
        """The whole sentence for a model in memory, whose caller has keywords in place of flags."""
        return f"the model {self}".replace("--observation", "observation=")


class Archive(NamedTuple):
    """The parts of a zip, or the same parts of a model in memory."""

    weights: dict[str, Array]
    settings: dict[str, Any]
    moments: list[torch.Tensor]
    """Adam's or RMSprop's running means of each squared gradient, in the order of the weights, if known."""

    def described(self, setting: str) -> dict[str, Any]:
        """Beside a pickled object, SB3 writes its items or attributes, each as JSON or else as its `str`."""
        value = self.settings.get(setting)
        return value if isinstance(value, dict) else {}

    def constants(self, setting: str) -> list[Any]:
        """The texts and bytes in a pickled setting, in order. Nothing is built from them."""
        try:
            codes = pickletools.genops(base64.b64decode(self.described(setting)[":serialized:"]))
            return [value for _, value, _ in codes if isinstance(value, str | bytes | bytearray)]
        except (KeyError, TypeError, ValueError):
            return []


def unpack(file: IO[bytes]) -> Archive:
    """Read a zip, or raise `Unplayable`."""
    try:
        with zipfile.ZipFile(file) as archive:
            if _WEIGHTS not in archive.namelist():
                raise Unplayable(f"is not a Stable-Baselines3 model: it has no {_WEIGHTS}")
            weights, settings = _tensors(archive, _WEIGHTS), json.loads(_part(archive, _SETTINGS, MAX_PART_BYTES))
            # A tensor that repeats one value can be far larger than its file.
            if sum(each.numel() * each.element_size() for each in weights.values()) > MAX_PART_BYTES:
                raise Unplayable(f"holds weights larger than the limit, {MAX_PART_BYTES >> 20} MB")
            moments = []
            with contextlib.suppress(Exception):
                moments = _moments(_tensors(archive, _OPTIMISER))
            return Archive(arrays_of(weights), dict(settings.items()), moments)
    except Unplayable:
        raise
    except Exception as error:  # Between them, the three parsers raise a dozen kinds on damaged input.
        raise Unplayable(f"is truncated, damaged or not a Stable-Baselines3 zip: {brief(str(error))}") from None


def _tensors(archive: zipfile.ZipFile, member: str) -> Any:
    data = _part(archive, member, MAX_PART_BYTES)
    _require_plain_tensors(data)
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)


def _moments(optimiser: dict[str, Any]) -> list[torch.Tensor]:
    states = [state for _, state in sorted(optimiser["state"].items())]
    moments = [state.get("exp_avg_sq", state.get("square_avg")) for state in states]
    return [each for each in moments if isinstance(each, torch.Tensor)]


def archive_of(model: Any) -> Archive:
    """What the zip of a model or a policy would hold, with the label of the environment that the model has now."""
    policy = model.policy if isinstance(model, BaseAlgorithm) else model
    env = model.get_env() if isinstance(model, BaseAlgorithm) else None
    keywords = ("activation_fn", "features_extractor_class")
    settings = {
        "observation_space": policy.observation_space,
        "action_space": (policy if env is None else env).action_space,
        "policy_kwargs": {key: getattr(policy, key) for key in keywords if hasattr(policy, key)},
        **{key: getattr(model, key, None) for key in ("n_envs", "_last_obs", "_last_original_obs")},
    }
    if env is not None and not getattr(model.get_vec_normalize_env(), "norm_obs", True):
        settings["_last_original_obs"] = None  # Only the rewards are normalised.
    optimiser = getattr(policy, "optimizer", None)
    moments = [] if optimiser is None else _moments(optimiser.state_dict())
    return Archive(arrays_of(policy.state_dict()), json.loads(data_to_json(settings)), moments)


def _part(archive: zipfile.ZipFile, member: str | zipfile.ZipInfo, limit: int) -> bytes:
    entry = archive.getinfo(member) if isinstance(member, str) else member
    if entry.file_size > limit:
        raise Unplayable(f"holds a {brief(entry.filename)} larger than the limit, {limit >> 20} MB")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without bound.
        raise Unplayable("is compressed in a way that Stable-Baselines3 does not use; zip it again with deflate")
    with archive.open(entry) as part:
        return part.read(entry.file_size + 1)


def _require_plain_tensors(weights: bytes) -> None:
    """Stricter than `weights_only`, which would build a huge bytearray, or any class that another library allowed."""
    if not weights.startswith(b"PK\x03\x04"):
        raise Unplayable(f"has a {_WEIGHTS} that is not a Torch archive of weights, so it was not loaded")
    with zipfile.ZipFile(io.BytesIO(weights)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_PART_BYTES:
            raise Unplayable(f"holds weights larger than the limit, {MAX_PART_BYTES >> 20} MB")
        for entry in archive.infolist():
            if entry.filename.lower().endswith(".pkl"):
                for code, name, _ in pickletools.genops(_part(archive, entry, _MAX_INDEX_BYTES)):
                    if code.name in ("GLOBAL", "STACK_GLOBAL", "INST") and not _PLAIN_TENSORS.fullmatch(str(name)):
                        raise Unplayable(f"holds code as well as weights ({brief(name or code.name)}); none was run")
