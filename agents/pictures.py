"""Matplotlib figures as files, with users' names in them as plain text."""

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def picture_bytes(draw: Callable[[], "Figure"], kind: str = "png", dpi: int = 110, **saving: Any) -> bytes:
    """The file of the figure that `draw` makes. `saving` has other keywords of `savefig`."""
    import matplotlib as mpl

    # A name with dollar signs is text, not mathematics; one in a script that the font lacks is no cause for alarm.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = io.BytesIO()
        draw().savefig(picture, format=kind, dpi=dpi, **saving)
    return picture.getvalue()


def shortened(label: str, longest: int) -> str:
    """Its middle is left out, since paths and settings tend to differ at their ends, and names at their starts."""
    if len(label) <= longest:
        return label
    start = longest // 3
    return f"{label[:start]}\N{HORIZONTAL ELLIPSIS}{label[start + 1 - longest :]}"
