"""The rules as data, the five presets, and the forms in which house rules are written."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

from gin_env.checks import brief, flag, one_of, whole_number

OPENINGS = ("free", "stock", "offered")
MAX_BONUS = 10_000
MAX_DEALS = 10_000
MAX_TARGET = 100_000
MAX_TEXT = 1000
"""The most characters in rules written as a text."""

_RANGES = {
    "knock_limit": (0, 10),
    "gin_bonus": (0, MAX_BONUS),
    "undercut_bonus": (0, MAX_BONUS),
    "big_gin_bonus": (0, MAX_BONUS),
    "deals": (1, MAX_DEALS),
    "target": (1, MAX_TARGET),
    "game_bonus": (0, MAX_BONUS),
    "box_bonus": (0, MAX_BONUS),
}
_OPTIONAL = ("big_gin_bonus", "deals", "target")
_CHANGED_PRESET = re.compile(r"(\w+)(?:\s*\((.*)\)|\s+with\s(.+))", re.DOTALL)
_WORDS = {"none": None, "null": None, "true": True, "yes": True, "false": False, "no": False}


@dataclasses.dataclass(frozen=True)
class Rules:
    """One variant of gin rummy; the defaults are `five_deals`. docs/rules.md explains each field."""

    knock_limit: int | str = 10
    opening: str = "free"
    layoffs: bool = False
    gin_bonus: int = 25
    undercut_bonus: int = 25
    big_gin_bonus: int | None = None
    spades_double: bool = False
    deals: int | None = 5
    target: int | None = None
    game_bonus: int = 0
    box_bonus: int = 0
    shutout_doubles: bool = False

    def __post_init__(self) -> None:
        for name, value in self.to_dict().items():
            object.__setattr__(self, name, _checked(name, value))
        if (self.deals is None) == (self.target is None):
            given = "neither" if self.deals is None else "both (set the other to None)"
            raise ValueError(f"a match needs one of deals and target, not {given}")
        if self.game_bonus and self.target is None:
            raise ValueError("game_bonus needs a target")
        if self.opening == "stock" and (self.knock_limit == "upcard" or self.spades_double):
            rule = "spades_double" if self.spades_double else "knock_limit='upcard'"
            raise ValueError(f"{rule} needs a turned card, but opening='stock' turns none")

    @staticmethod
    def preset(name: str) -> "Rules":
        """One of the five presets, by its name in any letter case."""
        return PRESETS[one_of("preset", name, PRESETS)]

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "Rules":
        """Rules from `to_dict`'s output. Fields left out take the defaults."""
        return PRESETS["five_deals"].changed(fields)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain JSON values."""
        return dict(vars(self))

    def changed(self, fields: Mapping[str, Any]) -> "Rules":
        """A copy with some fields changed. Giving `deals` or `target` alone clears the other."""
        if not isinstance(fields, Mapping):
            raise TypeError(f"rules must be a table of fields, not {brief(fields)}")
        changes = {one_of("rule", name, vars(self)): value for name, value in fields.items()}
        if len(changes) < len(fields):
            raise ValueError("a rule is given twice, in different letter case")
        if changes.get("deals") is not None or changes.get("target") is not None:
            changes = {"deals": None, "target": None} | changes
        return dataclasses.replace(self, **changes)

    def differences(self, other: "Rules") -> dict[str, Any]:
        """The fields of these rules that `other` does not share."""
        return {name: value for name, value in vars(self).items() if value != getattr(other, name)}

    @property
    def nearest_preset(self) -> str:
        """The preset that differs in the fewest fields; how a match is scored counts for less."""
        of_match = ("deals", "target", "game_bonus", "box_bonus", "shutout_doubles")
        return min(
            PRESETS,
            key=lambda name: sum(1 if field in of_match else 2 for field in self.differences(PRESETS[name])),
        )

    def __str__(self) -> str:
        name = self.nearest_preset
        changes = ", ".join(f"{field}={value!r}" for field, value in self.differences(PRESETS[name]).items())
        return f"{name} with {changes}" if changes else name


def _checked(name: str, value: Any) -> Any:
    if value is None and name in _OPTIONAL:
        return None
    if name == "opening":
        return one_of("opening", value, OPENINGS)
    if name == "knock_limit" and isinstance(value, str):
        if value.strip().lower() != "upcard":
            raise ValueError(f"knock_limit must be from 0 to 10 or 'upcard', not {brief(value)}")
        return "upcard"
    return whole_number(name, value, *_RANGES[name]) if name in _RANGES else flag(name, value)


_EAAI = Rules(opening="offered", layoffs=True, deals=None, target=100)
_BONUSES = dataclasses.replace(_EAAI, game_bonus=100, box_bonus=25)
PRESETS: Mapping[str, Rules] = MappingProxyType(
    {
        "five_deals": Rules(),
        "classic": dataclasses.replace(_BONUSES, knock_limit=9, opening="stock"),
        "standard": dataclasses.replace(_BONUSES, big_gin_bonus=31, shutout_doubles=True),
        "oklahoma": dataclasses.replace(
            _BONUSES, knock_limit="upcard", spades_double=True, target=150, shutout_doubles=True
        ),
        "eaai": _EAAI,
    }
)


RulesLike: TypeAlias = Rules | str | Mapping[str, Any]
"""Whatever `as_rules` reads."""


def as_rules(rules: RulesLike) -> Rules:
    """Rules from any of the forms in which they are written.

    Args:
        rules: A `Rules`; a preset's name; a preset with changes, as `"eaai(gin_bonus=20, knock_limit=7)"` or in the
            printed form `"eaai with gin_bonus=20"`; or a dict of fields, which may also be JSON text. A dict changes
            the preset that its key `preset` names, or else `five_deals`. TOML has no None, so `"none"` stands for it.

    Raises:
        ValueError: The text cannot be read, or names an unknown preset or field, or a value is out of range.
        TypeError: A value is of the wrong kind.
    """
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, str):
        return _from_text(rules)
    if not isinstance(rules, Mapping):
        raise TypeError(f"rules must be a Rules, a preset's name or a dict of fields, not {brief(rules)}")
    fields = {name: None if _folded(value) == "none" else value for name, value in _once_each(rules.items()).items()}
    preset = fields.pop("preset", None)
    return Rules.preset("five_deals" if preset is None else preset).changed(fields)


def _folded(value: Any) -> str | None:
    return value.strip().lower() if isinstance(value, str) else None


def _once_each(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    fields: dict[Any, Any] = {}
    for given, value in pairs:
        if (name := _folded(given) or given) in fields:
            raise ValueError(f"the rule {brief(name)} is given twice")
        fields[name] = value
    return fields


def _from_text(given: str) -> Rules:
    if len(given) > MAX_TEXT:
        raise ValueError(f"rules written as a text have at most {MAX_TEXT:,} characters, not {len(given):,}")
    text = given.replace("\ufeff", "").strip().lower()
    unreadable = f"cannot read the rules {brief(given)}; write them like eaai(gin_bonus=20, knock_limit=7)"
    if text.startswith("{"):
        try:
            return as_rules(json.loads(text, object_pairs_hook=_once_each))
        except (json.JSONDecodeError, RecursionError):
            raise ValueError(f"{unreadable}, or as a JSON object") from None
    if (parts := _CHANGED_PRESET.fullmatch(text)) is None:
        if set(text) & set("(=)"):
            raise ValueError(unreadable)
        return Rules.preset(text)
    changes = [change.split("=") for change in (parts[2] or parts[3] or "").split(",") if change.strip()]
    if any(len(change) != 2 for change in changes):
        raise ValueError(unreadable)
    return Rules.preset(parts[1]).changed(_once_each((name, _value(value)) for name, value in changes))


def _value(text: str) -> Any:
    word = text.strip().strip("'\"")
    try:
        return int(word)
    except ValueError:
        return _WORDS.get(word, word)
