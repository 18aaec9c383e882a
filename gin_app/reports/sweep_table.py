"""A sweep's summary as text and as CSV."""

import json
from typing import Any

from gin_app.reports.tables import aligned, csv_bytes, interval_cell
from gin_env.checks import printable

_FIGURES = ("win_rate", "points_per_deal")


def _text(value: object) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _cells(figures: dict[str, Any], prefix: str = "") -> list[str]:
    """The win rate and the points, each with its interval."""
    cells = []
    for figure, form in (("win_rate", ".1%"), ("points_per_deal", "+z.2f")):
        cells += [format(figures[prefix + figure], form), interval_cell(figures[f"{prefix}{figure}_ci"], form)]
    return cells


def sweep_text(summary: dict[str, Any]) -> str:
    rows = [["run", "against", "win rate", "95% interval", "points per deal", "95% interval"]]
    headings = {}
    for setting in summary["settings"]:
        headings[len(rows)] = ", ".join(f"{key} = {_text(value)}" for key, value in setting["changes"].items())
        for run in setting["runs"]:
            if figures := run["evaluation"]:
                rows.append([run["run"], printable(figures["opponent"]), *_cells(figures)])
            else:
                rows.append([run["run"], "", "no result", "", "", ""])
        if (done := sum(bool(run["evaluation"]) for run in setting["runs"])) > 1:
            rows.append([f"mean of {done} seeds", "", *_cells(setting, "mean_")])
    lines = aligned(rows, left=2)
    if edited := ", ".join(summary.get("edited_modules", ())):
        lines.append(f"\nThese runs do not share their code, since {printable(edited)} was edited.")
    return "\n".join(f"\n{headings[row]}\n{line}" if headings.get(row) else line for row, line in enumerate(lines))


def sweep_csv(summary: dict[str, Any]) -> bytes:
    """A row for each run."""
    varied = list(dict.fromkeys(key for setting in summary["settings"] for key in setting["changes"]))
    columns = [key + end for key in _FIGURES for end in ("", "_low", "_high")]
    rows: list[list[object]] = [["run", "setting", "seed", *varied, "against", *columns, "error"]]
    for setting in summary["settings"]:
        values = (setting["changes"].get(key, "") for key in varied)
        cells = [value if type(value) in (int, float) else _text(value) for value in values]
        for run in setting["runs"]:
            results = [None] * (1 + len(columns))
            if figures := run["evaluation"]:
                results = [figures["opponent"], *(x for key in _FIGURES for x in (figures[key], *figures[f"{key}_ci"]))]
            rows.append([run["run"], setting["setting"], run["seed"], *cells, *results, run["error"]])
    return csv_bytes(rows)
