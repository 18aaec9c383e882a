"""One trial on a machine that shares no disk with the sweep: its inputs go there, and its run folder comes back."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agents.cluster import is_users_own
from agents.models.checkpoints import BEST, LAST, checkpoint_file, read_checkpoint
from agents.players.learned import Learned
from agents.players.loading import load, names_import
from agents.training import Config, folder, train
from gin_env.files import write_atomically

Files = dict[str, bytes]
"""Contents by relative path."""

_ORDER = (BEST, LAST, folder.EVALUATION)
"""As training writes them, after the rest. So a copy that stops halfway can still be resumed."""


class Inputs:
    """The user's files that these configs name. Reading them here also finds a wrong name before Ray starts."""

    def __init__(self, configs: Sequence[Config]) -> None:
        self.files: Files = {}
        self._stand_ins: dict[str, str] = {}
        players = {name: config.rules for config in configs for name in (*config.opponent, *config.judges)}
        for name, rules in players.items():
            player = load(name, rules)
            if names_import(name):
                self._add_module(name.partition(":")[0])
            elif type(player) is Learned:
                self._add_checkpoint(name)
        for name in sorted({config.warm_start for config in configs}):
            if name and name.partition("/")[0] != "pretrained":
                read_checkpoint(self._add_checkpoint(name)).network()

    def _add_checkpoint(self, name: str) -> Path:
        path = Path(name).expanduser()
        file = checkpoint_file(path)
        if not file.is_file():
            raise FileNotFoundError(f"no run folder or checkpoint at {name[:200]}")
        stand_in = self._stand_ins.setdefault(name, f"inputs/{len(self._stand_ins)}/{path.resolve().name}")
        self.files[stand_in] = file.read_bytes()
        return file

    def _add_module(self, name: str) -> None:
        """A lone file can travel; a package has to be installed on the workers."""
        module = sys.modules[name]
        if "." not in name and is_users_own(module) and (file := Path(str(module.__file__))).name == f"{name}.py":
            self.files[file.name] = file.read_bytes()

    def local(self, config: Config) -> Config:
        """The config with the names that these files have on a worker."""
        there = self._stand_ins.get
        return config.changed(
            {
                "opponent": {there(name, name): weight for name, weight in config.opponent.items()},
                "judges": [there(name, name) for name in config.judges],
                "warm_start": there(config.warm_start, config.warm_start),
            }
        )

    def original(self, name: str) -> str:
        """What the player that a worker calls `name` is called here."""
        return {str(Path(there)): str(Path(own).expanduser()) for own, there in self._stand_ins.items()}.get(name, name)


def read_folder(run: Path) -> Files:
    files = (file for file in run.rglob("*") if file.is_file() and not file.name.startswith("."))
    return {file.relative_to(run).as_posix(): file.read_bytes() for file in files}


def write_folder(run: Path, files: Files) -> None:
    for name in sorted(files, key=lambda name: _ORDER.index(name) if name in _ORDER else -1 - (name == folder.CONFIG)):
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(run / name, files[name])


def run_trial(config: Config, inputs: Inputs, earlier: Files, within: Path, send: Callable[[Files], None]) -> None:
    """Train in a scratch folder, going on from `earlier`. `send` gets the run folder at each checkpoint and the end."""
    local, run = inputs.local(config), Path("run")
    with tempfile.TemporaryDirectory(dir=within) as scratch, contextlib.chdir(scratch):
        write_folder(Path(), inputs.files)
        if earlier:
            write_folder(run, earlier)
            folder.write_config(run, local)
        train(local, run, resume=True, quiet=True, on_checkpoint=lambda _: send(read_folder(run)))
        send(read_folder(run))


def bring_home(run: Path, files: Files, config: Config, inputs: Inputs) -> None:
    """Write a worker's run folder here, with the user's own paths in place of the worker's."""
    changes: dict[str, Callable[[Any], dict[str, Any]]] = {
        folder.CONFIG: lambda _: {"config": config.to_dict()},
        folder.EVALUATION: lambda figures: {"player": str(run), "opponent": inputs.original(figures["opponent"])},
    }
    for name in changes.keys() & files.keys():
        stored = json.loads(files[name])
        files = files | {name: f"{json.dumps(stored | changes[name](stored), indent=2)}\n".encode()}
    write_folder(run, files)
