"""The opponents in training. None has a memory, so a copy of a table plays on exactly as the table would.

Two styles are kept out, to report on: players that knock only with gin, and `search`.
"""

import functools
from collections.abc import Sequence

import numpy as np

from agents.models.card_net import CardNet
from agents.models.checkpoints import read_actor
from agents.models.stored import StoredActor
from agents.players.learned import Learned
from agents.players.pretrained import weights_for
from gin_env.players import Player, Scripted
from gin_env.rules import Rules
from recipes.house_rules import pick
from recipes.pretrained_v3.networks import as_habit_net

_NETWORKS_WEIGHT, _NETWORKS_WEIGHT_WITH_FEWER_CARDS = 0.56, 1.76
"""The strong networks' weight in the pool, beside 0.44 for the weak opponents. With fewer cards the agent hardly tells
the two apart, and it learns to knock too late if many are weak."""


def snapshot(actor: CardNet) -> StoredActor:
    """A frozen copy that plays every deal as a match's first."""
    return StoredActor.of(as_habit_net(actor).without_memory())


@functools.cache
def _shipped(name: str, preset: str) -> StoredActor:
    return read_actor(weights_for(preset, name))[0]


def _keener(actor: StoredActor, logits: float) -> StoredActor:
    """The same network, with so many more logits for every knock."""
    bias = actor.weights["head.bias"] + np.array([0, logits], np.float32)
    return StoredActor.made("keener", actor.settings, actor.weights | {"head.bias": bias})


def opponents(rules: Rules, copies: Sequence[StoredActor], rng: np.random.Generator) -> list[tuple[Player, float]]:
    """A random pool, given the learner's copies from first to latest. The critic knows each kind by its place."""
    strong, earlier = copies[-1], pick(rng, copies)
    if rules.full_size and rng.random() < 0.7:
        strong = _shipped("pretrained-v2", rules.nearest_preset)
    if rules.full_size and rng.random() < 0.3:
        earlier = _shipped("pretrained", rules.nearest_preset)
    any_expert = Scripted(
        "expert",
        knock_at=rng.uniform(3, 11),
        knock_turns=pick(rng, (2, 4, 6, 8, 12, 50, 50)),
        patience=rng.uniform(0.3, 1),
        danger=rng.uniform(0, 1.5),
    )
    networks = _NETWORKS_WEIGHT if rules.full_size else _NETWORKS_WEIGHT_WITH_FEWER_CARDS
    return [
        (Learned(strong, "strong"), 0.45 * networks),
        (Learned(earlier, "earlier"), 0.1 * networks),
        (Learned(_keener(strong, 1000), "hasty"), 0.05),
        (Scripted("expert"), 0.1),
        (any_expert, 0.12),
        (Scripted("simple", knock_at=pick(rng, (10, 10, 10, 7, 4))), 0.08),
        (
            Scripted("heuristic", knock_at=rng.uniform(3, 11), out_worth=rng.uniform(0.5, 4), hold=rng.uniform(0, 5)),
            0.09,
        ),
        (Learned(_keener(strong, rng.uniform(-20, 80)), "keener"), 0.45 * networks),
    ]
