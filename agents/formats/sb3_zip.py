"""The acting network of a Stable-Baselines3 model, rebuilt from its zip: a stock policy, or a `CardPolicy`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy, MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, MultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy, MultiInputPolicy
from torch import nn

from agents.formats.sb3_archive import Archive, Unplayable, unpack
from agents.formats.sb3_training import HIDDEN, MASK, SEEN, change_to_observations, encoding_in, parts_of, training_in
from agents.models.checkpoints import SAMPLE, Checkpoint, require_readable, unprefixed
from agents.models.layers import ACTIVATIONS
from agents.models.own_classes import NetworkClasses
from agents.models.stored import StoredActor, Training, mlp_actor
from gin_env.checks import one_of
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding, visible_encoding
from gin_env.moves import ACTIONS

WAY_IN = (
    "To play it through its own predict, load the model yourself and use agents.SB3Player(model), "
    "with env= its VecNormalize or transform= a function if its observations were changed"
)
_STOCK_POLICIES = (
    *(ActorCriticPolicy, MultiInputActorCriticPolicy),
    *(MaskableActorCriticPolicy, MaskableMultiInputActorCriticPolicy),
    *(DQNPolicy, MultiInputPolicy),
)
_OUR_POLICIES = {"CardPolicy": "", "QPolicy": "q_net."}
"""Under this prefix, each has its tensors named as a checkpoint's are."""
_PLAIN_PARTIAL = re.compile(r"functools\.partial\((<class '[\w.]+'>)(?:, inplace=\w+)?\)")
"""One that leaves its class's outputs as they are."""
_NOT_ACTING = ("mlp_extractor.value_net.", "value_net.", "q_net_target.")


class NotRebuilt(Unplayable):
    """A sound model, which can play only through its own code."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. {WAY_IN}")


def read_sb3_zip(
    path: Path, observation: str | None = None, activation: str | None = None, network: NetworkClasses = None
) -> tuple[StoredActor, Training]:
    """The actor of a `MaskablePPO`, `PPO`, `A2C` or `DQN` model, and what the zip tells of its training.

    Args:
        path: The zip.
        observation: The encoding's full name, needed where the zip does not tell it.
        activation: A stock policy's activation, needed where it was given as a function instead of a class.
        network: The class of a `CardPolicy`'s network if that is the user's own, or some classes that include it.
    """
    require_readable(path)
    try:
        with path.open("rb") as file:
            archive = unpack(file)
        prefix = _our_prefix(archive)
        if prefix is not None and (own := archive.described("policy_kwargs").get(SEEN)) is not None:
            observation = visible_encoding(own).name
        encoding = unchanged_encoding(archive, observation)
        training = training_in(archive, encoding)
        if prefix is None:
            actor = stock_actor(path, archive, encoding, activation)
            actor.network()  # This refuses weights that do not fit, or are not finite.
        else:
            arrays = unprefixed(prefix, archive.weights)
            about = {"network": _card_settings(archive, encoding), "sample": bool(unprefixed(SAMPLE, arrays))}
            if training.rules is not None:
                about["config"] = {"rules": training.rules.to_dict()}
            actor = Checkpoint(path, about, arrays).actor(network)
    except Unplayable as reason:
        raise ValueError(f"{path} {reason}") from None
    return actor, training


def _our_prefix(archive: Archive) -> str | None:
    """The prefix of one of our policies, or None for a stock policy. Any other policy is refused."""
    match archive.constants("policy_class"):
        case [str(module), str(name)]:
            if module.startswith("agents.") and name in _OUR_POLICIES:
                return _OUR_POLICIES[name]
            if any((module, name) == (each.__module__, each.__name__) for each in _STOCK_POLICIES):
                return None
            raise NotRebuilt(f"has the policy {module[:80]}.{name[:80]}, which cannot be rebuilt without its code")
    raise NotRebuilt("has a policy class of its own, which cannot be rebuilt without its code")


def unchanged_encoding(archive: Archive, observation: str | None) -> Encoding:
    """The model's encoding, if it was shown that as it is."""
    actions = archive.described("action_space").get("n")
    if str(actions) != str(ACTIONS):
        raise Unplayable(f"was made for another game: it does not have {ACTIONS} discrete actions")
    encoding = encoding_in(archive, observation)
    if change := change_to_observations(archive, encoding, vouched=observation is not None):
        raise NotRebuilt(f"was trained on observations {change}")
    return encoding


def _card_settings(archive: Archive, encoding: Encoding) -> dict[str, Any]:
    """The settings of a `CardPolicy`'s network, from its keywords."""
    keywords = archive.described("policy_kwargs")
    own, options = keywords.get("network"), keywords.get("network_options") or {}
    if own is None:
        settings = {"policy": "cards", "widths": keywords.get("widths", [48, 24])}
        settings["attention"] = keywords.get("attention", False)
    elif (name := re.fullmatch(r"<class '(.*)\.(\w+)'>|([\w.]+)[:.]([\w.]+)", str(own).strip())) is None:
        raise NotRebuilt("was given a network that had been made already; agents.save(model, path) can store that")
    elif isinstance(options, dict):
        settings = {"policy": ":".join(filter(None, name.groups())), "options": options}
    else:
        raise NotRebuilt("has network_options that are not plain JSON values, so its network cannot be made again")
    return settings | {SEEN: encoding.name}


def stock_actor(source: object, archive: Archive, encoding: Encoding, activation: str | None) -> StoredActor:
    """The actor of an `MlpPolicy` or a `MultiInputPolicy`, or else an `Unplayable` error."""
    keywords, parts = archive.described("policy_kwargs"), parts_of(archive)
    if keywords.get("features_extractor_class") not in (None, str(FlattenExtractor), str(CombinedExtractor)):
        raise NotRebuilt("has its own features extractor")
    if HIDDEN in parts:
        raise Unplayable(
            "shows its actor the hidden cards, so it cannot play fairly: a stock policy gives the privileged part to "
            "the actor and the critic alike. Train with CardPolicy, or without privileged=True"
        )
    if others := parts.keys() - {SEEN, MASK}:
        raise Unplayable(f"observes parts that no player is shown: {', '.join(sorted(others))[:200]}")
    layers = _actor_layers(archive.weights)
    if list(parts) == [SEEN, MASK]:  # `MlpNet` takes the mask first.
        weight, bias = layers[0]
        layers[0] = np.roll(weight, ACTIONS, 1), bias
    default = nn.Tanh if "action_net.weight" in archive.weights else nn.ReLU
    activation = _activation(str(keywords.get("activation_fn", default)), activation)
    return mlp_actor(source, layers, encoding, activation, MASK in parts)


def _actor_layers(weights: dict[str, Array]) -> list[tuple[Array, Array]]:
    left = {name: each for name, each in weights.items() if not name.startswith(_NOT_ACTING)}
    body, ends = ("mlp_extractor.policy_net", ["action_net"]) if "action_net.weight" in left else ("q_net.q_net", [])
    names: list[str] = []
    while f"{(name := f'{body}.{2 * len(names)}')}.weight" in left:
        names.append(name)
    layers: list[Any] = [(left.pop(f"{name}.weight"), left.pop(f"{name}.bias", None)) for name in (*names, *ends)]
    if left:
        raise NotRebuilt(f"is not a stock MlpPolicy: it also holds {next(iter(left))[:80]!r}")
    if not layers or any(weight.ndim != 2 or bias is None or bias.ndim != 1 for weight, bias in layers):
        raise Unplayable("is damaged: its layers do not fit together")
    return layers


def _activation(stated: str, given: str | None) -> str:
    """`stated` is the `repr` that SB3 writes. That of a function says nothing, so the user may name it."""
    if partial := _PLAIN_PARTIAL.fullmatch(stated):
        stated = partial[1]
    known = next((name for name, kind in ACTIVATIONS.items() if str(kind) == stated), None)
    if known is not None:
        return known
    if stated.startswith(("<class", "functools.partial(<class")):
        raise NotRebuilt(f"has the activation {stated[:120]}, which is not one of {', '.join(ACTIVATIONS)}")
    if given is None:
        raise NotRebuilt(f"has the activation {stated[:80]}; name it with --activation if it is a stock one")
    return one_of("activation", given, ACTIVATIONS)
