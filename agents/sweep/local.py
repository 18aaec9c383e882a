"""Trials on this machine, without Ray: one after another in this process, or each in a process of its own."""

import _thread
import contextlib
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path

from agents.sweep.inputs import Inputs
from agents.sweep.workers import SECONDS_TO_SAVE, Ended, OnCheckpoint, Trial, Workers, reason
from gin_env import stopping

_POLL_SECONDS = 0.5


class ThisProcess(Workers):
    def start(self, trial: Trial) -> None:
        self._trial = trial

    def wait(self) -> list[Ended]:
        callers_errors = []

        def on_checkpoint(run: Path) -> None:
            try:
                self.on_checkpoint(run)
            except Exception as error:
                callers_errors.append(error)
                raise

        try:
            self.inputs.train(self._trial.config, self.out / self._trial.name, on_checkpoint)
        except Exception as error:
            if callers_errors:
                raise
            return [Ended(self._trial, reason(error))]
        return [Ended(self._trial)]

    def close(self) -> None:
        """Nothing runs outside `wait`."""


class Processes(Workers):
    """Each trial is pickled to a new Python's standard input, and the end of that input tells it to stop.

    So no worker outlives this process. `multiprocessing` is not used, since it would run the user's script again.
    """

    def __init__(self, inputs: Inputs, out: Path, on_checkpoint: OnCheckpoint) -> None:
        super().__init__(inputs, out, on_checkpoint)
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._news: queue.SimpleQueue[Path | Ended] = queue.SimpleQueue()

    def start(self, trial: Trial) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as local; local.work()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            start_new_session=True,  # Ctrl-C reaches this process alone, which then stops the workers.
        )
        self._running[trial.name] = process
        threading.Thread(target=self._follow, args=(trial, process), daemon=True).start()

    def _follow(self, trial: Trial, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        run = self.out / trial.name
        last = {}
        with contextlib.suppress(OSError, ValueError), process.stdout:  # The process may end at any moment.
            process.stdin.write(pickle.dumps((self.inputs, pickle.dumps(trial.config), run)))
            process.stdin.flush()
            for last in map(json.loads, process.stdout):
                if "failure" not in last:
                    self._news.put(run)
        status = process.wait()
        if "failure" in last:
            self._news.put(Ended(trial, last["failure"]))
        else:
            self._news.put(Ended(trial, f"its process ended with the status {status}", died=status < 0))

    def wait(self) -> list[Ended]:
        try:
            news = self._news.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return []
        if isinstance(news, Path):
            self.on_checkpoint(news)
            return []
        _end_input(self._running.pop(news.trial.name))
        return [news]

    def close(self) -> None:
        for process in self._running.values():
            _end_input(process)
        for process in self._running.values():
            try:
                process.wait(SECONDS_TO_SAVE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _end_input(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    with contextlib.suppress(OSError):
        process.stdin.close()


def work() -> None:
    """A worker process. It writes a line of JSON for each checkpoint, and a last one that has the key "failure"."""
    news = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What the user's code prints is not news.
    inputs, config, run = pickle.load(sys.stdin.buffer)

    def tell(**message: str | None) -> None:
        with contextlib.suppress(BrokenPipeError):  # The command has been killed, and this process is about to stop.
            news.write(f"{json.dumps(message)}\n".encode())

    def stop_at_the_end_of_input() -> None:
        os.read(0, 1)
        _thread.interrupt_main(signal.SIGTERM)

    try:
        with stopping.stoppable(), inputs.installed():
            threading.Thread(target=stop_at_the_end_of_input, daemon=True).start()
            inputs.train(pickle.loads(config), run, lambda _: tell())
        tell(failure=None)
    except Exception as error:
        tell(failure=reason(error))
    except stopping.Interrupted as stop:
        sys.exit(128 + stop.signal)
