"""Advantages and returns for self-play, where the seats take uneven turns."""

from typing import Any

import numpy as np

from gin_env.checks import real_number
from gin_env.compiled.jit import Array


def seat_advantages(
    seats: Any,
    rewards: Any,
    terminated: Any,
    values: Any,
    last_seat: Any,
    last_value: Any,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
) -> tuple[Array, Array]:
    """Generalised advantage estimates for a rollout of `TwoSeatEnv`, each move for the seat that made it.

    A move leads to the same seat's next move, which may be one, two or three steps later, and it earns all that the
    seat is paid until then, during the other seat's moves too. `gamma` and `gae_lambda` apply once for each of a
    seat's own moves. If the rollout stops while a seat is waiting, nothing is known yet of that seat's last move: its
    advantage is 0.

    Args:
        seats: (steps, tables): who made each move.
        rewards: (steps, tables, 2): `Step.rewards` after each move.
        terminated: (steps, tables): `Step.terminated` after each move.
        values: (steps, tables): the mover's value before each move.
        last_seat: (tables,): who is to move after the rollout.
        last_value: (tables,): that seat's value then.
        gamma: The discount.
        gae_lambda: From 0, which trusts the values, to 1, which trusts the rewards.

    Returns:
        The advantages and the returns, each (steps, tables) of float32.
    """
    gamma, gae_lambda = real_number("gamma", gamma, 0, 1), real_number("gae_lambda", gae_lambda, 0, 1)
    seats, last_seat = np.asarray(seats, np.int64), np.asarray(last_seat, np.int64)
    rewards, values, last_value = (np.asarray(each, np.float32) for each in (rewards, values, last_value))
    terminated, shape = np.asarray(terminated, np.bool_), seats.shape
    if len(shape) != 2 or not all(np.isin(each, (0, 1)).all() for each in (seats, last_seat)):
        raise ValueError("seats must have the shape (steps, tables), and a seat is 0 or 1")
    for name, given, wanted in (
        ("rewards", rewards, (*shape, 2)),
        ("terminated", terminated, shape),
        ("values", values, shape),
        ("last_seat", last_seat, shape[1:]),
        ("last_value", last_value, shape[1:]),
    ):
        if given.shape != wanted:
            raise ValueError(f"{name} must have the shape {wanted}, not {given.shape}")

    # Going backwards, by table and seat: what the seat's previous move is worth, and whether that is known yet.
    tables, advantages = np.arange(shape[1]), np.zeros(shape, np.float32)
    worth, known = np.zeros((shape[1], 2), np.float32), np.zeros((shape[1], 2), np.bool_)
    worth[tables, last_seat], known[tables, last_seat] = gamma * last_value, True
    for step in reversed(range(shape[0])):
        worth[terminated[step]], known[terminated[step]] = 0, True
        worth += rewards[step]
        mover = tables, seats[step]
        advantages[step] = np.where(known[mover], worth[mover] - values[step], 0)
        worth[mover], known[mover] = gamma * (values[step] + gae_lambda * advantages[step]), True
    return advantages, advantages + values
