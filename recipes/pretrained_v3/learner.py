"""Fitting the gap between two moves' logits to the difference that they made to the chance of winning."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from agents.models.card_net import CardNet
from agents.models.habits import FIRST_LAYER
from agents.models.layers import stack
from agents.training.soap import Soap
from recipes.pretrained_v3.lines import KNOCK_SCALE, Pairs
from recipes.pretrained_v3.matches import STATE_SIZE, WITH_MEMORY, Turn, knock_or_not
from recipes.pretrained_v3.replay import Replay, gaps, rows_of

LOGITS_PER_MATCH = 3000
"""A move that loses one match in a hundred is 30 logits behind. `pretrained-v2` has this scale."""
_CRITIC_SCALE = 5
LAMBDA = 0.55
_CLOSE = 10
"""Gaps of many times this count for little: their size does not change the play."""
KNOCK_WEIGHT = 0.25
"""A knock shares no luck with a discard, so such a pair is noisy."""
_LEAST_REPLAY, _REUSE, _BATCH = 1_000_000, 2, 4096
_RATE, _CRITIC_RATE = 5e-4, 8e-4
_SETTLING_EPOCHS, SETTLING_RATE = 4, 2.5e-3
_RULES_SCALE = 8
"""The weights on the rules start at 0 and have far to go, so their steps are this much longer."""
_TAUGHT_RATIO, _SETTLING_TAUGHT_RATIO = 0.12, 0.04
"""The ratio of taught pairs to measured ones in a minibatch. A taught pair's target is the gap of `pretrained-v2`."""


def returns(turns: Turn, values: Tensor, first: int, lam: float = LAMBDA) -> Tensor:
    """Each line's λ-return over the depths from `first`, with the critic's `values` standing in for the rest of it."""
    threw, ended, rewards = map(torch.from_numpy, turns[1:])
    over = ended.cumsum(0) - ended.long() > 0
    result = rewards.float().gather(0, ended.byte().argmax(0, keepdim=True))
    by_depth = torch.where(threw & ~over, values, result)
    total = by_depth[-1]
    for nearer in by_depth[first:-1].flip(0):
        total = torch.lerp(nearer, total, lam)
    return total


def _step(optimizer: Soap, loss: Tensor, rate: float) -> None:
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


class _ActorSoap(Soap):
    """It steps as if the rules were `_RULES_SCALE` times larger among the inputs, and their weights smaller."""

    def __init__(self, actor: CardNet) -> None:
        super().__init__(actor.parameters())
        rules, start = WITH_MEMORY.slices["rules"], actor.shared.start
        self._first, self._rules = actor.get_parameter(FIRST_LAYER), slice(rules.start - start, rules.stop - start)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        assert self._first.grad is not None
        self._first[:, self._rules] /= _RULES_SCALE
        self._first.grad[:, self._rules] *= _RULES_SCALE
        super().step()
        self._first[:, self._rules] *= _RULES_SCALE


class Critic:
    """From the position after a discard to the change that the deal will make to the chance of winning."""

    def __init__(self) -> None:
        self.network = stack((STATE_SIZE, 192, 64, 1))
        self._steps = Soap(self.network.parameters())

    def fit(self, turns: Turn, lam: float = LAMBDA) -> Tensor:
        """Take one step, and return by how many logits each first line's λ-return was better than the second's."""
        states = torch.from_numpy(turns.states)
        first = self.network(states[0])[..., 0]
        with torch.no_grad():
            values = torch.cat([first[None], self.network(states[1:])[..., 0]]) / _CRITIC_SCALE
        both = torch.from_numpy(turns.threw[0])
        errors = (first - returns(turns, values, 1) * _CRITIC_SCALE) * both
        # The two lines share most of their luck, so the error in their difference is the sharper lesson.
        contrast = (errors[0] - errors[1]) * both.all(0)
        _step(self._steps, errors.square().mean() + contrast.square().mean(), _CRITIC_RATE)
        played, other = returns(turns, values, 0, lam)
        return (played - other) * LOGITS_PER_MATCH


class ActorFit:
    """The actor's optimiser, with its loss."""

    def __init__(self, actor: CardNet, knock_weight: float = KNOCK_WEIGHT) -> None:
        self._actor, self._steps, self._knock_weight = actor, _ActorSoap(actor), knock_weight

    def step(self, pairs: list[Tensor], rate: float) -> None:
        """Move the gaps of these pairs, from a `Replay`, towards their targets."""
        table, cards, knocks, gains = pairs
        found = gaps(self._actor, table, cards, knocks)
        about_knocking = knock_or_not(knocks)
        chance = torch.sigmoid(found.detach() / torch.where(about_knocking, _CLOSE * KNOCK_SCALE, _CLOSE))
        weights = chance * (1 - chance) * torch.where(about_knocking, self._knock_weight, 1)
        _step(self._steps, (weights * (found - gains).square()).mean(), rate)


def settling(parts: Iterable[Replay], pairs: int, rate: float) -> Iterator[tuple[list[Tensor], float]]:
    """Minibatches that go through these parts, which hold so many pairs, with a learning rate that falls to nothing."""
    left = pairs
    for part in parts:
        for places in torch.randperm(len(part)).tensor_split(max(len(part) // _BATCH, 1)):
            yield part.take(places), rate * left / pairs
            left -= len(places)


class PairedLearner:
    """The actor learns from the pairs that are measured, and from those that it is `taught`."""

    def __init__(self, actor: CardNet, critic: Critic, taught: Replay, measured: Replay) -> None:
        self._actor, self._critic, self._fit = actor, critic, ActorFit(actor)
        self._taught, self._measured = taught, measured
        self._owed = 0

    def learn(self, pairs: Pairs) -> None:
        """Teach the critic from these pairs, keep them, and teach the actor from all that are kept."""
        gains = self._critic.fit(pairs.turns)
        self._measured.add(rows_of(self._actor, pairs.decisions), gains)
        self._owed += len(gains) * _REUSE * (len(self._measured) >= _LEAST_REPLAY)
        while self._owed >= _BATCH:
            self._owed -= _BATCH
            self._fit.step(self._with_taught(self._measured.sample(_BATCH), _TAUGHT_RATIO), _RATE)

    def settle(self) -> None:
        """Go through all the measured pairs again."""
        epochs = [self._measured] * _SETTLING_EPOCHS
        for measured, rate in settling(epochs, sum(map(len, epochs)), SETTLING_RATE):
            self._fit.step(self._with_taught(measured, _SETTLING_TAUGHT_RATIO), rate)

    def _with_taught(self, measured: list[Tensor], ratio: float) -> list[Tensor]:
        parts = zip(self._taught.sample(round(_BATCH * ratio)), measured, strict=True)
        return [torch.cat(each) for each in parts]
