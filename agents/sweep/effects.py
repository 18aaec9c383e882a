"""Which of a sweep file's settings reach its trials, once its layers have been laid over each other."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from agents.training.config import KEYS, NoEffect
from agents.training.config_file import config_of
from agents.training.layers import Merged, Settings, dotted, rule_fields

_PRESET = "rules.preset"
_NEVER_LOST = (_PRESET, "steps", "minutes")
"""Only another preset or another length replaces these, which is as if their key were set again."""
Layers = Sequence[Mapping[str, Any]]


def require_effect(what: str, beneath: Layers, layer: Settings, above: Sequence[Sequence[Settings]]) -> None:
    """Refuse an entry of a layer that is lost in every trial. `above` has each trial's later layers."""
    entries = _entries(layer)
    for key in entries:
        if all(_is_lost(key, beneath, entries, later) for later in above):
            raise ValueError(
                f"{key} in {what} would reach no trial, since other settings replace it or leave it without effect; "
                "put it in the grid, or leave it out"
            )


def _entries(layer: Settings) -> Settings:
    """A layer, with a dotted key for each entry of its table of rules."""
    fields = rule_fields(layer.get("rules"))
    if not fields:
        return layer
    return {key: value for key, value in layer.items() if key != "rules"} | dotted({"rules": fields})


def _is_lost(key: str, beneath: Layers, entries: Settings, later: Sequence[Settings]) -> bool:
    """Whether this entry makes no difference to a trial, and the trial has another value.

    An entry that is set again, or is a table that another key adds to, does not count as lost.
    """
    others = {name: value for name, value in entries.items() if name != key}
    set_later = {name for layer in later for name in _entries(layer)}
    is_set_again = any(name == key or name.startswith(f"{key}.") for name in (*others, *set_later))
    if is_set_again or key in _NEVER_LOST:
        return False
    if key.startswith("rules."):  # Even if a preset happens to have this value.
        return not set_later.isdisjoint(("rules", _PRESET))
    layers = [*beneath, entries, *later]
    try:
        is_same = config_of(*beneath, others, *later) == config_of(*layers)
    except ValueError:
        return False  # The other settings need it.
    return is_same and not in_effect({key: entries[key]}, layers)


def require_pool(beneath: Layers, grid: Settings) -> None:
    """Refuse opponents that would join the default one, which the sweep never names."""
    joining = [key for key in grid if key.startswith("opponent.")]
    named = grid.keys() | Merged(beneath, KEYS).settings.keys()
    if joining and named.isdisjoint(("opponent", "opponent.heuristic")):
        raise ValueError(f"the grid's {joining[0]} joins a pool of opponents, so set opponent under [settings] too")


def in_effect(variant: Settings, layers: Layers) -> Settings:
    """Those of a variant's settings that the grid has left in effect: setting one again changes nothing."""
    config = config_of(*layers)
    kept = {}
    for key, value in variant.items():
        with contextlib.suppress(NoEffect):
            if config_of(*layers, {key: value}) == config:
                kept[key] = value
    return kept
