"""A result on a benchmark track as text, beside the reference results."""

from typing import Any

from gin_app.reports.figures import cautions
from gin_app.reports.tables import aligned, interval_cell


def benchmark_text(result: dict[str, Any]) -> str:
    from agents.benchmark.tracks import TRACKS

    track = TRACKS[result["track"]]
    form = ".1%" if track.opponents else ".3f"
    columns = [f"wins against {name}" for name in track.opponents] or ["exploitability"]
    rows = [["", "seeds", "steps", *(cell for column in columns for cell in (column, "95% interval"))]]
    for each in (result, *result["references"]):
        row = ["this result" if each is result else f"reference: {each['name']}", str(len(each["scores"]))]
        row.append(f"{each['steps']:,}" if each["steps"] else "")
        for mean in (each, *each["also"].values()):
            row += [format(mean["score"], form), interval_cell(mean["score_ci"], form)]
        rows.append(row)

    lines = [f"Benchmark version {result['version']}, track {track.name}", *cautions(result), "", *aligned(rows), ""]
    lines.append(f"Each seed: {', '.join(format(score, form) for score in result['scores'])}")
    if not track.opponents:
        lines.append("Exploitability is in points a deal, and lower is better.")
    lines += [f"This is not comparable with the references: {breach}." for breach in result["breaches"]]
    if result["seeds"] is None:
        lines.append("The opponents and steps of players that were trained elsewhere cannot be checked.")
    return "\n".join(lines)
