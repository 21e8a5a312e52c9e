"""A camera as the pixel loops see it."""

from collections.abc import Callable
from typing import NamedTuple

from sam3d.common.parallel import THREADS, kernel, parallel_map
from sam3d_viewer.viewport.camera import Camera


class PixelCamera(NamedTuple):
    """A window of pixels on a picture. Pixel (0, 0) has its centre at (0.5, 0.5)."""

    width: int
    height: int
    focal: float
    cx: float
    cy: float
    orthographic: bool
    near_m: float
    picture_height: int
    """Of the whole picture. Line widths and shadows scale with it."""

    def shifted(self, dx: float, dy: float) -> "PixelCamera":
        return self._replace(cx=self.cx - dx, cy=self.cy - dy)


def whole_view(camera: Camera, width: int, height: int) -> PixelCamera:
    flat = bool(camera.orthographic)
    near_m = -1e30 if flat else 0.01 * camera.distance_m
    return PixelCamera(
        width, height, camera.focal(height), width / 2, height / 2, flat, near_m, height
    )


def line_width(view: PixelCamera) -> int:
    return max(1, round(view.picture_height / 800))


@kernel
def pixel_size_m(view: PixelCamera, depth_m: float) -> float:
    return (1.0 if view.orthographic else depth_m) / view.focal


def in_bands(height: int, loop: Callable[..., None], *arguments: object) -> None:
    """Run `loop(first_row, end_row, *arguments)` over all rows, on every core."""
    count = max(1, min(2 * THREADS, height // 32))
    parallel_map(
        lambda band: loop(height * band // count, height * (band + 1) // count, *arguments),
        range(count),
    )
