"""An open scan, and what is computed from it. All of it runs off the GUI thread."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from sam3d.batch.preflight import own_surface
from sam3d.common.arrays import UNLABELLED, Colors, Labels
from sam3d.common.memo import Memo, lazy
from sam3d.demo import is_synthetic
from sam3d.explain import Explainer
from sam3d.masks.source import MaskSource
from sam3d.merging.tree import MergeTree
from sam3d.palette import Palette
from sam3d.params import Params, SamThresholds
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress, silent
from sam3d.result import Result
from sam3d.scans import Frame, Scan, ScanOptions, open_scan
from sam3d.scans.check import ScanCheck, check_scan
from sam3d.scans.up import estimate_up
from sam3d.scoring.scorer import Scorer
from sam3d.surface.scene import load_surface
from sam3d_viewer.state.background.open3d_jobs import surface_apart
from sam3d_viewer.state.clouds import GeometryCache
from sam3d_viewer.state.undo import Inputs
from sam3d_viewer.viewport.camera import as_vector
from sam3d_viewer.viewport.content import Geometry


@dataclass(frozen=True, eq=False)
class ExplainedResult:
    """A result, ready to be shown and questioned."""

    result: Result
    explainer: Explainer
    palette: Palette
    seconds: float

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.result.params, self.result.given_pins)


@dataclass(frozen=True, eq=False)
class Preview:
    """A scan whose masks are not all there: its RGB cloud, with the instances merged so far."""

    geometry: Geometry
    colors: Colors
    labels: Labels
    missing: tuple[Frame, ...]
    source: MaskSource
    """Gives a missing frame no masks."""


@dataclass(frozen=True)
class _MasksSoFar:
    source: MaskSource | None
    absent: frozenset[Frame]

    def missing(self, frames: Sequence[Frame], thresholds: SamThresholds) -> list[Frame]:
        return []

    def prepare(
        self, frames: Sequence[Frame], thresholds: SamThresholds, progress: Progress
    ) -> None:
        """There is nothing to wait for."""

    def read(self, frame: Frame, thresholds: SamThresholds) -> Labels:
        if self.source is None or frame in self.absent:
            return np.full((1, 1), UNLABELLED, np.int32)
        return self.source.read(frame, thresholds)

    def describe(self) -> dict[str, str]:
        return self.source.describe() if self.source else {}


class Workspace:
    def __init__(
        self, path: Path, options: ScanOptions, progress: Progress, in_subprocess: bool = True
    ):
        """With `in_subprocess`, work that needs Open3D goes to a child process."""
        progress("Opening the scan", 0, 0)
        self.scan = open_scan(path, options, progress=progress)
        self.pipeline = Pipeline(
            self.scan, surface_loader=surface_apart if in_subprocess else load_surface
        )
        self.up = as_vector(estimate_up(self.scan))
        self.is_synthetic = is_synthetic(self.scan.path)
        self.clouds = GeometryCache()
        self._complete: set[SamThresholds] = set()
        self._palettes: Memo[Palette] = Memo(4)
        self._adapted: WeakKeyDictionary[MergeTree, dict[str, Palette]] = WeakKeyDictionary()
        self._previewed: Memo[tuple[Geometry, Colors]] = Memo(1)

    @lazy
    def scorer(self) -> Scorer:
        return Scorer(self.pipeline)

    def check(self, params: Params) -> ScanCheck:
        """The scan check, with the scan's own mesh if it has one."""
        return check_scan(self.scan, own_surface(self.pipeline, params, silent))

    def compute(
        self, params: Params, pins: Sequence[Pin], swatches: str, progress: Progress
    ) -> ExplainedResult | Preview:
        """The result, or a preview if SAM has yet to run. SAM never runs from here."""
        if params.thresholds not in self._complete:
            progress("Looking for masks", 0, 0)
            if missing := self.pipeline.source.missing(self.scan.frames, params.thresholds):
                return self._preview(params, missing, progress)
            self._complete.add(params.thresholds)
        start = time.perf_counter()
        result = self.pipeline.run(params, pins, progress)
        seconds = time.perf_counter() - start
        return ExplainedResult(result, Explainer(result), self.palette(result, swatches), seconds)

    def palette(self, result: Result, swatches: str) -> Palette:
        adapted = self._adapted.setdefault(result.tree, {})
        if swatches not in adapted:
            adapted[swatches] = self._palettes.get(
                (result.masks.thresholds, swatches),
                lambda: Palette.for_scan(self.pipeline, result.params, swatches),
            ).adapted(result.tree)
        return adapted[swatches]

    def _preview(self, params: Params, missing: list[Frame], progress: Progress) -> Preview:
        source = _MasksSoFar(self.pipeline.source, frozenset(missing))
        root = Pipeline(self.scan, source).merge(params, (), progress).root
        geometry, colors = self._previewed.get(
            (params.voxel_size, params.max_depth),
            lambda: (Geometry(root.points, params.voxel_size, root.normals), root.colors),
        )
        return Preview(geometry, colors, root.labels, tuple(missing), source)


def rgb_cloud(scan: Scan, progress: Progress) -> tuple[Geometry, Colors]:
    """A scan's pooled colours, at a voxel size that suits its depths, whatever their scale."""
    depth_m = scan.frames[0].read_depth().metres
    voxel_size = float(np.clip(np.median(depth_m[depth_m > 0]) / 100, 0.002, 2))
    pipeline = Pipeline(scan, _MasksSoFar(None, frozenset()))
    root = pipeline.merge(Params(voxel_size=voxel_size), (), progress).root
    return Geometry(root.points, voxel_size, root.normals), root.colors
