"""Screen-space ambient occlusion and edge outlines, from depth alone.

Depth is sampled in pairs on opposite sides of a pixel. On a plane the pair's elevation angles
cancel, and in a crease they add.
"""

from functools import cache

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.rendering.pixel_camera import (
    PixelCamera,
    line_width,
    over_row_bands,
    pixel_size_m,
)
from sam3d_viewer.viewport.rendering.raster import Raster

_REACH_HEIGHTS = 0.05
_PAIRS = 6
_TILE = 4
"""Neighbouring pixels sample different directions, in a tile that the blur then averages."""
_STRENGTH = 0.78
_SAME_SURFACE_HEIGHTS = 0.025
_OUTLINE = 0.3


def shadow_step(view: PixelCamera) -> int:
    """The stride, in pixels, at which occlusion is computed."""
    return max(1, round(view.picture_height / 400))


def shadow_margin(view: PixelCamera) -> int:
    """Pixels round a tile that affect it. A multiple of the sampling pattern's period."""
    period = _TILE * shadow_step(view)
    return period * (int(_REACH_HEIGHTS * view.picture_height / period) + 3)


def shadows(
    raster: Raster, view: PixelCamera, spacing_m: float, shade_slopes: bool
) -> tuple[Array, Array]:
    """Depth and brightness, as float32 images at every `shadow_step` pixels.

    Bumps as small as the points' spacing are noise, and cast no shadow. `shade_slopes` also shades
    by the depth gradient, for points with no normals.
    """
    step = shadow_step(view)
    depth = np.ascontiguousarray(raster.depth[::step, ::step])
    shade, spare = np.empty_like(depth), np.empty_like(depth)
    pattern = _pattern(round(_REACH_HEIGHTS * view.picture_height / step))
    over_row_bands(
        len(depth), _occlude, depth, view, step, pattern, spacing_m, 0.45 * shade_slopes, shade
    )
    over_row_bands(len(depth), _blur, depth, view, 1, shade, spare)
    over_row_bands(len(depth), _blur, depth, view, 2, spare, shade)
    return depth, shade


def darken(
    raster: Raster, view: PixelCamera, coarse: tuple[Array, Array], spacing_m: float
) -> None:
    """Apply `shadows` to the raster's light, and outline steps in depth beyond the spacing."""
    sizes = shadow_step(view), line_width(view)
    over_row_bands(
        view.height, _darken, raster.depth, view, *coarse, *sizes, spacing_m, raster.light
    )


@cache
def _pattern(reach: int) -> Array:
    """Tile row × tile column × pair × (dx, dy, length): one spiral, split among a tile's pixels."""
    order = np.arange(_PAIRS * _TILE**2).reshape(_PAIRS, _TILE, _TILE).transpose(1, 2, 0)
    angles = order * np.pi * (3 - np.sqrt(5))
    radii = 1.5 + (max(reach, 2) - 1.5) * (order / order.size) ** 1.3
    dx, dy = np.rint(radii * np.cos(angles)), np.rint(radii * np.sin(angles))
    return np.ascontiguousarray(np.stack([dx, dy, np.hypot(dx, dy)], axis=-1), np.float32)


@kernel
def _occlude(
    top: int,
    end: int,
    depth: Array,
    view: PixelCamera,
    step: int,
    pattern: Array,
    spacing_m: float,
    shade_slopes: float,
    out: Array,
) -> None:
    height, width = depth.shape
    for row in range(top, end):
        for column in range(width):
            z, out[row, column] = depth[row, column], 1
            if z == np.inf:
                continue
            size_m = np.float32(pixel_size_m(view, z))
            far = np.float32(4 * _REACH_HEIGHTS * view.picture_height) * size_m
            shade, samples = 0.0, pattern[row % _TILE, column % _TILE]
            for pair in range(_PAIRS):
                dx, dy, length = int(samples[pair, 0]), int(samples[pair, 1]), samples[pair, 2]
                if not (abs(dx) <= column < width - abs(dx) and abs(dy) <= row < height - abs(dy)):
                    continue
                one, other = z - depth[row + dy, column + dx], z - depth[row - dy, column - dx]
                if min(one, other) == -np.inf:
                    continue
                run2 = (length * np.float32(step) * size_m) ** 2
                rise, fall = one / np.sqrt(one * one + run2), other / np.sqrt(other * other + run2)
                fade = far * far / (far * far + max(one, other) ** 2)
                deep = min(1.0, max(0.0, (one + other) / (3 * spacing_m + 1e-9) - 0.3))
                shade += min(1.0, max(0.0, rise + fall - 0.08)) * fade * deep
                if shade_slopes:
                    shade += shade_slopes * (rise - fall) * (-0.6 * dx - 0.8 * dy) / length * fade
            out[row, column] = 1 - _STRENGTH * shade / _PAIRS - 0.2 * shade_slopes


@kernel
def _blur(
    top: int, end: int, depth: Array, view: PixelCamera, back: int, rough: Array, out: Array
) -> None:
    height, width = depth.shape
    for row in range(top, end):
        for column in range(width):
            z, out[row, column] = depth[row, column], 1
            if z == np.inf:
                continue
            tolerance = _SAME_SURFACE_HEIGHTS * view.picture_height * pixel_size_m(view, z)
            total, count = np.float32(0), np.float32(0)
            left, right = max(0, column - back), min(width, column - back + _TILE)
            for r in range(max(0, row - back), min(height, row - back + _TILE)):
                for c in range(np.uint32(left), np.uint32(right)):
                    same = np.float32(abs(depth[r, c] - z) <= tolerance)
                    total, count = total + same * rough[r, c], count + same
            out[row, column] = max(0.45, total / count)


@kernel
def _darken(
    top: int,
    end: int,
    depth: Array,
    view: PixelCamera,
    coarse_depth: Array,
    brightness: Array,
    step: int,
    line: int,
    spacing_m: float,
    light: Array,
) -> None:
    height, width = depth.shape
    for row in range(top, end):
        r0, down = row // step, row % step / step
        r1 = min(r0 + 1, len(brightness) - 1)
        above, below = depth[max(row - line, 0)], depth[min(row + line, height - 1)]
        for column in range(width):
            z = depth[row, column]
            if z == np.inf:
                continue
            tolerance = _SAME_SURFACE_HEIGHTS * view.picture_height * pixel_size_m(view, z)
            c0 = int((column + 0.5) / step)
            c1, right = min(c0 + 1, brightness.shape[1] - 1), column / step - c0
            total, weight = 1e-6, 1e-6
            for r, c, share in (
                (r0, c0, (1 - down) * (1 - right)),
                (r0, c1, (1 - down) * right),
                (r1, c0, down * (1 - right)),
                (r1, c1, down * right),
            ):
                near = (share + 0.01) * (abs(coarse_depth[r, c] - z) <= tolerance)
                total, weight = total + near * brightness[r, c], weight + near
            left, beyond = (
                depth[row, max(column - line, 0)],
                depth[row, min(column + line, width - 1)],
            )
            drop = z - min(min(left, beyond), min(above[column], below[column]))
            edge = min(1.0, max(0.0, drop / (0.3 * tolerance + 2 * spacing_m) - 1))
            light[row, column] = min(
                255.0, light[row, column] * total / weight * (1 - _OUTLINE * edge)
            )
