"""A learned player's network as ONNX, for programs that have neither Python nor Torch."""

import importlib.util
import json
import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.models.interface import Network
from agents.models.positions import positions
from agents.models.stored import StoredActor
from agents.models.verify import OTHER_MACHINE, RECURRENT_STEPS, Mismatch, require_same
from agents.nn.choices import masked
from gin_env import __version__
from gin_env.encodings import MATCH
from gin_env.moves import ACTIONS
from gin_env.rules import Rules


class _Probabilities(nn.Module):
    def __init__(self, network: Network, sees_score: bool) -> None:
        super().__init__()
        self.network: Any = network
        encoding = network.encoding
        self.hidden = torch.zeros(encoding.size, dtype=torch.bool)
        if not sees_score and encoding.fields.get("match") == MATCH:
            self.hidden[encoding.slices["match"]] = True

    def first_state(self, size: int) -> list[Tensor]:
        """It is empty for a network without memory."""
        first = self.network.initial_state(size) if hasattr(self.network, "initial_state") else ()
        return [part.detach().clone() for part in first]

    def forward(self, observations: Tensor, masks: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        seen = observations.masked_fill(self.hidden, 0)
        if state:  # The network gets copies, which it may change in place.
            logits, state = self.network.step(seen, tuple(part.clone() for part in state))
            actions, log_probs = masked(logits, masks)
        else:
            actions, log_probs = self.network(seen, masks)
        probabilities = torch.zeros_like(masks, dtype=log_probs.dtype).scatter_add(1, actions, log_probs.exp())
        return probabilities, *(part.clone() for part in state)


def to_onnx(network: Network, sees_score: bool, rules: Rules | None) -> bytes:
    """An ONNX model from `observations` (n, size) and `masks` (n, 108) to `probabilities` (n, 108), for any n.

    A recurrent network also takes `state_0` and so on, and gives `next_state_0` and so on.

    Args:
        network: A learned player's `network`.
        sees_score: That player's `sees_score`. Without it, the model clears the score from its observations.
        rules: Its `trained_rules`, under which the result is checked.

    Raises:
        ValueError: Torch cannot export the network, or ONNX Runtime gets other probabilities from the result.
    """
    if not all(map(importlib.util.find_spec, ("onnxscript", "onnxruntime"))):
        raise ValueError('exporting needs ONNX: in a clone of gin-env, pip install ".[onnx]"')
    model = _Probabilities(StoredActor.of(network).network(), sees_score).eval()
    state = model.first_state(3)
    example = (
        torch.zeros(3, network.encoding.size, dtype=torch.float32),
        torch.ones(3, ACTIONS, dtype=torch.bool),
        *state,
    )
    states = [f"state_{place}" for place in range(len(state))]

    def batch_axes(length: Any) -> list[Any]:
        axes: list[Any] = [{0: length}, {0: length}]
        if state:  # Its parts count as one argument, as `forward` takes them with a star.
            axes.append(tuple({0: length} for _ in state))
        return axes

    with torch.no_grad():
        model(*example)  # A fault of the network itself is far clearer here than inside the exporter.
    logger = logging.getLogger("torch.onnx")
    level, batch = logger.level, torch.export.Dim("n")
    try:
        logger.setLevel(logging.ERROR)  # It remarks on optional libraries that no network here needs.
        with warnings.catch_warnings(action="ignore"):
            exported = torch.export.export(model, example, dynamic_shapes=batch_axes(batch))
            program = torch.onnx.export(
                exported,
                dynamic_shapes=batch_axes("n"),
                input_names=["observations", "masks", *states],
                output_names=["probabilities", *(f"next_{name}" for name in states)],
                verbose=False,
            )
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise ValueError(f"Torch cannot export {network.settings['policy']} for every batch size: {cause}") from error
    finally:
        logger.setLevel(level)
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:  # These hold lines of source, with the paths of this machine.
        del node.metadata_props[:]
    episode = "match" if sees_score else "deal"
    for key, value in (("observation", network.encoding.name), ("episode", episode), ("gin_env_version", __version__)):
        proto.metadata_props.add(key=key, value=value)
    if state:
        proto.metadata_props.add(key="initial_state", value=json.dumps([part[0].tolist() for part in state]))
        proto.metadata_props.add(key="state_lasts", value=episode)
    data = bytes(proto.SerializeToString())
    _require_same_play(data, model, rules)
    return data


def _require_same_play(data: bytes, model: _Probabilities, rules: Rules | None) -> None:
    """Some operations differ slightly in ONNX. A recurrent network is followed for a few steps."""
    import onnxruntime

    observations, masks = positions(model.network.encoding, rules)
    state = model.first_state(len(masks))
    their_state = [part.numpy() for part in state]
    name = model.network.settings["policy"]
    session = None
    for step in range(RECURRENT_STEPS if state else 1):
        seen = np.roll(observations, step, 0)
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            outputs, again = (model(torch.tensor(seen), torch.tensor(masks), *state) for _ in range(2))
        if not all(map(torch.equal, outputs, again)):
            return  # It adds noise, which no other program would repeat.
        wanted, *state = outputs
        try:
            session = session or onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
            inputs = zip((each.name for each in session.get_inputs()), (seen, masks, *their_state), strict=True)
            found, *their_state = session.run(None, dict(inputs))
        except Exception as error:  # Its errors have no other base in common.
            raise ValueError(f"ONNX Runtime cannot run the export of {name}: {error!s:.300}") from None
        try:
            require_same(found, wanted.numpy(), OTHER_MACHINE)
        except Mismatch as error:
            raise ValueError(
                f"{name} is not the same in ONNX Runtime: {error}. One cause is that topk and argsort "
                "order equal values differently there"
            ) from None
