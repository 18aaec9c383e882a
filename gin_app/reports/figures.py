"""An evaluation or a comparison as text."""

from collections.abc import Iterable
from typing import Any

from agents.evaluation.intervals import SMALL_SAMPLE
from gin_app.reports.tables import aligned
from gin_env.checks import printable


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


def illegal_move_lines(counts: Iterable[tuple[str, int]], on_illegal: str | None) -> list[str]:
    """A line with each player's count, unless an illegal move would have stopped the play."""
    effect = {"forfeit": "each forfeited a match", "random": "each was replaced by a random move"}.get(on_illegal or "")
    listed = "; ".join(f"{printable(name)}: {count:,}" for name, count in counts)
    return [f"Illegal moves ({effect}): {listed}"] if effect else []


def illegal_moves_by_seat(figures: dict[str, Any]) -> list[tuple[str, int]]:
    """Results that were stored by release 0.1 have none."""
    return list(zip((figures["player"], figures["opponent"]), figures.get("illegal_moves", ()), strict=False))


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
        *illegal_move_lines(illegal_moves_by_seat(figures), figures.get("on_illegal")),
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
    better, evaluations = results["better"], results["evaluations"]
    illegal = list(zip("AB", results.get("illegal_moves", ()), strict=False))
    if illegal and results["against"] is not None:
        illegal.append((results["against"], sum(each["illegal_moves"][1] for each in evaluations)))
    lines = [
        f"{names['a']} and {names['b']}, {how}, under {results['rules']}",
        f"{results['matches']:,} matches{each}, seed {results['seed']}{stopping}",
        *cautions(results),
        *illegal_move_lines(illegal, evaluations[0].get("on_illegal")),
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
