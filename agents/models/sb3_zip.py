"""The acting network of a Stable-Baselines3 model, rebuilt from its zip: a stock policy, or a `CardPolicy`."""

import itertools
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.models.checkpoints import MAX_BYTES, Checkpoint, Training
from agents.models.networks import ACTIVATIONS, MlpNet, Network
from agents.models.sb3_archive import MAX_PART_BYTES as MAX_PART_BYTES
from agents.models.sb3_archive import Archive, Refusal, unpack
from gin_env.checks import one_of
from gin_env.encodings import ENCODINGS, Encoding, visible_encoding
from gin_env.moves import ACTIONS

Layers = list[tuple[Tensor, Tensor]]
"""Each layer's weight and bias, from the input to the actions."""

_NOT_ACTING = ("mlp_extractor.value_net.", "value_net.", "q_net_target.")
_OUR_ACTORS = ("actor.", "q_net.actor.")
"""Where `CardPolicy`, and the policy of our DQN, keep the network."""
_STOCK_EXTRACTORS = re.compile("Flatten|Combined")
_PART = re.compile(r"'(\w+)': \w+\(.*?\((\d+),\), \w+\)", re.DOTALL)
"""The name and the size of a Box, in the `str` of a Dict space."""
_SEEN, _MASK = "observation", "action_mask"
_UNUSED = 0.01
"""The score's squared gradients as a share of the deal's: about 0.5 in matches, and under 0.001 in lone deals."""


def read_sb3_zip(
    path: Path | str, observation: str | None = None, activation: str | None = None, network: type | str | None = None
) -> Network:
    """The actor of a `MaskablePPO`, `PPO`, `A2C` or `DQN` model.

    Args:
        path: The zip.
        observation: The encoding, needed where the zip does not name it and two have the same size.
        activation: A stock policy's activation, needed where the zip does not name it.
        network: The class, or `module:Class`, of a `CardPolicy`'s network if that is the user's own.
    """
    return read_sb3_actor(Path(path), observation, activation, network)[0]


def read_sb3_actor(
    path: Path, observation: str | None, activation: str | None, network: type | str | None
) -> tuple[Network, Training]:
    """`read_sb3_zip`, and what the zip tells of its training."""
    observation = None if observation is None else visible_encoding(observation).name
    if not path.is_file():
        raise FileNotFoundError(f"no Stable-Baselines3 zip at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit for a checkpoint, {MAX_BYTES >> 20:,} MB")
    try:
        with path.open("rb") as file:
            archive = unpack(file)
        if any(name.startswith(_OUR_ACTORS) for name in archive.weights):
            actor = _card_actor(path, archive, observation, network)
        else:
            actor = stock_actor(str(path), archive, observation, activation)
    except Refusal as refusal:
        raise ValueError(f"{path} {refusal}") from None
    if saw_changed_observations(archive, actor.encoding):
        cause = "VecNormalize" if archive.settings.get("_last_original_obs") else "a wrapper"
        warnings.warn(
            f"{path} was trained on observations changed by {cause}, but will be shown plain ones", stacklevel=3
        )
    return actor, Training(_saw_score(archive, actor), None)


def _parts(archive: Archive) -> dict[str, int]:
    """The sizes of the observation's parts, in the order in which a stock policy joins them."""
    space = archive.described("observation_space")
    match space.get("_shape"):
        case [int(size)]:
            return {_SEEN: size}
    return {name: int(size) for name, size in _PART.findall(str(space.get("spaces"))[:10_000])}


def _encoding(archive: Archive, size: int | None, given: str | None) -> str:
    """The encoding that the zip names, or else the one of this size."""
    constants = archive.constants("observation_space")
    named = next((name for key, name in itertools.pairwise(constants) if key == "encoding_name"), None)
    if named is not None and given is None:
        try:
            visible_encoding(named)  # This imports the user's own encodings, where they have said how.
        except ValueError as error:
            raise Refusal(f"was made for an {error}") from None
    fitting = [name for name, each in ENCODINGS.items() if size in (None, each.size)]
    if named in fitting:
        fitting = [str(named)]
    if not fitting:
        sizes = ", ".join(f"{name} has {each.size}" for name, each in ENCODINGS.items())
        raise Refusal(f"takes {size} values, which fits no encoding ({sizes})")
    if given is not None and given not in fitting:
        raise Refusal(f"was made for the encoding {' or '.join(fitting)}, not {given}")
    if given is None and len(fitting) > 1:
        raise Refusal(f"takes {size} values, as {' and '.join(fitting)} do; say which with --observation")
    return given or fitting[0]


def _card_actor(path: Path, archive: Archive, observation: str | None, network: type | str | None) -> Network:
    options = archive.described("policy_kwargs")
    if options.get(_SEEN) is not None:
        name = visible_encoding(options[_SEEN]).name
        if observation not in (None, name):
            raise Refusal(f"was made for the encoding {name}, not {observation}")
    else:
        name = _encoding(archive, _parts(archive).get(_SEEN), observation)
    if (own := options.get("network")) is None:
        settings = {"policy": "cards"} | {key: options[key] for key in ("widths", "attention") if key in options}
    elif isinstance(keywords := options.get("network_options") or {}, dict):
        settings = {"policy": re.sub(r"<class '(.*)\.(\w+)'>", r"\1:\2", str(own)), "options": keywords}
    else:
        raise Refusal("has network_options that are not plain JSON values, so its network cannot be made again")
    if not all(isinstance(each, Tensor) for each in archive.weights.values()):
        raise Refusal("is damaged: some of its weights are not tensors")
    weights = {key.removeprefix("q_net."): each for key, each in archive.weights.items()}
    return Checkpoint(path, {"network": settings | {_SEEN: name}}, weights).network(network)


def stock_actor(name: str, archive: Archive, observation: str | None, activation: str | None) -> MlpNet:
    """The actor of an `MlpPolicy` or a `MultiInputPolicy`, or else a `Refusal`."""
    if activation is not None:
        activation = one_of("activation", str(activation).replace("_", ""), ACTIVATIONS)
    layers, parts = _actor_layers(archive.weights), _parts(archive)
    if not _STOCK_EXTRACTORS.search(str(archive.described("policy_kwargs").get("features_extractor_class", "Flatten"))):
        raise Refusal("is not a stock MlpPolicy: it has its own features extractor")
    if "privileged" in parts:
        raise Refusal(
            "shows its actor the hidden cards, so it cannot play fairly: a stock policy gives the privileged part to "
            "the actor and the critic alike. Train with CardPolicy, or without privileged=True"
        )
    if others := parts.keys() - {_SEEN, _MASK}:
        raise Refusal(f"observes parts that no player is shown: {', '.join(sorted(others))[:200]}")
    weight, bias = layers[0]
    encoding = _encoding(archive, weight.shape[1] - ACTIONS * (_MASK in parts), observation)
    if list(parts) == [_SEEN, _MASK]:
        layers[0] = weight.roll(ACTIONS, 1), bias
    default = torch.nn.Tanh if "action_net.weight" in archive.weights else torch.nn.ReLU
    activation = (
        _activation(name, archive.settings.get("policy_kwargs"), default, activation)
        if layers[1:]
        else activation or "tanh"
    )
    return mlp_of(layers, encoding, activation, _MASK in parts)


def _actor_layers(tensors: dict[str, Any]) -> Layers:
    left = {name: each for name, each in tensors.items() if not name.startswith(_NOT_ACTING)}
    if "action_net.weight" in left:
        body, ends = "mlp_extractor.policy_net", ["action_net"]
    elif "q_net.q_net.0.weight" in left:
        body, ends = "q_net.q_net", []
    else:
        raise Refusal("is not a stock policy of MaskablePPO, PPO, A2C or DQN: it has no action_net and no q_net")
    names: list[str] = []
    while f"{(name := f'{body}.{2 * len(names)}')}.weight" in left:
        names.append(name)
    layers: list[Any] = [(left.pop(f"{n}.weight"), left.pop(f"{n}.bias", None)) for n in (*names, *ends)]
    if left:
        raise Refusal(f"is not a stock MlpPolicy with discrete actions: it also holds {next(iter(left))[:80]!r}")
    inputs = None
    for weight, bias in layers:
        real = all(isinstance(each, Tensor) and each.is_floating_point() for each in (weight, bias))
        if not real or weight.ndim != 2 or bias.shape != weight.shape[:1] or inputs not in (None, weight.shape[1]):
            raise Refusal("is damaged: its layers do not fit together")
        inputs = len(bias)
    if inputs != ACTIONS:
        raise Refusal(f"was made for another game: it has {inputs} actions, not {ACTIONS}")
    return layers


def _activation(name: str, options: object, default: type, given: str | None) -> str:
    """Beside each pickled class, SB3 writes its `repr`. An option that is left out has SB3's default."""
    stated = str(options.get("activation_fn", default)) if isinstance(options, dict) else None
    known = next((key for key, kind in ACTIVATIONS.items() if str(kind) == stated), None)
    if given is not None:
        if known not in (None, given):
            warnings.warn(f"{name} says that its activation is {known}; using {given} as asked", stacklevel=5)
        return given
    if known is None:
        said = "does not name its activation" if stated is None else f"has the unknown activation {stated[:80]!r}"
        raise Refusal(f"{said}; give one of {', '.join(ACTIVATIONS)} with --activation")
    return known


def mlp_of(layers: Layers, observation: str, activation: str, reads_mask: bool = False) -> MlpNet:
    """An `MlpNet` with a copy of these layers, or else a `Refusal`."""
    try:
        with torch.random.fork_rng(devices=[]):  # Loading a player must not disturb the caller's seed.
            network = MlpNet(observation, [len(bias) for _, bias in layers[:-1]], activation, reads_mask).float()
    except ValueError as error:
        raise Refusal(f"has a network past the limits: {error}") from None
    with torch.no_grad():
        for own, stored in zip(network.parameters(), (each for layer in layers for each in layer), strict=True):
            if not own.copy_(stored).isfinite().all():
                raise Refusal("holds weights that are not finite")
    return network


def saw_changed_observations(archive: Archive, encoding: Encoding) -> bool:
    """Whether the last observations of training are outside their encoding's bounds, as normalised ones are.

    A zip does not say whether `VecNormalize` changed the observations, or only the rewards.
    """
    tables = archive.settings.get("n_envs")
    for data in archive.constants("_last_obs"):
        if not isinstance(data, str) and len(data) / (4 * encoding.size) == tables:
            seen, space = np.frombuffer(data, np.float32).reshape(-1, encoding.size), encoding.space()
            return bool(((seen < space.low) | (seen > space.high)).any())
    return archive.settings.get("_last_original_obs") is not None


def _saw_score(archive: Archive, actor: Network) -> bool:
    """False if the score's inputs were 0 nearly all through training, as they are in lone deals.

    A zip does not say what its episodes were, but the optimiser remembers the gradients of the weights on those inputs.
    They are not quite 0, as a deal that ends before the learner's first move shows it the result.
    """
    encoding = actor.encoding
    parts = _parts(archive) if actor.settings.get("reads_mask") else {_SEEN: encoding.size}
    first = next((each for each in archive.moments if each.shape[1:] == (sum(parts.values()),)), None)
    if first is None or not {"deal", "match"} <= encoding.fields.keys():
        return True
    by_input = first.sum(0)[ACTIONS if next(iter(parts)) == _MASK else 0 :][: encoding.size]
    score, deal = (encoding.get(by_input, field).max() for field in ("match", "deal"))
    return not score < _UNUSED * deal
