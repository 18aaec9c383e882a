"""Play `pretrained-v3` against self-play agents, under the rules that its training never met.

Each opponent trains from random weights under its one set of rules. Run the same command again to resume.
"""

import argparse
import time
from pathlib import Path

import agents
from agents.models.checkpoints import LAST
from agents.training import Config, load_config, train
from gin_env.rules import Rules
from recipes.house_rules import HELD_OUT

_SEED = 97


def self_play(rules: Rules, steps: int) -> Config:
    """A longer run than the config's gets a longer patient start."""
    changes = {"rules": rules, "observation": "features-v5", "steps": steps, "patient_steps": steps // 10}
    return load_config("configs/seven_card.toml").changed(changes | {"selection_matches": 100, "final_matches": 100})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/held-out"), help="the folder for the opponents' runs")
    parser.add_argument("--steps", type=int, default=10_000_000, help="for each opponent")
    parser.add_argument("--matches", type=int, default=100_000)
    args = parser.parse_args()
    for number, rules in enumerate(HELD_OUT, 1):
        folder, began = args.out / str(number), time.process_time()
        train(self_play(rules, args.steps), folder, resume=True, quiet=True)
        seconds = time.process_time() - began
        figures = agents.evaluate("pretrained-v3", folder / LAST, rules, args.matches, _SEED)
        low, high = figures["win_rate_ci"]
        print(f"{rules}: {figures['win_rate']:.1%} ({low:.1%} to {high:.1%}); trained for {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
