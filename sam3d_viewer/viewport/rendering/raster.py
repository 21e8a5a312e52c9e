"""The per-pixel buffers of one pass, and the small kernels that fill them."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera


class Raster(NamedTuple):
    """A G-buffer: what each pixel sees. It has no colours, so recolouring a picture reuses it."""

    ids: Indices
    """H×W: a point or face, numbered through the layers in turn; -1 for none."""
    depth: Array
    """H×W float32 metres; infinite for none."""
    light: Array
    """H×W uint8; 255 leaves a colour as it is."""
    weights: Array
    """H×W×2 uint8: the barycentric weights of a face's second and third corner, out of 255."""


def empty_raster(view: PixelCamera) -> Raster:
    shape = (view.height, view.width)
    return Raster(
        np.full(shape, -1, np.int32),
        np.full(shape, np.inf, np.float32),
        np.empty(shape, np.uint8),
        np.empty((*shape, 2), np.uint8),
    )


@kernel
def rotate(m: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector, rotated by the 3×4 transform `m`."""
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z,
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z,
    )


@kernel
def transform(m: Array, points: Array, i: int) -> tuple[float, float, float]:
    """Row `i` of N×3 `points`, moved by the 3×4 transform `m`."""
    x, y, z = rotate(m, points[i, 0], points[i, 1], points[i, 2])
    return x + m[0, 3], y + m[1, 3], z + m[2, 3]


@kernel
def light_on(nx: float, ny: float, nz: float, sky: Array) -> int:
    """Brightness, 0 to 255, for a unit normal in the camera's frame.

    One light is just above and left of the camera, and another lies in the direction `sky`.
    """
    lamp = max(-0.2, -0.28 * nx - 0.12 * ny - 0.95 * nz)
    open_sky = nx * sky[0] + ny * sky[1] + nz * sky[2]
    return int(255 * min(1.0, 0.69 + 0.27 * lamp + 0.1 * open_sky))
