"""A Stable-Baselines3 model in memory: its logits, its wrappers, and its acting network."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack
from stable_baselines3.dqn.policies import DQNPolicy

from agents.formats.sb3_archive import Unplayable, archive_of
from agents.formats.sb3_training import HIDDEN, MASK, SEEN, label_in, training_in
from agents.formats.sb3_zip import NotRebuilt, stock_actor, unchanged_encoding
from agents.models.interface import Network
from agents.models.positions import positions
from agents.models.running import InTorch, playing, probabilities_of
from agents.models.stored import StoredActor, Training
from agents.models.verify import Mismatch, answers, evaluating, require_same, tolerance_for
from gin_env.compiled.jit import Array
from gin_env.encodings import PRIVILEGED_V1, Encoding, encode
from gin_env.moves import ACTIONS


def is_sb3(model: object) -> bool:
    return isinstance(model, BaseAlgorithm | BasePolicy)


def policy_of(model: Any) -> Any:
    """The policy of a model, or the policy itself, from inside any wrapper of `torch.compile`."""
    policy = model.policy if isinstance(model, BaseAlgorithm) else model
    return getattr(policy, "_orig_mod", policy)


def wrappers_of(env: Any) -> list[VecEnvWrapper]:
    """From the innermost to the outermost."""
    if not isinstance(env, VecEnvWrapper):
        return []
    return [*wrappers_of(vars(env).get("venv")), env]  # An unpickled VecNormalize wraps nothing.


def bundled(space: gymnasium.Space[Any], observations: Array, masks: Array) -> Any:
    """Observations in the form of this space. No player is given the hidden cards, so that part is all zeros."""
    if not isinstance(space, gymnasium.spaces.Dict):
        return observations
    hidden = np.zeros((len(masks), PRIVILEGED_V1.size), np.float32)
    parts = {SEEN: observations, MASK: masks.astype(np.int8), HIDDEN: hidden}
    return {name: parts[name] for name in space.spaces if name in parts}


def policy_probabilities(policy: Any, observations: Any, masks: Array, lstm: Any = None) -> Array | None:
    """A policy's probabilities among the legal moves, or None for an unknown kind. Action values count as logits."""
    with playing(policy.device.type), evaluating(policy):
        seen, acting = policy.obs_to_tensor(observations)[0], getattr(policy, "q_net", policy)
        if isinstance(acting, MaskableActorCriticPolicy):
            logits = acting.get_distribution(seen, masks).distribution.logits  # type: ignore[union-attr]
        elif isinstance(policy, RecurrentActorCriticPolicy):
            state: Any = tuple(torch.as_tensor(part, device=policy.device) for part in lstm)
            starts = torch.zeros(len(masks), device=policy.device)
            logits = policy.get_distribution(seen, state, starts)[0].distribution.logits  # type: ignore[union-attr]
        elif isinstance(policy, ActorCriticPolicy):
            logits = policy.get_distribution(seen).distribution.logits  # type: ignore[union-attr]
        elif isinstance(policy, DQNPolicy):
            logits = policy.q_net(seen)
        elif isinstance(policy, QRDQNPolicy):
            logits = policy.quantile_net(seen).mean(1)
        else:
            return None
    legal = np.where(masks, logits.float().cpu().numpy(), -np.inf)
    return probabilities_of(np.broadcast_to(np.arange(ACTIONS), masks.shape), legal)


def has_own_wrapper(env: Any) -> bool:
    """Whether a `VecEnv` has a wrapper that may change observations, apart from Stable-Baselines3's own."""
    wrappers = wrappers_of(env)
    if any(not type(each).__module__.startswith("stable_baselines3.") for each in wrappers):
        return True
    tables = vars(wrappers[0]).get("venv") if wrappers else env
    return tables is not None and any(tables.env_is_wrapped(gymnasium.ObservationWrapper))


def has_changing_wrapper(model: Any, encoding: Encoding) -> bool:
    """Whether the model's environment has a wrapper of the user's, unless it last showed the encoding's own values.

    This finds a change that leaves no trace in a zip.
    """
    env = model.get_env() if isinstance(model, BaseAlgorithm) else None
    if env is None or not has_own_wrapper(env):
        return False
    normaliser = model.get_vec_normalize_env()
    last = getattr(normaliser, "old_obs", None) if normaliser and normaliser.norm_obs else model._last_obs
    seen = last.get(SEEN) if isinstance(last, dict) else last
    if seen is None or not env.has_attr("view"):
        return True
    if any(isinstance(each, VecFrameStack) for each in wrappers_of(env)):
        seen = seen[..., -encoding.size :]
    plain = np.array([encode(view, encoding.name) for view in env.env_method("view")])
    return seen.shape != plain.shape or not np.allclose(seen, plain, atol=1e-4)


def read_sb3_model(model: Any, observation: str | None) -> tuple[Network, Training]:
    """The network of a model or a policy, once it has given the policy's own probabilities."""
    policy, archive = policy_of(model), archive_of(model)
    network = next((each for each in policy.modules() if isinstance(each, Network)), None)
    try:
        label = label_in(archive)
        if network is not None and (label is None or label.observation == network.encoding.name):
            observation = observation or network.encoding.name
        encoding = unchanged_encoding(archive, observation)
        if has_changing_wrapper(model, encoding):
            raise NotRebuilt("was trained on observations that a wrapper had changed")
        if network is None:
            network = stock_actor("the model", archive, encoding, None).network()
        elif network.encoding.name != encoding.name:  # It has gone on learning from another encoding of that size.
            actor = StoredActor.of(network)
            settings = actor.settings | {SEEN: encoding.name}
            network = StoredActor.made(actor.source, settings, actor.weights, actor.kind).network()
        training = training_in(archive, encoding)
        observations, masks = positions(encoding, training.rules)
        wanted = policy_probabilities(policy, bundled(policy.observation_space, observations, masks), masks)
        if wanted is None:
            raise NotRebuilt(f"has the policy {type(policy).__name__}, which cannot be rebuilt")
        try:
            require_same(answers(InTorch(network), observations, masks), wanted, tolerance_for(policy))
        except Mismatch as error:
            raise NotRebuilt(f"is not the same when its network is rebuilt: {error}") from None
    except Unplayable as reason:
        raise ValueError(reason.about_a_model()) from None
    return network, training
