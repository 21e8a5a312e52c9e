"""Lines and markers' dots, drawn over a finished picture."""

import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane, Rgb
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera

_LINE_HEIGHTS = 1 / 900
_DOT_HEIGHTS = 1 / 150
"""Radii, as shares of the picture's height."""


def draw_overlay(
    picture: Array, pane: Pane, camera: Camera, view: PixelCamera, solid: Indices
) -> None:
    """Draw the pane's lines and markers into `picture`, H×W×4 uint8 RGBA.

    `solid`, H×W, is -1 wherever only a faint layer or the background shows.
    """

    def stroke(segments: Array, radius: float, color: Rgb, opacity: float = 1) -> None:
        ends, rgb = _on_screen(segments, camera, view), np.array(color, float)
        _stroke(picture, ends, radius, rgb, solid, float(opacity))

    for lines in pane.lines:
        radius = max(0.6, _LINE_HEIGHTS * view.picture_height)
        stroke(lines.segments, radius, lines.color, lines.opacity_on_layers)
    for marker in pane.markers:
        dot, radius = np.tile(marker.position, 2), max(2.0, _DOT_HEIGHTS * view.picture_height)
        stroke(dot, 1.35 * radius, (255, 255, 255))
        stroke(dot, radius, marker.color)


def _on_screen(segments: Array, camera: Camera, view: PixelCamera) -> Array:
    """M×4 pixel ends of the parts of `segments` that are in front of the eye."""
    ends = np.asarray(segments, float).reshape(-1, 2, 3)
    ends = (ends[np.isfinite(ends).all(axis=(1, 2))] - camera.eye) @ camera.rotation.T
    ends = ends[ends[..., 2].max(axis=1) > view.near_m]
    for end in (0, 1):
        behind = ends[:, end, 2] < view.near_m
        start, other = ends[behind, end], ends[behind, 1 - end]
        share = (view.near_m - start[:, 2:]) / (other[:, 2:] - start[:, 2:])
        ends[behind, end] = start + share * (other - start)
    pixels = ends[..., :2] * view.focal / (1.0 if view.orthographic else ends[..., 2:])
    return np.ascontiguousarray(np.add(pixels, (view.cx - 0.5, view.cy - 0.5)).reshape(-1, 4))


@kernel
def _stroke(
    picture: Array, segments: Array, radius: float, color: Array, solid: Indices, opacity: float
) -> None:
    height, width, reach = picture.shape[0], picture.shape[1], radius + 0.5
    # Translucent lines that cross must not add up to an opaque one.
    covered = np.zeros((height, width) if opacity < 1 else (0, 0), np.uint8)
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        dx, dy = x1 - x0, y1 - y0
        top, end = max(0.0, min(y0, y1) - reach), min(float(height), max(y0, y1) + reach + 1)
        for row in range(int(min(top, height)), int(max(end, 0.0))):
            first, last = 0.0, 1.0
            if abs(dy) > 1e-9:
                first = min(1.0, max(0.0, (row - reach - y0) / dy))
                last = min(1.0, max(0.0, (row + reach - y0) / dy))
            left = max(0.0, x0 + min(first * dx, last * dx) - reach)
            right = min(float(width), x0 + max(first * dx, last * dx) + reach + 1)
            for column in range(int(min(left, width)), int(max(right, 0.0))):
                along = ((column - x0) * dx + (row - y0) * dy) / (dx * dx + dy * dy + 1e-12)
                along = min(1.0, max(0.0, along))
                cover = min(1.0, reach - np.hypot(x0 + along * dx - column, y0 + along * dy - row))
                if opacity < 1 and solid[row, column] >= 0:
                    cover = cover * opacity - covered[row, column] / 255
                    covered[row, column] += int(255 * max(cover, 0.0))
                if cover > 0:
                    kept = picture[row, column, 3] / 255 * (1 - cover)
                    for k in range(3):
                        mixed = cover * color[k] + kept * picture[row, column, k]
                        picture[row, column, k] = int(mixed / (cover + kept) + 0.5)
                    picture[row, column, 3] = int(255 * (cover + kept) + 0.5)
