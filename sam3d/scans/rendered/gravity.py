"""Which way is up in a mesh or cloud that has no cameras."""

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.point_clouds import bounds
from sam3d.scans.rendered.samples import SurfaceSamples

_PARALLEL = np.cos(np.radians(12))
_SNAP = np.cos(np.radians(6))
_TRIED_NORMALS = 300
_USUAL_BONUS, _COMMON_BONUS = 0.3, 0.15
_COMMON_UPS = np.array([[0, 0, 1], [0, 1, 0], [0, -1, 0]])
_LEAST_FLAT_SHARE = 0.12
_GRID = 24
_OBJECT_M, _LEAST_STANDING_OF_OBJECT = 2.05, 0.9
"""A chair's back looks somewhat like a floor, so a small thing needs clearer ground under it."""


def find_up(samples: SurfaceSamples, usual: Array) -> Array:
    """The unit vector along which the surface looks most like things that stand on a floor.

    `usual` is the up of most files in this format. It wins unless the shape says otherwise.
    """
    axes = _main_axes(samples)
    if axes is None:
        return usual
    low, high = bounds(samples.points)
    least = _LEAST_STANDING_OF_OBJECT if (high - low).max() < _OBJECT_M else -np.inf
    scores = {tuple(usual): -np.inf}
    for turn in range(3):
        for sign in (1, -1):
            upright = np.roll(axes, turn, axis=1) * sign
            up = upright[:, 2]
            bonus = _COMMON_BONUS * (_COMMON_UPS @ up > _SNAP).any()
            bonus += (_USUAL_BONUS - _COMMON_BONUS) * (usual @ up > _SNAP)
            if (standing := _standing(samples, upright)) > least:
                scores[tuple(up)] = standing + bonus
    up = np.array(max(scores, key=lambda up: scores[up]))
    return np.where(np.abs(up) > _SNAP, np.sign(up), 0) if np.abs(up).max() > _SNAP else up


def _main_axes(samples: SurfaceSamples) -> Array | None:
    """As columns: the commonest normal, the commonest at right angles to it, and a third.

    None if little of the surface is flat.
    """
    normals, areas = samples.normals.astype(np.float64), samples.areas_m2

    def commonest(among: Array) -> tuple[Array, float]:
        tried = among[:: len(among) // _TRIED_NORMALS + 1]
        best = tried[((np.abs(tried @ normals.T) > _PARALLEL) @ areas).argmax()]
        for _ in range(3):
            cosines = normals @ best
            weights = np.sign(cosines) * (np.abs(cosines) > _PARALLEL) * areas
            best = weights @ normals / np.linalg.norm(weights @ normals)
        return best, np.abs(weights).sum() / areas.sum()

    first, share = commonest(normals)
    if share < _LEAST_FLAT_SHARE:
        return None
    across = normals[np.abs(normals @ first) < 0.2]
    second = commonest(across)[0] if len(across) else np.eye(3)[np.abs(first).argmin()]
    second = second - first * (second @ first)
    second /= np.linalg.norm(second)
    return np.column_stack([first, second, np.cross(first, second)])


def _standing(samples: SurfaceSamples, axes: Array) -> float:
    """How much the last of `axes` looks like up: a floor below, with the contents low on it."""
    points = samples.points @ axes
    low, high = bounds(points)
    size = np.maximum(high - low, samples.cell_m)
    places = ((points - low) / size).clip(0, 1)
    heights, is_level = places[:, 2], np.abs(samples.normals @ axes[:, 2]) > _PARALLEL
    columns = (places[:, :2] * (_GRID - 1)).round().astype(int) @ (_GRID, 1)

    def covered(chosen: Array) -> float:
        return len(np.unique(columns[chosen])) / len(np.unique(columns))

    floor, ceiling = covered(is_level & (heights < 0.08)), covered(is_level & (heights > 0.92))
    is_contents = (np.abs(places - 0.5) < 0.42).all(axis=1)
    lowness = 0.5 - heights[is_contents].mean() if is_contents.any() else 0
    return float(floor - 0.5 * ceiling + 3 * lowness)
