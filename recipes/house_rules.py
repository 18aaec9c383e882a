"""Random rules with the full deck and seven to ten cards, for training and for checking."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from gin_env.rules import FULL_SIZE_PRESETS, OPENINGS, PRESETS, Rules, as_rules

_Value = TypeVar("_Value")
_NAMED_SHARES = {
    "eaai": 0.22,
    "five_deals": 0.03,
    "oklahoma": 0.03,
    "standard": 0.02,
    "classic": 0.04,
    "seven_card": 0.02,
    "eaai(gin_bonus=20, undercut_bonus=10)": 0.07,
    "eaai(gin_bonus=10, undercut_bonus=0)": 0.07,
}
NAMED_SHARE = sum(_NAMED_SHARES.values())
_BONUSES = (0, 5, 10, 10, 15, 20, 20, 25, 25, 30, 40, 50)
_HELD_OUT_SEED = 2021


def pick(rng: np.random.Generator, values: Sequence[_Value]) -> _Value:
    return values[int(rng.integers(len(values)))]


def _length(rng: np.random.Generator) -> dict[str, Any]:
    if rng.random() < 0.3:
        return {"deals": pick(rng, (1, 2, 3, 5, 5, 7, 10)), "game_bonus": 0, "box_bonus": 0, "shutout_doubles": False}
    bonuses = pick(rng, ({"game_bonus": 0, "box_bonus": 0}, {"game_bonus": 100, "box_bonus": pick(rng, (0, 20, 25))}))
    return {"target": pick(rng, (50, 75, 100, 100, 100, 150, 200)), **bonuses}


def _changes(rng: np.random.Generator) -> list[dict[str, Any]]:
    """A random choice for each part of the rules."""
    return [
        {"gin_bonus": pick(rng, _BONUSES), "undercut_bonus": pick(rng, _BONUSES)},
        {"knock_limit": pick(rng, (*range(11), 5, 7, 10, 10, 10, "upcard", "upcard"))},
        {"opening": pick(rng, OPENINGS)},
        {"layoffs": pick(rng, (True, True, False))},
        {"big_gin_bonus": pick(rng, (None, None, 31, 50))},
        {"spades_double": pick(rng, (False, False, False, True))},
        _length(rng),
    ]


def house_rules(rng: np.random.Generator) -> Rules:
    """A preset with other bonuses, as a rule, and some other changes. Half have fewer than ten cards."""
    while True:
        preset = PRESETS[pick(rng, (*FULL_SIZE_PRESETS, "eaai", "eaai", "eaai"))]
        bonuses, *others = _changes(rng)
        share = pick(rng, (0.1, 0.5))
        changes = {"hand_size": pick(rng, (7, 8, 9, 10, 10, 10))} | (bonuses if rng.random() < 0.8 else {})
        for change in others:
            changes |= change if rng.random() < share else {}
        try:
            return preset.changed(changes)
        except ValueError:  # Some rules cannot go together.
            continue


def unusual_rules(rng: np.random.Generator) -> Rules:
    """House rules with a low target, a large bonus, or box bonuses in a match of a fixed number of deals."""
    fixed_deals = {"deals": pick(rng, (2, 3, 4, 5, 7, 10)), "game_bonus": 0, "shutout_doubles": False}
    large_bonus = pick(rng, ("gin_bonus", "gin_bonus", "undercut_bonus", "big_gin_bonus"))
    choices = (
        {"target": pick(rng, (1, 3, 5, 10, 15, 20, 25, 35))},
        fixed_deals | {"box_bonus": pick(rng, (10, 20, 25, 50, 100))},
        {large_bonus: pick(rng, (60, 75, 100, 100, 150, 300))},
    )
    return house_rules(rng).changed(pick(rng, choices))


def _held_out() -> list[Rules]:
    rng = np.random.default_rng(_HELD_OUT_SEED)
    found: list[Rules] = []
    while len(found) < 5:
        rules = house_rules(rng)
        if len(rules.differences(PRESETS[rules.nearest_preset])) >= 3:
            found.append(rules)
    return found


HELD_OUT = _held_out()
"""Five sets of rules that no training meets."""


def training_rules(rng: np.random.Generator, named_share: float = NAMED_SHARE) -> Rules:
    """One of the named sets of rules, or random ones that are not held out."""
    if rng.random() < named_share:
        shares = np.divide(list(_NAMED_SHARES.values()), NAMED_SHARE)
        return as_rules(str(rng.choice(list(_NAMED_SHARES), p=shares)))
    while (rules := house_rules(rng)) in HELD_OUT:
        pass
    return rules
