"""A training run from start to finish: learn, judge, checkpoint, and evaluate the best."""

import contextlib
import json
import math
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.evaluation.arena import evaluate
from agents.models.checkpoints import BEST, LAST, read_checkpoint, save_checkpoint
from agents.players.learned import torch_threads
from agents.players.loading import load
from agents.training import folder
from agents.training.allocator import keep_freed_memory, release_freed_memory
from agents.training.config import SEEDS, Config
from agents.training.learner import Learner
from agents.training.metrics import Row, write_metrics
from gin_env.files import read_text


class Interrupted(Exception):
    """A signal stopped the run, after its state was saved."""

    def __init__(self, number: int, steps: int) -> None:
        super().__init__(number, steps)
        self.signal, self.steps = number, steps


@contextlib.contextmanager
def _deferred_signals(received: list[int]) -> Iterator[None]:
    """Collect Ctrl-C and SIGTERM, so that the run can stop between updates."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Run:
    def __init__(self, config: Config, out: Path, quiet: bool) -> None:
        self.config, self.out, self.quiet = config, out, quiet
        self.judges = [load(name, config.rules, seed=1) for name in config.judged_against]
        self.learner = Learner(config)
        self.rows: list[Row] = []
        self.signals: list[int] = []
        self.seconds, self.best = 0.0, -math.inf

    def restore(self) -> None:
        checkpoint = read_checkpoint(self.out / LAST)
        try:
            self.learner.restore(checkpoint)
            self.rows = [{name: value + 0 for name, value in row.items()} for row in checkpoint.about["metrics"]]
            self.seconds = float(checkpoint.about["seconds"])
            if (self.out / BEST).exists():
                self.best = float(read_checkpoint(self.out / BEST).about["selection_win_rate"])
        except (KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise ValueError(f"{checkpoint.path} does not hold this run's training state ({error!r})") from None

    @property
    def progress(self) -> float:
        config = self.config
        return min(self.seconds / 60 / config.minutes if config.minutes else self.learner.steps / config.steps, 1)

    def learn(self, on_checkpoint: Callable[[Path], None] | None) -> None:
        config, learner = self.config, self.learner
        total = None if config.minutes else config.steps
        with tqdm(total=total, initial=learner.steps, unit=" steps", unit_scale=True, disable=self.quiet) as bar:
            bar.mininterval = 0.2 if sys.stderr.isatty() else 10
            while self.progress < 1:
                started, before, earlier = time.monotonic(), learner.steps, self.seconds
                due = (before // config.checkpoint_every + 1) * config.checkpoint_every
                learner.reseed()
                while learner.steps < due and self.progress < 1 and not self.signals:
                    learner.learn_once(1 - self.progress)
                    self.seconds = earlier + time.monotonic() - started
                    bar.update(min(learner.steps, total or learner.steps) - bar.n)
                learner.catch_up()
                self.seconds = earlier + time.monotonic() - started
                if learner.steps >= due or self.progress == 1:
                    self._judge((learner.steps - before) / (self.seconds - earlier))
                    bar.set_postfix_str(f"wins {self.rows[-1]['win_rate']:.1%}", refresh=False)
                    learner.take_snapshot()
                release_freed_memory()
                self._save()
                if on_checkpoint is not None:
                    on_checkpoint(self.out)
                self._stop_if_asked()

    def _stop_if_asked(self, *_: object) -> None:
        if self.signals:
            raise Interrupted(self.signals[0], self.learner.steps)

    def _judge(self, speed: float) -> None:
        """Play the judges on the selection seed, and keep the weights if they are the best yet."""
        config, player = self.config, self.learner.player("learner")
        results = [
            evaluate(player, judge, config.rules, config.selection_matches, 2 * SEEDS + config.seed, config.threads)
            for judge in self.judges
        ]
        row: Row = {
            "steps": self.learner.steps,
            "seconds": self.seconds,
            "time": time.time(),
            "steps_per_second": speed,
        }
        row |= {name: statistics.fmean(each[name] for each in results) for name in ("win_rate", "points_per_deal")}
        for side, name in enumerate(("win_rate_low", "win_rate_high")):
            row[name] = statistics.fmean(each["win_rate_ci"][side] for each in results)
        self.rows.append(row | self.learner.statistics())
        if row["win_rate"] >= self.best:
            self.best = row["win_rate"]
            about = self._about() | {"selection_win_rate": self.best}
            save_checkpoint(self.out / BEST, self.learner.network, about, self.learner.critic_state())

    def _about(self) -> dict[str, Any]:
        return {"episode": self.config.episode, "config": self.config.to_dict(), "steps": self.learner.steps}

    def _save(self) -> None:
        state = {"seconds": self.seconds, "snapshots": self.learner.snapshots, "metrics": self.rows}
        save_checkpoint(self.out / LAST, self.learner.network, self._about() | state, self.learner.state())
        self.write_metrics()

    def write_metrics(self) -> None:
        write_metrics(self.out, self.rows, f"{self.config.rules}, against {', '.join(self.config.judged_against)}")

    def finish(self) -> dict[str, Any]:
        """Evaluate the best weights on a seed that neither training nor selection has used."""
        config = self.config
        best, seed = load(self.out, config.rules), SEEDS + config.seed
        figures = evaluate(
            best, self.judges[0], config.rules, config.final_matches, seed, config.threads, None, self._stop_if_asked
        )
        folder.write_json(self.out / folder.EVALUATION, figures)
        return figures


def train(
    config: Config,
    out: Path | str,
    resume: bool = False,
    quiet: bool = False,
    on_checkpoint: Callable[[Path], None] | None = None,
) -> dict[str, Any]:
    """Train into the folder `out`, and return the final evaluation. Ctrl-C or SIGTERM raises `Interrupted`."""
    out = Path(out)
    resuming = resume and not folder.is_unused(out)
    if resuming:
        _require_same_run(config, out)
        if (out / folder.EVALUATION).exists():
            return dict(json.loads(read_text(out / folder.EVALUATION)))
    else:
        folder.require_unused(out)
    keep_freed_memory()
    with torch_threads(config.threads):
        run = _Run(config, out, quiet)
        if config.warm_start and not (resuming and (out / LAST).exists()):
            run.learner.warm_start()
        with folder.claimed(out), _deferred_signals(run.signals):
            if not resuming:
                folder.require_unused(out)  # Again, now that no other run can slip in.
                folder.write_config(out, config)
            elif (out / LAST).exists():
                run.restore()
                run.write_metrics()
            run.learn(on_checkpoint)
            return run.finish()


def _require_same_run(config: Config, out: Path) -> None:
    stored = folder.read_config(out)
    for key, value in vars(config).items():
        if key not in ("threads", "device") and value != getattr(stored, key):
            raise ValueError(f"the run in {out} has {key} = {getattr(stored, key)}, so it cannot resume with {value}")
