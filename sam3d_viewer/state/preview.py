"""What the window shows while masks are missing: the scan, with the instances so far."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Labels
from sam3d.common.memo import Memo
from sam3d.common.swatches import distinct_table, paint
from sam3d.masks.source import MaskSource, MasksSoFar
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.result import Result
from sam3d.scans import Frame, Scan
from sam3d.scans.frame_choice import mask_order
from sam3d.scoring.sizes import labelled_share
from sam3d.surface.scene import Scene
from sam3d_viewer.state.clouds import GeometryCache
from sam3d_viewer.viewport.content import Geometry


@dataclass(frozen=True, eq=False)
class Preview:
    """The scan in RGB, with the instances that the frames which have masks give."""

    geometry: Geometry
    colors: Colors
    """(N, 3) each point's instance's colour, or if it has none its own."""
    labels: Labels
    """(N,) the instances."""
    missing: tuple[Frame, ...]
    source: MaskSource
    """The masks so far, in which a missing frame has none."""
    views: tuple[Frame, ...] = ()
    """The frames that were rendered from a bare mesh or cloud, whose cameras are drawn."""
    ready_budget: int = 0
    """The largest frame budget whose frames all have masks."""
    reached_share: float = 0
    """Of the scene's vertices, those that some mask reaches. A last stage may label others too."""


class Previewer:
    """Makes a scan's previews. SAM never runs from here."""

    def __init__(self, pipeline: Pipeline, geometries: GeometryCache) -> None:
        self._pipeline, self._scan, self._geometries = pipeline, pipeline.scan, geometries
        self._order: Memo[list[Frame]] = Memo(1)
        self._clouds: Memo[tuple[Geometry, Colors]] = Memo(1)
        self._subsets: Memo[Pipeline] = Memo(1)
        self._last: tuple[Scene, Labels, Colors] | None = None

    def order(self, progress: Progress) -> list[Frame]:
        """The frames in the order in which their masks are computed."""
        return self._order.get(None, lambda: mask_order(self._scan, progress))

    def preview(
        self, params: Params, pins: Sequence[Pin], missing: Sequence[Frame], progress: Progress
    ) -> Preview:
        """With any masks at all, it is the whole pipeline's result on the frames that have them."""
        scan, absent = self._scan, frozenset(missing)
        source = MasksSoFar(self._pipeline.source.tuned(params), absent)
        views = scan.frames if scan.is_rendered else ()
        if not (ready := tuple(frame for frame in scan.frames if frame not in absent)):
            geometry, colors = self._clouds.get(
                (params.voxel_size, params.max_depth), lambda: rgb_cloud(scan, progress, params)
            )
            unlabelled = np.full(len(colors), UNLABELLED, np.int32)
            return Preview(geometry, colors, unlabelled, tuple(missing), source, views)

        subset = self._subsets.get(ready, lambda: self._pipeline.over(ready))
        result = subset.run(params, pins, progress)
        geometry, labels, colors = (
            self._geometries.of_scene(result.scene),
            result.labels,
            self._paint(result),
        )
        budget = ready_budget(self.order(progress), absent)
        reached = labelled_share(result.transferred)
        return Preview(geometry, colors, labels, tuple(missing), source, views, budget, reached)

    def _paint(self, result: Result) -> Colors:
        """An instance keeps its colour from one preview to the next."""
        scene, labels = result.scene, result.labels
        like = self._last[1:] if self._last and self._last[0] is scene else None
        table = distinct_table(labels, scene.graph.edges, like=like)
        self._last = scene, labels, table
        colors, photo = paint(table, labels), scene.surface.colors
        return colors if photo is None else np.where(labels[:, None] >= 0, colors, photo)


def ready_budget(order: Sequence[Frame], absent: frozenset[Frame]) -> int:
    """How many frames of `order` come before the first that is absent."""
    return len([*itertools.takewhile(lambda frame: frame not in absent, order)])


def rgb_cloud(
    scan: Scan, progress: Progress, params: Params | None = None
) -> tuple[Geometry, Colors]:
    """A scan's cloud and its (N, 3) colours. With no `params`, the voxel size suits its depths."""
    if not params:
        depth_m = scan.frames[0].read_depth().metres
        params = Params(voxel_size=float(np.clip(np.median(depth_m[depth_m > 0]) / 100, 0.002, 2)))
    root = Pipeline(scan, MasksSoFar()).merge(params, (), progress).root
    return Geometry(root.points, params.voxel_size, root.normals), root.colors
