"""What every layout is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sam3d.common.arrays import Array, Colors, Indices, Points
from sam3d.scans.lens import Lens
from sam3d.scans.options import PoseConvention, ScanOptions

RENDERED = "rendered"
"""The layout of a bare mesh or cloud, whose frames are views of it."""


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera for an image of `width` × `height`; pixel centres are whole numbers."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @property
    def pinhole(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    def resized(self, width: int, height: int) -> "Intrinsics":
        """For the same view at another image size."""
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Intrinsics(self.fx * x, self.fy * y, cx, cy, width, height)

    def unproject(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """x and y of the rays through these pixels, at a depth of 1."""
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def project(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The columns and rows at which rays of this x and y, at a depth of 1, meet the image."""
        return x * self.fx + self.cx, y * self.fy + self.cy


@dataclass(frozen=True, eq=False)
class Depth:
    """A depth image as stored: HW uint16 or float32, with 0 wherever it is invalid. Read-only."""

    values: Array
    units_per_metre: float

    @property
    def metres(self) -> NDArray[np.float64]:
        return self.values.astype(np.float64) / self.units_per_metre


@dataclass(frozen=True, eq=False)
class Frame:
    """One posed RGB-D image. The pose is 4×4 float64 with OpenCV axes. Frames can be pickled."""

    name: str
    camera_to_world: NDArray[np.float64]
    depth_intrinsics: Intrinsics
    color_intrinsics: Intrinsics
    read_depth: Callable[[], Depth]
    read_color: Callable[[], Colors]
    fingerprint: str = ""
    """Changes when the images' files or the depth scale do. Empty if there are no files."""
    color_lens: Lens | None = None
    """The distortion of the colour image and of its masks. Depth is undistorted as it is read."""
    largest_mask_share: float | None = None
    """For a rendered view: a model's mask over more of the drawn surface is its silhouette."""

    def color_rays(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """x and y, at a depth of 1, of the rays through these pixels of the colour image."""
        x, y = self.color_intrinsics.unproject(columns, rows)
        return self.color_lens.undistort(x, y) if self.color_lens else (x, y)

    def color_pixels_at(
        self, rows: Array, columns: Array, height: int, width: int
    ) -> tuple[Indices, Indices]:
        """The rows and columns that these depth pixels have in a picture of the colour view.

        The picture is `height` × `width`, whatever the colour image's size. -1 is outside it.
        """
        d, c = self.depth_intrinsics, self.color_intrinsics
        if self.color_lens:
            maps = self.color_lens.stored_pixels(d.pinhole, (d.width, d.height), c.pinhole)
            xs, ys = (values[rows, columns] for values in maps)
        else:
            xs, ys = c.project(*d.unproject(columns, rows))

        def places(pixels: Array, full: int, size: int) -> Indices:
            place = np.floor((pixels + 0.5) * size / full + 1e-6)
            return np.where((place >= 0) & (place < size), place, -1).astype(np.int32)

        return places(ys, c.height, height), places(xs, c.width, width)

    def on_depth_grid(self, image: Array, outside: int) -> Array:
        """`image`, a picture of the colour view at any size, sampled at each depth pixel."""
        d = self.depth_intrinsics
        is_registered = not self.color_lens and self.color_intrinsics == d
        if is_registered and image.shape[:2] == (d.height, d.width):
            return image
        all_rows, all_columns = np.ogrid[: d.height, : d.width]
        rows, columns = self.color_pixels_at(all_rows, all_columns, *image.shape[:2])
        if self.color_lens:
            sampled: Array = image[rows, columns]
        else:  # Rows and columns are independent, which is several times faster.
            sampled = image.take(rows[:, 0], axis=0).take(columns[0], axis=1)
        sampled[(rows < 0) | (columns < 0)] = outside
        return sampled


@dataclass(frozen=True)
class Skipped:
    """A frame that cannot be used, and why."""

    frame: str
    reason: str


@dataclass(frozen=True, eq=False)
class Scan:
    """The usable frames, in order, and the files that came with them. Scans can be pickled."""

    path: Path
    layout: str
    options: ScanOptions
    frames: tuple[Frame, ...]
    total_frames: int
    """Frames in the files, before any were chosen, thinned or skipped."""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences for the user on what was assumed, rescaled or thinned."""
    mesh: Path | None = None
    segments: Path | None = None
    truth: Path | None = None
    pose_convention: PoseConvention = "camera-to-world"
    """How the files' poses were read. The frames' own are always camera-to-world."""
    thinned: bool = False
    unscaled_intrinsics: Intrinsics | None = None
    """The depth intrinsics as written, if they were rescaled on a guess at their image size."""
    up: tuple[float, ...] | None = None
    """The world's up, as a unit vector, where it is known without the cameras."""
    before_budget: tuple[Frame, ...] = ()
    """The frames from which a frame budget chose `frames`; empty if there is no budget."""

    @property
    def scene_frames(self) -> tuple[Frame, ...]:
        """The frames that shape the scene, such as its fused mesh, whatever the frame budget."""
        return self.before_budget or self.frames

    @property
    def is_rendered(self) -> bool:
        return self.layout == RENDERED


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh, or with no faces a point cloud, in its file's own vertex order."""

    points: Points
    faces: Indices
    """M×3; M is 0 for a point cloud."""
    colors: Colors | None = None
