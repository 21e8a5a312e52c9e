"""The camera and the crop that panels share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from sam3d.common.arrays import Array, Flags, Points
from sam3d.errors import Sam3dError
from sam3d_viewer.state.project.recipe import VIEWS, FigureRow, Recipe
from sam3d_viewer.state.selection import Display
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.content import Geometry, Pane
from sam3d_viewer.viewport.process.client import RendererClient
from sam3d_viewer.viewport.style import Style

_ASPECT = 4 / 3
_YAWS_DEG = {"left": -90, "behind": 180, "right": 90}
_SLACK = 1.25
"""An automatic view looks this far beyond its points, which are only a sample, for its crop."""
_PROBE_PX = 240
_SPECK_SHARE = 0.004
_MARGIN = 0.012
_ASPECT_LIMITS = (0.6, 2.6)
_FINE_LINES_PX = 560
"""Borders are a pixel wide at least, so a lower panel is drawn larger and then reduced."""


class Crop(NamedTuple):
    """A part of a camera's picture, about its middle. The whole picture's height is 1."""

    x: float
    y: float
    width: float
    height: float

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def widened(self, aspect: float) -> "Crop":
        """The smallest crop of that shape that holds this one."""
        height = max(self.height, self.width / aspect)
        return Crop(self.x, self.y, height * aspect, height)

    def detail(self, x: float, y: float, share: float) -> "Crop":
        """A smaller crop of the same shape, about a place given in shares of this one."""
        x, y = self.x + (x - 0.5) * self.width, self.y + (y - 0.5) * self.height
        return Crop(x, y, self.width * share, self.height * share)


@dataclass(frozen=True)
class PanelCamera:
    camera: Camera
    crop: Crop
    style: Style

    def orbited(self, yaw_deg: float) -> Self:
        return replace(self, camera=self.camera.orbit(yaw_deg, 0, self.style.up))


def take(client: RendererClient, pane: Pane, shot: PanelCamera, width: int, height: int) -> Array:
    """HWC uint8 RGBA on a transparent background, with four samples a pixel at least."""
    factor = min(math.ceil(_FINE_LINES_PX / height), 3)
    picture = _render(client, pane, shot, width * factor, height * factor, 1 if factor > 1 else 2)
    if factor == 1:
        return picture
    reduced = np.array(Image.fromarray(picture).reduce(factor))
    reduced[reduced[..., 3] == 0, :3] = 255  # careless resampling blends these into the edges
    return reduced


class Framer:
    """Finds shots. It sees what panes cover by drawing them small."""

    def __init__(self, client: RendererClient, recipe: Recipe) -> None:
        self._client, self._recipe = client, recipe

    def shot(
        self,
        row: FigureRow,
        display: Display,
        points: Points,
        panes: Sequence[Pane],
        camera: Camera | None = None,
    ) -> PanelCamera:
        """The row's own camera, or else a view of `points`; `camera` gives its direction."""
        recipe = self._recipe
        style = replace(display.style, mesh=not recipe.points, background=None)
        if row.viewpoint:
            camera = replace(row.viewpoint.camera, orthographic=recipe.orthographic)
            crop = Crop(0, 0, row.viewpoint.aspect, 1)
        else:
            camera = camera or facing_corner(panes[0].layers[0].geometry, style.up)
            camera = self._placed(row.view, points, style.up, camera)
            slack = _SLACK if recipe.trim else 1
            crop = Crop(0, 0, _ASPECT * slack, slack)
        shot = PanelCamera(camera, crop, style)
        return self.trimmed(shot, panes) if recipe.trim else shot

    def trimmed(
        self, shot: PanelCamera, panes: Sequence[Pane], yaws_deg: Sequence[float] = (0,)
    ) -> PanelCamera:
        """Cropped to what any of `panes` covers from any of the angles, loose specks aside."""
        crop = shot.crop
        size = round(_PROBE_PX * crop.aspect**0.5), round(_PROBE_PX / crop.aspect**0.5)
        covered = np.zeros(size[::-1], np.uint8)
        for pane in panes:
            for yaw in yaws_deg:
                covered |= _render(self._client, pane, shot.orbited(yaw), *size, 1)[..., 3] > 0
        boxes = np.asarray(cv2.connectedComponentsWithStats(covered)[2])[1:]
        if not len(boxes):
            return shot
        boxes = boxes[boxes[:, 4] >= _SPECK_SHARE * boxes[:, 4].max()]
        low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:4]).max(axis=0)
        margin = 1 + _MARGIN * (high - low).max()
        low, high = np.maximum(low - margin, 0) / size, np.minimum(high + margin, size) / size
        x, y = ((low + high) / 2).tolist()
        middle = crop.detail(x, y, 1)
        tight = Crop(middle.x, middle.y, *((high - low) * crop[2:]).tolist())
        return replace(shot, crop=tight.widened(float(np.clip(tight.aspect, *_ASPECT_LIMITS))))

    def _placed(self, view: str, points: Points, up: Vector, camera: Camera) -> Camera:
        if view not in VIEWS:
            raise Sam3dError(f"There is no view called {view!r}. Choose from {', '.join(VIEWS)}.")
        plain = Camera(orthographic=self._recipe.orthographic)
        if view == "top":
            return plain.top_view(points, up, _ASPECT)
        camera = replace(camera, orthographic=plain.orthographic)
        return camera.orbit(_YAWS_DEG.get(view, 0), 0, up).frame(points, _ASPECT)


def facing_corner(geometry: Geometry, up: Vector, among: Flags | None = None) -> Camera:
    """Of the four three-quarter views, the one that most of the surface, or of a part, faces."""
    normals = geometry.normals
    if normals is not None and among is not None:
        normals = normals[among]
    return Camera().fit(geometry.points, up, _ASPECT, normals)


def _render(
    client: RendererClient, pane: Pane, shot: PanelCamera, width: int, height: int, supersample: int
) -> Array:
    crop = shot.crop.widened(width / height)
    slope = math.tan(math.radians(shot.camera.fov_deg) / 2) * crop.height
    camera = replace(shot.camera, fov_deg=2 * math.degrees(math.atan(slope)))
    shift = crop.x * height / crop.height, crop.y * height / crop.height
    return client.render_image(pane, camera, shot.style, width, height, supersample, shift)
