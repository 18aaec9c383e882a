"""Which values each setting may have."""

import collections
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from agents.evaluation.plan import check_matches
from agents.models.layers import check_widths
from agents.models.own_classes import class_name
from agents.training.algorithms import ALGORITHMS
from agents.training.algorithms.base import OPTIMIZERS
from gin_env.checks import brief, flag, one_of, real_number, whole_number
from gin_env.compiled.threads import MAX_THREADS
from gin_env.encodings import visible_encoding
from gin_env.rules import as_rules
from gin_env.seats.registry import names_file
from gin_env.tables import MAX_TABLES

SELF = "self"
"""As the opponent: both seats learn."""
MAX_ROLLOUT_STEPS = 1 << 21
SEEDS = 10**9

_WHOLE = {
    "seed": (0, SEEDS - 1),
    "steps": (1, 10**12),
    "patient_steps": (0, 10**12),
    "checkpoint_every": (1, 10**12),
    "league_every": (1, 10**12),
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
    "optimizer": tuple(OPTIMIZERS),
}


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
            return _class(name, value, ("cards", "mlp"))
        case "algorithm":
            return _class(name, value, ALGORITHMS)
        case "policy_options" | "algorithm_options":
            return _options(name, value)
        case "judges":
            return tuple(_text(name, each) for each in (value if isinstance(value, list | tuple) else [value]))
        case "observation":
            return visible_encoding(value).name
        case "widths" | "critic_widths":
            return check_widths(value, 1)
        case "selection_matches" | "final_matches":
            return check_matches(value)
        case "privileged" | "attention" | "mixed_precision" | "overlap" | "exploitability":
            return flag(name, value)
    return _text(name, value)


def _text(what: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
        if value.lower() == SELF or not names_file(value):
            value = f"./{value}"  # A path never means a built-in player.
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


def _class(what: str, value: Any, built_in: Iterable[str]) -> str:
    """One of ours, or a user's class by name."""
    text = class_name(value) if isinstance(value, type) else _text(what, value)
    if ":" not in text:
        return one_of(what, text, built_in)
    if not all(part.isidentifier() for part in text.replace(":", ".", 1).split(".")):
        raise ValueError(f"your own {what} is named as module:Class, not {brief(text)}")
    return text


def _options(what: str, value: Any) -> dict[str, Any]:
    """As a checkpoint will give them back."""
    try:
        return dict(json.loads(json.dumps({**value}, allow_nan=False)))
    except (TypeError, ValueError, RecursionError):
        raise ValueError(f"{what} must be a table of numbers, texts and lists, not {brief(value)}") from None
