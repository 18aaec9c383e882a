"""A tournament's win rates as a picture."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agents.pictures import picture_bytes, shortened
from agents.tournament import cross_table
from gin_app.reports.cross_table import caption, ranked
from gin_env.checks import printable

_LONGEST_LABEL = 36
_MOST_WITH_FIGURES = 20
"""With more players than this the cells are too small to write in."""


def heat_map_png(results: dict[str, Any]) -> bytes:
    return picture_bytes(lambda: draw_heat_map(results), dpi=120, bbox_inches="tight")


def draw_heat_map(results: dict[str, Any]) -> Figure:
    names, cells = ranked(results), cross_table(results)
    rates = np.array([[np.nan if row == other else cells[row, other]["win_rate"] for other in names] for row in names])
    side = min(max(0.9 * len(names), 4.0), 16.0)
    figure = Figure((side * 1.25, side))
    axes = figure.subplots()
    image = axes.imshow(rates, mpl.colormaps["RdBu"].with_extremes(bad="0.85"), vmin=0, vmax=1)
    figure.colorbar(image, format=PercentFormatter(1), shrink=0.8)

    # The ranks tell apart names that differ only in the part that is left out.
    labels = [f"{rank}. {shortened(printable(name), _LONGEST_LABEL)}" for rank, name in enumerate(names, 1)]
    rated = [f"{label} ({entry['rating']:+z.0f})" for label, entry in zip(labels, results["standings"], strict=True)]
    axes.set_xticks(range(len(names)), labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), rated)
    axes.set(xlabel="opponent", ylabel="player (rating)")
    axes.set_title(f"Match win rate, with its 95% interval\n{caption(results)}", fontsize=11)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(names) <= _MOST_WITH_FIGURES:
        for (player, opponent), cell in cells.items():
            x, y, (low, high) = names.index(opponent), names.index(player), cell["win_rate_ci"]
            colour = "white" if abs(cell["win_rate"] - 0.5) > 0.3 else "black"
            axes.text(x, y, f"{cell['win_rate']:.1%}", ha="center", va="bottom", color=colour)
            interval = f"{100 * low:.1f}\N{EN DASH}{100 * high:.1f}"
            axes.text(x, y + 0.05, interval, ha="center", va="top", color=colour, fontsize=7)
    return figure
