"""Step 7 of the paper: the instances merged with the over-segmentation."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.merging.bidirectional import Constraints, Criterion, Merge, Sides
from sam3d.merging.decisions import Decisions
from sam3d.merging.shape import Site
from sam3d.progress import Progress
from sam3d.stages.base import StageInput, StageMerge, StageResult


class EnsembleStage:
    """A bidirectional merge of instances and segments, with each vertex matched to itself."""

    def run(self, given: StageInput, progress: Progress) -> "Ensemble":
        params, tree, instances = given.params, given.tree, given.transferred
        rule, first_segment = params.merge_rule, len(tree.masks)
        segment_ids = np.arange(given.segments.max(initial=-1) + 1, dtype=np.int32) + first_segment
        itself = np.arange(len(instances), dtype=np.int32)
        delta_parameter = "delta" if params.ensemble_delta is None else "ensemble_delta"
        criterion = Criterion(
            getattr(params, delta_parameter),
            rule.every_partner,
            rule.inclusive,
            drop_left_under=rule.ensemble_drop_under,
            passes=rule.ensemble_passes,
            ratio=tree.criterion.ratio,
        )
        level, segments = len(tree.levels), given.segments + first_segment
        merge = Merge(
            Site(level, 0),
            lambda: Sides(instances, segments),
            itself,
            itself,
            0,
            np.concatenate((tree.root.mask_to_label, segment_ids)),
            criterion,
            Constraints(apart=tree.constraints.apart),
        )
        passes = merge.run()
        labels = passes.second.right
        if params.ensemble_mode == "fill":
            labels = np.where(instances >= 0, instances, labels)
        sides = "instances", "segments"
        node = StageMerge(
            level, merge, passes.decisions, passes.mask_to_label, sides, delta_parameter
        )
        return Ensemble(given, labels, node)


@dataclass(frozen=True, eq=False)
class Ensemble(StageResult):
    """The ensemble's result. Segment s has the id `len(masks) + s` until it joins an instance."""

    node: StageMerge

    labels_unseen_surface = True

    @property
    def merge(self) -> StageMerge:
        return self.node

    @property
    def decisions(self) -> Decisions:
        return self.node.decisions

    @property
    def label_count(self) -> int:
        return len(self.node.mask_to_label)

    @property
    def mask_to_label(self) -> Labels:
        """The segments follow the 2D masks. In fill mode the masks stay where the tree had them."""
        if not self._fills:
            return self.node.mask_to_label
        own = self.given.tree.root.mask_to_label
        return np.concatenate([own, self.node.mask_to_label[len(own) :]])

    def origin(self, vertex: int) -> tuple[int, str] | None:
        if self._fills and self.given.transferred[vertex] >= 0:
            return None
        masks = self.given.tree.masks
        segment = int(self.given.segments[vertex]) + len(masks)
        ending = ", which joined no mask." if self.labels[vertex] >= len(masks) else "."
        return segment, f"The ensemble gave it the label of its {masks.name(segment)}{ending}"

    @property
    def _fills(self) -> bool:
        return self.given.params.ensemble_mode == "fill"
