"""A sweep's trials on Ray Tune.

Tune's own checkpoints need storage that every node can reach. So a trial instead leaves its whole run folder on a
`Shelf`, from which this process writes it down, and a trial whose worker died takes the latest copy back from there.
The folder is not put in the report: a large report stays on its node, and Tune crashes if that node is then lost.
"""

import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from agents.cluster import RETRIES, Shelf, cpus_to_reserve
from agents.sweep.file import Trial
from agents.sweep.trial import Files, Inputs, bring_home, read_folder, run_trial
from agents.training.folder import EVALUATION

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The new output points to Tune's scratch folder even when told to be silent.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # Each run folder has its own metrics.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Every checkpoint is already here, so Ctrl-C can stop at once.
}


def _sent(name: str) -> str:
    """The place on the shelf for a trial's folder that has not been written down yet."""
    return f"{name}, sent"


def _train(point: dict[str, int], trials: Sequence[Trial], inputs: Inputs, shelf: Any) -> None:
    trial = trials[point["index"]]
    earlier = ray.get(shelf.get.remote(trial.name)) or {}
    within = Path(tune.get_context().get_trial_dir())  # What a killed worker leaves is then among Ray's own files.

    def send(files: Files) -> None:
        ray.get(shelf.put.remote(_sent(trial.name), files))
        tune.report({"sent": True})

    try:
        run_trial(trial.config, inputs, earlier, within, send)
    except (ValueError, TypeError, OSError) as error:  # Trying again would only repeat it.
        tune.report({"refusal": str(error)})


class _Receiver(tune.Callback):
    def __init__(self, receive: Callable[[int], None]) -> None:
        self.receive: Callable[[int], None] | None = receive
        self.failure: OSError | None = None

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        if result.get("sent") and self.receive is not None:
            try:
                self.receive(trial.config["index"])
            except OSError as error:
                self.failure = error
                raise

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for its own resuming, which is not used."""
        return {"receive": None, "failure": None}


def _resources(trials: Sequence[Trial]) -> list[dict[str, float]]:
    cpus = {cores: cpus_to_reserve(cores) for cores in {trial.config.cores for trial in trials}}
    gpus = [int(trial.config.device.startswith("cuda")) for trial in trials]
    if any(gpus) and not ray.cluster_resources().get("GPU"):
        raise ValueError('device = "cuda" needs a GPU, and this Ray has none')
    for device in sorted({trial.config.device for trial in trials if trial.config.device.startswith("cuda:")}):
        warnings.warn(
            f'Ray chooses each trial\'s GPU, so device = "{device}" means "cuda"; see CUDA_VISIBLE_DEVICES',
            stacklevel=2,
        )
    return [{"CPU": cpus[trial.config.cores], "GPU": gpu} for trial, gpu in zip(trials, gpus, strict=True)]


def run_trials(
    trials: Sequence[Trial], inputs: Inputs, out: Path, on_checkpoint: Callable[[Path], object] | None
) -> dict[str, str]:
    """Train each into its folder under `out`. Returns why each trial that failed did so."""
    resources = _resources(trials)
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    shelf: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=here)(Shelf).remote()  # type: ignore

    def receive(index: int) -> None:
        name, config = trials[index].name, trials[index].config
        files = ray.get(shelf.get.remote(_sent(name)))
        if files is None:  # The shelf has been restarted, and has lost what it held.
            return
        ray.get(shelf.put.remote(_sent(name), None))
        bring_home(out / name, files, config)
        ray.get(shelf.put.remote(name, None if EVALUATION in files else files))
        if on_checkpoint is not None:
            on_checkpoint(out / name)

    receiver = _Receiver(receive)
    try:
        ray.get([shelf.put.remote(trial.name, read_folder(out / trial.name)) for trial in trials])
        trainable = tune.with_parameters(_train, trials=trials, inputs=inputs, shelf=shelf)
        with tempfile.TemporaryDirectory(prefix="gin-tune-") as storage, mock.patch.dict(os.environ, _TUNE_SETTINGS):
            results: Any = tune.Tuner(
                tune.with_resources(trainable, lambda point: resources[point["index"]]),
                param_space={"index": tune.grid_search(list(range(len(trials))))},
                tune_config=tune.TuneConfig(reuse_actors=True),  # A new worker would import Torch again.
                run_config=tune.RunConfig(
                    storage_path=storage,
                    callbacks=[receiver],
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                    verbose=0,
                ),
            ).fit()
    except Exception:
        if receiver.failure is None:
            raise
        raise receiver.failure from None
    finally:
        ray.kill(shelf)
    failures = {}
    for result in results:
        if reason := (result.metrics or {}).get("refusal") or result.error:
            failures[trials[(result.config or {})["index"]].name] = str(reason).strip().splitlines()[-1][:300]
    return failures
