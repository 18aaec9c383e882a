"""A training run's settings. docs/training.md explains each."""

import copy
import dataclasses
import json
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from agents import upgrade
from agents.evaluation.exact import check_solvable
from agents.models.own_classes import network_class
from agents.storage import require_format
from agents.training.algorithms import ALGORITHMS, algorithm_class, keywords, takes_any_keyword
from agents.training.algorithms.base import SB3Algorithm
from agents.training.config_checks import MAX_ROLLOUT_STEPS, SEEDS, SELF, checked
from agents.training.layers import OPTIONS, Inherited, Merged, Settings, rule_changes, split_keys
from gin_env.encodings import visible_encoding
from gin_env.encodings.features_v5 import FEATURES_V5
from gin_env.rules import PRESETS, Rules
from gin_env.seats.registry import names_import

__all__ = ["FORMAT", "KEYS", "MAX_ROLLOUT_STEPS", "SEEDS", "Config", "Inherited", "merge"]

FORMAT = 1
ALGORITHM_KEYS = (
    *("rollout", "batch", "epochs", "optimizer", "learning_rate", "gamma", "gae_lambda", "entropy"),
    *("knock_exploration", "clip", "critic_widths", "mixed_precision", "overlap", "kl", "epsilon", "replay_size"),
)
"""The settings that go to the algorithm, if it has a keyword of that name. Their defaults are the algorithm's."""
_SWITCHES = ("privileged", "attention", "mixed_precision", "overlap", "self_play", "patient_steps", "knock_exploration")
"""Turning one of these off is never refused, even where it could not be on."""
_READ_BY_CARDS = ("planes-v1", "history-v1", *(f"features-v{version}" for version in range(1, 6)))
_AUTO: Any = None
"""The default depends on the other settings."""


class NoEffect(ValueError):
    """A setting was given that others leave without effect."""

    def __init__(self, config: "Config", key: str, *causes: str) -> None:
        values = {cause: getattr(config, cause) for cause in causes}
        if values.get("opponent") == {SELF: 1}:
            values["opponent"] = SELF
        beside = " and ".join(f"{cause} = {json.dumps(value)}" for cause, value in values.items())
        super().__init__(f"{key} has no effect with {beside}; leave it out")
        self.key, self.causes = key, causes

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, self.args


@dataclasses.dataclass(frozen=True)
class Config:
    """A run's settings, checked when it is made. The training page explains each.

    Where the default is None, the setting takes a default that suits the others, or stays None if it does not apply.
    """

    __slots__ = ("__dict__", "_given")

    rules: Rules = _AUTO
    opponent: Mapping[str, float] = dataclasses.field(default_factory=lambda: {"heuristic": 1.0})
    self_play: float = 0.0
    league_size: int = _AUTO
    observation: str = _AUTO
    privileged: bool = _AUTO
    episode: str = _AUTO
    reward: str = _AUTO

    policy: str = "cards"
    widths: tuple[int, ...] = _AUTO
    critic_widths: tuple[int, ...] = _AUTO
    attention: bool = False
    warm_start: str = ""

    steps: int = _AUTO
    minutes: float = 0.0
    tables: int = 1024
    rollout: int = _AUTO
    batch: int = _AUTO
    epochs: int = _AUTO
    learning_rate: float = _AUTO
    gamma: float = _AUTO
    gae_lambda: float = _AUTO
    entropy: float = _AUTO
    knock_exploration: float = _AUTO
    clip: float = _AUTO

    checkpoint_every: int = 500_000
    judges: tuple[str, ...] = ()
    selection_matches: int = 1000
    final_matches: int = 10_000

    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    mixed_precision: bool = _AUTO
    overlap: bool = _AUTO

    algorithm: str = "ppo"
    patient_steps: int = 0
    kl: float = _AUTO
    epsilon: float = _AUTO
    replay_size: int = _AUTO
    policy_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    algorithm_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    optimizer: str = _AUTO
    league_every: int = _AUTO
    exploitability: bool = False

    if TYPE_CHECKING:  # It is no setting, so it must not be a field.
        _given: Settings = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        settings = vars(self)
        given = {name: checked(name, value) for name, value in settings.items() if not _is_auto(name, value)}
        object.__setattr__(self, "_given", given)
        written_rules = self.rules
        settings.update(given)
        self._keep_partial_rules(written_rules)
        self._take_algorithm_options()
        settings.update({name: value for name, value in self._defaults().items() if settings[name] is None})
        if not self.own_algorithm:
            self._refuse_idle(self._idle_with(algorithm_class(self.algorithm)))
        self._refuse_idle(self._idle())
        self._check_together()

    def _keep_partial_rules(self, written: Any) -> None:
        """A table that lists only some rules stays a table in `given`, since the run's players may give the rest."""
        changes = rule_changes(written)
        if changes is not None and len(changes) < len(vars(self.rules)):
            self._given["rules"] = {name: getattr(self.rules, name) for name in changes}

    def _take_algorithm_options(self) -> None:
        """A built-in algorithm's setting means the same in `algorithm_options` as outside it."""
        options = dict(self.algorithm_options)
        for name in options.keys() & set(ALGORITHM_KEYS):
            if name in self._given:
                raise NoEffect(self, name, "algorithm_options")
            if not self.own_algorithm and name in keywords(algorithm_class(self.algorithm)):
                vars(self)[name] = checked(name, options.pop(name))
        vars(self)["algorithm_options"] = options

    def _defaults(self) -> Settings:
        rules, stock = self.rules or PRESETS["five_deals"], self.policy == "mlp"
        defaults = {
            "rules": rules,
            "observation": _default_encoding(rules),
            "episode": "deal",
            "reward": "points",
            "widths": (64, 64) if stock else (48, 24),
            "steps": 1_600_000,
            "league_size": 3,
            "league_every": 500_000,
        }
        return defaults if self.own_algorithm else defaults | _defaults_of(algorithm_class(self.algorithm))

    def _idle(self) -> Iterator[tuple[str, ...]]:
        """Each setting that has no effect, followed by those that cause that."""
        if self.minutes:
            yield "steps", "minutes"
        if self.both_seats:
            yield "self_play", "opponent"
        if not self.self_play:
            yield "league_size", "self_play", "opponent"
            yield "league_every", "self_play", "opponent"
        if self.policy == "mlp":
            yield "privileged", "policy"
            yield "patient_steps", "policy"
        if self.policy != "cards":
            yield "attention", "policy"
        if not self.observation.startswith("features"):
            yield "attention", "observation"
        if self.network:
            yield "widths", "policy"
        else:
            yield from ((f"policy_options.{entry}", "policy") for entry in self.policy_options)

    def _idle_with(self, algorithm: type) -> Iterator[tuple[str, ...]]:
        named = keywords(algorithm)
        yield from ((name, "algorithm") for name in ALGORITHM_KEYS if name not in named)
        if not (self.own_algorithm and takes_any_keyword(algorithm)):
            unknown = [entry for entry in self.algorithm_options if entry not in named]
            yield from ((f"algorithm_options.{entry}", "algorithm") for entry in unknown)
        if issubclass(algorithm, SB3Algorithm):
            yield from algorithm.idle_settings(self)
            algorithm.check(self)

    def _refuse_idle(self, idle: Iterator[tuple[str, ...]]) -> None:
        """Refuse those that were given, and clear the others."""
        for name, *causes in idle:
            if "." in name or (self._given.get(name) if name in _SWITCHES else name in self._given):
                raise NoEffect(self, name, *causes)
            vars(self)[name] = False if name == "privileged" else getattr(Config, name)

    def _check_together(self) -> None:
        visible_encoding(self.observation).check_rules(self.rules)
        if self.rollout and not 2 <= self.tables * self.rollout <= MAX_ROLLOUT_STEPS:
            raise ValueError(f"tables times rollout must be from 2 to {MAX_ROLLOUT_STEPS:,}")
        if self.policy == "cards" and self.observation not in _READ_BY_CARDS:
            raise ValueError(f'the cards policy cannot read {self.observation}; set policy = "mlp", or name your own')
        if self.reward == "winning_chance":
            if self.episode != "match":
                raise ValueError('reward = "winning_chance" needs episode = "match"')
            if (self.rules.target or 0) > 500 or (self.rules.deals or 0) > 50:
                raise ValueError('reward = "winning_chance" takes a target of at most 500, or at most 50 deals')
        if self.exploitability:
            check_solvable(self.rules)
        if self.both_seats and (len(self.opponent) > 1 or self.reward == "score"):
            raise ValueError('opponent = "self" takes no other opponent beside it, and no reward = "score"')

    def __getstate__(self) -> dict[str, Any]:
        # Unpickling imports no algorithm, so it could not find the defaults of the user's own.
        kept = ("privileged", *ALGORITHM_KEYS) if self.own_algorithm else ()
        return {"format": FORMAT, **_plain({name: getattr(self, name) for name in kept} | self._given)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        made = Config.from_dict(state)
        vars(self).update(vars(made))
        object.__setattr__(self, "_given", made.given)

    @property
    def given(self) -> Settings:
        """The settings, without those whose defaults were worked out from the others."""
        return dict(self._given)

    @property
    def fixes_rules(self) -> bool:
        """Whether it was given whole rules, and not merely changes or none."""
        return isinstance(self._given.get("rules"), Rules)

    def over_rules(self, rules: Rules) -> "Config":
        """For a config that does not fix its rules: a copy with its changes made to these."""
        return self.changed({"rules": rules.changed(self._given.get("rules", {}))})

    @property
    def both_seats(self) -> bool:
        """Whether the learner plays itself, and learns from both seats."""
        return SELF in self.opponent

    @property
    def network(self) -> str | None:
        """The user's own network, as `module:Class`."""
        return self.policy if ":" in self.policy else None

    @property
    def own_algorithm(self) -> str | None:
        """The user's own algorithm, as `module:Class`."""
        return None if self.algorithm in ALGORITHMS else self.algorithm

    @property
    def algorithm_keywords(self) -> Settings:
        """What the algorithm's class is given beside the environments and the network."""
        named = {name: value for name in ALGORITHM_KEYS if (value := getattr(self, name)) is not None}
        return named | copy.deepcopy(dict(self.algorithm_options))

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
        """The players, the network and the algorithm whose loading would run code."""
        return {name for name in (*self.opponent, *self.judges, self.policy, self.algorithm) if names_import(name)}

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with some settings changed, as a file changes those of its `base`."""
        named = set(split_keys(changes, KEYS)[0])
        if self.algorithm.partition(":")[0] in sys.modules:  # Then looking at its class runs no code.
            named.add("algorithm")
        return merge([Inherited(self._given), changes], may_import=named)

    @staticmethod
    def from_dict(settings: Mapping[str, Any]) -> "Config":
        """The defaults, with these settings changed. It reads what `to_dict` gave in any release, and runs no code."""
        return merge([upgraded(settings)], may_import=())

    def to_dict(self) -> dict[str, Any]:
        """Every setting that applies, as plain JSON values."""
        return {"format": FORMAT, **_plain(vars(self))}


KEYS = ("format", *(field.name for field in dataclasses.fields(Config)))
"""What a table of settings may hold."""


def _default_encoding(rules: Rules) -> str:
    if rules.full_size:
        return "features-v4"
    return "features-v5" if rules.is_full_size_down_to(FEATURES_V5.least_hand) else "features-v1"


def _is_auto(name: str, value: Any) -> bool:
    return value is None and getattr(Config, name, "") is _AUTO


def _plain(settings: Settings) -> Settings:
    applying = {name: value for name, value in settings.items() if value is not None}
    return json.loads(json.dumps(applying, default=Rules.to_dict))


def _defaults_of(algorithm: type) -> Settings:
    """Of a built-in algorithm or a subclass of one. Any other keeps its defaults to itself, and sees no hidden card."""
    if not issubclass(algorithm, SB3Algorithm):
        return {"privileged": False}
    return {"privileged": True} | {name: value for name, value in keywords(algorithm).items() if name in ALGORITHM_KEYS}


def upgraded(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Earlier releases stored every setting, whether it applied or not."""
    return Inherited(upgrade.stored_config(settings)) if upgrade.is_stored_config(settings) else settings


def merge(layers: Collection[Mapping[str, Any]], may_import: Collection[str]) -> Config:
    """The config of these layers. `may_import` says which of `policy` and `algorithm` the user has named in person."""
    merged = Merged(layers, KEYS)
    settings = merged.settings
    require_format("config", settings.pop("format", FORMAT), FORMAT)
    own = {key: name for key in OPTIONS.values() if key in may_import and (name := _own_class(key, settings))}
    if "policy" in own:
        _prepare_network(merged, own["policy"])
    algorithm = algorithm_class(own["algorithm"]) if "algorithm" in own else None
    # `Config` itself never imports an own algorithm, so its defaults are laid beneath the layers.
    defaults = (
        {key: value for key, value in _defaults_of(algorithm).items() if key not in settings} if algorithm else {}
    )
    merged.underlay(defaults)
    while True:
        try:
            config = Config(**settings)
            if algorithm is not None:
                config._refuse_idle(config._idle_with(algorithm))
            for key in defaults:  # A copy with another algorithm must take that one's defaults.
                config._given.pop(key, None)
            return config
        except NoEffect as idle:
            if not merged.may_drop(idle.key, idle.causes):
                raise
            merged.drop(idle.key)


def _own_class(key: str, settings: Settings) -> str | None:
    name = checked(key, settings.get(key, getattr(Config, key)))
    return name if ":" in name else None


def _prepare_network(merged: Merged, name: str) -> None:
    """Import the user's network, if it may register their encoding or may not take another network's options."""
    try:
        visible_encoding(merged.settings.get("observation") or "planes")
    except ValueError:
        network_class(name)
    for entry in list(merged.settings.get("policy_options", ())):
        if merged.overridden(f"policy_options.{entry}", "policy"):
            network = network_class(name)
            if entry not in keywords(network) and not takes_any_keyword(network):
                merged.drop(f"policy_options.{entry}")
