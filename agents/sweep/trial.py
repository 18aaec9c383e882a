"""One trial on a machine that shares no disk with the sweep: its inputs go there, and its run folder comes back."""

import contextlib
import importlib
import json
import pickle
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.cluster import is_users_own
from agents.models.checkpoints import BEST, LAST, read_checkpoint
from agents.models.networks import network_class
from agents.players.loading import load, names_program
from agents.training import Config, folder, train
from agents.training.kept_weights import KeptWeights, names_in
from agents.training.warm_start import start_file
from gin_env.encodings import own_encodings
from gin_env.files import write_atomically

Files = dict[str, bytes]
"""Contents by relative path."""

_ORDER = {folder.CONFIG: -3, BEST: -2, LAST: -1, folder.EVALUATION: 1}
"""Before and after the other files, so that a copy that stops halfway can still be resumed."""


class Inputs:
    """The user's weights, code and encodings that these configs need. A wrong name shows here, before Ray starts.

    Weights that have an `earlier` fingerprint come from their copies in `out`.
    """

    def __init__(self, configs: Sequence[Config], out: Path = Path(), earlier: Mapping[str, str] | None = None) -> None:
        self.files: Files = {}
        self.weights = KeptWeights((name for config in configs for name in names_in(config)), out, earlier)
        sources = self.weights.sources
        for config in {(each.rules, each.network, *each.opponent, each.judges): each for each in configs}.values():
            for name in dict.fromkeys([*(() if config.both_seats else config.opponent), *config.judges]):
                load(sources.get(name, name), config.rules, network=config.network)
        for config in {(each.warm_start, each.network): each for each in configs}.values():
            if config.network:
                network_class(config.network)
            if config.warm_start:
                file = sources.get(config.warm_start) or start_file(config)
                if not file.is_file():
                    raise FileNotFoundError(f"no run folder or checkpoint at {config.warm_start[:200]}")
                read_checkpoint(file).network(config.network)
        encodings: list[Any] = own_encodings()
        self._encodings = pickle.dumps(encodings)
        modules = [
            name.partition(":")[0] for config in configs for name in sorted(config.imports) if not names_program(name)
        ]
        for name in dict.fromkeys([*modules, *(each.function.__module__ for each in encodings)]):
            self._add_module(name)

    def _add_module(self, name: str) -> None:
        """A lone file can travel; a package has to be installed on the workers."""
        module = sys.modules.get(name)
        if module and is_users_own(module) and (file := Path(str(module.__file__))).name == f"{name}.py":
            self.files[file.name] = file.read_bytes()

    def local(self, config: Config) -> Config:
        """The config for a worker, which sees the one GPU that Ray gave it as number 0."""
        return config.changed({"device": "cuda"}) if config.device.startswith("cuda") else config

    def install(self, config: Config) -> None:
        """Put the user's code in the working folder, and register their encodings in this process."""
        write_folder(Path(), self.files)
        importlib.invalidate_caches()
        if "" not in sys.path:
            sys.path.append("")
        if config.network:
            network_class(config.network)  # First, since its module may register an encoding itself.
        pickle.loads(self._encodings)


def read_folder(run: Path) -> Files:
    files = (file for file in run.rglob("*") if file.is_file() and not file.name.startswith("."))
    return {file.relative_to(run).as_posix(): file.read_bytes() for file in files}


def write_folder(run: Path, files: Files) -> None:
    for name in sorted(files, key=lambda name: _ORDER.get(name, 0)):
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(run / name, files[name])


def run_trial(config: Config, inputs: Inputs, earlier: Files, within: Path, send: Callable[[Files], None]) -> None:
    """Train in a scratch folder, going on from `earlier`. `send` gets the run folder at each checkpoint and the end."""
    with tempfile.TemporaryDirectory(dir=within) as scratch, contextlib.chdir(scratch):
        inputs.install(config)
        local, run, names = inputs.local(config), Path("run"), names_in(config)
        run.mkdir()
        write_folder(run, earlier)
        folder.write_config(
            run, local, {name: each for name, each in inputs.weights.fingerprints.items() if name in names}
        )
        inputs.weights.write(run, names)
        train(local, run, resume=True, quiet=True, on_checkpoint=lambda _: send(read_folder(run)))
        send(read_folder(run))


def bring_home(run: Path, files: Files, config: Config, inputs: Inputs | None = None) -> None:
    """Write a worker's run folder here, with the user's own folder and device in place of the worker's."""
    changes = {folder.CONFIG: {"config": config.to_dict()}, folder.EVALUATION: {"player": str(run)}}
    for name in changes.keys() & files.keys():
        files = files | {name: f"{json.dumps(json.loads(files[name]) | changes[name], indent=2)}\n".encode()}
    write_folder(run, files)
