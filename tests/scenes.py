"""Tiny scans in memory, whose merges can be worked out by hand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sam3d import Params, Pipeline, ScanOptions
from sam3d.masks.source import MaskSource
from sam3d.scans.model import Depth, Frame, Intrinsics, Scan, Surface

VOXEL = 0.1
BY_HAND = Params(voxel_size=VOXEL, match_radius=0.5, min_size=0, transfer_radius=0.5)
"""With these, a pixel is a voxel, and it matches only the same pixel of another frame."""


@dataclass
class GivenMasks(MaskSource):
    images: dict
    key = "given"

    def read(self, frame):
        return self.images[frame.name]

    def describe(self):
        return {"source": "test"}


def wall_pipeline(images, shifts=None):
    """Frames of a wall 1.05 m away. In an image -1 is unlabelled and -2 has no depth.

    The scene has a vertex at each pixel of the first frame, in the image's order.
    """
    frames, masks = [], {}
    for index, image in enumerate(map(np.atleast_2d, images)):
        height, width = image.shape
        lens = Intrinsics(10.5, 10.5, -0.5, -0.5, width, height)
        pose = np.eye(4)
        pose[:3, 3] = shifts[index] if shifts is not None else 0
        depth = Depth(np.where(image == -2, 0, 1050).astype(np.uint16), 1000)
        color = np.full((height, width, 3), 10 * index, np.uint8)
        frames.append(Frame(str(index), pose, lens, lens, lambda d=depth: d, lambda c=color: c))
        masks[str(index)] = np.maximum(image, -1).astype(np.int32)
    height, width = masks["0"].shape
    rows, columns = np.divmod(np.arange(height * width), width)
    points = np.column_stack([columns + 0.5, rows + 0.5, np.full(len(rows), 10.5)]) * VOXEL
    surface = Surface(points, np.empty((0, 3), np.int32))
    scan = Scan(Path("wall"), "test", ScanOptions(), tuple(frames), len(frames))
    return Pipeline(scan, GivenMasks(masks), surface_loader=lambda *_: surface)


def strips(*rows):
    """One frame a string: a letter is a mask, `.` is unlabelled and a space has no depth."""
    width = max(map(len, rows))
    code = {".": -1, " ": -2}
    return wall_pipeline([[code.get(c, ord(c) - 97) for c in row.ljust(width)] for row in rows])


def spelt(labels):
    return "".join("." if label < 0 else f"{label:x}" for label in labels)


def random_pipeline(seed):
    """A few shifted frames of overlapping rectangles, with holes, and random segments."""
    rng = np.random.default_rng(seed)

    def rectangles(image, labels):
        for label in labels:
            (top, left), (height, width) = rng.integers(0, 14, 2), rng.integers(2, 13, 2)
            image[max(top - 3, 0) : top + height, max(left - 3, 0) : left + width] = label
        return image

    count = rng.integers(2, 10)
    images = [rectangles(np.full((16, 20), -1), [*range(6), -1, -2]) for _ in range(count)]
    pipeline = wall_pipeline(images, rng.uniform(-0.25, 0.25, (count, 3)) * (1, 1, 0.2))
    segments = rectangles(np.zeros((16, 20), int), range(1, 15))
    return with_segments(pipeline, segments.reshape(-1))


def with_segments(pipeline, segments):
    ranks = np.unique(segments, return_inverse=True)[1].astype(np.int32)
    pipeline.scene().segments = lambda *_: ranks
    return pipeline
