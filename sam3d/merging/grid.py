"""One world-anchored voxel grid, and pooling on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sam3d.common.arrays import Array, Indices, Points
from sam3d.common.parallel import inlined, kernel

Cells = NDArray[np.int64]
"""A cell's x, y and z, counted from the grid's corner, packed into BITS bits each."""

BITS = 21
OUTSIDE = -1
_MARGIN = 8  # so that looking at a cell's neighbours never wraps round
_LIMIT = (1 << BITS) - _MARGIN

LEFT_ONLY, RIGHT_ONLY, LEFT_HEAVIER, RIGHT_HEAVIER, EQUAL = range(5)
"""What a cell of a pooled union holds."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel grid that is anchored at the world's origin: cell = floor(x / voxel_size).

    Cells are packed relative to `corner`, shape (3,), a cell far below the scene on every axis.
    """

    voxel_size: float
    corner: NDArray[np.float64]

    @classmethod
    def around(cls, centre: Array, voxel_size: float) -> "Grid":
        return cls(voxel_size, np.floor(centre / voxel_size) - (1 << BITS - 1))

    @property
    def origin(self) -> Array:
        """A world point near the scene, from which float32 offsets are exact enough."""
        return (self.corner + (1 << BITS - 1)) * self.voxel_size

    def cells(self, points: Points) -> Cells:
        """Each point's cell; OUTSIDE for one that is not finite or 2²⁰ voxels away."""
        return _cells(points, self.voxel_size, self.corner)


@kernel
def _cells(points: Points, voxel_size: float, corner: Array) -> Cells:
    cells = np.empty(len(points), np.int64)
    flat = points.reshape(-1)
    x0, y0, z0 = corner[0], corner[1], corner[2]
    for i in range(len(cells)):
        cells[i] = cell_of(flat[3 * i], flat[3 * i + 1], flat[3 * i + 2], voxel_size, (x0, y0, z0))
    return cells


@inlined
def cell_of(x: float, y: float, z: float, size: float, corner: tuple[float, float, float]) -> int:
    """`Grid.cells` for one point, in a kernel."""
    x = np.floor(x / size) - corner[0]
    y = np.floor(y / size) - corner[1]
    z = np.floor(z / size) - corner[2]
    inside = (x > _MARGIN) & (y > _MARGIN) & (z > _MARGIN)
    inside &= (x < _LIMIT) & (y < _LIMIT) & (z < _LIMIT)
    packed = np.int64(x) << 2 * BITS | np.int64(y) << BITS | np.int64(z)
    return int(packed) if inside else OUTSIDE


@dataclass(frozen=True, eq=False)
class Cloud:
    """A pooled point cloud: one point per occupied cell, sorted by cell.

    `cells` and `weights` have shape (N,), and `points` (N, 3). A point's weight is its number of
    pixels.
    """

    cells: Cells
    points: Points
    weights: NDArray[np.int32]


def group_by_cell(cells: Cells) -> tuple[Cells, Indices]:
    """The distinct cells in order, and the index among them of each of `cells`."""
    distinct, slots = _distinct(cells)
    order = np.argsort(distinct)
    _renumber(slots, order)
    return distinct[order], slots


@kernel
def _distinct(cells: Cells) -> tuple[Cells, Indices]:
    """The distinct cells and each cell's index among them, by a hash table with linear probing."""
    runs = 1
    for i in range(1, len(cells)):
        runs += cells[i] != cells[i - 1]
    bits = 4
    while 1 << bits < runs + runs // 4:
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    distinct = np.empty(runs, np.int64)
    slots = np.empty(len(cells), np.int32)
    used = slot = 0
    for i in range(len(cells)):
        if i == 0 or cells[i] != cells[i - 1]:
            bucket = (cells[i] * -0x61C8864680B583EB >> 64 - bits) & (len(table) - 1)
            while table[bucket] >= 0 and distinct[table[bucket]] != cells[i]:
                bucket = (bucket + 1) & (len(table) - 1)
            if table[bucket] < 0:
                table[bucket], distinct[used] = used, cells[i]
                used += 1
            slot = table[bucket]
        slots[i] = slot
    return distinct[:used], slots


@kernel
def _renumber(slots: Indices, order: Array) -> None:
    rank = np.empty(len(order), np.int32)
    for i in range(len(order)):
        rank[order[i]] = i
    for i in range(len(slots)):
        slots[i] = rank[np.uint32(slots[i])]


@kernel
def mean_by_slot(values: Array, slots: Indices, count: int) -> tuple[Points, Array]:
    """The mean of the N×3 `values` in each of `count` slots, and how many each holds."""
    means = np.zeros((count, 3))
    weights = np.zeros(count, np.int32)
    for i in range(len(slots)):
        slot = np.uint32(slots[i])
        weights[slot] += 1
        for axis in range(3):
            means[slot, axis] += values[i, axis]
    for row in range(count):
        for axis in range(3):
            means[row, axis] /= weights[row]
    return means, weights


def pool_union(left: Cloud, right: Cloud) -> tuple[Cloud, Array]:
    """The pooled union, and what each of its cells holds (LEFT_ONLY and so on)."""
    cells, contents = _unite(left.cells, left.weights, right.cells, right.weights)
    points, weights = pool_values(contents, left.points, left.weights, right.points, right.weights)
    return Cloud(cells, points, weights), contents


@kernel
def _unite(a: Cells, a_weights: Array, b: Cells, b_weights: Array) -> tuple[Cells, Array]:
    cells = np.empty(len(a) + len(b), np.int64)
    contents = np.empty(len(cells), np.uint8)
    i = j = used = 0
    while i < len(a) or j < len(b):
        if j == len(b) or (i < len(a) and a[i] < b[j]):
            cells[used], contents[used] = a[i], LEFT_ONLY
            i += 1
        elif i == len(a) or b[j] < a[i]:
            cells[used], contents[used] = b[j], RIGHT_ONLY
            j += 1
        else:
            heavier = LEFT_HEAVIER if a_weights[i] > b_weights[j] else RIGHT_HEAVIER
            cells[used], contents[used] = a[i], EQUAL if a_weights[i] == b_weights[j] else heavier
            i += 1
            j += 1
        used += 1
    return cells[:used], contents[:used].copy()


@kernel
def pool_values(
    contents: Array, a: Points, a_weights: Array, b: Points, b_weights: Array
) -> tuple[Points, Array]:
    """The weighted means of two sides' N×3 values in the union's cells, and the summed weights."""
    means = np.empty((len(contents), 3))
    weights = np.empty(len(contents), np.int32)
    i = j = 0
    for cell in range(len(contents)):
        if contents[cell] == LEFT_ONLY:
            weights[cell] = a_weights[i]
            for axis in range(3):
                means[cell, axis] = a[i, axis]
        elif contents[cell] == RIGHT_ONLY:
            weights[cell] = b_weights[j]
            for axis in range(3):
                means[cell, axis] = b[j, axis]
        else:
            weights[cell] = a_weights[i] + b_weights[j]
            for axis in range(3):
                total = a[i, axis] * a_weights[i] + b[j, axis] * b_weights[j]
                means[cell, axis] = total / weights[cell]
        i += contents[cell] != RIGHT_ONLY
        j += contents[cell] != LEFT_ONLY
    return means, weights


def child_to_parent(contents: Array) -> tuple[Array, Array]:
    """For each left point, and each right point, its index in the pooled union."""
    return np.flatnonzero(contents != RIGHT_ONLY), np.flatnonzero(contents != LEFT_ONLY)
