"""Play run folders against the same opponents, and print a table. Optionally draw their learning curves."""

import argparse
import csv
from pathlib import Path

from matplotlib.figure import Figure

import agents

SEED = 7


def cell(player: str, opponent: str, rules: str, matches: int) -> str:
    figures = agents.evaluate(player, opponent, rules, matches, SEED)
    rate, points = figures["win_rate"], figures["points_per_deal"]
    return (
        f"{100 * rate:.1f} ± {100 * (figures['win_rate_ci'][1] - rate):.1f} | "
        f"{points:+.2f} ± {figures['points_per_deal_ci'][1] - points:.2f}"
    )


def draw_curves(runs: list[Path], picture: Path) -> None:
    """One panel for each config, where the folders are named CONFIG-SEED."""
    configs = list(dict.fromkeys(run.name.rpartition("-")[0] for run in runs))
    columns, lines = min(len(configs), 3), -(-len(configs) // 3)
    figure = Figure(figsize=(4.2 * columns, 3.2 * lines), layout="constrained")
    for place, config in enumerate(configs, 1):
        axes = figure.add_subplot(lines, columns, place)
        for run in (run for run in runs if run.name.rpartition("-")[0] == config):
            rows = list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))
            steps, rates = [int(row["steps"]) / 1e6 for row in rows], [100 * float(row["win_rate"]) for row in rows]
            axes.plot(steps, rates, marker=".", label=f"seed {run.name.rpartition('-')[2]}")
        axes.set(title=f"configs/{config}.toml", xlabel="steps (millions)", ylabel="matches won (%)", xlim=(0, None))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(picture, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--against", nargs="+", default=[])
    parser.add_argument("--rules", default="five_deals")
    parser.add_argument("--matches", type=int, default=10_000)
    parser.add_argument("--curves", type=Path, metavar="PNG")
    args = parser.parse_args()
    if args.curves:
        draw_curves(args.runs, args.curves)
    if args.against:
        print("| Run | " + " | ".join(f"Wins against `{Path(name).name}` | Points" for name in args.against) + " |")
        print("|---|" + "--:|--:|" * len(args.against))
        for run in args.runs:
            cells = (cell(str(run), name, args.rules, args.matches) for name in args.against)
            print(f"| `{run.name}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
