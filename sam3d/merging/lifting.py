"""Step 2: a frame's pixels become a pooled, labelled cloud."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices, Labels, Points
from sam3d.common.label_ops import count_pairs
from sam3d.common.parallel import kernel
from sam3d.errors import Sam3dError
from sam3d.merging.grid import OUTSIDE, Cloud, Grid, group_by_cell, mean_by_slot
from sam3d.scans.model import Frame

_NORMAL_REACH_PIXELS = 4  # wide enough to see past depth noise


def lift_pixels(frame: Frame, max_depth_m: float | None = None) -> tuple[Points, Indices]:
    """The world point of each pixel with a valid depth, and its index in the flattened image."""
    depth, camera = frame.read_depth(), frame.depth_intrinsics
    return _lift(
        np.array(depth.values, np.float32, order="C"),
        float(depth.units_per_metre),
        *camera.unproject(np.arange(camera.width), np.arange(camera.height)),
        np.array(frame.camera_to_world, np.float64, order="C"),
        max_depth_m or np.inf,
    )


@kernel
def _lift(
    depth: Array, units: float, rays_x: Array, rays_y: Array, pose: Array, max_depth_m: float
) -> tuple[Points, Indices]:
    height, width = depth.shape
    points = np.empty((height * width, 3))
    pixels = np.empty(height * width, np.int32)
    to_x = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    to_y = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    to_z = pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]
    used = 0
    for row in range(height):
        for column in range(width):
            z = depth[row, column] / units
            if 0 < z <= max_depth_m:
                x, y, k = rays_x[column] * z, rays_y[row] * z, np.uint64(used)
                points[k, 0] = to_x[0] * x + to_x[1] * y + to_x[2] * z + to_x[3]
                points[k, 1] = to_y[0] * x + to_y[1] * y + to_y[2] * z + to_y[3]
                points[k, 2] = to_z[0] * x + to_z[1] * y + to_z[2] * z + to_z[3]
                pixels[k] = row * width + column
                used += 1
    return points[:used], pixels[:used]


@dataclass(frozen=True, eq=False)
class LiftedFrame:
    """A frame's pooled cloud, with the pixels that it was pooled from.

    Of the P pixels with a depth, pixel `pixels[i]` of the flattened image lies at `points[i]`,
    shape (P, 3), and is pooled into the cloud's point `slots[i]`.
    """

    frame: Frame
    cloud: Cloud
    points: Points
    pixels: Indices
    slots: Indices

    def vote(self, labels: Labels) -> Labels:
        """Each point's most frequent label among its pixels, given a label for each of `pixels`."""
        return _vote(self.slots, labels, len(self.cloud.cells), int(labels.max(initial=-1)) + 1)

    def colors(self) -> Points:
        """Each point's mean RGB, from 0 to 255."""
        image = self.frame.on_depth_grid(self.frame.read_color(), outside=128)
        return self._mean(image.reshape(-1, 3).take(self.pixels, axis=0).astype(np.float64))

    def normals(self) -> Points:
        """Each point's mean normal, towards the camera; shorter than 1 where pixels disagree."""
        camera = self.frame.depth_intrinsics
        eye = np.ascontiguousarray(self.frame.camera_to_world[:3, 3])
        handedness = float(np.sign(np.linalg.det(self.frame.camera_to_world)))
        size = camera.height, camera.width
        return self._mean(_normals(self.points, self.pixels, *size, eye, handedness))

    def _mean(self, values: Points) -> Points:
        return mean_by_slot(values, self.slots, len(self.cloud.cells))[0]


def lift_frame(frame: Frame, grid: Grid, max_depth_m: float | None = None) -> LiftedFrame:
    points, pixels = lift_pixels(frame, max_depth_m)
    cells, slots = group_by_cell(grid.cells(points))
    if len(cells) and cells[0] == OUTSIDE:
        raise Sam3dError(
            f"Frame {frame.name} has points over a million voxels from the scan's centre. "
            "Check its pose and the depth scale, or use a larger voxel size."
        )
    return LiftedFrame(
        frame, Cloud(cells, *mean_by_slot(points, slots, len(cells))), points, pixels, slots
    )


@kernel
def _vote(slots: Indices, labels: Labels, slot_count: int, label_count: int) -> Labels:
    winners = np.full(slot_count, UNLABELLED, np.int32)
    most = np.zeros(slot_count, np.int32)
    pairs = count_pairs(slots, labels, 0, max(slot_count, label_count))
    for row in range(len(pairs)):
        slot = pairs[row, 0]
        if pairs[row, 2] > most[slot]:
            winners[slot], most[slot] = pairs[row, 1], pairs[row, 2]
    return winners


@kernel
def _normals(
    points: Points, pixels: Indices, height: int, width: int, eye: Array, handedness: float
) -> Points:
    """`handedness` is -1 for a pose that mirrors, which turns every cross product round."""
    reach = _NORMAL_REACH_PIXELS
    stride = width + 2 * reach
    index = np.full((height + 2 * reach) * stride, -1, np.int32)
    padded = np.empty(len(pixels), np.int32)
    for i in range(len(pixels)):
        padded[i] = pixels[i] + pixels[i] // width * 2 * reach + reach * stride + reach
        index[padded[i]] = i
    normals = np.empty_like(points)
    for i in range(len(pixels)):
        ux, uy, uz = _tangent(points, i, index[padded[i] - reach], index[padded[i] + reach])
        above, below = index[padded[i] - reach * stride], index[padded[i] + reach * stride]
        vx, vy, vz = _tangent(points, i, above, below)
        x, y, z = vy * uz - vz * uy, vz * ux - vx * uz, vx * uy - vy * ux
        x, y, z = x * handedness, y * handedness, z * handedness
        if x == 0 and y == 0 and z == 0:
            x, y, z = eye[0] - points[i, 0], eye[1] - points[i, 1], eye[2] - points[i, 2]
        scale = 1 / np.sqrt(x * x + y * y + z * z)
        normals[i, 0], normals[i, 1], normals[i, 2] = x * scale, y * scale, z * scale
    return normals


@kernel
def _tangent(points: Points, i: int, before: int, after: int) -> tuple[float, float, float]:
    a, b = before if before >= 0 else i, after if after >= 0 else i
    return points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
