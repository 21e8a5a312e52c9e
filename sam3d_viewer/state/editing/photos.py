"""The scene's vertices in the photos: for clicks and strokes there, and to show the selection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Flags, Indices, Points
from sam3d.common.memo import Memo
from sam3d.scans import Frame
from sam3d.surface.scene import Scene
from sam3d_viewer.state.editing.strokes import Projection, project
from sam3d_viewer.state.panes.frame_pictures import depth_pixels
from sam3d_viewer.viewport.framing import sample

_MAP_WIDTH, _FILLED_PIXELS = 240, 3
_POSE_ERROR_M = 0.03
_SAMPLED_POINTS, _TESTED_FRAMES = 300, 12
_LARGE_SHARE = 0.35
"""Of a photo's width. An object that spans this much gains nothing by being nearer."""


class VertexMaps:
    """For a scene, the vertex that each pixel of a photo shows."""

    def __init__(self, scene: Scene) -> None:
        from scipy.spatial import KDTree

        self._tree: Any = KDTree(scene.surface.points, balanced_tree=False)
        self._reach_m = 2 * scene.spacing_m + _POSE_ERROR_M
        self._maps: Memo[Indices] = Memo(32)

    def of(self, frame: Frame) -> Indices:
        """A small (h, w) picture of the colour view; NO_MATCH where it shows no vertex."""
        return self._maps.get(frame, lambda: self._make(frame))

    def at(self, frame: Frame, x: int, y: int) -> int:
        """The vertex at a pixel of the colour image, or NO_MATCH."""
        vertex = int(self._find(frame, np.array([[x]]), np.array([[y]]))[0, 0])
        if vertex != NO_MATCH:
            return vertex
        small, camera = self.of(frame), frame.color_intrinsics
        row, column = y * small.shape[0] // camera.height, x * small.shape[1] // camera.width
        return int(small[min(row, small.shape[0] - 1), min(column, small.shape[1] - 1)])

    def _make(self, frame: Frame) -> Indices:
        camera = frame.color_intrinsics
        width = min(camera.width, _MAP_WIDTH)
        height = max(round(camera.height * width / camera.width), 1)
        xs = (np.arange(width) + 0.5) * camera.width / width - 0.5
        ys = (np.arange(height) + 0.5) * camera.height / height - 0.5
        vertices = self._find(frame, xs[None], ys[:, None])
        for _ in range(_FILLED_PIXELS):  # small holes in the depth would each get an outline
            around = cv2.dilate(vertices.astype(np.float64), np.ones((3, 3), np.uint8))
            vertices = np.where(vertices == NO_MATCH, around, vertices).astype(np.int32)
        return vertices

    def _find(self, frame: Frame, xs: Array, ys: Array) -> Indices:
        rows, columns = np.broadcast_arrays(*depth_pixels(frame, xs, ys))
        depth = frame.read_depth()
        z = np.where((rows | columns) >= 0, depth.values[rows, columns], 0) / depth.units_per_metre
        has_depth = z > 0
        x, y = frame.depth_intrinsics.unproject(columns[has_depth], rows[has_depth])
        seen = np.column_stack([x, y, np.ones(len(x))]) * z[has_depth, None]
        points = seen @ frame.camera_to_world[:3, :3].T + frame.camera_to_world[:3, 3]
        distances, found = self._tree.query(points, distance_upper_bound=self._reach_m)
        vertices = np.full(z.shape, NO_MATCH, np.int32)
        vertices[has_depth] = np.where(np.isfinite(distances), found, NO_MATCH)
        return vertices


_maps: WeakKeyDictionary[Scene, VertexMaps] = WeakKeyDictionary()


def vertex_maps(scene: Scene) -> VertexMaps:
    """The same object for as long as the scene lives."""
    return _maps.get(scene) or _maps.setdefault(scene, VertexMaps(scene))


def pixels_of(scene: Scene, flags: Flags, frame: Frame) -> Flags:
    """(H, W) the pixels of a frame's colour image that show the flagged vertices."""
    small = np.append(flags, False)[vertex_maps(scene).of(frame)].astype(np.uint8) * 255
    size = frame.color_intrinsics.width, frame.color_intrinsics.height
    return np.asarray(cv2.resize(cv2.blur(small, (3, 3)), size) > 100)


def project_on_photo(scene: Scene, frame: Frame) -> Projection:
    """The vertices in a frame's colour view."""
    seen = _on_depth_image(scene, scene.surface.points, frame)
    shape = frame.color_intrinsics.height, frame.color_intrinsics.width
    rows, columns = frame.color_pixels_at(seen.rows, seen.columns, *shape)
    is_within = seen.is_within & ((rows | columns) >= 0)
    on_photo = replace(seen, shape=shape, rows=rows, columns=columns)
    return replace(on_photo, is_within=is_within, is_seen=seen.is_seen & is_within)


def best_frame(scene: Scene, flags: Flags, frames: Sequence[Frame]) -> int | None:
    """The frame that shows most of the flagged vertices at a fair size; None if none shows any."""
    points = scene.surface.points[sample(np.flatnonzero(flags), _SAMPLED_POINTS)]
    extent_m = float(np.linalg.norm(points.std(axis=0))) * 3

    def merit(frame: Frame, is_shown: Flags, z_m: Array) -> float:
        if not is_shown.any():
            return 0
        camera = frame.depth_intrinsics
        share = extent_m * camera.fx / np.median(z_m[is_shown]) / camera.width
        return float(is_shown.mean() ** 2 * min(share + 1e-3, _LARGE_SHARE))

    def in_frustum(index: int) -> float:
        camera, (x, y, z) = frames[index].depth_intrinsics, _pixels(points, frames[index])
        return merit(frames[index], (x > 0) & (x < camera.width) & (y > 0) & (y < camera.height), z)

    def in_sight(index: int) -> float:
        frame = frames[index]
        return merit(
            frame, _on_depth_image(scene, points, frame).is_seen, _pixels(points, frame)[2]
        )

    # Reading depth is the cost, so only some frames are tested, spread over those that may do.
    hopes = np.array([in_frustum(index) for index in range(len(frames))])
    hopeful = np.flatnonzero(hopes > 0.5 * hopes.max())
    tested = hopeful[:: len(hopeful) // _TESTED_FRAMES + 1].tolist()
    merits = {index: in_sight(index) for index in tested}
    return max(merits, key=merits.__getitem__) if any(merits.values()) else None


def _pixels(points: Points, frame: Frame) -> tuple[Array, Array, Array]:
    """x and y in the depth image, from its corner, which are NaN behind the camera; and depth."""
    seen = (points - frame.camera_to_world[:3, 3]) @ frame.camera_to_world[:3, :3]
    z = np.where(seen[:, 2] > 0, seen[:, 2], np.nan)
    x, y = frame.depth_intrinsics.project(seen[:, 0] / z, seen[:, 1] / z)
    return x + 0.5, y + 0.5, z


def _on_depth_image(scene: Scene, points: Points, frame: Frame) -> Projection:
    return project(scene, *_pixels(points, frame), frame.read_depth().metres, _POSE_ERROR_M)
