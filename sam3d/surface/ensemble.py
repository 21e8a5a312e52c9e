"""Step 7: the instances merged with the over-segmentation."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.merging.bidirectional import Constraints, Criterion, Merge, Sides
from sam3d.merging.decisions import Decisions
from sam3d.merging.tree import MergeTree, Site
from sam3d.params import Params


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Segment s has the id `len(masks) + s`, which it keeps only if it joins no instance."""

    level: int
    """One above the root's: the ensemble is the tree's last node."""
    merge: Merge
    decisions: Decisions
    mask_to_label: Labels
    labels: Labels
    index: int = 0

    @property
    def site(self) -> Site:
        return Site(self.level, self.index)


def ensemble(tree: MergeTree, instances: Labels, segments: Labels, params: Params) -> Ensemble:
    """A bidirectional merge with instances on the left and each vertex matched to itself."""
    rule, first_segment = params.options, len(tree.masks)
    segment_ids = np.arange(segments.max(initial=-1) + 1, dtype=np.int32) + first_segment
    itself = np.arange(len(instances), dtype=np.int32)
    criterion = Criterion(
        params.delta if params.ensemble_delta is None else params.ensemble_delta,
        rule.every_partner,
        rule.inclusive,
        drop_left_under=rule.ensemble_drop_under,
        passes=rule.ensemble_passes,
    )
    merge = Merge(
        Sides(instances, segments + first_segment),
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
    return Ensemble(len(tree.levels), merge, passes.decisions, passes.mask_to_label, labels)
