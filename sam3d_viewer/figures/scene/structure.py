"""Finding a room's walls, floor and ceiling from its geometry, and the labels that lie on them."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Colors, Flags, Indices, Labels, Normals, Points
from sam3d.common.label_ops import label_pairs
from sam3d.common.swatches import to_lab
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.viewport.framing import sample, unit

FLOOR, CEILING = 0, 1
"""Walls take the numbers after these."""

_SAMPLE = 30_000
_ON_PLANE_M = 0.07
_PARALLEL = 0.75
"""The least cosine between a point's normal and its plane's."""
_LOWEST_CEILING_M = 1.9
_WALL_CANDIDATES = 300
_MOST_WALLS = 48
_LEAST_WALL_SHARE = 0.003
_STRIP_M = 0.2
_LEAST_TALL_STRIPS = 3
_TALL_M = 1.6
_BEYOND_TALL_M = 1.0
_FURNITURE_DEPTH_M = (0.15, 0.9)
_RECESS_M = 0.3
"""A window lies up to this far behind its wall's face."""
_HANGING_M, LOW_M = 0.35, 1.3
"""What is this near a wall and this high hangs on it, as a curtain or a shelf does."""
_LEAST_PLAIN_SHARE = 0.65
_LARGE_M2 = 5.0
_LEAST_SHARE_ON_PLANES = 0.55
_LARGE_SHARE_OF_PLANE = 0.35
_SAME_COLOR = 11.0
"""A distance in Lab, in which lightness counts less, since light falls unevenly on a wall."""
_LAB_WEIGHTS = (0.35, 1, 1)
_SPECK_M2 = 0.02


@dataclass(frozen=True, eq=False)
class Structure:
    """The walls, floor and ceiling among a scene's V vertices."""

    planes: Indices
    """(V,): `FLOOR`, `CEILING`, a wall's number, or -1."""
    is_plain: Flags
    """(V,): whether a vertex has the usual colour of its plane."""
    heights: Array
    """(V,), in metres above the floor."""
    areas_m2: Array
    """Of each plane."""
    floor: Array | None
    """(4,): a point p lies `(p, 1) · floor` metres above the floor. None if there is no floor."""
    walls: Array
    """W×4 such planes, which face into the room."""

    def in_the_way(self, points: Points, eye: Vector) -> Flags:
        """(V,): the walls that a viewer at `eye` sees from behind, with what is in and on them."""
        is_near = self.walls @ (*eye, 1) < 0
        is_kept = np.isin(self.planes, [FLOOR, *(np.flatnonzero(~is_near) + CEILING + 1)])
        inside = np.zeros(len(points), bool)
        for number in np.flatnonzero(is_near):
            wall, own = self.walls[number], sample(points[self.planes == number + CEILING + 1])
            if len(own):
                gaps = points @ wall[:3] + wall[3]
                reach = np.where(self.heights > LOW_M, _HANGING_M, _ON_PLANE_M)
                rows = np.flatnonzero((gaps > -_RECESS_M) & (gaps < reach))
                low, high = np.quantile(own, (0.005, 0.995), axis=0)
                beyond = np.maximum(low - points[rows], points[rows] - high).max(axis=1)
                inside[rows] |= beyond < 2 * _HANGING_M
        return inside & ~is_kept

    def flags(self, labels: Labels, vertices: Indices, spacing_m: float, count: int) -> Flags:
        """(count,): which labels are structure, given N points' labels and nearest vertices.

        Such a label lies on the planes, and is a large part of one, or has its colour, or is a
        speck. A picture or a rug lies on a plane too, and is none of these.
        """
        known = (labels >= 0) & (vertices >= 0)
        labels, vertices = labels[known], vertices[known]
        planes, sizes = self.planes[vertices], np.bincount(labels, minlength=count)
        flat = np.bincount(labels, planes >= 0, count)
        is_plain = np.bincount(labels, self.is_plain[vertices], count) > _LEAST_PLAIN_SHARE * flat
        is_plain |= sizes * spacing_m**2 < _SPECK_M2
        ids, on, shared = label_pairs(labels, planes).T
        large_m2 = np.minimum(_LARGE_SHARE_OF_PLANE * self.areas_m2[on], _LARGE_M2)
        is_plain[ids[shared * spacing_m**2 >= large_m2]] = True
        return np.asarray(is_plain & (flat > _LEAST_SHARE_ON_PLANES * sizes))


def find_structure(
    points: Points, normals: Normals, colors: Colors, spacing_m: float, up: Vector
) -> Structure:
    """The structure of a scene with V×3 `points`, `normals` and `colors`."""
    planes = np.full(len(points), -1, np.int32)
    rows = sample(np.arange(len(points)), _SAMPLE)
    rows = rows[np.isfinite(points[rows]).all(axis=1)]
    floor = _floor(points[rows], normals[rows], unit(up))
    vertical = unit(up) if floor is None else floor[:3]
    heights = points @ vertical
    heights += -np.quantile(heights[rows], 0.01) if floor is None else floor[3]
    walls = np.reshape(_walls(points[rows], normals[rows], heights[rows], vertical), (-1, 4))
    for number, wall in enumerate(walls):
        near = np.flatnonzero(np.abs(points @ wall[:3] + wall[3]) < _ON_PLANE_M)
        near = near[(np.abs(normals[near] @ wall[:3]) > _PARALLEL) & (planes[near] < 0)]
        along = points[near] @ np.cross(vertical, wall[:3])
        tall = along[heights[near] > _TALL_M]
        if len(tall):  # Beyond the wall's ends, its plane meets furniture.
            start, end = np.quantile(tall, (0.005, 0.995))
            near = near[(along > start - _BEYOND_TALL_M) & (along < end + _BEYOND_TALL_M)]
        planes[near] = CEILING + 1 + number
    slopes = normals @ vertical
    planes[(slopes < -_PARALLEL) & (heights > _LOWEST_CEILING_M)] = CEILING
    if floor is not None:
        planes[(np.abs(slopes) > _PARALLEL) & (heights < _ON_PLANE_M)] = FLOOR
    is_plain, areas_m2 = planes == CEILING, np.bincount(planes + 1)[1:] * spacing_m**2
    for plane in np.flatnonzero(areas_m2):
        lab = to_lab(colors[own := np.flatnonzero(planes == plane)])
        differences = (lab - np.median(sample(lab), axis=0)) * _LAB_WEIGHTS
        is_plain[own] |= np.linalg.norm(differences, axis=1) < _SAME_COLOR
    return Structure(planes, is_plain, heights, areas_m2, floor, walls)


def _floor(points: Points, normals: Normals, up: Array) -> Array | None:
    """The lowest large level plane. It is fitted, since `up` may be a few degrees off."""
    level = points[normals @ up > 0.9]
    if len(level) < max(0.03 * len(points), 3):
        return None
    heights = np.sort(level @ up)
    counts = np.searchsorted(heights, heights + 2 * _ON_PLANE_M) - np.arange(len(heights))
    plane = np.append(up, -heights[np.argmax(counts >= 0.3 * counts.max())] - _ON_PLANE_M)
    for reach_m in (2 * _ON_PLANE_M, 2 * _ON_PLANE_M, _ON_PLANE_M):
        plane = _refitted(plane, level, reach_m)
    is_lowest = np.mean(points @ plane[:3] + plane[3] < -3 * _ON_PLANE_M) < 0.1
    return plane if is_lowest else None


def _walls(points: Points, normals: Normals, heights: Array, up: Array) -> list[Array]:
    """Tall vertical planes by RANSAC, largest first, without the fronts of furniture."""
    upright = np.abs(normals @ up) < 0.35
    least = max(_LEAST_WALL_SHARE * len(points), 3)
    points, normals, heights = points[upright], normals[upright], heights[upright]
    seeds = sample(np.arange(len(points)), _WALL_CANDIDATES)
    ways = normals[seeds] - np.outer(normals[seeds] @ up, up)
    ways /= np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), 1e-9)
    offsets = -np.einsum("ij,ij->i", ways, points[seeds])
    inliers = np.abs(points @ ways.T + offsets) < _ON_PLANE_M
    inliers &= normals @ ways.T > _PARALLEL
    votes, is_free = inliers.sum(axis=0), np.ones(len(points), bool)
    walls: list[Array] = []
    while len(walls) < _MOST_WALLS and votes.max(initial=0) >= least:
        best = votes.argmax()
        plane, is_facing = np.append(ways[best], offsets[best]), normals @ ways[best] > _PARALLEL
        for _ in range(3):
            plane = _refitted(plane, points[is_facing & is_free], _ON_PLANE_M)
        depths = -(points @ plane[:3] + plane[3])
        is_on = is_facing & is_free & (np.abs(depths) < _ON_PLANE_M)
        strips = np.floor(points @ np.cross(up, plane[:3]) / _STRIP_M)
        tall = np.unique(strips[is_on & (heights > _TALL_M)])
        is_behind = is_facing & (depths > _FURNITURE_DEPTH_M[0]) & (depths < _FURNITURE_DEPTH_M[1])
        backed = np.isin(tall, strips[is_behind & (heights > _TALL_M)])
        if len(tall) >= _LEAST_TALL_STRIPS and backed.mean() < 0.6:
            walls.append(plane)
        taken = is_free & (is_on | inliers[:, best])
        votes -= inliers[taken].sum(axis=0)
        is_free &= ~taken
    return walls


def _refitted(plane: Array, points: Points, reach_m: float) -> Array:
    """The least-squares plane through the points near `plane`, unless it would turn far."""
    near = points[np.abs(points @ plane[:3] + plane[3]) < reach_m]
    if len(near) < 3:
        return plane
    normal = np.linalg.eigh(np.cov(near.T))[1][:, 0]
    cosine = normal @ plane[:3]
    normal = normal * np.sign(cosine) if abs(cosine) > 0.97 else plane[:3]
    return np.append(normal, -near.mean(axis=0) @ normal)
