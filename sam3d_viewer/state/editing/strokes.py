"""A stroke of the brush or the lasso, and the vertices that a picture shows under it."""

from dataclasses import dataclass

import cv2
import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.surface.scene import Scene

_DEPTH_SPACINGS = 2


@dataclass(frozen=True, eq=False)
class Stroke:
    """A drag over a picture, in shares of its width and height."""

    path: Array
    """N×2: x and y."""
    radius: float | None
    """The brush's, as a share of the height. None for a lasso."""
    removes: bool

    def covers(self, height: int, width: int) -> Flags:
        """(H, W) the pixels under it."""
        image = np.zeros((height, width), np.uint8)
        path = np.floor(self.path * (width, height)).astype(np.int32)
        if self.radius is None:
            cv2.fillPoly(image, [path], (1,))
        else:
            thickness = max(round(2 * self.radius * height), 1)
            cv2.polylines(image, [np.concatenate([path[:1], path])], False, (1,), thickness)
        return image.view(bool)


@dataclass(frozen=True, eq=False)
class Projection:
    """Where the V vertices of a scene fall in a picture, and which of them it shows."""

    shape: tuple[int, int]
    """The picture's height and width."""
    rows: Array
    columns: Array
    is_within: Flags
    """In the picture, if only behind something."""
    is_seen: Flags

    def under(self, stroke: Stroke) -> Flags:
        """(V,) the vertices within the stroke's outline, at any depth."""
        flags: Flags = self.is_within & stroke.covers(*self.shape)[self.rows, self.columns]
        return flags


def project(
    scene: Scene, x: Array, y: Array, z_m: Array, depth_m: Array, slack_m: float = 0
) -> Projection:
    """Test vertices at pixel coordinates `x` and `y` against an (H, W) depth image.

    Pixel (0, 0) spans 0 to 1, and a pixel without a depth is 0 or infinite. A vertex is seen if it
    lies among the depths of the 3×3 pixels round it, which allows for slopes and outlines.
    """
    height, width = depth_m.shape
    is_within = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    rows, columns = (np.where(is_within, along, 0).astype(np.intp) for along in (y, x))
    has_depth, window = np.isfinite(depth_m) & (depth_m != 0), np.ones((3, 3), np.uint8)
    nearest = cv2.erode(np.where(has_depth, depth_m, np.inf).astype(np.float32), window)
    farthest = cv2.dilate(np.where(has_depth, depth_m, -np.inf).astype(np.float32), window)
    slack_m += _DEPTH_SPACINGS * scene.spacing_m
    is_seen = (z_m >= nearest[rows, columns] - slack_m) & (z_m <= farthest[rows, columns] + slack_m)
    return Projection((height, width), rows, columns, is_within, is_within & is_seen)
