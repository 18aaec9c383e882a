"""What a report calls each group of runs: its folder, and the settings that tell it from the other groups there."""

import collections
import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agents.benchmark.tracks import SEEDS
from agents.storage import RUNS
from agents.training import Config
from agents.training.code_versions import edited_modules
from gin_app.path_titles import path_titles
from gin_app.reports.runs import Run, has_plan

Runs = Sequence[Run]
_KINDS = ("algorithm", "policy")
"""The settings on which the defaults of many others depend."""


class _Place(NamedTuple):
    """A folder, or a pattern such as `runs/seed*`, and the groups that have runs there."""

    path: Path
    groups: list[Runs]


def group_names(groups: Sequence[Runs]) -> list[str]:
    """A name for each group. No two are alike."""
    places = [_place(group, groups) for group in groups]
    titles = path_titles({str(place.path): place.path for place in places}, ())
    names = []
    uses: collections.Counter[str] = collections.Counter()
    for group, place in zip(groups, places, strict=True):
        name = titles[str(place.path)]
        if name == "*":
            name = f"{place.path.parent.name}/*"
        if settings := _telling_settings(group[0], [each[0] for each in place.groups]):
            name += ": " + ", ".join(f"{key} = {_setting_text(group[0], key)}" for key in settings)
        if _is_not_comparable(group):
            name += " (not comparable)"
        elif edited_modules(run.path for run in group):
            name += " (edited code)"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return names


def _is_not_comparable(group: Runs) -> bool:
    """Whether it is of a benchmark that broke a term, or has only some of that benchmark's scores."""
    scored = [run for run in group if run.of_benchmark and run.figures]
    return 0 < len(scored) < len(SEEDS) or any(run.breaks_terms for run in group)


def _place(group: Runs, groups: Sequence[Runs]) -> _Place:
    """A lone run's own folder; a sweep's folder, or one that only this group is in; or else a pattern."""
    parent = group[0].path.parent
    if len(group) == 1 and not has_plan(parent):
        return _Place(group[0].path, [group])
    neighbours = [each for each in groups if any(run.path.parent == parent for run in each)]
    together = all(run.path.parent == parent for run in group)
    if together and (has_plan(parent) or (len(neighbours) == 1 and parent.name != RUNS.name)):
        return _Place(parent, neighbours)
    prefix = os.path.commonprefix([run.path.name for run in group])  # noqa: RUF071
    matching = [each for each in neighbours if any(run.path.name.startswith(prefix) for run in each)]
    return _Place(parent / f"{prefix}*", matching)


def _telling_settings(run: Run, others: Runs) -> list[str]:
    """Those that vary, but for defaults that merely follow from the algorithm or the policy."""
    varied = [key for key, value in run.settings.items() if any(each.settings.get(key) != value for each in others)]
    if not set(varied) & set(_KINDS):
        return varied
    chosen = {key for each in others for key in _chosen(each.settings)}
    return [key for key in varied if key in chosen or key in _KINDS]


def _chosen(settings: dict[str, Any]) -> list[str]:
    """The settings that are not the defaults of this algorithm and policy."""
    defaults = _defaults(**{key: settings[key] for key in _KINDS if key in settings})
    return [key for key, value in settings.items() if defaults.get(key) != value]


@functools.cache
def _defaults(**kinds: str) -> dict[str, Any]:
    return Config.from_dict(kinds).to_dict()


def _setting_text(run: Run, key: str) -> str:
    value = run.rules if key == "rules" else run.settings[key]
    return value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
