"""Learning curves: the mean of a metric across seeds, with its 95% confidence interval as a band."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agents.pictures import picture_bytes, shortened
from agents.sweep.seeds import across_seeds
from gin_app.reports.run_groups import Group
from gin_app.reports.runs import Run
from gin_env.checks import printable
from gin_env.compiled.jit import Array

_PANELS_ACROSS = 2
_LONGEST_LABEL = 70
_LINE_STYLES = ("-", "--", ":", "-.")
_COLOURS = 10
_AXIS_NAMES = {"win_rate": "matches won", "points_per_deal": "points per deal"}


class Curve(NamedTuple):
    steps: Array
    mean: Array
    band: Array
    """Its lower and upper ends, as two rows. They are NaN where there is no interval."""
    seeds: int


def _points(run: Run, metric: str) -> tuple[Array, Array]:
    steps, values = (np.array(run.curves.get(name, []) if metric in run.curves else []) for name in ("steps", metric))
    return steps[np.isfinite(values)], values[np.isfinite(values)]


def mean_curve(runs: Sequence[Run], metric: str) -> Curve | None:
    """Over the steps that all the runs have reached, so that every point is a mean of the same seeds."""
    lines = [line for line in (_points(run, metric) for run in runs) if len(line[0])]
    if not lines:
        return None
    steps = np.unique(np.concatenate([own for own, _ in lines]))
    steps = steps[steps <= min(own[-1] for own, _ in lines)]
    steps = steps[steps >= min(max(own[0] for own, _ in lines), steps[-1])]
    values = np.array([np.interp(steps, *line) for line in lines])
    means = [across_seeds(column.tolist(), metric) for column in values.T]
    band = np.array([mean.interval or (np.nan, np.nan) for mean in means]).T
    return Curve(steps, values.mean(0), band, len(lines))


def curves_png(groups: Sequence[Group], metric: str) -> bytes | None:
    """One panel for each rules and opponent, since only those can be compared. None if no run has the metric yet."""
    panels: dict[str, list[tuple[str, Curve]]] = {}
    for group in groups:
        if curve := mean_curve(group.runs, metric):
            run = group.runs[0]
            title = run.rules if metric == "exploitability" else f"{run.rules}, against {run.judges}"
            panels.setdefault(title, []).append((group.name, curve))
    return picture_bytes(lambda: _draw(panels, metric)) if panels else None


def _draw(panels: dict[str, list[tuple[str, Curve]]], metric: str) -> Figure:

    columns = min(len(panels), _PANELS_ACROSS)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(6.4 * columns, 4 * rows), layout="constrained")
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        labels = []
        for number, (name, curve) in enumerate(curves):
            colour = f"C{number % _COLOURS}"
            style = _LINE_STYLES[number // _COLOURS % len(_LINE_STYLES)]
            axes.plot(curve.steps / 1e6, curve.mean, marker=".", color=colour, linestyle=style)
            axes.fill_between(curve.steps / 1e6, *curve.band, color=colour, alpha=0.2, linewidth=0)
            labels.append(f"{_label(name)} ({curve.seeds} seed{'s' * (curve.seeds > 1)})")
        axes.legend(axes.lines, labels, fontsize="small")
        axes.set(xlabel="steps (millions)", ylabel=_label(_AXIS_NAMES.get(metric, metric)), xlim=(0, None))
        axes.set_title(_label(title), fontsize="medium")
        axes.grid(alpha=0.3)
        if metric == "win_rate":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _label(text: str) -> str:
    return shortened(printable(text), _LONGEST_LABEL)
