"""What a folder allows: whether its run is the one asked for, is finished, or can go on without loss."""

import itertools
import warnings
from pathlib import Path
from typing import Any

from agents import upgrade
from agents.models.checkpoints import BEST, LAST, read_checkpoint
from agents.training import folder
from agents.training.config import Config, Inherited, merge
from agents.training.folder import StoredRun
from agents.training.kept_weights import fingerprint, may_be_path, names_in, weights_file
from agents.training.metrics import write_csv
from agents.training.warm_start import with_settings_from

MAY_CHANGE = ("threads", "device", "checkpoint_every")
"""The settings that a resumed run may change, as they change at most the rounding of what it learns."""


def same_run(config: Config, stored: StoredRun, out: Path) -> StoredRun:
    """What to go on with. Settings that differ are refused, but for the paths of weights that have moved."""
    config = _as_completed(config, stored.config)
    moved = _moved(config, stored)
    if difference := _difference(config, stored.config, moved):
        # A run of an earlier release goes on with the defaults that it began with.
        earlier = upgrade.stored_config(config.given)
        if stored.weights is None:
            earlier |= upgrade.as_first_read(earlier, stored.config.given, str(out))
        config = merge([Inherited(earlier)], may_import=())
        if _difference(config, stored.config, moved):
            raise ValueError(f"the run in {out} has {difference}")
    if stored.weights is not None:
        return StoredRun(config, stored.weights | {new: stored.weights[old] for old, new in moved.items()})
    for old, new in moved.items():
        warnings.warn(f"{out} is too old to tell whether {new} has the weights that {old} had", stacklevel=2)
    return StoredRun(config, None)


def _as_completed(config: Config, stored: Config) -> Config:
    """With the rules that the stored run took from its players, and the settings that it took from its start."""
    if not config.fixes_rules and any(map(may_be_path, names_in(config))):
        config = config.over_rules(stored.rules)
    return with_settings_from(vars(stored), config) if config.warm_start else config


def needs_earlier_defaults(config: Config, stored: StoredRun) -> bool:
    """For a config that `same_run` accepts: whether it is the stored run's only with the defaults of version 0.1.0."""
    config = _as_completed(config, stored.config)
    return _difference(config, stored.config, _moved(config, stored)) is not None


def require_no_other_run(config: Config, out: Path) -> None:
    """Refuse a trial's folder that holds other settings. Paths of weights may differ: the sweep checks those."""
    try:
        stored = folder.read_run(out).config
    except (FileNotFoundError, ValueError):
        return  # It has yet to begin, or resuming will say what is damaged.
    pairs = zip(names_in(stored), names_in(config), strict=False)
    moved = {old: new for old, new in pairs if may_be_path(old) and may_be_path(new)}
    if difference := _difference(config, stored, moved):
        raise ValueError(f"the run in {out} has {difference}; move that folder away")


def _difference(config: Config, stored: Config, moved: dict[str, str]) -> str | None:
    """The first setting that differs, in words."""
    renamed: dict[str, Any] = {
        "opponent": {moved.get(name, name): share for name, share in stored.opponent.items()},
        "judges": tuple(moved.get(name, name) for name in stored.judges),
        "warm_start": moved.get(stored.warm_start, stored.warm_start),
    }
    for key in config.given | vars(config):  # Those that were given come first.
        value, began = getattr(config, key), getattr(stored, key)
        if key not in MAY_CHANGE and value not in (began, renamed.get(key, began)):
            return f"{key} = {began}, so it cannot resume with {value}"
    # The order decides which opponent each table draws, and by default the final judge.
    if list(config.opponent) not in (list(stored.opponent), list(renamed["opponent"])):
        return f"its opponents in the order {list(stored.opponent)}, so it cannot resume with {list(config.opponent)}"
    return None


def _moved(config: Config, stored: StoredRun) -> dict[str, str]:
    """Stored paths, each with the path that `config` has in its place for the same weights."""

    def same(old: str, new: str) -> bool:
        if stored.weights is None:
            return may_be_path(old) and weights_file(old) is None and weights_file(new) is not None
        return old in stored.weights and fingerprint(new) == stored.weights[old]

    pairs = zip(names_in(stored.config), names_in(config), strict=False)
    return {old: new for old, new in pairs if old != new and same(old, new)}


def _about(path: Path) -> dict[str, Any] | None:
    """A checkpoint's header, or None if the file is missing or damaged."""
    try:
        checkpoint = read_checkpoint(path)
    except (FileNotFoundError, ValueError):
        return None
    return checkpoint.about if all(each.isfinite().all() for each in checkpoint.under("actor.").values()) else None


def _has_best(out: Path) -> bool:
    return isinstance((_about(out / BEST) or {}).get("selection_win_rate"), int | float)


def final_figures(out: Path) -> dict[str, Any] | None:
    """The evaluation of a finished run, or None if resuming has something to train or to rebuild."""
    figures = folder.read_evaluation(out)
    return figures if figures is not None and (_has_best(out) or _about(out / LAST) is None) else None


def has_trained(out: Path) -> bool:
    """Whether the folder holds anything that a run has learned or measured."""
    return any((out / name).exists() for name in (LAST, BEST, folder.METRICS, folder.EVALUATION))


def require_no_loss(out: Path, config: Config) -> None:
    """Without its last checkpoint a run starts again, which is right only if it never had one."""
    if (out / LAST).exists():
        try:
            read_checkpoint(out / LAST)
        except ValueError as damage:
            fault = str(damage)
        else:
            return
    else:
        if not has_trained(out):
            return
        fault = f"{out / LAST} is missing"
    otherwise = f"train a new run from its best weights with --warm-start {out}" if _has_best(out) else "start anew"
    raise ValueError(f"{fault}, so the run cannot go on, and nothing was changed; put that file back, or {otherwise}")


def set_damage_aside(out: Path) -> None:
    """Make room for what can be rebuilt from the last checkpoint, and say what that is."""
    last = _about(out / LAST)
    if last is None:
        return
    if last.get("metrics") and not _has_best(out):
        set_aside(out / BEST, f"rebuilding it from the last checkpoint, of step {last.get('steps')}")
        if (out / folder.EVALUATION).exists():
            set_aside(out / folder.EVALUATION, "evaluating again", "is for the lost weights")
    elif (out / folder.EVALUATION).exists() and folder.read_evaluation(out) is None:
        set_aside(out / folder.EVALUATION, "evaluating again")


def record_config(out: Path, run: StoredRun) -> None:
    """Write `config.json`. If the run has a checkpoint already, say that the file had been lost."""
    folder.write_config(out, *run)
    if (out / LAST).exists():
        warnings.warn(f"{out / folder.CONFIG} was lost, and is rebuilt from {LAST}", stacklevel=4)


def mend_finished(out: Path) -> None:
    """Rebuild a lost `config.json` or `metrics.csv` from the last checkpoint, which needs none of the run's code."""
    lost_config = folder.read_object(out / folder.CONFIG) is None
    lost_metrics = _lacks_metrics(out)
    if not (lost_config or lost_metrics) or (last := _about(out / LAST)) is None:
        return
    try:
        if lost_config:
            record_config(out, folder.read_run(out))
        if lost_metrics and last.get("metrics"):
            set_aside(out / folder.METRICS, "rebuilding it from the last checkpoint")
            write_csv(out, last["metrics"])
    except OSError as error:  # The figures of a folder that is read-only are still good.
        warnings.warn(f"cannot mend {out}: {error}", stacklevel=3)


def _lacks_metrics(out: Path) -> bool:
    try:
        return not folder.read_metrics(out)
    except ValueError:
        return True


def set_aside(file: Path, remedy: str, fault: str = "is damaged") -> None:
    """Rename a file that is about to be replaced, and say so."""
    if file.exists():
        names = (file.with_name(f"{file.name}.old{number or ''}") for number in itertools.count())
        aside = file.rename(next(name for name in names if not name.exists()))
        warnings.warn(f"{file} {fault}, and is now {aside.name}; {remedy}", stacklevel=3)
    else:
        warnings.warn(f"{file} is missing; {remedy}", stacklevel=3)
