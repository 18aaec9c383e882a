"""A training run's settings. docs/training.md explains each."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from agents.evaluation.arena import check_matches
from agents.models.networks import check_widths
from agents.players.loading import names_import
from agents.storage import require_format
from gin_env.checks import brief, flag, one_of, real_number, whole_number
from gin_env.compiled.threads import MAX_THREADS
from gin_env.encodings import visible_encoding
from gin_env.moved import keep_old_names
from gin_env.rules import PRESETS, Rules, as_rules
from gin_env.runtime.table_group import MAX_TABLES

FORMAT = 1
MAX_ROLLOUT_STEPS = 1 << 21
SEEDS = 10**9

_WHOLE = {
    "seed": (0, SEEDS - 1),
    "steps": (1, 10**12),
    "checkpoint_every": (1, 10**12),
    "tables": (1, MAX_TABLES),
    "rollout": (1, 1 << 16),
    "batch": (2, MAX_ROLLOUT_STEPS),
    "epochs": (1, 100),
    "league_size": (1, 32),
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
}
_CHOICES = {
    "episode": ("deal", "match"),
    "reward": ("points", "score", "win", "winning_chance"),
    "policy": ("cards", "mlp"),
}


@dataclasses.dataclass(frozen=True)
class Config:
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

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            object.__setattr__(self, name, _checked(name, value))
        if not 2 <= self.tables * self.rollout <= MAX_ROLLOUT_STEPS:
            raise ValueError(f"tables times rollout must be from 2 to {MAX_ROLLOUT_STEPS:,}")
        if self.policy == "cards" and not self.observation.startswith("features"):
            raise ValueError(f'the cards policy needs a features encoding; for {self.observation} set policy = "mlp"')
        if self.policy == "mlp" and (self.privileged or self.attention or self.mixed_precision):
            raise ValueError(
                'policy = "mlp" is the stock MlpPolicy, so privileged, attention and mixed_precision must be false'
            )
        if self.reward == "winning_chance":
            if self.episode != "match":
                raise ValueError('reward = "winning_chance" needs episode = "match"')
            if (self.rules.target or 0) > 500 or (self.rules.deals or 0) > 50:
                raise ValueError('reward = "winning_chance" takes a target of at most 500, or at most 50 deals')

    @property
    def judged_against(self) -> tuple[str, ...]:
        """The players that checkpoints are chosen against. The final evaluation is against the first."""
        return self.judges or tuple(self.opponent)

    @property
    def cores(self) -> int:
        """How many the run can keep busy."""
        return self.threads * (2 if self.overlap else 1)

    @property
    def imports(self) -> set[str]:
        """The players whose loading would run a module's code."""
        return {name for name in (*self.opponent, *self.judges) if names_import(name)}

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        if not isinstance(changes, Mapping):
            raise TypeError(f"a config is a table of settings, not {brief(changes)}")
        given = {one_of("config key", key, ("format", *vars(self))): value for key, value in changes.items()}
        if len(given) < len(changes):
            raise ValueError("a config key is given twice, in different letter case")
        require_format("config", given.pop("format", FORMAT), FORMAT)
        if str(given.get("policy")).lower() == "mlp":
            given = {"privileged": False, "widths": (64, 64)} | given
        return dataclasses.replace(self, **given)

    @staticmethod
    def from_dict(settings: Mapping[str, Any]) -> "Config":
        return Config().changed(settings)

    def to_dict(self) -> dict[str, Any]:
        lists = {name: list(value) for name, value in vars(self).items() if isinstance(value, tuple)}
        return {"format": FORMAT, **vars(self), **lists, "rules": self.rules.to_dict(), "opponent": dict(self.opponent)}


def _checked(name: str, value: Any) -> Any:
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
            return _rules(value)
        case "opponent":
            return _pool(value)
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
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a text, not {brief(value)}")
    return value.strip()


def _rules(value: Any) -> Rules:
    """A preset's name, or a table of changes to `preset`. TOML has no None, so "none" stands for it."""
    if not isinstance(value, Mapping):
        return as_rules(value)
    fields = {str(key).lower(): None if str(field).lower() == "none" else field for key, field in value.items()}
    return Rules.preset(fields.pop("preset", None) or "five_deals").changed(fields)


def _pool(value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping):
        value = {_text("opponent", name): 1 for name in (value if isinstance(value, list | tuple) else [value])}
    pool = {_text("opponent", name): real_number(f"the weight of {name}", n, 0, 1e9) for name, n in value.items()}
    if not any(pool.values()):
        raise ValueError("opponent needs at least one player with a weight above 0")
    return pool


keep_old_names(__name__)
