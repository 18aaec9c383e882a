"""The rules as data, and the five presets."""

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from gin_env.checks import brief, flag, one_of, whole_number

OPENINGS = ("free", "stock", "offered")
MAX_BONUS = 10_000
MAX_DEALS = 10_000
MAX_TARGET = 100_000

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
        return PRESETS[one_of("preset", name, PRESETS)]

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "Rules":
        """Rules from `to_dict`'s output. Fields left out take the defaults."""
        return PRESETS["five_deals"].changed(fields)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def changed(self, fields: Mapping[str, Any]) -> "Rules":
        """A copy with some fields changed. Giving `deals` or `target` alone clears the other."""
        if not isinstance(fields, Mapping):
            raise TypeError(f"rules must be a table of fields, not {brief(fields)}")
        changes = {one_of("rule", name, vars(self)): value for name, value in fields.items()}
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


def as_rules(rules: "Rules | str") -> Rules:
    if isinstance(rules, Rules):
        return rules
    if not isinstance(rules, str):
        raise TypeError(f"rules must be a Rules or a preset's name, not {brief(rules)}")
    return Rules.preset(rules)
