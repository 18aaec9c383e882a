"""A track's terms, and what a config may leave out.

A breach is the rest of a sentence that begins "the track", or None where the term is kept.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from agents.benchmark.tracks import OBSERVATIONS, OVERSHOOT, SEEDS, Track
from agents.models.own_classes import network_class
from agents.training.config import KEYS, Config
from agents.training.config_file import config_of
from agents.training.layers import Inherited, Merged
from gin_env.encodings import visible_encoding
from gin_env.rules import PRESETS, Rules

_FINAL_MATCHES = 200
"""A run's own final evaluation is of its best weights, which the benchmark does not score."""


def configs_for(track: Track, layers: Sequence[Mapping[str, Any]]) -> list[Config]:
    """A config for each seed, from the user's layers of settings. One that breaks the terms is refused."""
    defaults = Inherited(
        rules=track.rules,
        opponent=track.trains_against,
        steps=track.steps,
        observation=OBSERVATIONS[0],
        judges=list(track.opponents[:1]),
        checkpoint_every=track.steps // 10,
        final_matches=_FINAL_MATCHES,
    )
    own_layers = [layer for layer in layers if not isinstance(layer, Inherited)]
    if "seed" in Merged(own_layers, KEYS).settings:
        raise ValueError(f"the benchmark trains the seeds {SEEDS[0]} to {SEEDS[-1]}, so seed cannot be set")
    config = config_of(defaults, *layers)
    if breach := (
        rules_breach(track, config.rules)
        or observation_breach(config.observation)
        or training_breach(track, config)
        or _planned_budget_breach(track, config)
        or _memory_breach(track, config)
    ):
        raise ValueError(f"the track {track.name} {breach}")
    return [config_of(defaults, *layers, {"seed": seed}) for seed in SEEDS]


def rules_breach(track: Track, rules: Rules) -> str | None:
    return None if rules == PRESETS[track.rules] else f"is played under {track.rules}, not {rules}"


def observation_breach(observation: str) -> str | None:
    name = visible_encoding(observation).name
    return None if name in OBSERVATIONS else f"allows the observations {' and '.join(OBSERVATIONS)}, not {name}"


def training_breach(track: Track, config: Config) -> str | None:
    """Checks the run's opponents, and that it has no warm start."""
    opponents = [name for name, share in config.opponent.items() if share]
    if opponents != [track.trains_against]:
        return f"trains with opponent = {track.trains_against} alone, not {', '.join(opponents)}"
    if config.self_play:
        return f"trains against {track.trains_against} alone, with no snapshots of the learner"
    if config.warm_start:
        return "trains from nothing, so warm_start cannot be set"
    return None


def budget_breach(track: Track, steps: int) -> str | None:
    """Checks the steps that a run has taken."""
    if steps > track.steps * (1 + OVERSHOOT):
        return f"has a budget of {track.steps:,} steps, and a run took {steps:,}"
    return None


def _memory_breach(track: Track, config: Config) -> str | None:
    if track.measure == "exploitability" and config.network and hasattr(network_class(config.network), "initial_state"):
        return f"is scored exactly, which needs a network without memory, and {config.network} is recurrent"
    return None


def _planned_budget_breach(track: Track, config: Config) -> str | None:
    if not config.steps:
        return f"has a budget of {track.steps:,} steps, so minutes cannot be set"
    if config.steps > track.steps:
        return f"has a budget of {track.steps:,} steps, not {config.steps:,}"
    update = config.tables * (config.rollout or 1)
    if math.ceil(config.steps / update) * update > track.steps * (1 + OVERSHOOT):
        return f"has a budget of {track.steps:,} steps, which updates of {update:,} steps pass by over {OVERSHOOT:.0%}"
    return None
