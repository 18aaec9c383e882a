"""A training run's settings. docs/training.md explains each."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

from agents.players.loading import names_import
from agents.storage import require_format
from agents.training.config_checks import MAX_ROLLOUT_STEPS, SEEDS, SELF, check_together, checked
from gin_env.checks import brief, one_of
from gin_env.moved import keep_old_names
from gin_env.rules import PRESETS, Rules

__all__ = ["FORMAT", "MAX_ROLLOUT_STEPS", "SEEDS", "Config"]

FORMAT = 1


@dataclasses.dataclass(frozen=True)
class Config:
    """A run's settings, checked when it is made. The training page explains each."""

    rules: Rules = PRESETS["five_deals"]
    opponent: Mapping[str, float] = dataclasses.field(default_factory=lambda: {"heuristic": 1.0})
    self_play: float = 0.0
    league_size: int = 3
    observation: str = "features-v1"
    privileged: bool = True
    episode: str = "deal"
    reward: str = "points"

    policy: str = "cards"
    widths: tuple[int, ...] = (48, 24)
    critic_widths: tuple[int, ...] = (96, 48)
    attention: bool = False
    warm_start: str = ""

    steps: int = 4_000_000
    minutes: float = 0.0
    tables: int = 1024
    rollout: int = 32
    batch: int = 2048
    epochs: int = 1
    learning_rate: float = 3e-3
    gamma: float = 1.0
    gae_lambda: float = 0.85
    entropy: float = 0.01
    knock_exploration: float = 0.0
    clip: float = 0.2

    checkpoint_every: int = 500_000
    judges: tuple[str, ...] = ()
    selection_matches: int = 1000
    final_matches: int = 10_000

    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    mixed_precision: bool = False
    overlap: bool = False

    algorithm: str = "ppo"
    patient_steps: int = 0
    kl: float = 0.05
    epsilon: float = 0.05
    replay_size: int = 100_000
    policy_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            object.__setattr__(self, name, checked(name, value))
        check_together(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the later settings."""
        vars(self).update(vars(Config()) | state)

    @property
    def both_seats(self) -> bool:
        """Whether the learner plays itself, and learns from both seats."""
        return SELF in self.opponent

    @property
    def network(self) -> str | None:
        """The user's own network, as `module:Class`."""
        return self.policy if ":" in self.policy else None

    @property
    def judged_against(self) -> tuple[str, ...]:
        """The players that checkpoints are chosen against. The final evaluation is against the first."""
        met = tuple(name for name, weight in self.opponent.items() if weight and name != SELF)
        return self.judges or met or ("heuristic",)

    @property
    def cores(self) -> int:
        """How many the run can keep busy."""
        return self.threads * (2 if self.overlap else 1)

    @property
    def imports(self) -> set[str]:
        """The players and the network whose loading would run code."""
        return {name for name in (*self.opponent, *self.judges, self.policy) if names_import(name)}

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with some settings changed. Giving `steps` alone clears `minutes`."""
        if not isinstance(changes, Mapping):
            raise TypeError(f"a config is a table of settings, not {brief(changes)}")
        given = {one_of("config key", key, ("format", *vars(self))): value for key, value in changes.items()}
        if len(given) < len(changes):
            raise ValueError("a config key is given twice, in different letter case")
        require_format("config", given.pop("format", FORMAT), FORMAT)
        if str(given.get("policy")).lower() == "mlp":
            given = {"privileged": False, "widths": (64, 64)} | given
        if "steps" in given:  # `minutes` comes first where both are set, so the later word clears it.
            given = {"minutes": 0} | given
        return dataclasses.replace(self, **given)

    @staticmethod
    def from_dict(settings: Mapping[str, Any]) -> "Config":
        """The defaults, with these settings changed."""
        return Config().changed(settings)

    def to_dict(self) -> dict[str, Any]:
        """Every setting as plain JSON values."""
        lists = {name: list(value) for name, value in vars(self).items() if isinstance(value, tuple)}
        tables = {name: copy.deepcopy(value) for name, value in vars(self).items() if isinstance(value, dict)}
        return {"format": FORMAT, **vars(self), **lists, **tables, "rules": self.rules.to_dict()}


keep_old_names(__name__)
