"""Intrinsics as written, and fitting them to the images as they now are."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sam3d.errors import Sam3dError
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import Size
from sam3d.scans.lens import Lens
from sam3d.scans.model import Intrinsics

# Distances of a principal point from an image's centre, as shares of the image's side.
_CENTRED = 0.05
_SHIFTED = 0.02
_FITTING = 0.04
_IMPLAUSIBLE = 0.25

_SENSOR_SIZES = (
    *((256, 192), (320, 240), (512, 424), (640, 360), (640, 480), (640, 576), (848, 480)),
    *((1024, 768), (1200, 680), (1280, 720), (1280, 960), (1280, 1024), (1296, 968)),
    *((1920, 1080), (1920, 1440), (2048, 1536), (3840, 2160)),
)
_RESIZINGS = (2, 3, 4, 8, 1.5, 0.5, 0.25)
_ASPECTS = (1, 4 / 3, 3 / 2, 16 / 9, 3 / 4, 2 / 3, 9 / 16)
_FORM = "a 3×3 or 4×4 camera matrix, or fx fy cx cy, in pixels"


@dataclass(frozen=True)
class Calibration:
    """Intrinsics and lens distortion as a file or the user gave them, before fitting to an image.

    `size` is the image size that they are for, which few files state. `typed` ones came from the
    user.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    size: Size | None = None
    typed: bool = False
    lens: Lens | None = None
    signs: tuple[int, int] = (1, 1)
    """The signs that fx and fy were written with. -1 means that the poses mirror that axis."""

    @classmethod
    def signed(
        cls, fx: float, fy: float, cx: float, cy: float, size: Size | None = None
    ) -> "Calibration":
        """From focal lengths that may be negative."""
        signs = -1 if fx < 0 else 1, -1 if fy < 0 else 1
        return cls(abs(fx), abs(fy), cx, cy, size, signs=signs)

    def __str__(self) -> str:
        return f"{self.fx:g}, {self.fy:g}, {self.cx:g}, {self.cy:g}"

    def at(self, size: Size) -> Intrinsics:
        """For the same view resized to `size`."""
        written = Intrinsics(self.fx, self.fy, self.cx, self.cy, *(self.size or size))
        return written if self.size in (None, size) else written.resized(*size)

    def with_image_size(self, own: Sequence[Size], other: Sequence[Size] = ()) -> "Calibration":
        """With the image size that these values were made for, judged by the principal point.

        `own` are the sizes of the images that they describe, and `other` the scan's other sizes.
        """
        if self.size is not None:
            return self
        likeliest = min(own, key=self._off_centre)
        offsets = self._offsets(likeliest)
        # In a tiny image a pixel is a large share, and no resizing puts the point on an edge.
        near = max(map(abs, np.multiply(offsets, likeliest))) <= 1 or 0 in (self.cx, self.cy)
        if near or max(map(abs, offsets)) <= (0.5 if self.typed else _CENTRED):
            return replace(self, size=likeliest)
        resized = [(round(w * k), round(h * k)) for w, h in own for k in _RESIZINGS]
        for candidates in (other, [*resized, *_SENSOR_SIZES]):
            fitting = [size for size in candidates if self._off_centre(size) <= _FITTING]
            if fitting:
                return replace(self, size=min(fitting, key=lambda s: math.hypot(*self._offsets(s))))
        both_moved = min(offsets) > _SHIFTED or max(offsets) < -_SHIFTED
        if both_moved or self._off_centre(likeliest) > _IMPLAUSIBLE:
            width = max(1, round(2 * self.cx + 1))
            shapes = [
                (width, round(width / aspect))
                for aspect in (likeliest[0] / likeliest[1], *_ASPECTS)
            ]
            return replace(self, size=min(shapes, key=self._off_centre))
        return replace(self, size=likeliest)

    def _offsets(self, size: Size) -> tuple[float, float]:
        return (self.cx + 0.5) / max(size[0], 1) - 0.5, (self.cy + 0.5) / max(size[1], 1) - 0.5

    def _off_centre(self, size: Size) -> float:
        return max(map(abs, self._offsets(size)))


StoredCalibration = Calibration | Path | Callable[[], Calibration] | Unusable
"""A camera, its file, a function that reads it, or why there is none."""


def camera_from_numbers(
    numbers: Sequence[float], source: object, size: Size | None = None
) -> Calibration:
    shape = {9: (3, 3), 12: (3, 4), 16: (4, 4)}.get(len(numbers))
    if shape:
        matrix = np.reshape(numbers, shape)[:3, :3]
        if matrix[2, :2].any():
            matrix = matrix.T
        if not np.allclose([matrix[1, 0], *matrix[2]], [0, 0, 0, 1], atol=1e-3):
            raise Sam3dError(f"{source} does not hold intrinsics. It should be {_FORM}.")
        numbers = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    if len(numbers) != 4:
        raise Sam3dError(f"{source} has {len(numbers)} numbers. It should be {_FORM}.")
    fx, fy, cx, cy = numbers
    if not (all(2 < abs(f) < 1e6 for f in (fx, fy)) and all(0 <= c < 1e6 for c in (cx, cy))):
        raise Sam3dError(
            f"{source} gives fx, fy, cx, cy as {fx:g}, {fy:g}, {cx:g}, {cy:g}. They should be "
            "in pixels. Fix it, or give --intrinsics FX,FY,CX,CY."
        )
    if size is not None and not all(0 < side < 1e6 for side in size):
        raise Sam3dError(f"{source} gives an image size of {size[0]}×{size[1]}. Fix it.")
    return Calibration.signed(fx, fy, cx, cy, size)


def typed_camera(text: str) -> Calibration:
    """From a checked option: FX,FY,CX,CY and perhaps W,H."""
    fx, fy, cx, cy, *size = map(float, text.split(","))
    camera = Calibration.signed(fx, fy, cx, cy, (int(size[0]), int(size[1])) if size else None)
    return replace(camera, typed=True)
