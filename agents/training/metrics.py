"""A run's metrics as CSV, as TensorBoard events and as a picture.

The rows themselves live in the last checkpoint, and these files are written afresh from them. So whenever
a run is killed, they are whole again once it resumes.
"""

import contextlib
import csv
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from torch.utils.tensorboard import SummaryWriter

from agents.pictures import picture_bytes, shortened
from agents.training.folder import EVENTS, METRICS
from gin_env.outputs import write_derived

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, float]
_EVENTS_SUFFIX = ".metrics"
"""Tells the event files that this module writes from any others in the folder."""


class MetricFiles:
    """A file that cannot be written, such as a `metrics.csv` that is open in Excel, gets a warning."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder, self._title = folder, title
        self._events: SummaryWriter | None = None
        self._logged = 0

    def write(self, rows: Sequence[Row]) -> None:
        if rows:
            write_csv(self._folder, rows)
            write_derived(self._folder / "curve.png", _as_picture(rows, self._title))
            try:
                self._log(rows)
            except OSError as error:
                warnings.warn(f"cannot write {self._folder / EVENTS}: {error}. No result is lost", stacklevel=2)
                self.close()

    def _log(self, rows: Sequence[Row]) -> None:
        if self._events is None:
            self._events, self._logged = _new_events(self._folder / EVENTS), 0
        for row in rows[self._logged :]:
            for name in row.keys() - {"steps", "time"}:
                self._events.add_scalar(name, row[name], row["steps"], row["time"])
        self._events.flush()
        self._logged = len(rows)

    def close(self) -> None:
        events, self._events = self._events, None
        if events is not None:
            with contextlib.suppress(OSError):
                events.close()


def _new_events(folder: Path) -> SummaryWriter:
    """A writer whose events replace those from before the run was resumed.

    `purge_step` makes TensorBoard forget what it has already read. It reads files in the order of their names, so an
    earlier file that sorted last would purge the new events. Earlier files are therefore removed.
    """
    for earlier in folder.glob(f"*{_EVENTS_SUFFIX}"):
        with contextlib.suppress(OSError):  # On Windows, TensorBoard may hold it open.
            earlier.unlink()
    return SummaryWriter(str(folder), purge_step=0, filename_suffix=_EVENTS_SUFFIX)


def write_csv(folder: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _rounded(value) for name, value in row.items()} for row in rows)
    write_derived(folder / METRICS, text.getvalue().encode())


def _rounded(value: float) -> float:
    """Six decimals, or six digits of a small number."""
    return round(value, 6) if abs(value) >= 0.1 or value == 0 else float(f"{value:.6g}")


def _as_picture(rows: Sequence[Row], title: str) -> bytes:
    return picture_bytes(lambda: _draw(rows, title))


def _draw(rows: Sequence[Row], title: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6))
    figure.subplots_adjust(0.1, 0.14, 0.97, 0.9)
    axes = figure.subplots()
    steps, rate, low, high = (
        [row[name] * scale for row in rows]
        for name, scale in (("steps", 1e-6), ("win_rate", 100), ("win_rate_low", 100), ("win_rate_high", 100))
    )
    axes.fill_between(steps, low, high, alpha=0.2, linewidth=0)
    axes.plot(steps, rate, marker=".")
    axes.set(xlabel="steps (millions)", ylabel="matches won (%)", xlim=(0, None))
    axes.set_title(shortened(title, 80), fontsize="medium")
    axes.grid(alpha=0.3)
    return figure
