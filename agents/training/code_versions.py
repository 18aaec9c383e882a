"""Which versions of the user's modules have trained a run, so that runs of different code never pass as one."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from agents.storage import require_format
from agents.training import folder

FORMAT = 1
FILE = "code.json"
CodeVersions = Mapping[str, list[str]]
"""By module, the fingerprints of its versions."""


def is_record(stored: object) -> bool:
    """Whether something that was read from a file is `CodeVersions`."""
    return isinstance(stored, dict) and all(type(each) is list for each in stored.values())


def versions_in(runs: Iterable[Path]) -> dict[str, set[str]]:
    """By module, the fingerprint of each version that has trained any of these runs."""
    versions: dict[str, set[str]] = {}
    for file in (run / FILE for run in runs):
        match folder.read_object(file):
            case {"format": number, "modules": modules} if is_record(modules):
                require_format(f"{file}: run", number, FORMAT)
                for module, fingerprints in modules.items():
                    versions.setdefault(module, set()).update(map(str, fingerprints))
            case _ if file.exists():
                warnings.warn(f"{file} is damaged, so edits to your code may go unnoticed", stacklevel=2)
    return versions


def edited_modules(runs: Iterable[Path], records: Iterable[CodeVersions] = ()) -> list[str]:
    """The modules of which more than one version has trained these runs, and the checkpoints with these records."""
    versions = versions_in(runs)
    for record in records:
        for module, fingerprints in record.items():
            versions.setdefault(module, set()).update(map(str, fingerprints))
    return sorted(module for module, each in versions.items() if len(each) > 1)


def warn_of_edits(runs: Iterable[Path], fingerprints: Mapping[str, str], out: Path) -> None:
    """Before these runs in `out` train on with the code that has these fingerprints."""
    for module, versions in sorted(versions_in(runs).items()):
        if module in fingerprints and fingerprints[module] not in versions:
            warnings.warn(f"the module {module} was edited after the training in {out} began", stacklevel=3)


def note(run: Path, fingerprints: Mapping[str, str]) -> CodeVersions:
    """Add the code that has these fingerprints to the run's record, and return that."""
    versions = versions_in([run])
    noted = versions | {module: {*versions.get(module, ()), each} for module, each in fingerprints.items()}
    modules = {module: sorted(noted[module]) for module in sorted(noted)}
    if noted != versions:
        folder.write_json(run / FILE, {"format": FORMAT, "modules": modules})
    return modules
