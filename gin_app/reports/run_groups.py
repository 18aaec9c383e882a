"""Run folders, in groups that differ only in their seed."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from gin_app.reports.group_names import group_names
from gin_app.reports.runs import Run, read_runs


@dataclasses.dataclass
class Group:
    name: str
    runs: list[Run]


def read_groups(folders: Sequence[Path]) -> list[Group]:
    """The runs of these folders. Each is a run folder, or holds run folders, sweeps or benchmarks."""
    groups: list[list[Run]] = []
    for run in read_runs(folders):
        group = next((group for group in groups if _belongs(run, group)), None)
        if group is None:
            groups.append([run])
        else:
            group.append(run)
    return list(map(Group, group_names(groups), groups))


def _belongs(run: Run, group: Sequence[Run]) -> bool:
    """A seed that is run twice is not a second sample, so it starts a group of its own."""
    first = group[0]
    if run.experiment and first.experiment:  # Weights may move, or be replaced, between two runs.
        alike = run.experiment == first.experiment
    else:
        alike = run.settings == first.settings
    return alike and run.weights == first.weights and all(run.seed != each.seed for each in group)
