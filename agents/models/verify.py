"""Checks that a saved network is the one that was trained, by its outputs in positions from the middle of matches."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agents.models.positions import POSITIONS, current_encoding, positions, showdown
from agents.models.running import InTorch, Runner, probabilities_of
from agents.models.stored import StoredActor, arrays_of, require_finite
from gin_env.compiled.jit import Array
from gin_env.encodings.own import OwnEncoding
from gin_env.game.showdown import Showdown
from gin_env.rules import Rules

if TYPE_CHECKING:
    from torch.nn import Module

    from agents.models.interface import Network

_KEPT = np.r_[20:POSITIONS:32, 21:POSITIONS:32]
"""The positions that go into a checkpoint. Draws and discards take turns, so it takes both even and odd ones."""
RECURRENT_STEPS = 3
_NEGLIGIBLE = 1e-12

# Each is the most that a log-probability may differ, as a share of one plus its size.
SAME_MACHINE, OTHER_MACHINE, LOW_PRECISION = 1e-4, 1e-3, 5e-2


class Mismatch(ValueError):
    """Two networks that should be the same give different outputs."""


class Sample(NamedTuple):
    """A few positions, and a network's probabilities there."""

    observations: Array
    masks: Array
    probabilities: Array


def answers(runner: Runner, observations: Array, masks: Array, seed: int = 0, told: Showdown | None = None) -> Array:
    """A runner's probabilities. A recurrent network first meets other rows, so that its memory counts too.

    Before the last step, it is `told` of this showdown.
    """
    if not isinstance(runner, InTorch):
        return probabilities_of(*runner.choices(observations, masks, True))
    import torch

    with torch.random.fork_rng(devices=[]), evaluating(runner.network):
        torch.default_generator.manual_seed(seed)  # For a network that adds noise.
        if not hasattr(runner.network, "initial_state"):
            return probabilities_of(*runner.choices(observations, masks, True))
        state = runner.initial_state(len(masks))
        for earlier in reversed(range(RECURRENT_STEPS)):
            if told is not None and earlier == 0:
                state = runner.after_showdowns([told] * len(masks), state)
            actions, logits, state = runner.step(np.roll(observations, earlier, 0), masks, True, state)
        return probabilities_of(actions, logits)


def all_answers(network: "Network", observations: Array, masks: Array, rules: Rules | None) -> Array:
    """A network's `answers`. If a user's recurrent module has `showdown_batch`, those after a showdown follow them."""
    found = [answers(InTorch(network), observations, masks)]
    module = getattr(network, "module", None)
    if hasattr(network, "initial_state") and hasattr(module, "showdown_batch"):
        buffers = {name: each.clone() for name, each in network.named_buffers()}
        found.append(answers(InTorch(network), observations, masks, told=showdown(rules)))
        network.load_state_dict(buffers, strict=False)  # It may count its showdowns, and these are not real.
    return np.concatenate(found)


@contextlib.contextmanager
def evaluating(network: "Module") -> Iterator[None]:
    """Put a module in evaluation mode for a while."""
    modes = [(module, module.training) for module in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


def require_same(found: Array, wanted: Array, tolerance: float) -> None:
    """Raise `Mismatch` unless these probabilities agree."""
    if np.isnan(wanted).any():
        raise ValueError("the network returned NaN or infinite logits")
    found, wanted = (np.log(np.maximum(each, _NEGLIGIBLE)) for each in (found, wanted))
    differing = ~np.isclose(found, wanted, rtol=tolerance, atol=tolerance).all(1)
    if differing.any():
        raise Mismatch(f"its outputs differ in {differing.sum()} of {len(found)} positions")


def is_precise(network: "Module") -> bool:
    """Whether it computes in float32 or better, on the processor. An accelerator may round float32 more coarsely."""
    return all(each.is_cpu and each.element_size() >= 4 for each in network.parameters())


def tolerance_for(network: "Module") -> float:
    """How near a copy in float32 on the processor must come."""
    return SAME_MACHINE if is_precise(network) else LOW_PRECISION


def sample_of(network: "Network", rules: Rules | None) -> Sample:
    """The outputs that a file keeps."""
    observations, masks = positions(network.encoding, rules, _KEPT)
    return Sample(observations, masks, answers(InTorch(network), observations, masks).astype(np.float32))


def verified(network: "Network", rules: Rules | None = None) -> tuple[StoredActor, Sample]:
    """A frozen copy of a network and a sample of its outputs, or an error unless the copy plays as the original."""
    require_finite("the network", network)
    current_encoding(network.encoding, rules, "the network")  # It refuses a changed one.
    actor = StoredActor.of(network)
    observations, masks = positions(actor.encoding, rules)
    wanted = all_answers(network, observations, masks, rules)
    remade = actor.network()
    found = all_answers(remade, observations, masks, rules)
    try:
        require_same(found, wanted, tolerance_for(network))
    except Mismatch as error:
        raise Mismatch(
            f"the network {actor.settings['policy']} is not the same when it is made again from its options and "
            f"state_dict: {error}"
        ) from None
    if actor.kind is not None:
        _require_independent_rows(remade, Sample(observations, masks, found[:POSITIONS]))
    return actor, sample_of(remade, rules)


def _require_independent_rows(network: "Network", outputs: Sample) -> None:
    """Refuse a network whose output in one row depends on the others, which may hold its opponent's hand."""
    runner = InTorch(network)
    observations, masks, wanted = outputs
    if not np.array_equal(answers(runner, observations, masks, seed=1), wanted):
        return  # It adds noise, and the other rows may rightly decide which random numbers a row gets.
    for half in np.split(np.arange(len(masks)), 2):
        twice = np.tile(half, 2)
        found = answers(runner, observations[twice], masks[twice])
        unchanged = half[RECURRENT_STEPS:]  # A recurrent network has also met the rows just before its own.
        try:
            require_same(found[unchanged], wanted[unchanged], SAME_MACHINE)
        except Mismatch:
            raise ValueError(
                f"the network {network.settings['policy']} mixes the rows of a batch, so its move at one table would "
                "depend on the others. Attention and recurrent layers do so unless they have batch_first=True"
            ) from None


def is_unchanged(network: "Network", actor: StoredActor) -> bool:
    """Whether a module has this actor's weights, and nothing such as a hook has changed its outputs."""
    weights = arrays_of(network.state_dict())
    if not all(np.array_equal(weights.get(name, ()), each) for name, each in actor.weights.items()):
        return False
    try:
        check_sample(actor, sample_of(network, None), None)
    except ValueError:
        return False
    return True


def check_sample(actor: StoredActor, sample: Sample, rules: Rules | None) -> None:
    """Raise `Mismatch` unless the network, and the encoding if it is a user's, still give what they did."""
    runner = actor.compiled or InTorch(actor.network())
    encoding = actor.encoding
    kept = _KEPT[: len(sample.masks)]  # A file may hold only the first eight.
    if sample.observations.shape[1] != encoding.size or (
        isinstance(encoding, OwnEncoding)
        and not np.allclose(positions(encoding, rules, kept)[0], sample.observations, atol=1e-4, equal_nan=True)
    ):
        raise Mismatch(f"the encoding {encoding.name} gives other values than it did")
    require_same(answers(runner, sample.observations, sample.masks), sample.probabilities, OTHER_MACHINE)
