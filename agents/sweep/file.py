"""A sweep file: a base training config, seeds and a grid. docs/scaling.md describes it."""

import contextlib
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.storage import require_format
from agents.sweep.trials import MAX_TRIALS
from agents.sweep.workers import Trial
from agents.training.config import KEYS, NoEffect
from agents.training.config_file import config_of, known_keys, read_base, read_toml
from agents.training.layers import Merged, Settings, rule_fields, split_keys
from gin_env.checks import brief

FORMAT = 1
_KEYS = ("format", "base", "seeds", "settings", "grid", "variants")
_PRESET = "rules.preset"
_NEVER_LOST = (_PRESET, "steps", "minutes")
"""Only another preset or another length replaces these, which is as if their key were set again."""
Layers = Sequence[Mapping[str, Any]]


def read_trials(path: Path) -> list[Trial]:
    """Every setting with every seed, each checked."""
    table = read_toml(path)
    try:
        return _trials(table, path)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def _trials(table: dict[str, Any], path: Path) -> list[Trial]:
    require_format("sweep", table.get("format", FORMAT), FORMAT)
    for key in (key.strip().lower() for key in table):
        if key in KEYS and key not in ("format", "seed"):
            raise ValueError(f"{key} is a training setting, so it belongs under [settings] or [grid]")
    table = known_keys(table, _KEYS, "sweep key")

    base = read_base(table["base"], path) if "base" in table else []
    settings = _settings("settings", table.get("settings", {}))
    variants = [_settings("a variant", each) for each in _list("variants", table.get("variants", [{}]))]
    grid = _dotted(_settings("grid", table.get("grid", {})))
    grid = {key: _list(f"the grid's {key}", values) for key, values in grid.items()}
    if "seed" in itertools.chain(grid, *variants) or ("seed" in settings and "seeds" in table):
        raise ValueError("give the seeds as seeds = [...], at the top of the file, and nowhere else")
    for variant in variants:
        if twice := grid.keys() & {*variant, *_dotted(variant)}:
            raise ValueError(f"{min(twice)} is both in the grid and in a variant")
    seeds = [{"seed": seed} for seed in _list("seeds", table["seeds"])] if "seeds" in table else [{}]
    if (count := math.prod(map(len, (seeds, variants, *grid.values())))) > MAX_TRIALS:
        raise ValueError(f"a sweep has at most {MAX_TRIALS:,} trials, not {brief(count)}")

    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    trials = []
    for number, (variant, point) in enumerate(itertools.product(variants, points), 1):
        layers = [*base, settings, variant, point]
        changes = _in_effect(variant, layers) | point
        for seed in seeds:
            config = config_of(*layers, seed)
            trials.append(Trial(f"setting{number}-seed{config.seed}", number, changes, config))
    if len({trial.name for trial in trials}) < len(trials):
        raise ValueError(f"seeds must all differ, not {brief(table['seeds'])}")
    _require_effect("[settings]", base, settings, list(itertools.product(variants, points)))
    for variant in variants:
        _require_effect("a variant", [*base, settings], variant, [(point,) for point in points])
        _require_pool([*base, settings, variant], grid)
    return trials


def _require_effect(what: str, beneath: Layers, layer: Settings, above: Sequence[Sequence[Settings]]) -> None:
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
    return {key: value for key, value in layer.items() if key != "rules"} | _dotted({"rules": fields})


def _is_lost(key: str, beneath: Layers, entries: Settings, later: Sequence[Settings]) -> bool:
    """Whether a trial is the same without this entry, and lacks its value, though nothing else sets or extends it."""
    others = {name: value for name, value in entries.items() if name != key}
    set_later = {name for layer in later for name in _entries(layer)}
    if key in _NEVER_LOST or any(key in (name, name.partition(".")[0]) for name in (*others, *set_later)):
        return False
    if key.startswith("rules."):  # Even if a preset happens to have this value.
        return not set_later.isdisjoint(("rules", _PRESET))
    layers = [*beneath, entries, *later]
    try:
        is_same = config_of(*beneath, others, *later) == config_of(*layers)
    except ValueError:
        return False  # The other settings need it.
    return is_same and not _in_effect({key: entries[key]}, layers)


def _require_pool(beneath: Layers, grid: Settings) -> None:
    """Refuse opponents that would join the default one, which the sweep never names."""
    joining = [key for key in grid if key.startswith("opponent.")]
    named = grid.keys() | Merged(beneath, KEYS).settings.keys()
    if joining and named.isdisjoint(("opponent", "opponent.heuristic")):
        raise ValueError(f"the grid's {joining[0]} joins a pool of opponents, so set opponent under [settings] too")


def _in_effect(variant: Settings, layers: Layers) -> Settings:
    """Those of a variant's settings that the grid has left in effect: setting one again changes nothing."""
    config = config_of(*layers)
    kept = {}
    for key, value in variant.items():
        with contextlib.suppress(NoEffect):
            if config_of(*layers, {key: value}) == config:
                kept[key] = value
    return kept


def _settings(what: str, value: object) -> Settings:
    """A table of settings, with its keys as a config spells them."""
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a table of training settings, not {brief(value)}")
    if "base" in map(str.lower, value):
        raise ValueError(f"a sweep has one base, at the top of the file; {what} cannot have another")
    whole, entries = split_keys(value, KEYS)
    return whole | _dotted(entries)


def _dotted(settings: Mapping[str, Any]) -> Settings:
    """TOML reads `rules.gin_bonus = 20` as a table within a table. This gives each entry its dotted key back."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= {f"{key}.{entry}": each for entry, each in value.items()}
        else:
            flat[key] = value
    return flat


def _list(what: str, value: object) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise ValueError(f"{what} must be a list of at least one value, not {brief(value)}")
    return value
