"""Handing trials to workers, and starting a trial again when its worker dies."""

import abc
import collections
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agents.cluster import RETRIES
from agents.sweep.inputs import Inputs
from agents.training import Config
from gin_env import stopping
from gin_env.players.faults import blame_of

OnCheckpoint = Callable[[Path], object]
SECONDS_TO_SAVE = 30
"""How long a stopped trial has before its worker is killed."""


class Trial(NamedTuple):
    name: str
    """Its run folder, within the folder of all the trials."""
    setting: int
    """Trials that differ only in their seed share this number."""
    changes: dict[str, Any]
    """What sets it apart from the trials of other settings."""
    config: Config


class Ended(NamedTuple):
    trial: Trial
    failure: str | None = None
    died: bool = False
    """Whether it was the worker that failed, so that another try may succeed."""


class Workers(abc.ABC):
    """A place where trials train. Each ends as a run folder under `out`, and goes on from what that holds."""

    def __init__(self, inputs: Inputs, out: Path, on_checkpoint: OnCheckpoint) -> None:
        self.inputs = inputs
        self.out = out
        self.on_checkpoint = on_checkpoint

    @abc.abstractmethod
    def start(self, trial: Trial) -> None: ...

    @abc.abstractmethod
    def wait(self) -> list[Ended]:
        """Wait for news, call `on_checkpoint` for what has arrived, and return the trials that have ended."""

    @abc.abstractmethod
    def close(self) -> None:
        """Stop the trials that still run, and keep what they have done."""


def reason(error: BaseException) -> str:
    """Why a trial failed, on one line."""
    is_refusal = isinstance(error, ValueError | TypeError | OSError)
    text = blame_of(error) or (str(error) if is_refusal else f"{type(error).__name__}: {error}")
    return " ".join(text.split())[:500]


def run_trials(trials: Sequence[Trial], workers: Workers, jobs: int) -> dict[str, str]:
    """Train up to `jobs` trials at a time. Returns why each trial that failed did so."""
    waiting = collections.deque(trials)
    running = 0
    deaths: collections.Counter[str] = collections.Counter()
    failures = {}
    try:
        while waiting or running:
            stopping.check()
            while waiting and running < jobs:
                workers.start(waiting.popleft())
                running += 1
            for trial, failure, died in workers.wait():
                running -= 1
                deaths[trial.name] += died
                if died and deaths[trial.name] <= RETRIES:
                    waiting.appendleft(trial)
                elif failure is not None:
                    failures[trial.name] = failure
    finally:
        with stopping.deferred():
            workers.close()
    return failures
