"""A sweep file: a base training config, seeds and a grid. docs/scaling.md describes it."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.storage import require_format
from agents.training.config import Config
from agents.training.config_file import read_toml
from gin_env.checks import brief, one_of

FORMAT = 1
MAX_TRIALS = 1000
_KEYS = ("format", "base", "seeds", "settings", "grid", "variants")
_CONFIG_KEYS = tuple(Config().to_dict())


class Trial(NamedTuple):
    name: str
    """Its run folder within the sweep's."""
    setting: int
    """Trials that differ only in their seed share this number."""
    changes: dict[str, Any]
    """What its variant and its point of the grid set."""
    config: Config


def read_trials(path: Path) -> list[Trial]:
    """Every setting with every seed, each checked."""
    table = read_toml(path)
    try:
        return _trials(table, path.parent)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _trials(table: dict[str, Any], home: Path) -> list[Trial]:
    table = {key.strip().lower(): value for key, value in table.items()}
    require_format("sweep", table.get("format", FORMAT), FORMAT)
    for key in table:
        if key != "format" and key in _CONFIG_KEYS and key != "seed":
            raise ValueError(f"{key} is a training setting, so it belongs under [settings] or [grid]")
        one_of("sweep key", key, _KEYS)

    # One thread a trial fills a machine best, and makes each run repeatable.
    common = _base(table.get("base"), home) | _settings("settings", table.get("settings", {}))
    seeds = _list("seeds", table.get("seeds", [common.get("seed", 0)]))
    variants = [_settings("a variant", each) for each in _list("variants", table.get("variants", [{}]))]
    grid = {key: _list(f"the grid's {key}", each) for key, each in _settings("grid", table.get("grid", {})).items()}
    for key in itertools.chain(grid, *variants):
        if key == "seed":
            raise ValueError("give the seeds as seeds = [...], at the top of the file")
        if key in grid and any(key in variant for variant in variants):
            raise ValueError(f"{key} is both in the grid and in a variant")
    if (count := math.prod(map(len, (seeds, variants, *grid.values())))) > MAX_TRIALS:
        raise ValueError(f"a sweep has at most {MAX_TRIALS:,} trials, not {brief(count)}")

    trials = []
    for number, (variant, *point) in enumerate(itertools.product(variants, *grid.values()), 1):
        changes = variant | dict(zip(grid, point, strict=True))
        for seed in seeds:
            config = Config.from_dict(common | changes | {"seed": seed})
            trials.append(Trial(f"setting{number}-seed{config.seed}", number, changes, config))
    if len({trial.name for trial in trials}) < len(trials):
        raise ValueError(f"seeds must all differ, not {brief(seeds)}")
    return trials


def _base(name: object, home: Path) -> dict[str, Any]:
    if name is None:
        return {}
    if not isinstance(name, str):
        raise TypeError("base must be the path of a training config; put settings themselves under [settings]")
    return _settings("base", read_toml(home / Path(name).expanduser()))


def _settings(what: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a table of training settings, not {brief(value)}")
    return {one_of("config key", key, _CONFIG_KEYS): each for key, each in value.items()}


def _list(what: str, value: object) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise ValueError(f"{what} must be a list of at least one value, not {brief(value)}")
    return value
