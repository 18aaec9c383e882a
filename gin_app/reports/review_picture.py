"""A review as a picture: for each player, where its points went, its habits, and its worst moves as cards."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from agents.pictures import picture_bytes, shortened
from gin_app.reports.review_text import better_move, caption, habit_rows, place, points_lost, table_facts, verdict
from gin_env import View
from gin_env.checks import printable
from gin_env.render.table import arrange

MOST_PLAYERS, MOST_MISTAKES = 8, 3
_LONGEST_NAME = 60
_STAGE_COLOURS = ("#9ecae1", "#4292c6", "#08519c")
_PLAYED, _BETTER, _FAINT = "#fdd0a2", "#a1d99b", "0.4"
_SUITS = {"s": ("♠", "black"), "c": ("♣", "black"), "d": ("♦", "#c00000"), "h": ("♥", "#c00000")}


def review_picture(figures: dict[str, Any], kind: str = "png") -> bytes:
    """The file's bytes. With more than `MOST_PLAYERS`, it shows those who played most."""
    return picture_bytes(lambda: _draw(figures), kind)


def _draw(figures: dict[str, Any]) -> Figure:
    everyone = figures["players"]
    busiest = sorted(everyone, key=lambda name: -everyone[name]["deals"])[:MOST_PLAYERS]
    players = {name: player for name, player in everyone.items() if name in busiest}
    figure = Figure((13, 0.5 + 3.9 * len(players)))
    panels: Any = figure.subfigures(1 + len(players), height_ratios=[0.5, *[3.9] * len(players)])
    heading, *rows = panels
    left_out = f"; {len(players)} of {len(everyone)} players" if len(players) < len(everyone) else ""
    heading.text(0.02, 0.4, f"Review of {shortened(caption(figures), 110)}{left_out}", color=_FAINT, fontsize=11)
    widest = max(cost for player in players.values() for cost in player.get("by_kind", {"": 0}).values())
    for row, (name, player) in zip(rows, players.items(), strict=True):
        _draw_player(row, name, player, widest)
    return figure


def _draw_player(row: SubFigure, name: str, player: dict[str, Any], widest: float) -> None:
    label = shortened(printable(name), _LONGEST_NAME)
    row.text(0.02, 0.89, f"{label}: {points_lost(player)}", fontsize=13, weight="bold")
    if not player["deals"]:
        return
    costs, habits, moves = (
        row.add_axes((x, 0.1, width, 0.67)) for x, width in ((0.07, 0.2), (0.3, 0.21), (0.55, 0.44))
    )
    _draw_costs(costs, player, widest)
    _draw_habits(habits, player)
    _draw_mistakes(moves, player["mistakes"][:MOST_MISTAKES])


def _draw_costs(axes: Axes, player: dict[str, Any], widest: float) -> None:
    split = player["by_kind_and_stage"]
    starts = [0.0] * len(split)
    for stage, colour in zip(player["by_stage"], _STAGE_COLOURS, strict=True):
        costs = [stages[stage] for stages in split.values()]
        bars = axes.barh(list(split), costs, 0.6, starts, color=colour, label=stage)
        starts = [start + cost for start, cost in zip(starts, costs, strict=True)]
    axes.bar_label(bars, [f"{total:.1f}" for total in starts], padding=3)
    axes.set(xlim=(0, 1.2 * widest or 1), ylim=(len(split) - 0.5, -0.5), xticks=[])
    axes.set_title("Points lost a deal", loc="left", fontsize=11)
    axes.legend(loc="upper left", bbox_to_anchor=(-0.04, 0), ncols=3, frameon=False, handlelength=1, columnspacing=1)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.tick_params(length=0)


def _draw_habits(axes: Axes, player: dict[str, Any]) -> None:
    rows = habit_rows(player)
    axes.set(ylim=(len(rows), 0))
    axes.set_title("Habits", loc="left", fontsize=11)
    axes.axis("off")
    for line, (name, share, counts) in enumerate(rows):
        axes.text(0, line + 0.5, name)
        axes.text(1, line + 0.5, share, ha="right")
        axes.text(0, line + 0.88, counts, fontsize=7.5, color=_FAINT)


def _draw_mistakes(axes: Axes, mistakes: list[dict[str, Any]]) -> None:
    axes.set(xlim=(0, 14.5), ylim=(MOST_MISTAKES, 0))
    axes.set_title("Worst moves" if mistakes else "No mistakes to show", loc="left", fontsize=11)
    axes.axis("off")
    if mistakes:
        for x, word, colour in ((11.6, "played", _PLAYED), (13.3, "better", _BETTER)):
            axes.text(x, -0.12, word, fontsize=9, bbox=_box(colour))
    for line, mistake in enumerate(mistakes):
        view = View.from_dict(mistake["position"])
        marks = {better_move(mistake).split()[-1]: _BETTER, mistake["played"].split()[-1]: _PLAYED}
        axes.text(0, line + 0.18, verdict(mistake))
        melds, loose = arrange(view.hand)
        x = 0.45
        for group in (*melds, loose):
            for card in group:
                _draw_card(axes, x, line + 0.48, card, marks.get(card))
                x += 0.95
            x += 0.35
        if view.phase != "discard" and view.upcard:
            decline = "pass" if view.phase == "offer" else "stock"
            axes.text(12.3, line + 0.48, decline, ha="center", va="center", fontsize=9, bbox=_box(marks.get(decline)))
            axes.text(13.35, line + 0.48, "or", ha="center", va="center", fontsize=9, color=_FAINT)
            _draw_card(axes, 14.05, line + 0.48, view.upcard, marks.get("upcard"))
        axes.text(0, line + 0.83, f"{place(mistake)}; {table_facts(view)}", fontsize=8, color=_FAINT)


def _draw_card(axes: Axes, x: float, y: float, card: str, mark: str | None) -> None:
    suit, ink = _SUITS[card[1]]
    axes.text(
        x, y, card[0] + suit, ha="center", va="center", color=ink, family="monospace", fontsize=12, bbox=_box(mark)
    )


def _box(colour: str | None) -> dict[str, str]:
    return {"boxstyle": "round,pad=0.3", "fc": colour or "white", "ec": "0.6"}
