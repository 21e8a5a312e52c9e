"""What the window asks of the renderer's process, and what comes back."""

from dataclasses import dataclass
from enum import IntEnum

from sam3d.common.arrays import Array
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.style import Style

DEPTH_STEP = 4


class Detail(IntEnum):
    DRAFT = 0
    FULL = 1
    """Every point, at every pixel."""
    FINAL = 2
    """Antialiased too, unless the pixels are too many and too small to need it."""


@dataclass(frozen=True, eq=False)
class RenderScene:
    panes: tuple[Pane, ...]
    camera: Camera
    style: Style
    width: int
    """Of one pane, in device pixels."""
    height: int


@dataclass(frozen=True)
class Draw:
    """Gives a `DrawnPanes` with at least `detail`, or None if it was interrupted."""

    scene: RenderScene
    detail: Detail
    moving: bool = False


@dataclass(frozen=True)
class DrawnPanes:
    """The panes' RGBA pixels lie one after another in the shared memory."""

    width: int
    height: int
    detail: Detail
    depths: tuple[Array, ...]
    """Each pane's depth in metres, at every `DEPTH_STEP` pixels."""


@dataclass(frozen=True)
class Pick:
    """Gives the layer and point at a pixel of a pane, or (-1, -1)."""

    scene: RenderScene
    pane: int
    x: int
    y: int


@dataclass(frozen=True)
class RenderImage:
    """Gives `render_image` of the scene's first pane."""

    scene: RenderScene
    supersample: int = 2
    shift: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Probe:
    """Gives whether the GPU back end is right and faster. It may well kill the process."""


Job = Draw | Pick | RenderImage | Probe


@dataclass(frozen=True)
class Request:
    job: Job
    backend: str


@dataclass(frozen=True)
class Keep:
    """A geometry or layer that later messages name by `token`."""

    token: int
    value: object


@dataclass(frozen=True)
class Drop:
    tokens: tuple[int, ...]


@dataclass(frozen=True)
class Reply:
    value: object = None
    error: str = ""
    worn: bool = False
    """The process should be replaced before the next request."""
