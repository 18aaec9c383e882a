"""A tournament's blocks of matches as Ray tasks. Players travel as bytes, so workers need none of the user's files."""

import itertools
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from agents.cluster import RETRIES, cpus_to_reserve, is_users_own
from agents.evaluation.arena import Job, play_block
from agents.evaluation.tally import Tally
from gin_env.players import Player, player_name
from gin_env.rules import Rules


def pack(player: Player) -> bytes:
    """A player, with the code of its class if that is the user's own and so may be missing on a worker."""
    modules = [sys.modules.get(kind.__module__) for kind in type(player).__mro__]
    own = {module for module in modules if module is not None and is_users_own(module)}
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(player)
    except Exception as error:  # Pickling runs the player's own hooks, which may raise anything.
        raise TypeError(f"the player {player_name(player)} cannot be sent to Ray's workers: {error}") from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _play(player: bytes, opponent: bytes, rules: Rules, seed: int, pairs: range, threads: int) -> Tally:
    try:
        players = pickle.loads(player), pickle.loads(opponent)
    except ImportError as error:
        raise ValueError(f"a player needs a module that is not installed on a Ray worker: {error}") from None
    return play_block(*players, rules, seed, pairs, threads)


def spread(
    seats: Sequence[Sequence[bytes]], jobs: Iterable[Job], rules: Rules, seed: int, threads: int
) -> Iterator[tuple[Job, Tally]]:
    """Each job with its tally, once, as they finish. Ray plays a block again if its worker dies."""
    threads = cpus_to_reserve(threads)
    task = ray.remote(num_cpus=threads, max_retries=RETRIES)(_play)
    stored = [[ray.put(player) for player in seat] for seat in seats]
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    try:
        while True:
            # Enough to keep a growing cluster busy, without queueing millions of blocks.
            room = 4 * int(ray.cluster_resources().get("CPU", 0)) + 4 - len(running)
            for first, second, pairs in itertools.islice(waiting, max(room, 0)):
                block = task.remote(stored[0][first], stored[1][second], rules, seed, pairs, threads)
                running[block] = first, second, pairs
            if not running:
                return
            ray.wait(list(running))
            for block in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                yield running.pop(block), _tally(block)
    finally:
        for block in running:
            ray.cancel(block)


def _tally(block: Any) -> Tally:
    try:
        return ray.get(block)
    except RayTaskError as error:
        if isinstance(error.cause, ValueError | TypeError | OSError):
            raise error.cause from None  # Worded as in one process, without the worker's traceback.
        raise
    except RayError as error:
        raise ChildProcessError(f"Ray could not finish a block of matches: {str(error)[:300]}") from None
