"""Run folders, in groups that differ only in their seed."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from gin_app.reports.group_names import group_names
from gin_app.reports.runs import Run, read_runs


@dataclasses.dataclass
class Group:
    name: str
    runs: list[Run]


def read_groups(folders: Sequence[Path]) -> list[Group]:
    """The runs of these folders. Each is a run folder, or holds run folders, sweeps or benchmarks."""
    runs = read_runs(folders)
    groups = _grouped(runs)
    places = {run.path: place for place, run in enumerate(runs)}
    for group in groups:
        group.sort(key=lambda run: places[run.path])
    groups.sort(key=lambda group: places[group[0].path])
    return list(map(Group, group_names(groups), groups))


def _grouped(runs: Sequence[Run]) -> list[list[Run]]:
    """Group each folder's runs, and then join the groups of different folders.

    Finished runs go first each time, so that an abandoned start takes no seeds from the experiment that finished.
    """
    by_folder: dict[Path, list[Run]] = {}
    for run in sorted(runs, key=lambda run: not run.figures):
        by_folder.setdefault(run.path.parent, []).append(run)
    parts = []
    for neighbours in by_folder.values():
        parts += _joined([run] for run in neighbours)
    parts.sort(key=lambda part: not all(run.figures for run in part))
    return _joined(parts)


def _joined(parts: Iterable[list[Run]]) -> list[list[Run]]:
    """Each part joins the first earlier one that it belongs with."""
    groups: list[list[Run]] = []
    for part in parts:
        group = next((group for group in groups if _belong_together(part, group)), None)
        if group is None:
            groups.append(part)
        else:
            group.extend(part)
    return groups


def _belong_together(some: Sequence[Run], others: Sequence[Run]) -> bool:
    """A seed that is run twice is not a second sample, so it goes into another group."""
    one, other = some[0], others[0]
    if one.experiment and other.experiment:  # Weights may move, or be replaced, between two runs.
        alike = one.experiment == other.experiment
    else:
        alike = (one.settings, one.judges) == (other.settings, other.judges)
    return alike and one.weights == other.weights and {run.seed for run in some}.isdisjoint(run.seed for run in others)
