"""A figure's content before it has a size: panels with their captions, and rows of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sam3d.common.arrays import Array
from sam3d_viewer.figures.panel_camera import PanelCamera
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.viewport.content import Pane, Rgb


class Caption(NamedTuple):
    """The text under a panel or beside a row."""

    key: str
    """What a recipe calls it, to replace the text."""
    text: str


class Link(NamedTuple):
    """An arrow between a mask in a panel and one in the panel above it."""

    upper: Array
    """(3,), in world metres, as is `lower`."""
    lower: Array
    points_up: bool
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
    scores: str = ""
    legend: tuple[tuple[str, Rgb], ...] = ()
    link: Link | None = None

    @property
    def view(self) -> PanelCamera:
        """That of a 3D panel."""
        assert isinstance(self.content, tuple)
        return self.content[1]

    def seen_by(self, view: PanelCamera) -> "Cell":
        """A 3D panel through another camera. Any other stays as it is."""
        is_3d = isinstance(self.content, tuple)
        return replace(self, content=(self.pane, view)) if is_3d else self

    @property
    def pane(self) -> Pane:
        assert isinstance(self.content, tuple)
        return self.content[0]

    @property
    def aspect(self) -> float:
        return self.content.aspect if isinstance(self.content, Photo) else self.view.crop.aspect


@dataclass(frozen=True, eq=False)
class Content(ABC):
    """What a template returns."""

    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    @abstractmethod
    def cells(self) -> Iterator[Cell]: ...

    @property
    @abstractmethod
    def headings(self) -> Sequence[Caption | None]:
        """The captions that belong to no one cell."""

    @property
    def captions(self) -> dict[str, str]:
        """Each caption's own text by its key: those of the cells first."""
        return dict(filter(None, [*(cell.caption for cell in self.cells), *self.headings]))

    @property
    def texts(self) -> list[str]:
        """All other text, for the choice of fonts."""
        return [c.note + c.scores + (c.link.text if c.link else "") for c in self.cells]


@dataclass(frozen=True, eq=False)
class TableRow:
    """One line of panels. Each is as wide as if there were `columns` of them."""

    cells: Sequence[Cell]
    columns: int
    label: Caption | None = None


@dataclass(frozen=True, eq=False)
class FigureTable(Content):
    """A figure that is rows of panels."""

    table_rows: Sequence[TableRow]
    beside: Sequence[Cell] = ()
    """Extra panels in the last columns, centred vertically."""

    @property
    def cells(self) -> Iterator[Cell]:
        for table_row in self.table_rows:
            yield from table_row.cells
        yield from self.beside

    @property
    def headings(self) -> Sequence[Caption | None]:
        return [table_row.label for table_row in self.table_rows]


def wrapped(cells: Sequence[Cell], columns: int, label: Caption | None = None) -> list[TableRow]:
    """`cells` in rows of at most `columns`."""
    columns = min(columns, len(cells))
    return [TableRow(cells[i : i + columns], columns, label) for i in range(0, len(cells), columns)]


def count_text(count: int, noun: str) -> str:
    """Such as "1 mask" or "1,200 masks"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
