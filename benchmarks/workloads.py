"""The work that speed.py times. It uses only public names, so it runs on any checkout of gin-env.

Each function returns a rate, or None where that version lacks the feature.
"""

import csv
import dataclasses
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import agents
import gin_env

CHECKOUT = Path(gin_env.__file__).resolve().parents[1]


def single(seconds: float) -> float:
    env, rng = gym.make("gin_env:GinRummy-v0", opponent="simple"), np.random.default_rng(0)
    info, spent, steps = env.reset(seed=0)[1], 0.0, 0
    while spent < seconds:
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


def vector(seconds: float, observation: str, tables: int = 1024, threads: int = 1) -> float:
    """The step after an ending only resets its table, so its time counts but it is not a step."""
    envs = gym.make_vec("gin_env:GinRummy-v0", tables, opponent="simple", observation=observation, threads=threads)
    info, ended, rng = envs.reset(seed=0)[1], np.zeros(tables, np.bool_), np.random.default_rng(0)
    spent, steps, calls = 0.0, 0, 0
    while spent < seconds:
        actions, real = random_actions(info["action_mask"], rng), int((~ended).sum())
        start = time.perf_counter()
        _, _, ended, _, info = envs.step(actions)
        if (calls := calls + 1) > 5:  # The first calls fault in fresh memory.
            spent, steps = spent + time.perf_counter() - start, steps + real
    return steps / spent


def two_seats(seconds: float, tables: int = 1024) -> float | None:
    """Both seats' decisions."""
    if not hasattr(gin_env, "TwoSeatEnv"):
        return None
    envs, rng = gin_env.TwoSeatEnv(tables, observation="planes"), np.random.default_rng(0)
    step, spent, steps, calls = envs.reset(seed=0), 0.0, 0, 0
    while spent < seconds:
        actions = random_actions(step.action_mask, rng)
        start = time.perf_counter()
        step = envs.step(actions)
        if (calls := calls + 1) > 5:
            spent, steps = spent + time.perf_counter() - start, steps + tables
    return steps / spent


def arena(name: str, matches: int, threads: int = 1) -> float:
    """Deals against `simple`."""
    player, start = agents.load(name, "eaai"), time.perf_counter()
    deals = agents.evaluate(player, "simple", "eaai", matches, threads=threads)["deals"]
    return deals / (time.perf_counter() - start)


def moves(seconds: float, name: str) -> float:
    """A player asked for one move at a time, against itself. Only `act` is timed."""
    player, match, spent, made = agents.load(name, "eaai"), gin_env.Match("eaai", seed=0), 0.0, 0
    while spent < seconds:
        if match.to_move is None:
            match = gin_env.Match("eaai", seed=made)
        else:
            view, start = match.view(match.to_move), time.perf_counter()
            move = player.act(view)
            spent, made = spent + time.perf_counter() - start, made + 1
            match.play(move)
    return made / spent


def training(steps: int, name: str, **changes: Any) -> float:
    """A config's speed from its first checkpoint to its second, `steps` later."""
    from agents.training import load_config, train

    short = {"steps": 2 * steps, "checkpoint_every": steps, "selection_matches": 2, "final_matches": 2}
    config = load_config(CHECKOUT / "configs" / f"{name}.toml").changed(short | changes)
    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, quiet=True)
        return float(list(csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines()))[-1]["steps_per_second"])


def self_play(steps: int) -> float:
    """Steps learned from, with a network of `pretrained`'s size. The first release learns at one seat only."""
    from agents.training import Config

    both_seats = any(field.name == "algorithm" for field in dataclasses.fields(Config))
    against: dict[str, Any] = {"opponent": "self"} if both_seats else {"self_play": 1, "league_size": 1}
    network = {"observation": "features-v4", "widths": [96, 48], "critic_widths": [192, 64]}
    return training(steps, "five_deals", rules="eaai", judges=["simple"], **network, **against)
