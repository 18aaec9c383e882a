"""A review as text, and the words that its picture shares."""

from collections.abc import Iterator
from typing import Any

from agents.review.summary import HABITS
from gin_app.reports.figures import cautions
from gin_app.reports.tables import aligned
from gin_env import View
from gin_env.checks import printable
from gin_env.render.table import arrange, hand_text


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def caption(figures: dict[str, Any]) -> str:
    matches, deals = counted(figures["matches"], "match", "matches"), counted(figures["deals"], "deal", "deals")
    return f"{matches}, {deals}, under {' and '.join(figures['rules'])}"


def points_lost(player: dict[str, Any]) -> str:
    illegal = f"; {counted(count, 'illegal move', 'illegal moves')}" if (count := player.get("illegal_moves")) else ""
    if not player["deals"]:
        return f"no deal was finished{illegal}"
    interval = player["points_lost_per_deal_ci"]
    reach = f" (95% interval {interval[0]:.1f} to {interval[1]:.1f})" if interval else ""
    return f"{player['points_lost_per_deal']:.1f} points lost a deal{reach}{illegal}"


def habit_rows(player: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Each habit's name, its share, and the counts behind that."""
    return [
        (
            name.replace("_", " "),
            f"{habit['count'] / habit['of']:.1%}" if habit["of"] else "-",
            f"{habit['count']:,} of {habit['of']:,} {HABITS[name].replace('_', ' ')}",
        )
        for name, habit in player["habits"].items()
    ]


def better_move(mistake: dict[str, Any]) -> str:
    """The advised move. A review of version 0.1.0 has only the one with the most points."""
    return str(mistake.get("advised") or mistake["best"])


def verdict(mistake: dict[str, Any]) -> str:
    chance = "" if mistake.get("match_cost") is None else f" and {mistake['match_cost']:.1%} winning chance"
    return f"{mistake['played']} cost {mistake['cost']:.1f} points{chance}; better was {better_move(mistake)}"


def place(mistake: dict[str, Any]) -> str:
    return f"match {mistake['match']}, deal {mistake['deal']}, move {mistake['move']}"


def review_text(figures: dict[str, Any]) -> str:
    least = ", ".join(f"{cost:g} points for a {kind}" for kind, cost in figures["mistake_thresholds"].items())
    threshold = f"A mistake costs at least {least} (twice that in a doubled deal)."
    if grave := figures.get("grave_match_cost"):
        threshold += f"\nIt also loses winning chance. A move that loses {grave:.0%} is a mistake at any cost."
    players = (line for name, player in figures["players"].items() for line in _player_lines(name, player))
    return "\n".join([caption(figures), *cautions(figures), threshold, *players])


def _player_lines(name: str, player: dict[str, Any]) -> Iterator[str]:
    heading = f"\n{printable(name)}: {points_lost(player)}"
    if player["deals"]:
        mistakes = counted(player["mistake_count"], "mistake", "mistakes")
        heading += f"; {mistakes}, {player['mistakes_per_deal']:.2f} a deal"
    yield heading
    if (chance := player.get("chance_lost_per_match")) is not None:
        yield f"  {chance:.1%} winning chance lost a match"
    if not player["deals"]:
        return
    yield ""
    rows = {kind: [*stages.values(), player["by_kind"][kind]] for kind, stages in player["by_kind_and_stage"].items()}
    rows["all"] = [*player["by_stage"].values(), player["points_lost_per_deal"]]
    costs = [[kind, *(f"{cost:.2f}" for cost in row)] for kind, row in rows.items()]
    habits = habit_rows(player)
    shares = aligned([row[:2] for row in habits])
    for line in (
        *aligned([["points lost a deal", *player["by_stage"], "all"], *costs]),
        "",
        *(f"{share}  {row[2]}" for share, row in zip(shares, habits, strict=True)),
    ):
        yield f"  {line}".rstrip()
    for rank, mistake in enumerate(player["mistakes"], 1):
        view = View.from_dict(mistake["position"])
        yield f"\n  {rank}. {place(mistake)}: {verdict(mistake)}"
        yield f"     hand {hand_text(*arrange(view.hand))}; {table_facts(view)}"
        yield f"     pile {' '.join(view.pile) or 'empty'}" + (f" (upcard {view.upcard})" if view.upcard else "")


def table_facts(view: View) -> str:
    facts = [f"stock {view.stock_size}"]
    if view.rules.knock_limit == "upcard":
        facts.append(f"knock limit {view.knock_limit}")
    if view.multiplier > 1:
        facts.append("doubled")
    if view.opponent_known:
        facts.append(f"the opponent holds {' '.join(view.opponent_known)}")
    return "; ".join(facts)
