"""The one way in which settings merge, whether they come from bases, a file, a sweep, flags or `Config.changed`."""

import collections
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from agents.training.config_checks import SELF, checked
from gin_env.checks import brief, one_of
from gin_env.rules import as_rules
from gin_env.seats.registry import canonical_name

Settings = dict[str, Any]
OPTIONS = {"policy_options": "policy", "algorithm_options": "algorithm"}
"""Each table of keywords, and the setting that names their class."""


class Inherited(Settings):
    """A layer from a base. Its settings that do not apply are dropped, where any other layer's would be refused."""


class Merged:
    """Layers of settings, each over the one before. A key such as `rules.gin_bonus` sets one entry of a table.

    Attributes:
        settings: What the layers come to.
    """

    def __init__(self, layers: Iterable[Mapping[str, Any]], keys: Collection[str]) -> None:
        self.settings: Settings = {}
        self._layers, self._keys = list(layers), keys
        self._source: dict[str, int] = {}
        """The layer that last set each key, and each entry of a table of keywords."""
        for place, layer in enumerate(self._layers):
            self._add(place, layer)

    def _add(self, place: int, layer: Mapping[str, Any]) -> None:
        whole, entries = split_keys(layer, self._keys)
        if whole.get("steps") is not None and not whole.get("minutes"):
            self.drop("minutes")
        elif whole.get("minutes") and whole.get("steps") is None:
            self.drop("steps")
        for key, value in whole.items():
            self._set(place, key, value)
        for key, table in entries.items():
            if key == "opponent":  # A whole pool replaces the one beneath, and an entry joins it.
                table = _weights_over(checked(key, self.settings.get(key, "heuristic")), table)
            elif key not in ("rules", *OPTIONS):
                raise ValueError(f"{key} is not a table, so it has no entry {brief(next(iter(table)))}")
            self._set(place, key, table)

    def _set(self, place: int, key: str, value: Any) -> None:
        if key == "rules" and key in self.settings:
            value = _rules_over(self.settings[key], value)
        elif key in OPTIONS:
            entries = checked(key, value)
            self._source |= {f"{key}.{entry}": place for entry in entries}
            value = self.settings.get(key, {}) | entries
        self.settings[key], self._source[key] = value, place

    def underlay(self, defaults: Settings) -> None:
        """Add settings that no layer has set, as if a base beneath them all had."""
        self.settings.update(defaults)
        self._source |= dict.fromkeys(defaults, -1)

    def overridden(self, key: str, cause: str) -> bool:
        """Whether `cause` was set by a later layer than `key` was."""
        return self._source.get(cause, -1) > self._source[key]

    def may_drop(self, key: str, causes: Iterable[str]) -> bool:
        """Whether a setting that these others leave without effect was only inherited, or written before them."""
        source = self._source[key]
        inherited = source < 0 or isinstance(self._layers[source], Inherited)
        return inherited or any(self.overridden(key, cause) for cause in causes)

    def drop(self, key: str) -> None:
        table, dot, entry = key.partition(".")
        if dot:
            del self.settings[table][entry]
        else:
            self.settings.pop(key, None)


def split_keys(layer: Mapping[str, Any], keys: Collection[str]) -> tuple[Settings, dict[str, Settings]]:
    """A layer's whole settings, and by table the entries that its dotted keys set. Unknown keys are refused."""
    if not isinstance(layer, Mapping):
        raise TypeError(f"a config is a table of settings, not {brief(layer)}")
    whole: Settings = {}
    entries: dict[str, Settings] = collections.defaultdict(dict)
    for written, value in layer.items():
        first, dot, entry = str(written).partition(".")
        key = one_of("config key", first, keys)
        table, name = (entries[key], entry.strip()) if dot else (whole, key)
        if name in table:
            raise ValueError(f"{brief(written)} is given twice, in different letter case")
        table[name] = value
    return whole, entries


def dotted(settings: Mapping[str, Any]) -> Settings:
    """TOML reads `rules.gin_bonus = 20` as a table within a table. This gives each entry its dotted key back."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= {f"{key}.{entry}": each for entry, each in value.items()}
        else:
            flat[key] = value
    return flat


def _weights_over(pool: Settings, weights: Settings) -> Settings:
    """A player who is in the pool already gets the new weight, however the name is spelt."""
    if len({_player_of(name) for name in weights}) < len(weights):
        raise ValueError(f"an opponent is given twice, in different spellings: {brief(list(weights))}")
    merged = dict(pool)
    for name, weight in weights.items():
        player = _player_of(name)
        spellings = [each for each in pool if _player_of(each) == player] or [name]
        merged |= dict.fromkeys(spellings, 0)
        merged[spellings[0]] = weight
    return merged


def _player_of(name: str) -> str:
    return SELF if name.lower() == SELF else canonical_name(name)


def rule_changes(rules: Any) -> Settings | None:
    """The fields of a table of rules that names no preset, and so changes other rules. Anything else gives None."""
    fields = rule_fields(rules)
    return None if fields is None or "preset" in fields else fields


def _rules_over(beneath: Any, rules: Any) -> Any:
    """A table of rules that names no preset changes the rules beneath it. Anything else replaces them."""
    fields = rule_changes(rules)
    if fields is None:
        return rules
    kept = rule_fields(beneath)
    if kept is None:
        kept = as_rules(beneath).to_dict()
    lengths = ("deals", "target")
    if any(str(fields.get(name)).strip().lower() != "none" for name in lengths):  # A match has only one of them.
        kept = {name: value for name, value in kept.items() if name not in lengths}
    return kept | fields


def rule_fields(rules: Any) -> Settings | None:
    """Rules that are written as a table, or as one in JSON, with its keys in lower case."""
    if isinstance(rules, str) and rules.lstrip().startswith("{"):
        try:
            rules = json.loads(rules)
        except (ValueError, RecursionError):
            return None  # `as_rules` says what is wrong.
    if not isinstance(rules, Mapping):
        return None
    fields = {str(name).strip().lower(): value for name, value in rules.items()}
    if len(fields) < len(rules):
        raise ValueError("a rule is given twice, in different letter case")
    return fields
