"""The camera and crop that a figure's 3D panels share, and drawing one panel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from sam3d.common.arrays import Array, Flags, Points
from sam3d.errors import Sam3dError
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import VIEWS, FigureRow
from sam3d_viewer.state.selection import Display
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.content import Geometry, Pane
from sam3d_viewer.viewport.process.client import RendererClient
from sam3d_viewer.viewport.style import Style

_ASPECT = 4 / 3
_YAWS_DEG = {"left": -90, "behind": 180, "right": 90}
_SLACK = 1.4
"""An automatic view starts this much wider before it is cropped, since it fits only a sample."""
_PROBE_PX = 240
_SPECK_SHARE = 0.004
_MARGIN = 0.012
_ASPECT_LIMITS = (0.6, 2.6)
_FINE_LINES_PX = 560
"""Borders are a pixel wide at least, so a lower panel is drawn larger and then reduced."""


class Crop(NamedTuple):
    """A rectangle of a camera's picture, in units of that picture's height.

    `x` and `y` are the offset of its centre from the picture's centre.
    """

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

    def part(self, low: Array, high: Array) -> "Crop":
        """The crop between two corners, which are given in shares of this one."""
        x, y = ((low + high) / 2).tolist()
        return Crop(*self.detail(x, y, 1)[:2], *((high - low) * self[2:]).tolist())


@dataclass(frozen=True)
class PanelCamera:
    """How a 3D panel is viewed: its camera, crop and style."""

    camera: Camera
    crop: Crop
    style: Style

    def orbited(self, yaw_deg: float) -> Self:
        return replace(self, camera=self.camera.orbit(yaw_deg, 0, self.style.up))

    def widened(self, aspect: float) -> Self:
        return replace(self, crop=self.crop.widened(aspect))

    def project(self, points: Array) -> Array:
        """From …×3 world points to …×2 shares of the crop, from its top left. NaN is behind."""
        places = self.camera.project(points, 0, 1)[..., :2] - (self.crop.x, self.crop.y + 0.5)
        return np.asarray(places / self.crop[2:] + 0.5)

    def including(self, points: Array) -> Self:
        """With the crop extended to N×3 `points`, by at most a third on each side."""
        places = np.nan_to_num(self.project(points), nan=0.5).clip(-1 / 3, 4 / 3)
        low, high = places.min(axis=0, initial=0), places.max(axis=0, initial=1)
        return replace(self, crop=self.crop.part(low, high))


def render_panel(
    client: RendererClient, pane: Pane, view: PanelCamera, width: int, height: int
) -> Array:
    """H×W×4 uint8 RGBA on a transparent background, with at least four samples per pixel."""
    factor = min(math.ceil(_FINE_LINES_PX / height), 3)
    picture = _render(client, pane, view, width * factor, height * factor, 1 if factor > 1 else 2)
    if factor == 1:
        return picture
    reduced = np.array(Image.fromarray(picture).reduce(factor))
    reduced[reduced[..., 3] == 0, :3] = 255  # careless resampling blends these into the edges
    return reduced


class PanelFramer:
    """Chooses panels' cameras and crops. It finds what a pane covers by drawing it small."""

    def __init__(self, client: RendererClient, recipe: Recipe) -> None:
        self._client, self._recipe = client, recipe

    def view(
        self,
        row: FigureRow,
        display: Display,
        points: Points,
        panes: Sequence[Pane],
        camera: Camera | None = None,
    ) -> PanelCamera:
        """The row's own camera, or else a view of N×3 `points` from the direction of `camera`."""
        recipe = self._recipe
        style = replace(display.style, mesh=not recipe.points, background=None)
        camera = self.direction(row, display, panes[0].layers[0].geometry, camera)
        if row.viewpoint:
            crop = Crop(0, 0, row.viewpoint.aspect, 1)
        else:
            camera = camera.frame(points, _ASPECT)
            slack = _SLACK if recipe.trim else 1
            crop = Crop(0, 0, _ASPECT * slack, slack)
        view = PanelCamera(camera, crop, style)
        return self.trimmed(view, panes) if recipe.trim else view

    def trimmed(
        self, view: PanelCamera, panes: Sequence[Pane], yaws_deg: Sequence[float] = (0,)
    ) -> PanelCamera:
        """Cropped to what any of `panes` covers from any of the angles, loose specks aside."""
        crop = view.crop
        size = round(_PROBE_PX * crop.aspect**0.5), round(_PROBE_PX / crop.aspect**0.5)
        covered = np.zeros(size[::-1], np.uint8)
        for pane in panes:
            for yaw in yaws_deg:
                covered |= _render(self._client, pane, view.orbited(yaw), *size, 1)[..., 3] > 0
        boxes = np.asarray(cv2.connectedComponentsWithStats(covered)[2])[1:]
        if not len(boxes):
            return view
        boxes = boxes[boxes[:, 4] >= _SPECK_SHARE * boxes[:, 4].max()]
        low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:4]).max(axis=0)
        margin = 1 + _MARGIN * (high - low).max()
        low, high = np.maximum(low - margin, 0) / size, np.minimum(high + margin, size) / size
        tight = crop.part(low, high)
        return replace(view, crop=tight.widened(float(np.clip(tight.aspect, *_ASPECT_LIMITS))))

    def point_map(self, pane: Pane, view: PanelCamera, side: int = _PROBE_PX) -> Array:
        """H×W over the crop, about `side`² pixels: the first layer's point at each, or -1."""
        width, height = (round(side * view.crop.aspect**power) for power in (0.5, -0.5))
        camera, shift = _cropping_camera(view, width, height)
        return self._client.point_map(pane, camera, view.style, width, height, shift)

    def direction(
        self, row: FigureRow, display: Display, geometry: Geometry, camera: Camera | None = None
    ) -> Camera:
        """A camera that looks the way that the row does. `camera` replaces the automatic one."""
        up, is_flat = display.style.up, self._recipe.orthographic
        if row.viewpoint:
            return replace(row.viewpoint.camera, orthographic=is_flat)
        if row.view not in VIEWS:
            raise Sam3dError(
                f"There is no view called {row.view!r}. Choose from {', '.join(VIEWS)}."
            )
        if row.view == "top":
            return Camera(orthographic=is_flat).top_view(geometry.points, up, _ASPECT)
        camera = replace(camera or facing_corner(geometry, up), orthographic=is_flat)
        return camera.orbit(_YAWS_DEG.get(row.view, 0), 0, up)


def facing_corner(geometry: Geometry, up: Vector, among: Flags | None = None) -> Camera:
    """The three-quarter view that most normals face. `among`, (N,), chooses the points."""
    normals = geometry.normals
    if normals is not None and among is not None:
        normals = normals[among]
    return Camera().fit(geometry.points, up, _ASPECT, normals)


def _render(
    client: RendererClient, pane: Pane, view: PanelCamera, width: int, height: int, supersample: int
) -> Array:
    camera, shift = _cropping_camera(view, width, height)
    return client.render_image(pane, camera, view.style, width, height, supersample, shift)


def _cropping_camera(
    view: PanelCamera, width: int, height: int
) -> tuple[Camera, tuple[float, float]]:
    """The camera, and its shift in pixels, whose picture of this size is the view's crop."""
    crop = view.crop.widened(width / height)
    slope = math.tan(math.radians(view.camera.fov_deg) / 2) * crop.height
    camera = replace(view.camera, fov_deg=2 * math.degrees(math.atan(slope)))
    return camera, (crop.x * height / crop.height, crop.y * height / crop.height)
