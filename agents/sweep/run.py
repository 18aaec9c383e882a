"""A sweep: many training runs on Ray, each ending as an ordinary run folder on this machine."""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents import cluster
from agents.storage import require_format
from agents.sweep.file import Trial, read_trials
from agents.sweep.trial import Inputs
from agents.training import Config, folder, resuming
from gin_env.checks import brief

FORMAT = 1
"""The version of the plan and of the summary."""
PLAN, SUMMARY = "sweep.json", "summary.json"


class Sweep:
    """A grid of training runs. Every file is read at once, so that a mistake shows before Ray starts.

    Args:
        path: A sweep file.
        resumes: The folder of the sweep that this one will resume. Its copies stand in for weights that have moved.
    """

    def __init__(self, path: Path | str, resumes: Path | str | None = None) -> None:
        self.trials = read_trials(Path(path))
        self._early = False
        """Whether it goes on with a sweep of version 0.1.0, which stored no fingerprints of weights."""
        self._resumes = None if resumes is None else Path(resumes)
        if self._resumes is not None and (self._resumes / PLAN).is_file():
            self._take_up(self._resumes)
        else:
            self.inputs = Inputs([trial.config for trial in self.trials])

    def run(
        self,
        out: Path | str,
        address: str | None = None,
        resume: bool = False,
        on_checkpoint: Callable[[Path], object] | None = None,
    ) -> dict[str, Any]:
        """Train the trials that `out` lacks. A failed trial does not stop the others.

        Args:
            out: The folder for the trials' run folders and the summary.
            address: A Ray cluster's `HOST:PORT`, or "auto". Without it, Ray runs on this machine.
            resume: Go on with the sweep in `out`.
            on_checkpoint: Called with a trial's run folder each time a checkpoint, or the final evaluation, arrives.

        Returns:
            The summary, as `gin-rummy sweep --json` prints it.
        """
        cluster.require_ray("a sweep")
        from agents.sweep.on_ray import run_trials

        out = Path(out)
        _require_room(out, resume)
        with folder.claimed(out):
            _require_room(out, resume)  # Again, now that no other sweep can slip in.
            if (out / PLAN).is_file() and out != self._resumes:
                self._take_up(out)
            waiting, failures = self._waiting(out)
            if waiting:
                with cluster.connected(address):
                    self._write_plan(out)
                    failures |= run_trials(waiting, self.inputs, out, on_checkpoint)
            summary = self._summary(out, failures)
            folder.write_json(out / SUMMARY, summary)
        return summary

    def _write_plan(self, out: Path) -> None:
        trials, weights = {trial.name: trial.config.to_dict() for trial in self.trials}, self.inputs.weights
        fingerprints = None if self._early else weights.fingerprints
        folder.write_json(out / PLAN, {"format": FORMAT, "trials": trials, "weights": fingerprints})
        weights.write(out, fingerprints or ())

    def _take_up(self, out: Path) -> None:
        """A resumed sweep may gain trials, but the ones that it had must be as they were."""
        try:
            stored = folder.read_object(out / PLAN)
            if stored is None:
                raise ValueError("it is damaged")
            require_format("sweep", stored["format"], FORMAT)
            weights = folder.read_fingerprints(stored)
            earlier = {name: Config.from_dict(config) for name, config in stored["trials"].items()}
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ValueError(f"cannot read {out / PLAN}: {error}") from None
        trials = {trial.name: trial for trial in self.trials}
        for name, config in earlier.items():
            if name not in trials:
                raise ValueError(f"the sweep in {out} has the trial {brief(name)}, which this sweep file lacks")
            config, weights = resuming.same_run(trials[name].config, folder.StoredRun(config, weights), out / name)
            trials[name] = trials[name]._replace(config=config)
        self.trials, self._early = list(trials.values()), weights is None
        self.inputs = Inputs([trial.config for trial in self.trials], out, weights)

    def _waiting(self, out: Path) -> tuple[list[Trial], dict[str, str]]:
        """The trials that have work to do, and why some others cannot go on."""
        waiting, failures = [], {}
        for trial in self.trials:
            run = out / trial.name
            if resuming.final_figures(run) is not None:
                continue
            try:
                resuming.require_no_loss(run, trial.config)
            except ValueError as refusal:
                failures[trial.name] = str(refusal)
                continue
            folder.clear_partial_files(run)
            resuming.set_damage_aside(run)
            waiting.append(trial)
        return waiting, failures

    def _summary(self, out: Path, failures: dict[str, str]) -> dict[str, Any]:
        settings: dict[int, dict[str, Any]] = {}
        for trial in self.trials:
            entry = settings.setdefault(trial.setting, {"setting": trial.setting, "changes": trial.changes, "runs": []})
            entry["runs"].append(_outcome(trial, out, failures))
        for entry in settings.values():
            done = [run["evaluation"] for run in entry["runs"] if run["evaluation"]]
            for key in ("win_rate", "points_per_deal"):
                entry[f"mean_{key}"] = statistics.fmean(figures[key] for figures in done) if done else None
        return {"format": FORMAT, "settings": list(settings.values())}


def _require_room(out: Path, resume: bool) -> None:
    if not (resume and (out / PLAN).is_file()):
        folder.require_unused(out, PLAN)


def _outcome(trial: Trial, out: Path, failures: dict[str, str]) -> dict[str, Any]:
    evaluation = folder.read_evaluation(out / trial.name)
    error = failures.get(trial.name, "it did not finish") if evaluation is None else None
    return {"run": trial.name, "seed": trial.config.seed, "evaluation": evaluation, "error": error}
