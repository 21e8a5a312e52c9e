"""View agreement: how well instances predict the 2D masks of frames that they were not made from.

It measures consistency with SAM, not correctness. Only its last step depends on the labels:
`link_views` runs once per set of points, and `view_agreement` once per labelling.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices, Labels, Points
from sam3d.common.parallel import kernel, parallel_map
from sam3d.merging.lifting import lift_pixels
from sam3d.progress import Progress, counted, silent
from sam3d.scans.model import Frame
from sam3d.scoring.sizes import small_ids

T = TypeVar("T")

RADIUS_M = 0.075
MIN_PIXELS = 100
_STRIDE = 2


@dataclass(frozen=True, eq=False)
class HeldOutView:
    """A frame that was left out of the merge: its labelled pixels, lifted to 3D."""

    points: Points
    """N×3."""
    masks: Labels
    """(N,): each point's 2D mask."""


@dataclass(frozen=True, eq=False)
class LinkedViews:
    """The correspondences from held-out views' pixels to one set of points."""

    views: tuple[Indices, ...]
    """For each view, K×3 rows of (mask, nearest point, pixel count), sorted by mask."""
    point_count: int

    @property
    def nbytes(self) -> int:
        return sum(rows.nbytes for rows in self.views)


def split_frames(frames: Sequence[T]) -> tuple[list[T], list[T]]:
    """The frames to merge, and those left out: every fifth, from the third."""
    return [frame for index, frame in enumerate(frames) if index % 5 != 2], list(frames[2::5])


def lift_view(frame: Frame, masks: Labels, max_depth_m: float | None = None) -> HeldOutView:
    """Lift every second row and column. `masks` is an H×W label image on the frame's depth grid."""
    sampled = np.full(masks.shape, UNLABELLED, np.int32)
    sampled[::_STRIDE, ::_STRIDE] = masks[::_STRIDE, ::_STRIDE]
    points, pixels = lift_pixels(frame, max_depth_m)
    labels = sampled.take(pixels)
    kept = np.flatnonzero(labels >= 0)
    return HeldOutView(points.take(kept, axis=0), labels[kept])


def link_views(
    views: Sequence[Callable[[], HeldOutView]], points: Points, progress: Progress = silent
) -> LinkedViews:
    """Match each pixel to the nearest of N×3 `points` (a root cloud or a scene) within 7.5 cm.

    Each view is lifted as it is linked: those of a long scan would take hundreds of megabytes.
    """
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False)
    step = counted(progress, "Matching left-out frames", len(views))

    def link(lift: Callable[[], HeldOutView]) -> Indices:
        view = lift()
        nearest = tree.query(view.points, distance_upper_bound=RADIUS_M)[1]
        keys = (view.masks.astype(np.int64) << 32 | nearest)[nearest < len(points)]
        keys, pixels = np.unique(keys, return_counts=True)
        step()
        return np.column_stack([keys >> 32, keys & 0xFFFFFFFF, pixels]).astype(np.int32)

    return LinkedViews(tuple(parallel_map(link, views)), len(points))


def view_agreement(linked: LinkedViews, labels: Labels) -> float | None:
    """The masks' mean best IoU with an instance of the (N,) `labels`; None if no mask counts."""
    if len(labels) != linked.point_count:
        raise ValueError("The labels are not those of the points that the views were linked to.")
    labels = small_ids(labels)
    areas, shared = np.zeros((2, labels.max(initial=0) + 1), np.int64)
    ious = np.concatenate([[], *(_best_ious(rows, labels, areas, shared) for rows in linked.views)])
    return float(ious.mean()) if len(ious) else None


@kernel
def _best_ious(rows: Indices, labels: Labels, areas: Array, shared: Array) -> Array:
    """The best IoU of each large mask of one view. `areas` and `shared` are zeroed scratch."""
    for row in range(len(rows)):
        if labels[rows[row, 1]] >= 0:
            areas[labels[rows[row, 1]]] += rows[row, 2]
    ious = np.empty(len(rows))
    found = start = 0
    while start < len(rows):
        end, size, best = start, 0, 0.0
        while end < len(rows) and rows[end, 0] == rows[start, 0]:
            size += rows[end, 2]
            if labels[rows[end, 1]] >= 0:
                shared[labels[rows[end, 1]]] += rows[end, 2]
            end += 1
        for row in range(start, end):
            label = labels[rows[row, 1]]
            if label >= 0:
                best = max(best, shared[label] / (size + areas[label] - shared[label]))
                shared[label] = 0
        if size >= MIN_PIXELS:
            ious[found] = best
            found += 1
        start = end
    for row in range(len(rows)):
        areas[max(labels[rows[row, 1]], 0)] = 0
    return ious[:found]
