"""The training kernels against Torch: the same outputs, and the same gradients."""

import threading

import numpy as np
import pytest
import torch
from model_support import shown

from agents.models._kernels.dense import MAX_UNITS
from agents.models._kernels.dense_gradients import fused_values, sum_gradients
from agents.models.layers import stack
from agents.models.networks import CardNet
from gin_env.moves import KNOCK, PASS, STOCK, UPCARD


@pytest.mark.parametrize(("threads", "patient"), [(1, False), (2, True)])
@pytest.mark.parametrize(
    ("observation", "widths"),
    [("features-v1", (48, 24)), ("features-v2", (7,)), ("features-v4", (100, 33, 16)), ("features-v3", (5,) * 8)],
)
def test_the_network_gives_torchs_choices_and_gradients(observation, widths, threads, patient):
    torch.manual_seed(0)
    network, (seen, masks) = CardNet(observation, widths), map(torch.tensor, shown(observation))
    assert masks[:, [KNOCK - 1, STOCK, PASS, UPCARD]].any(0).all() and masks[:, KNOCK:STOCK].any()
    masks[::9] &= masks[::9].cumsum(1) == 1  # Some moves are forced.
    network.head.weight.data *= 30
    network.patient, weights, results = patient, torch.randn(len(seen), 26), []
    for network.kernel_threads in (0, threads):
        (actions, log_probs), summary, _ = network.forward_pass(seen, masks, True)
        loss = (log_probs.clamp(min=-100) * weights).sum()
        results.append([actions, log_probs, summary, *torch.autograd.grad(loss, list(network.parameters()))])
    assert "FusedCards" in log_probs.grad_fn.next_functions[0][0].name()
    torch.testing.assert_close(results[1], results[0], rtol=1e-4, atol=1e-3)
    assert bool(results[1][-1][1] == 0) is patient


@pytest.mark.parametrize(("threads", "rows"), [(1, 1), (1, 23), (2, 800)])
@pytest.mark.parametrize(
    ("sizes", "in_kernels"),
    [
        *[(sizes, True) for sizes in [(109, 96, 48), (16, 1), (130, MAX_UNITS, 64, 65), (17, *[9] * 8)]],
        *[(sizes, False) for sizes in [(20,), (15, 8), (20, MAX_UNITS + 1)]],
    ],
)
def test_a_critic_gives_torchs_values_and_gradients(sizes, in_kernels, threads, rows):
    torch.manual_seed(0)
    critic, inputs, weights = stack((*sizes, 1)), torch.randn(rows, sizes[0]), torch.randn(rows, 1)
    both = critic(inputs), fused_values(critic, inputs, threads)
    results = [[each, *torch.autograd.grad(each, list(critic.parameters()), weights)] for each in both]
    assert ("Fused" in both[1].grad_fn.name()) is in_kernels
    torch.testing.assert_close(results[1], results[0], rtol=1e-4, atol=1e-4)


def test_every_thread_counts_the_tiniest_gradients_as_zero():
    both, products = threading.Barrier(2, timeout=30), []

    def add(rows):
        both.wait()
        products.append(float(np.float32(1e-30) * np.float32(1e-9)))

    sum_gradients([], 64, 2, add)
    assert products == [0, 0]


def test_a_critic_is_left_to_torch_for_mixed_precision_and_for_its_inputs_gradients():
    critic, inputs = stack((20, 8, 1)), torch.randn(4, 20)
    with torch.autocast("cpu", torch.bfloat16):
        assert fused_values(critic, inputs, 1).dtype is torch.bfloat16
    fused_values(critic, inputs.requires_grad_(), 1).sum().backward()
    assert inputs.grad.any()
