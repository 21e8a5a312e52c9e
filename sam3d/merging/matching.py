"""Nearest neighbours in a pooled cloud, by looking in nearby cells."""

import math

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Indices, Points
from sam3d.common.parallel import THREADS, kernel, parallel_map
from sam3d.merging.grid import BITS, OUTSIDE, Cells, Cloud, Grid

_MAX_REACH_VOXELS = 4
_STRIDE = 8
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
    sizes = grid.voxel_size, radius_m, reach
    return _nearest(cells, points, close, target.cells, target.points, grid.corner, sizes)


@kernel
def _maybe_close(cells: Cells, target: Cells, reach: int) -> Array:
    """False where no target cell is within `reach`; a hashed bitmap of coarse blocks."""
    shift = 2 if reach <= 2 else 3  # a block is wide enough that a box's corners hit all it touches
    keep = _FIELD >> shift << shift
    block = keep << 2 * BITS | keep << BITS | keep
    diagonal = reach << 2 * BITS | reach << BITS | reach
    bits = 10
    while 1 << bits < 2 * len(target):
        bits += 1
    occupied = np.zeros(1 << bits, np.bool_)
    last_low = last_high = -1
    for cell in target:
        low, high = (cell - diagonal) & block, (cell + diagonal) & block
        if low != last_low or high != last_high:
            last_low, last_high = low, high
            for corner in range(8):
                take = (corner & 1) * _FIELD | (corner >> 1 & 1) * _FIELD << BITS
                take |= (corner >> 2) * _FIELD << 2 * BITS
                occupied[_hash(low & ~take | high & take, bits)] = True
    close = np.empty(len(cells), np.bool_)
    for i in range(len(cells)):
        close[i] = occupied[_hash(cells[i] & block, bits)]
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
    corner: Array,
    sizes: tuple[float, float, int],
) -> Indices:
    """Visits the columns of cells about a point from the nearest outwards, while they can win.

    Both sides are sorted by cell, so each column has a cursor that only moves forward.
    """
    voxel_size, radius_m, reach = sizes
    found = np.full(len(cells), NO_MATCH, np.int32)
    side, count = 2 * reach + 1, len(target_cells)
    cursors = np.zeros(side * side, np.int64)
    for i in range(len(cells) if count else 0):
        if not close[i]:
            continue
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        in_x = x - ((cells[i] >> 2 * BITS) + corner[0]) * voxel_size
        in_y = y - ((cells[i] >> BITS & _FIELD) + corner[1]) * voxel_size
        best, winner = radius_m * radius_m, NO_MATCH
        for step_x in range(side):
            dx, gap_x = _outwards(step_x, in_x, voxel_size)
            if gap_x > best:
                break
            for step_y in range(side):
                dy, gap_y = _outwards(step_y, in_y, voxel_size)
                if gap_x + gap_y > best:
                    break
                column = np.uint64((dx + reach) * side + dy + reach)
                low = cells[i] + (dx << 2 * BITS) + (dy << BITS) - reach
                j = cursors[column] = _first_from(target_cells, cursors[column], low)
                while j < count and target_cells[np.uint64(j)] <= low + 2 * reach:
                    k = np.uint64(j)
                    across = (target[k, 0] - x) ** 2 + (target[k, 1] - y) ** 2
                    squared = across + (target[k, 2] - z) ** 2
                    winner = j if squared < best else winner
                    best = squared if squared < best else best
                    j += 1
        found[i] = winner
    return found


@kernel
def _outwards(step: int, inside_m: float, voxel_size: float) -> tuple[int, float]:
    """The `step`-th nearest cell along an axis, and its squared distance: 0, then ±1, ±2 …"""
    nearer = 1 if inside_m > voxel_size / 2 else -1
    offset = (step + 1 >> 1) * (nearer if step & 1 else -nearer)
    gap = max(offset * voxel_size - inside_m, inside_m - (offset + 1) * voxel_size, 0.0)
    return offset, gap * gap


@kernel
def _first_from(cells: Cells, start: int, low: int) -> int:
    """The first index from `start` on whose cell is not under `low`. Counting avoids branches."""
    while start + _STRIDE <= len(cells):
        under = 0
        for ahead in range(_STRIDE):
            under += cells[np.uint64(start + ahead)] < low
        start += under
        if under < _STRIDE:
            return start
    while start < len(cells) and cells[start] < low:
        start += 1
    return start
