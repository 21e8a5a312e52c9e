"""Frames and candidates made from small arrays."""

from functools import partial

import numpy as np

from sam3d.masks.candidates import Candidates, pack_runs
from sam3d.scans.model import Frame, Intrinsics


def frame_of(image, name="0"):
    camera = Intrinsics(100, 100, 0, 0, image.shape[1], image.shape[0])
    return Frame(name, np.eye(4), camera, camera, None, partial(np.copy, image))


def rectangles(shape, *masks):
    """Candidates from (predicted IoU, stability, (left, top, right, bottom)), best first."""
    boxes = np.array([box for _, _, box in masks], np.int32).reshape(-1, 4)
    starts = [np.arange(top, bottom + 1) * shape[1] for _, top, _, bottom in boxes]
    return Candidates(
        shape,
        np.array([mask[0] for mask in masks], np.float32),
        np.array([mask[1] for mask in masks], np.float32),
        boxes,
        [
            pack_runs(np.c_[rows + box[0], rows + box[2] + 1])
            for rows, box in zip(starts, boxes, strict=True)
        ],
    )
