"""Whether colour fits depth: a surface point should look alike in every photo that shows it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, get_args

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.calibration.frame_pairs import Pair, Reopen
from sam3d.scans.calibration.reprojection import (
    AGREEING,
    FEW_PAIRS,
    CameraChange,
    DepthSample,
    sample_images,
    stacked,
    taken,
)
from sam3d.scans.check.fault import Fault, spell_camera, spell_turn
from sam3d.scans.check.least_squares import fit_robustly
from sam3d.scans.check.photos import Photos
from sam3d.scans.corrections import turned
from sam3d.scans.model import Scan
from sam3d.scans.options import Turn

_SOUND = 0.5
"""The least correlation that passes with no warning. Sound scans have 0.7 or more."""
_FIXED = 0.65
_BEYOND_DOUBT = 0.85
_MISREAD = 0.3
_CLEARLY_LOWER = 0.6
"""A reading's shortfall from a correlation of 1, over the present one's."""
_LEAST_CHANGE = 0.03
_PAIRS = 10
_PIXELS = 600
_LEAST_PIXELS = 40
_LEAST_CONTRAST = 2.0
"""Grey levels. A flatter part of a photo holds little but noise."""
_MARGIN = 0.03
"""Many cameras' photos have black edges, which agree however the photos are misread."""
_OFFSETS = tuple(sign * n for n in range(1, 9) for sign in (1, -1))
_LOG_ZOOMS = np.linspace(-0.7, 0.7, 17)
_WORTH_MORE_NUMBERS = 0.75
_UNCHANGED = CameraChange()
_WIDTHS = (1.0, 0.7, 0.5, 0.5, 0.3, 0.3)


class ColorSample:
    """Pixels that two frames' depths put on one surface point, with those frames' photos."""

    def __init__(self, pairs: Sequence[Pair], photos: Photos) -> None:
        self.photos = photos
        depth = self.depth = DepthSample(pairs, _PIXELS)
        differences, columns, rows = depth.project(depth.as_read)
        columns = np.where(np.abs(differences) < AGREEING, columns, np.nan)
        self._rays = (
            taken(depth.cameras, depth.sources).unproject(depth.columns, depth.rows),
            taken(depth.cameras, depth.targets).unproject(columns, rows),
        )
        self._greys = [_detail(grey) for grey in photos.undistorted_greys(depth.frames)]
        self.turn(None)

    def turn(self, turn: Turn | None) -> None:
        """Read the photos turned. A quarter turn is taken to give the depth camera's view."""
        self._images = np.stack([turned(grey, turn) for grey in self._greys])
        height, width = self._images.shape[1:]
        is_quarter = "clockwise" in (turn or "")
        cameras = [
            frame.depth_intrinsics if is_quarter else frame.color_intrinsics
            for frame in self.depth.frames
        ]
        self._cameras = stacked([camera.resized(width, height) for camera in cameras])

    def correlation(self, change: CameraChange = _UNCHANGED) -> float | None:
        """The median over the pairs. None if too few have both overlap and texture."""
        a, b = self._standardised(change)
        counts = np.isfinite(a).sum(axis=1)
        if (counts > 0).sum() < 2 * FEW_PAIRS:
            return None
        return float(np.median(np.nansum(a * b, axis=1)[counts > 0] / counts[counts > 0]))

    def residuals(self, values: Array) -> Array:
        a, b = self._standardised(CameraChange.of(values))
        difference: Array = a - b
        return difference

    def _standardised(self, change: CameraChange) -> Array:
        """2 × pairs × pixels: both photos' greys, each row of mean 0 and deviation 1, or NaN."""
        cameras, ends = change.applied(self._cameras), (self.depth.sources, self.depth.targets)
        greys = np.stack(
            [
                sample_images(self._images, end, *taken(cameras, end).project(*rays))
                for end, rays in zip(ends, self._rays, strict=True)
            ]
        )
        seen = np.isfinite(greys).all(axis=0)
        counts = seen.sum(axis=1, keepdims=True)
        greys = np.where(seen, greys, 0)
        greys = (greys - greys.sum(axis=2, keepdims=True) / counts.clip(1)) * seen
        spread = np.sqrt((greys**2).sum(axis=2, keepdims=True) / counts.clip(1))
        usable = seen & (counts >= _LEAST_PIXELS) & (spread.max(axis=0) >= _LEAST_CONTRAST)
        return np.where(usable, greys / spread.clip(1e-3), np.nan)


def color_pairs(sample: DepthSample) -> list[Pair]:
    """A few of the sample's pairs that overlap well, since photos are slow to decode."""
    agreeing = np.abs(sample.project(sample.as_read)[0]) < AGREEING
    overlaps = agreeing.reshape(len(agreeing) // 2, -1).mean(axis=1)
    good = np.flatnonzero(overlaps >= min(np.median(overlaps), 0.25))
    chosen = np.unique(good[np.linspace(0, len(good) - 1, _PAIRS).round().astype(int)])
    return [sample.pair(2 * index) for index in chosen]


def find_color_fault(scan: Scan, sample: ColorSample, reopen: Reopen) -> Fault | None:
    """Tries other colour intrinsics, turned photos, and the photos of neighbouring frames."""
    present = sample.correlation()
    if present is None:
        return None

    def fault(cause: str, fix: dict[str, Any], is_clear: bool = True) -> Fault:
        cause += (
            f" As read, two photos of one surface correlate at {present:.2f}, where sound scans "
            "reach 0.7."
        )
        steps = np.abs(np.diff(np.log(sample.depth.depth_m))) > AGREEING
        edges = steps.sum(axis=(1, 2))
        return Fault("color", cause, (sample.depth.frames[np.argmax(edges)],), fix, is_clear)

    found = [*_other_cameras(scan, sample), *_turns(scan, sample)]
    if max(present, *(item[0] for item in found), 0) < _BEYOND_DOUBT:
        found += _offsets(scan, sample.photos, reopen)
    if found := [item for item in found if _is_better(item[0], present)]:
        return fault(*max(found, key=lambda item: item[0])[1:])
    if present < _SOUND:
        cause = (
            "The colour images do not fit the depth, and no turn, offset or focal length explains "
            "it. They may belong to other frames or to another camera."
        )
        return fault(cause, {}, present < _MISREAD)
    return None


_Finding = tuple[float, str, dict[str, Any]]
"""A reading's correlation, the cause that it points to, and its options."""


def _is_better(correlation: float, present: float) -> bool:
    return correlation >= _FIXED and 1 - correlation < _CLEARLY_LOWER * (1 - present) - 0.03


def _other_cameras(scan: Scan, sample: ColorSample) -> Iterator[_Finding]:
    def correlation(values: Array) -> float:
        return sample.correlation(CameraChange.of(values)) or 0

    k = scan.frames[0].color_intrinsics
    off_centre = np.array([(k.cx + 0.5) / k.width, (k.cy + 0.5) / k.height]) - 0.5

    def cropped(axes: Array, log_zoom: Array) -> Array:
        """A crop or a border about the image's centre, along one axis or both."""
        x, y = logs = axes * log_zoom
        return np.array([(x + y) / 2, *(np.expm1(logs) * off_centre), (x - y) / 2])

    tried = itertools.product(np.array([[1, 1], [1, 0], [0, 1]]), _LOG_ZOOMS[:, None])
    axes, zoom = max(tried, key=lambda crop: correlation(cropped(*crop)))
    zoom = fit_robustly(lambda z: sample.residuals(cropped(axes, z)), zoom, [0], _WIDTHS * 3)
    values = cropped(axes, zoom)
    free = fit_robustly(sample.residuals, values, range(4), _WIDTHS)
    if 1 - correlation(free) < _WORTH_MORE_NUMBERS * (1 - correlation(values)):
        values = free
    change = CameraChange.of(values)
    if change.size > _LEAST_CHANGE:
        cause = (
            "The colour images do not show the view that their intrinsics say: they are cropped, "
            "padded or from another lens."
        )
        camera = spell_camera(change.applied(k))
        yield correlation(values), cause, {"color_intrinsics": camera}


def _turns(scan: Scan, sample: ColorSample) -> Iterator[_Finding]:
    for turn in () if scan.options.color_turn else get_args(Turn):
        sample.turn(turn)
        correlation = sample.correlation() or 0
        sample.turn(None)
        cause = f"The colour images are {spell_turn(turn)} against the depth."
        yield correlation, cause, {"color_turn": turn}


def _offsets(scan: Scan, photos: Photos, reopen: Reopen) -> Iterator[_Finding]:
    for offset in _OFFSETS:
        fix = {"color_offset": (scan.options.color_offset or 0) + offset}
        if pairs := reopen(**fix):
            correlation = ColorSample(pairs, photos).correlation() or 0
            yield correlation, "The colour images belong to other frames than the depth.", fix


def _detail(grey: Array) -> Array:
    """Without noise and without shading, which varies too slowly to show a misfit."""
    detail: Array = cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 12)
    rows, columns = (math.ceil(_MARGIN * side) for side in grey.shape)
    detail[:rows] = detail[-rows:] = detail[:, :columns] = detail[:, -columns:] = np.nan
    return detail
