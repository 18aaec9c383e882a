"""Tune `expert` by one pass of coordinate search on its mean win rate against a pool."""

import argparse
import statistics

import agents
from gin_env import PRESETS, Scripted

POOL = ("simple", "heuristic")
SEED, MATCHES = 900, 8000
START = {
    "knock_at": 10,
    "knock_turns": 4,
    "late_stock": 0,
    "out_worth": 1,
    "patience": 0.9,
    "fade": 0.02,
    "danger": 0.3,
}
GRID = {
    "knock_turns": (3, 5, 6),
    "danger": (0.15, 0.6),
    "patience": (0.8, 1),
    "fade": (0, 0.04),
    "out_worth": (0.3, 2),
    "late_stock": (6,),
}
SMALL_HAND_GRID = GRID | {"knock_turns": (1, 2, 3, 6, 50), "knock_at": (3, 5, 7), "patience": (0.5, 0.65, 0.8, 1)}
"""Wider, as `START` was chosen for ten cards."""


def win_rate(preset: str, parameters: dict[str, float]) -> float:
    expert = Scripted("expert", 0, **parameters)
    return statistics.fmean(agents.evaluate(expert, other, preset, MATCHES, SEED)["win_rate"] for other in POOL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tuned = [name for name in PRESETS if name != "tiny"]
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=tuned, help="(default: all but tiny)")
    for preset in parser.parse_args().presets:
        grid = GRID if PRESETS[preset].full_size else SMALL_HAND_GRID
        best, most = START, win_rate(preset, START)
        for name, values in grid.items():
            for trial in [best | {name: value} for value in values]:
                if (rate := win_rate(preset, trial)) > most:
                    best, most = trial, rate
        print(
            f"{preset}: {most:.1%}", {name: value for name, value in best.items() if value != START[name]}, flush=True
        )


if __name__ == "__main__":
    main()
