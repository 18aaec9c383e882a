"""A sweep: many training runs on Ray, each ending as an ordinary run folder on this machine."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents import cluster
from agents.storage import require_format
from agents.sweep.file import Trial, read_trials
from agents.sweep.trial import Inputs
from agents.training import Config, folder
from gin_env.checks import brief
from gin_env.files import read_text

FORMAT = 1
"""The version of the plan and of the summary."""
PLAN, SUMMARY = "sweep.json", "summary.json"


class Sweep:
    """Reads a sweep file and every file that it names, so that a mistake shows before Ray starts."""

    def __init__(self, path: Path | str) -> None:
        self.trials = read_trials(Path(path))
        self.inputs = Inputs([trial.config for trial in self.trials])

    def run(
        self,
        out: Path | str,
        address: str | None = None,
        resume: bool = False,
        on_checkpoint: Callable[[Path], object] | None = None,
    ) -> dict[str, Any]:
        """Train the trials that `out` lacks, and return the summary. A failed trial does not stop the others.

        `on_checkpoint` is given a trial's run folder each time a checkpoint, or the final evaluation, arrives.
        """
        cluster.require_ray("a sweep")
        from agents.sweep.on_ray import run_trials

        out, failures = Path(out), {}
        self._check_folder(out, resume)
        with folder.claimed(out):
            self._check_folder(out, resume)  # Again, now that no other sweep can slip in.
            if waiting := [trial for trial in self.trials if not (out / trial.name / folder.EVALUATION).exists()]:
                with cluster.connected(address):
                    folder.write_json(out / PLAN, {"format": FORMAT, "trials": self._plan()})
                    failures = run_trials(waiting, self.inputs, out, on_checkpoint)
            summary = self._summary(out, failures)
            folder.write_json(out / SUMMARY, summary)
        return summary

    def _plan(self) -> dict[str, Any]:
        return {trial.name: trial.config.to_dict() for trial in self.trials}

    def _check_folder(self, out: Path, resume: bool) -> None:
        """A resumed sweep may gain trials, but the ones that it had must be as they were."""
        if folder.is_unused(out):
            return
        if not (resume and (out / PLAN).is_file()):
            hint = ", or pass --resume to go on with it" if (out / PLAN).is_file() else ""
            raise FileExistsError(f"{out} already exists and is not an empty folder; choose another --out{hint}")
        try:
            stored = json.loads((out / PLAN).read_bytes())
            require_format("sweep", stored["format"], FORMAT)
            earlier = {name: Config.from_dict(config).to_dict() for name, config in stored["trials"].items()}
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ValueError(f"cannot read {out / PLAN}: {error}") from None
        plan = self._plan()
        for name, config in earlier.items():
            if name not in plan:
                raise ValueError(f"the sweep in {out} has the trial {brief(name)}, which this sweep file lacks")
            for key, value in config.items():
                if key not in ("threads", "device") and value != plan[name][key]:
                    raise ValueError(f"{out / name} has {key} = {value}, so it cannot resume with {plan[name][key]}")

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


def _outcome(trial: Trial, out: Path, failures: dict[str, str]) -> dict[str, Any]:
    file, evaluation, error = out / trial.name / folder.EVALUATION, None, None
    if not file.exists():
        error = failures.get(trial.name, "it did not finish")
    else:
        try:
            evaluation = json.loads(read_text(file))
        except ValueError as damage:
            error = f"cannot read {file} ({damage}); delete it and resume"
    return {"run": trial.name, "seed": trial.config.seed, "evaluation": evaluation, "error": error}
