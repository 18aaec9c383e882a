"""A run's metrics as CSV, as TensorBoard events and as a picture.

The rows themselves live in the last checkpoint, and these files are written afresh from them. So whenever
a run is killed, they are whole again once it resumes.
"""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from agents.training.folder import EVENTS, METRICS
from gin_env.files import write_atomically

Row = dict[str, float]
_EVENT_FILE = "events.out.tfevents.{}.gin-env"


def write_metrics(folder: Path, rows: Sequence[Row], title: str) -> None:
    if rows:
        write_atomically(folder / METRICS, _as_csv(rows))
        write_atomically(folder / "curve.png", _as_picture(rows, title))
        _write_events(folder / EVENTS, rows)


def _as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: round(value, 6) for name, value in row.items()} for row in rows)
    return text.getvalue().encode()


def _write_events(folder: Path, rows: Sequence[Row]) -> None:
    """Append the rows that the event file lacks, so that a running TensorBoard can follow it."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.record_writer import RecordWriter

    events = io.BytesIO()
    writer = RecordWriter(events)
    writer.write(Event(file_version="brain.Event:2").SerializeToString())
    for row in rows:
        values = [Summary.Value(tag=name, simple_value=row[name]) for name in row if name not in ("steps", "time")]
        writer.write(
            Event(wall_time=row["time"], step=int(row["steps"]), summary=Summary(value=values)).SerializeToString()
        )
    folder.mkdir(exist_ok=True)
    path, data = folder / _EVENT_FILE.format(math.floor(rows[0]["time"])), events.getvalue()
    written = path.read_bytes() if path.exists() else b""
    if not (written and data.startswith(written)):
        write_atomically(path, data)
        return
    try:
        with path.open("ab") as file:
            file.write(data[len(written) :])
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error


def _as_picture(rows: Sequence[Row], title: str) -> bytes:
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
    axes.set_title(title[:80], parse_math=False, fontsize="medium")
    axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
