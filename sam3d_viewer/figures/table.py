"""A figure's content before it has a size: rows of panels, with their captions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sam3d_viewer.figures.panel_camera import PanelCamera
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.viewport.content import Pane


class Caption(NamedTuple):
    """The text under a panel or beside a row."""

    key: str
    """What a recipe calls it, to replace the text."""
    text: str


@dataclass(frozen=True, eq=False)
class Cell:
    """One panel of a figure, with the text under it."""

    content: Photo | tuple[Pane, PanelCamera] | None
    """None keeps a place empty."""
    caption: Caption | None = None
    note: str = ""
    row: int | None = None
    """The row of the recipe whose inset it carries."""


@dataclass(frozen=True, eq=False)
class TableRow:
    """One line of panels. Each is as wide as if there were `columns` of them."""

    cells: Sequence[Cell]
    columns: int
    label: Caption | None = None


@dataclass(frozen=True, eq=False)
class FigureTable:
    """What a template returns: the rows of panels that make a figure."""

    table_rows: Sequence[TableRow]
    beside: Cell | None = None
    """An extra panel in the last column, centred vertically."""

    @property
    def cells(self) -> Iterator[Cell]:
        for table_row in self.table_rows:
            yield from table_row.cells
        if self.beside:
            yield self.beside

    @property
    def captions(self) -> dict[str, str]:
        """Each caption's own text by its key: those of the cells first."""
        found = [
            *(cell.caption for cell in self.cells),
            *(table_row.label for table_row in self.table_rows),
        ]
        return dict(filter(None, found))


def wrapped(cells: Sequence[Cell], columns: int, label: Caption | None = None) -> list[TableRow]:
    """`cells` in rows of at most `columns`."""
    columns = min(columns, len(cells))
    return [TableRow(cells[i : i + columns], columns, label) for i in range(0, len(cells), columns)]


def count_text(count: int, noun: str) -> str:
    """Such as "1 mask" or "1,200 masks"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
