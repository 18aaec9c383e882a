"""Refine a result of `train`: measure new pairs with its weights fixed, and then fit it to them.

Several processes can measure at once, each with its own seed and folder. Run `measure` again to resume.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from agents.models.card_net import CardNet
from agents.models.checkpoints import Checkpoint, read_checkpoint
from agents.training.allocator import keep_freed_memory
from agents.training.devices import denormals_flushed
from gin_env.rules import PRESETS, Rules
from recipes.house_rules import training_rules
from recipes.pretrained_v3 import run_folder
from recipes.pretrained_v3.learner import ActorFit, Critic, settling
from recipes.pretrained_v3.lines import Pairs
from recipes.pretrained_v3.replay import Replay, gaps, rows_of
from recipes.pretrained_v3.train import batches

_MEASURED_SHARE = 0.5
"""The share of the measured gain in a target. The rest is the actor's own gap, which stands for all earlier pairs."""
_FILES_AT_ONCE = 8
"""All the pairs need not fit in memory, so they are shuffled within random groups of files."""


def keep(actor: CardNet, critic: Critic, pairs: Pairs, replay: Replay) -> None:
    """Keep these pairs with their targets. Only the critic learns."""
    rows, gains = rows_of(actor, pairs.decisions), critic.fit(pairs.turns)
    replay.add(rows, torch.lerp(gaps(actor, *rows).detach(), gains, _MEASURED_SHARE))


def measure(
    first: Path,
    folder: Path,
    pairs: int,
    seed: int,
    eaai_share: float = 0,
    tables: int = 512,
    save_every: int = 1_000_000,
    critic_steps: int = 1500,
) -> None:
    """Fill `folder` with so many pairs of the weights `first`, in files of `save_every`."""

    def draw_rules(rng: np.random.Generator) -> Rules:
        return PRESETS["eaai"] if rng.random() < eaai_share else training_rules(rng)

    actor, critic = run_folder.actor_in(read_checkpoint(first)), Critic()
    done = 0
    if files := run_folder.checkpoints(folder):
        run_folder.restore_critic(critic, _read_measured(files[-1], actor))
        done = run_folder.pairs_up_to(files[-1])
    torch.manual_seed(seed)
    played = batches(actor, [], tables, np.random.default_rng([seed, done]), draw_rules)

    for _ in range(0 if done else critic_steps):  # A new critic's gains would teach the actor nothing.
        critic.fit(next(played).turns)
    while (size := min(save_every, pairs - done)) > 0:
        measured = Replay(size)
        while len(measured) < size:
            keep(actor, critic, next(played), measured)
        done += size
        run_folder.save_progress(folder, actor, critic, measured.since(0), done)
        print(f"{done:,} pairs", flush=True)


def _read_measured(file: Path, actor: CardNet) -> Checkpoint:
    """The checkpoint in `file`, which is refused unless its pairs were measured with this actor."""
    checkpoint = read_checkpoint(file)
    theirs = run_folder.actor_in(checkpoint)
    if not all(map(torch.equal, actor.parameters(), theirs.parameters())):
        raise ValueError(f"the pairs in {file.parent} were measured with other weights")
    return checkpoint


def _groups(files: Sequence[Path], epochs: int) -> Iterator[Replay]:
    for _ in range(epochs):
        for group in torch.randperm(len(files)).tensor_split(-(-len(files) // _FILES_AT_ONCE)):
            yield run_folder.pairs_in([files[place] for place in group.tolist()])


def fit(first: Path, folders: Sequence[Path], out: Path, epochs: int = 3) -> None:
    """Fit the weights `first` to all the pairs that were measured with them, and write the result to `out`."""
    actor = run_folder.actor_in(read_checkpoint(first))
    files, pairs = [], 0
    for folder in folders:
        if not (own := run_folder.checkpoints(folder)):
            raise ValueError(f"{folder} holds no pairs")
        _read_measured(own[-1], actor)
        files += own
        pairs += run_folder.pairs_up_to(own[-1])
    torch.manual_seed(0)
    steps = ActorFit(actor)
    for batch, rate in settling(_groups(files, epochs), pairs * epochs):
        steps.step(batch, rate)
    run_folder.save_result(out, actor, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    measuring, fitting = commands.add_parser("measure"), commands.add_parser("fit")
    for each in (measuring, fitting):
        each.add_argument("first", type=Path, help="the weights to refine")
    measuring.add_argument("--out", type=Path, required=True, help="the folder for the pairs")
    measuring.add_argument("--pairs", type=int, default=24_000_000, help="each million takes 0.4 GB of disk")
    measuring.add_argument("--seed", type=int, required=True, help="a new one for each folder")
    measuring.add_argument("--eaai-share", type=float, default=0, help="of the rules, on top of the usual share")
    fitting.add_argument("folders", type=Path, nargs="+", help="from measure")
    fitting.add_argument("--out", type=Path, required=True, help="the file for the result")
    fitting.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with denormals_flushed():
        if args.command == "measure":
            measure(args.first, args.out, args.pairs, args.seed, args.eaai_share)
        else:
            fit(args.first, args.folders, args.out, args.epochs)


if __name__ == "__main__":
    main()
