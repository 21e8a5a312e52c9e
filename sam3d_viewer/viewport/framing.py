"""Which points a camera should frame. It uses a sample, so that any cloud takes milliseconds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sam3d.common.arrays import Array, Points
from sam3d_viewer.viewport.content import Layer, Pane

_SAMPLE = 6000
_BINS = 120


def unit(vector: ArrayLike) -> Array:
    """`vector` at length 1; +Z if it has no length."""
    length = np.linalg.norm(values := np.asarray(vector, float))
    return values / length if length > 0 else np.array([0.0, 0.0, 1.0])


def sample(values: Array, count: int = _SAMPLE) -> Array:
    """At most `count` rows, the same each time. A plain stride would alias with image rows."""
    if len(values) <= count:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=count)]


def bulk(points: ArrayLike) -> Points:
    """M×3: a sample of the finite points, without those far outside the box that holds most."""
    kept: Points = sample(np.asarray(points).reshape(-1, 3)).astype(float)
    kept = kept[np.isfinite(kept).all(axis=1)]
    if len(kept) < 50:
        return kept
    low, high = np.quantile(kept, [0.02, 0.98], axis=0)
    slack = 0.25 * (high - low).max()
    inside: Points = kept[((kept >= low - slack) & (kept <= high + slack)).all(axis=1)]
    return inside


def core(points: Points, reach: float) -> Points:
    """N×3 `points` without outliers: beyond `reach` times the 90th percentile of distance.

    Distances are measured from the median point.
    """
    if not len(points):
        return points
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return points.compress(distances <= reach * np.quantile(distances, 0.9), axis=0)


def room_axes(points: Points, world_up: ArrayLike, aspect: float) -> tuple[Array, Array, Array]:
    """Right-handed unit vectors along the walls of N×3 `points`: across, into the picture, up."""
    vertical = unit(world_up)
    first = np.eye(3)[np.argmin(np.abs(vertical).round(1))]
    first = unit(first - first @ vertical * vertical)
    if len(points):
        angles = np.radians(np.arange(-45, 135))[:, None]
        directions = np.cos(angles) * first + np.sin(angles) * np.cross(vertical, first)
        offsets = sample(points, 1500) - points[0]
        along = np.einsum("dk,nk->dn", directions, offsets)
        extents = np.ptp(along, axis=1).reshape(2, 90)
        # Along a wall's normal, the wall's points fall into few bins of a histogram. This finds
        # the walls more reliably than the smallest bounding box, which a corridor would skew.
        bins = ((along - along.min()) * (_BINS / max(np.ptp(along), 1e-9))).astype(int)
        bunching = np.array([np.square(np.bincount(row)).sum() for row in bins], float)
        best = np.argmax(bunching.reshape(2, 90).prod(axis=0))
        turned = (extents[1, best] > 1.1 * extents[0, best]) == (aspect >= 1)
        first = directions[best + 90 * turned]
    return first, np.cross(vertical, first), vertical


def shown_points(panes: Iterable[Pane]) -> Points:
    """M×3: a sample of the points that `panes` show, faint layers included."""
    samples = [_shown(layer) for pane in panes for layer in pane.layers]
    return np.concatenate([np.empty((0, 3)), *samples])


def _shown(layer: Layer) -> Array:
    points = layer.geometry.points
    if layer.visible is None:
        return sample(points)
    shown: Array = points[sample(np.flatnonzero(layer.visible))]
    return shown
