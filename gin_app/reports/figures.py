"""An evaluation as a table."""

from typing import Any


def evaluation_table(figures: dict[str, Any]) -> str:
    lines = [
        f"{figures['player']} against {figures['opponent']} under {figures['rules']}",
        f"{figures['matches']:,} matches, {figures['deals']:,} deals, seed {figures['seed']}",
        "",
        f"{'':18}{'':>9}   95% interval",
    ]
    for label, key, form in (
        ("match win rate", "win_rate", ".1%"),
        ("points per deal", "points_per_deal", "+.2f"),
        ("score per match", "score_per_match", ".1f"),
    ):
        low, high = figures[f"{key}_ci"]
        lines.append(f"{label:18}{format(figures[key], form):>9}   {low:{form}} to {high:{form}}")
    lines += ["", f"{'share of deals':18}{'all':>9}{'won':>9}{'lost':>9}"]
    for how in figures["shares"]:
        cells = (f"{figures[key][how]:>9.1%}" for key in ("shares", "won_by", "lost_by") if how in figures[key])
        lines.append(f"{how:18}{''.join(cells)}")
    return "\n".join(lines)
