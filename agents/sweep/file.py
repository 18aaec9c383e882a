"""A sweep file: a base training config, seeds and a grid. docs/scaling.md describes it."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.storage import require_format
from agents.sweep.effects import in_effect, require_effect, require_pool
from agents.sweep.trials import MAX_TRIALS
from agents.sweep.workers import Trial
from agents.training.config import KEYS
from agents.training.config_file import config_of, known_keys, read_base, read_toml
from agents.training.layers import Settings, dotted, split_keys
from gin_env.checks import brief

FORMAT = 1
_KEYS = ("format", "base", "seeds", "settings", "grid", "variants")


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
    grid = dotted(_settings("grid", table.get("grid", {})))
    grid = {key: _list(f"the grid's {key}", values) for key, values in grid.items()}
    if "seed" in itertools.chain(grid, *variants) or ("seed" in settings and "seeds" in table):
        raise ValueError("give the seeds as seeds = [...], at the top of the file, and nowhere else")
    for variant in variants:
        varied = {key.lower() for key in (*variant, *dotted(variant))}
        if twice := [key for key in grid if key.lower() in varied]:
            raise ValueError(f"{min(twice)} is both in the grid and in a variant")
    seeds = [{"seed": seed} for seed in _list("seeds", table["seeds"])] if "seeds" in table else [{}]
    if (count := math.prod(map(len, (seeds, variants, *grid.values())))) > MAX_TRIALS:
        raise ValueError(f"a sweep has at most {MAX_TRIALS:,} trials, not {brief(count)}")

    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    trials = []
    for number, (variant, point) in enumerate(itertools.product(variants, points), 1):
        layers = [*base, settings, variant, point]
        changes = in_effect(variant, layers) | point
        for seed in seeds:
            config = config_of(*layers, seed)
            trials.append(Trial(f"setting{number}-seed{config.seed}", number, changes, config))
    if len({trial.name for trial in trials}) < len(trials):
        raise ValueError(f"seeds must all differ, not {brief(table['seeds'])}")
    require_effect("[settings]", base, settings, list(itertools.product(variants, points)))
    for variant in variants:
        require_effect("a variant", [*base, settings], variant, [(point,) for point in points])
        require_pool([*base, settings, variant], grid)
    return trials


def _settings(what: str, value: object) -> Settings:
    """A table of settings, with its keys as a config spells them."""
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a table of training settings, not {brief(value)}")
    if "base" in map(str.lower, value):
        raise ValueError(f"a sweep has one base, at the top of the file; {what} cannot have another")
    whole, entries = split_keys(value, KEYS)
    return whole | dotted(entries)


def _list(what: str, value: object) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise ValueError(f"{what} must be a list of at least one value, not {brief(value)}")
    return value
