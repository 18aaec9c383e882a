"""Learning curves: the mean of a metric across seeds, with its 95% confidence interval as a band."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agents.pictures import picture_bytes, shortened
from agents.sweep.seeds import across_seeds
from gin_app.reports.run_groups import Group
from gin_app.reports.runs import Run
from gin_env.checks import printable
from gin_env.compiled.jit import Array

_PANELS_ACROSS = 2
_LONGEST_LINE, _LONGEST_NAME = 70, 400
_LINE_STYLES = ("-", "--", ":", "-.")
_COLOURS = 10
_MOST_CURVES = _COLOURS * len(_LINE_STYLES)
"""More than this in one panel could not be told apart."""
_AXIS_NAMES = {"win_rate": "matches won", "points_per_deal": "points per deal"}


class Curve(NamedTuple):
    steps: Array
    mean: Array
    band: Array
    """Its lower and upper ends, as two rows. They are NaN where there is no interval."""
    seeds: int


class Panel(NamedTuple):
    title: str
    curves: list[tuple[str, Curve]]
    """Each with its label."""

    @property
    def inches(self) -> float:
        """The height that it needs, with its legend under the axes."""
        texts = [self.title, *(label for label, _ in self.curves)]
        return max(4.0, 3.4 + 0.19 * sum(len(text.splitlines()) for text in texts))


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
    """None if no run has the metric yet."""
    panels = panels_of(groups, metric)
    return picture_bytes(lambda: draw_panels(panels, metric)) if panels else None


def panels_of(groups: Sequence[Group], metric: str) -> list[Panel]:
    """Only curves with the same rules and opponent share a panel, since only those can be compared."""
    by_title: dict[str, list[tuple[str, Curve]]] = {}
    for group in groups:
        if curve := mean_curve(group.runs, metric):
            run = group.runs[0]
            title = run.rules if metric == "exploitability" else f"{run.rules}, against {run.judges}"
            label = f"{group.name} ({curve.seeds} seed{'s' * (curve.seeds > 1)})"
            by_title.setdefault(title, []).append((_wrapped(label), curve))
    panels = []
    for title, curves in by_title.items():
        parts = math.ceil(len(curves) / _MOST_CURVES)
        size = math.ceil(len(curves) / parts)
        panels += [Panel(_wrapped(title), curves[start : start + size]) for start in range(0, len(curves), size)]
    return panels


def draw_panels(panels: Sequence[Panel], metric: str) -> Figure:
    columns = min(len(panels), _PANELS_ACROSS)
    rows = math.ceil(len(panels) / columns)
    heights = [max(panel.inches for panel in panels[row * columns :][:columns]) for row in range(rows)]
    figure = Figure(figsize=(6.4 * columns, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(rows, columns, hspace=0, height_ratios=heights)
    first_axes: dict[str, Axes] = {}  # Panels with one title have the same scales.
    for place, panel in enumerate(panels):
        area, like = figure.add_subfigure(grid[place]), first_axes.get(panel.title)
        axes = area.add_subplot(sharex=like, sharey=like)
        first_axes.setdefault(panel.title, axes)
        _draw_panel(axes, panel, metric)
    for axes in first_axes.values():
        axes.set_xlim(left=0)
    return figure


def _draw_panel(axes: Axes, panel: Panel, metric: str) -> None:
    labels, curves = zip(*panel.curves, strict=True)
    for number, curve in enumerate(curves):
        colour, style = f"C{number % _COLOURS}", _LINE_STYLES[number // _COLOURS]
        axes.plot(curve.steps / 1e6, curve.mean, marker=".", color=colour, linestyle=style)
        axes.fill_between(curve.steps / 1e6, *curve.band, color=colour, alpha=0.2, linewidth=0)
    axes.figure.legend(axes.lines, labels, fontsize="small", loc="outside lower left", frameon=False)
    axes.set(xlabel="steps (millions)", ylabel=_wrapped(_AXIS_NAMES.get(metric, metric)))
    axes.set_title(panel.title, fontsize="medium")
    axes.grid(alpha=0.3)
    if metric == "win_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _wrapped(text: str) -> str:
    return textwrap.fill(shortened(printable(text), _LONGEST_NAME), _LONGEST_LINE)
