"""Which step lost each true instance."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sam3d.blame import findings, merges
from sam3d.blame.audit import Audit, Step
from sam3d.blame.causes import Cause, Finding
from sam3d.blame.mask_coverage import MaskCoverage, measure_coverage
from sam3d.common.arrays import NO_MATCH, Indices, Labels
from sam3d.common.memo import Memo
from sam3d.errors import Sam3dError
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress, counted, silent
from sam3d.refinement.visibility import Views
from sam3d.result import Result
from sam3d.scans.truth.annotations import Truth
from sam3d.scoring.ap import MIN_VERTICES, TrueInstance, Verdict, match_instances

_MATCH_IOU = 0.5
_LEAST_LOSS = 0.1
"""A step that costs less only tips over what an earlier one had brought to the threshold."""
_ON_SCENE_VOXELS, _ON_SCENE_M = 2, 0.1
_FINDERS = {
    Step.FRAMES: findings.in_frames,
    Step.MASKS: findings.in_masks,
    Step.MERGES: merges.in_merges,
    Step.TRANSFER: findings.in_transfer,
    Step.SEGMENTS: findings.in_segments,
    Step.LAST_STAGE: merges.in_last_stage,
    Step.EDITS: findings.in_edits,
}


@dataclass(frozen=True)
class Blame:
    """A true instance that no prediction matches, and what lost it."""

    instance: TrueInstance
    ious: Mapping[Step, float]
    """The best IoU after each step. For the frames it is the share that they saw."""
    finding: Finding
    frame: int | None
    """The position of the frame that sees the most of it, if any sees it."""

    @property
    def cause(self) -> Cause:
        return self.finding.cause

    def exported(self) -> dict[str, Any]:
        """For JSON."""
        finding, decision = self.finding, self.finding.decision
        return {
            "cause": finding.cause.value,
            "text": finding.text,
            "ious": {step.name.lower(): round(iou, 4) for step, iou in self.ious.items()},
            "node": finding.site and list(finding.site),
            "decision": decision
            and {name: getattr(decision, name) for name in ("direction", "source", "target")},
            "stage_row": finding.stage_row,
        }


class Blamer:
    """Blames a pipeline's results, keeping what a change of δ or of the last stage spares."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._coverage: Memo[tuple[Labels, MaskCoverage]] = Memo(2)
        self._root_vertices: Memo[Indices] = Memo(2)

    def blame(
        self, result: Result, truth: Truth | None = None, progress: Progress = silent
    ) -> tuple[Blame, ...]:
        """Each true instance with no IoU over 0.5, in id order. `truth` defaults to the scan's."""
        if not (truth := truth or result.scene.truth()):
            raise Sam3dError("Blame needs ground truth. Give --truth.")
        scored = match_instances(result.labels, truth.labels).instances
        failed = [(slot, one) for slot, one in enumerate(scored) if one.verdict != Verdict.MATCHED]
        if not failed:
            return ()
        audit = self._audit(result, truth, progress)
        step, blames = counted(progress, "Finding the causes", len(failed)), []
        for slot, instance in failed:
            ious = audit.ious(slot)
            finding = _FINDERS[losing_step(ious)](audit, slot)
            if [*ious.values()][-1] > _MATCH_IOU:
                small = (
                    f"What is left of it has under {MIN_VERTICES} vertices, so it is not scored."
                )
                finding = replace(finding, text=f"{finding.text} {small}")
            blames.append(Blame(instance, ious, finding, audit.coverage.best_frame(slot)))
            step()
        return tuple(blames)

    def best_frame(self, result: Result, truth: Truth, instance: int) -> int | None:
        """The position of the frame that sees the most of a scored true instance, if any does."""
        slots, coverage = self._covered(result, truth, silent)
        slot = slots[np.argmax(truth.labels == instance)]
        return coverage.best_frame(slot) if slot < len(coverage.seen) else None

    def _audit(self, result: Result, truth: Truth, progress: Progress) -> Audit:
        key = result.scene, result.tree.plan.config
        vertices = self._root_vertices.get(key, lambda: _root_vertices(result))
        slots, coverage = self._covered(result, truth, progress)
        return Audit(result, truth, slots, coverage, vertices, self._segments(result, progress))

    def _covered(
        self, result: Result, truth: Truth, progress: Progress
    ) -> tuple[Labels, MaskCoverage]:
        """Each vertex's slot, and what the frames saw of each."""
        config = result.tree.plan.config

        def measure() -> tuple[Labels, MaskCoverage]:
            ids, places, sizes = np.unique(truth.labels, return_inverse=True, return_counts=True)
            is_scored = (ids >= 0) & (sizes >= MIN_VERTICES)
            count = int(is_scored.sum())
            slots = np.where(is_scored, is_scored.cumsum() - 1, count).astype(np.int32)[places]
            views = Views(result.points, result.masks, config)
            return slots, measure_coverage(views, slots, count, progress)

        seeing = config.max_depth_m, config.ignored_frames, config.ignored_masks
        return self._coverage.get((result.scene, result.masks.key, seeing, truth), measure)

    def _segments(self, result: Result, progress: Progress) -> Labels | None:
        if result.refinement:
            return self._pipeline.hierarchy(result, progress).superpoints
        is_cut = result.ensemble and result.params.ensemble_mode == "merge"
        return result.segments if is_cut else None


def losing_step(ious: Mapping[Step, float]) -> Step:
    """The step from which on the IoU stays at 0.5 or less; if that costs little, the costliest."""
    steps, values = list(ious), list(ious.values())
    if Step.SEGMENTS in ious:  # they set a limit, and restore nothing
        place = steps.index(Step.SEGMENTS)
        values[place] = min(values[place - 1 : place + 1])
    reachable = np.maximum.accumulate(values[::-1])[::-1]
    losses = -np.diff(reachable, prepend=1)
    first = int(np.argmax(reachable <= _MATCH_IOU))
    if reachable[first] > _MATCH_IOU:
        return steps[losses.argmax()]
    return steps[first if losses[first] >= _LEAST_LOSS else losses[: first + 1].argmax()]


def count_causes(blames: Iterable[Blame]) -> dict[Cause, int]:
    """Of every cause, in the pipeline's order."""
    counts = Counter(blame.cause for blame in blames)
    return {cause: counts[cause] for cause in Cause}


def _root_vertices(result: Result) -> Indices:
    from scipy.spatial import KDTree

    reach_m = max(_ON_SCENE_VOXELS * result.params.voxel_size, _ON_SCENE_M)
    tree = KDTree(result.points, balanced_tree=False)
    gaps, nearest = tree.query(result.tree.plan.root_cloud.points, distance_upper_bound=reach_m)
    return np.where(np.isfinite(gaps), nearest, NO_MATCH).astype(np.int32)
