"""The settings of the 3D view's look."""

from dataclasses import dataclass

from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.viewport.content import Rgb


@dataclass(frozen=True)
class Style:
    """How panes are drawn, apart from their content and the camera."""

    up: Vector = (0.0, 0.0, 1.0)
    """The world's up."""
    mesh: bool = True
    """Draw faces where a geometry has them, else points."""
    point_size: float = 1.0
    """A factor on the size that just closes the holes between points."""
    cut: float | None = None
    """Nothing is drawn where `point · up` exceeds this many metres."""
    hide_backfaces: bool = True
    """Hide surfaces that face away, so that near walls and the ceiling do not block a room."""
    borders: bool = True
    """Draw a line where labels meet."""
    background: Rgb | None = (255, 255, 255)
    """None is transparent."""

    def __post_init__(self) -> None:
        # Lists from JSON and arrays become tuples, so that styles compare and hash.
        object.__setattr__(self, "up", tuple(map(float, self.up)))
        if self.background is not None:
            object.__setattr__(self, "background", tuple(map(int, self.background)))
