"""The values that a recipe is made of: views, rows, the crop box and labels."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from sam3d.common.settings import Settings
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.viewport.camera import Camera

VIEWS = {
    "auto": "Automatic",
    "left": "From the left",
    "behind": "From behind",
    "right": "From the right",
    "top": "From above",
}
OWN_VIEW = "The 3D view"
LONGEST_CAPTION = 500


def _usable(camera: Camera) -> Camera:
    if not 0 < camera.fov_deg < 180:
        raise ValueError("a field of view lies between 0° and 180°")
    return camera


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("a range ends above its start")
    return span


Share = Annotated[float, Field(ge=0, le=1)]
Span = Annotated[tuple[Share, Share], AfterValidator(_rising)]


class Viewpoint(Settings):
    """A camera, and the shape of the picture that it was set up in."""

    camera: Annotated[Camera, AfterValidator(_usable)]
    aspect: float = Field(default=4 / 3, ge=0.05, le=20)


class FigureRow(Settings):
    """One row of a comparison. The other templates use the first row's view."""

    view: str = "auto"
    """A key of `VIEWS`, or what `viewpoint` is called."""
    viewpoint: Viewpoint | None = None
    scene: Path | None = None
    """Another project or scan than the figure's own."""
    inset: tuple[Share, Share] | None = None
    """The middle of what is enlarged, in shares of a panel's width and height."""

    @property
    def title(self) -> str:
        return self.view if self.viewpoint else VIEWS.get(self.view, self.view)

    @classmethod
    def of_view(cls, viewpoint: Viewpoint | None) -> Self:
        return cls(view=OWN_VIEW, viewpoint=viewpoint) if viewpoint else cls()

    @classmethod
    def of_scene(cls, path: Path, viewpoint: Viewpoint | None) -> Self:
        return cls.of_view(viewpoint).changed(scene=path.absolute())


class CropBox(Settings):
    """The part of a scene that is drawn, in shares of its extent along the room's own axes."""

    length: Span = (0, 1)
    width: Span = (0, 1)
    height: Span = (0, 1)


class ObjectLabel(Settings):
    """An object that a teaser points at. With no text, it shows the object's name."""

    instance: Handle
    text: str = Field(default="", max_length=LONGEST_CAPTION)
