"""From rasters and colours to pixels: label borders, faint context, antialiasing and alpha."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Labels
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.viewport.rendering.pixel_camera import over_row_bands
from sam3d_viewer.viewport.rendering.raster import Raster

_FAINT_ALPHA = 72
_MESH_BORDER = 130
_POINT_BORDER = 200
"""The brightness of a border between labels, out of 256."""
_NO_LABEL = -(2**31)


class LayerColors(NamedTuple):
    """A layer's colours and labels, and the range of a raster's ids that belongs to it.

    Arrays that do not apply have no rows.
    """

    first_index: int
    end_index: int
    colors: Colors
    """N×3."""
    labels: Labels
    """(N,)."""
    faces: Indices
    """F×3."""


def add_layers(
    total: Array,
    raster: Raster,
    layers: Sequence[LayerColors],
    border_px: int,
    under: Raster | None,
) -> None:
    """Add one pass's premultiplied RGBA to `total`, H×W×4 uint16.

    With `under`, the solid layers' raster, these layers are faint and fill only its empty pixels.
    """
    cover = np.empty((0, 0), np.int32) if under is None else under.ids
    for layer in layers:
        width = border_px if len(layer.labels) else 0
        over_row_bands(len(total), _add, raster, layer, width, cover, total)


def finish(total: Array, samples: int, background: Rgb | None, out: Array) -> None:
    """Write the mean of the passes into `out`, H×W×4 uint8 RGBA, not premultiplied."""
    behind = np.array(() if background is None else background, np.float32)
    over_row_bands(len(total), _finish, total, samples, behind, out)


@kernel
def _dominant_corner(labels: Labels, a: int, b: int, c: int, wb: int, wc: int) -> int:
    """A corner of the label with the largest share, so that borders run through faces."""
    wa, la, lb, lc = 255 - wb - wc, labels[a], labels[b], labels[c]
    for_a = wa + wb * (lb == la) + wc * (lc == la)
    for_b = wb + wa * (la == lb) + wc * (lc == lb)
    for_c = wc + wa * (la == lc) + wb * (lb == lc)
    if for_a >= max(for_b, for_c):
        return a
    return b if for_b >= for_c else c


@kernel
def _labels_seen(top: int, end: int, raster: Raster, layer: LayerColors) -> Labels:
    index, weights, labels, faces = raster.ids, raster.weights, layer.labels, layer.faces
    seen = np.full((end - top, index.shape[1]), _NO_LABEL, np.int32)
    for row in range(top, end):
        for column in range(index.shape[1]):
            if layer.first_index <= index[row, column] < layer.end_index:
                i = index[row, column] - layer.first_index
                if len(faces):
                    wb, wc = int(weights[row, column, 0]), int(weights[row, column, 1])
                    i = _dominant_corner(labels, faces[i, 0], faces[i, 1], faces[i, 2], wb, wc)
                seen[row - top, column] = labels[i]
    return seen


@kernel
def _add(
    top: int,
    end: int,
    raster: Raster,
    layer: LayerColors,
    border_px: int,
    cover: Indices,
    total: Array,
) -> None:
    index, weights, lights = raster.ids, raster.weights, raster.light
    colors, labels, faces = layer.colors, layer.labels, layer.faces
    height, width = index.shape
    back, ahead = border_px // 2, (border_px + 1) // 2
    start = max(0, top - back)
    seen = _labels_seen(start, min(height, end + ahead) if len(labels) else start, raster, layer)
    alpha = _FAINT_ALPHA if len(cover) else 255
    for row in range(top, end):
        for column in range(width):
            if not layer.first_index <= index[row, column] < layer.end_index:
                continue
            if len(cover) and cover[row, column] >= 0:
                continue
            i, light = index[row, column] - layer.first_index, int(lights[row, column])
            label = seen[row - start, column] if len(labels) else 0
            if border_px:
                for other in (
                    seen[row - start, max(column - back, 0)],
                    seen[row - start, min(column + ahead, width - 1)],
                    seen[max(row - back, 0) - start, column],
                    seen[min(row + ahead, height - 1) - start, column],
                ):
                    if other != label and other != _NO_LABEL:
                        light = light * (_MESH_BORDER if len(faces) else _POINT_BORDER) >> 8
                        break
            a, b, c, wa, wb, wc = i, i, i, 255, 0, 0
            if len(faces):
                a, b, c = faces[i, 0], faces[i, 1], faces[i, 2]
                wb, wc = int(weights[row, column, 0]), int(weights[row, column, 1])
                wa = 255 - wb - wc
                if len(labels):
                    wa, wb = wa * (labels[a] == label), wb * (labels[b] == label)
                    wc = wc * (labels[c] == label)
            scale = np.float32(light * alpha) / np.float32(255 * 255 * (wa + wb + wc))
            for k in range(3):
                mixed = wa * colors[a, k] + wb * colors[b, k] + wc * colors[c, k]
                total[row, column, k] += np.uint16(np.float32(mixed) * scale + np.float32(0.5))
            total[row, column, 3] += alpha


@kernel
def _finish(top: int, end: int, total: Array, samples: int, behind: Array, out: Array) -> None:
    share, half = np.float32(1 / samples), np.float32(0.5)
    for row in range(top, end):
        for column in range(total.shape[1]):
            alpha = total[row, column, 3] * share
            if len(behind):
                clear = np.float32(1) - alpha * np.float32(1 / 255)
                for k in range(3):
                    value = total[row, column, k] * share + clear * behind[k] + half
                    out[row, column, k] = np.uint8(min(value, np.float32(255)))
                out[row, column, 3] = 255
            else:
                # Empty pixels are white, because careless resampling blends them into edges.
                scale = 255 * share / alpha
                for k in range(3):
                    value = total[row, column, k] * scale + half if alpha else 255
                    out[row, column, k] = np.uint8(min(value, 255))
                out[row, column, 3] = np.uint8(alpha + half)
