"""From a model that a user has trained, to a `Network` whose settings make it again."""

import copy
import inspect
import json
from collections.abc import Mapping
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import data_to_json
from torch import nn

from agents.models.checkpoints import Training, require_finite
from agents.models.interface import OwnNet, class_name
from agents.models.networks import ACTIVATIONS, Network, build_network
from agents.models.sb3_archive import Archive, Refusal
from agents.models.sb3_zip import mlp_of, saw_changed_observations, stock_actor
from gin_env.checks import brief
from gin_env.encodings import ENCODINGS, Encoding, encode
from gin_env.game.referee import Deal
from gin_env.moves import ACTIONS
from gin_env.runtime.memory import has_memory

_UNKNOWN = Training(sees_score=False, rules=None)


def capture(model: Any, observation: str | None, options: Mapping[str, Any] | None) -> tuple[Network, Training]:
    """The network that acts, and what is known of its training. `agents.save` explains the arguments."""
    model, training = getattr(model, "_orig_mod", model), _UNKNOWN  # Inside `torch.compile`'s wrapper.
    if not isinstance(model, nn.Module) and hasattr(model, "sees_score"):
        if has_memory(model):
            raise ValueError(f"{model.name} has a memory, which a checkpoint cannot hold; its network can be saved")
        model, training = model.network, Training(model.sees_score, model.trained_rules)
    try:
        if isinstance(model, BaseAlgorithm):
            training, model = _sb3_training(model), _sb3_actor(model.policy, model, observation)
        elif isinstance(model, BasePolicy):
            model = _sb3_actor(model, None, observation)
        elif type(model) is nn.Sequential:
            model = _plain_layers(model, observation)
    except Refusal as refusal:
        raise ValueError(f"the model {refusal}") from None
    if not isinstance(model, nn.Module):
        raise TypeError(f"only a Torch module, an SB3 model or a learned player can be saved, not {brief(model)}")
    require_finite("the model", model)
    if not (isinstance(model, Network) and _knows_itself(model)):
        return _own_network(model, observation, options), training
    if options is not None:
        raise ValueError("options are for a module of your own; this model knows its settings")
    if observation not in (None, model.encoding.name):
        raise ValueError(f"the model was made for the encoding {model.encoding.name}, not {observation}")
    return model, training


def _knows_itself(module: Network) -> bool:
    """Whether its settings make it again. Those that a user's subclass inherits would make the parent."""
    ours = type(module).__module__.startswith("agents.")
    return ours or getattr(module, "settings", {}).get("policy") == class_name(type(module))


def _told(model: BaseAlgorithm | None, option: str) -> Any:
    """An option of the model's environment, or None."""
    env = None if model is None else model.get_env()
    return env.get_attr(option, 0)[0] if env is not None and env.has_attr(option) else None


def _sb3_training(model: BaseAlgorithm) -> Training:
    return Training(_told(model, "episode") == "match", _told(model, "rules"))


def _sb3_actor(policy: BasePolicy, model: BaseAlgorithm | None, observation: str | None) -> Network:
    described: dict[str, Any] = {"observation_space": policy.observation_space}
    described["policy_kwargs"] = {
        key: getattr(policy, key) for key in ("activation_fn", "features_extractor_class") if hasattr(policy, key)
    }
    described |= {key: getattr(model, key, None) for key in ("n_envs", "_last_obs", "_last_original_obs")}
    archive = Archive(policy.state_dict(), json.loads(data_to_json(described)), [])
    shown = _told(model, "encoding")
    actor = next((each for each in policy.modules() if isinstance(each, Network)), None)
    if actor is None:
        actor = stock_actor("the model", archive, observation or getattr(shown, "name", None), None)
    if saw_changed_observations(archive, actor.encoding):
        raise Refusal("was trained on changed observations, as under VecNormalize, but a player is shown plain ones")
    return actor


def _plain_layers(module: Any, observation: str | None) -> Network:
    """Linear layers with one activation between them need no class to be named when they are loaded."""
    layers, between = module[::2], {repr(each).replace("inplace=True", "") for each in module[1::2]}
    activation = next((name for name, kind in ACTIVATIONS.items() if between <= {repr(kind())}), None)
    plain = all(type(each) is nn.Linear and each.bias is not None for each in layers)
    if activation is None or not plain or len(module) % 2 == 0:
        raise Refusal("is a Sequential of more than linear layers and one activation; make it a class of your own")
    found = [name for name in _encodings(module, observation) if ENCODINGS[name].size == layers[0].in_features]
    if not found:
        raise Refusal(f"takes {layers[0].in_features} values, which does not fit {observation or 'any encoding'}")
    name = _only(found)
    _outputs(OwnNet(copy.deepcopy(module), name))
    return mlp_of([(each.weight, each.bias) for each in layers], name, activation)


def _encodings(module: nn.Module, observation: str | None) -> list[str]:
    kept = getattr(module, "encoding", None)
    name = observation or (kept.name if isinstance(kept, Encoding) else None)
    return list(ENCODINGS) if name is None else [name]


def _only(fitting: list[str]) -> str:
    if len(fitting) > 1:
        raise ValueError(f"the model fits the encodings {' and '.join(fitting)}; say which with observation=")
    return fitting[0]


def _outputs(network: Network) -> torch.Tensor:
    """Its log chances in one position. This moves the network to the processor, so give it a copy."""
    view = Deal(seed=0).view(0)
    seen = torch.from_numpy(encode(view, network.encoding.name)).repeat(2, 1)
    with torch.no_grad():
        return network.cpu().float().eval()(seen, torch.ones(2, ACTIONS, dtype=torch.bool)).log_chances


def _kept_options(module: nn.Module) -> dict[str, Any]:
    """The constructor's keywords that the module keeps as attributes, where they are plain values."""
    names, kept = list(inspect.signature(type(module)).parameters)[1:], vars(module)
    return {name: kept[name] for name in names if isinstance(kept.get(name), int | float | str | list | tuple)}


def _own_network(module: nn.Module, observation: str | None, options: Mapping[str, Any] | None) -> Network:
    kind, given = type(module), _kept_options(module) if options is None else options
    try:
        stored = json.loads(json.dumps(dict(given)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a network's options must be plain JSON values: {error}") from None
    original, answers, faults = copy.deepcopy(module), {}, []
    for name in _encodings(module, observation):
        try:
            answers[name] = _outputs(original if isinstance(original, Network) else OwnNet(original, name))
        except (RuntimeError, IndexError, ValueError) as error:  # As a rule, it is the wrong size for this encoding.
            faults.append(error)
    if not answers:
        fault = next((each for each in faults if isinstance(each, ValueError)), faults[0])
        raise ValueError(f"the model cannot play from {observation or 'any encoding'}: {fault}")
    made, cause = {}, "its outputs differ"
    for name, answer in answers.items():
        try:
            with torch.random.fork_rng(devices=[]):
                again = build_network(
                    {"policy": class_name(kind), "observation": name, "options": stored}, kind
                ).float()
            (again.module if isinstance(again, OwnNet) else again).load_state_dict(original.state_dict())
            if torch.allclose(_outputs(again), answer, atol=1e-5, equal_nan=True):
                made[name] = again
        except (RuntimeError, TypeError, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
    call = ", ".join(["encoding", *(f"{key}={brief(value)}" for key, value in stored.items())])
    if not made:
        raise ValueError(f"{kind.__name__}({call}) does not make the model again ({cause}); give its options={{...}}")
    return made[_only(list(made))]
