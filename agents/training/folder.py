"""A run's folder: claiming it, and its records of the settings and of the result."""

import contextlib
import csv
import importlib.metadata
import json
import math
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agents.models.checkpoints import LAST, read_checkpoint
from agents.storage import RUNS, require_format
from agents.training.config import Config
from agents.training.kept_weights import INPUTS, Fingerprints
from gin_env import __version__, outputs
from gin_env.files import PARTIAL, read_text, write_atomically

FORMAT = 1
CONFIG, EVALUATION, METRICS, EVENTS = "config.json", "evaluation.json", "metrics.csv", "tensorboard"
_LIBRARIES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")
_MAX_BYTES = 64 << 20
"""Of a JSON or CSV file. The plan of the largest sweep is far above `read_text`'s own limit."""


class StoredRun(NamedTuple):
    config: Config
    weights: Fingerprints | None
    """Of the files that the config names. Version 0.1.0 stored none."""


def latest_unfinished() -> Path:
    runs = [file for file in RUNS.glob(f"*/{CONFIG}") if read_evaluation(file.parent) is None]
    if not runs:
        raise FileNotFoundError(f"there is no unfinished run in {RUNS}/ to resume; name its folder with --out")
    return max(runs, key=lambda file: file.stat().st_mtime).parent


def is_unused(folder: Path) -> bool:
    """Whether nothing would be lost by starting a run here."""
    if not folder.is_dir():
        return not folder.exists()
    return all(file.name == outputs.LOCK or file.name.endswith(PARTIAL) for file in folder.iterdir())


def require_unused(folder: Path, plan: str = CONFIG) -> None:
    """A folder that holds the file `plan` could be resumed instead."""
    if not is_unused(folder):
        resume = ", or pass --resume to go on with it" if (folder / plan).exists() else ""
        raise FileExistsError(f"{folder} already exists and is not an empty folder; choose another --out{resume}")


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs."""
    with outputs.claimed(folder):
        clear_partial_files(folder)
        yield


def clear_partial_files(folder: Path) -> None:
    """Delete what a killed process was still writing."""
    for place in (folder, folder / INPUTS):
        for file in place.glob(f".*{PARTIAL}"):
            file.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=2) + "\n").encode())


def write_config(folder: Path, config: Config, weights: Fingerprints | None = None) -> None:
    versions = {"python": platform.python_version(), "gin-env": __version__}
    versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
    record = {"format": FORMAT, "config": config.to_dict(), "weights": weights, "versions": versions}
    write_json(folder / CONFIG, record)


def read_object(path: Path) -> dict[str, Any] | None:
    """A JSON object, or None if the file is missing or damaged."""
    try:
        value = json.loads(read_text(path, _MAX_BYTES)) if path.is_file() else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_fingerprints(record: dict[str, Any]) -> Fingerprints | None:
    weights = record.get("weights")
    return None if weights is None else {name: str(value) for name, value in weights.items()}


def read_run(folder: Path) -> StoredRun:
    """What a run began with. If `config.json` is lost, the last checkpoint has the same."""
    path = folder / CONFIG
    stored = read_object(path)
    if stored is None and not (folder / LAST).is_file():
        if path.is_file():
            raise ValueError(f"cannot read {path}: it is damaged")
        raise FileNotFoundError(f"there is no run to resume in {folder}: it has no {CONFIG}")
    try:
        if stored is None:
            stored = read_checkpoint(folder / LAST).about
        else:
            require_format("run", stored["format"], FORMAT)
        return StoredRun(Config.from_dict(stored["config"]), read_fingerprints(stored))
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def read_config(folder: Path) -> Config:
    return read_run(folder).config


def read_evaluation(folder: Path) -> dict[str, Any] | None:
    """A run's final figures, or None if they are missing or damaged."""
    figures = read_object(folder / EVALUATION)
    match figures:
        case {"opponent": str(), "win_rate": int() | float(), "points_per_deal": int() | float()}:
            return figures
    return None


def read_metrics(folder: Path) -> dict[str, list[float]]:
    """The columns of `metrics.csv`, with NaN for an empty cell. Without the file or its rows there are none."""
    path = folder / METRICS
    if not path.is_file():
        return {}
    lines = read_text(path, _MAX_BYTES).splitlines()
    try:
        table = filter(any, csv.reader(lines))  # A spreadsheet may add rows of commas.
        names = next(table, [])
        rows = list(table)
        if any(len(row) != len(names) for row in rows):
            raise ValueError("a row has too few or too many cells")
        columns = {name: [float(row[place] or "nan") for row in rows] for place, name in enumerate(names)}
        if rows and not all(map(math.isfinite, columns.get("steps", [math.nan]))):
            raise ValueError("it lacks the steps of a row")
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return columns if rows else {}
