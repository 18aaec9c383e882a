"""A training run from start to finish: learn, judge, checkpoint, and evaluate the best."""

import contextlib
import dataclasses
import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from agents.evaluation.arena import evaluate
from agents.models.checkpoints import BEST, LAST, read_checkpoint, save_checkpoint
from agents.players.learned import torch_threads
from agents.players.loading import load
from agents.training import folder, resuming
from agents.training.allocator import keep_freed_memory, release_freed_memory
from agents.training.config import SEEDS, Config
from agents.training.kept_weights import KeptWeights, names_in
from agents.training.learner import Learner
from agents.training.metrics import Row, write_metrics
from agents.training.stopping import Abandoned, Interrupted, Signals
from gin_env.players import Player

_FIRST_COLUMNS = ("steps", "seconds", "time", "steps_per_second")


class _Run:
    def __init__(
        self,
        began: folder.StoredRun,
        out: Path,
        weights: KeptWeights,
        players: Mapping[str, Player],
        network: type | str | None,
    ) -> None:
        config = began.config
        self.network = network or config.network
        self.config, self.fingerprints, self.out, self.weights = config, began.weights, out, weights
        self.judges = [players.get(name) or self._load(name, seed=1) for name in config.judged_against]
        opponents = {name: self._load(name) for name in config.opponent if name in weights.sources}
        start = str(weights.sources.get(config.warm_start, config.warm_start))
        self.learner = Learner(dataclasses.replace(config, warm_start=start), opponents | dict(players))
        self.rows: list[Row] = []
        self.unjudged: Row | None = None
        """The row of a checkpoint that is saved, and has yet to play the judges."""
        self.signals = Signals()
        self.seconds, self.best = 0.0, -math.inf

    def _load(self, name: str, seed: int = 0) -> Player:
        source = self.weights.sources.get(name)
        player: Any = load(source or name, self.config.rules, seed, network=self.network)
        if source is not None:
            player.name = str(Path(name).expanduser())
        return player

    def _best_player(self) -> Player:
        return load(self.out, self.config.rules, network=self.config.network)

    def restore(self) -> None:
        checkpoint = read_checkpoint(self.out / LAST)
        try:
            self.learner.restore(checkpoint)
            self.rows = [_numbers(row) for row in checkpoint.about["metrics"]]
            self.unjudged = _numbers(checkpoint.about.get("unjudged") or {}) or None
            self.seconds = float(checkpoint.about["seconds"])
        except (KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise ValueError(f"{checkpoint.path} does not hold this run's training state ({error!r})") from None
        self._write_metrics()
        resuming.set_damage_aside(self.out)
        if (self.out / BEST).exists():
            self.best = float(read_checkpoint(self.out / BEST).about["selection_win_rate"])
            if 0 in self.config.opponent.values():
                # Version 0.1.0 also judged against opponents of no weight, so its figure may be on another scale.
                self.best = self._play_judges(self._best_player())["win_rate"]
        elif self.rows and self.unjudged is None:
            self._keep_if_best(self._play_judges(self.learner.player("learner"))["win_rate"])

    @property
    def progress(self) -> float:
        config = self.config
        return min(self.seconds / 60 / config.minutes if config.minutes else self.learner.steps / config.steps, 1)

    def learn(
        self, quiet: bool, on_checkpoint: Callable[[Path], object] | None, on_metrics: Callable[[Row], object] | None
    ) -> None:
        total = None if self.config.minutes else self.config.steps
        with tqdm(total=total, initial=self.learner.steps, unit=" steps", unit_scale=True, disable=quiet) as bar:
            bar.mininterval = 0.2 if sys.stderr.isatty() else 10
            while self.progress < 1 or self.unjudged is not None:
                if self.unjudged is None:
                    self._learn_to_checkpoint(bar)
                if self.unjudged is not None:
                    self._judge(self.unjudged)
                    bar.set_postfix_str(f"wins {self.rows[-1]['win_rate']:.1%}", refresh=False)
                    if on_metrics is not None:
                        on_metrics(dict(self.rows[-1]))
                if on_checkpoint is not None and (self.out / LAST).exists():
                    on_checkpoint(self.out)
                self._stop_if_asked()

    def _learn_to_checkpoint(self, bar: Any) -> None:
        """Learn until a checkpoint is due or a signal comes, and save."""
        config, learner = self.config, self.learner
        started, before, earlier = time.monotonic(), learner.steps, self.seconds
        due = (before // config.checkpoint_every + 1) * config.checkpoint_every
        learner.reseed()
        with contextlib.suppress(Abandoned):
            while learner.steps < due and self.progress < 1 and self.signals.received is None:
                learner.learn_once(1 - self.progress)
                self._require_finite(learner.network.parameters())
                self.seconds = earlier + time.monotonic() - started
                bar.update(min(learner.steps, bar.total or learner.steps) - bar.n)
        if learner.steps == before:
            return
        learner.catch_up()
        self.seconds = earlier + time.monotonic() - started
        if learner.steps >= due or self.progress == 1:
            figures = (learner.steps, self.seconds, time.time(), (learner.steps - before) / (self.seconds - earlier))
            self.unjudged = dict(zip(_FIRST_COLUMNS, figures, strict=True)) | learner.statistics()
        release_freed_memory()
        self._save()

    def _require_finite(self, tensors: Iterable[torch.Tensor]) -> None:
        if not all(each.isfinite().all() for each in tensors):
            kept = f"; the checkpoints in {self.out} are from before that" if (self.out / LAST).exists() else ""
            raise ValueError(
                f"the network's weights became NaN or infinite by step {self.learner.steps:,}{kept}. "
                "A lower learning_rate may help"
            )

    def _stop_if_asked(self, *_: object) -> None:
        if self.signals.received is not None:
            raise Abandoned

    def _play_judges(self, player: Player) -> Row:
        """The mean figures against the judges, on the selection seed."""
        config = self.config
        results = [
            evaluate(player, judge, config.rules, config.selection_matches, 2 * SEEDS + config.seed, config.threads)
            for judge in self.judges
        ]
        row = {name: statistics.fmean(each[name] for each in results) for name in ("win_rate", "points_per_deal")}
        for side, name in enumerate(("win_rate_low", "win_rate_high")):
            row[name] = statistics.fmean(each["win_rate_ci"][side] for each in results)
        return row

    def _judge(self, row: Row) -> None:
        figures = self._play_judges(self.learner.player("learner"))
        self.rows.append({name: row[name] for name in _FIRST_COLUMNS} | figures | row)
        self.unjudged = None
        self._keep_if_best(figures["win_rate"])
        self.learner.take_snapshot()
        self._save()
        self._write_metrics()

    def _keep_if_best(self, win_rate: float) -> None:
        if win_rate >= self.best:
            self.best = win_rate
            about = self._about() | {"selection_win_rate": win_rate}
            save_checkpoint(self.out / BEST, self.learner.network, about, self.learner.critic_state())

    def _about(self) -> dict[str, Any]:
        return {"episode": self.config.episode, "config": self.config.to_dict(), "steps": self.learner.steps}

    def _save(self) -> None:
        learner = self.learner
        self._require_finite([*learner.network.parameters(), *learner.critic_state().values()])
        about = self._about() | {"seconds": self.seconds, "snapshots": learner.snapshots, "weights": self.fingerprints}
        about |= {"metrics": self.rows, "unjudged": self.unjudged}
        save_checkpoint(self.out / LAST, learner.network, about, learner.state())

    def _write_metrics(self) -> None:
        write_metrics(self.out, self.rows, f"{self.config.rules}, against {', '.join(self.config.judged_against)}")

    def finish(self) -> dict[str, Any]:
        """Evaluate the best weights on a seed that neither training nor selection has used."""
        config = self.config
        best, seed = self._best_player(), SEEDS + config.seed
        figures = evaluate(
            best, self.judges[0], config.rules, config.final_matches, seed, config.threads, None, self._stop_if_asked
        )
        folder.write_json(self.out / folder.EVALUATION, figures)
        return figures


def _numbers(row: Mapping[str, Any]) -> Row:
    return {name: value + 0 for name, value in row.items()}


def train(
    config: Config,
    out: Path | str,
    resume: bool = False,
    quiet: bool = False,
    on_checkpoint: Callable[[Path], object] | None = None,
    *,
    on_metrics: Callable[[Row], object] | None = None,
    players: Mapping[str, Player] | None = None,
    network: type | str | None = None,
) -> dict[str, Any]:
    """Train an agent into a run folder, and evaluate its best checkpoint.

    Args:
        config: The run's settings, from `Config(...)` or `load_config`.
        out: The run folder. Unless `resume` is true, it must be new or empty.
        resume: Go on with the run in `out`, if there is one. A finished run only returns its figures.
        quiet: Show no progress bar.
        on_checkpoint: Called with the run folder after each checkpoint.
        on_metrics: Called with each new row of `metrics.csv`, as a dict of numbers, once the row is saved.
        players: Player objects, by the names that the config's `opponent` and `judges` give them.
        network: The class of an opponent's or a judge's own network, if it is not the config's `policy`.

    Returns:
        The final evaluation, as `agents.evaluate` gives it.

    Raises:
        Interrupted: Ctrl-C or SIGTERM stopped the run. It is saved, and can be resumed.
        ValueError: The settings are not those of the run in `out`, or the weights became NaN.
        OSError: The folder is in use, or cannot be written.
    """
    out, players = Path(out), players or {}
    if unused := players.keys() - {*config.opponent, *config.judges}:
        raise ValueError(f"players has {unused.pop()!r}, which the config names as neither an opponent nor a judge")
    began, goes_on = folder.StoredRun(config, {}), resume and not folder.is_unused(out)
    if goes_on:
        began = resuming.same_run(config, folder.read_run(out), out)
        if (figures := resuming.final_figures(out)) is not None:
            return figures
        resuming.require_no_loss(out, config)
    else:
        folder.require_unused(out)
    has_state = goes_on and (out / LAST).exists()
    needed = names_in(dataclasses.replace(config, warm_start="") if has_state else config)
    weights = KeptWeights((name for name in needed if name not in players), out, began.weights)
    if not goes_on:
        began = folder.StoredRun(config, weights.fingerprints)
    keep_freed_memory()
    with torch_threads(config.threads):
        run = _Run(began, out, weights, players, network)
        if config.warm_start and not has_state:
            run.learner.warm_start()
        with folder.claimed(out), run.signals.deferred(), contextlib.closing(run.learner.env):
            if not goes_on:
                folder.require_unused(out)  # Again, now that no other run can slip in.
            if folder.read_object(out / folder.CONFIG) is None:
                folder.write_config(out, *began)
                if goes_on:
                    warnings.warn(f"{out / folder.CONFIG} was lost, and is rebuilt from {LAST}", stacklevel=2)
            weights.write(out, began.weights or ())
            try:
                if (out / LAST).exists():
                    run.restore()
                run.learn(quiet, on_checkpoint, on_metrics)
                return run.finish()
            except Abandoned:
                raise Interrupted(run.signals.received or 0, run.learner.steps) from None
