"""A worker runs the user's modules as they were when the command began."""

import importlib
import sys
from pathlib import Path

import pytest

from agents.sweep.own_code import OwnCode

FILES = {
    "my_algorithm.py": "import json\nfrom my_rates import RATE\nfrom my_parts import layer\n",
    "my_rates.py": "RATE = 1\n",
    "my_parts/__init__.py": "",
    "my_parts/layer.py": "from .sizes import WIDTH\n",
    "my_parts/sizes.py": "WIDTH = 8\n",
}


def forget_modules():
    for name in [name for name in sys.modules if name.startswith(("my_algorithm", "my_rates", "my_parts"))]:
        del sys.modules[name]


@pytest.fixture
def code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_parts").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    forget_modules()
    importlib.import_module("my_algorithm")
    taken = OwnCode(["my_algorithm", "agents.training", "__main__"])
    forget_modules()
    yield taken
    forget_modules()


def test_it_covers_the_users_modules_that_are_imported(code):
    assert code.fingerprints.keys() == {"my_algorithm", "my_rates", "my_parts", "my_parts.layer", "my_parts.sizes"}


def test_an_unchanged_module_is_imported_from_its_own_file(code):
    with code.installed():
        assert Path(sys.modules["my_algorithm"].__file__).samefile("my_algorithm.py")


@pytest.mark.parametrize("change", [lambda file: file.write_text("RATE = 200"), Path.unlink], ids=["edited", "deleted"])
def test_a_later_change_does_not_reach_the_worker(code, change):
    change(Path("my_rates.py"))
    with code.installed():
        assert sys.modules["my_algorithm"].RATE == 1


def test_an_edit_inside_a_package_is_refused(code):
    Path("my_parts/sizes.py").write_text("WIDTH = 16")
    with pytest.raises(ValueError, match=r"sizes\.py was edited after the command began"), code.installed():
        pass
