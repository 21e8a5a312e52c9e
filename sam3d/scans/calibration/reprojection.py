"""Projecting pixels of one frame into another, to see how well their depths agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sam3d.common.arrays import Array, Points
from sam3d.common.parallel import parallel_map
from sam3d.scans.calibration.frame_pairs import Pair, frames_of
from sam3d.scans.model import Frame, Intrinsics

AGREEING = 0.03
"""Two depths agree if they differ by less than this share."""
FEW_PAIRS = 3
"""Fewer pairs than this can favour a wrong reading by chance."""

_LEAST_OVERLAP = 0.05
_WIDTH = 192
_PIXELS = 200


@dataclass(frozen=True)
class CameraChange:
    """A change of intrinsics: factors on the focal lengths, and a shift of the principal point.

    The shift is in shares of the image's sides.
    """

    zoom_x: float = 1
    zoom_y: float = 1
    shift_x: float = 0
    shift_y: float = 0

    @staticmethod
    def of(values: Array) -> "CameraChange":
        """From the numbers that are fitted: log zoom, the two shifts, and log aspect."""
        zoom, shift_x, shift_y, aspect = values.tolist()
        return CameraChange(math.exp(zoom + aspect), math.exp(zoom - aspect), shift_x, shift_y)

    @property
    def size(self) -> float:
        """The furthest that it moves a pixel, as a share of the image's side."""
        zooms, shifts = np.log([self.zoom_x, self.zoom_y]), (self.shift_x, self.shift_y)
        return float(np.max(np.abs(zooms) / 2 + np.abs(shifts)))

    def applied(self, k: Intrinsics) -> Intrinsics:
        cx, cy = k.cx + self.shift_x * k.width, k.cy + self.shift_y * k.height
        return replace(k, fx=k.fx * self.zoom_x, fy=k.fy * self.zoom_y, cx=cx, cy=cy)


@dataclass(frozen=True, eq=False)
class DepthReading:
    """One way to read a sample's files: poses, a change of intrinsics, and the kind of depth."""

    camera_to_world: Array
    """F×4×4. Where the files' fy is negative, the camera's y axis is mirrored."""
    position_factor: float = 1
    camera: CameraChange = CameraChange()
    ray_power: int = 0
    """Depth along the axis is the frames' depth over the ray's length to this power."""


@dataclass(frozen=True)
class DepthFit:
    """How well sampled pixels agree with the depth of the frames that they are projected into."""

    overlap: float
    """The share that lands on valid depth."""
    agreement: float
    """Of those that land, the share whose depths agree."""
    consistency: float
    """The same, without those behind the other frame's surface, which may just be hidden."""
    error: float
    """The mean relative difference of those not behind, each counted as at most AGREEING."""
    score: float
    """High where much is seen twice and agrees closely."""

    @staticmethod
    def of(differences: Array) -> "DepthFit":
        landed = differences[~np.isnan(differences)]
        unhidden = np.abs(landed[landed < AGREEING])
        agreed = int((unhidden < AGREEING).sum())
        closeness = float((1 - unhidden / AGREEING).clip(0).sum())
        return DepthFit(
            overlap=len(landed) / max(differences.size, 1),
            agreement=agreed / max(len(landed), 1),
            consistency=agreed / max(len(unhidden), 1),
            error=AGREEING * (1 - closeness / max(len(unhidden), 1)),
            score=closeness / max(differences.size, 1),
        )


class DepthSample:
    """Small copies of some frames' depth, and random pixels to project between pairs of them.

    Row i of the pixels goes from `frames[sources[i]]` to `frames[targets[i]]`; each pair is
    projected both ways.
    """

    def __init__(self, pairs: Sequence[Pair], pixels: int | None = _PIXELS) -> None:
        """With `pixels` None, every pixel is taken."""
        self.frames = frames_of(pairs)
        ends = np.array([[self.frames.index(frame) for frame in pair] for pair in pairs])
        self.sources, self.targets = ends.ravel(), ends[:, ::-1].ravel()
        self.size = small_size(self.frames[0].depth_intrinsics)
        self.depth_m = np.stack(parallel_map(lambda f: small_depth(f, self.size), self.frames))
        """F×H×W, NaN where invalid."""
        self.cameras = stacked(
            [frame.depth_intrinsics.resized(*self.size) for frame in self.frames]
        )
        self.as_read = DepthReading(np.array([frame.camera_to_world for frame in self.frames]))
        rng = np.random.default_rng(0)
        valid = [np.flatnonzero(~np.isnan(depth)) for depth in self.depth_m]
        chosen = [
            rng.choice(valid[i] if len(valid[i]) else [0], pixels)
            if pixels
            else np.arange(self.depth_m[i].size)
            for i in self.sources
        ]
        self.rows, self.columns = np.divmod(np.array(chosen), self.size[0])
        self._depths = self.depth_m[self.sources[:, None], self.rows, self.columns]

    @property
    def typical_depth_m(self) -> float:
        valid = self._depths[~np.isnan(self._depths)]
        return float(np.median(valid)) if len(valid) else 1.0

    @property
    def has_evidence(self) -> bool:
        """Whether enough pairs overlap, as they are read, to judge the scan by."""
        overlaps = np.isfinite(self.project(self.as_read)[0]).mean(axis=1)
        return bool((overlaps > _LEAST_OVERLAP).sum() >= 2 * FEW_PAIRS)

    def pair(self, row: int) -> Pair:
        return self.frames[self.sources[row]], self.frames[self.targets[row]]

    def points(self) -> Array:
        """Pairs × pixels × 3: the pixels in the world."""
        x, y = taken(self.cameras, self.sources).unproject(self.columns, self.rows)
        seen = np.stack([x, y, np.ones_like(x)], axis=-1) * self._depths[..., None]
        poses = self.as_read.camera_to_world[self.sources]
        points: Array = seen @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        return points

    def near_points(self) -> Points:
        """The pixels in the world, without each frame's farthest and noisiest quarter."""
        is_near = self._depths <= np.quantile(self._depths, 0.75, axis=1, keepdims=True)
        points: Points = self.points()[is_near]
        return points

    def fit(self, geometry: DepthReading, pixels: int | None = None) -> DepthFit:
        return DepthFit.of(self.project(geometry, pixels)[0])

    def project(
        self, geometry: DepthReading, pixels: int | None = None
    ) -> tuple[Array, Array, Array]:
        """Each pixel's depth less its target's, as a share, and its column and row there.

        All three are pairs × pixels. The difference is NaN where the target has no depth.
        """
        poses = geometry.camera_to_world
        moves = np.linalg.solve(poses[self.targets], poses[self.sources]).astype(np.float32)
        cameras = geometry.camera.applied(self.cameras)
        columns, rows = (part[:, :pixels].astype(np.float32) for part in (self.columns, self.rows))
        x, y = taken(cameras, self.sources).unproject(columns, rows)
        z = _along_axis(self._depths[:, :pixels], x, y, geometry.ray_power)
        moved = moves[:, :3, :3] @ np.stack([x * z, y * z, z], axis=1)
        moved += moves[:, :3, 3:] * np.float32(geometry.position_factor)
        z = np.where(moved[:, 2] > 1e-9, moved[:, 2], np.nan)
        x, y = moved[:, 0] / z, moved[:, 1] / z
        columns, rows = taken(cameras, self.targets).project(x, y)
        seen = sample_images(self.depth_m, self.targets, columns, rows)
        return z / _along_axis(seen, x, y, geometry.ray_power) - 1, columns, rows


def small_size(camera: Intrinsics, longest: int = _WIDTH) -> tuple[int, int]:
    """Width and height, with the longer side at most `longest`."""
    factor = min(1, longest / max(camera.width, camera.height))
    return max(round(camera.width * factor), 2), max(round(camera.height * factor), 2)


def small_depth(frame: Frame, size: tuple[int, int]) -> Array:
    """HW float32 metres, each the mean of the valid depth that it covers; NaN if there is none."""
    depth = frame.read_depth()
    values = depth.values.astype(np.float32)
    total, share = (
        cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        for image in (values, (values > 0).astype(np.float32))
    )
    mean: Array = total / np.where(share > 1e-6, share, np.nan) / np.float32(depth.units_per_metre)
    return mean


def stacked(cameras: Sequence[Intrinsics]) -> Intrinsics:
    """Cameras of one image size as one, whose fx, fy, cx and cy are columns with a row each."""
    values = np.array([k.pinhole for k in cameras], np.float32)
    fx, fy, cx, cy = values.T[..., None]
    return replace(cameras[0], fx=fx, fy=fy, cx=cx, cy=cy)


def taken(cameras: Intrinsics, rows: Array) -> Intrinsics:
    """Some rows of `stacked` cameras."""
    return replace(cameras, **{n: getattr(cameras, n)[rows] for n in ("fx", "fy", "cx", "cy")})


def sample_images(images: Array, which: Array, columns: Array, rows: Array) -> Array:
    """Bilinear values of F×H×W `images`, with row i from image `which[i]`; NaN outside."""
    height, width = images.shape[1:]
    inside = (columns >= 0) & (columns < width - 1) & (rows >= 0) & (rows < height - 1)
    columns, rows = np.where(inside, columns, 0), np.where(inside, rows, 0)
    left, top = np.floor(columns), np.floor(rows)
    across, down = columns - left, rows - top
    at = (which[:, None] * height + top.astype(np.intp)) * width + left.astype(np.intp)
    a, b, c, d = (images.take(at + step) for step in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return np.where(inside, upper + (lower - upper) * down, np.nan)


def _along_axis(depth: Array, x: Array, y: Array, ray_power: int) -> Array:
    return depth * (1 + x * x + y * y) ** (-ray_power / 2) if ray_power else depth
