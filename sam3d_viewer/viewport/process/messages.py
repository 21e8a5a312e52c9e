"""What the window asks of the renderer's process, and what comes back."""

import mmap
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import Array
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process.launch import HEADER_BYTES
from sam3d_viewer.viewport.style import Style

DEPTH_STEP = 4


class Detail(IntEnum):
    """A picture's level of detail. The view shows a draft first, and then each higher level."""

    DRAFT = 0
    """Fewer pixels and points, so that it is quick."""
    FULL = 1
    """Every point, at every pixel."""
    FINAL = 2
    """Antialiased too, unless the pixels are too many and too small to need it."""


@dataclass(frozen=True, eq=False)
class RenderScene:
    """All that decides a picture: the panes, the camera, the style and the size."""

    panes: tuple[Pane, ...]
    camera: Camera
    style: Style
    width: int
    """Of one pane, in device pixels."""
    height: int


@dataclass(frozen=True)
class Draw:
    """A job for the window. Its result is `DrawnPanes` of at least `detail`, or None if stopped."""

    scene: RenderScene
    detail: Detail
    moving: bool = False


@dataclass(frozen=True)
class DrawnPanes:
    """The size and depths of a finished `Draw`. Its pixels are in the shared memory."""

    width: int
    height: int
    detail: Detail
    depths: tuple[Array, ...]
    """For each pane, an image of depth in metres that has every `DEPTH_STEP`th row and column."""


def shared_pictures(shared: mmap.mmap, panes: int, height: int, width: int) -> Array:
    """Panes × H × W × 4 uint8 RGBA: a view of the pixels of the latest `Draw`."""
    return np.ndarray((panes, height, width, 4), np.uint8, memoryview(shared), HEADER_BYTES)


@dataclass(frozen=True)
class Pick:
    """A job whose result is the layer and point at a pixel of a pane, or (-1, -1)."""

    scene: RenderScene
    pane: int
    x: int
    y: int


@dataclass(frozen=True)
class ReadDepth:
    """A job whose result is the first pane's H×W depth in metres, infinite where it is empty."""

    scene: RenderScene


@dataclass(frozen=True)
class RenderImage:
    """A job for a figure or thumbnail. Its result is the first pane as H×W×4 uint8 RGBA."""

    scene: RenderScene
    supersample: int = 2
    shift: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class MapPoints:
    """A job whose result is H×W int32: the point of the first geometry at each pixel, or -1."""

    scene: RenderScene
    shift: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Probe:
    """A job whose result is whether the GPU back end is right and faster. It may crash."""


Job = Draw | Pick | ReadDepth | RenderImage | MapPoints | Probe


@dataclass(frozen=True)
class Request:
    """A message to the child: run `job` on this back end, and send a `Reply`."""

    job: Job
    backend: str


@dataclass(frozen=True)
class Keep:
    """A message to the child: cache a geometry or layer, which later messages name by `token`."""

    token: int
    value: object


@dataclass(frozen=True)
class Drop:
    """A message to the child: remove these tokens' content from its cache."""

    tokens: tuple[int, ...]


@dataclass(frozen=True)
class Reply:
    """The child's answer to a `Request`: the job's result, or an error for the user."""

    value: object = None
    error: str = ""
    needs_restart: bool = False
    """The process should be replaced before the next request."""
