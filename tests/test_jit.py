"""The compiled kernels' disk cache."""

import os
import shutil
import subprocess
import sys

import pytest

from gin_env import jit

KERNEL = "from gin_env.jit import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"


@pytest.fixture
def package(tmp_path):
    """A tiny package on the real decorator, in which `top` calls `middle`, which calls `bottom`."""
    folder = tmp_path / "gin_env"
    folder.mkdir()
    (folder / "__init__.py").touch()
    shutil.copy(jit.__file__, folder)
    for name, callee in (("top", "middle"), ("middle", "bottom")):
        imports = f"from gin_env.{callee} import {callee}"
        (folder / f"{name}.py").write_text(KERNEL.format(imports=imports, name=name, value=f"{callee}()"))
    set_bottom(folder, 1)
    return folder


def set_bottom(package, value):
    (package / "bottom.py").write_text(KERNEL.format(imports="", name="bottom", value=value))


def run(package, **variables):
    """What `top` returns, and how often the process said that it was compiling."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", "from gin_env.top import top; print(top())"]
    done = subprocess.run(command, cwd=package.parent, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.count("compiling")


def test_the_cache_is_used_until_any_callee_changes(package):
    assert [run(package), run(package)] == [(1, 1), (1, 0)]
    set_bottom(package, 2)
    assert run(package) == (2, 1)


def test_kernels_run_where_nothing_is_writable(package):
    # A file where each folder should be stops even an administrator.
    blocked = package / "__pycache__"
    blocked.touch()
    before = set(package.parent.rglob("*"))
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == 1
    assert set(package.parent.rglob("*")) == before
