"""A flat wall, one vertex per pixel, seen from one place, with masks drawn as rectangles."""

from pathlib import Path

import numpy as np

from sam3d import Pipeline
from sam3d.masks.candidates import Candidates, pack_runs
from sam3d.masks.source import MaskSource
from sam3d.pins import Anchor, Pin
from sam3d.scans.model import Depth, Frame, Intrinsics, Scan, Surface
from sam3d.scans.options import ScanOptions

HEIGHT, WIDTH = 30, 40
ALL = np.s_[:, :]
LEFT, RIGHT, POSTER = np.s_[:, :20], np.s_[:, 20:], np.s_[10:16, 5:13]


def drawn(*regions):
    """Each region is painted over those before it."""
    image = np.full((HEIGHT, WIDTH), -1, np.int32)
    for label, region in enumerate(regions):
        image[region] = label
    return image


def vertex(x, y):
    return y * WIDTH + x


def pin(kind, *places):
    return Pin(kind=kind, anchors=[Anchor(frame=str(f), x=x, y=y) for f, x, y in places])


class Drawn(MaskSource):
    key = "drawn"

    def __init__(self, images):
        self.images = images

    def describe(self):
        return {"source": "test"}

    def read(self, frame):
        return self.images[int(frame.name)]


class Nested(Drawn):
    """Each frame has its drawn masks and, scored below them, one of the whole picture."""

    has_nested_masks = True
    lacking = ()
    """The frames without that one."""

    def nested_masks(self, frame):
        image = self.read(frame).ravel()
        masks = [image == label for label in range(image.max() + 1)]
        masks += [] if int(frame.name) in self.lacking else [image > -2]
        edges = [np.flatnonzero(np.diff(np.r_[0, mask, 0])).reshape(-1, 2) for mask in masks]
        scores, boxes = np.ones(len(masks), np.float32), np.zeros((len(masks), 4), np.int32)
        return Candidates((HEIGHT, WIDTH), scores, scores, boxes, list(map(pack_runs, edges)))


def wall(
    images,
    source=Drawn,
    spacing_m=0.03,
    hole=(),
    depths_m=None,
    greys=None,
    fold=WIDTH,
    mesh=None,
    segments=None,
):
    """`hole` lists columns of squares that the mesh lacks; `depths_m` has one depth per frame.

    `greys` paints the mesh. From column `fold` on it turns away, so that no frame sees it there.
    """
    focal = 2 / spacing_m
    camera = Intrinsics(focal, focal, 19.5, 14.5, WIDTH, HEIGHT)
    frames = tuple(
        Frame(
            str(i),
            np.eye(4),
            camera,
            camera,
            lambda z=z: Depth(np.full((HEIGHT, WIDTH), z, np.float32), 1.0),
            lambda: np.zeros((HEIGHT, WIDTH, 3), np.uint8),
        )
        for i, z in enumerate(depths_m or [2.0] * len(images))
    )
    y, x = np.divmod(np.arange(HEIGHT * WIDTH), WIDTH)
    points = np.c_[(x - 19.5) * spacing_m, (y - 14.5) * spacing_m, np.full(len(x), 2.0)]
    points[:, 2] += 4 * spacing_m * (x - fold + 1).clip(0)
    v = np.flatnonzero((y < HEIGHT - 1) & (x < WIDTH - 1) & ~np.isin(x, hole))
    faces = np.r_[np.c_[v, v + WIDTH, v + 1], np.c_[v + 1, v + WIDTH, v + WIDTH + 1]]
    colors = None if greys is None else greys.astype(np.uint8).reshape(-1, 1).repeat(3, axis=1)
    surface = Surface(points, faces.astype(np.int32), colors)
    scan = Scan(Path("wall"), "test", ScanOptions(), frames, len(frames), mesh=mesh)
    pipeline = Pipeline(scan, source(images), surface_loader=lambda *_: surface)
    if segments is not None:
        pipeline.scene().segments = lambda *_: segments.ravel()
    return pipeline
