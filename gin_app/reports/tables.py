"""Tables as text, and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from gin_env.checks import printable

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_READ_AS_TEXT = re.compile(rf"[\W\d]|(true|false)\s*$|({_MONTHS})[a-z]*[\W_]*\d", re.IGNORECASE)


def interval_cell(ends: Sequence[float] | None, form: str) -> str:
    """An interval as "LOW to HIGH". The cell is empty where there is none."""
    return " to ".join(format(end, form) for end in ends or ())


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Columns of text; the first `left` are flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Texts that a spreadsheet would take for a formula, a number or a date get a leading apostrophe."""
    lines = io.StringIO()
    # Quoting keeps a name in one cell where the separator is a semicolon or a tab, too.
    csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    text = lines.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read UTF-8.


def _as_text(cell: str) -> str:
    return "'" * bool(_NOT_READ_AS_TEXT.match(cell)) + printable(cell)
