"""Where a figure's pictures, text and outlines go, in pixels from the top left.

Places are worked out in points on paper and only then scaled, so every size has the same layout.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d_viewer.figures.fonts import Fonts, printable
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow
from sam3d_viewer.state.project.recipe import MM_PER_INCH, Recipe
from sam3d_viewer.viewport.content import Rgb

_BACKGROUNDS: dict[str, Rgb | None] = {"white": (255, 255, 255), "dark": (22, 24, 29)}
_TEXT_COLORS = {False: ("#000000", "#555555"), True: ("#f2f3f5", "#aab1bc")}
"""For captions and for notes, by whether the background is dark."""
_LEADING = 1.2
_NOTE_SIZE = 0.82
_GAP_SHARE = 0.008
_MOST_PIXELS = 100_000_000
_TALLEST_PX = 16_384


class Box(NamedTuple):
    """A rectangle on a page, in pixels."""

    left: int
    top: int
    width: int
    height: int


class TextLine(NamedTuple):
    """A line of text on a page. `x` and `y` are the middle of its baseline, in pixels."""

    text: str
    x: float
    y: float
    size: float
    color: str
    upright: bool = True


@dataclass(eq=False)
class Page:
    """A figure at one size in pixels, ready to be written."""

    width: int
    height: int
    dpi: float
    background: Rgb | None
    """None is transparent."""
    families: list[str]
    """The fonts, in order of preference."""
    missing: str
    """The characters that no font has."""
    text_lines: list[TextLine] = field(default_factory=list)
    pictures: list[tuple[Box, Array]] = field(default_factory=list)
    """Each is H×W×4 uint8 RGBA, the size of its box."""
    outlines: list[Box] = field(default_factory=list)
    """The rectangles round each inset and round the part that it enlarges."""

    @property
    def warning(self) -> str:
        return self.missing and f"No installed font has {self.missing}. Install one that does."


def lay_out(table: FigureTable, recipe: Recipe, width: int) -> tuple[Page, list[tuple[Cell, Box]]]:
    """A page with its text but no pictures yet, and the box for each cell's picture."""
    layout = _Layout(table, recipe, width)
    page = layout.page
    if page.height > _TALLEST_PX or page.width * page.height > _MOST_PIXELS:
        raise Sam3dError(
            f"This figure would be {page.width:,} × {page.height:,} pixels, which is too large. "
            "Make it narrower, or give it fewer rows or more columns."
        )
    return page, layout.places


class _Layout:
    def __init__(self, table: FigureTable, recipe: Recipe, width: int) -> None:
        self._recipe, self._size = recipe, recipe.font_size
        self._texts = {k: printable(t) for k, t in (table.captions | dict(recipe.captions)).items()}
        words = [*map(self._texts.__getitem__, table.captions), *(c.note for c in table.cells)]
        self._fonts = fonts = Fonts(recipe.font, words)
        self._caption_color, self._note_color = _TEXT_COLORS[recipe.background == "dark"]
        self._width = recipe.print_width / MM_PER_INCH * 72
        self._scale, self._gap = width / self._width, self._width * _GAP_SHARE
        background = _BACKGROUNDS.get(recipe.background)
        self.page = Page(width, 0, 72 * self._scale, background, fonts.families, fonts.missing)
        self.places: list[tuple[Cell, Box]] = []

        # A dark background's edge is visible, so it needs a wider margin.
        self._margin = self._gap * (2 if recipe.background == "dark" else 0.25)
        self._indent = 0.0
        for _ in range(2):  # Labels wrap to the rows' heights, which depend on the labels.
            most = max(len(self._label(table_row)) for table_row in table.table_rows)
            self._indent = min((most * _LEADING + 0.25) * self._size * (most > 0), self._width / 3)
        top = bottom = self._margin
        for table_row in table.table_rows:
            bottom = top + self._height(table_row)
            top = self._add_row(table_row, top) + self._gap
        if table.beside:
            table_row = TableRow([table.beside], table.table_rows[0].columns)
            middle = (self._margin + bottom - self._height(table_row)) / 2
            top = max(top, self._add_row(table_row, middle, table_row.columns - 1) + self._gap)
        self.page.height = max(round((top - self._gap + self._margin) * self._scale), 1)

    def _cell_width(self, table_row: TableRow) -> float:
        room = self._width - 2 * self._margin - self._indent + self._gap
        return room / table_row.columns - self._gap

    def _height(self, table_row: TableRow) -> float:
        """In points. The row's first 3D panel sets it, unless a photograph needs more."""
        contents = [cell.content for cell in table_row.cells if cell.content]
        aspects = [c.aspect for c in contents if isinstance(c, Photo)]
        aspects += [c[1].crop.aspect for c in contents if isinstance(c, tuple)][:1]
        return self._cell_width(table_row) / min(aspects, default=4 / 3)

    def _lines(self, caption: Caption | None, room: float) -> list[str]:
        return self._fonts.lines(self._texts[caption.key], self._size, room) if caption else []

    def _label(self, table_row: TableRow) -> list[str]:
        return self._lines(table_row.label, self._height(table_row))

    def _add_row(self, table_row: TableRow, top: float, first_column: float | None = None) -> float:
        """Place a row's cells and text. Returns the y at which its text ends."""
        width, height, size = self._cell_width(table_row), self._height(table_row), self._size
        for number, line in enumerate(self._label(table_row)):
            x = self._margin + (number * _LEADING + 0.85) * size
            self._write(line, x, top + height / 2, size, self._caption_color, upright=False)
        if first_column is None:  # A short row is centred.
            first_column = (
                (table_row.columns - len(table_row.cells)) / 2 if not table_row.label else 0
            )
        end = top + height
        for column, cell in enumerate(table_row.cells):
            left = self._margin + self._indent + (first_column + column) * (width + self._gap)
            own = width / cell.content.aspect if isinstance(cell.content, Photo) else height
            corner = round(left * self._scale), round((top + (height - own) / 2) * self._scale)
            sides = (max(int(side * self._scale), 1) for side in (width, own))
            self.places.append((cell, Box(*corner, *sides)))
            y = top + height + 0.2 * size
            for line, line_size, color in self._under(cell, width):
                self._write(line, left + width / 2, y + 0.9 * line_size, line_size, color)
                end = max(end, y := y + _LEADING * line_size)
        return end

    def _under(self, cell: Cell, room: float) -> list[tuple[str, float, str]]:
        """The text, size and colour of each line under a cell.

        A note follows its caption, but comes first in a grid, where the caption is the column's.
        """
        small, note = self._size * _NOTE_SIZE, cell.note * self._recipe.notes
        caption = [
            (line, self._size, self._caption_color) for line in self._lines(cell.caption, room)
        ]
        notes = [(line, small, self._note_color) for line in self._fonts.lines(note, small, room)]
        return notes + caption if self._recipe.template == "grid" else caption + notes

    def _write(
        self, text: str, x: float, y: float, size: float, color: str, upright: bool = True
    ) -> None:
        scale = self._scale
        self.page.text_lines.append(
            TextLine(text, x * scale, y * scale, size * scale, color, upright)
        )
