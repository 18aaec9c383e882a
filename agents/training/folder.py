"""A run's folder: claiming it, and its record of the settings."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from agents.storage import RUNS, make_writable_folder, require_format
from agents.training.config import Config
from gin_env import __version__
from gin_env.files import PARTIAL, read_text, write_atomically

FORMAT = 1
CONFIG, EVALUATION = "config.json", "evaluation.json"
_LOCK = ".lock"
_LIBRARIES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


def latest_unfinished() -> Path:
    runs = [file for file in RUNS.glob(f"*/{CONFIG}") if not file.with_name(EVALUATION).exists()]
    if not runs:
        raise FileNotFoundError(f"there is no unfinished run in {RUNS}/ to resume; name its folder with --out")
    return max(runs, key=lambda file: file.stat().st_mtime).parent


def is_unused(folder: Path) -> bool:
    """Whether nothing would be lost by starting a run here."""
    if not folder.is_dir():
        return not folder.exists()
    return all(file.name == _LOCK or file.name.endswith(PARTIAL) for file in folder.iterdir())


def require_unused(folder: Path) -> None:
    if not is_unused(folder):
        resume = ", or pass --resume to go on with it" if (folder / CONFIG).exists() else ""
        raise FileExistsError(f"{folder} already exists and is not an empty folder; choose another --out{resume}")


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system drops the lock when this process dies."""
    make_writable_folder(folder)
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FileExistsError(f"another run is using {folder}") from None
    try:
        yield
    finally:
        lock.release()


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=2) + "\n").encode())


def write_config(folder: Path, config: Config) -> None:
    versions = {"python": platform.python_version(), "gin-env": __version__}
    versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
    write_json(folder / CONFIG, {"format": FORMAT, "config": config.to_dict(), "versions": versions})


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    if not path.is_file():
        raise FileNotFoundError(f"there is no run to resume in {folder}: it has no {CONFIG}")
    try:
        stored = json.loads(read_text(path))
        require_format("run", stored["format"], FORMAT)
        return Config.from_dict(stored["config"])
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
