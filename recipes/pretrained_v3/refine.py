"""Refine a result of `train`: measure new pairs with its weights fixed, and then fit it to them.

Run the same command again to resume.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from agents.models.card_net import CardNet
from agents.models.checkpoints import read_checkpoint
from agents.training.allocator import keep_freed_memory
from agents.training.devices import denormals_flushed
from gin_env.rules import PRESETS, Rules
from recipes.house_rules import training_rules
from recipes.pretrained_v3.learner import ActorFit, Critic, settling
from recipes.pretrained_v3.lines import Pairs
from recipes.pretrained_v3.replay import Replay, gaps, rows_of
from recipes.pretrained_v3.run_folder import actor_in, resume, save_progress, save_result
from recipes.pretrained_v3.train import batches

_EPOCHS = 3
_MEASURED_SHARE = 0.5
"""The share of the measured gain in a target. The rest is the actor's own gap, which stands for all earlier pairs."""


def measure(actor: CardNet, critic: Critic, pairs: Pairs, replay: Replay) -> None:
    """Keep these pairs with their targets. Only the critic learns."""
    rows, gains = rows_of(actor, pairs.decisions), critic.fit(pairs.turns)
    replay.add(rows, torch.lerp(gaps(actor, *rows).detach(), gains, _MEASURED_SHARE))


def _played(actor: CardNet, eaai_share: float, tables: int, seed: int) -> Iterator[Pairs]:
    def draw_rules(rng: np.random.Generator) -> Rules:
        return PRESETS["eaai"] if rng.random() < eaai_share else training_rules(rng)

    return batches(actor, [], tables, np.random.default_rng(seed), draw_rules)


def refine(
    first: Path,
    folder: Path,
    pairs: int,
    seed: int,
    eaai_share: float = 0,
    tables: int = 512,
    save_every: int = 1_000_000,
    critic_steps: int = 1500,
) -> None:
    """Keep each `save_every` pairs in `folder`, and the result there as `pretrained-v3`."""
    actor, critic, measured = actor_in(read_checkpoint(first)), Critic(), Replay(pairs)
    resume(folder, critic, measured)
    torch.manual_seed(seed)
    played = _played(actor, eaai_share, tables, seed + len(measured))

    for _ in range(0 if len(measured) else critic_steps):  # A new critic's gains would teach the actor nothing.
        critic.fit(next(played).turns)
    while (start := len(measured)) < pairs:
        while len(measured) < min(start + save_every, pairs):
            measure(actor, critic, next(played), measured)
        save_progress(folder, actor, critic, measured, start)
        print(f"{len(measured):,} pairs", flush=True)
    fit = ActorFit(actor)
    for batch, rate in settling(measured, _EPOCHS):
        fit.step(batch, rate)
    save_result(folder, actor, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=Path, help="the weights to refine")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the pairs and the result")
    parser.add_argument("--pairs", type=int, default=24_000_000, help="each million takes 0.4 GB of memory and of disk")
    parser.add_argument("--seed", type=int, required=True, help="a new one for each round")
    parser.add_argument("--eaai-share", type=float, default=0, help="of the sets of rules, on top of the usual share")
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with denormals_flushed():
        refine(args.first, args.out, args.pairs, args.seed, args.eaai_share)


if __name__ == "__main__":
    main()
