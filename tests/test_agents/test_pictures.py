import warnings

import matplotlib as mpl
import pytest

from agents.pictures import shortened
from agents.training.metrics import MetricFiles

ROW = {"steps": 100, "time": 0, "win_rate": 0.5, "win_rate_low": 0.4, "win_rate_high": 0.6}


@pytest.mark.parametrize("title", [r"a_b & $\frac{$", "\N{HIRAGANA LETTER A}"])
def test_a_runs_curve_is_drawn_whatever_its_title_and_the_users_settings(title, tmp_path):
    files = MetricFiles(tmp_path, title)
    with mpl.rc_context({"text.usetex": True}), warnings.catch_warnings(action="error"):
        files.write([ROW])
    files.close()
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_label_keeps_both_ends():
    assert shortened("sweep: entropy = 0.01", 21) == "sweep: entropy = 0.01"
    assert shortened("sweep: entropy = 0.01", 15) == "sweep\N{HORIZONTAL ELLIPSIS}py = 0.01"
