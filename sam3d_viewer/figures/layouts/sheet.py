"""A page that is filled in points: panels, text, lines and arrows in one style."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sam3d_viewer.figures.fonts import Fonts, printable
from sam3d_viewer.figures.layouts.geometry import Rect
from sam3d_viewer.figures.page import Align, Box, Page, Shape, TextLine
from sam3d_viewer.figures.table import Caption, Cell
from sam3d_viewer.state.project.recipe import MM_PER_INCH, Recipe
from sam3d_viewer.viewport.content import Rgb

LEADING = 1.2
_NOTE_SIZE = 0.82
_GAP_SHARE = 0.008
_WIDTHS_PER_UNIT = 500


class Theme(NamedTuple):
    """A page's colours."""

    paper: str
    ink: str
    note: str
    line: str
    card: str
    accent: str


_LIGHT = Theme("#ffffff", "#14181f", "#5b6472", "#a9b1bd", "#8494b018", "#d9344a")
_DARK = Theme("#16181d", "#f2f3f5", "#aab1bc", "#626b79", "#c8d4f012", "#ff6b7d")
_BACKGROUNDS: dict[str, Rgb | None] = {"white": (255, 255, 255), "dark": (22, 24, 29)}


def hex_color(color: Iterable[int]) -> str:
    return f"#{bytes(map(int, color)).hex()}"


class Sheet:
    """Collects what a layout places, and scales it to a page `width_px` wide."""

    def __init__(
        self, recipe: Recipe, width_px: int, captions: Mapping[str, str], texts: Iterable[str] = ()
    ) -> None:
        typed = dict(recipe.captions)
        self._captions = {key: printable(typed.get(key, own)) for key, own in captions.items()}
        self.recipe, self.fonts = recipe, Fonts(recipe.font, [*self._captions.values(), *texts])
        self.theme = _DARK if recipe.background == "dark" else _LIGHT
        self.width = recipe.print_width / MM_PER_INCH * 72
        self.size, self.small = recipe.font_size, recipe.font_size * _NOTE_SIZE
        self.gap = self.width * _GAP_SHARE
        self.unit = self.width / _WIDTHS_PER_UNIT
        """What lines and arrows are measured in: a point, in a figure over two columns."""
        # A dark background's edge is visible, so it needs a wider margin.
        self.margin = self.gap * (2 if recipe.background == "dark" else 0.25)
        self._scale = width_px / self.width
        background = _BACKGROUNDS.get(recipe.background)
        self.page = Page(width_px, 0, 72 * self._scale, background, self.fonts.families)
        self.places: list[tuple[Cell, Box]] = []
        if missing := self.fonts.missing:
            self.page.warnings.append(f"No installed font has {missing}. Install one that does.")

    def finished(self, height: float) -> Page:
        self.page.height = max(round(height * self._scale), 1)
        return self.page

    def limit_text(self, size: float) -> None:
        self.size = min(self.size, size)
        self.small = self.size * _NOTE_SIZE

    def text_of(self, caption: Caption | None) -> str:
        return self._captions[caption.key] if caption else ""

    def place(self, cell: Cell, rect: Rect) -> None:
        left, top, width, height = (value * self._scale for value in rect)
        sides = max(int(width), 1), max(int(height), 1)
        self.places.append((cell, Box(round(left), round(top), *sides)))

    def write(
        self,
        text: str,
        x: float,
        y: float,
        size: float,
        color: str,
        *,
        upright: bool = True,
        bold: bool = False,
        align: Align = "center",
    ) -> None:
        """One line, with its baseline at `y`."""
        x, y, size = (value * self._scale for value in (x, y, size))
        self.page.text_lines.append(TextLine(text, x, y, size, color, upright, bold, align))

    def paragraph(
        self,
        text: str,
        x: float,
        top: float,
        room: float,
        size: float,
        color: str,
        bold: bool = False,
    ) -> float:
        """Lines centred on `x`, at most `room` wide. Returns the y at which they end."""
        for line in self.fonts.lines(text, size, room, bold):
            self.write(line, x, top + 0.9 * size, size, color, bold=bold)
            top += LEADING * size
        return top

    def describe(self, cell: Cell, under: Rect, bold: bool = False) -> float:
        """A cell's caption, note, scores and legend. Returns the y at which they end.

        The caption comes first, but last in a grid, where it is the column's.
        """
        theme = self.theme
        parts = [
            (self.text_of(cell.caption), self.size, theme.ink, bold),
            (cell.note * self.recipe.notes, self.small, theme.note, False),
            (cell.scores, self.small, theme.ink, False),
        ]
        if self.recipe.template == "grid":
            parts.append(parts.pop(0))
        y = start = under.bottom + 0.2 * self.size
        for text, size, color, is_bold in parts:
            y = self.paragraph(text, under.x, y, under.width, size, color, is_bold)
        y = self._legend(cell, under, y)
        return y if y > start else under.bottom

    def line(self, points: ArrayLike, color: str, width: float, halo: bool = False) -> None:
        """`width` is in units. A halo keeps the line readable over a picture."""
        if halo:
            self._add(points, False, None, f"{self.theme.paper}c0", width + 1.1)
        self._add(points, False, None, color, width)

    def polygon(
        self,
        points: ArrayLike,
        fill: str | None,
        stroke: str | None = None,
        width: float = 0.6,
        behind: bool = False,
    ) -> None:
        self._add(points, True, fill, stroke, width, behind)

    def arrow(self, points: ArrayLike, color: str, width: float = 1, halo: bool = False) -> None:
        """A line with a head, whose tip is the last point."""
        path, length = np.asarray(points, float), (2.2 + 2.3 * width) * self.unit
        shaft = path[np.linalg.norm(path - path[-1], axis=1) > length]
        way = path[-1] - (shaft[-1] if len(shaft) else path[0])
        way *= length / max(float(np.linalg.norm(way)), 1e-9)
        aside = 0.42 * way[::-1] * (1, -1)
        head = path[-1] - [0 * way, way + aside, 0.8 * way, way - aside]
        if halo:
            self.polygon(head, None, f"{self.theme.paper}c0", 1.1)
        self.line(np.vstack([shaft, head[2]]), color, width, halo)
        self.polygon(head, color)

    def _legend(self, cell: Cell, under: Rect, top: float) -> float:
        ems = max((self.fonts.width(text, 1) for text, _ in cell.legend), default=0) + 1.6
        size = min(self.small, under.width / ems)
        step = ems * size
        columns = next((n for n in (4, 2) if n * step <= under.width + size), 1)
        for number, (text, color) in enumerate(cell.legend):
            line, column = divmod(number, columns)
            x, y = under.x + (column - columns / 2) * step + 0.3 * size, top + line * LEADING * size
            swatch = Rect(x, y + 0.25 * size, 0.7 * size, 0.7 * size)
            self.polygon(swatch.outline(0.15 * size), hex_color(color))
            self.write(text, x + 0.95 * size, y + 0.9 * size, size, self.theme.note, align="left")
        return top + -(-len(cell.legend) // columns) * LEADING * size

    def _add(
        self,
        points: ArrayLike,
        is_closed: bool,
        fill: str | None,
        stroke: str | None,
        width: float,
        is_behind: bool = False,
    ) -> None:
        scaled, width_px = np.asarray(points, float) * self._scale, width * self.unit * self._scale
        self.page.shapes.append(Shape(scaled, is_closed, fill, stroke, width_px, is_behind))
