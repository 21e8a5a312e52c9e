"""Step 2: a frame's pixels become a pooled, labelled cloud."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices, Labels, Points
from sam3d.common.memo import lazy
from sam3d.common.parallel import inlined, kernel
from sam3d.errors import Sam3dError
from sam3d.merging.grid import OUTSIDE, Cells, Cloud, Grid, cell_of, group_by_cell, mean_by_slot
from sam3d.scans.model import Frame

_NORMAL_REACH_PIXELS = 4  # wide enough to see past depth noise
_NO_DEPTH = OUTSIDE - 1
"""The cell of a pixel without a valid depth. It sorts first."""


class _View(NamedTuple):
    """A depth image and its camera, as kernels take them."""

    depth: Array
    units_per_metre: float
    rays_x: Array
    rays_y: Array
    camera_to_world: Array
    max_depth_m: float

    @classmethod
    def of(cls, frame: Frame, max_depth_m: float | None) -> "_View":
        depth, camera = frame.read_depth(), frame.depth_intrinsics
        return cls(
            np.array(depth.values, np.float32, order="C"),
            float(depth.units_per_metre),
            *camera.unproject(np.arange(camera.width), np.arange(camera.height)),
            np.array(frame.camera_to_world, np.float64, order="C"),
            float(max_depth_m or np.inf),
        )


@inlined
def _lift_row(view: _View, row: int, xs: Array, ys: Array, zs: Array, is_valid: Array) -> None:
    """Equation 1 for one row of pixels. A row at a time stays in the processor's cache."""
    pose, depth, rays_x, ray_y = (
        view.camera_to_world,
        view.depth[row],
        view.rays_x,
        view.rays_y[row],
    )
    to_x = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    to_y = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    to_z = pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]
    for column in range(len(depth)):
        z = depth[column] / view.units_per_metre
        x, y = rays_x[column] * z, ray_y * z
        xs[column] = to_x[0] * x + to_x[1] * y + to_x[2] * z + to_x[3]
        ys[column] = to_y[0] * x + to_y[1] * y + to_y[2] * z + to_y[3]
        zs[column] = to_z[0] * x + to_z[1] * y + to_z[2] * z + to_z[3]
        is_valid[column] = (z > 0) & (z <= view.max_depth_m)


@inlined
def _row_buffers(width: int) -> tuple[Array, Array, Array, Array]:
    return np.empty(width), np.empty(width), np.empty(width), np.empty(width, np.bool_)


def lift_pixels(frame: Frame, max_depth_m: float | None = None) -> tuple[Points, Indices]:
    """The world point of each pixel with a valid depth, and its index in the flattened image."""
    return _lift(_View.of(frame, max_depth_m))


@kernel
def _lift(view: _View) -> tuple[Points, Indices]:
    height, width = view.depth.shape
    points = np.empty((height * width, 3))
    pixels = np.empty(height * width, np.int32)
    xs, ys, zs, is_valid = _row_buffers(width)
    used = 0
    for row in range(height):
        _lift_row(view, row, xs, ys, zs, is_valid)
        for column in range(width):
            k = np.uint64(used)
            points[k, 0], points[k, 1], points[k, 2] = xs[column], ys[column], zs[column]
            pixels[k] = row * width + column
            used += is_valid[column]
    return points[:used], pixels[:used]


@dataclass(frozen=True, eq=False)
class LiftedFrame:
    """A frame's pooled cloud, with the pixels that it was pooled from.

    Of the P pixels with a depth, pixel `pixels[i]` of the flattened image lies at `points[i]`,
    shape (P, 3), and is pooled into the cloud's point `slots[i]`.
    """

    frame: Frame
    cloud: Cloud
    slot_map: Indices
    """For each pixel of the flattened image, its point of the cloud; -1 without a depth."""
    _view: _View

    @lazy
    def _lifted(self) -> tuple[Points, Indices]:
        return _lift(self._view)

    @property
    def points(self) -> Points:
        return self._lifted[0]

    @property
    def pixels(self) -> Indices:
        return self._lifted[1]

    @lazy
    def slots(self) -> Indices:
        return self.slot_map.take(self.pixels)

    def vote(self, labels: Labels) -> Labels:
        """Each point's most frequent label (ties: the smaller), given one for each of `pixels`.

        A label map of shape (H, W) does too.
        """
        slots = self.slot_map if labels.ndim == 2 else self.slots
        return _vote(slots, labels.ravel(), len(self.cloud.cells))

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
    view = _View.of(frame, max_depth_m)
    run_cells, slot_map = _runs_of_cells(view, grid.voxel_size, grid.corner)
    cells, run_slots = group_by_cell(run_cells)
    if cells[0] == _NO_DEPTH:
        cells, run_slots = cells[1:], run_slots - np.int32(1)
    if len(cells) and cells[0] == OUTSIDE:
        raise Sam3dError(
            f"Frame {frame.name} has points over a million voxels from the scan's centre. "
            "Check its pose and the depth scale, or use a larger voxel size."
        )
    points, weights = _pool_runs(view, run_slots, slot_map, len(cells))
    return LiftedFrame(frame, Cloud(cells, points, weights), slot_map, view)


@kernel
def _runs_of_cells(view: _View, voxel_size: float, corner: Array) -> tuple[Cells, Indices]:
    """Neighbouring pixels mostly share a cell: the cell of each such run, and each pixel's run."""
    height, width = view.depth.shape
    run_cells, runs = np.empty(height * width, np.int64), np.empty(height * width, np.int32)
    xs, ys, zs, is_valid = _row_buffers(width)
    cells, origin = np.empty(width, np.int64), (corner[0], corner[1], corner[2])
    run, previous = -1, _NO_DEPTH - 1
    for row in range(height):
        _lift_row(view, row, xs, ys, zs, is_valid)
        for column in range(width):
            cell = cell_of(xs[column], ys[column], zs[column], voxel_size, origin)
            cells[column] = cell if is_valid[column] else _NO_DEPTH
        of_row = runs[row * width : (row + 1) * width]
        for column in range(width):
            run += cells[column] != previous
            previous = run_cells[np.uint64(run)] = cells[column]
            of_row[column] = run
    return run_cells[: run + 1], runs


@kernel
def _pool_runs(view: _View, run_slots: Indices, runs: Indices, count: int) -> tuple[Points, Array]:
    """The mean and the number of each slot's pixels. `runs` is overwritten with their slots."""
    height, width = view.depth.shape
    sums = np.zeros((count + 1, 4))  # the first row takes the pixels without a depth
    xs, ys, zs, is_valid = _row_buffers(width)
    for row in range(height):
        _lift_row(view, row, xs, ys, zs, is_valid)
        of_row = runs[row * width : (row + 1) * width]
        for column in range(width):
            slot = of_row[column] = run_slots[np.uint32(of_row[column])]
            k = np.uint64(slot + 1)
            sums[k, 0] += xs[column]
            sums[k, 1] += ys[column]
            sums[k, 2] += zs[column]
            sums[k, 3] += 1
    means, weights = np.empty((count, 3)), np.empty(count, np.int32)
    for slot in range(count):
        weights[slot] = sums[slot + 1, 3]
        for axis in range(3):
            means[slot, axis] = sums[slot + 1, axis] / sums[slot + 1, 3]
    return means, weights


@kernel
def _vote(slots: Indices, labels: Labels, slot_count: int) -> Labels:
    ends = np.empty(len(slots) + 1, np.int32)  # of the runs of one slot and label
    runs = 0
    for i in range(len(slots) - 1):
        ends[np.uint64(runs)] = i + 1
        runs += (slots[i] != slots[i + 1]) | (labels[i] != labels[i + 1])
    ends[runs] = len(slots)
    tallies = np.empty((runs + 1, 3), np.int32)  # a label, its pixels, the slot's previous tally
    latest = np.full(slot_count, -1, np.int32)
    used = start = 0
    for end in ends[: runs + (len(slots) > 0)]:
        slot, label = slots[np.uint64(start)], labels[np.uint64(start)]
        if (slot | label) >= 0:
            tally = latest[np.uint32(slot)]
            while tally >= 0 and tallies[np.uint32(tally), 0] != label:
                tally = tallies[np.uint32(tally), 2]
            if tally < 0:
                tallies[used, 0], tallies[used, 1], tallies[used, 2] = label, 0, latest[slot]
                tally = latest[slot] = used
                used += 1
            tallies[np.uint32(tally), 1] += end - start
        start = end
    winners = np.full(slot_count, UNLABELLED, np.int32)
    for slot in range(slot_count):
        tally, most = latest[slot], 0
        while tally >= 0:
            label, pixels = tallies[tally, 0], tallies[tally, 1]
            if pixels > most or (pixels == most and label < winners[slot]):
                winners[slot], most = label, pixels
            tally = tallies[tally, 2]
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
