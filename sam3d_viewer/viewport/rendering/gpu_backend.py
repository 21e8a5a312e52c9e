"""The back end on Open3D's OffscreenRenderer: indices are drawn as unlit 24-bit colours."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import open3d as o3d

from sam3d.common.arrays import Array, Indices
from sam3d_viewer.viewport.rendering.backend import MOST_INDICES
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera
from sam3d_viewer.viewport.rendering.prepared_geometry import VisibleFaces

_rendering = o3d.visualization.rendering
_SIZE_STEP_PX = 128
_RESTART_AFTER_FRAMES = 90_000
"""Open3D leaks one id per frame, and draws nothing after about 131,000."""


@cache
def shared_gpu_backend() -> "GpuBackend":
    """A process may hold only one OffscreenRenderer."""
    return GpuBackend()


class GpuBackend:
    """A `Backend` that rasterises on the GPU, through Vulkan."""

    def __init__(self) -> None:
        self._renderer: Any = None
        self._size = (0, 0)
        self._frames = 0

    @property
    def needs_restart(self) -> bool:
        return self._frames > _RESTART_AFTER_FRAMES

    def nearest_points(self, pixels: Array, width: int, height: int) -> Indices:
        cloud = o3d.t.geometry.PointCloud(_tensor((pixels + np.array([0.5, 0.5, 0])) * (1, -1, -1)))
        cloud.point.colors = _tensor(_encode_indices(len(pixels)))
        view = PixelCamera(width, height, 1.0, 0.0, 0.0, True, 0.0, height)
        found = self._draw(cloud, view, 0.5, 2.5)
        rows: Indices = found[(found >= 0) & (found < len(pixels))]
        return rows

    def nearest_faces(
        self,
        surface: VisibleFaces,
        to_camera: Array,
        view: PixelCamera,
        hide_backfaces: bool,
        check: Callable[[], None],
    ) -> Indices:
        check()
        rotation, offset = to_camera[:, :3], to_camera[:, 3]
        eye = np.append(-rotation[2], 0) if view.orthographic else np.append(-offset @ rotation, 1)
        rows = np.flatnonzero((surface.planes @ eye >= 0) | (not hide_backfaces))
        if len(rows) > MOST_INDICES:
            raise ValueError("the GPU back end draws at most 16 million faces; choose the CPU's")
        if not len(rows):
            return np.full((view.height, view.width), -1, np.int32)
        seen = surface.vertices @ rotation.T + offset
        if view.orthographic:
            seen[:, 2] += 1 - seen[:, 2].min()
        near_m, far_m = 0.5 if view.orthographic else view.near_m, 1.01 * seen[:, 2].max() + 1
        corners = (seen * (1, -1, -1)).astype(np.float32)[surface.faces[rows].ravel()]
        indices = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
        mesh = o3d.t.geometry.TriangleMesh(_tensor(corners), o3d.core.Tensor.from_numpy(indices))
        mesh.vertex.colors = _tensor(np.repeat(_encode_indices(len(rows)), 3, axis=0))
        found = self._draw(mesh, view, near_m, max(far_m, 2 * near_m))
        faces: Indices = np.append(rows, -1).astype(np.int32)[np.minimum(found, len(rows))]
        return faces

    def _draw(self, geometry: Any, view: PixelCamera, near_m: float, far_m: float) -> Indices:
        """Draw geometry that is given in the camera's frame, with y up and z backwards."""
        self._make_room(view.width, view.height)
        scene, (width, height) = self._renderer.scene, self._size
        material = _rendering.MaterialRecord()
        material.shader, material.point_size = "defaultUnlit", 1.0
        scene.add_geometry("indices", geometry, material, False)
        kinds = _rendering.Camera.Projection
        metres = (1.0 if view.orthographic else near_m) / view.focal
        sides = np.array([-view.cx, width - view.cx, view.cy - height, view.cy]) * metres
        kind = kinds.Ortho if view.orthographic else kinds.Perspective
        scene.camera.look_at([0, 0, -1], [0, 0, 0], [0, 1, 0])
        scene.camera.set_projection(kind, *sides, near_m, far_m)
        picture = np.asarray(self._renderer.render_to_image())[: view.height, : view.width]
        scene.clear_geometry()
        self._frames += 1
        red, green, blue = (picture[..., k].astype(np.int32) for k in range(3))
        found: Indices = (red | green << 8 | blue << 16) - 1
        return found

    def _make_room(self, width: int, height: int) -> None:
        """An OffscreenRenderer cannot be resized, so replace it if it is too small."""
        if width <= self._size[0] and height <= self._size[1]:
            return
        width, height = (-(-side // _SIZE_STEP_PX) * _SIZE_STEP_PX for side in (width, height))
        self._size = max(width, self._size[0]), max(height, self._size[1])
        self._renderer = None
        self._renderer = _rendering.OffscreenRenderer(*self._size)
        scene = self._renderer.scene
        scene.set_background([0, 0, 0, 1])
        scene.view.set_post_processing(False)
        scene.view.set_antialiasing(False)
        scene.view.set_ambient_occlusion(False)
        scene.view.set_shadowing(False)


def _tensor(values: Array) -> Any:
    return o3d.core.Tensor.from_numpy(np.ascontiguousarray(values, np.float32))


def _encode_indices(count: int) -> Array:
    numbers = np.arange(1, count + 1, dtype="<u4")
    return numbers.view(np.uint8).reshape(-1, 4)[:, :3] / np.float32(255)
