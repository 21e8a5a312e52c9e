"""Pictures that show how a scan is misread."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.scans.calibration.reprojection import AGREEING, DepthSample, small_depth, small_size
from sam3d.scans.check.masks import borders_of, label_images
from sam3d.scans.check.mesh import is_near, surface_spots
from sam3d.scans.model import Frame, Surface
from sam3d.scans.options import ScanOptions

_LONGEST_SIDE = 400
_AGREES, _CONFLICTS, _OUTLINE = (0, 114, 255), (255, 96, 0), (255, 214, 0)
_LEGENDS = {
    "depth": "Blue: another frame's depth agrees. Orange: it does not.",
    "color": "The depth is laid over the photo, from red (near) to blue. Their edges should meet.",
    "masks": "Yellow: the masks' borders, which should follow the photo's edges.",
    "mesh": "Blue: the depth lies on the mesh. Orange: it does not.",
}


@dataclass(frozen=True, eq=False)
class Misfit:
    """One frame with the fault drawn on it, as read and with the fix. Both are HW3."""

    frame: str
    legend: str
    as_read: Colors
    fixed: Colors | None


def draw_misfit(
    part: str,
    frames: Sequence[Frame],
    options: ScanOptions,
    surface: Surface | None,
    fixed: tuple[Sequence[Frame], ScanOptions] | None,
) -> Misfit:
    """`fixed` has the same frames, opened with the options that fix them."""

    def draw(frames: Sequence[Frame], options: ScanOptions) -> Colors:
        if part == "masks":
            return _draw_masks(frames[0], options)
        size = small_size(frames[0].depth_intrinsics, _LONGEST_SIDE)
        photo = frames[0].on_depth_grid(frames[0].read_color(), outside=0)
        photo = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
        if part == "color":
            return _draw_depth(photo, small_depth(frames[0], size))
        sample = DepthSample([(frames[0], frames[-1])], None)
        if part == "mesh" and surface:
            points = sample.points()[0]
            valid = np.isfinite(points[:, 0])
            differences = np.full(len(points), np.nan)
            differences[valid] = ~is_near(points[valid], surface_spots(surface))
        else:
            differences = sample.project(sample.as_read)[0][0]
        return _tinted(photo, differences.reshape(sample.size[::-1]))

    after = draw(*fixed) if fixed else None
    return Misfit(frames[0].name, _LEGENDS[part], draw(frames, options), after)


def _draw_depth(photo: Array, depth_m: Array) -> Colors:
    valid = ~np.isnan(depth_m)
    ranks = np.searchsorted(np.sort(depth_m[valid]), depth_m) / max(valid.sum(), 1)
    tint = cv2.applyColorMap((20 + 215 * ranks).astype(np.uint8), cv2.COLORMAP_TURBO)
    return _blended(photo, tint, valid)  # OpenCV's BGR, read as RGB, makes near red.


def _draw_masks(frame: Frame, options: ScanOptions) -> Colors:
    size = small_size(frame.color_intrinsics, _LONGEST_SIDE)
    photo: Array = cv2.resize(frame.read_color(), size, interpolation=cv2.INTER_AREA)
    (ids,) = label_images([frame], options)
    return photo if ids is None else _outlined(photo, borders_of(ids, size))


def _outlined(photo: Array, flags: Array) -> Colors:
    return np.where(flags[..., None], np.array(_OUTLINE), photo * 0.8).astype(np.uint8)


def _tinted(photo: Array, differences: Array) -> Colors:
    size = photo.shape[1], photo.shape[0]
    apart = cv2.resize(np.abs(differences), size, interpolation=cv2.INTER_NEAREST)
    tint = np.where(apart[..., None] < AGREEING, _AGREES, _CONFLICTS)
    return _blended(photo, tint, ~np.isnan(apart))


def _blended(photo: Array, tint: Array, where: Array) -> Colors:
    grey = photo.mean(axis=2, keepdims=True)
    return np.asarray(np.where(where[..., None], 0.55 * grey + 0.45 * tint, grey), np.uint8)
