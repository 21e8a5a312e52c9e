"""A mesh as it is drawn: with a texture, with vertex colours, or plain."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Points
from sam3d.common.parallel import kernel
from sam3d.scans.mesh_formats.textures import Texture
from sam3d.scans.model import Intrinsics
from sam3d.scans.rendered.raster import RenderedPixels, row_of, to_camera
from sam3d.scans.rendered.samples import SurfaceSamples, sample_surface

_DENSE_SAMPLES = 200_000
_NEAR_M = 1e-3
_TEXTURE_OVERSAMPLING = 3
"""Odd, so that the middle sample of a pixel is at its centre."""


@dataclass(frozen=True, eq=False)
class Triangles:
    """A mesh whose faces are seen from both sides."""

    points: Points
    faces: Indices
    colors: Colors | None
    texture: Texture | None

    def draw(self, camera_to_world: Array, camera: Intrinsics) -> RenderedPixels:
        rotation, eye = camera_to_world[:3, :3].copy(), camera_to_world[:3, 3].copy()
        n = _TEXTURE_OVERSAMPLING if self.texture else 1
        fine = camera.resized(n * camera.width, n * camera.height)
        depth_m, faces, weights, normals = _rasterise(
            to_camera(self.points, rotation, eye), self.faces, fine.pinhole, fine.height, fine.width
        )
        colors, middle = None, (slice(n // 2, None, n),) * 2
        if self.colors is not None:
            colors = _interpolate(self.colors, self.faces, faces, weights)
        if self.texture and colors is not None:
            self.texture.paint(colors, faces, weights)
            samples = [(slice(i, None, n), slice(j, None, n)) for i in range(n) for j in range(n)]
            hits = np.maximum(sum((faces[at] >= 0).astype(np.float32) for at in samples), 1)
            colors = sum(colors[at] for at in samples) / hits[..., None]
        return RenderedPixels(
            np.where(faces[middle] >= 0, depth_m[middle], 0), normals[middle], colors
        )

    def samples(self) -> SurfaceSamples | None:
        """None if the faces have no area."""
        a, b, c = (self.points.astype(np.float32)[corner] for corner in self.faces.T)
        crosses = np.cross(b - a, c - a)
        areas_m2 = np.linalg.norm(crosses, axis=1) / 2
        running_m2 = np.cumsum(areas_m2, dtype=np.float64)
        if not running_m2[-1] > 0:
            return None
        each_m2, steps = running_m2[-1] / _DENSE_SAMPLES, np.arange(_DENSE_SAMPLES) + 0.5
        faces = np.searchsorted(running_m2, steps * each_m2)
        # Multiples of these two numbers fill the unit square evenly (Roberts' sequence).
        uv = steps[:, None] * (0.7548776662466927, 0.5698402909980532) % 1
        uv = np.where(uv.sum(axis=1, keepdims=True) > 1, 1 - uv, uv)
        a, b, c = a[faces], b[faces], c[faces]
        return sample_surface(
            a + uv[:, :1] * (b - a) + uv[:, 1:] * (c - a),
            crosses[faces] / (2 * areas_m2[faces, None]),
            np.full(_DENSE_SAMPLES, each_m2),
        )


_Vector = tuple[float, float, float]


@kernel
def _cross(a: _Vector, b: _Vector) -> _Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _span(
    corners: tuple[_Vector, _Vector, _Vector], axis: int, focal: float, centre: float, size: int
) -> tuple[int, int]:
    """The pixels along one image axis that the part of a triangle ahead of the camera covers."""
    low, high = np.inf, -np.inf
    for i in range(3):
        p, q = corners[i], corners[(i + 1) % 3]
        if p[2] >= _NEAR_M:
            low, high = min(low, p[axis] / p[2]), max(high, p[axis] / p[2])
        if (p[2] >= _NEAR_M) != (q[2] >= _NEAR_M):
            crossing = (p[axis] + (q[axis] - p[axis]) * (_NEAR_M - p[2]) / (q[2] - p[2])) / _NEAR_M
            low, high = min(low, crossing), max(high, crossing)
    first = min(max(np.ceil(low * focal + centre - 1e-6), 0), size)
    return int(first), int(min(max(np.floor(high * focal + centre + 1e-6) + 1, 0), size))


@kernel
def _rasterise(
    points: Array, faces: Indices, k: tuple[float, float, float, float], height: int, width: int
) -> tuple[Array, Indices, Array, Array]:
    """For each pixel: the depth, the face or -1, the weights of its corners, and its normal."""
    depth = np.full((height, width), np.inf, np.float32)
    shown = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 3), np.float32)
    normals = np.zeros((height, width, 3), np.float32)
    for face in range(len(faces)):
        a, b = row_of(points, faces[face, 0]), row_of(points, faces[face, 1])
        c = row_of(points, faces[face, 2])
        left, right = _span((a, b, c), 0, k[0], k[2], width)
        if left >= right:
            continue
        top, bottom = _span((a, b, c), 1, k[1], k[3], height)
        # A ray's products with these are the corners' weights, up to a common factor.
        p, q, r = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * p[0] + a[1] * p[1] + a[2] * p[2]
        side = 1.0 if volume > 0 else -1.0
        for row in range(top, bottom):
            v = (row - k[3]) / k[1]
            for column in range(left, right):
                u = (column - k[2]) * (1 / k[0])
                each = (
                    u * p[0] + v * p[1] + p[2],
                    u * q[0] + v * q[1] + q[2],
                    u * r[0] + v * r[1] + r[2],
                )
                if each[0] * side < 0 or each[1] * side < 0 or each[2] * side < 0:
                    continue
                total = each[0] + each[1] + each[2]
                if _NEAR_M <= volume / total < depth[row, column]:
                    depth[row, column], shown[row, column] = volume / total, face
                    for i in range(3):
                        weights[row, column, i] = each[i] / total
                        normals[row, column, i] = -(p[i] + q[i] + r[i]) / total
    return depth, shown, weights, normals


@kernel
def _interpolate(colors: Colors, faces: Indices, shown: Indices, weights: Array) -> Array:
    image = np.zeros_like(weights)
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            if shown[row, column] >= 0:
                for corner in range(3):
                    vertex, weight = faces[shown[row, column], corner], weights[row, column, corner]
                    for channel in range(3):
                        image[row, column, channel] += weight * colors[vertex, channel]
    return image
