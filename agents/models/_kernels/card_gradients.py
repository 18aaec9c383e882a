"""`CardNet` and its gradients as kernels, for training. `dense_gradients` says why, and what they cannot do."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.models._kernels.cards import (
    CHOICES,
    DECLINE,
    NEW,
    PASS_ON,
    TAKE,
    Net,
    after_taking,
    copy_shared,
    list_choices,
    pack_net,
    read_cards,
    run_table,
    score_cards,
    write_logits,
)
from agents.models._kernels.dense import (
    INPUTS,
    ROWS,
    Layers,
    copy_hidden,
    hidden_size,
    multiply_add,
    new_blocks,
    new_pair,
)
from agents.models._kernels.dense_gradients import add_gradients, as_gradients, as_pairs, new_block, sum_gradients, turn
from agents.nn.choices import ILLEGAL
from gin_env.compiled.jit import Array, Struct, count, inlined, kernel
from gin_env.compiled.simd import WIDTH, floats, load_at, prefetch_row, store, store_at, where
from gin_env.compiled.threads import in_slices
from gin_env.encodings import Encoding
from gin_env.moves import ACTIONS


@inlined
def _write_hands(cards: Struct, scores: Array, new: Array, hands: Array) -> None:
    """By column, the mean of the cards by their chance of being thrown, and the new card."""
    chances, pair, most, total = new_pair().rows[0, 0], new_pair().rows[0], scores[0, 0], 0.0
    for card in range(ROWS):
        most = max(most, scores[card, 0])
    for card in range(ROWS):
        chances[card] = math.exp(max(scores[card, 0] - most, np.float32(-50)))
        total += chances[card]
    for start in range(0, len(hands), WIDTH):
        leaning = fresh = floats(0)
        for card in range(ROWS):
            row = load_at(cards.values[card], start)
            leaning = multiply_add(floats(chances[card]), row, leaning)
            fresh = multiply_add(floats(new[card]), row, fresh)
        store(pair[0], leaning / total)
        store(pair[1], fresh)
        for lane in range(min(WIDTH, len(hands) - start)):
            hands[np.uint64(start + lane), 0], hands[np.uint64(start + lane), 1] = pair[0, lane], pair[1, lane]


@kernel
def _forward(
    net: Net,
    seen: Array,
    masks: Array,
    actions: Array,
    allowed: Array,
    unmasked: Array,
    logits: Array,
    hands: Array,
    kept: Array,
) -> None:
    table_blocks, blocks = new_blocks().each, new_blocks().each
    new = blocks[0].values[:, net.places[NEW]]
    for row in range(len(seen)):
        if row % ROWS == 0:
            copy_shared(net, seen[row:], table_blocks[0])
            tables = run_table(net, table_blocks)
        prefetch_row(kept[row])
        scores, own = score_cards(net, seen[row], tables.values[row % ROWS], blocks).values, unmasked[row]
        legal = allowed[row] = list_choices(net, seen[row], masks[row], actions[row])
        write_logits(scores, new, legal, own)
        for choice in range(CHOICES):
            logits[row, choice] = own[choice] if legal >> choice & 1 else ILLEGAL
        _write_hands(blocks[0], scores, new, hands[row])
        if kept.shape[1] and count(legal) > 1:
            copy_hidden(net.cards, blocks, kept[row], False)


@inlined
def _write_errors(logits: Array, new: Array, allowed: int, given: Array, errors: Struct) -> None:
    """From the gradients of a row of logits to those of the scores. These `logits` are not masked."""
    decline = given[DECLINE] * (allowed >> DECLINE & 1) + given[PASS_ON] * (allowed >> PASS_ON & 1)
    for card in range(ROWS):
        knock = given[ROWS + card] * (allowed >> ROWS + card & 1)
        throw = given[card] * (allowed >> card & 1) + knock + decline * new[card]
        if allowed >> TAKE & 1:
            throw += given[TAKE] * math.exp(np.float32(after_taking(logits, new, card) - logits[TAKE]))
        store(errors.values[card], where(1, throw, where(2, knock, 0)))


@kernel
def _backward(
    net: Net,
    turned: Net,
    patient: bool,
    found: Net,
    seen: Array,
    allowed: Array,
    unmasked: Array,
    kept: Array,
    given: Array,
) -> None:
    table_blocks, blocks, table_errors, errors = new_blocks().each, new_blocks().each, new_block(), new_block()
    new = blocks[0].values[:, net.places[NEW]]
    for first in range(0, len(seen), ROWS):
        copy_shared(net, seen[first:], table_blocks[0])
        run_table(net, table_blocks)
        for place in range(ROWS):
            row, bias = first + place, table_errors.values[place]
            for unit in range(0, net.cards.plan[1, INPUTS], WIDTH):
                store_at(bias, unit, 0)
            if row + 1 < len(seen):
                prefetch_row(seen[row + 1])
                prefetch_row(kept[row + 1])
            if row < len(seen) and count(allowed[row]) > 1:
                read_cards(net, seen[row], blocks[0])
                copy_hidden(net.cards, blocks, kept[row], True)
                _write_errors(unmasked[row], new, allowed[row], given[row], errors)
                for card in range(ROWS if patient else 0):
                    errors.values[card, 1] = 0
                add_gradients(turned.cards, blocks, errors, found.cards, bias)
        add_gradients(turned.table, table_blocks, table_errors, found.table, found.table.biases)


class FusedCards(torch.autograd.Function):
    """From observations and masks to the choices' actions and logits, and the two hands for the critic.

    The logits are for a softmax: a lone choice has no gradient. While `patient`, nor has the knock term.
    While `learning`, the forward pass keeps its activations, which the backward pass needs.
    """

    @staticmethod
    def forward(
        context: Any,
        encoding: Encoding,
        observations: Tensor,
        masks: Tensor,
        threads: int,
        patient: bool,
        learning: bool,
        *parameters: Tensor | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        pairs, size = as_pairs(parameters), len(observations)
        net, seen = pack_net(encoding, pairs), observations.contiguous().numpy()
        legal = masks.expand(size, ACTIONS).contiguous().numpy()
        actions, allowed = np.empty((size, CHOICES), np.int64), np.empty(size, np.int64)
        unmasked, logits = np.empty((size, CHOICES), np.float32), np.empty((size, CHOICES), np.float32)
        hands = np.empty((size, encoding.fields["cards"].shape[1], 2), np.float32)
        kept = np.empty((size, hidden_size(net.cards) if learning else 0), np.float32)
        rows = seen, legal, actions, allowed, unmasked, logits, hands, kept
        in_slices(lambda part: _forward(net, *(each[part] for each in rows)), size, threads)
        context.kept = pairs, net, threads, patient, (seen, allowed, unmasked, kept)
        options, summary = torch.from_numpy(actions), torch.from_numpy(hands.reshape(size, -1))
        context.mark_non_differentiable(options, summary)
        context.set_materialize_grads(False)
        return options, torch.from_numpy(logits), summary

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, _: None, gradient: Tensor, __: None) -> tuple[Tensor | None, ...]:
        pairs, net, threads, patient, kept = context.kept
        turned, rows = Net(turn(pairs[:2]), turn(pairs[2:]), net.places), (*kept, gradient.contiguous().numpy())

        def add(part: slice, table: Layers, cards: Layers) -> None:
            _backward(net, turned, patient, Net(table, cards, net.places), *(each[part] for each in rows))

        table, cards = sum_gradients([net.table, net.cards], len(gradient), threads, add)
        return None, None, None, None, None, None, *as_gradients(table, pairs[:2]), *as_gradients(cards, pairs[2:])
