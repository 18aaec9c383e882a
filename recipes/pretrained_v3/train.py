"""Train `pretrained-v3`. Run the same command again to resume."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from agents.models.card_net import CardNet
from agents.models.checkpoints import read_checkpoint
from agents.models.running import denormals_flushed
from agents.models.stored import StoredActor
from agents.training.allocator import keep_freed_memory
from agents.training.kept_weights import fingerprint
from gin_env.rules import PRESETS, Rules
from recipes.house_rules import training_rules
from recipes.pretrained_v3 import run_folder
from recipes.pretrained_v3.learner import Critic, PairedLearner
from recipes.pretrained_v3.lines import RENEW_EVERY, Lines, Pairs
from recipes.pretrained_v3.matches import Decisions, ForkingMatches, Reach, Turn
from recipes.pretrained_v3.networks import compiled, teacher
from recipes.pretrained_v3.opponents import opponents, snapshot
from recipes.pretrained_v3.replay import Replay, gaps, rows_of

DEPTH = 3
_RULES_AT_ONCE, _RULES_IN_A_BATCH = 16, 4
_TURNS_UNDER_RULES = 4 * RENEW_EVERY - 1
"""A set of rules gives way just before its winning chances would be calculated again."""
_TAUGHT_REACH = Reach(16, 16)
_TAUGHT_SHARES = {"eaai": 0.36, "five_deals": 0.2, "oklahoma": 0.2, "classic": 0.12, "standard": 0.12}


def lessons(pairs: int, tables: int, rng: np.random.Generator) -> Replay:
    """Close decisions of `pretrained-v2` under its presets, with its own gaps as the targets."""
    replay = Replay(pairs)
    for preset, share in _TAUGHT_SHARES.items():
        network, rules, goal = teacher(preset), PRESETS[preset], min(len(replay) + share * pairs, pairs)
        pool = opponents(rules, [snapshot(network)], rng)
        matches, actor = ForkingMatches(rules, tables, pool, int(rng.integers(2**62))), compiled(network)
        while len(replay) < goal:
            rows = rows_of(network, matches.forking_turn(actor, _TAUGHT_REACH)[1].decisions)
            replay.add(rows, gaps(network, *rows).detach())
    return replay


def batches(
    actor: CardNet,
    copies: list[StoredActor],
    tables: int,
    rng: np.random.Generator,
    draw_rules: Callable[[np.random.Generator], Rules] = training_rules,
    depth: int = DEPTH,
) -> Iterator[Pairs]:
    """The pairs of the actor as it is at each call. Several sets of rules are in play, and each gives way in time."""

    def new_lines() -> Lines:
        rules = draw_rules(rng)
        pool = opponents(rules, [*copies, snapshot(actor)], rng)
        return Lines(rules, tables, pool, int(rng.integers(2**62)), depth)

    playing = [new_lines() for _ in range(_RULES_AT_ONCE)]
    while True:
        in_kernel, parts = compiled(actor), []
        for place in rng.choice(len(playing), _RULES_IN_A_BATCH, replace=False):
            parts.append(playing[place].play(in_kernel))
            if playing[place].turns == _TURNS_UNDER_RULES:
                playing[place] = new_lines()
        decisions, turns = (zip(*each, strict=True) for each in zip(*parts, strict=True))
        yield Pairs(Decisions(*map(np.concatenate, decisions)), Turn(*(np.concatenate(each, 2) for each in turns)))


def train(
    folder: Path,
    pairs: int,
    first: Path | None = None,
    taught: int = 400_000,
    tables: int = 512,
    save_every: int = 500_000,
) -> None:
    """Keep a checkpoint in `folder` after each `save_every` pairs, and the result there as `pretrained-v3`."""
    actor = run_folder.actor_in(read_checkpoint(first)) if first else teacher("eaai")
    settings = {"command": "train", "--first": fingerprint(str(first.resolve())) if first else None}
    if files := run_folder.checkpoints(folder):
        run_folder.require_settings(read_checkpoint(files[-1]), settings)
        if pairs < (done := run_folder.pairs_up_to(files[-1])):
            raise ValueError(f"{folder} already holds {done:,} pairs, which is more than {pairs:,}")
    result = folder / "pretrained-v3.safetensors"
    if result.exists() and read_checkpoint(result).about["pairs"] == pairs:
        print(f"{result} is finished")
        return

    critic, measured = Critic(), Replay(pairs)
    saved_actors = run_folder.resume(folder, critic, measured)
    if saved_actors:
        actor = saved_actors[-1]
    copies = [snapshot(each) for each in saved_actors]
    rng, began = np.random.default_rng(len(measured)), time.process_time()
    torch.manual_seed(len(measured))
    learner = PairedLearner(actor, critic, lessons(taught, tables, rng), measured)
    played = batches(actor, copies, tables, rng)

    for _ in range(0 if copies else taught // tables):  # A new critic's gains would teach the actor nothing.
        critic.fit(next(played).turns)
    while (start := len(measured)) < pairs:
        while len(measured) < min(start + save_every, pairs):
            learner.learn(next(played))
        run_folder.save_progress(folder, actor, critic, measured.since(start), len(measured), settings)
        copies.append(snapshot(actor))
        print(f"{len(measured):,} pairs after {time.process_time() - began:.0f} s", flush=True)
    learner.settle()
    run_folder.save_result(result, actor, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/pretrained-v3"), help="the folder for the checkpoints")
    parser.add_argument("--pairs", type=int, default=28_000_000, help="how many pairs of moves to learn from")
    parser.add_argument("--first", type=Path, help="an earlier run's result, to start from in place of pretrained-v2")
    args = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with denormals_flushed():
        train(args.out, args.pairs, args.first)


if __name__ == "__main__":
    main()
