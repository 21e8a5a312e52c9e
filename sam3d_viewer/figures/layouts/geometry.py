"""Rectangles and outlines on paper. An outline is N×2 points."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sam3d.common.arrays import Array

_STEPS = np.linspace(0, 1, 25)[:, None]


class Rect(NamedTuple):
    """A rectangle in points."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def about(cls, x: float, y: float, width: float, height: float) -> "Rect":
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def x(self) -> float:
        """Of the middle, as is `y`."""
        return self.left + self.width / 2

    @property
    def y(self) -> float:
        return self.top + self.height / 2

    def fitted(self, aspect: float) -> "Rect":
        """The largest centred rectangle of that shape within this one."""
        height = min(self.height, self.width / aspect)
        return Rect.about(self.x, self.y, height * aspect, height)

    def grown(self, by: float) -> "Rect":
        return Rect.about(self.x, self.y, self.width + 2 * by, self.height + 2 * by)

    def at(self, shares: ArrayLike) -> Array:
        """The …×2 points at these shares of the width and height."""
        return np.asarray(np.asarray(shares) * self[2:] + self[:2])

    def holds(self, points: Array) -> bool:
        return bool(((points >= self[:2]) & (points <= (self.right, self.bottom))).all())

    def outline(self, radius: float = 0) -> Array:
        """With round corners of `radius`."""
        radius = min(radius, self.width / 2, self.height / 2)
        centres = self.grown(-radius).at([(1, 1), (0, 1), (0, 0), (1, 0)])
        angles = (np.arange(4)[:, None] + np.linspace(0, 1, 9 if radius else 1)) * np.pi / 2
        arcs = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * radius
        return np.asarray(centres[:, None] + arcs).reshape(-1, 2)


def circle(middle: ArrayLike, radius: float) -> Array:
    return np.add(Rect.about(0, 0, 2 * radius, 2 * radius).outline(radius), middle)


def bezier(*controls: ArrayLike) -> Array:
    """The Bézier curve of these control points."""
    points = [np.asarray(control, float) for control in controls]
    while len(points) > 1:
        points = [a + _STEPS * (b - a) for a, b in pairwise(points)]
    return points[0]


def s_curve(start: tuple[float, float], end: tuple[float, float]) -> Array:
    """A curve that leaves `start` and reaches `end` horizontally."""
    middle = (start[0] + end[0]) / 2
    return bezier(start, (middle, start[1]), (middle, end[1]), end)
