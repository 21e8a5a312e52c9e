"""The one renderer, for the window and for figures. It needs no display.

A picture is the mean of passes that are shifted by parts of a pixel. Each pass rasterises the solid
layers and the faint ones, then paints them. Rasters hold no colour, so they are kept and repainted.
"""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.rendering import ambient_occlusion
from sam3d_viewer.viewport.rendering.backend import Backend
from sam3d_viewer.viewport.rendering.compositing import LayerColors, add_layers, finish
from sam3d_viewer.viewport.rendering.cpu_backend import CpuBackend
from sam3d_viewer.viewport.rendering.overlay import draw_overlay
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera, line_width, whole_view
from sam3d_viewer.viewport.rendering.prepared_geometry import flags_key, kernel_array, prepared
from sam3d_viewer.viewport.rendering.raster import Raster, empty_raster
from sam3d_viewer.viewport.rendering.splats import draw_points
from sam3d_viewer.viewport.rendering.triangles import draw_faces
from sam3d_viewer.viewport.style import Style

LONGEST_SIDE_PX = 16384
MOST_SUPERSAMPLE = 4
_TILE_PX = 2048
_KEPT_PIXELS = 14_000_000
"""Rasters take 11 bytes per pixel."""
_KEPT_FIGURE_PIXELS = 6_000_000
_PICK_REACH_PX = 4


def open_backend(name: str) -> Backend:
    """The back end called "cpu" or "gpu".

    The GPU's aborts the process without Vulkan, and must be used from one thread.
    """
    if name == "gpu":
        from sam3d_viewer.viewport.rendering.gpu_backend import shared_gpu_backend

        return shared_gpu_backend()
    return CpuBackend()


def render_image(
    pane: Pane,
    camera: Camera,
    style: Style,
    width: int,
    height: int,
    supersample: int = 2,
    backend: str | None = None,
    shift: tuple[float, float] = (0, 0),
    keeper: "Renderer | None" = None,
) -> Array:
    """HWC uint8 RGBA, not premultiplied. The title and markers' texts are left to the caller.

    `backend` is "cpu" unless it, or else `SAM3D_RENDERER`, says "gpu". `shift` moves the
    picture off the camera's axis, by pixels right and down, as a crop of a larger one would.
    A `keeper` keeps the rasters, so that a figure's next panel of this view is only painted.
    """
    if not (min(width, height) >= 1 and max(width, height) <= LONGEST_SIDE_PX):
        raise Sam3dError(
            f"A picture cannot be {width}×{height} pixels. Choose 1 to {LONGEST_SIDE_PX} per side."
        )
    if not 1 <= supersample <= MOST_SUPERSAMPLE:
        raise Sam3dError(f"supersample cannot be {supersample}. Choose 1 to {MOST_SUPERSAMPLE}.")
    opened = open_backend(backend or os.environ.get("SAM3D_RENDERER", "cpu"))
    whole = whole_view(camera, int(width), int(height)).shifted(*map(float, shift))
    margin = ambient_occlusion.shadow_margin(whole)
    tile = max(1, _TILE_PX // margin) * margin
    is_small = width * height * supersample**2 <= _KEPT_FIGURE_PIXELS
    renderer = keeper if keeper and is_small else Renderer(opened, kept_pixels=0)
    picture = np.empty((height, width, 4), np.uint8)
    for top in range(0, height, tile):
        for left in range(0, width, tile):
            x, y = max(0, left - margin), max(0, top - margin)
            right, bottom = min(width, left + tile + margin), min(height, top + tile + margin)
            view = whole.shifted(x, y)._replace(width=int(right - x), height=int(bottom - y))
            part = renderer.render(pane, camera, style, view, supersample)
            picture[top : top + tile, left : left + tile] = part[top - y :, left - x :][
                :tile, :tile
            ]
    return picture


@dataclass
class _Passes:
    """The cached rasters, by subpixel shift, and shadows of some layers in one view."""

    geometries: list[Geometry]
    rasters: dict[tuple[float, float], Raster] = field(default_factory=dict)
    shadows: tuple[Array, Array] | None = None


class Renderer:
    """Draws panes, and keeps the latest rasters for as long as the camera stays."""

    def __init__(self, backend: Backend, kept_pixels: int = _KEPT_PIXELS) -> None:
        self.backend = backend
        self.check: Callable[[], None] = lambda: None
        """Called between steps. It may raise to stop the work; finished passes are kept."""
        self.passes_made = 0
        self._kept_pixels = kept_pixels
        self._camera: Camera | None = None
        self._kept: dict[Hashable, _Passes] = {}

    def render(
        self,
        pane: Pane,
        camera: Camera,
        style: Style,
        view: PixelCamera,
        supersample: int = 1,
        most_points: int | None = None,
    ) -> Array:
        """H×W×4 uint8 RGBA from `supersample`² passes. `most_points` thins each layer."""
        groups = [
            (
                layers,
                _layer_colors(layers, style),
                self._passes(layers, camera, style, view, most_points),
            )
            for layers in _solid_and_faint(pane)
        ]
        total = np.zeros((view.height, view.width, 4), np.uint16)
        for shift in _shifts(supersample):
            self.check()
            solid = None
            for layers, colorings, passes in groups:
                if not layers and solid is not None:
                    continue
                raster = passes.rasters.get(shift) or self._rasterise(
                    layers, passes, camera, style, view, shift, most_points
                )
                bordered = style.borders and solid is None
                add_layers(total, raster, colorings, line_width(view) * bordered, solid)
                if solid is None:
                    solid, solid_ids = raster, raster.ids
        picture = np.empty(total.shape, np.uint8)
        finish(total, supersample**2, style.background, picture)
        draw_overlay(picture, pane, camera, view, solid_ids)
        return picture

    def is_rasterised(
        self, pane: Pane, camera: Camera, style: Style, view: PixelCamera, supersample: int
    ) -> bool:
        """Whether the rasters are cached, so that `render` would only have to colour them."""
        return all(
            self._passes(layers, camera, style, view).rasters.keys() >= set(_shifts(supersample))
            for layers in _solid_and_faint(pane)
            if layers
        )

    def solid_raster(
        self,
        pane: Pane,
        camera: Camera,
        style: Style,
        view: PixelCamera,
        most_points: int | None = None,
    ) -> Raster:
        """The unshifted raster of the layers that are not faint."""
        layers, shift = _solid_and_faint(pane)[0], (0.0, 0.0)
        passes = self._passes(layers, camera, style, view, most_points)
        return passes.rasters.get(shift) or self._rasterise(
            layers, passes, camera, style, view, shift, most_points
        )

    def pick(
        self, pane: Pane, camera: Camera, style: Style, view: PixelCamera, x: int, y: int
    ) -> tuple[int, int]:
        """The layer and point at or just beside a pixel, or (-1, -1)."""
        raster = self.solid_raster(pane, camera, style, view)
        reach = _PICK_REACH_PX * line_width(view)
        corner = max(0, y - reach), max(0, x - reach)
        window = raster.ids[corner[0] : max(0, y + reach + 1), corner[1] : max(0, x + reach + 1)]
        near = np.argwhere(window >= 0) + corner
        if not len(near):
            return -1, -1
        pixel = tuple(near[np.argmin(np.square(near - (y, x)).sum(axis=1))])
        layers = _solid_and_faint(pane)[0]
        layer, coloring = next(
            pair
            for pair in zip(layers, _layer_colors(layers, style), strict=True)
            if raster.ids[pixel] < pair[1].end_index
        )
        point = _points_at(raster.ids[pixel], raster.weights[pixel], coloring)
        return pane.layers.index(layer), int(point)

    def point_map(self, pane: Pane, camera: Camera, style: Style, view: PixelCamera) -> Array:
        """H×W int32: the point of the first layer's geometry that each pixel shows, or -1."""
        raster = self.solid_raster(pane, camera, style, view)
        points = np.full(raster.ids.shape, -1, np.int32)
        layers = _solid_and_faint(pane)[0]
        for layer, coloring in zip(layers, _layer_colors(layers, style), strict=True):
            if layer.geometry is layers[0].geometry:
                own = (raster.ids >= coloring.first_index) & (raster.ids < coloring.end_index)
                points[own] = _points_at(raster.ids[own], raster.weights[own], coloring)
        return points

    def forget(self, geometry: Geometry) -> None:
        kept = self._kept.items()
        self._kept = {key: passes for key, passes in kept if geometry not in passes.geometries}

    def _passes(
        self,
        layers: Sequence[Layer],
        camera: Camera,
        style: Style,
        view: PixelCamera,
        most_points: int | None = None,
    ) -> _Passes:
        if camera != self._camera:
            self._camera, self._kept = camera, {}
        shapes = tuple(
            (layer.geometry, flags_key(layer.visible), layer.two_sided) for layer in layers
        )
        key = (shapes, replace(style, borders=False, background=None), view, most_points)
        passes = self._kept.pop(key, None) or _Passes([layer.geometry for layer in layers])
        while self._kept and (
            len(self._kept) > 16 or sum(map(_pixels, self._kept.values())) > self._kept_pixels
        ):
            del self._kept[next(iter(self._kept))]
        self._kept[key] = passes
        return passes

    def _rasterise(
        self,
        layers: Sequence[Layer],
        passes: _Passes,
        camera: Camera,
        style: Style,
        view: PixelCamera,
        shift: tuple[float, float],
        most_points: int | None,
    ) -> Raster:
        raster, view, first = empty_raster(view), view.shifted(*shift), 0
        spacing_m, shade_slopes = 0.0, False
        for layer in layers:
            self.check()
            geometry = prepared(layer.geometry)
            own = replace(style, hide_backfaces=False) if layer.two_sided else style
            common = raster, geometry, layer.visible, first, camera, view, own, self.backend
            if style.mesh and len(geometry.faces):
                draw_faces(*common, self.check)
                first += len(geometry.faces)
            else:
                draw_points(*common, most_points)
                first += len(geometry.points)
                spacing_m, shade_slopes = (
                    max(spacing_m, geometry.spacing_m),
                    shade_slopes or not geometry.normals.size,
                )
        if layers:
            self.passes_made += 1
            passes.shadows = passes.shadows or ambient_occlusion.shadows(
                raster, view, spacing_m, shade_slopes
            )
            ambient_occlusion.darken(raster, view, passes.shadows, spacing_m)
        if self._kept_pixels:
            passes.rasters[shift] = raster
        return raster


def _points_at(ids: Array, weights: Array, layer: LayerColors) -> Array:
    """A layer's points for a raster's ids and their …×2 weights: of a face, the nearest corner."""
    rows: Array = ids - layer.first_index
    if not len(layer.faces):
        return rows
    first = 255 - weights.sum(axis=-1, dtype=np.int32, keepdims=True)
    return np.asarray(layer.faces[rows, np.concatenate([first, weights], axis=-1).argmax(axis=-1)])


def _pixels(passes: _Passes) -> int:
    return sum(raster.ids.size for raster in passes.rasters.values())


def _solid_and_faint(pane: Pane) -> tuple[list[Layer], list[Layer]]:
    layers = [layer for layer in pane.layers if len(layer.geometry.points)]
    for layer in layers:
        count = len(layer.geometry.points)
        columns = (layer.labels, layer.visible)
        if layer.colors.shape != (count, 3) or any(
            column is not None and column.shape != (count,) for column in columns
        ):
            raise ValueError("a layer needs one colour, label and visibility flag per point")
    return [one for one in layers if not one.faint], [one for one in layers if one.faint]


def _layer_colors(layers: Sequence[Layer], style: Style) -> list[LayerColors]:
    colorings, first = [], 0
    for layer in layers:
        geometry = prepared(layer.geometry)
        faces = geometry.faces if style.mesh else geometry.faces[:0]
        labels = kernel_array(np.empty(0) if layer.labels is None else layer.labels, np.int32)
        end = first + (len(faces) or len(geometry.points))
        colorings.append(
            LayerColors(first, end, kernel_array(layer.colors, np.uint8), labels, faces)
        )
        first = end
    return colorings


def _shifts(supersample: int) -> list[tuple[float, float]]:
    """A grid of offsets within a pixel, starting at (0, 0) so that one pass serves every grid."""
    steps = [(i / supersample + 0.5) % 1 - 0.5 for i in range(supersample)]
    return [(dx, dy) for dy in steps for dx in steps]
