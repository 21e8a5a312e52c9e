"""One image's SAM masks with their scores: packing, choosing among them, and flattening."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sam3d.common.arrays import UNLABELLED, Array, Flags, Indices, Labels
from sam3d.common.parallel import kernel
from sam3d.params import SamThresholds

_LEAST_COVERED = 0.1


@dataclass(frozen=True, eq=False)
class Candidates:
    """One image's N scored masks, which may overlap and nest, by falling predicted IoU.

    `shape` is the image's (H, W). The scores have shape (N,).
    """

    shape: tuple[int, int]
    predicted_iou: NDArray[np.float32]
    stability: NDArray[np.float32]
    boxes_xyxy: Indices
    """N×4, both corners inside the mask's extent."""
    packed: Sequence[bytes]
    """Each mask as `pack_runs` gives it."""

    def __len__(self) -> int:
        return len(self.packed)

    def runs(self, index: int) -> Indices:
        """R×2: where each run of the mask starts and stops in the row-major flattened image."""
        steps = np.frombuffer(zlib.decompress(self.packed[index]), "<i4").reshape(-1, 2)
        return steps.cumsum(axis=0, dtype=np.int32)

    def mask(self, index: int) -> Flags:
        """One mask, shape (H, W)."""
        mask = np.zeros(self.shape, np.bool_)
        _paint(mask.reshape(-1), self.runs(index), True)
        return mask

    def take(self, indices: Array) -> "Candidates":
        return Candidates(
            self.shape,
            self.predicted_iou[indices],
            self.stability[indices],
            self.boxes_xyxy[indices],
            [self.packed[index] for index in indices.tolist()],
        )

    def select(self, thresholds: SamThresholds) -> "Candidates":
        """Those that SAM's automatic generator keeps: good, stable and no duplicate."""
        passed = (self.predicted_iou > thresholds.predicted_iou) & (
            self.stability >= thresholds.stability
        )
        return self.take(np.flatnonzero(_box_nms(self.boxes_xyxy, passed, thresholds.box_nms)))

    def without_silhouettes(
        self, is_drawn: Flags, largest_share: float, thresholds: SamThresholds
    ) -> "Candidates":
        """`select`, less the masks that cover over `largest_share` of a rendered surface (H, W).

        Against a blank background, SAM outlines the whole surface, and scores that above the
        things in it. Such masks stay where SAM found little else, as on one plain object.
        """
        before = np.concatenate([[0], is_drawn.ravel().cumsum()])
        good = self.select(replace(thresholds, box_nms=1))
        areas = np.array([np.diff(before[good.runs(i)]).sum() for i in range(len(good))])
        rest = good.take(np.flatnonzero(areas <= largest_share * before[-1])).select(thresholds)
        covered = np.count_nonzero(is_drawn & (rest.flatten() != UNLABELLED))
        return rest if covered >= _LEAST_COVERED * before[-1] else good.select(thresholds)

    def flatten(self) -> Labels:
        """Shape (H, W): each pixel's best mask. Masks that win a pixel count up from 0."""
        labels = np.full(self.shape, UNLABELLED, np.int32)
        label = 0
        for index in range(len(self)):
            label += _label_free_pixels(labels.reshape(-1), self.runs(index), label)
        return labels


def pack_runs(runs: Indices) -> bytes:
    """Compress one mask alone, so that a reader unpacks only those that it keeps."""
    steps = runs.astype("<i4")
    steps[1:] -= runs[:-1]
    return zlib.compress(steps.tobytes(), 1)


@kernel
def _box_nms(boxes: Indices, passed: Flags, limit: float) -> Flags:
    kept = passed.copy()
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for i in range(len(boxes)):
        if not kept[i]:
            continue
        for j in range(i + 1, len(boxes)):
            width = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
            height = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
            common = width * height
            if width > 0 and height > 0 and common / (areas[i] + areas[j] - common) > limit:
                kept[j] = False
    return kept


@kernel
def _paint(pixels: Flags, runs: Indices, value: bool) -> None:
    for i in range(len(runs)):
        pixels[runs[i, 0] : runs[i, 1]] = value


@kernel
def _label_free_pixels(labels: Labels, runs: Indices, label: int) -> bool:
    won = 0
    for i in range(len(runs)):
        run = labels[runs[i, 0] : runs[i, 1]]
        for j in range(len(run)):
            free = run[j] == UNLABELLED
            won += free
            run[j] = label if free else run[j]
    return won > 0
