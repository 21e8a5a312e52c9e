"""A point cloud's bounds, thinning it on a grid, and each point's neighbours and normal."""

import numpy as np

from sam3d.common.arrays import Array, Indices, Normals, Points
from sam3d.common.parallel import parallel_map

_CHUNK = 50_000
_CELL_BITS = 21
_OUTLYING_PERCENT = 0.2


def bounds(points: Array) -> tuple[Array, Array]:
    """The lowest and the highest value of each column, but for a few strays."""
    low, high = np.percentile(points, [_OUTLYING_PERCENT, 100 - _OUTLYING_PERCENT], axis=0)
    return low, high


def grid_cells(points: Points, cell_m: float) -> Indices:
    """The number of each point's grid cell, counting only the cells that hold a point."""
    keys = np.zeros(len(points), np.int64)
    half = 1 << _CELL_BITS - 1
    for column in points.T:
        cells = np.floor((column - np.median(column)) / cell_m).clip(-half, half - 1)
        keys = keys << _CELL_BITS | cells.astype(np.int64) + half
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def cells_within(points: Points, least_cell_m: float, most: int) -> Indices:
    """`grid_cells`, with cells that are enlarged until at most `most` hold a point."""
    cell_m = least_cell_m
    while (count := (cells := grid_cells(points, cell_m)).max() + 1) > most:
        cell_m *= max(1.15, np.sqrt(count / most))
    return cells


def cell_means(values: Array, cells: Indices) -> Array:
    """The mean of the rows of `values` (N×C) in each cell, as float64."""
    sums = np.column_stack([np.bincount(cells, column) for column in values.T])
    means: Array = sums / np.bincount(cells)[:, None]
    return means


def nearest_neighbours(points: Points, count: int) -> Indices:
    """N×k: each point's nearest other points, nearest first. k is `count`, or N − 1 if less."""
    from scipy.spatial import KDTree

    ranks = range(2, min(count + 1, len(points)) + 1)
    if not ranks:
        return np.empty((len(points), 0), np.int32)
    tree = KDTree(points, balanced_tree=False)

    def query(start: int) -> Indices:
        return np.asarray(tree.query(points[start : start + _CHUNK], ranks)[1], np.int32)

    return np.concatenate(parallel_map(query, range(0, len(points), _CHUNK)))


def plane_normals(points: Points, neighbours: Indices) -> Normals:
    """The direction of least spread of each point and its `neighbours` (N×k), with either sign."""

    def fit(start: int) -> Normals:
        rows = slice(start, start + _CHUNK)
        around = np.concatenate([points[rows, None], points[neighbours[rows]]], axis=1)
        around -= around.mean(axis=1, keepdims=True)
        return np.linalg.eigh(around.mT @ around)[1][:, :, 0].astype(np.float32)

    return np.concatenate(parallel_map(fit, range(0, len(points), _CHUNK)))
