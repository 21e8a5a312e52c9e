"""Step 6: Felzenszwalb and Huttenlocher's graph segmentation, on normals, as ScanNet does it."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels, Normals, Points
from sam3d.common.label_ops import find_root, pair_keys
from sam3d.common.parallel import kernel
from sam3d.common.point_clouds import (
    bounds,
    cell_means,
    cells_within,
    nearest_neighbours,
    plane_normals,
)
from sam3d.scans.model import Surface
from sam3d.surface.normals import mesh_normals, orient_normals, rising_order

_NEIGHBOURS = 6
"""As many as a mesh's vertex has. More would blur the normals across an object's edge."""
_CONCAVE, _CONVEX = 0.5, 0.15
"""A cloud's edge weights are scaled by these. Its normals are too noisy for ScanNet's squaring."""
_DENSE_POINTS, _MOST_CELLS = 500_000, 2_000_000
_CELL_M, _LEAST_CELLS_ACROSS = 0.015, 300


@dataclass(frozen=True, eq=False)
class SurfaceGraph:
    """Vertex normals, and edges (E×2): a mesh's own, or a cloud's nearest neighbours."""

    normals: Normals
    edges: Indices
    thinned: "ThinnedCloud | None" = None


@dataclass(frozen=True, eq=False)
class ThinnedCloud:
    """A dense cloud with one point per grid cell, whose normals and segments the others take."""

    surface: Surface
    graph: SurfaceGraph
    cells: Indices
    """For each point of the dense cloud, its row here."""


def surface_graph(surface: Surface, viewpoints: Array | None = None) -> SurfaceGraph:
    if len(surface.faces):
        edges = surface.faces.take([0, 1, 0, 2, 2, 1], axis=1).reshape(-1, 2)
        return SurfaceGraph(mesh_normals(surface.points, surface.faces), edges)
    if len(surface.points) <= _DENSE_POINTS:
        return _cloud_graph(surface.points, viewpoints)

    # Among very close points, noise decides the normals.
    low, high = bounds(surface.points)
    cell_m = min(_CELL_M, (high - low).max() / _LEAST_CELLS_ACROSS) or _CELL_M
    cells = cells_within(surface.points, cell_m, _MOST_CELLS)
    coarse = Surface(cell_means(surface.points, cells), surface.faces)
    graph = _cloud_graph(coarse.points, viewpoints)
    # One point stands for each cell, and the cell's other points are its neighbours.
    leaders = np.unique(cells, return_index=True)[1].astype(np.int32)
    own = np.column_stack([np.arange(len(cells), dtype=np.int32), leaders[cells]])
    edges = np.concatenate([leaders[graph.edges], own[own[:, 0] != own[:, 1]]])
    return SurfaceGraph(graph.normals[cells], edges, ThinnedCloud(coarse, graph, cells))


def _cloud_graph(points: Points, viewpoints: Array | None) -> SurfaceGraph:
    if len(points) < 2:
        return SurfaceGraph(np.zeros((len(points), 3), np.float32), np.empty((0, 2), np.int32))
    neighbours = nearest_neighbours(points, _NEIGHBOURS)
    own = np.arange(len(neighbours), dtype=np.int32).repeat(neighbours.shape[1])
    edges = neighbour_pairs(np.column_stack([own, neighbours.reshape(-1)]))
    normals = orient_normals(points, plane_normals(points, neighbours), edges, viewpoints)
    return SurfaceGraph(normals, edges)


def neighbour_pairs(edges: Indices) -> Indices:
    """Each pair of neighbours once, from the edges of a `SurfaceGraph`, which has most twice."""
    keys = np.sort(pair_keys(edges)[edges[:, 0] != edges[:, 1]])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def over_segment(
    surface: Surface, k: float = 0.01, min_size: int = 20, graph: SurfaceGraph | None = None
) -> Labels:
    """One segment per vertex, numbered from 0 in the order of their first vertices."""
    graph = graph or surface_graph(surface)
    if thinned := graph.thinned:
        coarse = over_segment(thinned.surface, k, min_size, thinned.graph)[thinned.cells]
        firsts = np.unique(coarse, return_index=True)[1]
        return firsts.argsort().argsort().astype(np.int32)[coarse]
    weights = _weigh(surface.points, graph.normals, graph.edges, len(surface.faces) > 0)
    order = rising_order(weights)
    edges = graph.edges.take(order, axis=0)
    return _segment(len(surface.points), edges, weights[order], float(k), min_size)


@kernel
def _weigh(points: Points, normals: Normals, edges: Indices, is_mesh: bool) -> Array:
    weights = np.empty(len(edges), np.float32)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        alike = convexity = 0.0
        for axis in range(3):
            alike += normals[a, axis] * normals[b, axis]
            turn = normals[b, axis] if is_mesh else normals[b, axis] - normals[a, axis]
            convexity += turn * (points[b, axis] - points[a, axis])
        weight = max(1 - alike, 0.0)
        if is_mesh:
            weights[edge] = weight * weight if convexity > 0 else weight
        else:
            weights[edge] = weight * (_CONVEX if convexity > 0 else _CONCAVE)
    return weights


@kernel
def _segment(count: int, edges: Indices, weights: Array, k: float, min_size: int) -> Labels:
    parents = np.arange(count, dtype=np.int32)
    sizes = np.ones(count, np.int32)
    thresholds = np.full(count, k, np.float32)
    for sweep in range(2):
        for edge in range(len(edges)):
            a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
            if a == b:
                continue
            if sweep == 0 and weights[edge] > min(thresholds[a], thresholds[b]):
                continue
            if sweep == 1 and min(sizes[a], sizes[b]) >= min_size:
                continue
            a, b = min(a, b), max(a, b)
            parents[b] = a
            sizes[a] += sizes[b]
            thresholds[a] = weights[edge] + k / sizes[a]
    segments = np.empty(count, np.int32)
    used = 0
    for vertex in range(count):
        is_first = parents[vertex] == vertex
        segments[vertex] = used if is_first else segments[parents[vertex]]
        used += is_first
    return segments
