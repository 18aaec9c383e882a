"""The rules as data, the presets, and the forms in which house rules are written."""

import dataclasses
import functools
import json
import operator
import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

from gin_env.cards import DECK_SIZE, HAND_SIZE, RANKS, SUITS
from gin_env.checks import brief, flag, one_of, whole_number

OPENINGS = ("free", "stock", "offered")
MAX_BONUS = 10_000
MAX_DEALS = 10_000
MAX_TARGET = 100_000
MAX_TURNS = 100
MAX_TEXT = 1000
"""The most characters in rules written as a text."""
MATCH_FIELDS = frozenset({"deals", "target", "game_bonus", "box_bonus", "shutout_doubles"})
"""The rules that have no bearing on a single deal."""

_RANGES = {
    "knock_limit": (0, 10),
    "gin_bonus": (0, MAX_BONUS),
    "undercut_bonus": (0, MAX_BONUS),
    "big_gin_bonus": (0, MAX_BONUS),
    "deals": (1, MAX_DEALS),
    "target": (1, MAX_TARGET),
    "game_bonus": (0, MAX_BONUS),
    "box_bonus": (0, MAX_BONUS),
    "hand_size": (3, HAND_SIZE),
    "ranks": (2, len(RANKS)),
    "suits": (1, len(SUITS)),
    "wall": (0, DECK_SIZE),
    "max_turns": (1, MAX_TURNS),
}
_SIZE = ("hand_size", "ranks", "suits", "wall", "max_turns")
_size = operator.attrgetter(*_SIZE)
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
    hand_size: int = HAND_SIZE
    ranks: int = len(RANKS)
    suits: int = len(SUITS)
    wall: int = 2
    max_turns: int = MAX_TURNS

    def __post_init__(self) -> None:
        for name, value in self.to_dict().items():
            object.__setattr__(self, name, _checked(name, value))
        if (self.deals is None) == (self.target is None):
            given = "neither" if self.deals is None else "both (set the other to None)"
            raise ValueError(f"a match needs one of deals and target, not {given}")
        if self.game_bonus and self.target is None:
            raise ValueError(f"game_bonus needs a target, so a match of {self.deals} deals needs game_bonus=0")
        if self.opening == "stock" and (self.knock_limit == "upcard" or self.spades_double):
            rule = "spades_double" if self.spades_double else "knock_limit='upcard'"
            raise ValueError(f"{rule} needs a turned card, but opening='stock' turns none")
        self._check_deck()

    def _check_deck(self) -> None:
        turned = self.opening != "stock"
        needed = 2 * self.hand_size + turned + self.wall + 1
        if self.deck_size < needed:
            raise ValueError(
                f"the deck is too small: ranks={self.ranks} and suits={self.suits} make {self.deck_size} cards, but "
                f"two hands of hand_size={self.hand_size}, {'the turned card, ' if turned else ''}"
                f"wall={self.wall} and one card to draw need {needed}"
            )

    @property
    def deck_size(self) -> int:
        """The number of cards in play."""
        return self.ranks * self.suits

    @property
    def cards(self) -> tuple[int, ...]:
        """The numbers of the cards in play, in order: the lowest `ranks` of each of the first `suits`."""
        return _cards(self.ranks, self.suits)

    @property
    def full_size(self) -> bool:
        """Whether this is the usual size of game: ten cards each from 52, a wall of 2, and up to 100 turns."""
        return _size(self) == _size(Rules)

    def is_full_size_down_to(self, least_hand: int) -> bool:
        """As `full_size`, but the hands may have as few cards as this."""
        return self.hand_size >= least_hand and _size(self)[1:] == _size(Rules)[1:]

    def require_full_size(self, name: str, least_hand: int = HAND_SIZE) -> None:
        """Refuse these rules on behalf of the encoding or player `name`, unless `is_full_size_down_to(least_hand)`."""
        if not self.is_full_size_down_to(least_hand):
            known = "the full-size game, with ten" if least_hand == HAND_SIZE else f"the game with {least_hand} to 10"
            size = [f"{each}={getattr(self, each)}" for each in _SIZE if getattr(self, each) != getattr(Rules, each)]
            raise ValueError(
                f"{name} only knows {known} cards each from 52, wall={Rules.wall} and max_turns={Rules.max_turns}, "
                f"but the rules {self} have {', '.join(size)}"
            )

    @staticmethod
    def preset(name: str) -> "Rules":
        """One of the presets, by its name in any letter case."""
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
        changes = {one_of("rule", name, vars(self)): whole_if_exact(value) for name, value in fields.items()}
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
        return min(
            PRESETS,
            key=lambda name: sum(1 if field in MATCH_FIELDS else 2 for field in self.differences(PRESETS[name])),
        )

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A pickle holds the fields by name. Those that were added since take their defaults."""
        vars(self).update(vars(Rules.from_dict(fields)))

    def __str__(self) -> str:
        name = self.nearest_preset
        changes = ", ".join(f"{field}={value!r}" for field, value in self.differences(PRESETS[name]).items())
        return f"{name} with {changes}" if changes else name


def whole_if_exact(value: Any) -> Any:
    """10 for 10.0, and any other value as it is. Many programs that pass JSON on write every number as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@functools.cache
def _cards(ranks: int, suits: int) -> tuple[int, ...]:
    return tuple(suit * len(RANKS) + rank for suit in range(suits) for rank in range(ranks))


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
        "seven_card": dataclasses.replace(_EAAI, hand_size=7),
        "tiny": Rules(
            hand_size=3, ranks=4, suits=3, max_turns=4, knock_limit=3, gin_bonus=5, undercut_bonus=5, deals=2
        ),
    }
)
FULL_SIZE_PRESETS: Mapping[str, Rules] = MappingProxyType(
    {name: rules for name, rules in PRESETS.items() if rules.full_size}
)
"""The presets with ten cards each from 52, for which there are shipped agents."""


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
        return float(word) if "." in word else int(word)
    except ValueError:
        return _WORDS.get(word, word)
