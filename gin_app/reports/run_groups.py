"""Run folders, in groups that differ only in their seed. Only their JSON and CSV files are read."""

import csv
import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.benchmark import benchmark
from agents.benchmark.tracks import TRACKS
from agents.storage import RUNS, require_format
from agents.sweep import sweep
from agents.training import folder
from agents.training.kept_weights import Fingerprints
from gin_env.files import read_text
from gin_env.rules import as_rules

_MAX_METRICS_BYTES = 64 << 20
_NOT_SETTINGS = ("seed", "threads", "device")


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    seed: int
    settings: dict[str, Any]
    """Everything else that decides what it learns."""
    fingerprints: Fingerprints | None
    """Of the files that its settings name. Another agent may have been saved at the same path since."""
    rules: str
    judges: str
    """Whom its curve of wins is against."""
    curves: dict[str, list[float]]
    """The columns of `metrics.csv`."""
    figures: dict[str, float]
    """Its final figures, if it has them yet."""
    against: str
    weights: str
    """Which weights the figures are of: "best" or "last"."""


@dataclasses.dataclass
class Group:
    name: str
    runs: list[Run]


def read_groups(folders: Sequence[Path]) -> list[Group]:
    """The runs of these folders. Each is a run folder, or holds run folders, as a sweep's or a benchmark's does."""
    paths = {path.resolve(): path for each in folders for path in _run_folders(each)}
    groups: list[list[Run]] = []
    for run in map(_read_run, paths.values()):
        group = next((group for group in groups if _belongs(run, group)), None)
        if group is None:
            groups.append([run])
        else:
            group.append(run)
    return [Group(_name(group, groups), group) for group in groups]


def _run_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        raise FileNotFoundError(f"there is no folder at {path}")
    if (path / folder.CONFIG).is_file():
        return [path]
    if inside := sorted(file.parent for file in path.glob(f"*/{folder.CONFIG}")):
        return inside
    raise FileNotFoundError(f"{path} is not a run folder, and holds none")


def _belongs(run: Run, group: Sequence[Run]) -> bool:
    """A seed that is run twice is not a second sample, so it starts a group of its own."""
    first = group[0]
    alike = (run.settings, run.fingerprints, run.weights) == (first.settings, first.fingerprints, first.weights)
    return alike and all(run.seed != each.seed for each in group)


def _name(group: Sequence[Run], groups: Sequence[Sequence[Run]]) -> str:
    """Its folder, and if other groups are in that too, the settings in which they differ."""
    if len(group) == 1 and not any((group[0].path.parent / plan).is_file() for plan in (sweep.PLAN, benchmark.PLAN)):
        return group[0].path.resolve().name
    parent = _parent(group)
    neighbours = [each[0].settings for each in groups if _parent(each) == parent]
    settings = group[0].settings
    varied = [key for key in settings if any(each.get(key) != settings[key] for each in neighbours)]
    if (parent / sweep.PLAN).is_file() and varied:
        return f"{parent.name}: " + ", ".join(f"{key} = {_setting_text(group[0], key)}" for key in varied)
    if len(neighbours) == 1 and all(run.path.resolve().parent == parent for run in group) and parent.name != RUNS.name:
        return parent.name
    return os.path.commonprefix([run.path.resolve().name for run in group]) + "*"  # noqa: RUF071


def _parent(group: Sequence[Run]) -> Path:
    return group[0].path.resolve().parent


def _setting_text(run: Run, key: str) -> str:
    value = run.rules if key == "rules" else run.settings[key]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read_run(path: Path) -> Run:
    try:
        stored = folder.read_object(path / folder.CONFIG)
        if stored is None:
            raise ValueError(f"its {folder.CONFIG} is damaged")
        require_format("run", stored["format"], folder.FORMAT)
        config = stored["config"]
        settings = {key: value for key, value in config.items() if key not in _NOT_SETTINGS}
        met = [name for name, share in config["opponent"].items() if share and name != "self"]
        judges = config["judges"] or met or ["heuristic"]
        figures, against, weights = _final_figures(path, judges[0])
        return Run(
            path=path,
            seed=config["seed"],
            settings=settings,
            fingerprints=folder.read_fingerprints(stored),
            rules=str(as_rules(config["rules"])),
            judges=", ".join(judges),
            curves=_curves(path),
            figures=figures,
            against=against,
            weights=weights,
        )
    except (KeyError, IndexError, TypeError, AttributeError, csv.Error) as error:
        raise ValueError(f"cannot read the run in {path}: a file is damaged ({error!r})") from None
    except ValueError as error:
        raise ValueError(f"cannot read the run in {path}: {error}") from None


def _final_figures(path: Path, judge: str) -> tuple[dict[str, float], str, str]:
    """The figures, whom they are against, and which weights they are of. A benchmark's run has its track's score."""
    if (path.resolve().parent / benchmark.PLAN).is_file():
        score = folder.read_object(path / benchmark.SCORE)
        if score is None:
            return {}, "", "last"
        track = TRACKS[score["track"]]
        return {track.measure: float(score["measured"][0])}, "".join(track.opponents[:1]), "last"
    evaluation = folder.read_evaluation(path) or {}
    return {key: float(evaluation[key]) for key in ("win_rate", "points_per_deal") if evaluation}, judge, "best"


def _curves(path: Path) -> dict[str, list[float]]:
    if not (path / folder.METRICS).is_file():
        return {}
    reader = csv.DictReader(read_text(path / folder.METRICS, _MAX_METRICS_BYTES).splitlines())
    rows = list(reader)
    return {name: [float(row[name] or "nan") for row in rows] for name in reader.fieldnames or () if rows}
