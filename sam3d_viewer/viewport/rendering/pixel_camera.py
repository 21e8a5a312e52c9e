"""The camera in the form that kernels take, and running a kernel over a picture's rows."""

from collections.abc import Callable
from typing import NamedTuple

from sam3d.common.parallel import THREADS, kernel, parallel_map
from sam3d_viewer.viewport.camera import Camera


class PixelCamera(NamedTuple):
    """The intrinsics of a picture, or of a tile of one. Pixel (0, 0) is centred on (0.5, 0.5)."""

    width: int
    height: int
    focal: float
    cx: float
    cy: float
    orthographic: bool
    near_m: float
    picture_height: int
    """The whole picture's height, also for a tile. Line widths and shadows scale with it."""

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


def over_row_bands(height: int, loop: Callable[..., None], *arguments: object) -> None:
    """Run `loop(first_row, end_row, *arguments)` over all rows, on every core."""
    count = max(1, min(2 * THREADS, height // 32))
    parallel_map(
        lambda band: loop(height * band // count, height * (band + 1) // count, *arguments),
        range(count),
    )
