"""The environments' render modes."""

from typing import Any

from gin_env.game.view import View
from gin_env.render.table import render_rgb, render_text


def draw(view: View, mode: str | None) -> Any:
    """What `render` gives in this mode."""
    if mode == "human":
        print(render_text(view))
    return render_rgb(view) if mode == "rgb_array" else render_text(view) if mode == "ansi" else None
