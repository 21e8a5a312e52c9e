"""An open scan, and what is computed from it. All of it runs off the GUI thread."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from sam3d.batch.preflight import own_surface
from sam3d.blame import Blamer
from sam3d.common.memo import Memo, lazy
from sam3d.demo import is_synthetic
from sam3d.edits.edit import Edit
from sam3d.explain import Explainer
from sam3d.export.inputs import protect_file
from sam3d.merging.tree import MergeTree
from sam3d.palette import Palette
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress, silent
from sam3d.result import Result
from sam3d.scans import ScanOptions, open_scan
from sam3d.scans.check import ScanCheck, check_scan
from sam3d.scans.frame_choice import frames_for_surface
from sam3d.scans.up import estimate_up
from sam3d.scoring.scorer import Scorer
from sam3d.surface.scene import load_surface
from sam3d_viewer.state.background.open3d_jobs import (
    load_surface_in_subprocess,
    render_views_in_subprocess,
)
from sam3d_viewer.state.clouds import GeometryCache
from sam3d_viewer.state.preview import Preview, Previewer
from sam3d_viewer.viewport.camera import as_vector


@dataclass(frozen=True)
class Inputs:
    """What the user chooses for a run, and can undo: its parameters, pins and edits."""

    params: Params = field(default_factory=Params)
    pins: tuple[Pin, ...] = ()
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True, eq=False)
class ExplainedResult:
    """A result with its explainer, its colours, and the time that it took."""

    result: Result
    explainer: Explainer
    palette: Palette
    seconds: float

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.result.params, self.result.given_pins, self.result.edits)


class Workspace:
    """An open scan with its pipeline and caches. Its methods run off the GUI thread."""

    def __init__(
        self, path: Path, options: ScanOptions, progress: Progress, in_subprocess: bool = True
    ):
        """With `in_subprocess`, work that needs Open3D goes to a child process."""
        progress("Opening the scan", 0, 0)
        if in_subprocess:
            render_views_in_subprocess(path, options, progress)
        self.scan = open_scan(path, options, progress=progress)
        self.pipeline = Pipeline(
            self.scan, surface_loader=load_surface_in_subprocess if in_subprocess else load_surface
        )
        self.up = as_vector(estimate_up(self.scan))
        self.is_synthetic = is_synthetic(self.scan.path)
        self.geometries = GeometryCache()
        self.label_files: set[Path] = set()
        """The files whose labels have been read for a comparison."""
        self._complete: set[Hashable] = set()
        self._palettes: Memo[Palette] = Memo(4)
        self._adapted: WeakKeyDictionary[MergeTree, dict[str, Palette]] = WeakKeyDictionary()
        self.previewer = Previewer(self.pipeline, self.geometries)
        self.full_budget: int | None = None
        """The frame budget that was in force before a stop lowered it."""
        self._frames_for_surface = frames_for_surface(self.scan, self.scan.options)

    @property
    def frames_left_out(self) -> int:
        """How many more frames could get masks, if the frame budget were `full_budget`."""
        count = min(self.full_budget or self._frames_for_surface, len(self.scan.scene_frames))
        return max(count - len(self.scan.frames), 0) if self.pipeline.source.running_model else 0

    @lazy
    def poses(self) -> bytes:
        """Equal for openings of a scan that put it in the same place, whatever the budget."""
        return b"".join(frame.camera_to_world.tobytes() for frame in self.scan.scene_frames)

    @lazy
    def scorer(self) -> Scorer:
        return Scorer(self.pipeline)

    @lazy
    def blamer(self) -> Blamer:
        return Blamer(self.pipeline)

    def protect(self, path: Path) -> None:
        """Refuse to write `path` if it is one of the scan's files or of `label_files`."""
        protect_file(path, self.scan, tuple(self.label_files))

    def check(self, params: Params) -> ScanCheck:
        """The scan check, with the scan's own mesh if it has one."""
        return check_scan(self.scan, own_surface(self.pipeline, params, silent))

    def compute(
        self,
        params: Params,
        pins: Sequence[Pin],
        swatches: str,
        progress: Progress,
        edits: Sequence[Edit] = (),
    ) -> ExplainedResult | Preview:
        """The result, or a preview if SAM has yet to run. SAM never runs from here."""
        source = self.pipeline.source.tuned(params)
        if source.key not in self._complete:
            progress("Looking for masks", 0, 0)
            if missing := source.missing(self.scan.frames):
                return self.previewer.preview(params, pins, missing, progress)
            self._complete.add(source.key)
        start = time.perf_counter()
        return self._explained(self.pipeline.run(params, pins, progress, edits), swatches, start)

    def with_edits(self, result: Result, edits: Sequence[Edit], swatches: str) -> ExplainedResult:
        """`result` under other edits, for which no step of the method runs again."""
        return self._explained(result.with_edits(edits), swatches, time.perf_counter())

    def _explained(self, result: Result, swatches: str, start: float) -> ExplainedResult:
        _ = result.labels  # placing the edits on a new mesh is no work for the GUI thread
        seconds = time.perf_counter() - start
        return ExplainedResult(result, Explainer(result), self.palette(result, swatches), seconds)

    def palette(self, result: Result, swatches: str) -> Palette:
        adapted = self._adapted.setdefault(result.tree, {})
        if swatches not in adapted:
            adapted[swatches] = self._palettes.get(
                (result.masks.key, swatches),
                lambda: Palette.for_scan(self.pipeline, result.params, swatches),
            ).adapted(result.tree)
        return adapted[swatches]
