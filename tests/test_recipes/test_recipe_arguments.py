"""A recipe refuses a bad command line before it does any work."""

import importlib
import sys

import pytest

from recipes.arguments import output_file


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit_hand_model pretrained .", "is a folder"),
        ("move_values.fit fit playouts --out .", "is a folder"),
        ("move_values.fit fit playouts --files 2", "less than --files"),
        ("move_values.fit_results playouts --out file/values", "it is a file"),
        ("pretrained_v3.refine fit first pairs --out .", "is a folder"),
        ("ship_reference PPO config.toml . --processor any", "holds no finished benchmark"),
        ("tune_expert --presets poker", "invalid choice"),
        ("fit_belief now", "unrecognized arguments"),
    ],
)
def test_a_bad_command_is_refused_at_once(line, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit):
        importlib.import_module(f"recipes.{sys.argv[0]}").main()
    assert cause in capsys.readouterr().err


def test_a_results_folder_is_made(tmp_path):
    assert output_file(str(tmp_path / "new/model.npy")).parent.is_dir()
