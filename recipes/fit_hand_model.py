"""Fit the hand model of `features-v4` to the deals of a learned player, and write its weights to a file.

The released weights, gin_env/hand_models/network.npy, never change: a new fit belongs to a new version of the encoding.
"""

import argparse
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

import agents
from agents.training.allocator import keep_freed_memory
from gin_env.cards import BITS, points
from gin_env.compiled.jit import Array, count, each_bit, kernel, struct, trailing_zeros
from gin_env.encodings.features_v1 import candidates
from gin_env.engine.legality import unseen
from gin_env.engine.melds import best_discards, completing, loose_cards
from gin_env.hand_models.logistic import chance_wanted, estimate, new_chances
from gin_env.hand_models.network import CARD_ANSWERS, DEADWOOD_STEPS, HAND_ANSWERS, RANK_REACH, SUIT_REACH, WEIGHTS
from gin_env.hand_models.network_inputs import EVIDENCE, FACTS, MOST_FACTS, STATES, gather_evidence
from gin_env.sb3 import GinVecEnv
from recipes.arguments import output_file

# For each scripted opponent: its share, whether it knocks at once, and whether it is greedy.
SCRIPTED = {
    "simple": (20, True, True),
    "heuristic": (6, False, False),
    "heuristic(knock_at=10)": (4, True, False),
    "heuristic(knock_turns=4)": (4, False, False),
    "expert": (12, False, False),
    "expert(knock_at=10, knock_turns=50)": (4, True, False),
}
LEARNED_SHARE = 50
PRESETS = {"eaai": 0.7, "five_deals": 0.15, "oklahoma": 0.15}
TABLES, BATCH = 1024, 512
PLACES = [card.bit_length() - 1 for card in BITS]

EXAMPLE = struct(
    evidence=EVIDENCE,
    asked=("i8", len(CARD_ANSWERS)),
    true=("i8", len(CARD_ANSWERS)),
    shown="i8",
    hand=("u1", len(HAND_ANSWERS)),
)


@kernel
def _describe(tables: Array, habits: Array, examples: Array, earlier: Array) -> None:
    """Seat 0's evidence, the truth about seat 1's hand, and what `features-v3` makes of `held` and `wanted`."""
    chances = new_chances()
    for row in range(len(tables)):
        board, me, hand, example = tables[row].board, tables[row].seats[0], tables[row].seats[1].hand, examples[row]
        gather_evidence(board, me, example.evidence)
        hidden, loose = unseen(board, me), loose_cards(hand)
        example.shown = hidden | candidates(board, me)[0]
        outside = example.shown & ~hand
        wanted = gin = 0
        for card in each_bit(outside & completing(hand)):
            left = loose_cards(hand | card)
            wanted |= card if not left & card and count(left) <= count(loose) else 0
            gin |= card if best_discards(hand | card, hand)[0] == 0 else 0
        for kind, (asked, true) in enumerate(((hidden, hand), (hidden, loose), (outside, wanted), (outside, gin))):
            example.asked[kind], example.true[kind] = asked, true
        for step in range(len(DEADWOOD_STEPS)):
            example.hand[step] = points(loose) <= DEADWOOD_STEPS[step]
        rest, opponent = example.hand[len(DEADWOOD_STEPS) :], tables[row].episode.players[1] - 1
        rest[0], rest[1], rest[2], rest[3] = gin != 0, count(loose) <= 4, habits[opponent, 0], habits[opponent, 1]
        if len(earlier):
            estimate(board, me, True, chances)
            for card in each_bit(example.shown):
                place = trailing_zeros(card)
                earlier[row, 0, place], earlier[row, 1, place] = chances.held[place], chance_wanted(chances.held, card)


def play(name: str, rules: str, size: int, seed: int, compare: bool = False) -> tuple[Array, Array]:
    """Examples from every third move, as neighbouring moves tell much the same."""
    player: Any = agents.load(name, rules, sample=True)
    pool = [*((each, share) for each, (share, *_) in SCRIPTED.items()), (agents.load(name, rules), LEARNED_SHARE)]
    habits = np.array([*(habits for _, *habits in SCRIPTED.values()), (False, False)])
    env = GinVecEnv(TABLES, seed, rules, pool, observation=player.observation)
    examples = np.zeros((size // TABLES, TABLES), EXAMPLE)
    earlier = np.zeros((len(examples), TABLES * compare, 2, 64), np.float32)
    observations = env.reset()
    for batch, chances in zip(examples, earlier, strict=True):
        for _ in range(3):
            observations = env.step(player.act_batch(observations, env.action_masks()))[0]
        _describe(env._tables.array, habits, batch, chances)
    return examples.ravel(), earlier.reshape(-1, 2, 64)


def planes(cards: Array) -> Tensor:
    bits = np.unpackbits(np.ascontiguousarray(cards)[..., None].view(np.uint8), -1, bitorder="little")
    return torch.from_numpy(bits[..., PLACES]).float()


class Model(nn.Module):
    """`read_context` and `read_hand` of `gin_env.hand_models.network`, in Torch."""

    def __init__(self) -> None:
        super().__init__()
        shapes = {name: WEIGHTS[name].shape for name in WEIGHTS.names or ()}
        self.weights = nn.ParameterDict({name: torch.randn(shape) * 0.1 for name, shape in shapes.items()})

    def forward(self, examples: Array) -> tuple[Tensor, Tensor]:
        """Logits by answer and card, and by answer for the hand."""
        weights, evidence, size = self.weights, examples["evidence"], len(examples)
        kind = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32

        def layer(inputs: Tensor, rows: Tensor) -> Tensor:
            return nn.functional.linear(inputs, rows[:-1].T, rows[-1])

        def around(states: Tensor, reach: int, table: Tensor) -> Tensor:
            wide = torch.cat([states[..., -reach:, :], states], -2)
            return torch.cat([wide[..., step : step + 13, :] for step in range(2 * reach + 1)], -1) @ table.flatten(
                0, 1
            )

        states = one_hot(torch.from_numpy(evidence["states"].astype(np.int64)), STATES).view(size, 4, 16, -1).to(kind)
        noted = torch.from_numpy(np.arange(MOST_FACTS) < evidence["fact_count"][:, None]).float()
        facts = torch.zeros(size, FACTS).scatter_add_(1, torch.from_numpy(evidence["facts"].astype(np.int64)), noted)
        by_rank = states.sum(1)
        deal = (facts @ weights["facts"] + by_rank[:, :13].flatten(1) @ weights["cards"].flatten(0, 1)).relu()
        common = layer(deal, torch.cat(tuple(weights["deal_to_cards"]), 1))[:, None] + weights["ranks"].to(kind)
        common = common + around(by_rank, RANK_REACH, weights["in_any_suit"])
        first = (common[:, None] + around(states, SUIT_REACH, weights["in_suit"])).relu().flatten(1, 2)
        cards = layer(layer(first, weights["card_layer"]).relu(), weights["card_answers"])
        pool = (first * planes(examples["shown"]).to(kind)[:, :, None]).sum(1) / 32
        hand = layer(layer(torch.cat([deal, pool], 1), weights["hand_layer"]).relu(), weights["hand_answers"])
        return cards[:, :, : len(CARD_ANSWERS)].mT.float(), hand[:, : len(HAND_ANSWERS)].float()


def card_losses(logits: Tensor, asked: Array, true: Array) -> Tensor:
    counted = planes(asked)
    losses = binary_cross_entropy_with_logits(logits, planes(true), counted, reduction="none")
    return losses.sum((0, 2)) / counted.sum((0, 2))


def losses(model: Model, examples: Array) -> tuple[Tensor, Tensor]:
    with torch.autocast("cpu", torch.bfloat16):
        cards, hand = model(examples)
    hand = binary_cross_entropy_with_logits(hand, torch.tensor(examples["hand"].copy()).float(), reduction="none")
    return card_losses(cards, examples["asked"], examples["true"]), hand.mean(0)


def fit(examples: Array, epochs: int) -> Model:
    model, rng, batches = Model(), np.random.default_rng(0), len(examples) // BATCH
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, epochs * batches, pct_start=0.05)
    rows = examples.view(np.uint8).reshape(len(examples), -1)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(examples)), batches):
            cards, hand = losses(model, rows[batch].view(EXAMPLE)[:, 0])
            optimiser.zero_grad()
            (cards @ torch.tensor([1.0, 0.5, 2.0, 3.0]) + 0.1 * hand.sum()).backward()
            optimiser.step()
            schedule.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", help="a run folder or checkpoint")
    parser.add_argument("out", type=output_file, help="the .npy file for the weights")
    parser.add_argument("--examples", type=int, default=3_000_000)
    parser.add_argument("--epochs", type=int, default=4)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    keep_freed_memory()
    parts = [play(args.player, rules, int(share * args.examples), 0)[0] for rules, share in PRESETS.items()]
    model = fit(np.concatenate(parts, dtype=EXAMPLE), args.epochs)
    fitted = np.zeros(1, WEIGHTS)
    for name, weights in model.weights.items():
        fitted[name] = weights.detach().numpy()
    np.save(args.out, fitted)

    held_out, earlier = play(args.player, "eaai", 50_000, TABLES, compare=True)
    with torch.no_grad():
        found = torch.cat(losses(model, held_out)).tolist()
    kinds, logits = [0, 2], torch.from_numpy(earlier[:, :, PLACES]).logit(1e-3)
    before = card_losses(logits, held_out["asked"][:, kinds], held_out["true"][:, kinds])
    print("Held-out log loss")
    for name, loss in zip(CARD_ANSWERS + HAND_ANSWERS, found, strict=True):
        print(f"{name:16} {loss:.4f}")
    print(f"The model of features-v3: held {before[0]:.4f}, wanted {before[1]:.4f}")


if __name__ == "__main__":
    main()
