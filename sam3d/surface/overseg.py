"""Step 6: Felzenszwalb and Huttenlocher's graph segmentation, on normals, as ScanNet does it."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels, Normals, Points
from sam3d.common.label_ops import find_root
from sam3d.common.parallel import kernel
from sam3d.scans.model import Surface
from sam3d.surface.normals import cloud_normals, mesh_normals, nearest_neighbours


@dataclass(frozen=True, eq=False)
class SurfaceGraph:
    """Vertex normals, and edges (E×2): a mesh's own, or a cloud's nearest neighbours."""

    normals: Normals
    edges: Indices


def surface_graph(surface: Surface, viewpoints: Array | None = None) -> SurfaceGraph:
    if len(surface.faces):
        edges = surface.faces.take([0, 1, 0, 2, 2, 1], axis=1).reshape(-1, 2)
        return SurfaceGraph(mesh_normals(surface.points, surface.faces), edges)
    neighbours = nearest_neighbours(surface.points)
    own = np.arange(len(neighbours), dtype=np.int32).repeat(neighbours.shape[1])
    normals = cloud_normals(surface.points, neighbours, viewpoints)
    return SurfaceGraph(normals, np.column_stack([own, neighbours.reshape(-1)]))


def neighbour_pairs(edges: Indices) -> Indices:
    """Each pair of neighbours once, from the edges of a `SurfaceGraph`, which has most twice."""
    first, second = edges.T
    keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    keys = np.sort(keys[first != second])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def over_segment(
    surface: Surface, k: float = 0.01, min_size: int = 20, graph: SurfaceGraph | None = None
) -> Labels:
    """One segment a vertex, numbered from 0 in the order of their first vertices."""
    graph = graph or surface_graph(surface)
    weights = _weigh(surface.points, graph.normals, graph.edges, len(surface.faces) > 0)
    # Non-negative floats sort as their bits do; with its index below, each key is distinct.
    keys = weights.view(np.int32).astype(np.int64) << 32 | np.arange(len(weights))
    order = np.sort(keys) & 0xFFFFFFFF
    edges = graph.edges.take(order, axis=0)
    return _segment(len(surface.points), edges, weights[order], float(k), min_size)


@kernel
def _weigh(points: Points, normals: Normals, edges: Indices, oriented: bool) -> Array:
    weights = np.empty(len(edges), np.float32)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        alike = convexity = 0.0
        for axis in range(3):
            alike += normals[a, axis] * normals[b, axis]
            convexity += normals[b, axis] * (points[b, axis] - points[a, axis])
        weight = max(1 - (alike if oriented else abs(alike)), 0.0)
        weights[edge] = weight * weight if convexity > 0 else weight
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
