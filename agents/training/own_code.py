"""The user's modules as they were when a command began, so that all of its trials run the same code."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple
from unittest import mock

from agents.cluster import is_users_own
from agents.training.config import Config
from gin_env.encodings import own_encodings, visible_encoding
from gin_env.seats.registry import names_program

_NEVER_TRUE = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class _Source(NamedTuple):
    file: Path
    text: bytes


class OwnCode:
    """Those of these modules that are the user's own, and the others of the user's that they import."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._named = list(dict.fromkeys(modules))
        self._sources: dict[str, _Source] = {}
        self._dependencies: dict[str, list[str]] = {}
        """By module, its package and the names that it imports."""
        waiting = list(self._named)
        packages = {name.partition(".")[0] for name in waiting if name}  # These are the user's even if installed.
        while waiting:
            name = waiting.pop()
            if name not in self._sources and (spec := _own_spec(name, packages)):
                file = Path(str(spec.origin))
                self._sources[name] = _Source(file, file.read_bytes())
                package = name.rpartition(".")[0]
                self._dependencies[name] = [package, *_imports(self._sources[name], spec.parent or "")]
                waiting += self._dependencies[name]

    @staticmethod
    def of(configs: Iterable[Config]) -> "OwnCode":
        """The modules that these configs name, and those of the encodings that the user has registered."""
        names = (name for config in configs for name in sorted(config.imports))
        return OwnCode(_modules_of(names, own_encodings()))

    @functools.cached_property
    def fingerprints(self) -> dict[str, str]:
        """By module, a hash of the code that a trial can run. Comments, docstrings and layout do not change it."""
        return {name: hashlib.sha256(_plain_code(source)).hexdigest() for name, source in self._sources.items()}

    def fingerprints_for(self, config: Config) -> dict[str, str]:
        """The `fingerprints` of the modules that decide what this config learns. Its judges' do not."""
        names = config.imports & {*config.opponent, config.policy, config.algorithm}
        waiting = _modules_of(names, [visible_encoding(config.observation)])
        reached = set()
        while waiting:
            name = waiting.pop()
            if name in self._sources and name not in reached:
                reached.add(name)
                waiting += self._dependencies[name]
        return {name: fingerprint for name, fingerprint in self.fingerprints.items() if name in reached}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """On a worker: import the modules. A single file need not be there, but a package must be installed."""
        single = {name: source for name, source in self._sources.items() if source.file.name == f"{name}.py"}
        with (
            tempfile.TemporaryDirectory() as scratch,
            mock.patch.object(sys, "path", [*sys.path, "", scratch]),
            mock.patch.object(sys, "meta_path", [_Finder(self._sources, Path(scratch)), *sys.meta_path]),
        ):
            for name, source in single.items():
                Path(scratch, f"{name}.py").write_bytes(source.text)
            importlib.invalidate_caches()
            for name in self._named:
                if name in single:
                    importlib.import_module(name)
            yield


class _Finder(NamedTuple):
    """Makes Python import the stored code. `__file__` is still the worker's file, so data beside that is found."""

    sources: dict[str, _Source]
    scratch: Path

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        source = self.sources.get(name)
        if source is None:
            return None
        if not source.file.is_file():
            found = PathFinder.find_spec(name, path)
            if found is None or found.origin is None:
                return None
            source = source._replace(file=Path(found.origin))
        return importlib.util.spec_from_file_location(name, source.file, loader=_Loader(name, source, self.scratch))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: _Source, scratch: Path) -> None:
        super().__init__(name, str(source.file))
        self._source, self._scratch = source, scratch

    def get_code(self, fullname: str) -> CodeType:
        """Numba's cache and TorchScript read the file that a function names, so that must hold the same code."""
        file, text = self._source
        if file.read_bytes() != text:
            file = Path(tempfile.mkdtemp(dir=self._scratch), file.name)
            file.write_bytes(text)
        return self.source_to_code(text, str(file))


class _WhatRuns(ast.NodeTransformer):
    """Drops docstrings, and the blocks that an imported module never runs."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(value=ast.Constant()):
                return None
            case ast.If(test=test, orelse=otherwise) if ast.unparse(test) in _NEVER_TRUE:
                return otherwise
            case ast.expr():
                return node
        return self.generic_visit(node)


def _modules_of(names: Iterable[str], encodings: Iterable[Any]) -> list[str]:
    """The modules in names such as `module:Class`, and those that define the user's own encodings among these."""
    named = [name.partition(":")[0] for name in names if not names_program(name)]
    return named + [each.definition.__module__ for each in encodings if each in own_encodings()]


def _own_spec(name: str, packages: set[str]) -> ModuleSpec | None:
    """Where the user's module of this name is, if there is one. A worker never imports the script that was run."""
    spec = _spec(name) if name and name != "__main__" else None
    if spec is None or not str(spec.origin).endswith(".py") or not Path(str(spec.origin)).is_file():
        return None
    return spec if spec.name == name and is_users_own(importlib.util.module_from_spec(spec), packages) else None


def _spec(name: str) -> ModuleSpec | None:
    """Find a module without importing anything. `importlib.util.find_spec` alone would import its package."""
    package = name.rpartition(".")[0]
    with contextlib.suppress(ImportError, KeyError, ValueError):
        if name in sys.modules or not package:
            return importlib.util.find_spec(name)
        if (above := _spec(package)) and above.submodule_search_locations:
            return PathFinder.find_spec(name, above.submodule_search_locations)
    return None


def _parsed(source: _Source) -> ast.Module:
    """A broken file has no code. If a trial does import it, that gives the error."""
    try:
        return _WhatRuns().visit(ast.parse(source.text))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _plain_code(source: _Source) -> bytes:
    try:
        return ast.unparse(_parsed(source)).encode()
    except RecursionError:  # As for a generated sum of hundreds of terms.
        return source.text


def _imports(source: _Source, package: str) -> Iterator[str]:
    """The names that a module imports, inside functions too. Some are not modules."""
    try:
        module = _parsed(source)
    except RecursionError:  # As for a generated chain of hundreds of branches.
        return
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # The module itself may try such an import, and then fall back on another.
                continue
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
