"""gin-env beside OpenSpiel, in one run. Each figure is the median of several turns taken in rotation."""

import argparse
import csv
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import openspiel
import torch

import agents
import gin_env
from agents.training import load_config, train

SECONDS = 0.5
CONFIGS = Path(__file__).resolve().parent.parent / "configs"


def single() -> float:
    env, rng = gym.make("gin_env:GinRummy-v0", opponent="simple"), np.random.default_rng(0)
    info, spent, steps = env.reset(seed=0)[1], 0.0, 0
    while spent < SECONDS:
        legal = info["action_mask"].nonzero()[0]
        action = int(legal[int(rng.random() * len(legal))])
        start = time.perf_counter()
        _, _, ended, _, info = env.step(action)
        if ended:
            info = env.reset()[1]
        spent, steps = spent + time.perf_counter() - start, steps + 1
    return steps / spent


def random_actions(masks: Any, rng: np.random.Generator) -> Any:
    return (rng.integers(1, 128, masks.shape, np.int8) * masks).argmax(1)


def vector(observation: str, tables: int = 1024, threads: int = 1) -> float:
    """The step after an ending only resets its table, so its time counts but it is not a step."""
    envs = gym.make_vec("gin_env:GinRummy-v0", tables, opponent="simple", observation=observation, threads=threads)
    info, ended, rng = envs.reset(seed=0)[1], np.zeros(tables, np.bool_), np.random.default_rng(0)
    spent, steps, calls = 0.0, 0, 0
    while spent < SECONDS:
        actions, real = random_actions(info["action_mask"], rng), int((~ended).sum())
        start = time.perf_counter()
        _, _, ended, _, info = envs.step(actions)
        if (calls := calls + 1) > 5:  # The first calls fault in fresh memory.
            spent, steps = spent + time.perf_counter() - start, steps + real
    return steps / spent


def arena(threads: int = 1, matches: int = 20_480) -> float:
    start = time.perf_counter()
    return agents.evaluate("simple", "simple", "eaai", matches, threads=threads)["deals"] / (
        time.perf_counter() - start
    )


def moves(name: str) -> float:
    """A player asked for one move at a time."""
    player, match, start, made = agents.load(name, "eaai"), gin_env.Match("eaai", seed=0), time.perf_counter(), 0
    while match.to_move is not None:
        match.play(player.act(match.view(match.to_move)))
        made += 1
    return made / (time.perf_counter() - start)


def training(name: str, threads: int = 1) -> float:
    """A config's speed from its first checkpoint to its second."""
    config = load_config(CONFIGS / f"{name}.toml")
    short = {"steps": 2 * config.checkpoint_every, "selection_matches": 2, "final_matches": 2}
    config = config.changed(short | {"threads": threads})
    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, quiet=True)
        return float(list(csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines()))[-1]["steps_per_second"])


WORK: dict[str, tuple[Callable[[], float], str | None]] = {
    "OpenSpiel, decisions": (lambda: openspiel.decisions_per_second(SECONDS), None),
    "Single environment, planes": (single, "OpenSpiel, decisions"),
    "Vector, 1,024 tables, planes": (lambda: vector("planes"), "OpenSpiel, decisions"),
    "Vector, 1,024 tables, features": (lambda: vector("features"), "OpenSpiel, decisions"),
    "OpenSpiel's bots, deals": (lambda: openspiel.bot_deals_per_second(SECONDS), None),
    "Arena, simple against simple, deals": (arena, "OpenSpiel's bots, deals"),
    "`pretrained`, single moves": (lambda: moves("pretrained"), None),
    "`search`, single moves": (lambda: moves("search"), None),
    "Training on OpenSpiel, steps": (openspiel.training_steps_per_second, None),
    "Training, steps": (lambda: training("five_deals"), "Training on OpenSpiel, steps"),
    "Training, two threads": (lambda: training("five_deals", 2), "Training on OpenSpiel, steps"),
    "Training, overlapped on two cores": (lambda: training("two_cores"), "Training on OpenSpiel, steps"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--no-training", action="store_true")
    args = parser.parse_args()
    torch.set_num_threads(1)
    arena(matches=2)  # Compile before timing.
    single()
    vector("features")
    names = [name for name in WORK if not (args.no_training and name.startswith("Training"))]
    turns = [{name: WORK[name][0]() for name in names} for _ in range(args.turns)]
    print("| Work | A second | Ratio | Least to most | To |\n|---|--:|--:|--:|---|")
    for name in names:
        rate, against, compared = statistics.median(turn[name] for turn in turns), WORK[name][1], "| | |"
        if against:
            ratios = [turn[name] / turn[against] for turn in turns]
            compared = f"{statistics.median(ratios):.1f} | {min(ratios):.1f} to {max(ratios):.1f} | {against} |"
        print(f"| {name} | {rate:,.0f} | {compared}")


if __name__ == "__main__":
    main()
