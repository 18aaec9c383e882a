"""A track's terms: what a config may leave out or may not set, and which given players keep to them."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agents.benchmark.tracks import OBSERVATIONS, OVERSHOOT, SEEDS, Track
from agents.training.config import KEYS, Config
from agents.training.config_file import config_of
from agents.training.kept_weights import fingerprint
from agents.training.layers import Inherited, Merged
from gin_env.encodings import visible_encoding
from gin_env.players import Player
from gin_env.rules import PRESETS
from gin_env.seats import take_seat
from gin_env.seats.registry import PlayerLike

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
    if breach := _breach(track, config_of(defaults, *layers)):
        raise ValueError(f"the track {track.name} {breach}")
    return [config_of(defaults, *layers, {"seed": seed}) for seed in SEEDS]


def require_budget(track: Track, steps: int) -> None:
    """Refuse a run that took more steps than its config let one expect, as an own algorithm can."""
    if steps > track.steps * (1 + OVERSHOOT):
        raise ValueError(f"it took {steps:,} steps, and the track {track.name} allows {track.steps:,}")


def breaches_by(given: Sequence[PlayerLike], players: Sequence[Player]) -> Iterator[str]:
    """Each reason why a result of these players, as given and as loaded, cannot be compared with the references."""
    if len(players) < len(SEEDS):
        yield f"the track takes {len(SEEDS)} seeds, not {len(players)}"
    if len(set(map(_identity, given))) < len(given):
        yield "a player is given twice, and each seed needs its own"
    seen = {visible_encoding(getattr(player, "observation", OBSERVATIONS[0])).name for player in players}
    if barred := sorted(seen - set(OBSERVATIONS)):
        yield f"the track allows {' or '.join(OBSERVATIONS)}, not {', '.join(barred)}"
    if any(take_seat(player).sample for player in players):
        yield "a player samples its moves, and the track takes the likeliest"


def _identity(player: PlayerLike) -> str | int:
    """The same for two copies of one file."""
    if isinstance(player, str | os.PathLike):
        return fingerprint(str(player)) or str(player)
    return id(player)


def _breach(track: Track, config: Config) -> str | None:
    """How the sentence "the track NAME ..." goes on, for the first term that the config breaks."""
    opponents = [name for name, share in config.opponent.items() if share]
    if config.rules != PRESETS[track.rules]:
        return f"is played under {track.rules}, not {config.rules}"
    if opponents != [track.trains_against]:
        return f"trains with opponent = {track.trains_against} alone, not {', '.join(opponents)}"
    if config.self_play:
        return f"trains against {track.trains_against} alone, with no snapshots of the learner"
    if config.observation not in OBSERVATIONS:
        return f"allows the observations {' and '.join(OBSERVATIONS)}, not {config.observation}"
    if config.warm_start:
        return "trains from nothing, so warm_start cannot be set"
    if not config.steps:
        return f"has a budget of {track.steps:,} steps, so minutes cannot be set"
    if config.steps > track.steps:
        return f"has a budget of {track.steps:,} steps, not {config.steps:,}"
    update = config.tables * (config.rollout or 1)
    if math.ceil(config.steps / update) * update > track.steps * (1 + OVERSHOOT):
        return f"has a budget of {track.steps:,} steps, which updates of {update:,} steps pass by over {OVERSHOOT:.0%}"
    return None
