"""Finding and reading the run folders of a report. Only their JSON and CSV files are read."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.benchmark import benchmark
from agents.benchmark.tracks import TRACKS
from agents.models.checkpoints import LAST
from agents.storage import require_format
from agents.sweep import sweep
from agents.training import Config, folder
from agents.training.kept_weights import Fingerprints
from gin_env.rules import as_rules

_NOT_SETTINGS = ("seed", "threads", "device")


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    seed: int
    settings: dict[str, Any]
    """Its config, without the seed and the hardware."""
    experiment: dict[str, Any] | None
    """What decides its learning, with fingerprints in place of the paths of weights. Version 0.1.0 stored none."""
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
    of_benchmark: bool
    breaks_terms: bool
    """Whether it is of a benchmark whose result says that it is not comparable."""


def read_runs(folders: Sequence[Path]) -> list[Run]:
    """Each run of these folders, once."""
    paths = {path.resolve(): path for each in folders for path in _run_folders(each)}
    return list(map(_read_run, paths.values()))


def has_plan(path: Path) -> bool:
    """Whether this is the folder of a sweep or of a benchmark."""
    return _has(path, sweep.PLAN) or _has(path, benchmark.PLAN)


def _is_run(path: Path) -> bool:
    """One that has lost its config counts too, so that it is named and not left out."""
    return _has(path, folder.CONFIG) or (_has(path, LAST) and _has(path, folder.METRICS))


def _has(path: Path, name: str) -> bool:
    return os.path.isfile(path / name)  # noqa: PTH113  (it copes with a folder that may not be read)


def _run_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        raise FileNotFoundError(f"there is no folder at {path}")
    if _is_run(path):
        return [path]
    holders = [path, *filter(has_plan, path.iterdir())]
    if inside := [each for holder in holders for each in holder.iterdir() if _is_run(each)]:
        return sorted(inside, key=_by_numbers)
    raise FileNotFoundError(f"{path} is not a run folder, and holds none")


def _by_numbers(path: Path) -> Path:
    """A key by which `setting2` comes before `setting10`."""
    return Path(re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _read_run(path: Path) -> Run:
    try:
        stored = folder.read_object(path / folder.CONFIG)
        if stored is None:
            raise ValueError(f"its {folder.CONFIG} is damaged or missing; resuming the run rebuilds it")
        require_format("run", stored["format"], folder.FORMAT)
        config = stored["config"]
        with contextlib.suppress(ValueError):  # It may name an encoding that this process lacks.
            config = Config.from_dict(config).to_dict()  # So that runs of different releases compare.
        settings = {key: value for key, value in config.items() if key not in _NOT_SETTINGS}
        met = [name for name, share in config["opponent"].items() if share and name != "self"]
        final_judge, *others = config["judges"] or met or ["heuristic"]
        judges = [final_judge, *sorted(others)]
        figures, against, weights = _final_figures(path, final_judge)
        return Run(
            path=path.resolve(),
            seed=config["seed"],
            settings=settings,
            experiment=_experiment(settings, judges, folder.read_fingerprints(stored)),
            rules=str(as_rules(config["rules"])),
            judges=", ".join(judges),
            curves=folder.read_metrics(path),
            figures=figures,
            against=against,
            weights=weights,
            of_benchmark=_has(path.resolve().parent, benchmark.PLAN),
            breaks_terms=_breaks_terms(path.resolve().parent),
        )
    except (KeyError, IndexError, TypeError, AttributeError) as error:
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


def _breaks_terms(holder: Path) -> bool:
    result = folder.read_object(holder / benchmark.RESULT) if _has(holder, benchmark.PLAN) else None
    return bool(result and result.get("breaches"))


def _experiment(
    settings: dict[str, Any], judges: Sequence[str], fingerprints: Fingerprints | None
) -> dict[str, Any] | None:
    if fingerprints is None:
        return None
    experiment = {key: value for key, value in settings.items() if key != "checkpoint_every"}
    pool = settings["opponent"].items()
    experiment["opponent"] = sorted((fingerprints.get(name, name), share) for name, share in pool)
    experiment["judges"] = [fingerprints.get(name, name) for name in judges]
    experiment["warm_start"] = fingerprints.get(settings["warm_start"], settings["warm_start"])
    return experiment
