"""The compiled kernels' disk cache, and what is assumed of Numba's private classes."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

import gin_env
from gin_env.compiled.jit import kernel

KERNEL = "from gin_env.compiled.jit import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n{after}"


@pytest.fixture
def package(tmp_path):
    """A stand-in for `agents`: `top` calls `middle`, which calls `bottom`. Beside it is the real decorator alone."""
    ours, real = tmp_path / "gin_env", Path(gin_env.__file__).parent
    shutil.copytree(real / "compiled", ours / "compiled", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(real / "files.py", ours)
    (ours / "__init__.py").touch()
    folder = tmp_path / "agents"
    folder.mkdir()
    (folder / "__init__.py").touch()
    write(folder, "top", "middle()", "from agents.middle import middle")
    write(folder, "middle", "bottom()", "from agents.bottom import bottom")
    write(folder, "bottom", 1)
    return folder


def write(package, name, value, imports="", after=""):
    (package / f"{name}.py").write_text(KERNEL.format(imports=imports, name=name, value=value, after=after))


def run(package, limit=None, **variables):
    """What `top` returns, and how often the process said that it was compiling."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", "from agents.top import top; print(top())"]
    full_disk = limit and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    done = subprocess.run(
        command, cwd=package.parent, env=inherited | variables, preexec_fn=full_disk, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.count("compiling")


@pytest.mark.slow
def test_the_cache_is_used_until_any_callee_changes_however_it_is_imported(package):
    write(package, "top", "agents.middle.middle()", "if True:\n    import agents.middle")
    write(package, "middle", "bottom.bottom()", "from . import (\n    bottom,\n)")
    write(package, "bottom", "VALUE", "from .value import VALUE", after="from agents import top\n")  # A cycle.
    (package / "value.py").write_text("VALUE = 1")
    assert [run(package), run(package)] == [(1, 1), (1, 0)]
    (package / "value.py").write_text("VALUE = 2")
    assert run(package) == (2, 1)


@pytest.mark.slow
def test_a_failed_write_never_leaves_old_code_in_use(package):
    assert run(package) == (1, 1)
    write(package, "bottom", 2)
    assert [run(package, limit=1024), run(package)] == [(2, 1), (2, 1)]


@pytest.mark.slow
def test_damaged_or_misplaced_files_are_compiled_again(package):
    write(package, "top", "middle() + 10", "from agents.middle import middle")
    run(package)
    bottom, middle, top = sorted(package.glob("__pycache__/*.kernel"))
    top.write_bytes(middle.read_bytes())
    middle.write_bytes(middle.read_bytes()[:-100])
    bottom.write_bytes(b"")
    assert [run(package), run(package)] == [(11, 1), (11, 0)]


@pytest.mark.slow
def test_a_caller_in_the_cache_brings_the_shared_code_that_it_needs(package):
    for name in ("middle", "bottom"):
        file = package / f"{name}.py"
        file.write_text(file.read_text().replace("kernel", "shared"))
    assert [run(package), run(package)] == [(1, 1), (1, 0)]
    write(package, "top", "middle() + 10", "from agents.middle import middle")  # Only its callees are in the cache now.
    assert run(package) == (11, 1)
    for file in package.glob("__pycache__/[bm]*.kernel"):
        file.unlink()
    assert run(package) == (11, 0)
    (package / "bottom.py").write_text((package / "bottom.py").read_text().replace("return 1", "return 2"))
    assert run(package) == (12, 1)


def test_kernels_run_where_nothing_is_writable(package):
    # A file where each folder should be stops even an administrator.
    blocked = package / "__pycache__"
    blocked.touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == 1
    assert not list(package.parent.rglob("*.kernel"))


def test_a_users_kernel_has_the_values_of_its_own_process(package):
    source = KERNEL.format(imports="import os\nVALUE = int(os.environ['VALUE'])", name="own", value="VALUE", after="")
    (package.parent / "own.py").write_text(source)
    (package / "top.py").write_text("from own import own as top")
    assert [run(package, VALUE="1"), run(package, VALUE="2")] == [(1, 0), (2, 0)]


def test_a_users_own_package_named_agents_is_not_taken_for_ours(package):
    library = package.parent / "library"
    library.mkdir()
    shutil.move(package.parent / "gin_env", library)
    assert run(package, PYTHONPATH=str(library)) == (1, 0)
    assert not list(package.rglob("*.kernel"))


def test_our_kernels_are_kept_however_their_folder_is_spelled(package):
    top = "import sys\nsys.path.insert(0, './library')\nfrom agents.top import top\nprint(top())"
    library = package.parent / "library"
    library.mkdir()
    for name in ("gin_env", "agents"):
        shutil.move(package.parent / name, library)
    subprocess.run([sys.executable, "-c", top], cwd=package.parent, env={}, capture_output=True, check=True)
    assert list(library.glob("agents/__pycache__/*.kernel"))


def adding(amount):
    @kernel
    def add(number):
        return number + amount

    return add


def test_a_closure_keeps_its_own_values():
    assert [adding(1)(10), adding(2)(10)] == [11, 12]


def test_constant_arguments_share_one_compiled_callee():
    add = adding(1)
    assert kernel(lambda: add(1) + add(2))() == 5
    assert len(add.callee.signatures) == 1


def test_kernels_refuse_to_run_with_the_compiler_switched_off(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RuntimeError, match="unset NUMBA_DISABLE_JIT"):
        adding(1)(10)


def test_a_kernel_runs_without_reference_counting():
    size = 3
    with pytest.raises(NumbaError, match="NRT"):
        kernel(lambda: np.zeros(size))()
