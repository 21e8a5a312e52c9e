"""A figure at one size: its pictures, shapes and text, in pixels from the top left."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sam3d.common.arrays import Array
from sam3d_viewer.viewport.content import Rgb

Align = Literal["left", "center", "right"]


class Box(NamedTuple):
    """A rectangle on a page, in pixels."""

    left: int
    top: int
    width: int
    height: int


class TextLine(NamedTuple):
    """A line of text on a page. `x` and `y` lie on its baseline."""

    text: str
    x: float
    y: float
    size: float
    color: str
    upright: bool = True
    bold: bool = False
    align: Align = "center"


class Shape(NamedTuple):
    """A line through N×2 `points`, or a polygon. Colours are hex, and may have alpha."""

    points: Array
    is_closed: bool
    fill: str | None
    stroke: str | None
    width: float
    is_behind: bool = False
    """Whether it lies under the pictures."""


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
    text_lines: list[TextLine] = field(default_factory=list)
    pictures: list[tuple[Box, Array]] = field(default_factory=list)
    """Each is H×W×4 uint8 RGBA, the size of its box."""
    shapes: list[Shape] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def warning(self) -> str:
        return " ".join(self.warnings)
