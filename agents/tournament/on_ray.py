"""A tournament's blocks of matches as Ray tasks. Players travel as bytes, so workers need none of the user's files."""

import contextlib
import dataclasses
import functools
import io
import itertools
import pickle
import sys
from collections.abc import Generator, Iterable, Sequence
from types import ModuleType
from typing import Any

import cloudpickle
import ray
from ray.exceptions import RayError, RayTaskError

from agents.cluster import RETRIES, cpus_to_reserve, is_users_own, new_runtime_env
from agents.evaluation.arena import batches_for
from agents.evaluation.mirror import play_pairs
from agents.evaluation.plan import Plan
from agents.players.learned import Learned
from agents.players.loading import Contestant
from agents.tournament.pairing import PairingTally
from gin_env import stopping
from gin_env.encodings import own_encodings
from gin_env.players import Player, player_name
from gin_env.players.faults import blame_of
from gin_env.seats.registry import Loading
from gin_env.seats.sampling import Sampling

_LOOK_SECONDS = 0.5
MOST_PRINTED = 100_000
"""The most characters that the players of one block can print. Ray itself would show the user none of them."""

Job = tuple[int, int, range]
"""Two players' places in a list, and a block of pairs of matches."""


def pack(player: Player) -> bytes:
    """A player as one or two pickles, for a worker to try in turn.

    The first holds the code of the player's class, if that is the user's own. The second also holds that of its
    network's layers and of the encodings. It is only for a worker that cannot import them, since such code may not
    pickle, and an encoding that is both unpickled and imported would be registered twice.
    """
    inner: Any = player.player if isinstance(player, Sampling) else player
    is_learned = isinstance(inner, Learned)
    network: Any = inner.current_network() if is_learned else getattr(inner, "network", None)
    classes = _own_modules([*type(inner).__mro__, *type(network).__mro__])
    pickles = [_pickled(player, classes)]

    layers = network.modules() if is_learned else ()
    encodings: list[Any] = own_encodings()
    others = _own_modules(kind for layer in layers for kind in type(layer).__mro__)
    others |= _own_modules(each.definition for each in encodings)
    if others - classes:
        with contextlib.suppress(TypeError):
            pickles.append(_pickled(player, classes | others))
    return pickle.dumps(pickles)


def _own_modules(definitions: Iterable[object]) -> set[ModuleType]:
    """The user's modules that define these classes and functions."""
    modules = (sys.modules.get(each.__module__) for each in definitions)
    return {module for module in modules if module is not None and is_users_own(module)}


def _pickled(player: Player, with_code_of: set[ModuleType]) -> bytes:
    for module in with_code_of:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((own_encodings(), player))  # Unpickling the encodings registers them.
    except Exception as error:  # Pickling runs the player's own hooks, which may raise anything.
        raise TypeError(f"the player {player_name(player)} cannot be sent to Ray's workers: {error}") from None
    finally:
        for module in with_code_of:
            cloudpickle.unregister_pickle_by_value(module)


def _unpack(packed: bytes) -> Player:
    for pickled in pickle.loads(packed):
        try:
            return pickle.loads(pickled)[1]
        except ImportError as error:
            missing = error
    raise ValueError(f"a player needs a module that is not installed on a Ray worker: {missing}")


class Sender:
    """What the workers get of one player. A player that cannot be sent is refused at once."""

    def __init__(self, contestant: Contestant) -> None:
        self._contestant = contestant
        self._packed = pack(contestant.player)

    def for_block(self) -> Any:
        """A packed player for each half. A user's class is called for each, as copies share their random state."""
        if self._contestant.is_remade:
            return [pack(self._contestant.fresh()) for _ in range(2)]
        return self._stored

    @functools.cached_property
    def _stored(self) -> Any:
        return ray.put([self._packed] * 2)


class _Sent(Contestant):
    """A player that came as bytes, once for each half of a block."""

    def __init__(self, halves: Sequence[bytes]) -> None:
        super().__init__(_unpack(halves[0]), Loading())
        self._halves = iter(halves)

    def fresh(self) -> Player:
        return _unpack(next(self._halves))


class _Printed(io.StringIO):
    """The start of what is written to it."""

    def write(self, text: str) -> int:
        room = MOST_PRINTED - self.tell()
        if room >= 0:
            notice = f"\n[the rest is left out: on Ray, the limit is {MOST_PRINTED:,} characters a block]\n"
            super().write(text if len(text) <= room else text[:room] + notice)
        return len(text)

    def fileno(self) -> int:
        return 2  # For a player that hands its streams to a process of its own.


def play_block(
    player: Sequence[bytes], opponent: Sequence[bytes], plan: Plan, pairs: range
) -> tuple[PairingTally, str]:
    """The tally of a block between two packed players, and what they printed."""
    printed = _Printed()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        one, other = _Sent(player), _Sent(opponent)
        batches = batches_for((one, other), plan.rules)
        work = play_pairs(one, other, plan, pairs, batches.rounds(pairs), False)
        return sum(map(PairingTally.of, work), PairingTally()), printed.getvalue()


def spread(
    seats: Sequence[Sequence[Sender]], jobs: Iterable[Job], plan: Plan
) -> Generator[tuple[Job, PairingTally], None, None]:
    """Each job with its tally, once, as they finish. Ray plays a block again if its worker dies."""
    plan = dataclasses.replace(plan, threads=cpus_to_reserve(plan.threads))
    task = ray.remote(num_cpus=plan.threads, max_retries=RETRIES, runtime_env=new_runtime_env())(play_block)
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    try:
        while True:
            # Enough to keep a growing cluster busy, without queueing millions of blocks.
            places = 4 * int(ray.cluster_resources().get("CPU", 0)) + 4 - len(running)
            for first, second, pairs in itertools.islice(waiting, max(places, 0)):
                block = task.remote(seats[0][first].for_block(), seats[1][second].for_block(), plan, pairs)
                running[block] = first, second, pairs
            if not running:
                return
            with stopping.deferred():  # Ray's own waiting would turn the stop into another exception.
                ray.wait(list(running), timeout=_LOOK_SECONDS)
            stopping.check()
            for block in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                yield running.pop(block), _tally(block)
    finally:
        for block in running:
            ray.cancel(block)


def _tally(block: Any) -> PairingTally:
    try:
        tally, printed = ray.get(block)
    except RayTaskError as error:
        if isinstance(error.cause, ValueError | TypeError | OSError) or blame_of(error.cause):
            raise error.cause from None  # Worded as in one process, without the worker's traceback.
        raise
    except RayError as error:
        raise ChildProcessError(f"Ray could not finish a block of matches: {str(error)[:300]}") from None
    print(printed, end="", file=sys.stderr, flush=True)
    return tally
