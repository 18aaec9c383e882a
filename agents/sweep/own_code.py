"""The user's modules as they were when a command began, so that all of its trials run the same code."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from agents.cluster import is_users_own


class _Source(NamedTuple):
    module: str
    file: Path
    text: bytes

    @property
    def travels(self) -> bool:
        """A lone file can be sent to a worker. A package has to be installed there."""
        return self.file.name == f"{self.module}.py"

    @property
    def is_edited(self) -> bool:
        return self.file.is_file() and self.file.read_bytes() != self.text


class OwnCode:
    """Those of these loaded modules that are the user's own, and the others of the user's that they import."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._named = list(dict.fromkeys(modules))
        self._sources: dict[str, _Source] = {}
        waiting = list(self._named)
        while waiting:
            name = waiting.pop()
            if name not in self._sources and (source := _source_of(name)):
                self._sources[name] = source
                waiting += _imports(source)

    @property
    def fingerprints(self) -> dict[str, str]:
        """By module, a hash of its code that ignores comments and layout."""
        codes = {name: ast.unparse(ast.parse(source.text)) for name, source in self._sources.items()}
        return {name: hashlib.sha256(code.encode()).hexdigest() for name, code in codes.items()}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """On a worker: import the modules, from their copies if the files are missing here or have been edited."""
        edited = [source for source in self._sources.values() if source.is_edited]
        for source in edited:
            if not source.travels:
                raise ValueError(f"{source.file} was edited after the command began; undo that, and resume")
        copies = {name: source.text for name, source in self._sources.items() if source.travels}
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in copies.items():
                Path(scratch, f"{name}.py").write_bytes(text)
            # The files themselves come first where they can, as a module may read data from beside its file.
            with mock.patch.object(sys, "path", [scratch, *sys.path, ""] if edited else [*sys.path, "", scratch]):
                importlib.invalidate_caches()
                for name in self._named:
                    if name in copies:
                        importlib.import_module(name)
                yield


def _source_of(name: str) -> _Source | None:
    """A worker never imports the script that was run, so that has none."""
    module = sys.modules.get(name)
    if module is None or name == "__main__" or not is_users_own(module):
        return None
    file = Path(str(module.__file__))
    return _Source(name, file, file.read_bytes()) if file.suffix == ".py" and file.is_file() else None


def _imports(source: _Source) -> Iterator[str]:
    """The names that a module imports. Some are not modules."""
    package = sys.modules[source.module].__package__
    for node in ast.walk(ast.parse(source.text, source.file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
