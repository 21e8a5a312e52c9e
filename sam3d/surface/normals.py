"""Vertex normals of meshes and of point clouds."""

import numpy as np

from sam3d.common.arrays import Array, Indices, Normals, Points
from sam3d.common.parallel import kernel

NEIGHBOURS = 10
_CHUNK = 100_000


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


def nearest_neighbours(points: Points) -> Indices:
    """N×k: each point's nearest other points."""
    from scipy.spatial import KDTree

    count = min(NEIGHBOURS, len(points) - 1)
    if count < 1:
        return np.empty((len(points), 0), np.int32)
    return np.asarray(KDTree(points).query(points, range(2, count + 2), workers=-1)[1], np.int32)


def cloud_normals(points: Points, neighbours: Indices, viewpoints: Array | None) -> Normals:
    """Each neighbourhood's direction of least spread, facing the nearest viewpoint.

    With no viewpoints they face the cloud's centre, as a room's walls do.
    """
    from scipy.spatial import KDTree

    normals = np.zeros((len(points), 3), np.float32)
    if not neighbours.size:
        return normals
    for start in range(0, len(points), _CHUNK):
        around = points[neighbours[start : start + _CHUNK]]
        around -= around.mean(axis=1, keepdims=True)
        normals[start : start + _CHUNK] = np.linalg.eigh(around.mT @ around)[1][:, :, 0]
    eyes = points.mean(axis=0, keepdims=True) if viewpoints is None else viewpoints
    towards = eyes[KDTree(eyes).query(points)[1]] - points
    normals[np.einsum("ij,ij->i", normals, towards) < 0] *= -1
    return normals
