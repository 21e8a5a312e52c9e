"""The slab that a room stands on in a teaser. It closes the holes of a scanned floor."""

from itertools import pairwise

import cv2
import numpy as np

from sam3d.common.arrays import Array, Points
from sam3d_viewer.viewport.content import Geometry
from sam3d_viewer.viewport.framing import bulk, room_axes, sample

_CELLS = 110
_SAMPLE = 60_000
_CLOSED_SHARE, _OPENED_SHARE = 0.3, 0.1
"""Of the room's length: the widest notch that is filled, and the narrowest part that stays."""
_BELOW_M = 0.045
_THICKNESS_SHARE = 0.014
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def base_slab(points: Points, floor: Array) -> Geometry:
    """A slab under the footprint of N×3 `points`, along the walls. `floor` is a plane, (4,)."""
    typical = bulk(points)
    axes = np.array(room_axes(typical, floor[:3], 1))
    low, high = (extreme(typical @ axes[:2].T, axis=0) for extreme in (np.min, np.max))
    length_m = max(float((high - low).max()), 1e-3)
    cell_m, pad = length_m / _CELLS, _CELLS // 2
    cells = (sample(points, _SAMPLE) @ axes[:2].T - low) // cell_m
    cells = cells[((cells >= 0) & (cells <= _CELLS)).all(axis=1)].astype(int) + pad
    covered = np.zeros((_CELLS + 2 * pad + 1,) * 2, np.uint8)
    covered[tuple(cells.T)] = 1
    for operation, share in (
        (cv2.MORPH_CLOSE, _OPENED_SHARE / 2),
        (cv2.MORPH_OPEN, _OPENED_SHARE),
        (cv2.MORPH_CLOSE, _CLOSED_SHARE),
    ):
        square = np.ones((int(share * _CELLS) | 1,) * 2, np.uint8)
        covered = np.asarray(cv2.morphologyEx(covered, operation, square), np.uint8)
    covered = _squared(covered)

    top, bottom = -floor[3] - _BELOW_M, -floor[3] - _BELOW_M - _THICKNESS_SHARE * length_m
    inside = np.argwhere(covered)
    quads = [np.dstack([inside[:, None] + _CORNERS, np.full((len(inside), 4), top)])]
    for start, end in zip(_CORNERS, np.roll(_CORNERS, -1, axis=0), strict=True):
        edge = inside[covered[tuple((inside + (end - start)[::-1] * (1, -1)).T)] == 0]
        heights = np.tile([bottom, bottom, top, top], (len(edge), 1))
        quads.append(np.dstack([edge[:, None] + np.array([start, end, end, start]), heights]))
    corners = np.concatenate(quads).reshape(-1, 3)
    corners[:, :2] = (corners[:, :2] - pad) * cell_m + low
    faces = np.arange(0, len(corners), 4)[:, None, None] + np.array([(0, 1, 2), (0, 2, 3)])
    return Geometry(corners @ axes, cell_m, faces=faces.reshape(-1, 3).astype(np.int32))


def _squared(covered: Array) -> Array:
    """The union of a few blocks that hold a footprint, so that its edges are long and straight."""
    squared = np.zeros_like(covered)
    cuts = [np.flatnonzero(covered.any(axis=axis)) for axis in (1, 0)]
    if not len(cuts[0]):
        return squared
    rows, columns = (np.linspace(c[0] - 1, c[-1] + 2, 7).round().astype(int) for c in cuts)
    for top, bottom in pairwise(rows):
        for left, right in pairwise(columns):
            block = slice(top, bottom), slice(left, right)
            squared[block] = covered[block].sum() > 0.25 * covered[block].size
    return squared
