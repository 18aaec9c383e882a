"""Which values a setting may have, alone and beside the others."""

import collections
import dataclasses
import json
import os
import warnings
from collections.abc import Mapping
from typing import Any

from agents.evaluation.arena import check_matches
from agents.models.interface import class_name
from agents.models.layers import check_widths
from gin_env.checks import brief, flag, one_of, real_number, whole_number
from gin_env.compiled.threads import MAX_THREADS
from gin_env.encodings import visible_encoding
from gin_env.rules import as_rules
from gin_env.runtime.table_group import MAX_TABLES

SELF = "self"
"""As the opponent: both seats learn."""
MAX_ROLLOUT_STEPS = 1 << 21
SEEDS = 10**9

_WHOLE = {
    "seed": (0, SEEDS - 1),
    "steps": (1, 10**12),
    "patient_steps": (0, 10**12),
    "checkpoint_every": (1, 10**12),
    "tables": (1, MAX_TABLES),
    "rollout": (1, 1 << 16),
    "batch": (2, MAX_ROLLOUT_STEPS),
    "epochs": (1, 100),
    "league_size": (1, 32),
    "replay_size": (2, MAX_ROLLOUT_STEPS),
    "threads": (1, MAX_THREADS),
}
_REAL = {
    "minutes": (0, 10**6),
    "learning_rate": (0, 1),
    "gamma": (0, 1),
    "gae_lambda": (0, 1),
    "entropy": (0, 10),
    "knock_exploration": (0, 100),
    "clip": (0.001, 1),
    "self_play": (0, 1),
    "kl": (0, 100),
    "epsilon": (0, 1),
}
_CHOICES = {
    "episode": ("deal", "match"),
    "reward": ("points", "score", "win", "winning_chance"),
    "algorithm": ("ppo", "mmd", "dqn"),
}
_READ_BY_CARDS = ("planes-v1", "history-v1", "features-v1", "features-v2", "features-v3", "features-v4")


def checked(name: str, value: Any) -> Any:
    if name in _WHOLE:  # TOML reads 5e6 as a float.
        return whole_number(
            name, int(value) if isinstance(value, float) and value.is_integer() else value, *_WHOLE[name]
        )
    if name in _REAL:
        return real_number(name, value, *_REAL[name])
    if name in _CHOICES:
        return one_of(name, value, _CHOICES[name])
    match name:
        case "rules":
            return as_rules(value)
        case "opponent":
            return _pool(value)
        case "policy":
            return _policy(value)
        case "policy_options":
            return _options(value)
        case "judges":
            return tuple(_text(name, each) for each in (value if isinstance(value, list | tuple) else [value]))
        case "observation":
            return visible_encoding(value).name
        case "widths" | "critic_widths":
            return check_widths(value, 1)
        case "selection_matches" | "final_matches":
            return check_matches(value)
        case "privileged" | "attention" | "mixed_precision" | "overlap":
            return flag(name, value)
    return _text(name, value)


def _text(what: str, value: object) -> str:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a text, not {brief(value)}")
    return value.strip()


def _pool(value: Any) -> dict[str, float]:
    """As in the environments, a player who is listed twice is drawn twice as often."""
    listed = value.items() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else [value]
    pool: dict[str, float] = collections.defaultdict(float)
    for entry in listed:
        name, weight = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, 1)
        name = _text("opponent", name)
        pool[SELF if name.lower() == SELF else name] += real_number(f"the weight of {name}", weight, 0, 1e9)
    if not any(pool.values()):
        raise ValueError("opponent needs at least one player with a weight above 0")
    return dict(pool)


def _policy(value: Any) -> str:
    """One of ours, or a user's class by name."""
    text = class_name(value) if isinstance(value, type) else _text("policy", value)
    if ":" not in text:
        return one_of("policy", text, ("cards", "mlp"))
    if not all(part.isidentifier() for part in text.replace(":", ".", 1).split(".")):
        raise ValueError(f"a network of your own is named as module:Class, not {brief(text)}")
    return text


def _options(value: Any) -> dict[str, Any]:
    """As a checkpoint will give them back."""
    try:
        return dict(json.loads(json.dumps({**value}, allow_nan=False)))
    except (TypeError, ValueError, RecursionError):
        raise ValueError(f"policy_options must be a table of numbers, texts and lists, not {brief(value)}") from None


def check_together(config: Any) -> None:
    """Refuse settings that contradict each other, or that the others leave without effect."""
    if not 2 <= config.tables * config.rollout <= MAX_ROLLOUT_STEPS:
        raise ValueError(f"tables times rollout must be from 2 to {MAX_ROLLOUT_STEPS:,}")
    if config.policy == "cards":
        if config.observation not in _READ_BY_CARDS:
            raise ValueError(f'the cards policy cannot read {config.observation}; set policy = "mlp", or name your own')
        if config.attention and not config.observation.startswith("features"):
            raise ValueError(f"attention needs a features encoding, not {config.observation}")
    if config.policy == "mlp" and (config.privileged or config.attention or config.mixed_precision):
        raise ValueError(
            'policy = "mlp" is the stock MlpPolicy, so privileged, attention and mixed_precision must be false'
        )
    if config.reward == "winning_chance":
        if config.episode != "match":
            raise ValueError('reward = "winning_chance" needs episode = "match"')
        if (config.rules.target or 0) > 500 or (config.rules.deals or 0) > 50:
            raise ValueError('reward = "winning_chance" takes a target of at most 500, or at most 50 deals')
    if config.both_seats and (len(config.opponent) > 1 or config.reward == "score"):
        raise ValueError('opponent = "self" takes no other opponent beside it, and no reward = "score"')
    if config.algorithm == "dqn":
        if config.both_seats or config.policy == "mlp":
            raise ValueError('algorithm = "dqn" takes neither opponent = "self" (use self_play) nor policy = "mlp"')
        if config.replay_size < config.tables * config.rollout:
            raise ValueError("replay_size must hold a rollout: tables times rollout")
    _check_unused(config)


def _check_unused(config: Any) -> None:
    changed = {each.name for each in dataclasses.fields(config) if getattr(config, each.name) not in (each.default, {})}
    algorithm, policy = f'algorithm = "{config.algorithm}"', f'policy = "{config.policy}"'
    for applies, cause, keys in (
        (config.algorithm != "ppo", algorithm, {"overlap"}),
        (config.algorithm != "mmd", algorithm, {"kl"}),
        (config.algorithm != "dqn", algorithm, {"epsilon", "replay_size"}),
        (config.algorithm == "dqn", algorithm, {"gae_lambda", "entropy", "knock_exploration", "clip", "patient_steps"}),
        (config.policy != "cards", policy, {"patient_steps"}),
        (config.network is None, policy, {"policy_options"}),
        (config.network is not None, policy, {"widths", "attention"}),
        (config.both_seats, 'opponent = "self"', {"self_play", "league_size"}),
    ):
        if applies and keys & changed:
            raise ValueError(f"{min(keys & changed)} has no effect with {cause}; leave it out")
    # The first release took these in silence, and its configs must still open.
    for applies, cause, keys in (
        (config.policy == "mlp", policy, {"knock_exploration", "critic_widths"}),
        (config.algorithm != "dqn" and config.batch > config.tables * config.rollout, "a smaller rollout", {"batch"}),
        (config.entropy == 0, "entropy = 0", {"knock_exploration"}),
        (config.self_play == 0, "self_play = 0", {"league_size"}),
    ):
        if applies and keys & changed:
            warnings.warn(f"{min(keys & changed)} has no effect with {cause}", stacklevel=2)
