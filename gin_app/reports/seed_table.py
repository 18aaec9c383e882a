"""Groups of runs as a table of means across seeds, in text, Markdown, LaTeX or CSV."""

import re
from collections.abc import Callable, Sequence

from agents.sweep.seeds import Mean, across_seeds
from gin_app.reports.run_groups import Group
from gin_app.reports.tables import aligned, csv_bytes, interval_cell
from gin_env.checks import printable

_FIGURES = {
    "win_rate": ("win rate", ".1%"),
    "points_per_deal": ("points per deal", "+z.2f"),
    "exploitability": ("exploitability", ".3f"),
}
_LABELS = ("runs", "rules", "against", "weights")
_LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


def _describe(group: Group) -> tuple[list[str], int, int, dict[str, Mean]]:
    """The labels, the number of finished seeds, their steps, and their means. An unfinished run counts for nothing."""
    done = [run for run in group.runs if run.figures]
    first = (done or group.runs)[0]
    means = {figure: across_seeds([run.figures[figure] for run in done], figure) for figure in first.figures}
    steps = max((int(run.curves["steps"][-1]) for run in done if "steps" in run.curves), default=0)
    return [group.name, first.rules, first.against, first.weights], len(done), steps, means


def _figures_in(groups: Sequence[Group]) -> list[str]:
    return [figure for figure in _FIGURES if any(figure in run.figures for group in groups for run in group.runs)]


def _rows(groups: Sequence[Group]) -> list[list[str]]:
    figures = _figures_in(groups)
    rows = [[*_LABELS, "seeds", "steps", *(cell for each in figures for cell in (_FIGURES[each][0], "95% interval"))]]
    for group in groups:
        labels, seeds, steps, means = _describe(group)
        row = [*map(printable, labels), str(seeds), f"{steps:,}" if steps else ""]
        if seeds < len(group.runs):
            row[len(labels)] += f" of {len(group.runs)}"
        for figure in figures:
            form = _FIGURES[figure][1]
            mean = means.get(figure)
            row.append(format(mean.value, form) if mean else "")
            row.append(interval_cell(mean.interval, form) if mean else "")
        rows.append(row)
    return rows


def _as_text(groups: Sequence[Group]) -> bytes:
    return _lines(aligned(_rows(groups), left=len(_LABELS)))


def _as_markdown(groups: Sequence[Group]) -> bytes:
    head, *body = ([re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in row] for row in _rows(groups))
    rule = ["---"] * len(_LABELS) + ["--:"] * (len(head) - len(_LABELS))
    return _lines([f"| {' | '.join(row)} |" for row in (head, rule, *body)])


def _latex_cell(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        if match[0] in _LATEX_WORDS:
            return f"\\{_LATEX_WORDS[match[0]]}{{}}"
        return f"{{{match[0]}}}" if match[0] in "[*" else f"\\{match[0]}"  # A row's `\\` would take these as its own.

    return re.sub(r"[\\~^<>|&%$#_{}]|^[\[*]", escaped, text)


def _as_latex(groups: Sequence[Group]) -> bytes:
    rows = _rows(groups)
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in rows)
    columns = "l" * len(_LABELS) + "r" * (len(rows[0]) - len(_LABELS))
    return _lines([rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _as_csv(groups: Sequence[Group]) -> bytes:
    figures = _figures_in(groups)
    columns = [figure + end for figure in figures for end in ("", "_low", "_high")]
    rows: list[list[object]] = [[*_LABELS, "seeds", "steps", *columns]]
    for group in groups:
        labels, seeds, steps, means = _describe(group)
        row: list[object] = [*labels, seeds, steps or None]
        for figure in figures:
            value, interval = means.get(figure, (None, None))
            row += [value, *(interval or (None, None))]
        rows.append(row)
    return csv_bytes(rows)


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


FORMATS: dict[str, tuple[str, Callable[[Sequence[Group]], bytes]]] = {
    "text": ("table.txt", _as_text),
    "markdown": ("table.md", _as_markdown),
    "latex": ("table.tex", _as_latex),
    "csv": ("table.csv", _as_csv),
}
"""By format, the name of its file and the function that makes it."""
