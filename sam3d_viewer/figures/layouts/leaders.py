"""Placing labels near their objects, so that no two labels or leader lines meet."""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d_viewer.figures.layouts.geometry import Rect

_ANGLES = np.radians(np.arange(0, 360, 15))
_LENGTHS = np.geomspace(0.9, 16, 16)
"""Of a leader, in heights of its label."""
_HIDING_COST = 26
_CROSSING_COST = 1.2
_SLANT_COST = 1.2
"""Each as many label heights of leader line: hiding objects, running over them, not pointing up."""
_ALONG = np.linspace(0, 1, 32)[:, None, None]
_ORDERS = 12


def place_labels(
    anchors: Array,
    sizes: Array,
    area: Rect,
    panel: Rect,
    clutter: Array,
    obstacles: Sequence[Rect] = (),
) -> list[tuple[Rect, Array] | None]:
    """For N×2 `anchors` and label `sizes`: each label within `area`, and its leader's end.

    `clutter`, H×W over `panel`, is what it costs to hide each place. A label with no room is None.
    Each takes its cheapest free place in turn. Those left out go first in the next of a few tries.
    """
    sums = cv2.integral(clutter.astype(np.float32))
    options = []
    for number, (anchor, size) in enumerate(zip(anchors, sizes, strict=True)):
        boxes, ends, costs = _candidates(anchor, size, panel, sums)
        is_free = (boxes[:, :2] >= area[:2]).all(axis=1)
        is_free &= (boxes[:, 2:] <= (area.right, area.bottom)).all(axis=1)
        dots = [
            Rect.about(x, y, size[1] / 3, size[1] / 3) for x, y in np.delete(anchors, number, 0)
        ]
        for rect in (*obstacles, *dots):
            box = np.array([*rect[:2], rect.right, rect.bottom])
            is_free &= ~_overlap(boxes, box, 0)
            if not rect.holds(anchor):
                is_free &= ~_through(anchor, ends, box)
        options.append((boxes[is_free], ends[is_free], costs[is_free]))
    random, order, tried = np.random.default_rng(0), np.arange(len(anchors)), []
    for _ in range(_ORDERS):
        tried.append(rows := _in_turn(order, anchors, options))
        is_placed = np.isin(order, list(rows))
        order = (
            random.permutation(order)
            if is_placed.all()
            else order[np.argsort(is_placed, stable=True)]
        )
    chosen = min(
        tried, key=lambda rows: (-len(rows), sum(options[n][2][row] for n, row in rows.items()))
    )
    placed: list[tuple[Rect, Array] | None] = [None] * len(anchors)
    for number, row in chosen.items():
        boxes, ends, _ = options[number]
        placed[number] = Rect(*boxes[row, :2], *sizes[number]), ends[row]
    return placed


def _candidates(anchor: Array, size: Array, panel: Rect, sums: Array) -> tuple[Array, Array, Array]:
    """M×4 corners of labels round an anchor, M×2 ends of their leaders, and (M,) costs."""
    angles, lengths = (grid.ravel() for grid in np.meshgrid(_ANGLES, _LENGTHS))
    ways = np.column_stack([np.sin(angles), -np.cos(angles)])
    ends = anchor + ways * lengths[:, None] * size[1]
    # A steep leader meets the middle of a label's edge, and a flat one meets its end.
    is_steep = np.abs(ways[:, 1:]) > 0.6
    middles = ends + np.sign(ways) * size / 2 * np.where(is_steep, (0, 1), (1, 0))
    boxes = np.hstack([middles - size / 2, middles + size / 2])
    spots = anchor + _ALONG * (ends - anchor)
    crossed = _mean_in(np.concatenate([spots - 1, spots + 1], axis=-1), panel, sums).mean(axis=0)
    costs = lengths * (1 + _CROSSING_COST * crossed) + _HIDING_COST * _mean_in(boxes, panel, sums)
    return boxes, ends, costs + _SLANT_COST * (np.abs(np.sin(2 * angles)) + (ways[:, 1] > -0.99))


def _mean_in(boxes: Array, panel: Rect, sums: Array) -> Array:
    """The mean clutter in …×4 boxes, from its summed-area table. Outside the panel it is 0."""
    shape = np.tile(np.subtract(sums.shape[::-1], 1), 2)
    pixels = (boxes - np.tile(panel[:2], 2)) / np.tile(panel[2:], 2) * shape
    pixels = np.floor(pixels).astype(int) + np.array([0, 0, 1, 1])
    left, top, right, bottom = np.moveaxis(pixels.clip(0, shape), -1, 0)
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.asarray(total / (pixels[..., 2:] - pixels[..., :2]).prod(axis=-1))


def _in_turn(
    order: Array, anchors: Array, options: Sequence[tuple[Array, Array, Array]]
) -> dict[int, int]:
    """The row of its options that each label takes."""
    chosen: dict[int, int] = {}
    for number in order.tolist():
        (boxes, ends, costs), anchor = options[number], anchors[number]
        is_free = np.ones(len(costs), bool)
        for other, row in chosen.items():
            box, end = options[other][0][row], options[other][1][row]
            gap = 0.25 * (box[3] - box[1])
            is_free &= ~_overlap(boxes, box, gap) & ~_cross(anchor, ends, anchors[other], end)
            is_free &= ~_through(anchor, ends, box, gap) & ~_through(
                anchors[other], end, boxes, gap
            )
        if is_free.any():
            chosen[number] = int(np.where(is_free, costs, np.inf).argmin())
    return chosen


def _overlap(boxes: Array, box: Array, gap: float) -> Array:
    return np.asarray(((boxes[:, :2] < box[2:] + gap) & (boxes[:, 2:] > box[:2] - gap)).all(axis=1))


def _through(start: Array, ends: Array, boxes: Array, gap: float = 0) -> Array:
    """Whether segments from `start` meet boxes, by the slab test. One of the two may be many."""
    way = np.where(ends == start, 1e-9, ends - start)
    first, last = (boxes[..., :2] - gap - start) / way, (boxes[..., 2:] + gap - start) / way
    enter, leave = np.minimum(first, last).max(axis=-1), np.maximum(first, last).min(axis=-1)
    return np.asarray(np.maximum(enter, 0) <= np.minimum(leave, 1))


def _cross(start: Array, ends: Array, a: Array, b: Array) -> Array:
    """Whether the segments from `start` to M×2 `ends` cross that from `a` to `b`."""

    def side(origin: Array, towards: Array, point: Array) -> Array:
        u, v = towards - origin, point - origin
        return np.asarray(u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0])

    apart = side(start, ends, a) * side(start, ends, b) < 0
    return np.asarray(apart & (side(a, b, start) * side(a, b, ends) < 0))
