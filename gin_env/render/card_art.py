"""Playing cards drawn with Pillow, from shapes and its bundled font alone."""

from __future__ import annotations

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 70, 98

# Pillow does not smooth shapes, so each card is drawn large and scaled down.
_SCALE = 4
_PAPER, _EDGE, _GOLD, _BLUE = "#fffefa", "#8b9089", "#e0ac2b", "#27498c"
_INK = {"s": "#16181d", "c": "#16181d", "d": "#cc1f2f", "h": "#cc1f2f"}

Point = tuple[float, float]


def _columns(*rows: float) -> list[Point]:
    return [(x, y) for y in rows for x in (-1, 1)]


# Pip centres, from -1 to 1 across and down the middle of the card.
_PIPS: dict[str, list[Point]] = {
    "2": [(0, -1), (0, 1)],
    "3": [(0, -1), (0, 0), (0, 1)],
    "4": _columns(-1, 1),
    "5": [*_columns(-1, 1), (0, 0)],
    "6": _columns(-1, 0, 1),
    "7": [*_columns(-1, 0, 1), (0, -0.5)],
    "8": [*_columns(-1, 0, 1), (0, -0.5), (0, 0.5)],
    "9": [*_columns(-1, -1 / 3, 1 / 3, 1), (0, 0)],
    "T": [*_columns(-1, -1 / 3, 1 / 3, 1), (0, -2 / 3), (0, 2 / 3)],
}
_HEADWEAR: dict[str, list[Point]] = {
    "K": [(29, 25), (27, 14), (31.5, 19), (35, 13), (38.5, 19), (43, 14), (41, 25)],
    "Q": [(29, 25), (29, 19), (32, 21.5), (35, 16), (38, 21.5), (41, 19), (41, 25)],
    "J": [(28, 26), (27, 20), (37, 17), (44, 21), (42, 26)],
}


class _Sheet:
    """A blank card, drawn on in the units of the finished picture."""

    def __init__(self, width: int = WIDTH, height: int = HEIGHT) -> None:
        self.size = (width, height)
        self.image = Image.new("RGBA", (width * _SCALE, height * _SCALE))
        self.pen = ImageDraw.Draw(self.image)
        self.box((0, 0), (width - 0.25, height - 0.25), _PAPER, _EDGE, radius=width / 14 + 1)

    def box(self, start: Point, end: Point, fill: str, edge: str, radius: float = 2) -> None:
        self.pen.rounded_rectangle(_scaled([start, end]), radius * _SCALE, fill, edge, _SCALE - 1)

    def polygon(self, points: list[Point], fill: str) -> None:
        self.pen.polygon(_scaled(points), fill)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        self.pen.ellipse(_scaled([(x - radius, y - radius), (x + radius, y + radius)]), fill)

    def rank(self, card: str, x: float, y: float, size: int) -> None:
        label = card[0].replace("T", "10")
        centre = _scaled([(x, y)])[0]
        self.pen.text(centre, label, _INK[card[1]], font(size * _SCALE), "mm", stroke_width=1)

    def pip(self, suit: str, x: float, y: float, radius: float, upright: bool = True) -> None:
        down = radius if upright else -radius
        for outline in _suit_outlines(suit):
            self.polygon([(x + u * radius, y + v * down) for u, v in outline], _INK[suit])

    def mirror(self) -> None:
        """Copy the top half, turned round, onto the bottom half."""
        width, height = self.image.size
        self.image.paste(self.image.crop((0, 0, width, height // 2)).rotate(180), (0, height // 2))

    def finish(self) -> Image.Image:
        return self.image.resize(self.size, Image.Resampling.LANCZOS)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The typeface that ships inside Pillow."""
    return ImageFont.load_default(size)


@cache
def face(card: str) -> Image.Image:
    """The front of a card such as `Td`."""
    rank, suit = card[0], card[1]
    sheet = _Sheet()
    sheet.rank(card, 10, 11, 14 if rank == "T" else 16)
    sheet.pip(suit, 10, 25, 5)
    if rank in _HEADWEAR:
        _court_figure(sheet, rank, suit)
    sheet.mirror()
    if rank == "A":
        sheet.pip(suit, WIDTH / 2, HEIGHT / 2, 15)
    for across, down in _PIPS.get(rank, ()):
        sheet.pip(suit, WIDTH / 2 + 10 * across, HEIGHT / 2 + 28 * down, 6, upright=down <= 0)
    return sheet.finish()


@cache
def tile(card: str) -> Image.Image:
    """A card's corner alone, for rows of discards."""
    sheet = _Sheet(25, 36)
    sheet.rank(card, 12.5, 11, 15)
    sheet.pip(card[1], 12.5, 26, 6)
    return sheet.finish()


@cache
def back() -> Image.Image:
    """The back of any card."""
    sheet = _Sheet()
    sheet.box((4, 4), (WIDTH - 4.25, HEIGHT - 4.25), _BLUE, _BLUE, radius=3)
    for x in range(11, WIDTH - 8, 8):
        for y in range(14, HEIGHT - 8, 10):
            sheet.polygon([(x, y - 5), (x + 4, y), (x, y + 5), (x - 4, y)], "#5575b8")
    return sheet.finish()


def _court_figure(sheet: _Sheet, rank: str, suit: str) -> None:
    """The upper half of a double-headed jack, queen or king."""
    robe = _INK[suit] if suit in "dh" else _BLUE
    sheet.box((19, 9), (WIDTH - 19.25, HEIGHT - 9), "#fdf3d4", _GOLD)
    if rank == "Q":
        sheet.polygon([(29, 24), (41, 24), (44, 40), (26, 40)], "#8a5224")
    sheet.polygon([(20, 49), (22, 40), (35, 35), (48, 40), (50, 49)], robe)
    sheet.polygon([(29, 37), (41, 37), (35, 48)], _GOLD)
    sheet.disc(35, 30, 6.5, "#f3cda6")
    if rank == "K":
        sheet.polygon([(28.5, 32), (35, 34), (41.5, 32), (35, 42)], "#9aa0a8")
    for x in (32.5, 37.5):
        sheet.disc(x, 29, 0.7, _INK["s"])
    sheet.polygon(_HEADWEAR[rank], robe if rank == "J" else _GOLD)


def _scaled(points: list[Point]) -> list[Point]:
    return [(x * _SCALE, y * _SCALE) for x, y in points]


@cache
def _suit_outlines(suit: str) -> list[list[Point]]:
    """Polygons within the square from -1 to 1 that together make the suit's sign."""
    t = np.linspace(0, 2 * np.pi, 96)
    sin, cos = np.sin(t), np.cos(t)
    heart_x = 0.92 * sin**3
    heart_y = -(13 * cos - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t) + 2.5) / 14.5
    stem = (np.array([0, 0.1, 0.36, -0.36, -0.1]), np.array([-0.1, 0.65, 1, 1, 0.65]))
    leaves = [(x + 0.43 * cos, y + 0.43 * sin) for x, y in ((0, -0.55), (-0.5, 0.2), (0.5, 0.2))]
    shapes = {
        "h": [(heart_x, heart_y)],
        "d": [(0.8 * np.sign(cos) * np.abs(cos) ** 2.3, np.sign(sin) * np.abs(sin) ** 2.3)],
        "s": [(heart_x, -0.82 * heart_y - 0.2), stem],
        "c": [*leaves, (0.25 * cos, 0.25 * sin), stem],
    }
    return [list(zip(xs.tolist(), ys.tolist(), strict=True)) for xs, ys in shapes[suit]]
