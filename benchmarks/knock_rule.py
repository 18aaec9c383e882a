"""Test the advice "knock at seven or eight rather than wait for gin", changing only the heuristic's knock rule."""

import agents

MATCHES, SEED = 20_000, 7
RULES = {
    "at once": "knock_at=10",
    "at 8 (as shipped)": "knock_at=8",
    "at 7": "knock_at=7",
    "at 5": "knock_at=5",
    "at 3": "knock_at=3",
    "gin, or a low stock": "knock_at=0",
    "gin only": "knock_at=0, late_stock=0",
}
COLUMNS = [(preset, other) for preset in ("five_deals", "classic") for other in ("heuristic", "simple", "expert")]


def main() -> None:
    print("| Knock | " + " | ".join(f"`{preset}`, `{other}`" for preset, other in COLUMNS) + " |")
    print("|---|" + "--:|" * len(COLUMNS))
    for label, parameters in RULES.items():
        results = [
            agents.evaluate(f"heuristic({parameters})", other, preset, MATCHES, SEED) for preset, other in COLUMNS
        ]
        cells = (
            f"{100 * each['win_rate']:.1f} ± {100 * (each['win_rate_ci'][1] - each['win_rate']):.1f}"
            for each in results
        )
        print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
