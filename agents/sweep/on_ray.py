"""Trials as Ray tasks, on nodes that need not share a disk with this one.

A task trains in a scratch folder, and puts a copy of it in a queue at each checkpoint. This process writes the copy
down, and a task that is started again gets it back.
"""

import contextlib
import json
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from agents.cluster import cpus_to_reserve, new_runtime_env
from agents.models.checkpoints import BEST, LAST
from agents.sweep.inputs import Inputs
from agents.sweep.workers import SECONDS_TO_SAVE, Ended, OnCheckpoint, Trial, Workers, reason
from agents.training import folder
from gin_env import stopping
from gin_env.files import short_path, write_atomically

Files = dict[str, bytes]
"""Contents by relative path."""

_ORDER = {folder.CONFIG: -3, BEST: -2, LAST: -1, folder.EVALUATION: 1}
"""Before and after the other files, so that a copy that stops halfway can still be resumed."""
_POLL_SECONDS = 0.1


def _read_folder(run: Path) -> Files:
    files = (file for file in run.rglob("*") if file.is_file() and not file.name.startswith("."))
    return {file.relative_to(run).as_posix(): file.read_bytes() for file in files}


def _write_folder(run: Path, files: Files) -> None:
    for name in sorted(files, key=lambda name: _ORDER.get(name, 0)):
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(run / name, files[name])


def _train(name: str, config: bytes, inputs: Inputs, earlier: Files, home: Path, copies: Queue) -> str | None:
    """Returns why the trial failed, if it did. `home` is the command's working folder, which this node may lack."""
    try:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(home if home.is_dir() else scratch):
            run = Path(scratch, "run")
            _write_folder(run, earlier)
            with inputs.installed():
                inputs.train(pickle.loads(config), run, lambda _: copies.put((name, _read_folder(run))))
    except Exception as error:
        return reason(error)
    return None


def require_devices(trials: Sequence[Trial]) -> None:
    for device in {trial.config.device for trial in trials}:
        if device.startswith("cuda:"):
            raise ValueError(f'Ray chooses each trial\'s GPU, so write device = "cuda" in place of "{device}"')
        if device == "cuda" and not ray.cluster_resources().get("GPU"):
            raise ValueError('device = "cuda" needs a GPU, and this Ray has none')


class RayTasks(Workers):
    """A stop is deferred during Ray's calls, which would turn it into another exception."""

    def __init__(self, inputs: Inputs, out: Path, on_checkpoint: OnCheckpoint) -> None:
        super().__init__(inputs, out, on_checkpoint)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": here}
        self._copies = Queue(actor_options=options)
        self._stored_inputs = ray.put(inputs)
        self._runtime_env = new_runtime_env()
        self._running: dict[Any, Trial] = {}

    @stopping.deferred()
    def start(self, trial: Trial) -> None:
        config = trial.config
        # Ray's own retry would begin again with the folder that the first try was given.
        task = ray.remote(
            num_cpus=cpus_to_reserve(config.cores),
            num_gpus=int(config.device == "cuda"),
            max_retries=0,
            runtime_env=self._runtime_env,
        )
        earlier = _read_folder(self.out / trial.name)
        arguments = trial.name, pickle.dumps(config), self._stored_inputs, earlier, Path.cwd(), self._copies
        self._running[task(_train).remote(*arguments)] = trial

    @stopping.deferred()
    def wait(self) -> list[Ended]:
        ended = ray.wait(list(self._running), timeout=_POLL_SECONDS)[0]
        while not self._copies.empty():  # After the wait, so that an ended trial's last copy is among these.
            self.on_checkpoint(self._write_down(*self._copies.get()))
        return [_outcome(task, self._running.pop(task)) for task in ended]

    def _write_down(self, name: str, files: Files) -> Path:
        run = self.out / name
        if folder.EVALUATION in files:  # It names the worker's scratch folder.
            figures = json.loads(files[folder.EVALUATION]) | {"player": str(short_path(run))}
            files[folder.EVALUATION] = f"{json.dumps(figures, indent=2)}\n".encode()
        _write_folder(run, files)
        return run

    def close(self) -> None:
        try:
            tasks = list(self._running)
            for task in tasks:
                ray.cancel(task)  # As Ctrl-C would, so that the trial saves and clears its scratch folder.
            for task in ray.wait(tasks, num_returns=len(tasks), timeout=SECONDS_TO_SAVE)[1]:
                ray.cancel(task, force=True)
            while not self._copies.empty():
                self._write_down(*self._copies.get())
        finally:
            self._copies.shutdown(force=True)


def _outcome(task: Any, trial: Trial) -> Ended:
    try:
        return Ended(trial, ray.get(task))
    except RayTaskError as error:  # A module that the worker lacks, for one.
        return Ended(trial, reason(error.cause))
    except RayError as error:
        return Ended(trial, reason(error), died=True)
