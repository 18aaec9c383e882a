"""A tournament's results as text and as CSV, strongest player first."""

import collections
from typing import Any

from agents.tournament import cross_table
from gin_app.reports.figures import cautions, illegal_move_lines, illegal_moves_by_seat
from gin_app.reports.tables import aligned, csv_bytes
from gin_env.checks import printable


def ranked(results: dict[str, Any]) -> list[str]:
    return [entry["player"] for entry in results["standings"]]


def caption(results: dict[str, Any]) -> str:
    return f"{results['rules']}, {results['matches']:,} matches a pairing, seed {results['seed']}"


def _heading(results: dict[str, Any], with_cautions: dict[str, Any]) -> list[str]:
    counts: collections.Counter[str] = collections.Counter()
    for figures in results["pairings"]:
        counts.update(dict(illegal_moves_by_seat(figures)))
    illegal = illegal_move_lines(counts.items(), results["pairings"][0].get("on_illegal"))
    return [f"Round robin under {caption(results)}", *cautions(with_cautions), *illegal]


def tournament_text(results: dict[str, Any]) -> str:
    if "standings" not in results:
        return _pairings_text(results)
    names, cells = ranked(results), cross_table(results)
    labels = [f"{rank:>{len(str(len(names)))}} {printable(name)}" for rank, name in enumerate(names, 1)]
    standings = [["", "rating", "95% interval", "win rate"]]
    for label, entry in zip(labels, results["standings"], strict=True):
        interval = _rating_interval(*entry["rating_ci"])
        standings.append([label, f"{entry['rating']:+z.0f}", interval, f"{entry['win_rate']:.1%}"])
    lines = [*_heading(results, results["pairings"][0]), "", *aligned(standings)]
    for title, key, scale, form in (
        ("Match win rate (%)", "win_rate", 100, ".1f"),
        ("Points per deal", "points_per_deal", 1, "+z.2f"),
    ):
        rows = [["", *(str(rank) for rank in range(1, len(names) + 1))]]
        for label, name in zip(labels, names, strict=True):
            texts = ("-" if name == other else _estimate(cells[name, other], key, scale, form) for other in names)
            rows.append([label, *texts])
        lines += ["", f"{title} of the row against the column, with its 95% interval", *aligned(rows)]
    return "\n".join(lines)


def _rating_interval(low: float | None, high: float | None) -> str:
    if low is None:
        return f"at most {high:+z.0f}"
    return f"at least {low:+z.0f}" if high is None else f"{low:+z.0f} to {high:+z.0f}"


def _pairings_text(results: dict[str, Any]) -> str:
    """The pairings of an unfinished tournament."""
    rows = [["player", "opponent", "matches", "win rate (%)", "points per deal"]]
    for figures in results["pairings"]:
        estimates = _estimate(figures, "win_rate", 100, ".1f"), _estimate(figures, "points_per_deal", 1, "+z.2f")
        rows.append(
            [printable(figures["player"]), printable(figures["opponent"]), f"{figures['matches']:,}", *estimates]
        )
    return "\n".join([*_heading(results, results), "", *aligned(rows, left=2)])


def _estimate(cell: dict[str, Any], key: str, scale: int, form: str) -> str:
    value, low, high = (format(each * scale, form) for each in (cell[key], *cell[f"{key}_ci"]))
    return f"{value} [{low}, {high}]"


def cross_table_csv(results: dict[str, Any]) -> bytes:
    """A row for each player: its rating, then its win rate against each of the others."""
    names, cells = ranked(results), cross_table(results)
    rows: list[list[object]] = [["player", "rating", "rating_low", "rating_high", *names]]
    for name, entry in zip(names, results["standings"], strict=True):
        rates = (None if name == other else round(cells[name, other]["win_rate"], 9) for other in names)
        rows.append([name, entry["rating"], *entry["rating_ci"], *rates])
    return csv_bytes(rows)


def pairings_csv(results: dict[str, Any]) -> bytes:
    """A row for each cell of the cross-table, with its intervals."""
    keys = ("win_rate", "points_per_deal")
    rows: list[list[object]] = [
        ["player", "opponent", "matches", *(key + end for key in keys for end in ("", "_low", "_high"))]
    ]
    played = {frozenset((each["player"], each["opponent"])): each["matches"] for each in results["pairings"]}
    for names, cell in cross_table(results).items():
        values = (round(value, 9) for key in keys for value in (cell[key], *cell[f"{key}_ci"]))
        rows.append([*names, played[frozenset(names)], *values])
    return csv_bytes(rows)
