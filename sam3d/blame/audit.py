"""A result held against its ground truth, at each step of the pipeline."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from sam3d.blame.mask_coverage import MaskCoverage, Outlines
from sam3d.blame.overlap import Labelled
from sam3d.common.arrays import Flags, Indices, Labels
from sam3d.common.memo import lazy
from sam3d.explain import Explainer
from sam3d.result import Result
from sam3d.scans.truth.annotations import Truth


class Step(StrEnum):
    """A step after which a true instance is measured, as the window names it."""

    FRAMES = "frames"
    MASKS = "masks"
    MERGES = "merges"
    TRANSFER = "transfer"
    SEGMENTS = "segments"
    LAST_STAGE = "last stage"
    EDITS = "edits"


@dataclass(frozen=True, eq=False)
class Audit:
    """The labellings that a result went through. A `slot` is a scored true instance's number."""

    result: Result
    truth: Truth
    slots: Labels
    """(V,) each vertex's slot, or the number of slots."""
    coverage: MaskCoverage
    root_vertices: Indices
    """Each root point's nearest vertex, or NO_MATCH."""
    segments: Labels | None
    """(V,) the pieces that the last stage groups and never cuts, if it has such."""

    @lazy
    def explainer(self) -> Explainer:
        return Explainer(self.result.unedited)

    @property
    def uses_tree(self) -> bool:
        return not self.result.stage or self.result.stage.kind.uses_tree

    @property
    def outlines(self) -> Outlines:
        """Those of the masks that this result was made from."""
        return self.coverage.flat if self.uses_tree else self.coverage.nested

    @lazy
    def root(self) -> Labelled:
        return Labelled(self.result.tree.root.labels, self.root_vertices >= 0)

    @lazy
    def transferred(self) -> Labelled:
        return Labelled(self.result.transferred)

    @lazy
    def segmented(self) -> Labelled:
        assert self.segments is not None
        return Labelled(self.segments)

    @lazy
    def staged(self) -> Labelled:
        return Labelled(self.result.unedited.labels)

    @lazy
    def edited(self) -> Labelled:
        return Labelled(self.result.labels)

    def in_root(self, inside: Flags) -> Flags:
        """The root's points on the flagged vertices."""
        return np.logical_and(inside[self.root_vertices], self.root_vertices >= 0)

    def ious(self, slot: int) -> dict[Step, float]:
        """After each step that shaped the result, the best IoU that the true instance has."""
        inside, seen = self.slots == slot, float(self.coverage.seen[slot])
        ious = {Step.FRAMES: seen, Step.MASKS: float(self.outlines.iou[slot])}
        if self.uses_tree:
            # With no voxel of its own it never came before a merge, and the transfer is to blame.
            if (voxels := self.in_root(inside)).any() and seen:
                ious[Step.MERGES] = self.root.best_iou(voxels, seen)
            ious[Step.TRANSFER] = self.transferred.best_iou(inside)
        if self.segments is not None:
            ious[Step.SEGMENTS] = self.segmented.best_union_iou(inside)
        if self.result.stage:
            ious[Step.LAST_STAGE] = self.staged.best_iou(inside)
        if self.result.edits:
            ious[Step.EDITS] = self.edited.best_iou(inside)
        return ious

    def name_at(self, vertices: Flags | Indices) -> str:
        """What most of these vertices truly are, in words."""
        ids, counts = np.unique(self.truth.labels[vertices], return_counts=True)
        if (label := int(ids[counts.argmax()])) < 0:
            return "void surface, such as a wall or the floor"
        name = self.truth.names.get(label)
        return f"true instance {label}" + (f" ({name})" if name else "")
