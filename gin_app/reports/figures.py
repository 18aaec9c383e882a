"""An evaluation or a comparison as text."""

from typing import Any

from agents.evaluation.intervals import SMALL_SAMPLE
from gin_app.reports.results_folder import aligned, printable


def _estimates(figures: dict[str, Any], *rows: tuple[str, str, str]) -> list[str]:
    """A table with a line for each (label, key, format)."""
    cells = [["", "", "95% interval"]]
    for label, key, form in rows:
        low, high = figures[f"{key}_ci"]
        cells.append([label, format(figures[key], form), f"{low:{form}} to {high:{form}}"])
    return aligned(cells)


def cautions(figures: dict[str, Any]) -> list[str]:
    """Lines that say if the figures are those of an unfinished run, or of too few matches."""
    said = {
        "interrupted": "Interrupted: these are the figures so far.",
        "small_sample": f"The sample is too small to trust the intervals; play at least {SMALL_SAMPLE} matches.",
    }
    return [line for key, line in said.items() if figures.get(key)]


def evaluation_table(figures: dict[str, Any]) -> str:
    """What `gin-rummy evaluate` prints."""
    shares = [["share of deals", "all", "won", "lost"]]
    for how in figures["shares"]:
        columns = (figures[key] for key in ("shares", "won_by", "lost_by"))
        shares.append([how, *(f"{column[how]:.1%}" if how in column else "" for column in columns)])
    lines = [
        printable(f"{figures['player']} against {figures['opponent']} under {figures['rules']}"),
        f"{figures['matches']:,} matches, {figures['deals']:,} deals, seed {figures['seed']}",
        *cautions(figures),
        "",
        *_estimates(
            figures,
            ("match win rate", "win_rate", ".1%"),
            ("points per deal", "points_per_deal", "+.2f"),
            ("score per match", "score_per_match", ".1f"),
        ),
        "",
        *aligned(shares),
    ]
    return "\n".join(lines)


def comparison_table(results: dict[str, Any]) -> str:
    """What `gin-rummy compare` prints."""
    names = {"a": f"A ({printable(results['a'])})", "b": f"B ({printable(results['b'])})"}
    how = "head to head" if results["against"] is None else f"each against {printable(results['against'])}"
    each = "" if results["against"] is None else " each"
    stopping = "; the intervals allow for stopping early" if results["stop_early"] else ""
    sides = [["", "match win rate", "points per deal"]]
    for name, figures in zip("AB", results["evaluations"], strict=False):
        sides.append([name, f"{figures['win_rate']:.1%}", f"{figures['points_per_deal']:+z.2f}"])
    better = results["better"]
    lines = [
        f"{names['a']} and {names['b']}, {how}, under {results['rules']}",
        f"{results['matches']:,} matches{each}, seed {results['seed']}{stopping}",
        *cautions(results),
        "",
        *aligned(sides),
        "",
        *_estimates(
            results,
            ("win rate, A less B", "win_rate_difference", "+z.1%"),
            ("points per deal, A less B", "points_difference", "+z.2f"),
        ),
        "",
        f"{names[better]} wins more often." if better else "These matches do not show which wins more often.",
    ]
    return "\n".join(lines)
