"""The network kernels beside the same networks in Torch, on one thread and by processor time."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import agents
from agents.models.card_net import CardNet
from agents.players.learned import Learned
from agents.training import Config
from gin_env.compiled.jit import Array

POSITIONS, TURNS, REPEATS = 2048, 9, 5
Work = Callable[[], object]


def positions(observation: str) -> tuple[Array, Array]:
    """Observations and masks from all stages of a deal that `pretrained` plays against `heuristic`."""
    player: Any = agents.load("pretrained")
    envs, shown = (
        gym.make_vec("gin_env:GinRummy-v0", POSITIONS, opponent="heuristic", observation=each)
        for each in (player.observation, observation)
    )
    played, info = envs.reset(seed=0)
    shown.reset(seed=0)
    for _ in range(40):
        actions = player.act_batch(played, info["action_mask"].astype(np.bool_))
        played, _, _, _, info = envs.step(actions)
        seen, _, ended, _, _ = shown.step(actions)
    return seen[~ended], info["action_mask"][~ended].astype(np.bool_)


def playing(name: str) -> tuple[Work, Work, int]:
    """A shipped agent's moves in the kernel and in Torch, and their number."""
    player: Any = agents.load(name)
    in_torch = Learned(player.current_network(), name)
    batch = positions(player.observation)
    return functools.partial(player.act_batch, *batch), functools.partial(in_torch.act_batch, *batch), len(batch[0])


def learning() -> tuple[Work, Work, int]:
    """Likewise, a minibatch's forward and backward pass through the default network, with new weights."""
    config = Config()
    torch.manual_seed(0)
    network = CardNet(config.observation, config.widths)
    observations, masks = (torch.from_numpy(each[: config.batch]) for each in positions(config.observation))

    def both_passes(kernel_threads: int) -> None:
        network.kernel_threads = kernel_threads
        network.zero_grad()
        network.forward_pass(observations, masks, for_critic=True).choices.entropy().sum().backward()

    return functools.partial(both_passes, 1), functools.partial(both_passes, 0), len(masks)


def seconds(work: Work) -> float:
    start = time.process_time()
    for _ in range(REPEATS):
        work()
    return (time.process_time() - start) / REPEATS


def main() -> None:
    torch.set_num_threads(1)
    rows = {
        "`pretrained`": playing("pretrained"),
        "`pretrained-v2`": playing("pretrained-v2"),
        "The default network, forward and backward": learning(),
    }
    print("| Microseconds a position | Kernel | Torch | Ratio |\n|---|--:|--:|--:|")
    for label, (in_kernel, in_torch, size) in rows.items():
        turns = [(seconds(in_kernel), seconds(in_torch)) for _ in range(TURNS + 1)][1:]  # The first may compile.
        ours, theirs = (1e6 * statistics.median(each) / size for each in zip(*turns, strict=True))
        ratios = [other / own for own, other in turns]
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"| {label} | {ours:.1f} | {theirs:.1f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
