"""Many training runs in one folder, which can be resumed together. Sweeps and the benchmark are built on this."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agents import cluster
from agents.storage import require_format
from agents.sweep.inputs import Inputs
from agents.sweep.local import Processes, ThisProcess
from agents.sweep.workers import OnCheckpoint, Trial, Workers, run_trials
from agents.training import Config, code_versions, folder, resuming
from agents.training.kept_weights import Fingerprints, names_in
from agents.training.run import with_players_settings
from gin_env import stopping
from gin_env.checks import brief, whole_number
from gin_env.files import fixed_path

FORMAT = 1
"""The version of the plan."""
MAX_TRIALS = 1000


class Trials:
    """Training runs that share a folder. Its file `plan` records their settings, which resuming checks."""

    def __init__(self, trials: Sequence[Trial], plan: str, resumes: Path | str | None = None) -> None:
        self._written = list(trials)
        """As the user gave them. `trials` also has what they take from their players, or from an earlier start."""
        self._plan = plan
        self._early = False
        """Whether it goes on with a sweep of the first release, which stored no fingerprints of weights."""
        self._resumes = None if resumes is None else fixed_path(resumes)
        if self._resumes is not None and (self._resumes / plan).is_file():
            self._take_up(self._resumes)
        else:
            self.trials = [trial._replace(config=with_players_settings(trial.config)) for trial in trials]
            self.inputs = Inputs([trial.config for trial in self.trials])

    @contextlib.contextmanager
    def claiming(self, out: Path, resume: bool) -> Iterator[None]:
        """Hold a folder that is unused, or else that holds these trials and is to be resumed."""
        self._require_room(out, resume)
        with folder.claimed(out):
            self._require_room(out, resume)  # Again, now that no other command can slip in.
            if (out / self._plan).is_file() and out != self._resumes:
                self._take_up(out)
            yield

    def train(
        self, out: Path, on_checkpoint: OnCheckpoint | None, jobs: int | None, ray: bool | None, address: str | None
    ) -> dict[str, str]:
        """Train what the claimed folder lacks. Returns why each trial that failed did so."""
        if jobs is not None:
            jobs = whole_number("jobs", jobs, 1, MAX_TRIALS)
        ray = self._uses_ray(ray, address)
        waiting, failures = self._waiting(out)
        if not waiting:
            return failures
        # Ray handles SIGTERM itself, so our handlers are set after it has started.
        with cluster.connected(address) if ray else contextlib.nullcontext(), stopping.stoppable():
            kind, jobs = _on_ray(waiting, jobs) if ray else _on_this_machine(waiting, jobs)
            self._write_plan(out)
            code_versions.warn_of_edits(self._folders(out), self.inputs.code.fingerprints, out)
            workers = kind(self.inputs, out, on_checkpoint or (lambda _: None))
            return failures | run_trials(waiting, workers, jobs)

    def _folders(self, out: Path) -> list[Path]:
        return [out / trial.name for trial in self.trials]

    def _uses_ray(self, ray: bool | None, address: str | None) -> bool:
        if ray is False and address is not None:
            raise ValueError("an address is that of a Ray cluster, so it cannot go with --no-ray")
        if ray is None:
            shares_gpus = cluster.has_ray() and any(trial.config.device == "cuda" for trial in self.trials)
            ray = address is not None or cluster.has_joined() or shares_gpus
        if ray:
            cluster.require_ray("training on Ray")
        return ray

    def _require_room(self, out: Path, resume: bool) -> None:
        if not (resume and (out / self._plan).is_file()):
            folder.require_unused(out, self._plan)

    def _write_plan(self, out: Path) -> None:
        trials, weights = {trial.name: trial.config.to_dict() for trial in self.trials}, self.inputs.weights
        fingerprints = None if self._early else weights.fingerprints
        plan = {"format": FORMAT, "trials": trials, "weights": fingerprints}
        folder.write_json(out / self._plan, plan)
        weights.write(out, fingerprints or ())

    def _take_up(self, out: Path) -> None:
        """A resumed sweep may gain trials, but a setting that has trained must be as it was."""
        begun = _begun(self._written, out / self._plan)
        self.trials = [begun.trials.get(trial.name) or _added(trial, begun, out) for trial in self._written]
        for trial in self.trials:
            if resuming.has_trained(out / trial.name):
                resuming.require_no_other_run(trial.config, out / trial.name)
        self._early = begun.weights is None
        # Weights that only corrected settings had named are read again.
        in_use = {name for trial in begun.trials.values() for name in names_in(trial.config)}
        kept = {name: each for name, each in (begun.weights or {}).items() if name in in_use}
        self.inputs = Inputs([trial.config for trial in self.trials], out, kept)

    def _waiting(self, out: Path) -> tuple[list[Trial], dict[str, str]]:
        """The trials that have work to do, and why some others cannot go on."""
        waiting, failures = [], {}
        for trial in self.trials:
            run = out / trial.name
            if resuming.final_figures(run) is not None:
                resuming.mend_finished(run)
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


class _Begun(NamedTuple):
    """The trials of a stored plan that go on, by name, with the settings and the weights that they began with."""

    trials: dict[str, Trial]
    weights: Fingerprints | None
    has_earlier_defaults: bool


def _begun(written: Sequence[Trial], plan: Path) -> _Begun:
    """A setting that was corrected before any of its trials had trained is left out, and so counts as added."""
    out, by_name = plan.parent, {trial.name: trial for trial in written}
    trained_settings = {trial.setting for trial in written if resuming.has_trained(out / trial.name)}
    earlier, weights = _read_plan(plan)
    trials, has_earlier_defaults = {}, False
    for name, config in earlier.items():
        if name not in by_name:
            raise ValueError(f"{out} has the trial {brief(name)}, which this sweep file lacks")
        trial, run = by_name[name], folder.StoredRun(config, weights)
        try:
            config, weights = resuming.same_run(trial.config, run, out / name)
        except ValueError:
            if trial.setting in trained_settings:
                raise
        else:
            trials[name] = trial._replace(config=config)
            has_earlier_defaults |= resuming.needs_earlier_defaults(trial.config, run)
    return _Begun(trials, weights, has_earlier_defaults)


def _added(trial: Trial, begun: _Begun, out: Path) -> Trial:
    """An added seed is averaged with the earlier ones, so it takes their defaults, which may be another release's."""
    config = {each.setting: each.config for each in begun.trials.values()}.get(trial.setting)
    if config is None and begun.has_earlier_defaults:
        raise ValueError(
            f"{out} began with the defaults of version 0.1.0, which {trial.name} would not share. "
            "Put those under [settings], as the changelog lists them, or start a new sweep"
        )
    config = config or with_players_settings(trial.config)
    return trial._replace(config=config.changed({"seed": trial.config.seed}))


def _read_plan(file: Path) -> tuple[dict[str, Config], Fingerprints | None]:
    """The stored trials' configs by name, and the fingerprints of their weights if it has them."""
    try:
        stored = folder.read_object(file)
        if stored is None:
            raise ValueError("it is damaged")
        require_format("sweep", stored["format"], FORMAT)
        weights = folder.read_fingerprints(stored)
        return {name: Config.from_dict(config) for name, config in stored["trials"].items()}, weights
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(f"cannot read {file}: {error}") from None


def _on_ray(trials: Sequence[Trial], jobs: int | None) -> tuple[type[Workers], int]:
    """The workers, and how many trials to give them at a time. Ray itself holds back those that it has no room for."""
    from agents.sweep.on_ray import RayTasks, require_devices

    require_devices(trials)
    return RayTasks, jobs or len(trials)


def _on_this_machine(trials: Sequence[Trial], jobs: int | None) -> tuple[type[Workers], int]:
    if jobs is None and any(trial.config.device != "cpu" for trial in trials):
        jobs = 1
    if jobs is None:
        jobs = max(cluster.cores() // max(trial.config.cores for trial in trials), 1)
    return ThisProcess if min(jobs, len(trials)) == 1 else Processes, jobs
