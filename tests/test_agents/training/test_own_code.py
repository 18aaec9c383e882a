"""A worker runs the user's modules as they were when the command began."""

import importlib
import sys
from pathlib import Path

import pytest

from agents.training.own_code import OwnCode

ALGORITHM = """
import json
from my_rates import RATE
from my_parts.layer import WIDTH

def late():
    from my_late import DEPTH
    return DEPTH

def never():
    import my_broken

if __name__ == "__main__":
    import my_plots
"""
LAYER = """
try:
    from ..sizes import WIDTH
except ImportError:
    from .sizes import WIDTH
"""
FILES = {
    "my_algorithm.py": ALGORITHM,
    "my_rates.py": "RATE = 1",
    "my_late.py": "DEPTH = 2\ndef long(x): return " + " + ".join("x" * 600),
    "my_plots.py": "",
    "my_broken.py": "def (",
    "my_parts/__init__.py": "",
    "my_parts/layer.py": LAYER,
    "my_parts/sizes.py": "WIDTH = 8",
}
MODULES = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in FILES}


def forget_modules():
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.fixture
def code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_parts").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    forget_modules()
    importlib.import_module("my_algorithm")
    taken = OwnCode(["my_algorithm", "agents.training", "__main__", None])
    forget_modules()
    yield taken
    forget_modules()


def test_it_covers_the_users_modules_that_may_be_imported(code):
    assert code.fingerprints.keys() == MODULES - {"my_plots"}


def test_later_edits_do_not_reach_the_worker_and_the_modules_keep_their_paths(code):
    for name in FILES:
        Path(name).write_text("raise SystemError")
    with code.installed():
        algorithm = sys.modules["my_algorithm"]
        assert (algorithm.RATE, algorithm.WIDTH, algorithm.late()) == (1, 8, 2)
        assert Path(algorithm.__file__).samefile("my_algorithm.py")
        assert Path(algorithm.late.__code__.co_filename).read_text() == ALGORITHM  # As Numba's cache reads it.


def test_a_lone_file_that_the_worker_lacks_comes_from_its_copy(code):
    Path("my_rates.py").unlink()
    with code.installed():
        assert sys.modules["my_algorithm"].RATE == 1


def test_a_workers_own_older_copy_does_not_run(code, monkeypatch):
    Path("my_rates.py").unlink()
    Path("node").mkdir()
    Path("node/my_rates.py").write_text("RATE = 700")
    monkeypatch.syspath_prepend(Path("node").absolute())
    with code.installed():
        assert sys.modules["my_algorithm"].RATE == 1


def test_an_installed_package_counts_only_if_it_is_named(tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    (installed / "my_kit").mkdir(parents=True)
    (installed / "my_kit/__init__.py").write_text("")
    (installed / "my_kit/algorithm.py").write_text("import library\nfrom . import rates")
    (installed / "my_kit/rates.py").write_text("")
    (installed / "library.py").write_text("")
    monkeypatch.syspath_prepend(installed)
    assert OwnCode(["my_kit.algorithm"]).fingerprints.keys() == {"my_kit", "my_kit.algorithm", "my_kit.rates"}
