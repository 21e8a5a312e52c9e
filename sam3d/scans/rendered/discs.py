"""A point cloud as small overlapping discs, which are drawn as a closed surface."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Normals, Points
from sam3d.common.parallel import kernel
from sam3d.common.point_clouds import (
    cell_means,
    cells_within,
    nearest_neighbours,
    plane_normals,
)
from sam3d.scans.model import Intrinsics
from sam3d.scans.rendered.raster import RenderedPixels, row_of, to_camera

_MOST_DISCS = 1_000_000
_NEIGHBOURS = 10
_RADIUS_NEIGHBOUR = 5
_STRAY_RADII = 8
"""A point whose disc would be this many times the typical one belongs to no surface."""
_LEAST_RADIUS_PIXELS = 1.0


@dataclass(frozen=True, eq=False)
class Discs:
    """Oriented discs, one per row. Normals have either sign."""

    centres: Points
    normals: Normals
    radii_m: Array
    colors: Array | None = None
    """N×3 float32, from 0 to 255."""

    @property
    def areas_m2(self) -> Array:
        """Each point's share of the surface: its disc also holds its neighbours."""
        return np.pi * self.radii_m.astype(np.float64) ** 2 / (_RADIUS_NEIGHBOUR + 0.5)

    def draw(self, camera_to_world: Array, camera: Intrinsics) -> RenderedPixels:
        """The nearest surface, on which the discs that overlap are blended."""
        centres, normals = self._in_camera(camera_to_world)
        colors = np.zeros_like(normals) if self.colors is None else self.colors
        view = centres, normals, self.radii_m, camera.pinhole
        front, _ = _nearest(*view, camera.height, camera.width)
        sums = _blend(*view, colors, front)
        means = sums[..., 1:] / np.maximum(sums[..., :1], 1e-20)
        return RenderedPixels(
            means[..., 0], means[..., 1:4], None if self.colors is None else means[..., 4:]
        )

    def nearest(self, camera_to_world: Array, camera: Intrinsics) -> tuple[Array, Indices]:
        """For each pixel (HW), the depth and the index of the nearest disc; inf and -1 for none."""
        view = *self._in_camera(camera_to_world), self.radii_m, camera.pinhole
        return _nearest(*view, camera.height, camera.width)

    def _in_camera(self, camera_to_world: Array) -> tuple[Array, Array]:
        rotation = np.ascontiguousarray(camera_to_world[:3, :3])
        return (
            to_camera(self.centres, rotation, camera_to_world[:3, 3].copy()),
            to_camera(self.normals, rotation, np.zeros(3)),
        )


def cloud_discs(points: Points, colors: Colors | None, least_cell_m: float) -> Discs:
    """Discs that reach their neighbours. Points within one grid cell share a disc."""
    cells = cells_within(points, least_cell_m, _MOST_DISCS)
    centres = cell_means(points, cells)
    neighbours = nearest_neighbours(centres, _NEIGHBOURS)
    reached = neighbours[:, :_RADIUS_NEIGHBOUR][:, -1]
    radii_m = np.linalg.norm(centres[reached] - centres, axis=1)
    kept = radii_m <= _STRAY_RADII * np.median(radii_m)
    # The neighbours' radii even out a gap in the sampling, and shrink a point that stands off.
    radii_m = np.median(radii_m[neighbours], axis=1)
    return Discs(
        centres[kept],
        plane_normals(centres, neighbours)[kept],
        radii_m[kept].astype(np.float32),
        None if colors is None else cell_means(colors, cells)[kept].astype(np.float32),
    )


_Pinhole = tuple[float, float, float, float]
_Disc = tuple[float, float, float, float, float, float, float]
"""In the camera's frame: the centre, the normal towards the camera, and the radius."""


@kernel
def _place(
    centres: Array, normals: Array, radii: Array, i: int, k: _Pinhole, height: int, width: int
) -> tuple[_Disc, int, int, int, int]:
    """Disc `i`, and the rows and columns that it may cover. A tiny one is enlarged and turned."""
    x, y, z = row_of(centres, i)
    radius: float = np.float64(radii[i])
    nx, ny, nz = row_of(normals, i)
    if z < 1.5 * radius or (abs(x) - radius) * k[0] > (z + radius) * width / 2:
        return (x, y, z, nx, ny, nz, radius), 0, 0, 0, 0
    if radius * k[0] < _LEAST_RADIUS_PIXELS * z:
        nx, ny, nz, radius = 0.0, 0.0, -1.0, _LEAST_RADIUS_PIXELS * z / k[0]
    if nx * x + ny * y + nz * z > 0:
        nx, ny, nz = -nx, -ny, -nz
    dx, dy = radius * np.sqrt(max(1 - nx * nx, 0)), radius * np.sqrt(max(1 - ny * ny, 0))
    dz = radius * np.sqrt(max(1 - nz * nz, 0))
    near, far = 1 / (z - dz), 1 / (z + dz)
    left = max(np.ceil(min((x - dx) * near, (x - dx) * far) * k[0] + k[2]), 0)
    right = min(np.floor(max((x + dx) * near, (x + dx) * far) * k[0] + k[2]) + 1, width)
    top = max(np.ceil(min((y - dy) * near, (y - dy) * far) * k[1] + k[3]), 0)
    bottom = min(np.floor(max((y + dy) * near, (y + dy) * far) * k[1] + k[3]) + 1, height)
    return (x, y, z, nx, ny, nz, radius), int(top), int(bottom), int(left), int(right)


@kernel
def _hit(disc: _Disc, row: int, column: int, k: _Pinhole) -> tuple[float, float]:
    """The depth at which a pixel's ray meets the disc's plane, and (distance / radius)² there."""
    x, y, z, nx, ny, nz, radius = disc
    u, v = (column - k[2]) * (1 / k[0]), (row - k[3]) * (1 / k[1])
    depth = (nx * x + ny * y + nz * z) / (nx * u + ny * v + nz)
    squared = (depth * u - x) ** 2 + (depth * v - y) ** 2 + (depth - z) ** 2
    return depth, squared * (1 / (radius * radius))


@kernel
def _nearest(
    centres: Array, normals: Array, radii: Array, k: _Pinhole, height: int, width: int
) -> tuple[Array, Indices]:
    front = np.full((height, width), np.inf, np.float32)
    indices = np.full((height, width), -1, np.int32)
    for i in range(len(centres)):
        disc, top, bottom, left, right = _place(centres, normals, radii, i, k, height, width)
        for row in range(top, bottom):
            for column in range(left, right):
                depth, offset = _hit(disc, row, column, k)
                if offset < 1 and depth < front[row, column]:
                    front[row, column], indices[row, column] = depth, i
    return front, indices


@kernel
def _blend(
    centres: Array, normals: Array, radii: Array, k: _Pinhole, colors: Array, front: Array
) -> Array:
    """HW8: the sum of the weights, and the weighted sums of depth, normal and colour."""
    height, width = front.shape
    sums = np.zeros((height, width, 8), np.float32)
    for i in range(len(centres)):
        disc, top, bottom, left, right = _place(centres, normals, radii, i, k, height, width)
        for row in range(top, bottom):
            for column in range(left, right):
                depth, offset = _hit(disc, row, column, k)
                if offset < 1 and depth < front[row, column] + 1.5 * disc[6]:
                    weight = (1.05 - offset) ** 2
                    sums[row, column, 0] += weight
                    sums[row, column, 1] += weight * depth
                    for axis in range(3):
                        sums[row, column, 2 + axis] += weight * disc[3 + axis]
                        sums[row, column, 5 + axis] += weight * colors[i, axis]
    return sums
