"""Choosing the views that cover a surface best, and ordering them so that neighbours overlap."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.common.parallel import parallel_map
from sam3d.common.point_clouds import bounds
from sam3d.progress import Progress, counted
from sam3d.scans.limits import ROOM_AREA_M2, THIN_ABOVE_FRAMES
from sam3d.scans.rendered.candidates import CAMERA, CandidateViews, candidate_views
from sam3d.scans.rendered.samples import SurfaceSamples

_LEAST_VIEWS, _MOST_VIEWS, _AREA_PER_VIEW_M2 = 16, 200, 5.0
_PROBE = CAMERA.resized(64, 48)
_REPEAT_VALUE = 0.45
"""What a good view of a place is worth, relative to the one before it."""
_FLOOR_VALUE = 0.25
_FROM_BELOW_VALUE = 0.3
_TOO_NEAR = 0.3
"""Of the viewing distance. A surface that is nearer hides much and shows little."""


@dataclass(frozen=True, eq=False)
class ChosenViews:
    """The cameras for a surface, in order."""

    poses: Array
    """N×4×4, camera to world, with OpenCV's axes."""
    is_inside: bool


def choose_views(
    samples: SurfaceSamples,
    up: Array,
    count: int | None,
    progress: Progress,
    room_views: int | None = None,
) -> ChosenViews:
    """`count` views, or a number that grows with the area. Each adds the most to those before."""
    area_m2 = samples.areas_m2.sum()
    # Every `room_views` chooses from the same candidates, so fewer views are among the more.
    planned = count or _view_count(area_m2, None)
    count = count or _view_count(area_m2, room_views)
    axes = _upright_axes(up)
    normals = (samples.normals @ axes).astype(np.float32)
    samples = replace(samples, points=samples.points @ axes, normals=normals)
    candidates = candidate_views(samples, planned)
    quality, usefulness = _visibility(samples, candidates, progress)

    value, chosen = _values(samples), []
    for _ in range(count):
        chosen.append(best := int((quality @ value * usefulness).argmax()))
        value = value * _REPEAT_VALUE ** quality[[best]].toarray()[0]
        usefulness = usefulness * _novelty(candidates, best)
    seen = quality[chosen].toarray() > 0
    poses = candidates.poses[chosen][_overlapping_order(seen)]
    poses[:, :3] = axes @ poses[:, :3]
    return ChosenViews(poses, candidates.is_inside)


def _view_count(area_m2: float, room_views: int | None) -> int:
    usual = min(_LEAST_VIEWS + round(area_m2 / _AREA_PER_VIEW_M2), _MOST_VIEWS)
    return min(max(round(usual * view_scale(room_views)), 1), THIN_ABOVE_FRAMES)


def view_scale(room_views: int | None) -> float:
    """The factor on the usual number of views that gives a typical room `room_views`."""
    return room_views / (_LEAST_VIEWS + ROOM_AREA_M2 / _AREA_PER_VIEW_M2) if room_views else 1


def _upright_axes(up: Array) -> Array:
    """A rotation whose last column is `up`."""
    level = np.eye(3)[np.abs(up).argmin()]
    level = level - up * (level @ up)
    level /= np.linalg.norm(level)
    return np.column_stack([level, np.cross(up, level), up])


def _values(samples: SurfaceSamples) -> Array:
    """What each sample is worth seeing. Floors and ceilings hold few objects."""
    heights = samples.points[:, 2]
    low, high = bounds(heights)
    is_outermost = np.minimum(heights - low, high - heights) < 0.06 * (high - low)
    is_level = np.abs(samples.normals[:, 2]) > 0.9
    return np.where(is_outermost & is_level, _FLOOR_VALUE, 1) * samples.areas_m2


def _visibility(
    samples: SurfaceSamples, candidates: CandidateViews, progress: Progress
) -> tuple[Any, Array]:
    """How well each candidate sees each sample, as a sparse matrix; and how good its picture is.

    Both are from 0 to 1. A picture is poor where it is empty, or where a surface is too near.
    """
    from scipy.sparse import csr_array

    discs, step = samples.discs(), counted(progress, "Choosing views", len(candidates.poses))

    def look(pose: Array) -> tuple[Indices, Array, float]:
        depth_m, indices = discs.nearest(pose, _PROBE)
        seen = np.flatnonzero(np.bincount(indices.ravel() + 1)[1:]).astype(np.int32)
        rays = samples.points[seen] - pose[:3, 3]
        distances_m = np.linalg.norm(rays, axis=1)
        facing = np.abs(np.einsum("ij,ij->i", rays, samples.normals[seen])) / distances_m
        quality = np.sqrt(facing) * np.minimum(candidates.distance_m / distances_m, 1) ** 1.5
        usefulness = (1 - np.mean(depth_m < _TOO_NEAR * candidates.distance_m)) ** 3
        usefulness *= np.mean(indices >= 0)
        if not candidates.is_inside and pose[2, 2] > 0:
            usefulness *= _FROM_BELOW_VALUE
        step()
        return seen, quality.astype(np.float32), float(usefulness)

    seen, quality, usefulness = zip(*parallel_map(look, candidates.poses), strict=True)
    starts = np.cumsum([0, *map(len, seen)])
    shape = len(seen), len(samples.points)
    matrix = csr_array((np.concatenate(quality), np.concatenate(seen), starts), shape)
    return matrix, np.array(usefulness)


def _novelty(candidates: CandidateViews, chosen: int) -> Array:
    """For each candidate: 0 if it is the chosen one, and towards 1 as it differs from it."""
    eyes, aheads = candidates.poses[:, :3, 3], candidates.poses[:, :3, 2]
    moved = np.square(eyes - eyes[chosen]).sum(axis=1) / candidates.distance_m**2
    turned = np.square(aheads - aheads[chosen]).sum(axis=1)
    novelty: Array = 1 - np.exp(-5 * (moved + turned))
    return novelty


def _overlapping_order(seen: Array) -> Indices:
    """A path through the views (V×S flags) on which each shares many samples with the next.

    The best of the nearest-neighbour paths is improved by reversing stretches of it (2-opt).
    """
    flags = seen.astype(np.float32)
    shared = (flags @ flags.T).astype(np.float64)  # whole numbers, so exact in any order
    sizes = np.maximum(shared.diagonal(), 1)
    # A last, imaginary view at no cost from any other makes the path a loop.
    cost = np.pad(-np.log(0.01 + shared / np.sqrt(np.outer(sizes, sizes))), (0, 1))
    end = len(seen)

    def nearest_path(start: int) -> list[int]:
        path, barred = [end, start], np.zeros(end + 1)
        while len(path) <= end:
            barred[path[-2:]] = np.inf
            path.append(int((cost[path[-1]] + barred).argmin()))
        return [*path, end]

    paths = np.array([nearest_path(start) for start in range(0, end, 1 + end // 50)])
    path = paths[cost[paths[:, :-1], paths[:, 1:]].sum(axis=1).argmin()]
    while True:
        a, b = path[:-1], path[1:]
        links = cost[a, b]
        gains = np.triu(links[:, None] + links - cost[np.ix_(a, a)] - cost[np.ix_(b, b)], 2)
        first, last = np.unravel_index(gains.argmax(), gains.shape)
        if gains[first, last] < 1e-9:
            order: Indices = path[1:-1].astype(np.int32)
            return order
        path[first + 1 : last + 1] = path[last:first:-1].copy()
