"""Compiled kernels on disk, and the stamp that ties each one to the source that it was compiled from.

A kernel takes constants and other kernels from the modules that it imports, so its stamp covers those too. Only our own
kernels are kept: Numba compiles in the values of globals, and a user's may come from a file or the command line.
"""

import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import modulefinder
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[2]
OUR_PACKAGES = ("gin_env", "agents")


def is_ours(function: Callable[..., Any]) -> bool:
    """A user may have a package named `agents` too, so the name alone does not tell."""
    top = str(function.__module__).partition(".")[0]
    return top in OUR_PACKAGES and _ROOT / top in map(Path, getattr(sys.modules.get(top), "__path__", ()))


@functools.cache
def _file_of(module: str) -> Path | None:
    """The source of one of our modules, found without importing it: in a cycle it may not be loaded yet."""
    parts = module.split(".")
    if parts[0] not in OUR_PACKAGES:
        return None
    stem = _ROOT.joinpath(*parts)
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


@functools.cache
def _hash(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def _imports(path: Path, package: str) -> dict[Path, str]:
    """Our files that a module imports, each with its package. Its bytecode is far quicker to read than its text."""
    code: Any = importlib.machinery.SourceFileLoader(path.stem, str(path)).get_code(path.stem)
    finder: Any = modulefinder.ModuleFinder()
    modules = []
    for kind, found in finder.scan_opcodes(code):
        if kind != "store":
            statement: Any = found if kind == "relative_import" else (0, *found)
            level, names, module = statement
            base = importlib.util.resolve_name("." * level + module, package)
            modules.append(base)
            if (file := _file_of(base)) and file.stem == "__init__":  # The names may be modules.
                modules += [f"{base}.{name}" for name in names or ()]
    files = {module: file for module in modules if (file := _file_of(module))}
    return {file: name if file.stem == "__init__" else name.rpartition(".")[0] for name, file in files.items()}


@functools.cache
def source_stamp(path: Path, package: str) -> bytes:
    """A hash of a module's source and of all our modules that it imports, however indirectly."""
    files, waiting = set(), {path: package}
    while waiting:
        file, its_package = waiting.popitem()
        files.add(file)
        waiting |= {each: name for each, name in _imports(file, its_package).items() if each not in files}
    return hashlib.sha256(b"".join(sorted(map(_hash, files)))).digest()


class CacheFiles:
    """One file for each signature of a kernel: a checksum, then the compiled code.

    The checksum covers the stamp too. So a file that is stale, cut short, damaged or another kernel's is only a miss,
    and there is no index that could disagree with it. That is also why a write need not be atomic, or wait for a disk.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:12]}.kernel"

    def _checksum(self, key: str, code: bytes) -> bytes:
        return hashlib.sha256(self._stamp + self._path(key).name.encode() + code).digest()

    def load(self, key: str) -> bytes | None:
        try:
            data = self._path(key).read_bytes()
        except OSError:
            return None
        size = hashlib.sha256().digest_size
        return data[size:] if data[:size] == self._checksum(key, data[size:]) else None

    def save(self, key: str, code: bytes) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the cache, not the run.
            self._folder.mkdir(parents=True, exist_ok=True)
            self._path(key).write_bytes(self._checksum(key, code) + code)
