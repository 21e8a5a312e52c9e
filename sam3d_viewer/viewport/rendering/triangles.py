"""Meshes: from the face at each pixel to its depth, barycentric weights and light."""

from collections.abc import Callable

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.framing import unit
from sam3d_viewer.viewport.rendering.backend import Backend
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera, over_row_bands
from sam3d_viewer.viewport.rendering.prepared_geometry import PreparedGeometry
from sam3d_viewer.viewport.rendering.raster import Raster, light_on, rotate, transform
from sam3d_viewer.viewport.style import Style


def draw_faces(
    raster: Raster,
    geometry: PreparedGeometry,
    visible: Flags | None,
    first_index: int,
    camera: Camera,
    view: PixelCamera,
    style: Style,
    backend: Backend,
    check: Callable[[], None],
) -> None:
    """Add faces to `raster`, with ids from `first_index`, if (N,) `visible` flags their corners."""
    surface = geometry.surface(visible, style)
    if not len(surface.faces):
        return
    to_camera = geometry.to_camera(camera)
    found = backend.nearest_faces(surface, to_camera, view, bool(style.hide_backfaces), check)
    mesh = surface.vertices, geometry.normals, surface.faces, surface.planes
    numbers = surface.face_ids + np.int32(first_index)
    sky = camera.rotation @ unit(style.up)
    over_row_bands(view.height, _resolve, found, mesh, numbers, to_camera, view, sky, raster)


@kernel
def _resolve(
    top: int,
    end: int,
    found: Indices,
    mesh: tuple[Array, Array, Indices, Array],
    numbers: Indices,
    m: Array,
    view: PixelCamera,
    sky: Array,
    raster: Raster,
) -> None:
    vertices, normals, faces, planes = mesh
    index, depth, light, weights = raster
    for row in range(top, end):
        y = (row + 0.5 - view.cy) / view.focal
        for column in range(view.width):
            f = found[row, column]
            if f < 0:
                continue
            x = (column + 0.5 - view.cx) / view.focal
            a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
            ax, ay, az = _offset_from_ray(transform(m, vertices, a), x, y, view.orthographic)
            bx, by, bz = _offset_from_ray(transform(m, vertices, b), x, y, view.orthographic)
            cx, cy, cz = _offset_from_ray(transform(m, vertices, c), x, y, view.orthographic)
            wa, wb, wc = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
            sign = 1.0 if wa + wb + wc >= 0 else -1.0
            wa, wb, wc = max(sign * wa, 1e-30), max(sign * wb, 1e-30), max(sign * wc, 1e-30)
            share = 1 / (wa + wb + wc)
            wa, wb, wc = wa * share, wb * share, wc * share
            z = wa * az + wb * bz + wc * cz
            if not z < depth[row, column]:
                continue
            nx, ny, nz = rotate(
                m,
                wa * normals[a, 0] + wb * normals[b, 0] + wc * normals[c, 0],
                wa * normals[a, 1] + wb * normals[b, 1] + wc * normals[c, 1],
                wa * normals[a, 2] + wb * normals[b, 2] + wc * normals[c, 2],
            )
            px, py, pz = rotate(m, planes[f, 0], planes[f, 1], planes[f, 2])
            away = pz if view.orthographic else px * x + py * y + pz
            scale = (-1.0 if away > 0 else 1.0) / np.sqrt(nx * nx + ny * ny + nz * nz + 1e-12)
            index[row, column], depth[row, column] = numbers[f], z
            light[row, column] = light_on(nx * scale, ny * scale, nz * scale, sky)
            weights[row, column, 0], weights[row, column, 1] = int(255 * wb), int(255 * wc)


@kernel
def _offset_from_ray(
    point: tuple[float, float, float], x: float, y: float, orthographic: bool
) -> tuple[float, float, float]:
    """The point's offset from a pixel's ray at its own depth, and that depth."""
    along = 1.0 if orthographic else point[2]
    return point[0] - x * along, point[1] - y * along, point[2]
