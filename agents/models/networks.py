"""The networks that choose moves. Each sees an encoding of the seat's view, and nothing else."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gin_env.analysis.next_draw import CANDIDATES
from gin_env.checks import brief, flag, one_of, whole_number
from gin_env.encodings import visible_encoding
from gin_env.moves import ACTIONS, BIG_GIN, KNOCK, PASS, STOCK, UPCARD

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leakyrelu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}
MAX_WIDTH, MAX_DEPTH = 4096, 8
_ILLEGAL = -1e4
_PATIENT_START = -4.0
"""Left alone, PPO learns to knock at once and sticks there: holding on pays only if later turns hold on too."""


def check_widths(widths: Any, least: int = 0) -> tuple[int, ...]:
    if not isinstance(widths, list | tuple) or not least <= len(widths) <= MAX_DEPTH:
        raise ValueError(f"widths must be a list of {least} to {MAX_DEPTH} layer sizes, not {brief(widths)}")
    return tuple(whole_number("a layer's width", width, 1, MAX_WIDTH) for width in widths)


def stack(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with the activation between them."""
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


class Choices(NamedTuple):
    """A batch of distributions, each over a few of the actions."""

    actions: Tensor
    log_chances: Tensor


class MlpNet(nn.Module):
    """The acting half of Stable-Baselines3's stock `MlpPolicy`."""

    def __init__(self, observation: str, widths: Sequence[int], activation: str = "tanh") -> None:
        super().__init__()
        self.encoding = visible_encoding(observation)
        widths, activation = check_widths(widths), one_of("activation", activation, ACTIVATIONS)
        self.settings = {"policy": "mlp", "observation": self.encoding.name, "widths": widths, "activation": activation}
        self.layers = stack((self.encoding.size, *widths, ACTIONS), ACTIVATIONS[activation])

    def forward(self, observations: Tensor, masks: Tensor) -> Choices:
        logits = self.layers(observations).masked_fill(~masks, -torch.inf)
        return Choices(torch.arange(ACTIONS, device=masks.device).expand_as(masks), logits.log_softmax(1))


class _Attention(nn.Module):
    """One head with which the candidates look at each other. It starts as the identity."""

    def __init__(self, width: int, size: int = 16) -> None:
        super().__init__()
        self.parts, self.out = nn.Linear(width, 3 * size), nn.Linear(size, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, hidden: Tensor) -> Tensor:
        query, key, value = self.parts(hidden).chunk(3, 2)
        return hidden + self.out((query @ key.mT * query.shape[2] ** -0.5).softmax(2) @ value)


class CardNet(nn.Module):
    """One small network scores each of the eleven candidate cards, with shared weights.

    A card's score is its discard logit; its knock logit adds a second output. Before a draw, the upcard's
    score stands for declining it, and the log-sum-exp of the other ten for taking it.
    """

    def __init__(self, observation: str, widths: Sequence[int], attention: bool = False) -> None:
        super().__init__()
        self.encoding = layout = visible_encoding(observation)
        if "candidates" not in layout.fields:
            raise ValueError(f"the cards policy needs a features encoding, not {layout.name}")
        widths, attention = check_widths(widths, 1), flag("attention", attention)
        self.settings = {"policy": "cards", "observation": layout.name, "widths": widths, "attention": attention}
        columns = layout.fields["cards"].columns
        self.new, self._gin = columns.index("new"), columns.index("gin")
        self.shared = slice(layout.slices["table"].start, layout.slices["cards"].start)

        self.table = stack((self.shared.stop - self.shared.start, 48, widths[0]))
        self.card = nn.Linear(len(columns), widths[0], bias=False)
        self.attention = _Attention(widths[0]) if attention else nn.Identity()
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.head = nn.Linear(widths[-1], 2)
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([0.0, _PATIENT_START]))
            # Lone deals never move these weights, so training on matches can start from them.
            start, stop = (
                edge - self.shared.start for edge in (layout.slices["match"].start, layout.slices["match"].stop)
            )
            self.get_parameter("table.0.weight")[:, start:stop] = 0

    def cards(self, observations: Tensor) -> Tensor:
        return observations[:, self.encoding.slices["cards"]].unflatten(1, (CANDIDATES, -1)).contiguous()

    def scores(self, observations: Tensor, cards: Tensor) -> Tensor:
        """By candidate: the discard logit, and what a knock adds to it."""
        hidden = self.card(cards).add_(self.table(observations[:, self.shared])[:, None]).relu_()
        hidden = self.attention(hidden).flatten(0, 1)
        for layer in self.hidden:
            hidden = layer(hidden).relu_()
        # With the two outputs as rows, this product and its gradient are several times quicker.
        return torch.addmm(self.head.bias[:, None], self.head.weight, hidden.T).float().unflatten(1, (-1, CANDIDATES))

    def choices(self, observations: Tensor, cards: Tensor, scores: Tensor, masks: Tensor) -> Choices:
        throw, new = scores[0], cards[:, :, self.new]
        decline = (throw * new).sum(1, keepdim=True)
        take = (throw - 30 * new).logsumexp(1, keepdim=True)  # A larger offset would take exp's slow path.
        logits = torch.cat([throw, throw + scores[1], decline, decline, take, torch.zeros_like(take)], 1)
        candidates = observations[:, self.encoding.slices["candidates"]].long().clamp_(min=0)
        calls = candidates.new_tensor([STOCK, PASS, UPCARD, BIG_GIN]).expand(len(masks), -1)
        actions = torch.cat([candidates, candidates + KNOCK, calls], 1)
        # Only the legal moves of the highest rank count: big gin, then gin. Scores grow too large for a bonus to do.
        ranks = torch.ones_like(logits)
        ranks[:, CANDIDATES : 2 * CANDIDATES] += cards[:, :, self._gin]
        ranks[:, -1] = 3
        ranks *= masks.gather(1, actions)
        allowed = ranks == ranks.amax(1, keepdim=True)
        return Choices(actions, torch.where(allowed, logits, _ILLEGAL).log_softmax(1))

    def forward(self, observations: Tensor, masks: Tensor) -> Choices:
        cards = self.cards(observations)
        return self.choices(observations, cards, self.scores(observations, cards), masks)


Network = CardNet | MlpNet


def build_network(settings: dict[str, Any]) -> Network:
    """The inverse of a network's `settings`."""
    if one_of("policy", settings["policy"], ("cards", "mlp")) == "cards":
        return CardNet(settings["observation"], settings["widths"], settings["attention"])
    return MlpNet(settings["observation"], settings["widths"], settings["activation"])
