"""Fit the network behind `agents.move_values` to paired playouts of `pretrained-v3`. recipes/README.md has the method.

`play` adds files of playouts to a folder, skipping those that are there. `fit` holds some of them out, fits the rest,
and prints how well the differences between moves are predicted on those held out.
"""

import argparse
import io
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.models.layers import stack
from agents.review.inputs import BONUSES, INPUTS, Positions
from agents.review.matches import KINDS
from agents.review.network import Network
from agents.review.results import MOST_BONUS
from agents.training.allocator import keep_freed_memory
from agents.training.soap import Soap
from gin_env.compiled.jit import Array
from gin_env.engine.state import THROW, join_tables, take_tables
from gin_env.files import write_atomically
from gin_env.moves import KNOCK
from gin_env.rules import Rules
from recipes.arguments import output_file
from recipes.house_rules import pick, training_rules
from recipes.move_values.playouts import AGENT, choice_kinds, faces, play_out, sample_positions

KNOCKS_EVERY = 4
"""One file in so many holds only chances to knock against the agent, which are rare, noisy and quick to play out."""
LARGE_BONUSES_EVERY = 5
"""One file in so many has bonuses of over 50, which `training_rules` never gives."""
FILES = 350
"""The number of files of playouts behind the shipped networks."""
RULES_IN_A_FILE = 10
_NAMED_SHARE = 0.2
"""The named rules' share. It is small, since values with small hands and small bonuses need many random rules."""
FITTING = 1
"""Starts every seed here, so that no check can meet these deals."""
BATCH = 256
"""Positions in a step."""
POINTS = 20.0
"""What an output of 1 is worth, while fitting."""


class Recipe(NamedTuple):
    """For one set of rules: its deals, the shares of each kind of choice that are kept, and the discards tried."""

    deals: int
    shares: tuple[float, float, float]
    discards: int


GENERAL, KNOCKS = Recipe(60, (0.25, 0.25, 0.5), 4), Recipe(300, (0, 0, 1), 2)


class Playouts(NamedTuple):
    """Each position has some playouts, and each playout some rows: its first move, then its seat's later discards."""

    kinds: Array
    strong: Array
    playouts: Array
    """By position: the kind of choice, whether the opponent had been the agent, and the number of playouts."""
    lengths: Array
    results: Array
    """By playout: its rows, and its net points before any doubling."""
    inputs: Array


def moves_to_try(positions: Positions, discards: int, rng: np.random.Generator) -> Array:
    """Both draws; every way out, which costs no playing; the favourite discard, and others that lean towards it."""
    legal = positions.masks[:, :KNOCK]
    behind = np.full(legal.shape, np.inf)
    behind[legal] = positions.behind(*np.nonzero(legal))
    ranks = np.argsort(np.argsort(behind + 1e-3 * rng.random(legal.shape), 1), 1)
    keys = np.where(legal, ranks * rng.random(legal.shape), np.inf)
    tried = positions.masks.copy()
    tried[:, :KNOCK] &= keys <= np.sort(keys, 1)[:, discards - 1, None]
    return tried


def with_large_bonuses(rules: Rules, rng: np.random.Generator) -> Rules:
    """The rules with one or more of a deal's bonuses raised, up to the most that the values cover."""
    raised = rng.choice(BONUSES, pick(rng, (1, 2, 3)), p=(0.5, 0.3, 0.2)).tolist()
    return rules.changed({name: pick(rng, (60, 75, MOST_BONUS, MOST_BONUS)) for name in raised})


def play(number: int) -> Playouts:
    rng = np.random.default_rng([FITTING, number])
    recipe = KNOCKS if number % KNOCKS_EVERY == KNOCKS_EVERY - 1 else GENERAL
    drawn = [training_rules(rng, _NAMED_SHARE) for _ in range(RULES_IN_A_FILE)]
    if number % LARGE_BONUSES_EVERY == LARGE_BONUSES_EVERY - 1:
        drawn = [with_large_bonuses(rules, rng) for rules in drawn]
    found = join_tables(sample_positions(rules, recipe.deals, recipe.shares, rng) for rules in drawn)
    if recipe is KNOCKS:
        found = take_tables(found, np.flatnonzero(faces(found, AGENT)))
    start = Positions(found, np.arange(len(found)))
    tried = moves_to_try(start, recipe.discards, rng)
    places, actions = np.nonzero(tried)
    tables = take_tables(found, places)
    board, movers = tables["board"], tables["board"]["to_move"].copy()
    owners, inputs = [np.arange(len(tables))], [start.inputs(places, actions)]

    def note_discards(rows: Array, positions: Positions) -> None:
        own = np.flatnonzero((board["to_move"][rows] == movers[rows]) & (board["phase"][rows] == THROW))
        owners.append(rows[own])
        inputs.append(positions.inputs(own, positions.preferred[own]))

    results = play_out(tables, actions, True, note_discards) / board["multiplier"]
    owner = np.concatenate(owners)
    in_order = np.concatenate(inputs, dtype=np.float16)[np.argsort(owner, kind="stable")]
    by_position = choice_kinds(start.masks), faces(found, AGENT), tried.sum(1)
    return Playouts(*by_position, np.bincount(owner), results.astype(np.float32), in_order)


def ensure_played(folder: Path, number: int) -> Path:
    """The file of playouts with this number, which is made if it is missing."""
    path = folder / f"{number:04}.npz"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        playouts, data = play(number), io.BytesIO()
        np.savez(data, **playouts._asdict())
        write_atomically(path, data.getvalue())
        print(f"{path}: {len(playouts.results):,} playouts; {time.process_time():.0f} s so far", flush=True)
    return path


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges with these starts and lengths, end to end."""
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


class Files:
    """The playouts of some files, by position."""

    def __init__(self, paths: list[Path]) -> None:
        self.all = Playouts(*(np.concatenate([np.load(path)[name] for path in paths]) for name in Playouts._fields))
        self.size = len(self.all.kinds)
        self._first_playout, self._first_row = (each.cumsum() - each for each in (self.all.playouts, self.all.lengths))

    def pick(self, positions: Array) -> Playouts:
        kinds, strong, playouts, lengths, results, inputs = self.all
        chosen = spans(self._first_playout[positions], playouts[positions])
        rows = spans(self._first_row[chosen], lengths[chosen])
        by_position = kinds[positions], strong[positions], playouts[positions]
        return Playouts(*by_position, lengths[chosen], results[chosen], inputs[rows])


def lambda_returns(values: Array, batch: Playouts, trace: float) -> Array:
    """A row's target is `trace` of the next row's target and the rest of that row's value, or else the result."""
    ends, targets = batch.lengths.cumsum() - 1, np.empty_like(values)
    targets[ends] = batch.results
    for back in range(1, batch.lengths.max()):
        rows = ends[batch.lengths > back] - back
        targets[rows] = trace * targets[rows + 1] + (1 - trace) * values[rows + 1]
    return targets


def centred(by_playout: torch.Tensor, batch: Playouts) -> torch.Tensor:
    """Less the mean of the position's playouts, which takes out the luck that they share."""
    counts = torch.from_numpy(batch.playouts)
    means = torch.zeros(len(counts)).index_add(0, torch.repeat_interleave(counts), by_playout) / counts
    return by_playout - means.repeat_interleave(counts)


def fit(files: Files, args: argparse.Namespace) -> Network:
    torch.manual_seed(args.seed)
    rng, network = np.random.default_rng(args.seed), stack((INPUTS, *args.widths, 1), torch.nn.SiLU)
    sample = torch.from_numpy(files.pick(rng.integers(files.size, size=10_000)).inputs).float()
    centre, spread = sample.mean(0), sample.std(0).clamp(min=0.1)
    optimizer = Soap(network.parameters())
    order = np.concatenate([rng.permutation(files.size) for _ in range(args.epochs)])
    order = order[files.all.strong[order] | (rng.random(len(order)) < args.others)]
    steps = len(order) // BATCH
    for step, positions in enumerate(np.array_split(order, steps)):
        optimizer.param_groups[0]["lr"] = args.learning_rate * min((step + 1) / 100, 1 - step / steps)
        batch = files.pick(positions)
        values = network((torch.from_numpy(batch.inputs).float() - centre) / spread)[:, 0] * POINTS
        errors = values - torch.from_numpy(lambda_returns(values.detach().numpy(), batch, args.trace))
        paired = centred(errors[batch.lengths.cumsum() - batch.lengths], batch)
        optimizer.zero_grad()
        (errors.square().mean() + args.paired * paired.square().mean()).backward()
        optimizer.step()
    *hidden, (weight, bias) = unscaled(network, centre, spread)
    sizes = {"positions": files.size, "playouts": len(files.all.results)}
    return Network([*hidden, (weight * POINTS, bias * POINTS)], settings_of(args) | sizes)


def unscaled(network: torch.nn.Sequential, centre: torch.Tensor, spread: torch.Tensor) -> list[tuple[Array, Array]]:
    """The layers of a network that was fitted to standardised inputs, with that scaling put into the first."""
    layers = [(layer.weight.detach(), layer.bias.detach()) for layer in network if isinstance(layer, torch.nn.Linear)]
    weight, bias = layers[0]
    layers[0] = weight / spread, bias - weight @ (centre / spread)
    return [(weight.numpy(), bias.numpy()) for weight, bias in layers]


def settings_of(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if not isinstance(value, Path | str)}


def report(network: Network, held_out: Playouts) -> str:
    """For each kind of choice, the slope of real differences on predicted ones, and the squared points explained."""
    first = held_out.inputs[held_out.lengths.cumsum() - held_out.lengths]
    predicted = centred(torch.from_numpy(network(first.astype(np.float32))[:, 0]), held_out).numpy()
    real, kinds = (
        centred(torch.from_numpy(held_out.results), held_out).numpy(),
        held_out.kinds.repeat(held_out.playouts),
    )
    parts = ((name, predicted[kinds == kind], real[kinds == kind]) for kind, name in enumerate(KINDS))
    return "; ".join(
        f"{name}: slope {x @ y / (x @ x):.3f}, explains {np.mean(x * (2 * y - x)):.3f}" for name, x, y in parts
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("play", "fit"))
    parser.add_argument("folder", type=Path, help="of playouts")
    parser.add_argument("--files", type=int, default=FILES, help="of playouts")
    parser.add_argument("--held-out", type=int, default=4, help="the first files are not fitted to")
    parser.add_argument("--out", type=output_file, default=Path("move-values.safetensors"))
    parser.add_argument("--widths", type=int, nargs="+", default=[128, 64, 32])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--trace", type=float, default=0.7, help="the lambda of the targets; 1 is the real result")
    parser.add_argument("--paired", type=float, default=4.0, help="the weight of differences within a position")
    parser.add_argument("--others", type=float, default=0.15, help="the weight of other opponents than the agent")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.job == "fit" and not 0 < args.held_out < args.files:
        parser.error("--held-out must be at least 1, and less than --files")
    torch.set_num_threads(1)
    keep_freed_memory()
    paths = [ensure_played(args.folder, number) for number in range(args.files)]
    if args.job == "play":
        return
    files = Files(paths[args.held_out :])
    network = fit(files, args)
    network.save(args.out)
    print(f"{files.size:,} positions, {len(files.all.results):,} playouts, {time.process_time():.0f} s")
    print(report(network, Files(paths[: args.held_out]).all))


if __name__ == "__main__":
    main()
