"""Lens distortion, in OpenCV's two models."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sam3d.common.arrays import Array

Pinhole = tuple[float, float, float, float]
"""fx, fy, cx, cy, in pixels."""


@dataclass(frozen=True)
class Lens:
    """A lens's distortion. It acts on rays (x and y at a depth of 1), so at any image size."""

    coefficients: tuple[float, ...]
    """k1 k2 p1 p2 [k3 [k4 k5 k6 [s1 s2 s3 s4 [tx ty]]]], or for a fisheye k1 k2 k3 k4."""
    fisheye: bool = False

    def undistort(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The true rays of pixels whose pinhole rays are `x` and `y`, broadcast together."""
        import cv2

        points = np.stack(np.broadcast_arrays(x, y), axis=-1).astype(np.float64)
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-6)
        if not self.fisheye:  # OpenCV 4 gives the form with criteria another name.
            undistort = getattr(cv2, "undistortPointsIter", undistort)
        rays = undistort(
            points.reshape(-1, 1, 2),
            np.eye(3),
            np.array(self.coefficients),
            R=np.eye(3),
            P=np.eye(3),
            criteria=stop,
        ).reshape(points.shape)
        return rays[..., 0], rays[..., 1]

    def undistorted_image(self, image: Array, camera: Pinhole) -> Array:
        """An HW image as the same camera would see it with no distortion; 0 where unseen.

        Each pixel takes the nearest stored value, so that no depth is made up across an edge.
        """
        import cv2

        height, width = image.shape
        columns, rows = self.stored_pixels(camera, (width, height), camera)
        return cv2.remap(image, columns, rows, cv2.INTER_NEAREST)

    def stored_pixels(
        self, ideal: Pinhole, size: tuple[int, int], stored: Pinhole
    ) -> tuple[Array, Array]:
        """For each pixel of an `ideal` camera's image of `size` (width, height), its column and
        row in the image of the `stored` camera behind this lens. Both are HW float32, and shared.
        """
        return _stored_pixels(self, ideal, size, stored)


@lru_cache(maxsize=4)
def _stored_pixels(
    lens: Lens, ideal: Pinhole, size: tuple[int, int], stored: Pinhole
) -> tuple[Array, Array]:
    import cv2

    def matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.float64)

    maps = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    columns, rows = maps(
        matrix(*stored), np.array(lens.coefficients), np.eye(3), matrix(*ideal), size, cv2.CV_32FC1
    )
    return columns, rows
