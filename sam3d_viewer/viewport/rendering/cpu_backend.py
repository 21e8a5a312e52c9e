"""The back end that needs no driver: Open3D's point projection and ray casting."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import open3d as o3d

from sam3d.common.arrays import Array, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera
from sam3d_viewer.viewport.rendering.prepared_geometry import VisibleFaces

_RAYS_PER_BATCH = 1 << 18
_MOST_BACKFACES = 24
_tensor = o3d.core.Tensor.from_numpy
_scenes: weakref.WeakKeyDictionary[VisibleFaces, tuple[Any, Array]] = weakref.WeakKeyDictionary()


class CpuBackend:
    """A `Backend` that projects points and casts rays on the CPU."""

    needs_restart = False

    def nearest_points(self, pixels: Array, width: int, height: int) -> Indices:
        positions, colors = _indexed_cloud(pixels)
        cloud = o3d.t.geometry.PointCloud(_tensor(positions))
        cloud.point.colors = _tensor(colors)
        image = cloud.project_to_rgbd_image(width + 1, height + 1, np.eye(3), np.eye(4), 1.0, 3.0)
        return _decode_indices(image.color.as_tensor().numpy().reshape(-1, 3))

    def nearest_faces(
        self,
        surface: VisibleFaces,
        to_camera: Array,
        view: PixelCamera,
        hide_backfaces: bool,
        check: Callable[[], None],
    ) -> Indices:
        scene, box = _scene_of(surface)
        found = np.full(view.height * view.width, -1, np.int32)
        rows = max(1, _RAYS_PER_BATCH // view.width)
        for top in range(0, view.height, rows):
            rays, pixels = _rays(top, min(top + rows, view.height), view, to_camera, box)
            # The ray caster cannot cull, so a ray that meets a back face sets off again behind it.
            for _ in range(_MOST_BACKFACES):
                if not len(rays):
                    break
                check()
                hits = scene.cast_rays(_tensor(rays))
                distances, faces = hits["t_hit"].numpy(), hits["primitive_ids"].numpy()
                left = _record_hits(
                    rays, pixels, distances, faces, surface.planes, hide_backfaces, found
                )
                rays, pixels = rays[:left], pixels[:left]
        return found.reshape(view.height, view.width)


def _scene_of(surface: VisibleFaces) -> tuple[Any, Array]:
    if surface not in _scenes:
        scene = o3d.t.geometry.RaycastingScene()
        scene.add_triangles(_tensor(surface.vertices), _tensor(surface.faces.view(np.uint32)))
        _scenes[surface] = scene, _box(surface.vertices, surface.faces)
    return _scenes[surface]


@kernel
def _box(vertices: Array, faces: Indices) -> Array:
    box = np.empty((2, 3))
    for k in range(3):
        low, high = np.inf, -np.inf
        for vertex in faces.ravel():
            low, high = min(low, vertices[vertex, k]), max(high, vertices[vertex, k])
        box[0, k], box[1, k] = low - 1e-3, high + 1e-3
    return box


@kernel
def _indexed_cloud(pixels: Array) -> tuple[Array, Array]:
    """Points that an identity camera projects to `pixels`. Red holds each one's row plus one."""
    positions, colors = np.empty(pixels.shape, np.float32), np.zeros(pixels.shape, np.float32)
    for i in range(len(pixels)):
        depth = pixels[i, 2]
        positions[i, 0] = (pixels[i, 0] + 0.25) * depth
        positions[i, 1] = (pixels[i, 1] + 0.25) * depth
        positions[i, 2], colors[i, 0] = depth, i + 1
    return positions, colors


@kernel
def _decode_indices(colors: Array) -> Indices:
    rows, count = np.empty(len(colors), np.int32), 0
    for i in range(len(colors)):
        rows[count] = int(colors[i, 0]) - 1
        count += colors[i, 0] > 0
    return rows[:count]


@kernel
def _rays(
    top: int, end: int, view: PixelCamera, to_camera: Array, box: Array
) -> tuple[Array, Indices]:
    """The rays that meet `box`, starting where they enter it, and their pixels."""
    rays = np.empty(((end - top) * view.width, 6), np.float32)
    pixels, count = np.empty(len(rays), np.int32), 0
    m, start, step = to_camera, np.empty(3), np.empty(3)
    for row in range(top, end):
        y = (row + 0.5 - view.cy) / view.focal
        for column in range(view.width):
            x = (column + 0.5 - view.cx) / view.focal
            enter, leave = view.near_m, np.inf
            for k in range(3):
                aside = x * m[0, k] + y * m[1, k]
                eye = -(m[0, k] * m[0, 3] + m[1, k] * m[1, 3] + m[2, k] * m[2, 3])
                start[k] = eye + aside if view.orthographic else eye
                step[k] = m[2, k] if view.orthographic else m[2, k] + aside
                inverse = 1 / step[k]
                first, second = (box[0, k] - start[k]) * inverse, (box[1, k] - start[k]) * inverse
                enter, leave = max(enter, min(first, second)), min(leave, max(first, second))
            if enter <= leave < np.inf:
                for k in range(3):
                    rays[count, k], rays[count, 3 + k] = start[k] + enter * step[k], step[k]
                pixels[count] = row * view.width + column
                count += 1
    return rays[:count], pixels[:count]


@kernel
def _record_hits(
    rays: Array,
    pixels: Indices,
    distances: Array,
    faces: Array,
    planes: Array,
    hide_backfaces: bool,
    found: Indices,
) -> int:
    """Write hits into `found`. Rays that hit a back face move to the start; returns how many."""
    left = 0
    for i in range(len(rays)):
        if not distances[i] < np.inf:
            continue
        f = faces[i]
        away = planes[f, 0] * rays[i, 3] + planes[f, 1] * rays[i, 4] + planes[f, 2] * rays[i, 5]
        if away <= 0 or not hide_backfaces:
            found[pixels[i]] = f
            continue
        for k in range(3):
            rays[left, k] = rays[i, k] + (distances[i] * 1.00001 + 2e-4) * rays[i, 3 + k]
            rays[left, 3 + k] = rays[i, 3 + k]
        pixels[left] = pixels[i]
        left += 1
    return left
