"""Vertex normals of meshes and of point clouds."""

import numpy as np

from sam3d.common.arrays import Array, Indices, Normals, Points
from sam3d.common.parallel import kernel

_MOST_BEND = 0.3
"""Across an edge that bends more, one normal does not tell which way the other faces."""


@kernel
def mesh_normals(points: Points, faces: Indices) -> Normals:
    """The mean of each vertex's faces' unit normals; shorter than 1 where the mesh bends."""
    sums = np.zeros((len(points), 3))
    counts = np.zeros((len(points), 1))
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        ux, vx = points[j, 0] - points[i, 0], points[k, 0] - points[i, 0]
        uy, vy = points[j, 1] - points[i, 1], points[k, 1] - points[i, 1]
        uz, vz = points[j, 2] - points[i, 2], points[k, 2] - points[i, 2]
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        length = np.sqrt(x * x + y * y + z * z)
        if length > 0:
            for vertex in (i, j, k):
                sums[vertex, 0] += x / length
                sums[vertex, 1] += y / length
                sums[vertex, 2] += z / length
                counts[vertex, 0] += 1
    return (sums / np.maximum(counts, 1)).astype(np.float32)


def orient_normals(
    points: Points, normals: Normals, edges: Indices, viewpoints: Array | None
) -> Normals:
    """A cloud's normals, turned so that neighbours agree and face the nearest viewpoints.

    The sign spreads over the flattest edges first (Hoppe et al., 1992), and each smooth region
    then votes. With no viewpoints the regions face the cloud's centre, as a room's walls do.
    """
    from scipy.spatial import KDTree

    bends = _bends(points, normals, edges)
    smooth = np.flatnonzero(bends < _MOST_BEND)
    regions, signs = _spread_signs(normals, edges[smooth[rising_order(bends[smooth])]])
    eyes = points.mean(axis=0, keepdims=True) if viewpoints is None else viewpoints
    towards = eyes[KDTree(eyes).query(points)[1]] - points
    votes = np.bincount(regions, signs * np.einsum("ij,ij->i", normals, towards))
    oriented: Normals = normals * np.where(votes[regions] < 0, -signs, signs)[:, None]
    return oriented


def rising_order(weights: Array) -> Array:
    """A stable and fast `argsort` of non-negative float32."""
    # They sort as their bits do; with its index below, each key is distinct.
    keys = weights.view(np.int32).astype(np.int64) << 32 | np.arange(len(weights))
    order: Array = np.sort(keys) & 0xFFFFFFFF
    return order


@kernel
def _bends(points: Points, normals: Normals, edges: Indices) -> Array:
    """0 for an edge that lies in one plane with both its ends; more as it leaves either's plane."""
    bends = np.empty(len(edges), np.float32)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        alike = off_a = off_b = squared_length = 0.0
        for axis in range(3):
            step = points[b, axis] - points[a, axis]
            alike += normals[a, axis] * normals[b, axis]
            off_a += normals[a, axis] * step
            off_b += normals[b, axis] * step
            squared_length += step * step
        bends[edge] = max(1 - abs(alike), 0.0) + (off_a**2 + off_b**2) / (squared_length + 1e-30)
    return bends


@kernel
def _spread_signs(normals: Normals, edges: Indices) -> tuple[Indices, Array]:
    """Each point's region, and the sign that makes its normal agree with the region's others."""
    parents, sizes = np.arange(len(normals), dtype=np.int32), np.ones(len(normals), np.int32)
    flips = np.ones(len(normals), np.float32)  # relative to the parent

    def root_of(point: int) -> tuple[int, float]:
        sign = 1.0
        while parents[point] != point:
            sign, point = sign * flips[point], parents[point]
        return point, sign

    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        (a, sign_a), (b, sign_b) = root_of(i), root_of(j)
        if a != b:
            alike = 0.0
            for axis in range(3):
                alike += normals[i, axis] * normals[j, axis]
            a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
            parents[b], flips[b] = a, sign_a * sign_b * (1 if alike > 0 else -1)
            sizes[a] += sizes[b]
    regions, signs = np.empty_like(parents), np.empty_like(flips)
    for point in range(len(normals)):
        regions[point], signs[point] = root_of(point)
    return regions, signs
