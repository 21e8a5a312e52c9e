"""Histograms over SAM's nested masks, for the vertices that one frame sees.

Flattening lets a cushion win its pixels from the sofa. Objects are the outermost masks far more
often than the best-scored ones, so those are what should vote.
"""

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices
from sam3d.common.parallel import kernel
from sam3d.masks.candidates import Candidates
from sam3d.refinement.visibility import Views, Visibility


def count_nested(views: Views, index: int, found: Visibility, slots: Array) -> tuple[Array, Array]:
    """Visible vertices by outermost mask and by every mask, in the rows that `slots` gives.

    Column 0 of the first table is for those in no mask, and of the second for all of them.
    """
    frame = views.masks.frames[index]
    nested = views.masks.source.nested_masks(frame)
    runs = [nested.runs(i) for i in _undoubted(nested, views, index)]
    runs.sort(key=lambda mask: -np.diff(mask).sum())
    rows, columns = np.divmod(found.pixels, frame.depth_intrinsics.width)
    ys, xs = frame.color_pixels_at(rows, columns, *nested.shape)
    pixels = np.where((ys >= 0) & (xs >= 0), ys * nested.shape[1] + xs, -1)
    order = np.argsort(pixels, kind="stable")
    pixels, slots, weights = pixels[order], slots[order], found.weights[order]

    outermost, every = np.zeros((2, len(runs) + 1, slots.max(initial=-1) + 1), np.float32)
    free = np.ones(len(pixels), np.bool_)
    for column, mask in enumerate(runs, 1):
        _add_mask(mask, pixels, slots, weights, free, outermost[column], every[column])
    outermost[0] = np.bincount(slots, weights * free)
    every[0] = np.bincount(slots, weights)
    return outermost.T, every.T


def _undoubted(nested: Candidates, views: Views, index: int) -> list[int]:
    """A mask that holds most of an ignored one is in doubt too, so its other parts stand alone."""
    frame, image = views.masks.frames[index], views.masks.label_map(index)
    kept = list(range(len(nested)))
    for value in views.config.ignored_labels(views.masks, index):
        ignored = image == value
        kept = [
            i
            for i in kept
            if 2 * frame.on_depth_grid(nested.mask(i), False)[ignored].sum() <= ignored.sum()
        ]
    return kept


@kernel
def _add_mask(
    runs: Indices,
    pixels: Array,
    slots: Array,
    weights: Array,
    free: Flags,
    outermost: Array,
    every: Array,
) -> None:
    for run in range(len(runs)):
        i = np.searchsorted(pixels, runs[run, 0])
        while i < len(pixels) and pixels[i] < runs[run, 1]:
            every[slots[i]] += weights[i]
            outermost[slots[i]] += weights[i] * free[i]
            free[i] = False
            i += 1
