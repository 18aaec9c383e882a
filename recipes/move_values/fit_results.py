"""Fit the network behind `move_values(view, goal="match")`, which says how a deal may end after each move.

It learns from the first move of each playout in a folder from `fit play`, and adds any files that are missing there.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from agents.models.layers import stack
from agents.review.network import Network, read_network
from agents.review.results import BIN_STARTS
from gin_env.compiled.jit import Array
from recipes.arguments import output_file
from recipes.move_values.fit import FILES, Playouts, ensure_played, settings_of, unscaled

BATCH = 512


def first_moves(path: Path, others: float) -> tuple[Array, Array, Array]:
    """For each playout in a file: its first move's inputs and value, the bin of its result, and its weight."""
    playouts = Playouts(**np.load(path))
    inputs = playouts.inputs[playouts.lengths.cumsum() - playouts.lengths].astype(np.float32)
    bins = np.digitize(playouts.results, BIN_STARTS) - 1
    weights = np.where(playouts.strong, 1, others).repeat(playouts.playouts).astype(np.float32)
    return np.hstack([inputs, read_network()(inputs)]), bins, weights


def fit(inputs: Array, bins: Array, weights: Array, args: argparse.Namespace) -> list[tuple[Array, Array]]:
    torch.manual_seed(args.seed)
    rows, targets, weighting = map(torch.from_numpy, (inputs, bins, weights))
    centre, spread = rows.mean(0), rows.std(0).clamp(min=0.1)
    network = stack((rows.shape[1], *args.widths, len(BIN_STARTS)), torch.nn.SiLU)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=args.weight_decay)

    batches = torch.cat([torch.randperm(len(rows)) for _ in range(args.epochs)]).split(BATCH)
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = args.learning_rate * min((step + 1) / 100, 1 - step / len(batches))
        logits = network((rows[batch] - centre) / spread)
        losses = torch.nn.functional.cross_entropy(logits, targets[batch], reduction="none")
        optimizer.zero_grad()
        (losses * weighting[batch]).mean().backward()
        optimizer.step()
    return unscaled(network, centre, spread)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of playouts")
    parser.add_argument("--out", type=output_file, default=Path("deal-results.safetensors"))
    parser.add_argument("--files", type=int, default=FILES, help="of playouts")
    parser.add_argument("--widths", type=int, nargs="+", default=[64, 48])
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--others", type=float, default=0.15, help="the weight of other opponents than the agent")
    parser.add_argument("--learning-rate", type=float, default=5e-3)
    parser.add_argument("--weight-decay", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    by_file = (first_moves(ensure_played(args.folder, number), args.others) for number in range(args.files))
    inputs, bins, weights = map(np.concatenate, zip(*by_file, strict=True))
    Network(fit(inputs, bins, weights, args), settings_of(args) | {"playouts": len(bins)}).save(args.out)
    print(f"{len(bins):,} playouts, {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
