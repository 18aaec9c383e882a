"""A sweep: the trials of a sweep file, and their summary."""

from pathlib import Path
from typing import Any

from agents.sweep.file import read_trials
from agents.sweep.seeds import Mean, across_seeds
from agents.sweep.trials import Trials
from agents.sweep.workers import OnCheckpoint, Trial
from agents.training import code_versions, folder
from agents.training.config import KEYS
from agents.training.layers import Merged, rule_changes
from gin_env import stopping
from gin_env.files import fixed_path

FORMAT = 1
"""The version of the summary."""
PLAN, SUMMARY = "sweep.json", "summary.json"


class Sweep(Trials):
    """A grid of training runs. Every file is read at once, so that a mistake shows before any training starts.

    Args:
        path: A sweep file.
        resumes: The folder of the sweep that this one will resume. Its copies stand in for weights that have moved.
    """

    def __init__(self, path: Path | str, resumes: Path | str | None = None) -> None:
        super().__init__(read_trials(Path(path)), PLAN, resumes)

    def run(
        self,
        out: Path | str,
        address: str | None = None,
        resume: bool = False,
        on_checkpoint: OnCheckpoint | None = None,
        *,
        jobs: int | None = None,
        ray: bool | None = None,
    ) -> dict[str, Any]:
        """Train the trials that `out` lacks. A failed trial does not stop the others.

        Args:
            out: The folder for the trials' run folders and the summary.
            address: A Ray cluster's `HOST:PORT`, or "auto". Without it, the trials run on this machine.
            resume: Go on with the sweep in `out`.
            on_checkpoint: Called with a trial's run folder each time a checkpoint, or the final evaluation, arrives.
            jobs: The most trials at a time. By default, as many as there are cores for.
            ray: Whether to use Ray. By default it is used for a cluster, and to share out GPUs.

        Returns:
            The summary, as `gin-rummy sweep --json` prints it.

        Raises:
            Interrupted: A signal stopped the sweep. Its `figures` are the summary so far, if any trial has finished.
        """
        out = fixed_path(out)
        with self.claiming(out, resume):
            try:
                failures = self.train(out, on_checkpoint, jobs, ray, address)
            except stopping.Interrupted as stop:
                if any(folder.read_evaluation(out / trial.name) for trial in self.trials):
                    stop.figures = self._summary(out, {}) | {"interrupted": True}
                    folder.write_json(out / SUMMARY, stop.figures)
                raise
            summary = self._summary(out, failures)
            folder.write_json(out / SUMMARY, summary)
        return summary

    def _summary(self, out: Path, failures: dict[str, str]) -> dict[str, Any]:
        """The figures of the trials that have finished in `out`. `failures` says why some others have not."""
        settings: dict[int, dict[str, Any]] = {}
        name_rules = _labels_hide_rules(self.trials)
        for trial in self.trials:
            changes = trial.changes | ({"rules": str(trial.config.rules)} if name_rules else {})
            entry = settings.setdefault(trial.setting, {"setting": trial.setting, "changes": changes, "runs": []})
            entry["runs"].append(_outcome(trial, out, failures))
        for entry in settings.values():
            done = [run["evaluation"] for run in entry["runs"] if run["evaluation"]]
            for figure in ("win_rate", "points_per_deal"):
                mean: Mean | None = across_seeds([each[figure] for each in done], figure) if done else None
                entry[f"mean_{figure}"], entry[f"mean_{figure}_ci"] = mean or (None, None)
        edited = code_versions.edited_modules(self._folders(out))
        return {"format": FORMAT, "settings": list(settings.values()), "edited_modules": edited}


def _labels_hide_rules(trials: list[Trial]) -> bool:
    """Whether the trials' rules differ by more than their changes say, as those of their saved players may."""
    listed: set[str] = set()
    played = []
    for trial in trials:
        written = Merged([{"rules": {}}, trial.changes], KEYS).settings["rules"]
        fields = rule_changes(written)
        if fields is not None:  # Otherwise its label gives the whole rules.
            listed.update(fields)
            played.append(trial.config.rules)
    differing = {name for rules in played for name in rules.differences(played[0])}
    return bool(differing - listed)


def _outcome(trial: Trial, out: Path, failures: dict[str, str]) -> dict[str, Any]:
    evaluation = folder.read_evaluation(out / trial.name)
    error = failures.get(trial.name, "it did not finish") if evaluation is None else None
    return {"run": trial.name, "seed": trial.config.seed, "evaluation": evaluation, "error": error}
