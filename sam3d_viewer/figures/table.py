"""What a template gives: cells in bands, with their words. It has no size yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sam3d_viewer.figures.panel_camera import PanelCamera
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.viewport.content import Pane


class Caption(NamedTuple):
    key: str
    """What a recipe calls it, to replace the text."""
    text: str


@dataclass(frozen=True, eq=False)
class Cell:
    content: Photo | tuple[Pane, PanelCamera] | None
    """None keeps a place empty."""
    caption: Caption | None = None
    note: str = ""
    row: int | None = None
    """The row of the recipe whose inset it carries."""


@dataclass(frozen=True, eq=False)
class Band:
    cells: Sequence[Cell]
    columns: int
    label: Caption | None = None


@dataclass(frozen=True, eq=False)
class FigureTable:
    bands: Sequence[Band]
    beside: Cell | None = None
    """In the last column, halfway down."""

    @property
    def cells(self) -> Iterator[Cell]:
        for band in self.bands:
            yield from band.cells
        if self.beside:
            yield self.beside

    @property
    def captions(self) -> dict[str, str]:
        """Each caption's own text by its key: those of the cells first."""
        found = [*(cell.caption for cell in self.cells), *(band.label for band in self.bands)]
        return dict(filter(None, found))


def wrapped(cells: Sequence[Cell], columns: int, label: Caption | None = None) -> list[Band]:
    columns = min(columns, len(cells))
    return [Band(cells[i : i + columns], columns, label) for i in range(0, len(cells), columns)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
