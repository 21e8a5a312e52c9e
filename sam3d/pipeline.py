"""SAM3D: from a scan to labelled vertices, in the steps of the paper."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sam3d.common.arrays import Flags
from sam3d.common.memo import Memo
from sam3d.edits.edit import Edit
from sam3d.masks.mask_set import MaskSet
from sam3d.masks.source import MaskSource, open_source
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.progress import Progress, silent
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.result import Result
from sam3d.scans import with_masks
from sam3d.scans.model import Frame, Scan, Surface
from sam3d.selection.selector import Selector
from sam3d.stages.base import StageInput
from sam3d.stages.refinement import RefinedScene
from sam3d.steps import CachedSteps, StageMakers
from sam3d.surface.scene import Scene, load_surface

SurfaceLoader = Callable[[Scan, float, float | None, Progress], Surface]

_DEFAULTS = Params()


class Pipeline:
    """The method, run on one scan. Keep it: later runs reuse what they can.

    `masks` is a folder of label images or a `MaskSource`. With none, the scan's options choose.
    `stages` replaces the makers of last stages, by name.
    """

    def __init__(
        self,
        scan: Scan,
        masks: str | os.PathLike[str] | MaskSource | None = None,
        *,
        surface_loader: SurfaceLoader = load_surface,
        stages: StageMakers | None = None,
    ) -> None:
        if isinstance(masks, str | os.PathLike):
            scan, masks = with_masks(scan, Path(masks)), None
        self.scan = scan
        self.source = masks or open_source(scan.options)
        self._whole_scan = scan
        self._surface_loader = surface_loader
        self._scenes: Memo[Scene] = Memo(2)
        self._selectors: Memo[Selector] = Memo(2)
        self._stages = stages or {}
        self._steps = CachedSteps(scan.frames, self.source, self._stages)

    def run(
        self,
        params: Params = _DEFAULTS,
        pins: Sequence[Pin] = (),
        progress: Progress = silent,
        edits: Sequence[Edit] = (),
    ) -> Result:
        """All seven steps, and then the edits.

        The scene comes first, so that a bad one is refused before SAM runs.
        """
        steps = self._steps
        scene = self.scene(params, progress)
        masks = steps.masks(params, progress)  # 1: SAM masks each frame
        plan = steps.lift_and_match(masks, params, pins, progress)  # 2: masks become 3D points
        tree, placed = steps.merge(plan, params, pins)  # 3 and 4: bidirectional, bottom-up
        nearest, transferred = steps.transfer(tree, scene, params)  # 5: onto the scene's vertices
        if not params.last_stage:
            return Result(params, placed, tree, scene, nearest, transferred).with_edits(edits)
        segments = scene.segments(params.segment_k, params.segment_min_size)  # 6: over-segment
        given = StageInput(params, placed, tree, scene, transferred, segments)
        stage = steps.last_stage(params.last_stage).run(given, progress)  # 7: such as the ensemble
        return Result(params, placed, tree, scene, nearest, transferred, stage).with_edits(edits)

    def hierarchy(self, result: Result, progress: Progress = silent) -> Hierarchy:
        """Refinement's order of joins for a result's masks and pins, whatever its last stage."""
        stage = result.stage
        if not isinstance(stage, RefinedScene):
            stage = self.run(result.params.changed(refine=True), result.given_pins, progress).stage
            assert isinstance(stage, RefinedScene)
        return stage.hierarchy

    def select(
        self, result: Result, inside: Iterable[int], outside: Iterable[int] = (), grow: int = 0
    ) -> Flags:
        """(V,) the object that holds the vertices `inside` and none of those `outside`.

        `grow` takes that many steps up the hierarchy, or down if it is negative.
        """
        return self.selector(result).propose(inside, outside).flags(grow)

    def selector(self, result: Result, progress: Progress = silent) -> Selector:
        """What `select` asks. The first call gathers the views' evidence, as refinement does."""
        return self._selectors.get(
            (result.scene, result.masks, result.params, result.pins),
            lambda: Selector(self.hierarchy(result, progress), result.points),
        )

    def merge(
        self, params: Params = _DEFAULTS, pins: Sequence[Pin] = (), progress: Progress = silent
    ) -> MergeTree:
        """Steps 1 to 4: the merge tree alone, which needs no mesh."""
        plan = self._steps.lift_and_match(self.masks(params, progress), params, pins, progress)
        return self._steps.merge(plan, params, pins)[0]

    def masks(self, params: Params = _DEFAULTS, progress: Progress = silent) -> MaskSet:
        """Step 1."""
        return self._steps.masks(params, progress)

    def scene(self, params: Params = _DEFAULTS, progress: Progress = silent) -> Scene:
        """The vertices that take the labels: the scan's own mesh or cloud, or a fused mesh."""
        scan, fusion = self._whole_scan, (params.mesh_resolution, params.max_depth)
        return self._scenes.get(
            scan.mesh or fusion, lambda: Scene(scan, self._surface_loader(scan, *fusion, progress))
        )

    def over(self, frames: Sequence[Frame]) -> "Pipeline":
        """A pipeline over some of the frames, with the same masks and the same scene."""
        subset = copy.copy(self)
        subset.scan = dataclasses.replace(self.scan, frames=tuple(frames))
        subset._steps = CachedSteps(subset.scan.frames, self.source, self._stages)
        return subset
