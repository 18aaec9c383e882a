"""Asking a player for its probabilities in many private states at once."""

from typing import Any

import numpy as np

from agents.evaluation.exact.hands import BITS_PER_DRAW, Reach
from gin_env import stopping
from gin_env.checks import brief
from gin_env.compiled.jit import Array, kernel
from gin_env.engine.state import ACTION, MOVER, new_tables
from gin_env.game.view import refusal
from gin_env.moves import ACTIONS, STOCK, IllegalMove
from gin_env.players.choose import choose
from gin_env.rules import Rules
from gin_env.seats import Positions, take_seat
from gin_env.seats.sampling import Sampling

BLIND_TO_DRAWS = ("planes-v1", "features-v1")
"""The encodings that do not show which cards a seat drew in its earlier turns."""
_AT_ONCE = 1024
_ASKED_TWICE = 8


@kernel
def _set_tables(nodes: Array, node: Array, hand: Array, draws: Array, tables: Array) -> None:
    for i in range(len(node)):
        source, seat, earlier = nodes[node[i]], nodes[node[i]].board.to_move, draws[i]
        tables[i].board, tables[i].seats[seat] = source.board, source.seats[seat]
        board, me = tables[i].board, tables[i].seats[seat]
        me.hand = hand[i]
        for row in range(board.move_count - 1, -1, -1):
            if board.log[row, MOVER] == seat and board.log[row, ACTION] == STOCK:
                me.draws[row] = earlier & (1 << BITS_PER_DRAW) - 1
                earlier >>= BITS_PER_DRAW


@kernel
def _choose_each(tables: Array, seat: int, styles: Array, actions: Array) -> None:
    for i in range(len(actions)):
        actions[i] = choose(styles[0], tables[i].board, tables[i].seats[seat])


class Policy:
    """A player as it plays: by its probabilities if it samples or is `random`, and otherwise by its one move.

    Attributes:
        sees_draws: Whether its moves may depend on which of its cards it drew in earlier turns, and when.
    """

    def __init__(self, player: Any, rules: Rules) -> None:
        self._samples = getattr(player, "sample", False) is True
        player = player.player if isinstance(player, Sampling) else player
        self._rules, self._tables = rules, new_tables(rules, _AT_ONCE)
        self._seat = seat = take_seat(player, _AT_ONCE)
        if seat.remembers:
            seat.close()
            raise ValueError(f"an exact best response needs a player without memory, and {seat.name} may keep one")
        if self._samples and not (seat.compiled or seat.has_probabilities):
            raise ValueError(f"{seat.name} samples its moves, so an exact best response needs its probabilities")
        seat.start(rules)
        self._is_uniform = seat.compiled and player.kind == "random"
        by_observation = seat.batched and (hasattr(player, "probabilities_batch") or not self._samples)
        is_blind = by_observation and seat.encoding.name in BLIND_TO_DRAWS  # type: ignore[attr-defined]
        self.sees_draws = not (is_blind or self._is_uniform)

    def probabilities(self, nodes: Array, reach: Reach) -> Array:
        """A row of 108 for each private state. The player is to move at every node, and in the same seat."""
        mover, answers = int(nodes[0]["board"]["to_move"]), np.empty((len(reach), ACTIONS))
        for start in range(0, len(reach), _AT_ONCE):
            stopping.check()
            part = slice(start, start + _AT_ONCE)
            _set_tables(nodes, reach.node[part], reach.hand[part], reach.draws[part], self._tables)
            positions = Positions(self._rules, self._tables, np.arange(len(reach.node[part])), mover)
            with stopping.abandonable():
                answers[part] = self._answer(positions, mover)
        return answers

    def _answer(self, positions: Positions, mover: int) -> Array:
        masks = positions.masks()
        if self._is_uniform:
            return masks / masks.sum(axis=1, keepdims=True)
        if self._seat.compiled:
            actions = np.empty(len(positions), np.int64)
            _choose_each(self._tables, mover, self._seat.style(self._rules), actions)
        elif self._samples:
            return self._legal_probabilities(positions, masks)
        else:
            actions = self._moves(positions, masks)
        return actions[:, None] == np.arange(ACTIONS)

    def _legal_probabilities(self, positions: Positions, masks: Array) -> Array:
        given = np.asarray(self._seat.probabilities(positions), np.float64)
        if given.shape == masks.shape and given.min() >= 0 and np.isfinite(given.max()):
            legal = given * masks
            if (totals := legal.sum(axis=1, keepdims=True)).all():
                return legal / totals
        raise ValueError(
            f"the probabilities of {self._seat.name} must be {ACTIONS} numbers from 0 up, "
            f"not all on illegal moves: {brief(given)}"
        )

    def _moves(self, positions: Positions, masks: Array) -> Array:
        actions, name = self._seat.act(positions), self._seat.name
        for fault in positions.faults.values():
            raise IllegalMove(f"{name} made no legal move: {fault}")
        is_legal = (masks & (actions[:, None] == np.arange(ACTIONS))).any(axis=1)
        if not is_legal.all():
            row = int(is_legal.argmin())
            action = int(actions[row])
            why = refusal(positions.views()[row], action) if 0 <= action < ACTIONS else f"{action} is no action"
            raise IllegalMove(f"{name} made no legal move: {why}")
        self._require_fixed_moves(positions)
        return actions

    def _require_fixed_moves(self, positions: Positions) -> None:
        """One draw from a random player would pass for its policy, and give a figure that is too high."""
        some = slice(_ASKED_TWICE)
        if not np.array_equal(self._seat.act(positions.only(some)), self._seat.act(positions.only(some))):
            raise ValueError(
                f"{self._seat.name} makes different moves in the same position, so an exact best response needs its "
                "probabilities: give it probabilities(view), and load it with sample=True or --sample"
            )
