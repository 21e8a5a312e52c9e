"""A figure at one size: where its pictures, words and frames go, in pixels from the top left.

Places are worked out in points on paper and only then scaled, so every size has the same layout.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d_viewer.figures.fonts import Fonts, printable
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.table import Band, Caption, Cell, FigureTable
from sam3d_viewer.state.project.recipe import MM_PER_INCH, Recipe
from sam3d_viewer.viewport.content import Rgb

_PAPERS: dict[str, Rgb | None] = {"white": (255, 255, 255), "dark": (22, 24, 29)}
_INKS = {False: ("#000000", "#555555"), True: ("#f2f3f5", "#aab1bc")}
"""For captions and for notes, by whether the paper is dark."""
_LEADING = 1.2
_NOTE_SIZE = 0.82
_GAP_SHARE = 0.008
_MOST_PIXELS = 100_000_000
_TALLEST_PX = 16_384


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Words(NamedTuple):
    """One line, centred on a point of its baseline."""

    text: str
    x: float
    y: float
    size: float
    color: str
    upright: bool = True


@dataclass(eq=False)
class Page:
    width: int
    height: int
    dpi: float
    paper: Rgb | None
    families: list[str]
    lacking: str
    words: list[Words] = field(default_factory=list)
    pictures: list[tuple[Box, Array]] = field(default_factory=list)
    frames: list[Box] = field(default_factory=list)

    @property
    def warning(self) -> str:
        return self.lacking and f"No installed font has {self.lacking}. Install one that does."


def lay_out(table: FigureTable, recipe: Recipe, width: int) -> tuple[Page, list[tuple[Cell, Box]]]:
    """A sheet that has its words, and the place for each cell's picture."""
    layout = _Layout(table, recipe, width)
    sheet = layout.sheet
    if sheet.height > _TALLEST_PX or sheet.width * sheet.height > _MOST_PIXELS:
        raise Sam3dError(
            f"This figure would be {sheet.width:,} × {sheet.height:,} pixels, which is too large. "
            "Make it narrower, or give it fewer rows or more columns."
        )
    return sheet, layout.places


class _Layout:
    def __init__(self, table: FigureTable, recipe: Recipe, width: int) -> None:
        self._recipe, self._size = recipe, recipe.font_size
        self._texts = {k: printable(t) for k, t in (table.captions | dict(recipe.captions)).items()}
        words = [*map(self._texts.__getitem__, table.captions), *(c.note for c in table.cells)]
        self._lettering = lettering = Fonts(recipe.font, words)
        self._ink, self._pale_ink = _INKS[recipe.background == "dark"]
        self._width = recipe.print_width / MM_PER_INCH * 72
        self._scale, self._gap = width / self._width, self._width * _GAP_SHARE
        paper = _PAPERS.get(recipe.background)
        self.sheet = Page(width, 0, 72 * self._scale, paper, lettering.families, lettering.lacking)
        self.places: list[tuple[Cell, Box]] = []

        # On dark paper the figure's edge shows, so its content stands back from it.
        self._margin = self._gap * (2 if recipe.background == "dark" else 0.25)
        self._indent = 0.0
        for _ in range(2):  # Labels wrap to the bands' heights, which depend on the labels.
            most = max(len(self._label(band)) for band in table.bands)
            self._indent = min((most * _LEADING + 0.25) * self._size * (most > 0), self._width / 3)
        top = bottom = self._margin
        for band in table.bands:
            bottom = top + self._height(band)
            top = self._add_band(band, top) + self._gap
        if table.beside:
            band = Band([table.beside], table.bands[0].columns)
            middle = (self._margin + bottom - self._height(band)) / 2
            top = max(top, self._add_band(band, middle, band.columns - 1) + self._gap)
        self.sheet.height = max(round((top - self._gap + self._margin) * self._scale), 1)

    def _cell_width(self, band: Band) -> float:
        room = self._width - 2 * self._margin - self._indent + self._gap
        return room / band.columns - self._gap

    def _height(self, band: Band) -> float:
        """A band's first shot sets its height. Photographs never lose a part."""
        contents = [cell.content for cell in band.cells if cell.content]
        aspects = [c.aspect for c in contents if isinstance(c, Photo)]
        aspects += [c[1].crop.aspect for c in contents if isinstance(c, tuple)][:1]
        return self._cell_width(band) / min(aspects, default=4 / 3)

    def _lines(self, caption: Caption | None, room: float) -> list[str]:
        return self._lettering.lines(self._texts[caption.key], self._size, room) if caption else []

    def _label(self, band: Band) -> list[str]:
        return self._lines(band.label, self._height(band))

    def _add_band(self, band: Band, top: float, first_column: float | None = None) -> float:
        """Returns where the band ends, under its words."""
        width, height, size = self._cell_width(band), self._height(band), self._size
        for number, line in enumerate(self._label(band)):
            x = self._margin + (number * _LEADING + 0.85) * size
            self._write(line, x, top + height / 2, size, self._ink, upright=False)
        if first_column is None:  # A short band is centred.
            first_column = (band.columns - len(band.cells)) / 2 if not band.label else 0
        end = top + height
        for column, cell in enumerate(band.cells):
            left = self._margin + self._indent + (first_column + column) * (width + self._gap)
            own = width / cell.content.aspect if isinstance(cell.content, Photo) else height
            corner = round(left * self._scale), round((top + (height - own) / 2) * self._scale)
            sides = (max(int(side * self._scale), 1) for side in (width, own))
            self.places.append((cell, Box(*corner, *sides)))
            y = top + height + 0.2 * size
            for line, line_size, ink in self._under(cell, width):
                self._write(line, left + width / 2, y + 0.9 * line_size, line_size, ink)
                end = max(end, y := y + _LEADING * line_size)
        return end

    def _under(self, cell: Cell, room: float) -> list[tuple[str, float, str]]:
        """A note follows its caption, unless the caption is for a whole column of such notes."""
        small, note = self._size * _NOTE_SIZE, cell.note * self._recipe.notes
        caption = [(line, self._size, self._ink) for line in self._lines(cell.caption, room)]
        notes = [(line, small, self._pale_ink) for line in self._lettering.lines(note, small, room)]
        return notes + caption if self._recipe.template == "grid" else caption + notes

    def _write(
        self, text: str, x: float, y: float, size: float, ink: str, upright: bool = True
    ) -> None:
        scale = self._scale
        self.sheet.words.append(Words(text, x * scale, y * scale, size * scale, ink, upright))
