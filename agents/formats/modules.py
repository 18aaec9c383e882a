"""From a user's Torch module to a `Network` whose settings make it again."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import nn

from agents.models.interface import Network, own_settings
from agents.models.layers import ACTIVATIONS
from agents.models.networks import as_network, constructor_call
from agents.models.own_classes import class_name
from agents.models.positions import positions
from agents.models.stored import StoredActor, arrays_of, mlp_actor, plain, require_finite
from agents.models.verify import all_answers, require_same, tolerance_for
from gin_env.encodings import ENCODINGS, Encoding
from gin_env.rules import Rules


def network_of(
    module: nn.Module, observation: str | None, options: Mapping[str, Any] | None, rules: Rules | None
) -> Network:
    """The module if it knows its settings, and otherwise a copy. `agents.save` explains the arguments."""
    require_finite("the model", module)
    if isinstance(module, Network) and _knows_itself(module):
        if options is not None:
            raise ValueError("options are for a module of your own; this model knows its settings")
        if observation not in (None, module.encoding.name):
            raise ValueError(f"the model was made for the encoding {module.encoding.name}, not {observation}")
        return module

    keywords = plain(_kept_options(module) if options is None else options)
    copies, faults = [], []
    for encoding in _encodings(module, observation):
        try:
            copies.append(_copy(module, encoding, keywords, rules))
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            faults.append(error)
    if len(copies) > 1:
        names = " and ".join(each.encoding.name for each in copies)
        raise ValueError(f"the model fits the encodings {names}; say which with observation=")
    if not copies:
        raise ValueError(f"the model cannot be saved: {' '.join(str(faults[0]).split())[:600]}")
    return copies[0]


def _knows_itself(module: Network) -> bool:
    """Whether its settings make it again. Those that a user's subclass inherits would make the parent."""
    ours = type(module).__module__.startswith("agents.")
    return ours or getattr(module, "settings", {}).get("policy") == class_name(type(module))


def _kept_options(module: nn.Module) -> dict[str, Any]:
    """The constructor's keywords that the module keeps as attributes, where they are plain values."""
    names, kept = list(inspect.signature(type(module)).parameters)[1:], vars(module)
    return {name: kept[name] for name in names if isinstance(kept.get(name), int | float | str | list | tuple)}


def _encodings(module: nn.Module, observation: str | None) -> list[Encoding]:
    """The encoding that is given, or kept by the module; or else those whose size is one of its weights' lengths."""
    if observation is not None:
        return [ENCODINGS[observation]]
    kept = (vars(each).get("encoding") for each in module.modules())
    if stated := {each.name: each for each in kept if isinstance(each, Encoding)}:
        return list(stated.values())
    lengths = {length for each in module.parameters() for length in each.shape}
    return [each for each in ENCODINGS.values() if each.size in lengths] or list(ENCODINGS.values())


def _copy(module: nn.Module, encoding: Encoding, options: dict[str, Any], rules: Rules | None) -> Network:
    """The module made again as it will be when it is loaded, if that plays as the module does."""
    original = module if isinstance(module, Network) else as_network(module, encoding, options)
    weights = arrays_of(original.state_dict())
    if type(module) is nn.Sequential:
        actor, advice = _plain_layers(module, encoding), "make it a class of your own"
    else:
        actor = StoredActor.made("the model", own_settings(type(module), encoding, options), weights, type(module))
        advice = f"{constructor_call(type(module), options)} does not make it again, so give its options={{...}}"
    observations, masks = positions(encoding, rules)
    try:
        wanted = all_answers(original, observations, masks, rules)
    except (RuntimeError, IndexError) as error:
        raise ValueError(f"it cannot play from {encoding.name}: {error}") from None
    try:
        made = actor.network()
        require_same(all_answers(made, observations, masks, rules), wanted, tolerance_for(original))
    except ValueError as error:
        raise ValueError(f"{advice} ({error})") from None
    return made


def _plain_layers(module: Any, encoding: Encoding) -> StoredActor:
    """Linear layers with one activation between them need no class to be named when they are loaded."""
    layers, between = module[::2], {type(each) for each in module[1::2]}
    activation = next((name for name, kind in ACTIVATIONS.items() if between <= {kind}), None)
    linear = all(type(each) is nn.Linear and each.bias is not None for each in layers)
    if activation is None or not linear or len(module) % 2 == 0:
        raise ValueError(
            "it is a Sequential of more than linear layers and one activation; make it a class of your own"
        )
    if layers[0].in_features != encoding.size:
        raise ValueError(f"it takes {layers[0].in_features} values, but {encoding.name} has {encoding.size}")
    arrays = [arrays_of(each.state_dict()) for each in layers]
    return mlp_actor("the model", [(each["weight"], each["bias"]) for each in arrays], encoding, activation)
