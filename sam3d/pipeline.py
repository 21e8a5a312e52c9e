"""SAM3D from a scan to labelled vertices, recomputing only what a change touches."""

import copy
import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from sam3d.common.arrays import Indices
from sam3d.common.label_ops import drop_small, look_up
from sam3d.common.memo import Memo
from sam3d.masks.imported import MaskFolder
from sam3d.masks.mask_set import MaskSet, number_masks
from sam3d.masks.source import MaskSource
from sam3d.merging.bidirectional import Criterion
from sam3d.merging.matching import nearest_points
from sam3d.merging.plan import Plan, PlanConfig, make_plan
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pins import Pin, PinnedTree, PlacedPin, ignored, merge_pinned, place_pin
from sam3d.progress import Progress, silent
from sam3d.refinement.ideas import ALL_IDEAS, Ideas
from sam3d.refinement.refiner import Refiner
from sam3d.refinement.stage import refine
from sam3d.result import Result
from sam3d.scans import with_masks
from sam3d.scans.model import Frame, Scan, Surface
from sam3d.surface.ensemble import ensemble
from sam3d.surface.scene import Scene, load_surface

SurfaceLoader = Callable[[Scan, float, float | None, Progress], Surface]

_PLAN_BYTES = 200e6
_DEFAULTS = Params()


class Pipeline:
    """`masks` is a folder of label images. With none, here or in the scan's options, SAM runs.

    `ideas` switches parts of refinement off, for ablations.
    """

    def __init__(
        self,
        scan: Scan,
        masks: str | os.PathLike[str] | MaskSource | None = None,
        *,
        surface_loader: SurfaceLoader = load_surface,
        ideas: Ideas = ALL_IDEAS,
    ) -> None:
        if isinstance(masks, str | os.PathLike):
            scan, masks = with_masks(scan, Path(masks)), None
        self.scan = scan
        self.source = masks or mask_source(scan)
        self._whole_scan = scan
        self._surface_loader = surface_loader
        self._ideas = ideas
        self._scenes: Memo[Scene] = Memo(2)
        self._forget()

    def run(
        self, params: Params = _DEFAULTS, pins: Sequence[Pin] = (), progress: Progress = silent
    ) -> Result:
        """All seven steps, with refinement in place of the last if it is asked for."""
        scene = self.scene(params, progress)  # first, so that a bad one is refused before SAM runs
        tree, placed = self._merge(params, pins, progress)
        nearest = self._nearest_root_points(scene, tree.plan, params)
        instances = drop_small(tree.root.labels, params.min_size_voxels, 0, len(tree.masks))
        transferred = look_up(instances, nearest, 0)
        result = Result(params, placed, tree, scene, nearest, transferred, None)
        if params.refine:
            units = self._refiner.units(scene, tree, placed, params, progress)
            refined = refine(units, tree, transferred, params.refine_threshold, self._ideas)
            return dataclasses.replace(result, refinement=refined)
        if params.ensemble:
            ensembled = ensemble(tree, transferred, result.segments, params)
            return dataclasses.replace(result, ensemble=ensembled)
        return result

    def merge(
        self, params: Params = _DEFAULTS, pins: Sequence[Pin] = (), progress: Progress = silent
    ) -> MergeTree:
        """Steps 1 to 4: the merge tree alone, which needs no mesh."""
        return self._merge(params, pins, progress)[0]

    def masks(self, params: Params = _DEFAULTS, progress: Progress = silent) -> MaskSet:
        """Step 1."""

        def read() -> MaskSet:
            self.source.prepare(self.scan.frames, params.thresholds, progress)
            return number_masks(self.source, self.scan.frames, params.thresholds, progress)

        is_fixed = isinstance(self.source, MaskFolder)
        return self._mask_sets.get(is_fixed or params.thresholds, read)

    def scene(self, params: Params = _DEFAULTS, progress: Progress = silent) -> Scene:
        scan, fusion = self._whole_scan, (params.mesh_resolution, params.max_depth)
        return self._scenes.get(
            scan.mesh or fusion, lambda: Scene(scan, self._surface_loader(scan, *fusion, progress))
        )

    def over(self, frames: Sequence[Frame]) -> "Pipeline":
        """A pipeline over some of the frames, with the same masks and the same scene."""
        subset = copy.copy(self)
        subset.scan = dataclasses.replace(self.scan, frames=tuple(frames))
        subset._forget()
        return subset

    def _forget(self) -> None:
        self._mask_sets: Memo[MaskSet] = Memo(2)
        self._placed: Memo[PlacedPin] = Memo(1000)
        self._plans: Memo[Plan] = Memo(_PLAN_BYTES, lambda plan: plan.nbytes)
        self._trees: Memo[PinnedTree] = Memo(_PLAN_BYTES, lambda t: max(t[0].plan.nbytes, 6e7))
        self._nearest: Memo[Indices] = Memo(4)
        self._refiner = Refiner(self._ideas)

    def _merge(self, params: Params, pins: Sequence[Pin], progress: Progress) -> PinnedTree:
        masks = self.masks(params, progress)
        placed = tuple(self._place(pin, masks) for pin in pins)
        layout = PlanConfig(
            params.voxel_size,
            params.match_radius,
            params.max_depth,
            ignored(placed, "ignore-frame"),
            ignored(placed, "ignore-mask"),
        )
        rule = params.options
        criterion = Criterion(
            params.delta, rule.every_partner, rule.inclusive, rule.drop_under, rule.drop_under
        )

        def merge() -> PinnedTree:
            key = (masks.thresholds, layout)
            plan = self._plans.get(key, lambda: make_plan(masks, layout, progress))
            return merge_pinned(plan, criterion, placed)

        return self._trees.get((masks.thresholds, layout, criterion, placed), merge)

    def _place(self, pin: Pin, masks: MaskSet) -> PlacedPin:
        return self._placed.get((pin, masks.thresholds), lambda: place_pin(pin, masks))

    def _nearest_root_points(self, scene: Scene, plan: Plan, params: Params) -> Indices:
        radius_m = params.transfer_radius_m
        return self._nearest.get(
            (scene, plan.layout, radius_m),
            lambda: nearest_points(scene.surface.points, plan.root_cloud, plan.grid, radius_m),
        )


def mask_source(scan: Scan) -> MaskSource:
    """The folder that the scan's options name, or else SAM as they describe it."""
    if scan.options.masks:
        return MaskFolder(scan.options.masks, scan.options)
    from sam3d.masks.models import choose_model
    from sam3d.masks.sam import SamMasks

    return SamMasks(choose_model(scan.options.model, scan.options.device))
