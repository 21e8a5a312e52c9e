"""Nearest neighbours in a pooled cloud, by looking in nearby cells."""

import functools
import math

import numpy as np

from sam3d.arrays import NO_MATCH, Array, Indices, Points
from sam3d.merging.grid import BITS, OUTSIDE, Cells, Cloud, Grid
from sam3d.parallel import THREADS, kernel, parallel_map

_MAX_REACH_VOXELS = 4
_FIELD = (1 << BITS) - 1


def match_points(source: Cloud, target: Cloud, grid: Grid, radius_voxels: float) -> Indices:
    """Index of each source point's nearest target point; NO_MATCH at the radius or beyond."""
    return _match_sorted(source.cells, source.points, target, grid, radius_voxels)


def nearest_points(points: Points, target: Cloud, grid: Grid, radius_m: float) -> Indices:
    """`match_points` for points in any order, and a radius of any size."""
    radius_voxels = radius_m / grid.voxel_size
    cells = grid.cells(points)
    order = np.argsort(cells)[np.count_nonzero(cells == OUTSIDE) :]
    near = min(radius_voxels, _MAX_REACH_VOXELS)
    found = np.full(len(points), NO_MATCH, np.int32)

    def match(part: Array) -> None:
        found[part] = _match_sorted(cells[part], points.take(part, axis=0), target, grid, near)

    parallel_map(match, np.array_split(order, THREADS))
    if near < radius_voxels and len(target.points):
        from scipy.spatial import KDTree

        far = order[found[order] == NO_MATCH]
        tree = KDTree(target.points, balanced_tree=False)
        distance, index = tree.query(points[far], distance_upper_bound=radius_m)
        found[far] = np.where(np.isfinite(distance), index, NO_MATCH)
    return found


def _match_sorted(
    cells: Cells, points: Points, target: Cloud, grid: Grid, radius_voxels: float
) -> Indices:
    reach = math.ceil(radius_voxels - 1e-9)
    close = _maybe_close(cells, target.cells, reach)
    radius_m = radius_voxels * grid.voxel_size
    return _nearest(
        cells,
        points,
        close,
        target.cells,
        target.points,
        _columns(reach),
        grid.voxel_size,
        radius_m,
    )


@functools.cache
def _columns(reach: int) -> Array:
    """Rows of (dx, dy, the least squared distance in voxels to that column), nearest first."""
    steps = range(-reach, reach + 1)
    rows = [(x, y, max(abs(x) - 1, 0) ** 2 + max(abs(y) - 1, 0) ** 2) for x in steps for y in steps]
    return np.array(sorted(rows, key=lambda row: (row[2], row[0] ** 2 + row[1] ** 2)))


@kernel
def _maybe_close(cells: Cells, target: Cells, reach: int) -> Array:
    """False where no target cell is within `reach`; a hashed sieve of coarse blocks."""
    shift = 2 if reach <= 2 else 3  # a block is wide enough that a box's corners hit all it touches
    keep = _FIELD >> shift << shift
    block = keep << 2 * BITS | keep << BITS | keep
    diagonal = reach << 2 * BITS | reach << BITS | reach
    bits = 10
    while 1 << bits < 2 * len(target):
        bits += 1
    sieve = np.zeros(1 << bits, np.bool_)
    last_low = last_high = -1
    for cell in target:
        low, high = (cell - diagonal) & block, (cell + diagonal) & block
        if low != last_low or high != last_high:
            last_low, last_high = low, high
            for corner in range(8):
                take = (corner & 1) * _FIELD | (corner >> 1 & 1) * _FIELD << BITS
                take |= (corner >> 2) * _FIELD << 2 * BITS
                sieve[_hash(low & ~take | high & take, bits)] = True
    close = np.empty(len(cells), np.bool_)
    for i in range(len(cells)):
        close[i] = sieve[_hash(cells[i] & block, bits)]
    return close


@kernel
def _hash(key: int, bits: int) -> np.uint64:
    return np.uint64(key * -0x61C8864680B583EB) >> np.uint64(64 - bits)


@kernel
def _nearest(
    cells: Cells,
    points: Points,
    close: Array,
    target_cells: Cells,
    target: Points,
    columns: Array,
    voxel_size: float,
    radius_m: float,
) -> Indices:
    """Both sides are sorted by cell, so each column has a cursor that only moves forward."""
    found = np.full(len(cells), NO_MATCH, np.int32)
    cursors = np.zeros(len(columns), np.int64)
    reach, count = columns[:, 0].max(), len(target_cells)
    for i in range(len(cells)):
        if not close[i]:
            continue
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        in_x = x - np.floor(x / voxel_size) * voxel_size
        in_y = y - np.floor(y / voxel_size) * voxel_size
        best, winner = radius_m * radius_m, NO_MATCH
        for column in range(len(columns)):
            if columns[column, 2] * voxel_size * voxel_size > best:
                break
            dx, dy = columns[column, 0], columns[column, 1]
            gap_x = max(dx * voxel_size - in_x, in_x - (dx + 1) * voxel_size, 0.0)
            gap_y = max(dy * voxel_size - in_y, in_y - (dy + 1) * voxel_size, 0.0)
            if gap_x * gap_x + gap_y * gap_y > best:
                continue
            low = cells[i] + (dx << 2 * BITS) + (dy << BITS) - reach
            j = cursors[column]
            while j + 16 < count and target_cells[np.uint64(j + 16)] < low:
                j += 16
            while j < count and target_cells[np.uint64(j)] < low:
                j += 1
            cursors[column] = j
            while j < count and target_cells[np.uint64(j)] <= low + 2 * reach:
                k = np.uint64(j)
                squared = (
                    (target[k, 0] - x) ** 2 + (target[k, 1] - y) ** 2 + (target[k, 2] - z) ** 2
                )
                if squared < best:
                    best, winner = squared, j
                j += 1
        found[i] = winner
    return found
