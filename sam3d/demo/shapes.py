"""The shapes that everything in the room is made of: sheets, rounded boxes, revolved profiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from sam3d.common.arrays import Array

Triple = tuple[float, float, float]
Profile = Sequence[tuple[float, float]]
"""(radius, height) pairs, from the bottom outwards and up."""

# Light is worked out at vertices, so this is the finest detail of a shadow.
VERTEX_SPACING_M = 0.07


@dataclass(frozen=True, eq=False)
class Shape:
    """A triangle mesh of N vertices, with texture coordinates."""

    points: Array
    """N×3."""
    normals: Array
    """N×3."""
    uv_m: Array
    """N×2, in metres along the surface."""
    uv_fit: Array
    """N×2, from 0 to 1 across a side."""
    faces: Array
    """F×3."""


def rounded_box(size: Triple, radius: float, spacing: float = VERTEX_SPACING_M) -> Shape:
    """A box centred on the origin. A side's u runs along its longer edge, as wood grain does."""
    half = np.array(size) / 2
    radius = min(radius, 0.98 * half.min())
    ticks = [_ticks(extent, radius, spacing) for extent in half]
    points, normals, uv_m, uv_fit, faces = [], [], [], [], []
    start = 0
    for axis, (a, b) in enumerate([(1, 2), (0, 2), (0, 1)]):
        side = np.zeros((len(ticks[a]), len(ticks[b]), 3))
        side[..., a], side[..., b] = ticks[a][:, None], ticks[b]
        flat = side.reshape(-1, 3)
        for sign in (-1, 1):
            normal = sign * np.eye(3)[axis]
            points.append(flat + normal * half)
            normals.append(np.broadcast_to(normal, flat.shape))
            uv_m.append(flat[:, [a, b] if half[a] >= half[b] else [b, a]])
            uv_fit.append(0.5 - 0.499 * flat[:, [a, b]] / half[[a, b]])
            faces.append(_grid_faces(len(ticks[a]), len(ticks[b])) + start)
            start += len(flat)
    surface, outward = np.concatenate(points), np.concatenate(normals)
    if radius > 0:
        core = np.clip(surface, radius - half, half - radius)
        outward = _unit(surface - core)
        surface = core + radius * outward
    return Shape(
        surface, outward, np.concatenate(uv_m), np.concatenate(uv_fit), np.concatenate(faces)
    )


def sheet(size: tuple[float, float], spacing: float) -> Shape:
    """A rectangle centred on the origin, facing +Z."""
    x, y = (_ticks(extent / 2, 0, spacing) for extent in size)
    points = np.stack(np.broadcast_arrays(x[:, None], y, 0), axis=-1).reshape(-1, 3)
    normals = np.broadcast_to([0.0, 0, 1], points.shape)
    uv_m = points[:, :2]
    return Shape(points, normals, uv_m, 0.5 + uv_m / size, _grid_faces(len(x), len(y)))


@cache
def half_cushion() -> Shape:
    """Half of a cushion of radius 1: a square with pinched sides that bulges towards +Y."""
    ticks = np.sin(np.linspace(-1, 1, 11) * np.pi / 2)
    u, v = np.meshgrid(ticks, ticks, indexing="ij")
    bulge = ((1 - u**2) * (1 - v**2)) ** 0.45
    grid = np.dstack([u * (0.92 + 0.08 * v**2), bulge, v * (0.92 + 0.08 * u**2)])
    normals = _unit(np.cross(np.gradient(grid, axis=1), np.gradient(grid, axis=0)))
    points = grid.reshape(-1, 3)
    uv = points[:, ::2]
    return Shape(points, normals.reshape(-1, 3), 0.2 * uv, 0.5 + uv / 2, _grid_faces(11, 11))


def revolved(profile: Profile, sides: int, spacing: float = 1.5 * VERTEX_SPACING_M) -> Shape:
    """`profile` spun about +Z. Bends of over 50 degrees stay sharp."""
    corners = np.array(profile, dtype=float)
    steps = np.diff(corners, axis=0)
    across = _unit(steps[:, ::-1] * (1, -1))
    rings = []
    for index, normal in enumerate(across):
        ends = [across[max(index - 1, 0)], across[min(index + 1, len(across) - 1)]]
        first, last = (normal + end * (end @ normal > 0.64) for end in ends)
        count = 2 + int(np.hypot(*steps[index]) / spacing)
        ring = np.linspace([*corners[index], *first], [*corners[index + 1], *last], count)
        smooth = index > 0 and ends[0] @ normal > 0.64
        rings.append(ring[int(smooth) :])
    radius, height, out, up = np.concatenate(rings).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, sides + 1)

    def spin(distance: Array, z: Array) -> Array:
        axes = np.broadcast_arrays(distance * np.cos(angle), distance * np.sin(angle), z)
        return np.stack(axes, axis=-1).reshape(-1, 3)

    points = spin(radius, height)
    return Shape(
        points,
        _unit(spin(out, up)),
        points[:, :2] + points[:, 2:] * (1, 0),
        0.5 + 0.499 * points[:, :2] / radius.max(),
        _grid_faces(len(radius), sides + 1),
    )


@cache
def sphere(sides: int) -> Shape:
    """A sphere of radius 1."""
    angles = np.linspace(0, np.pi, sides // 2 + 2)
    return revolved(list(zip(np.sin(angles), -np.cos(angles), strict=True)), sides, spacing=9)


def smoothed(values: Array, faces: Array) -> Array:
    """N×C values, each replaced by the mean over its vertex's faces, if it has any."""
    corners = faces.ravel()
    counts = 3 * np.bincount(corners, minlength=len(values))
    sums = [np.bincount(corners, c[faces].sum(axis=1).repeat(3), len(values)) for c in values.T]
    return np.where(counts > 0, sums / np.maximum(counts, 1), values.T).T


def _ticks(half: float, radius: float, spacing: float) -> Array:
    flat = np.linspace(radius - half, half - radius, 2 + int(2 * (half - radius) / spacing))
    if radius == 0:
        return flat
    rim = np.array([half - 0.58 * radius, half] if radius > 0.025 else [half])
    return np.concatenate([-rim[::-1], flat, rim])


@cache
def _grid_faces(rows: int, columns: int) -> Array:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    offsets = np.array([0, columns, columns + 1, 0, columns + 1, 1])
    return np.reshape(corner + offsets, (-1, 3))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
