"""Refine a result of `train`: measure new pairs with its weights fixed, and then fit it to them.

Several processes can measure at once, each with its own seed and folder. Run `measure` again to resume.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.models.card_net import CardNet
from agents.models.checkpoints import read_checkpoint
from agents.models.running import denormals_flushed
from agents.training.allocator import keep_freed_memory
from gin_env.rules import PRESETS, Rules
from recipes.arguments import output_file
from recipes.house_rules import NAMED_SHARE, training_rules, unusual_rules
from recipes.pretrained_v3 import run_folder
from recipes.pretrained_v3.knocks import Knocks
from recipes.pretrained_v3.learner import (
    KNOCK_WEIGHT,
    LAMBDA,
    LOGITS_PER_MATCH,
    SETTLING_RATE,
    ActorFit,
    Critic,
    settling,
)
from recipes.pretrained_v3.matches import knock_or_not
from recipes.pretrained_v3.networks import compiled
from recipes.pretrained_v3.opponents import opponents, snapshot
from recipes.pretrained_v3.replay import Replay, Rows, gaps, rows_of
from recipes.pretrained_v3.train import DEPTH, batches

_FILES_AT_ONCE = 8
"""All the pairs need not fit in memory, so they are shuffled within random groups of files."""
_HELD_IN_A_BATCH = 3072
"""How many pairs from `hold` join each minibatch."""
_HAND_SIZES = (7, 8, 9, 10)


class Kind(NamedTuple):
    """How pairs are measured, and how the actor is fitted to them."""

    rate: float
    epochs: int
    depth: int | None = None
    """The turns in a line. With none, knocks are measured to the end of their deal, and no other move is."""
    lam: float = 1
    measured_shares: tuple[float, float] = (1, 1)
    """The measured gain's share in a target: first for decisions whether to knock, and then for all others.

    The rest is the actor's own gap, which stands for all earlier pairs."""
    knock_weight: float = KNOCK_WEIGHT


KINDS = {
    "short": Kind(SETTLING_RATE, epochs=3, depth=DEPTH, lam=LAMBDA, measured_shares=(0.5, 0.5)),
    "long": Kind(8e-4, epochs=1, depth=8),
    "blended": Kind(2e-3, epochs=2, depth=8, measured_shares=(0.3, 0.6)),
    "knocks": Kind(5e-3, epochs=4, measured_shares=(1, 0), knock_weight=0.002),
}
"""Short lines have less noise, but share the critic's errors. Most long ones reach the end of their deal."""


class Mix(NamedTuple):
    """The shares of some kinds of rules. Each is a share of what those before it leave, and the rest are random."""

    unusual: float = 0
    eaai: float = 0
    named: float = NAMED_SHARE
    hand_sizes: Sequence[int] = _HAND_SIZES
    """Rules with any other are drawn again."""

    def draw(self, rng: np.random.Generator) -> Rules:
        for _ in range(10_000):
            if (rules := self._draw_any(rng)).hand_size in self.hand_sizes:
                return rules
        raise ValueError("these shares leave next to no rules with such hand sizes")

    def _draw_any(self, rng: np.random.Generator) -> Rules:
        if rng.random() < self.unusual:
            return unusual_rules(rng)
        return PRESETS["eaai"] if rng.random() < self.eaai else training_rules(rng, self.named)


def _knock_pairs(actor: CardNet, tables: int, rng: np.random.Generator, mix: Mix) -> Iterator[tuple[Rows, Tensor]]:
    """Other decisions come too, with no gain measured, so that a fit can leave them as they are."""
    in_kernel, copy = compiled(actor), snapshot(actor)
    while True:
        rules = mix.draw(rng)
        matches = Knocks(rules, tables, opponents(rules, [copy], rng), int(rng.integers(2**62)))
        decisions, gains = matches.play(in_kernel)
        yield rows_of(actor, decisions), torch.from_numpy(gains * LOGITS_PER_MATCH)
        others = matches.other_decisions(in_kernel)
        yield rows_of(actor, others), torch.zeros(len(others.moves))


def measure(
    first: Path,
    folder: Path,
    kind_name: str,
    pairs: int,
    seed: int,
    mix: Mix,
    tables: int = 512,
    save_every: int = 1_000_000,
    critic_steps: int = 1500,
) -> None:
    """Fill `folder` with so many pairs of the weights `first`, in files of `save_every`."""
    kind = KINDS[kind_name]
    actor, critic = run_folder.actor_in(read_checkpoint(first)), Critic()
    shares = [mix.unusual, mix.eaai, mix.named]
    settings = {"command": "measure", "seed": seed, "mix of rules": [shares, sorted(mix.hand_sizes)]}
    done = 0
    if files := run_folder.checkpoints(folder):
        last = read_checkpoint(files[-1])
        run_folder.require_settings(last, settings)
        if not all(map(torch.equal, actor.parameters(), run_folder.actor_in(last).parameters())):
            raise ValueError(f"the pairs in {folder} were measured with other weights")
        if (stored := run_folder.kind_in(last)) != kind_name:
            raise ValueError(f"the pairs in {folder} are of the kind {stored}, not {kind_name}")
        run_folder.restore_critic(critic, last)
        done = run_folder.pairs_up_to(files[-1])
    torch.manual_seed(seed)
    rng = np.random.default_rng([seed, done])

    if kind.depth is None:
        found = _knock_pairs(actor, tables, rng, mix)
    else:
        played = batches(actor, [], tables, rng, mix.draw, kind.depth)
        for _ in range(0 if done else critic_steps):  # A new critic's gains would teach the actor nothing.
            critic.fit(next(played).turns)
        found = ((rows_of(actor, decisions), critic.fit(turns, kind.lam)) for decisions, turns in played)
    while (size := min(save_every, pairs - done)) > 0:
        measured = Replay(size)
        while len(measured) < size:
            measured.add(*next(found))
        done += size
        run_folder.save_progress(folder, actor, critic, measured.since(0), done, settings, kind_name)
        print(f"{done:,} pairs", flush=True)


def _groups(files: Sequence[Path], epochs: int) -> Iterator[Replay]:
    for _ in range(epochs):
        for group in torch.randperm(len(files)).tensor_split(-(-len(files) // _FILES_AT_ONCE)):
            yield run_folder.pairs_in([files[place] for place in group.tolist()])


@torch.no_grad()
def with_targets(actor: CardNet, batch: list[Tensor], measured_shares: tuple[float, float]) -> list[Tensor]:
    """These pairs, each with a target that is a weighted mean of its measured gain and the actor's gap."""
    if measured_shares == (1, 1):
        return batch
    table, cards, knocks, gains = batch
    shares = torch.where(knock_or_not(knocks), *measured_shares).float()
    return [table, cards, knocks, torch.lerp(gaps(actor, table, cards, knocks), gains, shares)]


def _files_in(folder: Path) -> list[Path]:
    if not (files := run_folder.checkpoints(folder)):
        raise ValueError(f"{folder} holds no pairs")
    return files


def fit(first: Path, folders: Sequence[Path], out: Path, hold: Path | None = None) -> None:
    """Fit the weights `first` to all the pairs in these folders, and write the result to `out`.

    The pairs in the folder `hold` keep the gaps that `first` gives them.
    """
    files, pairs, kinds = [], 0, set()
    for own in map(_files_in, folders):
        files += own
        pairs += run_folder.pairs_up_to(own[-1])
        kinds.add(run_folder.kind_in(read_checkpoint(own[-1])))
    if len(kinds) > 1:
        raise ValueError(f"these folders mix pairs of the kinds {' and '.join(sorted(kinds))}")
    kind = KINDS[kinds.pop()]
    before, actor = (run_folder.actor_in(read_checkpoint(first)) for _ in range(2))
    held = None if hold is None else run_folder.pairs_in(_files_in(hold))
    torch.manual_seed(0)
    steps = ActorFit(actor, kind.knock_weight)
    for batch, rate in settling(_groups(files, kind.epochs), pairs * kind.epochs, kind.rate):
        parts = [with_targets(before, batch, kind.measured_shares)]
        if held is not None:
            parts.append(with_targets(before, held.sample(_HELD_IN_A_BATCH), measured_shares=(0, 0)))
        steps.step([torch.cat(column) for column in zip(*parts, strict=True)], rate)
    run_folder.save_result(out, actor, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    measuring, fitting = commands.add_parser("measure"), commands.add_parser("fit")
    measuring.add_argument("kind", choices=KINDS, help="the kind of pairs")
    for each in (measuring, fitting):
        each.add_argument("first", type=Path, help="the weights to refine")
    measuring.add_argument("--out", type=Path, required=True, help="the folder for the pairs")
    measuring.add_argument("--pairs", type=int, default=24_000_000, help="each million takes 0.4 GB of disk")
    measuring.add_argument("--seed", type=int, required=True, help="a new one for each folder")
    measuring.add_argument("--unusual-share", type=float, default=0, help="of the rules, from unusual_rules")
    measuring.add_argument("--eaai-share", type=float, default=0, help="of the other rules, on top of the usual share")
    measuring.add_argument("--named-share", type=float, default=NAMED_SHARE, help="of the rest, the named rules")
    measuring.add_argument("--hand-sizes", type=int, nargs="+", choices=_HAND_SIZES, default=_HAND_SIZES)
    fitting.add_argument("folders", type=Path, nargs="+", help="from measure")
    fitting.add_argument("--out", type=output_file, required=True, help="the file for the result")
    fitting.add_argument("--hold", type=Path, help="a folder of pairs whose gaps are to stay as they are")
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with denormals_flushed():
        if args.command == "measure":
            mix = Mix(args.unusual_share, args.eaai_share, args.named_share, args.hand_sizes)
            measure(args.first, args.out, args.kind, args.pairs, args.seed, mix)
        else:
            fit(args.first, args.folders, args.out, args.hold)


if __name__ == "__main__":
    main()
