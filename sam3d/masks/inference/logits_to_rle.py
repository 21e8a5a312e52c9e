"""From SAM's coarse logits to runs of pixels at the image's size, without a full-size picture."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sam3d.common.arrays import Array, Indices
from sam3d.common.parallel import kernel
from sam3d.masks.candidates import pack_runs

_TAPS = 3
_BLOCK = 16


class Resize(NamedTuple):
    """A resize along one axis: each of N pixels is a weighted sum of three logits.

    `first`, shape (N,), indexes the first of the three, and `weights` has shape (N, 3).
    """

    first: Indices
    weights: NDArray[np.float32]

    @property
    def patches(self) -> int:
        """How many of the encoder's patches, of four logits each, the pixels depend on."""
        return -(-(int(self.first[-1]) + _TAPS) // 4)


class RleMask(NamedTuple):
    """One run-length encoded mask, with its scores and its box."""

    predicted_iou: float
    stability: float
    box_xyxy: Indices
    packed: bytes


def plan_resize(unpadded: int, size: int) -> Resize:
    """SAM's two bilinear resizes as one: 256 to 1024, crop to `unpadded`, then to `size`."""
    middle, outer = _bilinear(np.arange(size), unpadded / size, unpadded)
    logits, inner = _bilinear(middle, 1 / 4, 256)
    return _three_taps(logits.reshape(size, -1), (outer[..., None] * inner).reshape(size, -1), 256)


def plan_stretch(length: int, size: int) -> Resize:
    """SAM 2.1's one bilinear resize, of `length` logits to `size` pixels."""
    return _three_taps(*_bilinear(np.arange(size), length / size, length), length)


def _bilinear(pixels: Array, scale: float, length: int) -> tuple[Array, Array]:
    source = np.clip((pixels + 0.5) * scale - 0.5, 0, length - 1)
    low = source.astype(np.int32)
    ends = np.stack([low, np.minimum(low + 1, length - 1)], -1)
    return ends, np.stack([1 - (source - low), source - low], -1)


def _three_taps(logits: Array, shares: Array, length: int) -> Resize:
    first = np.minimum(logits[:, 0], length - _TAPS)
    weights = np.zeros((len(first), _TAPS), np.float32)
    np.add.at(weights, (np.arange(len(first))[:, None], logits - first[:, None]), shares)
    return Resize(first, weights)


def encode_masks(
    masks: list[tuple[Array, Any]], rows: Resize, columns: Resize, min_stability: float
) -> list[RleMask]:
    """Of pairs of float32 logits and a predicted IoU, those that are stable and not empty."""
    edges = np.empty(len(rows.first) * (len(columns.first) + 1), np.int32)
    encoded = []
    for mask, score in masks:
        box = np.empty(4, np.int32)
        count, stability = _encode(mask, *rows, *columns, edges, box)
        if count and np.float32(stability) >= min_stability:
            encoded.append(RleMask(score, stability, box, pack_runs(edges[:count].reshape(-1, 2))))
    return encoded


@kernel
def _encode(
    logits: Array,
    row_first: Indices,
    row_weights: Array,
    first: Indices,
    weights: Array,
    edges: Indices,
    box: Indices,
) -> tuple[int, float]:
    """Fill `edges` and `box`. Stability is the area above +1 over the area above −1."""
    height, width = len(row_first), len(first)
    line = np.empty(logits.shape[1], np.float32)
    count = sure = possible = 0
    left, top, right, bottom = width, height, 0, 0
    for y in range(height):
        a, b, c = logits[row_first[y]], logits[row_first[y] + 1], logits[row_first[y] + 2]
        wa, wb, wc = row_weights[y, 0], row_weights[y, 1], row_weights[y, 2]
        near = 0
        for i in range(len(line)):
            line[i] = wa * a[i] + wb * b[i] + wc * c[i]
            near += line[i] > -1
        if near == 0:
            continue
        row_start, inside = count, False
        for start in range(0, width, _BLOCK):
            stop = min(start + _BLOCK, width)
            support = line[first[start] : first[stop - 1] + _TAPS]
            above = below = 0
            for i in range(len(support)):
                above += support[i] > 1
                below += support[i] < -1
            if (above if inside else below) == len(support):
                sure += inside * (stop - start)
                possible += inside * (stop - start)
                continue
            for x in range(start, stop):
                i = first[x]
                value = weights[x, 0] * line[i] + weights[x, 1] * line[i + 1]
                value += weights[x, 2] * line[i + 2]
                sure += value > 1
                possible += value > -1
                if (value > 0) != inside:
                    inside = not inside
                    edges[count] = y * width + x
                    count += 1
        if inside:
            edges[count] = (y + 1) * width
            count += 1
        if count > row_start:
            left = min(left, edges[row_start] - y * width)
            right = max(right, edges[count - 1] - 1 - y * width)
            top, bottom = min(top, y), y
    box[0], box[1], box[2], box[3] = left, top, right, bottom
    return count, sure / max(possible, 1)
